"""Where the sampling planners draw poses: mostly in the guide's region, and now and then anywhere."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import routine
from mptplan._runtime.rng import Dice, bell, uniform
from mptplan.geometry.segments import Pose
from mptplan.planners.search_mask import Focus, heading_at
from mptplan.planners.task import Task
from mptplan.space.collision.sweep import core_collides
from mptplan.space.motion import HOLONOMIC, REEDS_SHEPP
from mptplan.space.state_space import Space

# The share of draws that ignore the region, so that a wrong one only delays a path.
EXPLORING = 0.1
# Once there is a path, this share of the others keep to the spine: the likeliest anchors that join both ends.
# The paper draws evenly, but most of a region is there only in case the likeliest route is wrong.
ON_SPINE = 2 / 3
# A draw that keeps failing gives up, so that a kernel always returns to the clock.
MOST_REJECTIONS = 32


class Sampler(NamedTuple):
    focus: Focus
    # The flat indices of the anchors to draw from, and how many of the first are the spine.
    anchors: NDArray[np.intp]
    spine: int
    # The share of draws from the whole map.
    anywhere: float
    start: Pose
    goal: Pose


def new_sampler(task: Task, exploring: float = EXPLORING) -> Sampler:
    focus, query = task.focus(), task.query
    if task.region is None or focus.threshold == 0.0:
        return Sampler(focus, np.empty(0, np.intp), 0, 1.0, query.start, query.goal)
    anchors = np.flatnonzero(focus.probability >= focus.threshold)
    on_spine = focus.probability.ravel()[anchors] >= task.region.joining_threshold(query, highest=1.0)
    spine, anywhere = anchors[on_spine], exploring if task.explore else 0.0
    anchors = np.concatenate([spine, anchors[~on_spine]])
    return Sampler(focus, anchors, len(spine), anywhere, query.start, query.goal)


@routine
def draw_pose(space: Space, sampler: Sampler, bound: float, dice: Dice) -> Pose:
    """Draw a pose that may be free and may lie on a path cheaper than `bound`. Its x is NaN on failure."""
    focus, start, goal = sampler.focus, sampler.start, sampler.goal
    for _ in range(MOST_REJECTIONS):
        guided = uniform(dice) >= sampler.anywhere
        if guided:
            count = sampler.spine if uniform(dice) < ON_SPINE else len(sampler.anchors)
            row, col = divmod(sampler.anchors[int(uniform(dice) * count)], focus.probability.shape[1])
            x, y = (
                focus.col + (col + uniform(dice)) * focus.patch,
                focus.row + (row + uniform(dice)) * focus.patch,
            )
        else:
            x, y = _draw_informed(space, start, goal, bound, dice)
        if (
            math.sqrt((x - start[0]) ** 2 + (y - start[1]) ** 2)
            + math.sqrt((x - goal[0]) ** 2 + (y - goal[1]) ** 2)
            > bound
        ):
            continue
        cos, sin = heading_at(focus, x, y) if guided else (0.0, 0.0)
        pose = x, y, 0.0 if space.motion.kind == HOLONOMIC else _draw_yaw(space, cos, sin, dice)
        if not core_collides(space.obstacles, space.shape, pose):
            return pose
    return math.nan, math.nan, math.nan


@routine
def _draw_informed(space: Space, start: Pose, goal: Pose, bound: float, dice: Dice) -> tuple[float, float]:
    """Draw from the map or from the ellipse of points that could help, whichever is smaller."""
    rows, cols = space.obstacles.clearance.shape
    dx, dy = goal[0] - start[0], goal[1] - start[1]
    span = math.sqrt(dx * dx + dy * dy)
    major, minor = 0.5 * bound, 0.5 * math.sqrt(max(bound * bound - span * span, 0.0))
    if math.pi * major * minor >= rows * cols:
        return uniform(dice) * cols, uniform(dice) * rows
    cos, sin = (dx / span, dy / span) if span > 0.0 else (1.0, 0.0)
    radius, angle = math.sqrt(uniform(dice)), math.tau * uniform(dice)
    along, across = major * radius * math.cos(angle), minor * radius * math.sin(angle)
    return start[0] + 0.5 * dx + cos * along - sin * across, start[1] + 0.5 * dy + sin * along + cos * across


@routine
def _draw_yaw(space: Space, cos: float, sin: float, dice: Dice) -> float:
    """Follow the proposed heading as often as the guide is sure of it."""
    if uniform(dice) >= 0.95 * math.sqrt(cos * cos + sin * sin):
        return math.tau * uniform(dice)
    backwards = space.motion.kind == REEDS_SHEPP and uniform(dice) < 0.2
    return math.atan2(sin, cos) + math.pi * backwards + 0.2 * bell(dice)
