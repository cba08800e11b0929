"""A warehouse whose dead-end aisles are too narrow to turn in.

They open on to a cross aisle along the x axis, and the docks are in its opposite wall. The robot starts
deep in an aisle, facing the dead end, so it has to back out.
"""

import math

import numpy as np

from mptplan.worlds.tight.manoeuvre import Manoeuvre, rectangle
from mptplan.worlds.tight.problem import TightProblem, rasterised
from mptplan.worlds.tight.vehicles import industrial_vehicle

# The side of the cross aisle that each lies on.
_AISLE_SIDE, _DOCK_SIDE = 1, -1


def dead_end_aisles(rng: np.random.Generator, resolution: float, motion: str = "reeds-shepp") -> TightProblem:
    """The goal is in another aisle, or in the same one but facing the other way."""
    return _warehouse_trip(rng, resolution, motion, _AISLE_SIDE)


def loading_dock(rng: np.random.Generator, resolution: float, motion: str = "reeds-shepp") -> TightProblem:
    """The goal is in one of a row of docks that are as narrow as the aisles."""
    return _warehouse_trip(rng, resolution, motion, _DOCK_SIDE)


def _warehouse_trip(rng: np.random.Generator, resolution: float, motion: str, side: int) -> TightProblem:
    robot = industrial_vehicle(rng, motion)
    radius, start_depth = robot.turning_radius or 0.0, 2 * robot.reach + rng.uniform(1.0, 20.0)
    start = Manoeuvre.at((0.0, radius + start_depth, math.pi / 2), robot, resolution)
    length, half_aisle = start.length, start.width * rng.uniform(0.505, 0.62)
    pitch = 2 * half_aisle + rng.uniform(1.0, 2.4) + 2 * resolution
    target = int(rng.integers(5))
    gear = -1 if rng.random() < 0.5 or (target, side) == (0, _AISLE_SIDE) else 1
    goal_depth = length + (start_depth if side == _AISLE_SIDE else length / 2) * rng.random()

    backed_out = start.drive(-start_depth).turn(-math.pi / 2, gear=-1)
    turned_in = backed_out.drive(target * pitch + radius - gear * radius).turn(
        gear * side * math.pi / 2, gear
    )
    manoeuvre = turned_in.drive(gear * goal_depth)

    # The cross aisle holds all that the robot sweeps outside the two aisles.
    points = manoeuvre.outline_points()
    in_first = (np.abs(points.real) < half_aisle) & (points.imag > 0)
    in_last = (np.abs(points.real - target * pitch) < half_aisle) & (side * points.imag > 0)
    crossing = points[~(in_first | in_last)]
    left, right = min(crossing.real.min(), -1.5 * pitch), max(crossing.real.max(), (target + 1.5) * pitch)
    floors = [rectangle(left, crossing.imag.min(), right, crossing.imag.max())]
    dock_end, dead_end = (
        min(points.imag.min(), crossing.imag.min()),
        points.imag.max() + rng.uniform(0.0, 0.5),
    )
    for x in pitch * np.arange(-1, target + 2):
        floors.append(rectangle(x - half_aisle, dock_end, x + half_aisle, dead_end))
    return rasterised(rng, manoeuvre, floors)
