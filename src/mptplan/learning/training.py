"""A training run: its schedule, its progress, its checkpoints and the model it ends with."""

import logging
import math
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from mptplan._runtime.files import require_writable
from mptplan.errors import InputError
from mptplan.learning.batches import SYMMETRIES
from mptplan.learning.checkpoint import (
    Checkpoint,
    checkpoint_path,
    load_checkpoint,
    require_replaceable,
    save_checkpoint,
)
from mptplan.learning.export import export, exported
from mptplan.learning.learner import Learner
from mptplan.learning.presets.choice import Custom, build
from mptplan.learning.presets.trainable import Bucket
from mptplan.learning.process_group import ProcessGroup
from mptplan.learning.settings import Architecture, Settings
from mptplan.robot import CARS, MOTIONS

CHECKPOINT_SECONDS = 30.0
REPORTS = 50
WARM_UP_SHARE, COOL_DOWN_SHARE = 0.02, 0.7

logger = logging.getLogger("mptplan")


class Run:
    """Trains the model `output`, and keeps a checkpoint beside it.

    The weights start fresh from an `Architecture`, or from another model's checkpoint. With no `origin`,
    the run resumes from its own checkpoint, with the settings stored there, and only on the same data.
    """

    def __init__(
        self,
        output: Path,
        settings: Settings,
        motions: Collection[str],
        data_digest: str,
        origin: Architecture | Path | None,
        device: str = "auto",
        custom: Custom | None = None,
    ) -> None:
        if device == "cuda" and not torch.cuda.is_available():
            raise InputError("PyTorch finds no CUDA device; leave out --device to train on the CPU")
        self._output, self._path = output, checkpoint_path(output)
        for path in (output, self._path):
            require_writable(path, (".onnx", ".safetensors"))
        self.group = ProcessGroup(cuda=device != "cpu" and torch.cuda.is_available())
        self._stamp = _stamp(self._path)
        if origin is None:
            self._checkpoint = load_checkpoint(self._path, custom)
            self._require_same_data(motions, data_digest)
        else:
            require_replaceable(output)
            self._checkpoint = _begin(settings, motions, origin, custom)
        if self._checkpoint.settings.share_done(self._checkpoint.step, self._checkpoint.seconds) < 1:
            self._checkpoint.data_digest = data_digest
        self.settings, self.network = self._checkpoint.settings, self._checkpoint.network
        if self.settings.batch_size % self.group.size:
            raise InputError(
                f"batch_size is {self.settings.batch_size}; "
                f"with {self.group.size} processes, give a multiple of {self.group.size}"
            )

    def train(self, examples: Iterable[Any], spent: float = 0.0) -> None:
        """Train for what remains of the schedule, less `spent` seconds if that is a time, and export."""
        checkpoint, device = self._checkpoint, self.group.device
        buckets = self.network.buckets(examples, device)
        if not buckets:
            raise InputError("there are no paths to train on; use maps on which the robot has room to move")
        if self.settings.share_done(checkpoint.step, checkpoint.seconds) == 1:
            logger.info("This run had finished, so it is only exported. To train it further, use --from.")
        elif not checkpoint.step and self.network.architecture.preset == "custom":
            # A custom network may fail to export. Find that out before training it.
            exported(checkpoint)
        logger.info("Training on %s paths, on %s.", f"{sum(map(len, buckets)):,}", device.type.upper())
        if spent and not checkpoint.step:
            minutes = max(self.settings.minutes - spent / 60, self.settings.minutes / 2)
            self.settings = checkpoint.settings = replace(self.settings, minutes=minutes)
        with self.group.initialised():
            learner = Learner(checkpoint, self.group)
            checkpoint.optimiser = learner.optimiser.state()
            self._loop(learner, buckets)
        checkpoint.optimiser = {}
        if self.group.is_main:
            self._save()
            export(checkpoint, self._output)

    def _require_same_data(self, motions: Collection[str], data_digest: str) -> None:
        checkpoint = self._checkpoint
        if checkpoint.data_digest not in (None, data_digest) or checkpoint.motions != _served(motions):
            raise InputError(
                f"the run in {self._path} began with other data; give the same folders, or the same maps and "
                f"robot, in the same order, or train on these with --from {self._output} and a new --output"
            )
        if checkpoint.data_digest is None:
            logger.warning(
                "%s does not record its data, so only the robots' motions are checked.", self._path
            )

    def _save(self) -> None:
        if _stamp(self._path) not in (None, self._stamp):
            raise InputError(f"another program has written {self._path}; give each run its own --output")
        save_checkpoint(self._checkpoint, self._path)
        self._stamp = _stamp(self._path)

    def _loop(self, learner: Learner, buckets: Sequence[Bucket]) -> None:
        checkpoint, settings, terms = self._checkpoint, self.settings, self.network.terms
        recent: list[Tensor] = []
        began, saved = time.monotonic() - checkpoint.seconds, checkpoint.seconds
        done = settings.share_done(checkpoint.step, checkpoint.seconds)
        layout = "{l_bar}{bar}| {elapsed}<{remaining}{postfix}"
        with tqdm(
            desc="Training",
            total=REPORTS,
            initial=int(done * REPORTS),
            bar_format=layout,
            disable=not self.group.is_main,
        ) as progress:
            while done < 1:
                bucket, draws = _draw(buckets, settings, checkpoint.step)
                recent.append(learner.step(bucket, draws, learning_rate(settings, checkpoint.step, done)))
                checkpoint.step, checkpoint.seconds = (
                    checkpoint.step + 1,
                    self.group.mean_seconds(time.monotonic() - began),
                )
                done = settings.share_done(checkpoint.step, checkpoint.seconds)
                if self.group.is_main and checkpoint.seconds > saved + CHECKPOINT_SECONDS:
                    _mean_losses(terms, recent)  # A run that has diverged must not replace a good checkpoint.
                    self._save()
                    saved = checkpoint.seconds
                if int(done * REPORTS) > progress.n:
                    progress.set_postfix(
                        {"step": str(checkpoint.step)} | _mean_losses(terms, recent), refresh=False
                    )
                    progress.update(int(done * REPORTS) - progress.n)
                    recent.clear()


def learning_rate(settings: Settings, step: int, done: float) -> float:
    if settings.warm_up is None:
        return settings.learning_rate * min(done / WARM_UP_SHARE + 0.02, 1, (1 - done) / COOL_DOWN_SHARE)
    risen = (step + 1) / settings.warm_up
    return settings.learning_rate * min(risen, risen**-0.5)


def _begin(
    settings: Settings, motions: Collection[str], origin: Architecture | Path, custom: Custom | None
) -> Checkpoint:
    torch.manual_seed(settings.seed)
    network = (
        build(origin, custom)
        if isinstance(origin, Architecture)
        else load_checkpoint(checkpoint_path(origin), custom).network
    )
    return Checkpoint(network, _served(motions), settings)


def _served(motions: Collection[str]) -> list[str]:
    """The network cannot tell a differential robot from a holonomic one, so either's paths serve both."""
    has_discs = not set(motions) <= set(CARS)
    return [motion for motion in MOTIONS if motion in motions or (has_discs and motion not in CARS)]


def _stamp(path: Path) -> int | None:
    """Return when a file was last written, or None if it does not exist."""
    return path.stat().st_mtime_ns if path.exists() else None


def _draw(buckets: Sequence[Bucket], settings: Settings, step: int) -> tuple[Bucket, Tensor]:
    """Choose a step's examples and symmetries. A resumed run draws what an unbroken one would have."""
    rng = np.random.default_rng((settings.seed, step))
    sizes = np.array([len(bucket) for bucket in buckets])
    bucket = buckets[rng.choice(len(buckets), p=sizes / sizes.sum())]
    limits = [[len(bucket)], [len(SYMMETRIES) if settings.symmetries else 1]]
    return bucket, torch.from_numpy(rng.integers(limits, size=(2, settings.batch_size)))


def _mean_losses(terms: Sequence[str], recent: list[Tensor]) -> dict[str, str]:
    means = torch.stack(recent).mean(0).tolist()
    if not all(map(math.isfinite, means)):
        raise InputError(
            "the loss is no longer finite; train again with a lower --learning-rate and a new --output"
        )
    return {term: f"{mean:.3f}" for term, mean in zip(terms, means, strict=True)}
