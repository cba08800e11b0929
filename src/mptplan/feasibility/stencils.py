"""Which boxes of poses one move can lead to from a box. Each stencil errs only by allowing too much."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# A car's boxes have this side, in turning radii, divided by the number of sectors.
BOX_SIDE = 1.5


class Stencil(NamedTuple):
    # Per sector of heading and per move: the next sector, the first and last change of row, and of column.
    moves: NDArray[np.int64]
    # The side of a box, in cells.
    side: float
    # How far a move drives and turns at most, where that can carry it past a box without stopping there.
    stride: float
    turn: float


def neighbour_stencil(side: float, sectors: int) -> Stencil:
    """Any continuous motion passes from a box to one that shares a face with it."""
    faces = [(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, -1), (0, 0, 1)]
    moves = np.tile(np.array(faces)[:, [0, 1, 1, 2, 2]], (sectors, 1, 1))
    moves[..., 0] = (moves[..., 0] + np.arange(sectors)[:, None]) % sectors
    return Stencil(moves, side, 0.0, 0.0)


def dubins_stencil(turning: float, thickness: float, sectors: int) -> Stencil:
    """Drive forwards, by less than the `thickness` of the thinnest obstacle if possible."""
    sector = math.tau / sectors
    turned = min(max(int(thickness / (sector * turning)), 1), sectors // 24)
    return Stencil(
        _dubins_moves(sectors, turned),
        turning / sectors * BOX_SIDE,
        turned * sector * turning,
        turned * sector,
    )


@functools.cache
def _dubins_moves(sectors: int, turned: int) -> NDArray[np.int64]:
    """A move is just long enough to turn by whole sectors, so the heading's uncertainty does not grow.

    Its first and last sectors bound its heading all along, and that bounds where it ends.
    """
    samples, sector = 8 * turned, math.tau / sectors
    changes = np.arange(-turned, turned + 1)[:, None]
    driven = (np.arange(samples) + 0.5) * turned / samples
    highest = np.minimum(driven, changes + turned - driven)
    lowest = np.maximum(-driven, changes - turned + driven)
    # Half a sector for the box, and half of what the car can turn between samples.
    uncertainty = ((highest - lowest) / 2 + 0.5 + 0.5 * turned / samples) * sector
    middle = np.exp(1j * sector * np.arange(sectors))[:, None, None] * np.exp(
        0.5j * sector * (highest + lowest)
    )
    boxes_driven = turned * sector * sectors / BOX_SIDE
    columns = [(np.arange(sectors)[:, None] + changes.T) % sectors]
    for along, across in ((middle.imag, middle.real), (middle.real, middle.imag)):
        centre = (along * (1 + np.cos(uncertainty)) / 2).mean(-1)
        spread = (abs(along) * (1 - np.cos(uncertainty)) / 2 + abs(across) * np.sin(uncertainty)).mean(-1)
        columns += [np.floor(boxes_driven * (centre - spread)), np.ceil(boxes_driven * (centre + spread))]
    return np.stack(columns, axis=-1).astype(np.int64)
