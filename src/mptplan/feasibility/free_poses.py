"""Whether the robot can stand at a pose, which may leave its heading open or touch a wall."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import brief_kernel, hot_kernel, large_routine
from mptplan.geometry.segments import Pose
from mptplan.scene.access import Point
from mptplan.scene.scene import Scene
from mptplan.space.collision.shape import is_point
from mptplan.space.collision.sweep import incentre_at, pose_is_free
from mptplan.space.state_space import Space

# How many headings a footprint tries at a goal that leaves its heading open.
OPEN_HEADINGS = 360


def stands_free(scene: Scene, pose: Pose) -> bool:
    return is_on_map(scene, pose) and any(free_versions(scene, pose))


def is_on_map(scene: Scene, pose: Pose) -> bool:
    """A footprint's origin may lie outside its outline, and so off the map."""
    rows, cols = scene.blocked.shape
    margin = 11 * scene.shape.epsilon
    if -margin <= pose[0] <= cols + margin and -margin <= pose[1] <= rows + margin:
        return True
    return abs(pose[0]) + abs(pose[1]) < 1e6 and check_pose(scene.space, pose)[0]


def free_versions(scene: Scene, pose: Pose) -> Iterator[tuple[Pose, Point]]:
    """Yield the pose, with the centre of its inscribed circle, if it is free.

    A point has a radius of epsilon, so one that touches a wall is moved off it by less than the allowed
    overlap. Where two blocked cells meet diagonally it has two sides to choose from.
    """
    free, x, y = check_pose(scene.space, pose)
    if free:
        yield pose, (x, y)
    elif is_point(scene.shape):
        for epsilons in (2, 11):
            nudge = scene.shape.radius + epsilons * scene.shape.epsilon
            moves = (nudge, nudge), (-nudge, -nudge), (nudge, -nudge), (-nudge, nudge)
            poses = [(pose[0] + dx, pose[1] + dy, pose[2]) for dx, dy in moves]
            if sides := [moved for moved in poses if check_pose(scene.space, moved)[0]]:
                yield from ((moved, moved[:2]) for moved in sides)
                return


@large_routine
def _stand(space: Space, pose: Pose) -> tuple[bool, float, float]:
    """Return whether a pose is free, at some heading if it has none, and then its incentre."""
    open_heading = math.isnan(pose[2])
    for index in range(OPEN_HEADINGS if open_heading and space.shape.circumradius else 1):
        # Stepping by a prime spreads the first tries round the circle.
        turned = (
            pose[0],
            pose[1],
            (index * 47 % OPEN_HEADINGS) * math.tau / OPEN_HEADINGS if open_heading else pose[2],
        )
        if pose_is_free(space.obstacles, space.shape, turned):
            x, y = incentre_at(space.shape, turned)
            return True, x, y
    return False, pose[0], pose[1]


@brief_kernel
def check_pose(space: Space, pose: Pose) -> tuple[bool, float, float]:
    return _stand(space, pose)


@hot_kernel
def first_free(space: Space, positions: NDArray[np.float64], yaw: float) -> int:
    """Return the index of the first position at which the robot can stand, or else their count."""
    for index in range(len(positions)):
        if _stand(space, (positions[index, 0], positions[index, 1], yaw))[0]:
            return index
    return len(positions)
