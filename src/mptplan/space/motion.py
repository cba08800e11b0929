"""A robot's motion model and its penalties, as the kernels see them."""

from typing import NamedTuple

from mptplan.robot import MOTIONS, Robot

HOLONOMIC, DIFFERENTIAL, DUBINS, REEDS_SHEPP = range(len(MOTIONS))


class Motion(NamedTuple):
    """Lengths are in cells."""

    kind: int
    # A car's turning radius. For a differential robot, the cost of turning a radian.
    turning: float
    reverse_penalty: float
    cusp_penalty: float


STRAIGHT_LINES = Motion(HOLONOMIC, 0.0, 0.0, 0.0)


def motion_in_cells(robot: Robot, resolution: float) -> Motion:
    if robot.motion == "holonomic":
        return STRAIGHT_LINES
    turning = (robot.turning_radius or robot.turn_penalty) / resolution
    return Motion(
        MOTIONS.index(robot.motion), turning, robot.reverse_penalty, robot.cusp_penalty / resolution
    )
