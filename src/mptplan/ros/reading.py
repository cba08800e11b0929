"""Reading ROS messages by their fields alone, so that nothing here needs ROS."""

import math
from typing import Any

from mptplan import InputError

Message = Any
Pose = tuple[float, float, float]


def seconds(stamp: Message) -> float:
    return stamp.sec + stamp.nanosec * 1e-9


def planar(name: str, position: Message, orientation: Message) -> Pose:
    """Return x, y and yaw. The quaternion need not be normalised."""
    x, y, z, w = quaternion = orientation.x, orientation.y, orientation.z, orientation.w
    yaw = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    if not (any(quaternion) and math.isfinite(position.x + position.y + yaw + x + y + z + w)):
        raise InputError(
            f"{name} has position ({position.x}, {position.y}) and orientation {quaternion}; give finite "
            "numbers, and a quaternion that is not zero"
        )
    return position.x, position.y, yaw


def goals_of(request: Message) -> list[Message]:
    """Return the stamped poses to be reached, in order, from a goal of either action."""
    if hasattr(request, "goal"):
        # Via points came with Lyrical.
        return [*getattr(request, "viapoints", ()), request.goal]
    if not hasattr(request.goals, "header"):
        return list(request.goals)
    # Since Kilted the list is in a nav_msgs/Goals, whose frame serves the poses that name none.
    for goal in request.goals.goals:
        if not goal.header.frame_id:
            goal.header = request.goals.header
    return list(request.goals.goals)
