"""The poses at which a leg may end."""

import math
from typing import NamedTuple

from mptplan._runtime.jit import routine
from mptplan.geometry.segments import Pose, wrap_angle


class GoalRegion(NamedTuple):
    """The poses within two tolerances of one. A yaw of NaN allows any heading. Lengths are in cells."""

    pose: Pose
    tolerance: float = 0.0
    yaw_tolerance: float = 0.0


@routine
def distance_to(goal: GoalRegion, pose: Pose) -> float:
    """Return how far a pose is from the region's centre."""
    return math.hypot(pose[0] - goal.pose[0], pose[1] - goal.pose[1])


@routine
def yaw_error(goal: GoalRegion, yaw: float) -> float:
    """Return the turn from a yaw to the region's own, or 0 if that has none."""
    return 0.0 if math.isnan(goal.pose[2]) else wrap_angle(goal.pose[2] - yaw)


@routine
def allows_yaw(goal: GoalRegion, yaw: float) -> bool:
    return abs(yaw_error(goal, yaw)) <= goal.yaw_tolerance
