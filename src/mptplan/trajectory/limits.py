"""How fast a robot may move, turn and steer."""

import math
from dataclasses import KW_ONLY, dataclass, fields
from typing import NamedTuple

from mptplan.errors import InputError, require_number
from mptplan.robot import Robot

# The seconds between a trajectory's rows.
DEFAULT_DT = 0.02
SMALLEST_LIMIT, LARGEST_LIMIT = 1e-6, 1e9
# Without a limit of their own, a robot reaches its full turn rate, and a car full lock, in these seconds.
SECONDS_TO_TURN_RATE, SECONDS_TO_FULL_LOCK = 1 / 3, 1.0
# Limits are met with this much to spare, so that rounding never takes a row over one.
WITHIN_ROUNDING = 1 - 1e-7


@dataclass(frozen=True)
class Limits:
    """Units are metres, seconds and radians.

    Attributes:
        speed: The speed of the robot's origin.
        acceleration: How fast that speed may rise or fall.
        turn_rate: How fast the yaw may change.
        lateral_acceleration: The speed times the turn rate.
        curvature_rate: How fast the robot may steer, in 1/m per second. If None, a car takes a second from
            straight to full lock, and other robots have no such limit. An omnidirectional base never has.
        reverse_speed: A lower limit on the speed for driving backwards.
        turn_acceleration: How fast the turn rate may change. If None, three times `turn_rate` per second.
    """

    speed: float = 1.0
    acceleration: float = 0.5
    turn_rate: float = 1.0
    lateral_acceleration: float = 0.8
    curvature_rate: float | None = None
    _: KW_ONLY
    reverse_speed: float | None = None
    turn_acceleration: float | None = None

    def __post_init__(self) -> None:
        for member in fields(self):
            value = getattr(self, member.name)
            if value is None and member.default is None:
                continue
            vars(self)[member.name] = require_number(member.name, value, positive=True, most=LARGEST_LIMIT)
            if value < SMALLEST_LIMIT:
                raise InputError(f"{member.name} is {value:g}; give at least {SMALLEST_LIMIT:g}")


class CellLimits(NamedTuple):
    """`Limits` for one robot, with lengths in cells and nothing left unset."""

    speed: float
    reverse_speed: float
    acceleration: float
    turn_rate: float
    lateral_acceleration: float
    curvature_rate: float
    turn_acceleration: float


def limits_in_cells(limits: Limits, robot: Robot, resolution: float) -> CellLimits:
    steering = limits.curvature_rate or math.inf
    if robot.turning_radius is not None:
        steering = limits.curvature_rate or 1 / (robot.turning_radius * SECONDS_TO_FULL_LOCK)
    elif robot.motion == "holonomic" and robot.footprint is not None:
        steering = math.inf
    exact = (
        limits.speed / resolution,
        min(limits.speed, limits.reverse_speed or math.inf) / resolution,
        limits.acceleration / resolution,
        limits.turn_rate,
        limits.lateral_acceleration / resolution,
        steering * resolution,
        limits.turn_acceleration or limits.turn_rate / SECONDS_TO_TURN_RATE,
    )
    return CellLimits(*(WITHIN_ROUNDING * limit for limit in exact))
