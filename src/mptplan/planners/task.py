"""One query under way: what a planner is given, and the best path that it has offered."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.rng import Dice
from mptplan.geometry.segments import Path, Pose
from mptplan.planners.region import THRESHOLD, Region
from mptplan.planners.search_mask import EVERYWHERE, Focus
from mptplan.postprocess.tighten import ever_tighter
from mptplan.scene.query import Query
from mptplan.space.state_space import Space, measure_path

# A planner yields whenever the clock may be read, at least every few milliseconds.
Steps = Iterator[None]

# A path that costs this many times the straight line is a detour.
DETOUR = 1.1


@dataclass(slots=True)
class Task:
    """Lengths are in cells. `query.goal` is where to aim; it is free, and near `wish` if that is not."""

    query: Query
    space: Space
    dice: Dice
    # The caller's goal, and how far from it a path may end if it cannot get there.
    wish: Pose
    tolerance: float = 0.0
    yaw_tolerance: float = 0.0
    target_length: float | None = None
    region: Region | None = None
    explore: bool = True
    tighten: bool = True

    path: Path | None = None
    # Whether `path` ends on `query.goal`.
    exact: bool = True
    cost: float = math.inf
    length: float = math.inf
    vertices: int = 0
    # Reads the search's edges, as rows of x, y, x, y, out of scratch that the next query overwrites.
    read_tree: Callable[[], NDArray[np.float64]] | None = None
    # Set by a planner that proves that there is no path: why.
    proof: str | None = None

    @property
    def satisfied(self) -> bool:
        """Whether there is a path, and no target that it misses."""
        return self.path is not None and (self.target_length is None or self.length <= self.target_length)

    @property
    def may_be_misled(self) -> bool:
        """Whether a path found in a region is such a detour that a much better one could lie outside."""
        beeline = math.dist(self.query.start[:2], self.query.goal[:2]) + 2 * self.space.motion.turning
        return self.region is not None and self.explore and DETOUR * beeline < self.cost < math.inf

    @property
    def ends_on_wish(self) -> bool:
        """A goal that touches a wall is moved off it by a few hairlines, which is still on it."""
        turned = abs(self.query.goal[2] - self.wish[2]) > 0
        moved = math.dist(self.query.goal[:2], self.wish[:2]) > 40 * self.space.shape.hairline
        return self.exact and not (turned or moved)

    def focus(self, threshold: float = THRESHOLD) -> Focus:
        """Return where to search: the region, widened to `threshold` and until it joins both ends."""
        if self.region is None:
            return EVERYWHERE
        if not self.explore:
            return self.region.focus
        joining = self.region.joining_threshold(self.query)
        self.region.widened = joining < THRESHOLD
        return self.region.at(min(threshold, joining))

    def offer(self, path: Path, exact: bool = True) -> Steps:
        """Tighten a free path from the start, and keep it if it is the best."""
        for version in self.versions(self.space, path):
            self._keep_best(*version, exact)
            yield

    def consider(self, path: Path, exact: bool = True) -> None:
        """Keep a free path, as it is, if it is the best."""
        self._keep_best(path, *measure_path(self.space, path), exact)

    def versions(self, space: Space, path: Path) -> Iterator[tuple[Path, float, float]]:
        """Yield a path with its cost and length and then, if tightening is on, ever cheaper ones."""
        versions = ever_tighter(space, path, math.isnan(self.wish[2]), self.dice)
        return versions if self.tighten else islice(versions, 1)

    def _keep_best(self, path: Path, cost: float, length: float, exact: bool) -> None:
        """Reaching the goal comes before cost."""
        if self.path is None or (not exact, cost) < (not self.exact, self.cost):
            self.path, self.exact, self.cost, self.length = path, exact, cost, length
