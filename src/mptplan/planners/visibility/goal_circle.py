"""The poses that stand for a goal region into which an obstacle reaches.

A disc that starts outside the region can enter it only across the circle of its tolerance. Obstacles cut that
circle into free arcs. The disc can move along an arc, so one point of each decides for the whole region.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from mptplan.feasibility.free_poses import check_pose
from mptplan.geometry.segments import Pose
from mptplan.planners.visibility.mesh import Records
from mptplan.scene.query import Query
from mptplan.space.goal_region import GoalRegion

# The points of the circle that are checked between two looks at the clock.
CIRCLE_BATCH = 256


def ways_into(goal: GoalRegion, query: Query, corners: Records) -> Iterator[Pose | None]:
    """Yield poses of the region, of which the disc can reach one if it can reach any. None is a pause."""
    scene, (x, y, _), yaw = query.scene, goal.pose, query.goal[2]
    reach = goal.tolerance - scene.shape.epsilon
    if math.dist(query.start[:2], (x, y)) <= reach:
        yield *query.start[:2], yaw
    elif reach > 0:
        angles = _contact_angles(complex(x, y), reach, scene.shape.radius, scene.blocked.shape, corners)
        # Each stretch between two of these angles is all free or all blocked. An arc's longest stands for it.
        best, longest = None, 0.0
        for index, (angle, span) in enumerate(zip(angles.tolist(), np.diff(angles).tolist(), strict=False)):
            pose = x + reach * math.cos(angle + span / 2), y + reach * math.sin(angle + span / 2), yaw
            if not check_pose(scene.space, pose)[0]:
                if best is not None:
                    yield best
                best, longest = None, 0.0
            elif span > longest:
                best, longest = pose, span
            if index % CIRCLE_BATCH == CIRCLE_BATCH - 1:
                yield None
        yield best


def _contact_angles(
    centre: complex, reach: float, radius: float, shape: tuple[int, ...], corners: Records
) -> NDArray[np.float64]:
    """Return, from 0 to tau, the angles on a circle at which a disc meets a grid line or a corner."""
    offsets = corners["x"] + 1j * corners["y"] - centre
    offsets = offsets[(np.abs(np.abs(offsets) - reach) < radius) & (offsets != 0)]
    # Each contact gives two angles, to either side of a direction. A corner's are by the law of cosines.
    contacts = [(np.angle(offsets), (reach**2 + np.abs(offsets) ** 2 - radius**2) / (2 * np.abs(offsets)))]
    for direction, middle, lines in (0.0, centre.real, shape[1]), (math.pi / 2, centre.imag, shape[0]):
        along = np.add.outer(np.arange(lines + 1) - middle, (-radius, radius)).ravel()
        contacts.append((np.full_like(along, direction), along))
    directions, along = np.hstack(contacts)
    meets = np.abs(along) <= reach
    angles = directions[meets] + np.outer((-1, 1), np.arccos(along[meets] / reach))
    return np.union1d(angles % math.tau, (0.0, math.tau))
