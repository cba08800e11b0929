"""A robot's motion model and its penalties, as the kernels see them."""

from typing import NamedTuple

from mptplan._runtime.jit import routine
from mptplan.robot import MOTIONS, Robot
from mptplan.space.objective import Preferences

# A holonomic disc has no heading that matters. A holonomic footprint has, and is called omnidirectional.
HOLONOMIC, DIFFERENTIAL, DUBINS, REEDS_SHEPP, OMNIDIRECTIONAL = range(len(MOTIONS) + 1)


class Motion(NamedTuple):
    """Lengths are in cells."""

    kind: int
    # A car's turning radius. For a robot that can turn on the spot, the cost of turning a radian.
    turning: float
    reverse_penalty: float
    cusp_penalty: float
    # The cost of stopping on the way to turn on the spot.
    pivot_penalty: float = 0.0
    # The radius of the arcs with which a differential robot avoids such a stop, or 0 if it drives none.
    arc_radius: float = 0.0


STRAIGHT_LINES = Motion(HOLONOMIC, 0.0, 0.0, 0.0)


@routine
def is_car(motion: Motion) -> bool:
    return motion.kind in (DUBINS, REEDS_SHEPP)


def motion_in_cells(robot: Robot, preferences: Preferences, resolution: float) -> Motion:
    if not robot.has_heading:
        return STRAIGHT_LINES
    return Motion(
        OMNIDIRECTIONAL if robot.motion == "holonomic" else MOTIONS.index(robot.motion),
        (robot.turning_radius or robot.turn_penalty) / resolution,
        preferences.reverse_penalty,
        preferences.cusp_penalty / resolution,
        preferences.pivot_penalty / resolution,
        preferences.arc_radius / resolution,
    )
