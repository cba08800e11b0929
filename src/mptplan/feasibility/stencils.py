"""Which boxes of poses a move can lead to from a box. Each stencil errs only by allowing too much."""

import functools
import math

import numpy as np
from numpy.typing import NDArray

# The last axis holds a move: the sector that it leads to, the layer that it marks, the first and the last
# change of row, and the first and the last change of column.
Moves = NDArray[np.int64]

# Ranges are widened by this many boxes, so that rounding loses no pose on the border between two.
BOX_SLACK = 1e-4
# A turn of one sector is followed in this many steps.
STEPS_IN_SECTOR = 16


def rectangle_moves(
    sectors: NDArray[np.int64],
    layer: int,
    low: NDArray[np.complex128],
    high: NDArray[np.complex128],
    size: int,
) -> Moves:
    """Return the moves by between `low` and `high` boxes, from a square of `size` 1 or from a point."""
    moves = np.empty((*sectors.shape, 6), np.int64)
    moves[..., 0], moves[..., 1] = sectors, layer
    moves[..., 2], moves[..., 3] = np.floor(low.imag - BOX_SLACK), np.floor(high.imag + BOX_SLACK) + size
    moves[..., 4], moves[..., 5] = np.floor(low.real - BOX_SLACK), np.floor(high.real + BOX_SLACK) + size
    return moves


@functools.lru_cache(maxsize=16)
def neighbour_moves(sectors: int) -> Moves:
    """Return each sector's moves to the boxes that share a face with a box.

    They cover every continuous motion. One that passes through an edge or a corner has a free pose in all
    the boxes that meet there.
    """
    faces = [(0, 0, -1, 1, 0, 0), (0, 0, 0, 0, -1, 1), (-1, 0, 0, 0, 0, 0), (1, 0, 0, 0, 0, 0)]
    moves = np.tile(np.array(faces), (sectors, 1, 1))
    moves[..., 0] = (moves[..., 0] + np.arange(sectors)[:, None]) % sectors
    return moves


def dubins_moves(
    sectors: int, yaw: float, turning: float, turned: int, layer: int, exactly_from: complex | None = None
) -> Moves:
    """Return each sector's moves for a drive that is just long enough to turn by `turned` sectors.

    So the range of headings does not grow by rounding. Sector 0 begins at `yaw`, and `turning` is the
    turning radius in boxes, negative to run back in time. A drive may begin `exactly_from` a point of box
    (0, 0) with the heading `yaw`, and then the result has one row.
    """
    size = int(exactly_from is None)
    changes, centres, halves = _dubins_reach(sectors, turned, size)
    first = np.arange(sectors if size else 1)[:, None]
    frames = turning * np.exp(1j * (yaw + math.tau / sectors * (first + (changes + (size + 1) / 2) / 2)))
    cos, sin = abs(frames.real), abs(frames.imag)
    spread = cos * halves.real + sin * halves.imag + 1j * (sin * halves.real + cos * halves.imag)
    middle = frames * centres + (exactly_from or 0)
    return rectangle_moves((first + changes) % sectors, layer, middle - spread, middle + spread, size)


@functools.cache
def _dubins_reach(
    sectors: int, turned: int, size: int
) -> tuple[NDArray[np.int64], NDArray[np.complex128], NDArray[np.complex128]]:
    """Return each change of sector, and the centre and half sides of a rectangle that holds the drive's end.

    Measure headings in sectors, and length in those that the car can turn. It begins between 0 and `size`,
    and ends between c and c + 1 after a length of T. Having driven u, its heading is therefore at most
    min(size + u, c + 1 + T - u) and at least max(-u, c - T + u). The least and greatest cosine and sine of
    those headings, summed along the drive, bound its end. That is done in turning radii, in a frame that
    faces midway between the first and last headings. All angles stay within a quarter turn of it.
    """
    sector, changes = math.tau / sectors, np.arange(-turned, turned + size)
    change, driven = changes[:, None], (np.arange(turned * STEPS_IN_SECTOR) + 0.5) / STEPS_IN_SECTOR
    midway, in_step = (change + (size + 1) / 2) / 2, 0.5 / STEPS_IN_SECTOR
    highest = (np.minimum(size + driven, change + 1 + turned - driven) + in_step - midway) * sector
    lowest = (np.maximum(-driven, change - turned + driven) - in_step - midway) * sector
    low = (np.cos(np.maximum(highest, -lowest)) + 1j * np.sin(lowest)).mean(1) * turned * sector
    high = (np.cos(np.clip(0.0, lowest, highest)) + 1j * np.sin(highest)).mean(1) * turned * sector
    return changes, (high + low) / 2, (high - low) / 2
