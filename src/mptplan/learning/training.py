"""A training run: its schedule, its progress, its checkpoints and the model it ends with."""

import logging
import math
import time
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from mptplan.errors import InputError
from mptplan.learning.batches import SYMMETRIES, Shelf, shelve
from mptplan.learning.checkpoint import Checkpoint, checkpoint_path, load_checkpoint, save_checkpoint
from mptplan.learning.examples import Examples
from mptplan.learning.export import export
from mptplan.learning.learner import Learner
from mptplan.learning.network import Network
from mptplan.learning.objective import TERMS
from mptplan.learning.settings import Architecture, Settings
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
    ) -> None:
        if device == "cuda" and not torch.cuda.is_available():
            raise InputError("PyTorch finds no CUDA device; leave out --device to train on the CPU")
        if not output.parent.is_dir():
            raise InputError(f"the folder of {output} does not exist; make it, or choose another --output")
        self._device = torch.device("cuda" if device != "cpu" and torch.cuda.is_available() else "cpu")
        self._output, self._path = output, checkpoint_path(output)
        self._checkpoint = (
            load_checkpoint(self._path) if origin is None else _begin(settings, motions, origin)
        )
        self.settings = self._checkpoint.settings

    def train(self, examples: Iterable[Examples], spent: float = 0.0) -> None:
        """Train for what remains of the schedule, less `spent` seconds if that is a time, and export."""
        checkpoint, shelves = self._checkpoint, shelve(examples, self._device)
        if not shelves:
            raise InputError("there are no paths to train on; use maps on which the robot has room to move")
        logger.info("Training on %s paths, on %s.", f"{sum(map(len, shelves)):,}", self._device.type.upper())
        if spent and not checkpoint.step:
            minutes = max(self.settings.minutes - spent / 60, self.settings.minutes / 2)
            self.settings = checkpoint.settings = replace(self.settings, minutes=minutes)
        learner = Learner(checkpoint, self._device)
        checkpoint.optimiser = learner.optimiser.state()
        self._loop(learner, shelves)
        checkpoint.optimiser = {}
        save_checkpoint(checkpoint, self._path)
        export(checkpoint, self._output)

    def _loop(self, learner: Learner, shelves: list[Shelf]) -> None:
        checkpoint, settings = self._checkpoint, self.settings
        recent: list[Tensor] = []
        began, saved = time.monotonic() - checkpoint.seconds, checkpoint.seconds
        done = settings.share_done(checkpoint.step, checkpoint.seconds)
        layout = "{l_bar}{bar}| {elapsed}<{remaining}{postfix}"
        with tqdm(desc="Training", total=REPORTS, initial=int(done * REPORTS), bar_format=layout) as progress:
            while done < 1:
                rate = min(done / WARM_UP_SHARE + 0.02, 1, (1 - done) / COOL_DOWN_SHARE)
                shelf, draws = _draw(shelves, settings, checkpoint.step)
                recent.append(learner.step(shelf, draws, rate * settings.learning_rate))
                checkpoint.step, checkpoint.seconds = checkpoint.step + 1, time.monotonic() - began
                done = settings.share_done(checkpoint.step, checkpoint.seconds)
                if checkpoint.seconds > saved + CHECKPOINT_SECONDS:
                    _mean_losses(recent)  # A run that has diverged must not replace a good checkpoint.
                    save_checkpoint(checkpoint, self._path)
                    saved = checkpoint.seconds
                if int(done * REPORTS) > progress.n:
                    progress.set_postfix({"step": str(checkpoint.step)} | _mean_losses(recent), refresh=False)
                    progress.update(int(done * REPORTS) - progress.n)
                    recent.clear()


def _begin(settings: Settings, motions: Collection[str], origin: Architecture | Path) -> Checkpoint:
    torch.manual_seed(settings.seed)
    network = (
        load_checkpoint(checkpoint_path(origin)).network if isinstance(origin, Path) else Network(origin)
    )
    # The network cannot tell a differential robot from a holonomic one, so either's paths serve both.
    has_discs = not set(motions) <= set(CARS)
    served = [motion for motion in MOTIONS if motion in motions or (has_discs and motion not in CARS)]
    return Checkpoint(network, served, settings)


def _draw(shelves: list[Shelf], settings: Settings, step: int) -> tuple[Shelf, Tensor]:
    """Choose a step's examples and symmetries. A resumed run draws what an unbroken one would have."""
    rng = np.random.default_rng((settings.seed, step))
    sizes = np.array([len(shelf) for shelf in shelves])
    shelf = shelves[rng.choice(len(shelves), p=sizes / sizes.sum())]
    limits = [[len(shelf)], [len(SYMMETRIES) if settings.symmetries else 1]]
    return shelf, torch.from_numpy(rng.integers(limits, size=(2, settings.batch_size)))


def _mean_losses(recent: list[Tensor]) -> dict[str, str]:
    means = torch.stack(recent).mean(0).tolist()
    if not all(map(math.isfinite, means)):
        raise InputError("the loss is no longer finite; train again with a lower --learning-rate")
    return {term: f"{mean:.3f}" for term, mean in zip(TERMS, means, strict=True)}
