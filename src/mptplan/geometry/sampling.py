"""Tidying a finished path, and laying poses along it."""

import numpy as np
from numpy.typing import NDArray

from mptplan.errors import InputError
from mptplan.geometry.segments import COURSE, DISTANCE, TURN, YAW, Path

MAX_POSES = 10_000_000
# In metres: how far the robot may be from its path when it goes straight from one sample to the next.
MOST_STRAY = 0.0005


def wrap_angles(angles: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the same directions in [-pi, pi], leaving those already there untouched."""
    return angles - 2 * np.pi * np.round(angles / (2 * np.pi))


def merge_segments(path: Path) -> Path:
    """Join each run of segments that only continue one line, arc or turn on the spot."""
    if len(path) < 2:
        return path
    (distance, turn), (next_distance, next_turn) = path[:-1, DISTANCE:COURSE].T, path[1:, DISTANCE:COURSE].T
    mismatch = np.abs(distance * next_turn - next_distance * turn)
    alike = (distance * next_distance > 0) & (mismatch <= 1e-13 * np.abs(distance * next_distance))
    on_the_spot = (distance == 0) & (next_distance == 0) & (turn * next_turn > 0)
    continues = (_bends(path) < 1e-13) & (alike | on_the_spot)
    firsts = np.flatnonzero(np.r_[True, ~continues])
    merged = path[firsts]
    merged[:, DISTANCE:COURSE] = np.add.reduceat(path[:, DISTANCE:COURSE], firsts)
    return merged


def split_segments(path: Path, step: float, angle_step: float = np.inf) -> tuple[Path, NDArray[np.intp]]:
    """Cut each segment into equal pieces of at most a step. Return them, and the segment of each."""
    counts = _steps(np.abs(path[:, DISTANCE]), np.abs(path[:, TURN]), step, angle_step)
    sources, shares = _divide(counts)
    moves = path[sources, DISTANCE:COURSE] / counts[sources, None]
    return np.hstack([_poses_at(path[sources], shares), moves, path[sources, COURSE:]]), sources


def poses_along(path: Path, step: float, angle_step: float) -> NDArray[np.float64]:
    """Return poses at most a step apart, from each segment's start up to but without its end."""
    return split_segments(path, step, angle_step)[0][:, :DISTANCE]


def even_samples(
    path: Path, stops: NDArray[np.intp], step: float, angle_step: float, reach: float
) -> NDArray[np.float64]:
    """Return rows as `Result.samples` describes them, up to but without the path's end.

    `stops` are the segments whose starts must be rows, and `reach` is that of a footprint.
    """
    if not len(path):
        return np.empty((0, 6))
    distance, turn = path[:, DISTANCE], path[:, TURN]
    direction = np.sign(distance)
    smooth = (_bends(path) < 1e-7) & (direction[1:] == direction[:-1]) & (direction[1:] != 0)
    firsts = np.union1d(np.flatnonzero(np.r_[True, ~smooth]), stops[stops < len(path)])
    # Progress is measured in steps, so that turns on the spot have some too.
    extents = np.where(direction, np.abs(distance) / step, np.abs(turn) / angle_step)
    joints, run_extents = np.r_[0, extents.cumsum()], np.add.reduceat(extents, firsts)
    runs, shares = _divide(_steps(run_extents * step, 0.0, step, angle_step))
    marks = np.r_[joints[firsts][runs] + shares * run_extents[runs], joints[-1]]
    progress = _refined(path, joints, marks, angle_step, reach)
    sources = np.minimum(np.searchsorted(joints, progress, side="right"), len(path)) - 1
    shares = (progress - joints[sources]) / extents[sources]
    along = np.abs(distance).cumsum()[sources] - (1 - shares) * np.abs(distance[sources])
    curvature = np.divide(
        turn, distance, out=np.zeros(len(path)), where=(direction != 0) & np.isnan(path[:, COURSE])
    )
    return np.column_stack([_poses_at(path[sources], shares), along, curvature[sources], direction[sources]])


def _refined(
    path: Path, joints: NDArray[np.float64], marks: NDArray[np.float64], angle_step: float, reach: float
) -> NDArray[np.float64]:
    """Add marks until the straight line between each two stays on the path. Leave out the last.

    Over a length L that turns by T in all, that line strays by at most L T / 8 from one arc, and by L T / 4
    from several. On several, the heading is also up to T off its even change, which moves a footprint.
    """
    driven, turned = (np.r_[0, np.abs(path[:, column]).cumsum()] for column in (DISTANCE, TURN))
    lengths, turns = (np.diff(np.interp(marks, joints, total)) for total in (driven, turned))
    strays = ((lengths / 4 + reach) * turns > MOST_STRAY) | (turns > angle_step)
    inner, interval = joints[1:-1], np.searchsorted(marks, joints[1:-1]).clip(1, len(strays)) - 1
    is_new = np.minimum(inner - marks[interval], marks[interval + 1] - inner) > 1e-9
    marks = np.union1d(marks, inner[strays[interval] & is_new])
    lengths, turns = (np.diff(np.interp(marks, joints, total)) for total in (driven, turned))
    needed = np.maximum(np.sqrt(lengths * turns / (8 * MOST_STRAY)), turns / angle_step)
    intervals, shares = _divide(_steps(np.zeros(1), needed * (1 - 1e-9) * angle_step, 1.0, angle_step))
    return marks[intervals] + shares * np.diff(marks)[intervals]


def _bends(path: Path) -> NDArray[np.float64]:
    """Return the jump in heading, or in an omnidirectional robot's course, at each joint."""
    headings = np.abs(wrap_angles(path[1:, YAW] - path[:-1, YAW] - path[:-1, TURN]))
    return np.fmax(headings, np.abs(wrap_angles(np.diff(path[:, COURSE]))))


def _steps(
    lengths: NDArray[np.float64], turns: NDArray[np.float64] | float, step: float, angle_step: float
) -> NDArray[np.intp]:
    needed = np.maximum(lengths / step, turns / angle_step)
    if not needed.sum() <= MAX_POSES:
        name, value = (
            ("step", step) if lengths.sum() / step > needed.sum() / 2 else ("angle_step", angle_step)
        )
        raise InputError(f"{name} is {value!r}, which gives over {MAX_POSES:,} poses; give a larger one")
    return np.maximum(np.ceil(needed), 1).astype(np.intp)


def _divide(counts: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Cut each item into its count of parts. Return each part's item, and where in it the part begins."""
    items = np.arange(len(counts)).repeat(counts)
    return items, (np.arange(len(items)) - (counts.cumsum() - counts)[items]) / counts[items]


def _poses_at(segments: Path, shares: NDArray[np.float64]) -> NDArray[np.float64]:
    """This is `segments.follow` over whole arrays."""
    x, y, yaw, distance, turn, course = segments.T
    half, is_arc = 0.5 * shares * turn, np.isnan(course)
    chord = shares * distance * np.where(is_arc, np.sinc(half / np.pi), 1.0)
    course = np.where(is_arc, yaw + half, course)
    return np.column_stack(
        [x + chord * np.cos(course), y + chord * np.sin(course), wrap_angles(yaw + 2 * half)]
    )
