"""The curve that a trajectory follows: clothoids, along which the curvature changes evenly.

Lines, arcs and turns on the spot are special cases, so a path and its smoothed form are both made of them.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import large_routine, routine
from mptplan.geometry.segments import Path, advance, wrap_angle

# Smaller jumps than these, in radians and in 1/cell, are rounding.
NO_BEND, NO_STEERING = 1e-7, 1e-11
# Three-point Gauss-Legendre quadrature over [0, 1], as pairs of a node and its weight.
GAUSS_POINTS = ((0.5 - math.sqrt(0.15), 5 / 18), (0.5, 8 / 18), (0.5 + math.sqrt(0.15), 5 / 18))


class Piece(NamedTuple):
    """Lengths are in cells. Rates are per unit of `extent`, and hold at the piece's start."""

    x: float
    y: float
    yaw: float
    # The direction of travel, its rate, and the rate of that rate.
    course: float
    curvature: float
    sharpness: float
    # The yaw's rate, and the rate of that rate. Only an omnidirectional base moves with rates of its own.
    turning: float
    turning_change: float
    # The distance driven, or the angle of a turn on the spot.
    extent: float
    # 1 forwards, -1 backwards, 0 on the spot.
    gear: float
    # Whether smoothing must leave the piece as it is, and whether it starts at a `via` stop.
    is_fixed: bool = False
    is_via: bool = False

    @property
    def distance(self) -> float:
        return self.extent if self.gear else 0.0

    def part(self, first: float, last: float) -> "Piece":
        """Return a stretch of a line, an arc or a turn on the spot."""
        x, y, _ = advance((self.x, self.y, self.course), first * abs(self.gear), first * self.curvature)
        yaw, course = self.yaw + first * self.turning, self.course + first * self.curvature
        return Piece(x, y, yaw, course, *self[4:8], last - first, self.gear, self.is_fixed)

    def end(self) -> "Piece":
        return self.part(self.extent, self.extent)


PIECE = np.dtype(list(Piece.__annotations__.items()), align=True)
# An array with that type, and one of its items.
PieceArray = NDArray[np.void]
Record = Any


def pieces_of(legs: Sequence[Path], is_disc: bool) -> list[Piece]:
    """Return a path's segments, with angles that run on without wrapping.

    At least one turn on the spot lies between any two others and at each end, if only one of no angle. A
    holonomic disc faces the way that it goes, so it turns at its corners.
    """
    pieces: list[Piece] = []
    for leg in legs:
        is_via = bool(pieces)
        for x, y, yaw, distance, turn, course in leg.tolist():
            last = pieces[-1].end() if pieces else turn_on_the_spot(x, y, yaw, yaw, 0.0)
            bend = wrap_angle(yaw - last.yaw)
            if distance and (last.gear or not pieces):
                angle = bend if is_disc and abs(bend) > NO_BEND else 0.0
                pieces.append(turn_on_the_spot(x, y, last.yaw, last.course, angle)._replace(is_via=is_via))
                is_via = False
            yaw, extent = last.yaw + bend, abs(distance)
            if distance:
                turning, is_steered = turn / extent, math.isnan(course)
                course = yaw + math.pi * (distance < 0) if is_steered else course
                course = last.course + wrap_angle(course - last.course)
                rates = turning * is_steered, 0.0, turning, 0.0
                pieces.append(Piece(x, y, yaw, course, *rates, extent, math.copysign(1.0, distance)))
            else:
                pieces.append(turn_on_the_spot(x, y, yaw, last.course, turn))
            if is_via:
                pieces[-1], is_via = pieces[-1]._replace(is_via=True), False
    if pieces and (last := pieces[-1].end()).gear:
        pieces.append(turn_on_the_spot(last.x, last.y, last.yaw, last.course, 0.0))
    return pieces


def turn_on_the_spot(x: float, y: float, yaw: float, course: float, angle: float) -> Piece:
    return Piece(x, y, yaw, course, 0.0, 0.0, math.copysign(1.0, angle), 0.0, abs(angle), 0.0)


def parts_between(pieces: Sequence[Piece], first: float, last: float) -> Iterator[Piece]:
    """Yield what lies between two distances along some lines, arcs and turns on the spot."""
    along = 0.0
    for piece in pieces:
        if first <= along and along + piece.distance <= last:
            yield piece
        elif first < along + piece.distance and along < last:
            yield piece.part(max(first - along, 0.0), min(last - along, piece.extent))
        along += piece.distance


def as_array(pieces: Sequence[Piece]) -> PieceArray:
    return np.array(list(map(tuple, pieces)), PIECE)


@large_routine
def clothoid_chord(course: float, curvature: float, sharpness: float, length: float) -> tuple[float, float]:
    """Return the step from a clothoid's start to its end. Unless it is an arc, it must turn by under 1.5."""
    if sharpness == 0.0:
        x, y, _ = advance((0.0, 0.0, course), length, curvature * length)
        return x, y
    x = y = 0.0
    for node, weight in GAUSS_POINTS:
        along = node * length
        angle = course + along * (curvature + 0.5 * sharpness * along)
        x, y = x + weight * math.cos(angle), y + weight * math.sin(angle)
    return x * length, y * length


@routine
def pose_on(piece: Record, along: float) -> tuple[float, float, float]:
    x, y = clothoid_chord(piece["course"], piece["curvature"], piece["sharpness"], along * abs(piece["gear"]))
    yaw = piece["yaw"] + along * (piece["turning"] + 0.5 * piece["turning_change"] * along)
    return piece["x"] + x, piece["y"] + y, yaw
