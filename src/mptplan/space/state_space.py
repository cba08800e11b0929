"""The space that planners search. Every planner, and the tightening, prices motion here."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import brief_kernel, kernel, large_routine, routine
from mptplan.geometry.segments import COLUMNS, DISTANCE, TURN, Path, Pose, start_of
from mptplan.space.collision.disc import Obstacles, line_is_free
from mptplan.space.collision.shape import Shape, grown, is_point
from mptplan.space.collision.sweep import pose_is_free, segment_is_free
from mptplan.space.cost_field import Prices, segment_rate
from mptplan.space.motion import EDGE_SEGMENTS, Motion, append_edge, segment_cost
from mptplan.space.region_constraint import Fence, line_is_inside, segment_is_inside


class Space(NamedTuple):
    obstacles: Obstacles
    shape: Shape
    motion: Motion
    fence: Fence
    prices: Prices


@routine
def can_drive(space: Space, start: Pose, distance: float, turn: float) -> bool:
    """Whether a segment from a free pose is allowed."""
    return segment_is_inside(space.fence, start, distance, turn) and segment_is_free(
        space.obstacles, space.shape, start, distance, turn
    )


@routine
def core_can_slide(space: Space, ax: float, ay: float, bx: float, by: float) -> bool:
    """Whether the largest disc inside the robot can move along a line."""
    return line_is_free(space.obstacles, ax, ay, bx, by, space.shape.core_radius) and line_is_inside(
        space.fence, ax, ay, bx, by, 0.0
    )


@routine
def can_follow(space: Space, path: Path, first: int, stop: int) -> bool:
    for index in range(first, stop):
        if not can_drive(space, start_of(path, index), path[index, DISTANCE], path[index, TURN]):
            return False
    return True


@routine
def driving_cost(space: Space, start: Pose, distance: float, turn: float) -> float:
    return segment_cost(space.motion, distance, turn) * segment_rate(space.prices, start, distance, turn)


@routine
def stretch_cost(space: Space, path: Path, first: int, stop: int, before: float, after: float) -> float:
    """Price some segments, given the signed distances of those before and after them, or zeros."""
    cost = 0.0
    for index in range(first, stop):
        distance = path[index, DISTANCE]
        cost += driving_cost(space, start_of(path, index), distance, path[index, TURN])
        if distance != 0.0:
            cost += space.motion.cusp_penalty * (distance * before < 0.0)
            before = distance
    return cost + space.motion.cusp_penalty * (after * before < 0.0)


@large_routine
def edge_cost(space: Space, start: Pose, goal: Pose, limit: float, edge: Path) -> float:
    """Return the directed cost of an edge from a free pose, or infinity if it is blocked.

    An edge that costs `limit` or more is not worth checking, and counts as blocked. `edge` is scratch.
    """
    if (goal[0] - start[0]) ** 2 + (goal[1] - start[1]) ** 2 >= limit * abs(limit):
        return math.inf
    count = append_edge(space.motion, start, goal, edge, 0)
    cost = stretch_cost(space, edge, 0, count, 0.0, 0.0)
    return cost if cost < limit and can_follow(space, edge, 0, count) else math.inf


@brief_kernel
def join_poses(space: Space, poses: Path, path: Path) -> int:
    """Write the edges from each pose to the next. Return the segment count, or -1 if one is blocked."""
    count = 0
    for index in range(len(poses) - 1):
        count = append_edge(space.motion, start_of(poses, index), start_of(poses, index + 1), path, count)
    return count if can_follow(space, path, 0, count) else -1


@brief_kernel
def join_directly(space: Space, start: Pose, goal: Pose, edge: Path) -> int:
    """Write the one edge from start to goal. Return its segment count, or -1 if it is blocked.

    A point is a hairline wide, so a line that only touches obstacles is tried a little to either side.
    """
    dx, dy = goal[0] - start[0], goal[1] - start[1]
    nudge = 2.0 * (space.shape.radius + space.shape.hairline) / max(math.hypot(dx, dy), 1e-3)
    for attempt in range(3 if is_point(space.shape) else 1):
        shift = (0.0, nudge, -nudge)[attempt]
        first = start[0] - shift * dy, start[1] + shift * dx, start[2]
        count = append_edge(
            space.motion, first, (goal[0] - shift * dy, goal[1] + shift * dx, goal[2]), edge, 0
        )
        if can_follow(space, edge, 0, count):
            return count
    return -1


@brief_kernel
def measure_path(space: Space, path: Path) -> tuple[float, float]:
    """Return a path's cost and length."""
    length = 0.0
    for index in range(len(path)):
        length += abs(path[index, DISTANCE])
    return stretch_cost(space, path, 0, len(path), 0.0, 0.0), length


@kernel
def path_is_inside(fence: Fence, path: Path) -> bool:
    for index in range(len(path)):
        if not segment_is_inside(fence, start_of(path, index), path[index, DISTANCE], path[index, TURN]):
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
