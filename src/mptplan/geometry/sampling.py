"""Tidying a finished path, and laying poses along it."""

import numpy as np
from numpy.typing import NDArray

from mptplan.errors import InputError
from mptplan.geometry.segments import DISTANCE, TURN, YAW, Path

MAX_POSES = 10_000_000


def wrap_angles(angles: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the same directions in [-pi, pi], leaving those already there untouched."""
    return angles - 2 * np.pi * np.round(angles / (2 * np.pi))


def merge_segments(path: Path) -> Path:
    """Join each run of segments that only continue one line, arc or turn on the spot."""
    if len(path) < 2:
        return path
    (distance, turn), (next_distance, next_turn) = path[:-1, DISTANCE:].T, path[1:, DISTANCE:].T
    mismatch = np.abs(distance * next_turn - next_distance * turn)
    alike = (distance * next_distance > 0) & (mismatch <= 1e-13 * np.abs(distance * next_distance))
    on_the_spot = (distance == 0) & (next_distance == 0) & (turn * next_turn > 0)
    continues = (_bends(path) < 1e-13) & (alike | on_the_spot)
    firsts = np.flatnonzero(np.r_[True, ~continues])
    merged = path[firsts]
    merged[:, DISTANCE:] = np.add.reduceat(path[:, DISTANCE:], firsts)
    return merged


def split_segments(path: Path, step: float, angle_step: float = np.inf) -> tuple[Path, NDArray[np.intp]]:
    """Cut each segment into equal pieces of at most a step. Return them, and the segment of each."""
    counts = _steps(np.abs(path[:, DISTANCE]), np.abs(path[:, TURN]), step, angle_step)
    sources, shares = _divide(counts)
    moves = path[sources, DISTANCE:] / counts[sources, None]
    return np.hstack([_poses_at(path[sources], shares), moves]), sources


def poses_along(path: Path, step: float, angle_step: float) -> NDArray[np.float64]:
    """Return poses at most a step apart, from each segment's start up to but without its end."""
    return split_segments(path, step, angle_step)[0][:, :DISTANCE]


def even_samples(path: Path, step: float, angle_step: float) -> NDArray[np.float64]:
    """Return rows as `Result.samples` describes them, up to but without the path's end."""
    if not len(path):
        return np.empty((0, 6))
    distance, turn = path[:, DISTANCE], path[:, TURN]
    direction = np.sign(distance)
    smooth = (_bends(path) < 1e-7) & (direction[1:] == direction[:-1]) & (direction[1:] != 0)
    firsts = np.flatnonzero(np.r_[True, ~smooth])
    # Progress is measured in steps, so that turns on the spot have some too.
    extents = np.where(direction, np.abs(distance) / step, np.abs(turn) / angle_step)
    begins, run_extents = extents.cumsum() - extents, np.add.reduceat(extents, firsts)
    runs, shares = _divide(_steps(run_extents * step, 0.0, step, angle_step))
    progress = begins[firsts][runs] + shares * run_extents[runs]
    sources = np.searchsorted(begins, progress, side="right") - 1
    shares = (progress - begins[sources]) / extents[sources]
    along = np.abs(distance).cumsum()[sources] - (1 - shares) * np.abs(distance[sources])
    curvature = np.divide(turn, distance, out=np.zeros(len(path)), where=direction != 0)
    return np.column_stack([_poses_at(path[sources], shares), along, curvature[sources], direction[sources]])


def _bends(path: Path) -> NDArray[np.float64]:
    """Return the jump in heading at each joint."""
    return np.abs(wrap_angles(path[1:, YAW] - path[:-1, YAW] - path[:-1, TURN]))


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
    """This is `segments.advance` over whole arrays."""
    x, y, yaw, distance, turn = segments.T
    half = 0.5 * shares * turn
    chord = shares * distance * np.sinc(half / np.pi)
    return np.column_stack(
        [x + chord * np.cos(yaw + half), y + chord * np.sin(yaw + half), wrap_angles(yaw + 2 * half)]
    )
