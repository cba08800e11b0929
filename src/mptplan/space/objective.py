"""The objectives: what a clearance or a penalty that the caller left unset becomes."""

from dataclasses import replace
from typing import NamedTuple

from mptplan.costs import Costs
from mptplan.robot import CARS, MAX_PENALTY, Robot

OBJECTIVES = ("drive", "length")
# A differential robot backs up only where turning round is impossible or absurdly long.
DIFFERENTIAL_REVERSE_PENALTY = 9.0
# Under "drive", a metre in reverse costs a car three.
CAR_REVERSE_PENALTY = 2.0
# In metres: room for errors of localisation and tracking, which a small robot has as well as a large one.
ERROR_ALLOWANCE = 0.2


class Preferences(NamedTuple):
    """Lengths are in metres."""

    clearance: float
    # Nearer than this to an obstacle, the cost of clearance rises steeply.
    barrier: float
    reverse_penalty: float
    cusp_penalty: float
    pivot_penalty: float = 0.0
    arc_radius: float = 0.0


def preferences_for(robot: Robot, costs: Costs, objective: str) -> Preferences:
    """A value that the caller set always wins. docs/driving.md gives the rule for the others."""
    reach, drives = robot.reach, objective == "drive"
    stop = min(2 * (reach + (robot.turning_radius or 0.0)), MAX_PENALTY) * drives
    reverse = DIFFERENTIAL_REVERSE_PENALTY if robot.motion == "differential" else CAR_REVERSE_PENALTY * drives
    clearance = _set_or(costs.clearance, min(ERROR_ALLOWANCE + reach / 5, 3 * reach) * drives)
    return Preferences(
        clearance,
        min(0.7 * clearance, ERROR_ALLOWANCE) * drives,
        _set_or(robot.reverse_penalty, reverse),
        _set_or(robot.cusp_penalty, stop),
        0.0 if robot.motion in CARS else stop,
        reach * drives if robot.motion == "differential" else 0.0,
    )


def with_length_penalties(robot: Robot) -> Robot:
    """Return a robot whose penalties are all set, as data sets store them."""
    preferences = preferences_for(robot, Costs(), "length")
    return replace(robot, reverse_penalty=preferences.reverse_penalty, cusp_penalty=preferences.cusp_penalty)


def _set_or(value: float | None, default: float) -> float:
    return float(default if value is None else value)
