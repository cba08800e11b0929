"""Leaving the start, and coming to the goal, on a straight line."""

import math
from numbers import Real

import numpy as np

from mptplan.errors import InputError, require_number
from mptplan.geometry.segments import ALONG_HEADING, Path, Pose
from mptplan.robot import Robot
from mptplan.space.motion import HOLONOMIC, OMNIDIRECTIONAL, Motion

Approach = float | tuple[float, float]

NO_APPROACH, LONGEST_APPROACH = 0.0, 1e6


def read_approach(
    approach: Approach, robot: Robot, start: tuple[float, ...], goal: tuple[float, ...]
) -> tuple[float, float]:
    """Return the signed metres to drive straight from the start, and straight to the goal."""
    pair = tuple(approach) if isinstance(approach, (tuple, list)) else (0.0, approach)
    if len(pair) != 2 or not all(
        isinstance(metres, Real) and not isinstance(metres, bool) for metres in pair
    ):
        raise InputError(
            f"approach is {approach!r}; give metres to the goal, or a pair: from the start, to the goal"
        )
    for metres, name, pose in zip(pair, ("start", "goal"), (start, goal), strict=True):
        require_number("the length of the approach", abs(metres), most=LONGEST_APPROACH)
        if metres and len(pose) < 3:
            raise InputError(f"an approach runs along the {name}'s heading; give the {name} a yaw")
        if metres < 0 and robot.motion == "dubins":
            raise InputError(f"approach is {approach!r}, but a dubins car cannot reverse; give 0 or more")
    return float(pair[0]), float(pair[1])


def straight(motion: Motion, start: Pose, distance: float) -> Path:
    """Return the path along a pose's heading, backwards if the distance is negative."""
    x, y, yaw = start
    course = yaw + math.pi * (distance < 0)
    if motion.kind == HOLONOMIC:
        return np.array([[x, y, course, abs(distance), 0.0, ALONG_HEADING]])
    if motion.kind == OMNIDIRECTIONAL:
        return np.array([[x, y, yaw, abs(distance), 0.0, course]])
    return np.array([[x, y, yaw, distance, 0.0, ALONG_HEADING]])
