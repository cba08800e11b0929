"""The checked arguments of one call, and its clock. Lengths are in cells."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.rng import Rng
from mptplan.errors import InputError
from mptplan.maps import Map
from mptplan.pipeline.reuse import EarlierPath
from mptplan.planners.tally import Tally

Coordinates = Sequence[float] | np.ndarray

# The default ceiling on a query's seconds.
MAX_TIME = 5.0
# Seconds past the deadline in which short work that finishes a tour is still begun.
GRACE = 0.01
# Adding a turn to a larger yaw would lose digits that a path's joints need.
LARGEST_YAW = 1000.0


@dataclass(slots=True)
class Request:
    deadline: float
    cancel: threading.Event | None
    tally: Tally
    rng: Rng
    target_length: float | None = None
    previous: EarlierPath | None = None
    escape: float = 0.0
    corner_radius: float = 0.0
    # The signed distances to drive straight from the start, and straight to the goal.
    approach: tuple[float, float] = (0.0, 0.0)

    # Summed over the legs.
    guide_seconds: float = 0.0
    search_seconds: float = 0.0

    @property
    def cancelled(self) -> bool:
        return self.cancel is not None and self.cancel.is_set()

    def is_overdue(self) -> bool:
        return perf_counter() > self.deadline + GRACE or self.cancelled

    def is_over(self) -> bool:
        return perf_counter() > self.deadline or self.cancelled

    @contextmanager
    def capped(self, vertices: int) -> Iterator["Request"]:
        """Lend a request that may add at most so many vertices. Its work then counts as this one's."""
        lent = replace(self, tally=Tally(min(self.tally.room, vertices), trees=self.tally.trees))
        yield lent
        self.tally.vertices += lent.tally.vertices
        self.guide_seconds, self.search_seconds = lent.guide_seconds, lent.search_seconds


def read_pose(name: str, pose: Coordinates, needs_yaw: bool = False) -> tuple[float, ...]:
    try:
        values = () if isinstance(pose, (str, bytes)) else tuple(map(float, pose))
    except (TypeError, ValueError, OverflowError):
        values = ()
    if not (2 + needs_yaw <= len(values) <= 3 and all(map(math.isfinite, values))):
        form = "(x, y, yaw), because this robot has a heading" if needs_yaw else "(x, y) or (x, y, yaw)"
        raise InputError(f"{name} is {pose!r}; give finite numbers {form}")
    if len(values) == 3 and abs(yaw := values[2]) > LARGEST_YAW:
        return *values[:2], math.atan2(math.sin(yaw), math.cos(yaw))
    return values


def read_poses(name: str, poses: list[Coordinates], needs_yaw: bool = False) -> NDArray[np.float64]:
    """Return rows of x, y and yaw, which is NaN where a pose has none. Poses of one form are read at once."""
    rows = np.full((len(poses), 3), np.nan)
    with suppress(TypeError, ValueError, OverflowError):
        given = np.array(poses)
        is_regular = given.dtype.kind in "iuf" and given.ndim == 2 and 2 + needs_yaw <= given.shape[1] <= 3
        if is_regular and np.isfinite(given).all() and (np.abs(given[:, 2:]) <= LARGEST_YAW).all():
            rows[:, : given.shape[1]] = given
            return rows
    for row, pose in zip(rows, poses, strict=True):
        values = read_pose(name, pose, needs_yaw)
        row[: len(values)] = values
    return rows


def pose_in(row: NDArray[np.float64]) -> tuple[float, ...]:
    """Return a row of `read_poses` as `read_pose` would."""
    x, y, yaw = row.tolist()
    return (x, y) if math.isnan(yaw) else (x, y, yaw)


def cells_of(world: Map, poses: NDArray[np.float64]) -> NDArray[np.float64]:
    """Convert rows of poses to the grid's frame, to the last bit as `Map.to_grid` converts each."""
    cells, yaw = poses - world.origin, world.origin[2]
    with np.errstate(over="ignore", invalid="ignore"):
        if yaw:
            (x, y, _), cos, sin = cells.T, math.cos(yaw), math.sin(yaw)
            cells[:, 0], cells[:, 1] = cos * x + sin * y, cos * y - sin * x
        cells[:, :2] /= world.resolution
    return cells
