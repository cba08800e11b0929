"""The motion primitives and the bins of Hybrid A*, both sized by the vehicle and not by the map's cells."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import routine
from mptplan.geometry.segments import ALONG_HEADING, Move, Pose, wrap_angle
from mptplan.space.motion import DIFFERENTIAL, DUBINS, OMNIDIRECTIONAL, Motion, is_car

MOST_PRIMITIVES = 16
HEADING_SECTORS = 16
# A primitive's last column says how it is adapted to the next corner of the route round the obstacles.
FIXED, TURN_TO_CORNER, GO_TO_CORNER = range(3)


class Lattice(NamedTuple):
    # Rows of distance, turn, course from the heading, and adaptation, for a search from the start.
    primitives: NDArray[np.float64]
    step: float
    # The coarsest bins: their side, and how many headings they tell apart.
    side: float
    sectors: int


@functools.lru_cache(maxsize=64)
def lattice_for(
    motion: Motion, circumradius: float, inradius: float, longest: float, scale: float
) -> Lattice:
    """`longest` bounds the step of a car that can hardly turn on its map, and `scale` multiplies any step."""
    # A robot of about a cell's size manoeuvres inside single cells, which longer steps would never resolve.
    shortest, sector = min(max(motion.turning + circumradius, 1.0), 4.0), math.tau / HEADING_SECTORS
    radius = motion.turning if is_car(motion) else motion.arc_radius
    step = scale * max(min(0.5 * radius, longest), 0.3 * (circumradius + inradius), shortest)
    turn = min(step / radius, 2 * sector) if radius else sector
    rows: list[tuple[float, float, float, int]] = []
    if motion.kind == OMNIDIRECTIONAL:
        rows += [(step, 0.0, index * math.pi / 4, FIXED) for index in range(8)]
        rows += [(step, angle, 0.0, GO_TO_CORNER) for angle in (0.0, sector, -sector)]
        rows += [(0.0, angle, 0.0, FIXED) for angle in (sector, -sector)]
    for gear in () if motion.kind == OMNIDIRECTIONAL else (1,) if motion.kind == DUBINS else (1, -1):
        rows.append((gear * step, 0.0, ALONG_HEADING, FIXED))
        if radius and (gear > 0 or is_car(motion)):
            rows += [(gear * radius * turn, side * turn, ALONG_HEADING, FIXED) for side in (1, -1)]
            rows.append((gear * step, step / radius, ALONG_HEADING, TURN_TO_CORNER))
    if motion.kind == DIFFERENTIAL:
        rows += [(0.0, side * sector, ALONG_HEADING, FIXED) for side in (1, -1)]
        rows.append((0.0, math.pi, ALONG_HEADING, TURN_TO_CORNER))
    return Lattice(
        np.array(rows), step, step / 1.42, min(max(math.ceil(math.tau / turn), HEADING_SECTORS), 128)
    )


@routine
def primitive_move(lattice: Lattice, index: int, sign: float, pose: Pose, bearing: float) -> Move:
    """Return a primitive as a move away from the search's root, or no move if it is of no use here.

    `sign` is -1 in the search from the goal, and `bearing` is the direction to the route's next corner.
    """
    table = lattice.primitives
    distance, turn, course, adaptation = table[index, 0], table[index, 1], table[index, 2], table[index, 3]
    if not math.isnan(course):
        return distance, turn, bearing if adaptation == GO_TO_CORNER else pose[2] + course
    if adaptation == TURN_TO_CORNER:
        is_ahead = sign * distance > 0.0 if distance else sign > 0.0
        wanted = wrap_angle(bearing - pose[2] + (0.0 if is_ahead else math.pi))
        return (sign * distance, wanted, course) if 0.01 < abs(wanted) <= turn else (0.0, 0.0, course)
    return sign * distance, turn, course


@routine
def reversed_move(move: Move) -> Move:
    """Return the move that leads back along the same way."""
    distance, turn, course = move
    return (-distance, -turn, course) if math.isnan(course) else (distance, -turn, course + math.pi)
