"""The state space that planners search: which motions are allowed, and the edges between poses."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import brief_kernel, kernel, large_routine, routine
from mptplan.geometry.segments import COLUMNS, DISTANCE, Move, Path, Pose, move_of, start_of
from mptplan.space.collision.disc import Obstacles, line_is_free
from mptplan.space.collision.shape import Shape, grown, is_point
from mptplan.space.collision.sweep import pose_is_free, segment_is_free
from mptplan.space.cost import NO_GEARS, Gears, first_gear, stretch_cost
from mptplan.space.cost_field import CostField
from mptplan.space.motion import Motion
from mptplan.space.region_constraint import RegionConstraint, line_is_inside, segment_is_inside
from mptplan.space.steering import EDGE_SEGMENTS, append_edge

# An edge's cost, and the gears in which it begins and ends.
Edge = tuple[float, float, float]
BLOCKED_EDGE = (math.inf, 0.0, 0.0)


class Space(NamedTuple):
    obstacles: Obstacles
    shape: Shape
    motion: Motion
    constraint: RegionConstraint
    cost_field: CostField


@routine
def can_drive(space: Space, start: Pose, move: Move) -> bool:
    """Whether a segment from a free pose is allowed."""
    return segment_is_inside(space.constraint, start, move) and segment_is_free(
        space.obstacles, space.shape, start, move
    )


@routine
def line_of_sight(space: Space, ax: float, ay: float, bx: float, by: float) -> bool:
    """Whether the robot's inscribed circle can move along a line."""
    return line_is_free(space.obstacles, ax, ay, bx, by, space.shape.inradius) and line_is_inside(
        space.constraint, ax, ay, bx, by, 0.0
    )


@routine
def can_follow(space: Space, path: Path, first: int, stop: int) -> bool:
    for index in range(first, stop):
        if not can_drive(space, start_of(path, index), move_of(path, index)):
            return False
    return True


@large_routine
def check_edge(space: Space, start: Pose, goal: Pose, gears: Gears, limit: float, segments: Path) -> Edge:
    """Return the directed edge from a free pose. Its cost includes the stops at both of its ends.

    Its shape does not depend on the gears, so `path_through` gives the same edge.
    An edge that costs `limit` or more is not worth checking, and counts as blocked. `segments` is scratch.
    """
    if (goal[0] - start[0]) ** 2 + (goal[1] - start[1]) ** 2 >= limit * abs(limit):
        return BLOCKED_EDGE
    count = append_edge(space.motion, start, goal, NO_GEARS, segments, 0)
    cost = stretch_cost(space.motion, space.cost_field, segments, 0, count, gears)
    if cost < limit and can_follow(space, segments, 0, count):
        return cost, first_gear(segments, 0, count, 1, 0.0), first_gear(segments, count - 1, -1, -1, 0.0)
    return BLOCKED_EDGE


@brief_kernel
def join_poses(space: Space, poses: Path, path: Path) -> int:
    """Write the edges from each pose to the next. Return the segment count, or -1 if one is blocked."""
    count = 0
    for index in range(len(poses) - 1):
        count = append_edge(
            space.motion, start_of(poses, index), start_of(poses, index + 1), NO_GEARS, path, count
        )
    return count if can_follow(space, path, 0, count) else -1


@brief_kernel
def join_directly(space: Space, start: Pose, goal: Pose, gears: Gears, edge: Path) -> int:
    """Write the one edge from start to goal. Return its segment count, or -1 if it is blocked.

    A point has a radius of epsilon, so a line that only touches obstacles is tried a little to either side.
    """
    dx, dy = goal[0] - start[0], goal[1] - start[1]
    nudge = 2.0 * (space.shape.radius + space.shape.epsilon) / max(math.hypot(dx, dy), 1e-3)
    for attempt in range(3 if is_point(space.shape) else 1):
        shift = (0.0, nudge, -nudge)[attempt]
        first = start[0] - shift * dy, start[1] + shift * dx, start[2]
        count = append_edge(
            space.motion, first, (goal[0] - shift * dy, goal[1] + shift * dx, goal[2]), gears, edge, 0
        )
        if can_follow(space, edge, 0, count):
            return count
    return -1


def measure_path(space: Space, path: Path, gears: Gears = NO_GEARS) -> tuple[float, float]:
    """Return a path's cost and length."""
    return _measure(space.motion, space.cost_field, path, gears)


@brief_kernel
def _measure(motion: Motion, field: CostField, path: Path, gears: Gears) -> tuple[float, float]:
    length = 0.0
    for index in range(len(path)):
        length += abs(path[index, DISTANCE])
    return stretch_cost(motion, field, path, 0, len(path), gears), length


@kernel
def path_is_inside(constraint: RegionConstraint, path: Path) -> bool:
    for index in range(len(path)):
        if not segment_is_inside(constraint, start_of(path, index), move_of(path, index)):
            return False
    return True


@kernel
def path_is_free(space: Space, path: Path) -> bool:
    """Check a path whose first pose is not known to be free."""
    stands = len(path) == 0 or pose_is_free(space.obstacles, space.shape, start_of(path, 0))
    return stands and can_follow(space, path, 0, len(path))


def least_clearance(space: Space, path: Path) -> float:
    """Return by how much the robot could grow and still follow a path, to a thousandth of a cell."""
    fits, fails = 0.0, math.inf
    while fails - fits > 1e-3:
        margin = min(2 * fits + 1, (fits + fails) / 2)
        free = path_is_free(space._replace(shape=grown(space.shape, margin)), path)
        fits, fails = (margin, fails) if free else (fits, margin)
    return fits


def path_through(space: Space, poses: NDArray[np.float64]) -> Path | None:
    """Return the edges that join poses, of which the first is free; None if one is blocked."""
    path = np.empty((EDGE_SEGMENTS * len(poses), COLUMNS))
    count = join_poses(space, np.ascontiguousarray(poses, np.float64), path)
    return path[:count] if count >= 0 else None
