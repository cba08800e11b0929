"""The base of the networks that learn from `PathExamples`: their batches, and points along a path."""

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
from mptplan.learning.path_examples import POSES, PathExamples, path_examples_in
from mptplan.learning.presets.trainable import TrainableNetwork


class PathBatch(NamedTuple):
    free: Tensor  # (batch, 1, side, side), from 0 to 1.
    ends: Tensor  # (batch, 2, 4)
    poses: Tensor  # (batch, POSES, 4)


class PathBucket:
    """All the examples of one picture size."""

    def __init__(self, parts: list[PathExamples], device: torch.device) -> None:
        free, ends, poses = zip(*parts, strict=True)
        owners = np.arange(len(parts)).repeat([len(part.ends) for part in parts])
        arrays = np.stack(free), np.concatenate(ends), np.concatenate(poses), owners, SYMMETRIES
        self._free, self._ends, self._poses, self._owners, self._matrices = (
            torch.from_numpy(array).to(device) for array in arrays
        )

    def __len__(self) -> int:
        return len(self._ends)

    def batch(self, examples: Tensor, symmetries: Tensor) -> PathBatch:
        free, matrices = self._free[self._owners[examples]], self._matrices[symmetries]
        signs, centre = matrices.sum(2), free.shape[1] / 2
        free = free.where(matrices[:, :1, :1] != 0, free.mT)
        free = free.where(signs[:, 0, None, None] > 0, free.flip(2))
        free = free.where(signs[:, 1, None, None] > 0, free.flip(1))

        def transformed(poses: Tensor) -> Tensor:
            turn = matrices.mT.float()
            return torch.cat([(poses[..., :2] - centre) @ turn + centre, poses[..., 2:] @ turn], 2)

        return PathBatch(
            free[:, None] / 255, transformed(self._ends[examples]), transformed(self._poses[examples])
        )


class PathNetwork(TrainableNetwork):
    def examples_in(self, shards: Sequence[Path], workers: int | None) -> Iterable[PathExamples]:
        return path_examples_in(shards, workers, thumbnail, 1)

    def buckets(self, examples: Iterable[PathExamples], device: torch.device) -> list[PathBucket]:
        groups = defaultdict(list)
        for part in examples:
            groups[part.free.shape].append(part)
        return [PathBucket(group, device) for group in groups.values()]


class Polylines:
    """A batch's paths in the unit square. A random half are reversed, which a holonomic robot allows."""

    def __init__(self, batch: PathBatch) -> None:
        points = batch.poses[..., :2] / batch.free.shape[3]
        self.points = points.where(torch.rand_like(points[:, :1, :1]) < 0.5, points.flip(1))
        self.lengths = self.points.diff(dim=1).norm(dim=2).sum(1, keepdim=True).clamp(min=1e-6)

    def random_distances(self, count: int) -> Tensor:
        return self.lengths * torch.rand(len(self.points), count, device=self.points.device)

    def at(self, distances: Tensor) -> Tensor:
        """Return the points (batch, count, 2) at these distances along each path."""
        places = ((POSES - 1) * distances / self.lengths).clamp(0, POSES - 1.001)[..., None].expand(-1, -1, 2)
        before = places.long()
        return self.points.gather(1, before).lerp(self.points.gather(1, before + 1), places - before)


def interpolate_at(grid: Tensor, points: Tensor) -> Tensor:
    """Return (batch, count, channels) of a grid that spans the unit square, as planning interpolates it."""
    places = 2 * points[:, None] - 1
    return functional.grid_sample(grid.float(), places, padding_mode="border", align_corners=False)[
        :, :, 0
    ].mT
