"""Where the sampling planners draw poses: mostly in the guide's region, and now and then anywhere."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import routine
from mptplan._runtime.rng import Rng, normal, uniform
from mptplan.geometry.placement import placement_of
from mptplan.geometry.segments import Pose
from mptplan.planners.problem import Problem
from mptplan.planners.search_mask import SearchMask, heading_at
from mptplan.space.collision.sweep import incircle_collides
from mptplan.space.motion import HOLONOMIC, REEDS_SHEPP
from mptplan.space.state_space import Space

# The share of draws that ignore the region, so that a wrong one only delays a path.
EXPLORING = 0.1
# Once there is a path, this share of the others keep to the likeliest corridor: the most probable
# anchors that join both ends.
# The paper draws evenly, but most of a region is there only in case the likeliest route is wrong.
CORRIDOR_SHARE = 2 / 3
# A draw that keeps failing gives up, so that a kernel always returns to the clock.
MOST_REJECTIONS = 32


class Sampler(NamedTuple):
    mask: SearchMask
    # The flat indices of the anchors to draw from, and how many of the first are the corridor.
    anchors: NDArray[np.intp]
    corridor: int
    # The share of draws from the whole map.
    anywhere: float
    start: Pose
    goal: Pose


def new_sampler(problem: Problem, exploring: float = EXPLORING) -> Sampler:
    mask, query = problem.mask(), problem.query
    if problem.region is None or mask.threshold == 0.0:
        return Sampler(mask, np.empty(0, np.intp), 0, 1.0, query.start, query.goal)
    anchors = np.flatnonzero(mask.probability >= mask.threshold)
    in_corridor = mask.probability.ravel()[anchors] >= problem.region.joining_threshold(query, highest=1.0)
    corridor, anywhere = anchors[in_corridor], exploring if problem.explore else 0.0
    anchors = np.concatenate([corridor, anchors[~in_corridor]])
    return Sampler(mask, anchors, len(corridor), anywhere, query.start, query.goal)


@routine
def draw_pose(space: Space, sampler: Sampler, bound: float, rng: Rng) -> Pose:
    """Draw a pose that may be free and may lie on a path cheaper than `bound`. Its x is NaN on failure."""
    mask, start, goal = sampler.mask, sampler.start, sampler.goal
    for _ in range(MOST_REJECTIONS):
        guided = uniform(rng) >= sampler.anywhere
        if guided:
            count = sampler.corridor if uniform(rng) < CORRIDOR_SHARE else len(sampler.anchors)
            row, col = divmod(sampler.anchors[int(uniform(rng) * count)], mask.probability.shape[1])
            x, y = (
                mask.col + (col + uniform(rng)) * mask.patch,
                mask.row + (row + uniform(rng)) * mask.patch,
            )
        else:
            x, y = _draw_informed(space, start, goal, bound, rng)
        if (
            math.sqrt((x - start[0]) ** 2 + (y - start[1]) ** 2)
            + math.sqrt((x - goal[0]) ** 2 + (y - goal[1]) ** 2)
            > bound
        ):
            continue
        cos, sin = heading_at(mask, x, y) if guided else (0.0, 0.0)
        pose = x, y, 0.0 if space.motion.kind == HOLONOMIC else _draw_yaw(space, cos, sin, rng)
        if not incircle_collides(
            space.obstacles, space.shape, placement_of(pose) if space.shape.circumradius else (x, y, 1.0, 0.0)
        ):
            return pose
    return math.nan, math.nan, math.nan


@routine
def _draw_informed(space: Space, start: Pose, goal: Pose, bound: float, rng: Rng) -> tuple[float, float]:
    """Draw from the map or from the ellipse of points that could help, whichever is smaller."""
    rows, cols = space.obstacles.clearance.shape
    dx, dy = goal[0] - start[0], goal[1] - start[1]
    span = math.sqrt(dx * dx + dy * dy)
    major, minor = 0.5 * bound, 0.5 * math.sqrt(max(bound * bound - span * span, 0.0))
    if math.pi * major * minor >= rows * cols:
        return uniform(rng) * cols, uniform(rng) * rows
    cos, sin = (dx / span, dy / span) if span > 0.0 else (1.0, 0.0)
    radius, angle = math.sqrt(uniform(rng)), math.tau * uniform(rng)
    along, across = major * radius * math.cos(angle), minor * radius * math.sin(angle)
    return start[0] + 0.5 * dx + cos * along - sin * across, start[1] + 0.5 * dy + sin * along + cos * across


@routine
def _draw_yaw(space: Space, cos: float, sin: float, rng: Rng) -> float:
    """Follow the proposed heading as often as the guide is sure of it."""
    if uniform(rng) >= 0.95 * math.sqrt(cos * cos + sin * sin):
        return math.tau * uniform(rng)
    backwards = space.motion.kind == REEDS_SHEPP and uniform(rng) < 0.2
    return math.atan2(sin, cos) + math.pi * backwards + 0.2 * normal(rng)
