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

from mptplan.errors import InputError
from mptplan.learning.batches import SYMMETRIES
from mptplan.learning.checkpoint import (
    Checkpoint,
    checkpoint_path,
    is_unfinished,
    load_checkpoint,
    save_checkpoint,
)
from mptplan.learning.export import export, exported
from mptplan.learning.learner import Learner
from mptplan.learning.presets.choice import Custom, build
from mptplan.learning.presets.trainee import Stock
from mptplan.learning.settings import Architecture, Settings
from mptplan.learning.team import Team
from mptplan.robot import CARS, MOTIONS

CHECKPOINT_SECONDS = 30.0
REPORTS = 50
WARM_UP_SHARE, COOL_DOWN_SHARE = 0.02, 0.7

logger = logging.getLogger("mptplan")


class Run:
    """Trains the model `output`, and keeps a checkpoint beside it.

    The weights start fresh from an `Architecture`, or from another model's checkpoint. With no `origin`,
    the run resumes from its own checkpoint, with the settings stored there.
    """

    def __init__(
        self,
        output: Path,
        settings: Settings,
        motions: Collection[str],
        origin: Architecture | Path | None,
        device: str = "auto",
        custom: Custom | None = None,
    ) -> None:
        if device == "cuda" and not torch.cuda.is_available():
            raise InputError("PyTorch finds no CUDA device; leave out --device to train on the CPU")
        if not output.parent.is_dir():
            raise InputError(f"the folder of {output} does not exist; make it, or choose another --output")
        self.team = Team(cuda=device != "cpu" and torch.cuda.is_available())
        self._output, self._path = output, checkpoint_path(output)
        if origin is not None and is_unfinished(self._path):
            raise InputError(
                f"{self._path} holds an unfinished run; add --resume, delete it, or choose another --output"
            )
        self._checkpoint = (
            load_checkpoint(self._path, custom)
            if origin is None
            else _begin(settings, motions, origin, custom)
        )
        self.settings, self.network = self._checkpoint.settings, self._checkpoint.network
        if self.settings.batch_size % self.team.size:
            raise InputError(
                f"batch_size is {self.settings.batch_size}; give a multiple of the {self.team.size} processes"
            )

    def train(self, examples: Iterable[Any], spent: float = 0.0) -> None:
        """Train for what remains of the schedule, less `spent` seconds if that is a time, and export."""
        checkpoint, device = self._checkpoint, self.team.device
        shelves = self.network.shelve(examples, device)
        if not shelves:
            raise InputError("there are no paths to train on; use maps on which the robot has room to move")
        if self.settings.share_done(checkpoint.step, checkpoint.seconds) == 1:
            logger.info("This run had finished, so it is only exported. To train it further, use --from.")
        elif not checkpoint.step and self.network.architecture.preset == "custom":
            # Better now than after the whole schedule.
            exported(checkpoint)
        logger.info("Training on %s paths, on %s.", f"{sum(map(len, shelves)):,}", device.type.upper())
        if spent and not checkpoint.step:
            minutes = max(self.settings.minutes - spent / 60, self.settings.minutes / 2)
            self.settings = checkpoint.settings = replace(self.settings, minutes=minutes)
        learner = Learner(checkpoint, self.team)
        checkpoint.optimiser = learner.optimiser.state()
        with self.team.assembled():
            self._loop(learner, shelves)
        checkpoint.optimiser = {}
        if self.team.leads:
            save_checkpoint(checkpoint, self._path)
            export(checkpoint, self._output)

    def _loop(self, learner: Learner, shelves: Sequence[Stock]) -> None:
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
            disable=not self.team.leads,
        ) as progress:
            while done < 1:
                shelf, draws = _draw(shelves, settings, checkpoint.step)
                recent.append(learner.step(shelf, draws, learning_rate(settings, checkpoint.step, done)))
                checkpoint.step, checkpoint.seconds = (
                    checkpoint.step + 1,
                    self.team.agree(time.monotonic() - began),
                )
                done = settings.share_done(checkpoint.step, checkpoint.seconds)
                if self.team.leads and checkpoint.seconds > saved + CHECKPOINT_SECONDS:
                    _mean_losses(terms, recent)  # A run that has diverged must not replace a good checkpoint.
                    save_checkpoint(checkpoint, self._path)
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
    # The network cannot tell a differential robot from a holonomic one, so either's paths serve both.
    has_discs = not set(motions) <= set(CARS)
    served = [motion for motion in MOTIONS if motion in motions or (has_discs and motion not in CARS)]
    return Checkpoint(network, served, settings)


def _draw(shelves: Sequence[Stock], settings: Settings, step: int) -> tuple[Stock, Tensor]:
    """Choose a step's examples and symmetries. A resumed run draws what an unbroken one would have."""
    rng = np.random.default_rng((settings.seed, step))
    sizes = np.array([len(shelf) for shelf in shelves])
    shelf = shelves[rng.choice(len(shelves), p=sizes / sizes.sum())]
    limits = [[len(shelf)], [len(SYMMETRIES) if settings.symmetries else 1]]
    return shelf, torch.from_numpy(rng.integers(limits, size=(2, settings.batch_size)))


def _mean_losses(terms: Sequence[str], recent: list[Tensor]) -> dict[str, str]:
    means = torch.stack(recent).mean(0).tolist()
    if not all(map(math.isfinite, means)):
        raise InputError(
            "the loss is no longer finite; train again with a lower --learning-rate and a new --output"
        )
    return {term: f"{mean:.3f}" for term, mean in zip(terms, means, strict=True)}
