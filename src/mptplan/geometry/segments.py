"""The one path type: segments of constant speed and turn rate.

A segment is a start pose and a move: a signed distance driven (negative in reverse), a change of heading,
and a course. Most robots drive along their heading, which a course of NaN stands for. That covers lines,
arcs, cusps and turns on the spot. An omnidirectional robot goes straight in the direction of its course
while it turns. A path is an array with one segment a row.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import routine

COLUMNS = 6
X, Y, YAW, DISTANCE, TURN, COURSE = range(COLUMNS)
ALONG_HEADING = math.nan
NEGLIGIBLE = 1e-11

Path = NDArray[np.float64]
Pose = tuple[float, float, float]
# A distance, a turn and a course.
Move = tuple[float, float, float]
Five = tuple[float, float, float, float, float]
# The distances and the turns of up to five segments in a row. Unused places hold zeros.
Curve = tuple[Five, Five]


@routine
def wrap_angle(angle: float) -> float:
    """Return the same direction in [-pi, pi). NaN, which stands for any heading, stays NaN."""
    return angle if math.isnan(angle) else angle - math.tau * math.floor(angle / math.tau + 0.5)


@routine
def advance(pose: Pose, distance: float, turn: float) -> Pose:
    """Return the pose after driving along the heading."""
    x, y, yaw = pose
    half = 0.5 * turn
    chord = distance if half == 0.0 else distance * math.sin(half) / half
    return x + chord * math.cos(yaw + half), y + chord * math.sin(yaw + half), yaw + turn


@routine
def follow(pose: Pose, move: Move) -> Pose:
    """Return the pose at the end of a move."""
    distance, turn, course = move
    if math.isnan(course):
        return advance(pose, distance, turn)
    return pose[0] + distance * math.cos(course), pose[1] + distance * math.sin(course), pose[2] + turn


@routine
def part_of(move: Move, share: float) -> Move:
    return share * move[0], share * move[1], move[2]


@routine
def start_of(path: Path, index: int) -> Pose:
    return path[index, X], path[index, Y], path[index, YAW]


@routine
def move_of(path: Path, index: int) -> Move:
    return path[index, DISTANCE], path[index, TURN], path[index, COURSE]


def end_of(path: Path) -> Pose:
    x, y, yaw, distance, turn, course = path[-1].tolist()
    return follow((x, y, yaw), (distance, turn, course))


def along_heading(rows: NDArray[np.float64] | Sequence[Sequence[float]]) -> Path:
    """Return the path of some rows that may leave out the course."""
    rows = np.asarray(rows, np.float64)
    path = np.full((len(rows), COLUMNS), ALONG_HEADING)
    path[:, : rows.shape[-1]] = rows
    return path


@routine
def pose_along(path: Path, index: int, share: float) -> Pose:
    """Return the pose after a share of one segment."""
    if share == 0.0:
        return start_of(path, index)
    return follow(start_of(path, index), part_of(move_of(path, index), share))


@routine
def append_segment(path: Path, count: int, start: Pose, move: Move) -> int:
    """Write a segment after the first `count` unless it goes nowhere, and return the new count."""
    if abs(move[0]) < NEGLIGIBLE and abs(move[1]) < NEGLIGIBLE:
        return count
    path[count, X], path[count, Y], path[count, YAW] = start
    path[count, DISTANCE], path[count, TURN], path[count, COURSE] = move
    return count + 1


@routine
def copy_segment(source: Path, index: int, target: Path, place: int) -> None:
    for column in range(source.shape[1]):
        target[place, column] = source[index, column]
