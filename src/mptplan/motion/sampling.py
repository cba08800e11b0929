"""Tidying a finished path, and laying poses along it."""

import numpy as np
from numpy.typing import NDArray

from mptplan.errors import InputError
from mptplan.motion.segments import DISTANCE, TURN, YAW, Path

MAX_POSES = 50_000_000


def wrap_angles(angles: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the same directions in [-pi, pi], leaving those already there untouched."""
    return angles - 2 * np.pi * np.round(angles / (2 * np.pi))


def merge_segments(path: Path) -> Path:
    """Join each run of segments that only continue one line, arc or turn on the spot."""
    if len(path) < 2:
        return path
    (distance, turn), (next_distance, next_turn) = path[:-1, DISTANCE:].T, path[1:, DISTANCE:].T
    bend = np.abs(wrap_angles(path[1:, YAW] - path[:-1, YAW] - turn))
    mismatch = np.abs(distance * next_turn - next_distance * turn)
    alike = (distance * next_distance > 0) & (mismatch <= 1e-13 * np.abs(distance * next_distance))
    continues = (bend < 1e-13) & (alike | (distance == 0) & (next_distance == 0))
    firsts = np.flatnonzero(np.r_[True, ~continues])
    merged = path[firsts]
    merged[:, DISTANCE:] = np.add.reduceat(path[:, DISTANCE:], firsts)
    return merged


def poses_along(path: Path, step: float, angle_step: float) -> NDArray[np.float64]:
    """Return poses at most a step apart, from each segment's start up to but without its end."""
    needed = np.maximum(np.abs(path[:, DISTANCE]) / step, np.abs(path[:, TURN]) / angle_step)
    if not needed.sum() <= MAX_POSES:
        raise InputError(f"step is {step!r}, which gives over {MAX_POSES:,} poses; give a larger one")
    counts = np.maximum(np.ceil(needed), 1).astype(np.intp)
    share = (np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)) / counts.repeat(counts)
    x, y, yaw, distance, turn = path.repeat(counts, axis=0).T
    half = 0.5 * share * turn
    chord = share * distance * np.sinc(half / np.pi)
    return np.column_stack(
        [x + chord * np.cos(yaw + half), y + chord * np.sin(yaw + half), wrap_angles(yaw + 2 * half)]
    )
