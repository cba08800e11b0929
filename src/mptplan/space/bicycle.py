"""A car's path as the controls of a kinematic bicycle whose rear axle is the robot's origin."""

import math

import numpy as np
from numpy.typing import NDArray

from mptplan.geometry.segments import DISTANCE, TURN, Path

# In radians. A car whose wheelbase is not given has the one that makes this its full lock.
STEERING_LIMIT = 0.5


def usual_wheelbase(turning_radius: float) -> float:
    return turning_radius * math.tan(STEERING_LIMIT)


def bicycle_controls(segments: Path, speed: float, wheelbase: float) -> NDArray[np.float64]:
    """Return a signed speed, a steering angle and a duration for each segment."""
    distance, turn = segments[:, DISTANCE], segments[:, TURN]
    gear, length = np.where(distance < 0, -1.0, 1.0), np.abs(distance)
    return np.column_stack([gear * speed, np.arctan2(gear * wheelbase * turn, length), length / speed])
