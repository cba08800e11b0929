"""Corridors that are barely wider than the robot."""

import math

import numpy as np

from mptplan.worlds.tight.manoeuvre import Manoeuvre, bounding_box, rectangle
from mptplan.worlds.tight.problem import TightProblem, rasterised
from mptplan.worlds.tight.vehicles import industrial_vehicle

_WINDING_MOVES = 10


def turning_bay(rng: np.random.Generator, resolution: float, motion: str = "reeds-shepp") -> TightProblem:
    """The goal faces the other way along a straight corridor, and one bay is the only place to turn round."""
    start = Manoeuvre.at((0.0, 0.0, 0.0), industrial_vehicle(rng, motion), resolution)
    half_width = start.width * rng.uniform(0.505, 0.62)
    there, back = 2 * (start.length + start.turning_radius) + rng.uniform(0.0, 12.0, 2)
    # A robot that can reverse may have the bay, or the goal, behind it.
    first_gear, last_gear = (1, 1) if motion == "dubins" else rng.choice((1, -1), 2).tolist()
    at_bay = start.drive(first_gear * there)
    if motion == "dubins":
        turned = at_bay.turn(-math.pi / 3).turn(5 * math.pi / 3).turn(-math.pi / 3)
    else:
        turned = at_bay.turn(math.pi / 2, gear=-1).turn(math.pi / 2)
    manoeuvre = turned.drive(last_gear * back)

    points = manoeuvre.outline_points()
    left, right = points.real.min() - rng.uniform(0.0, 2.0), points.real.max() + rng.uniform(0.0, 2.0)
    sides = points[points.imag > half_width], points[points.imag < -half_width]
    # Each side of the bay reaches in to the middle of the corridor.
    bay = [bounding_box(np.append(side, side[0].real)) for side in sides if len(side)]
    return rasterised(rng, manoeuvre, [rectangle(left, -half_width, right, half_width), *bay])


def winding_corridor(rng: np.random.Generator, resolution: float, motion: str = "dubins") -> TightProblem:
    """The only free cells are those swept along ten random arcs and lines. Half of the robots are round.

    A Reeds-Shepp car also changes gear, and a differential robot also turns on the spot.
    """
    robot = industrial_vehicle(rng, motion, is_round=rng.random() < 0.5)
    manoeuvre, gear = Manoeuvre.at((0.0, 0.0, 0.0), robot, resolution), 1
    scale = robot.turning_radius or 2 * robot.reach
    for _ in range(_WINDING_MOVES):
        if motion == "reeds-shepp" and rng.random() < 0.2:
            gear = -gear
        kind, angle = rng.random(), rng.uniform(0.3, 1.8) * rng.choice((1, -1))
        if kind < 0.35:
            manoeuvre = manoeuvre.drive(gear * scale * rng.uniform(0.5, 4.0))
        elif kind < 0.65:
            manoeuvre = manoeuvre.turn(angle, gear)
        else:
            manoeuvre = manoeuvre.drive(gear * abs(angle) * scale * rng.uniform(1.0, 2.5), angle)
    return rasterised(rng, manoeuvre)
