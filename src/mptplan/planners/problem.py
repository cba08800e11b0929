"""One leg under way: what a planner is given, and the best path that it has offered."""

import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from itertools import islice

from mptplan._runtime.rng import Rng
from mptplan.geometry.segments import Path
from mptplan.planners.region import REGION_THRESHOLD, Region
from mptplan.planners.search_mask import EVERYWHERE, SearchMask
from mptplan.planners.tally import Tally
from mptplan.postprocess.tighten import tighten_path
from mptplan.scene.query import Query
from mptplan.space.cost import NO_GEARS, Gears
from mptplan.space.goal_region import GoalRegion
from mptplan.space.state_space import Space, measure_path

# A planner yields whenever the clock may be read, at least every few milliseconds. Closing it stops it.
Steps = Generator[None, None, None]

# A path that costs this many times the straight line is a detour.
DETOUR = 1.1
# A path squeezes if the barrier's part of its cost comes to this many times the barrier's width.
SQUEEZE = 40.0


@dataclass(slots=True)
class Problem:
    """Lengths are in cells. Planners aim for `query.goal`, which is a free pose of the goal region."""

    query: Query
    space: Space
    rng: Rng
    goal: GoalRegion
    tally: Tally = field(default_factory=Tally)
    target_length: float | None = None
    region: Region | None = None
    explore: bool = True
    tighten: bool = True
    # The gears in which the robot comes to the start, and goes on from the goal.
    gears: Gears = NO_GEARS

    path: Path | None = None
    # Whether `path` ends on `query.goal`, rather than elsewhere in the goal region.
    exact: bool = True
    cost: float = math.inf
    length: float = math.inf
    # Why there is no path, once that is proved.
    proof: str | None = None

    @property
    def satisfied(self) -> bool:
        """Whether there is a path, and no target that it misses."""
        return self.path is not None and (self.target_length is None or self.length <= self.target_length)

    @property
    def may_be_misled(self) -> bool:
        """Whether a path found in a region is such a detour that a much better one could lie outside."""
        direct = math.dist(self.query.start[:2], self.query.goal[:2]) + 2 * self.space.motion.turning
        return self.region is not None and self.explore and DETOUR * direct < self.cost < math.inf

    @property
    def squeezes(self) -> bool:
        """Whether the path pays so much for clearance that it may pass a gap which coarse tiles hid."""
        field = self.space.cost_field
        if self.path is None or not 0 < SQUEEZE * field.barrier < self.cost - self.length:
            return False
        without = self.space._replace(cost_field=field._replace(barrier=0.0))
        return self.cost - measure_path(without, self.path, self.gears)[0] > SQUEEZE * field.barrier

    @property
    def ends_on_goal(self) -> bool:
        """Whether the path ends on the caller's own pose, or the few epsilons from it that clear a wall."""
        turned = abs(self.query.goal[2] - self.goal.pose[2]) > 0
        moved = math.dist(self.query.goal[:2], self.goal.pose[:2]) > 40 * self.space.shape.epsilon
        return self.exact and not (turned or moved)

    def mask(self, threshold: float = REGION_THRESHOLD) -> SearchMask:
        """Return where to search: the region, widened to `threshold` and until it joins both ends."""
        if self.region is None:
            return EVERYWHERE
        if not self.explore:
            return self.region.mask
        joining = self.region.joining_threshold(self.query)
        self.region.widened = joining < REGION_THRESHOLD
        return self.region.at(min(threshold, joining))

    def offer(self, path: Path, exact: bool = True) -> Steps:
        """Tighten a free path from the start, and keep it if it is the best."""
        held = self.path, self.exact, self.cost, self.length
        for version in self.versions(self.space, path):
            # A later version replaces the one before, even if having fewer cusps makes it a little dearer.
            self.path, self.exact, self.cost, self.length = held
            self._keep_best(*version, exact)
            yield

    def consider(self, path: Path, exact: bool = True) -> None:
        """Keep a free path, as it is, if it is the best."""
        self._keep_best(path, *measure_path(self.space, path, self.gears), exact)

    def versions(self, space: Space, path: Path) -> Iterator[tuple[Path, float, float]]:
        """Yield a path with its cost and length and then, if tightening is on, ever cheaper ones."""
        versions = tighten_path(
            space, path, math.isnan(self.goal.pose[2]), self.rng, self.gears, self.target_length is not None
        )
        return versions if self.tighten else islice(versions, 1)

    def _keep_best(self, path: Path, cost: float, length: float, exact: bool) -> None:
        """Reaching the goal comes before cost."""
        if self.path is None or (not exact, cost) < (not self.exact, self.cost):
            self.path, self.exact, self.cost, self.length = path, exact, cost, length
