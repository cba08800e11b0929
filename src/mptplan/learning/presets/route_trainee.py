"""What the networks that learn from `Routes` share: their batches, and reading along a path."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mptplan.guides.picture import thumbnail
from mptplan.learning.batches import SYMMETRIES
from mptplan.learning.presets.trainee import Trainee
from mptplan.learning.routes import POSES, Routes, routes_in


class RouteBatch(NamedTuple):
    free: Tensor  # (batch, 1, side, side), from 0 to 1.
    ends: Tensor  # (batch, 2, 4)
    poses: Tensor  # (batch, POSES, 4)


class RouteShelf:
    """All the routes of one picture size."""

    def __init__(self, parts: list[Routes], device: torch.device) -> None:
        free, ends, poses = zip(*parts, strict=True)
        owners = np.arange(len(parts)).repeat([len(part.ends) for part in parts])
        arrays = np.stack(free), np.concatenate(ends), np.concatenate(poses), owners, SYMMETRIES
        self._free, self._ends, self._poses, self._owners, self._matrices = (
            torch.from_numpy(array).to(device) for array in arrays
        )

    def __len__(self) -> int:
        return len(self._ends)

    def batch(self, examples: Tensor, symmetries: Tensor) -> RouteBatch:
        free, matrices = self._free[self._owners[examples]], self._matrices[symmetries]
        signs, centre = matrices.sum(2), free.shape[1] / 2
        free = free.where(matrices[:, :1, :1] != 0, free.mT)
        free = free.where(signs[:, 0, None, None] > 0, free.flip(2))
        free = free.where(signs[:, 1, None, None] > 0, free.flip(1))

        def turned(poses: Tensor) -> Tensor:
            turn = matrices.mT.float()
            return torch.cat([(poses[..., :2] - centre) @ turn + centre, poses[..., 2:] @ turn], 2)

        return RouteBatch(free[:, None] / 255, turned(self._ends[examples]), turned(self._poses[examples]))


class RouteTrainee(Trainee):
    def examples_in(self, shards: Sequence[Path], workers: int | None) -> Iterable[Routes]:
        return routes_in(shards, workers, thumbnail, 1)

    def shelve(self, examples: Iterable[Routes], device: torch.device) -> list[RouteShelf]:
        groups = defaultdict(list)
        for part in examples:
            groups[part.free.shape].append(part)
        return [RouteShelf(group, device) for group in groups.values()]


class Tracks:
    """A batch's paths in the unit square, each reversed by a coin, as a holonomic robot's may be."""

    def __init__(self, batch: RouteBatch) -> None:
        points = batch.poses[..., :2] / batch.free.shape[3]
        self.points = points.where(torch.rand_like(points[:, :1, :1]) < 0.5, points.flip(1))
        self.lengths = self.points.diff(dim=1).norm(dim=2).sum(1, keepdim=True).clamp(min=1e-6)

    def random_distances(self, count: int) -> Tensor:
        return self.lengths * torch.rand(len(self.points), count, device=self.points.device)

    def at(self, distances: Tensor) -> Tensor:
        """Return the points (batch, count, 2) that lie so far along each path."""
        places = ((POSES - 1) * distances / self.lengths).clamp(0, POSES - 1.001)[..., None].expand(-1, -1, 2)
        before = places.long()
        return self.points.gather(1, before).lerp(self.points.gather(1, before + 1), places - before)


def read_between(grid: Tensor, points: Tensor) -> Tensor:
    """Return (batch, count, channels) of a grid that spans the unit square, as planning interpolates it."""
    places = 2 * points[:, None] - 1
    return functional.grid_sample(grid.float(), places, padding_mode="border", align_corners=False)[
        :, :, 0
    ].mT
