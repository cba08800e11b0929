"""The one path type: segments of constant forward speed and turn rate.

A segment is a start pose, a signed distance driven (negative in reverse) and a change of heading. That
covers lines, arcs, cusps and turns on the spot. A path is an array with one segment a row.
"""

import math

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import routine

COLUMNS = 5
X, Y, YAW, DISTANCE, TURN = range(COLUMNS)
NEGLIGIBLE = 1e-11

Path = NDArray[np.float64]
Pose = tuple[float, float, float]
Five = tuple[float, float, float, float, float]
# The distances and the turns of up to five segments in a row. Unused places hold zeros.
Curve = tuple[Five, Five]


@routine
def wrap_angle(angle: float) -> float:
    """Return the same direction in [-pi, pi). NaN, which stands for any heading, stays NaN."""
    return angle if math.isnan(angle) else angle - math.tau * math.floor(angle / math.tau + 0.5)


@routine
def advance(pose: Pose, distance: float, turn: float) -> Pose:
    """Return the pose at the end of a segment."""
    x, y, yaw = pose
    half = 0.5 * turn
    chord = distance if half == 0.0 else distance * math.sin(half) / half
    return x + chord * math.cos(yaw + half), y + chord * math.sin(yaw + half), yaw + turn


@routine
def start_of(path: Path, index: int) -> Pose:
    return path[index, X], path[index, Y], path[index, YAW]


def end_of(path: Path) -> Pose:
    x, y, yaw, distance, turn = path[-1].tolist()
    return advance((x, y, yaw), distance, turn)


@routine
def pose_along(path: Path, index: int, share: float) -> Pose:
    """Return the pose after a share of one segment."""
    if share == 0.0:
        return start_of(path, index)
    return advance(start_of(path, index), share * path[index, DISTANCE], share * path[index, TURN])


@routine
def append_segment(path: Path, count: int, start: Pose, distance: float, turn: float) -> int:
    """Write a segment after the first `count` unless it goes nowhere, and return the new count."""
    if abs(distance) < NEGLIGIBLE and abs(turn) < NEGLIGIBLE:
        return count
    path[count, X], path[count, Y], path[count, YAW] = start
    path[count, DISTANCE], path[count, TURN] = distance, turn
    return count + 1


@routine
def copy_segment(source: Path, index: int, target: Path, place: int) -> None:
    for column in range(COLUMNS):
        target[place, column] = source[index, column]
