"""Looking up many pieces of free space at once: where they are, and which touch them."""

import numpy as np
from numpy.typing import NDArray

from mptplan.scene.tiles import BOTTOM_ROW, LEFT_COLUMN, TILE, Pieces

Numbers = NDArray[np.int64]

# Per neighbouring tile: the change of column and row, and the shifts and mask that line up the facing edges.
TILE_EDGES = (
    (1, 0, 7, 0, LEFT_COLUMN),
    (-1, 0, 0, 7, LEFT_COLUMN),
    (0, 1, 56, 0, BOTTOM_ROW),
    (0, -1, 0, 56, BOTTOM_ROW),
)
_ACROSS, _UP, _OWN_SHIFTS, _OTHER_SHIFTS, _EDGE_MASKS = np.array(TILE_EDGES).T


def tiles_of(pieces: Pieces, numbers: Numbers) -> Numbers:
    """Return the flat index of each piece's tile."""
    return pieces.first.searchsorted(numbers.astype(pieces.first.dtype), "right") - 1


def pieces_at(pieces: Pieces, points: NDArray[np.float64]) -> tuple[Numbers, Numbers]:
    """Return the pieces that hold some of the points, and for each the index of one such point."""
    rows, cols = pieces.free.shape
    x, y = points.clip(0, (cols * TILE - 1, rows * TILE - 1)).astype(np.int64).T
    tiles, bits = y // TILE * cols + x // TILE, y % TILE * TILE + x % TILE
    indices = np.flatnonzero(pieces.free.reshape(-1)[tiles] >> bits & 1)
    holders, bits = pieces.first[tiles[indices]].astype(np.int64), bits[indices]
    while (missed := (pieces.boards[holders] >> bits & 1) == 0).any():
        holders += missed
    holders, firsts = np.unique(holders, return_index=True)
    return holders, indices[firsts]


def neighbours(pieces: Pieces, numbers: Numbers) -> tuple[Numbers, Numbers]:
    """Return all pairs of one of some pieces and a piece that shares the side of a cell with it."""
    facing = pieces.boards[numbers, None] >> _OWN_SHIFTS & _EDGE_MASKS
    tiles = tiles_of(pieces, numbers)[:, None] + _UP * pieces.free.shape[1] + _ACROSS
    # A step off the left edge lands in the empty border of the row below, and one off the bottom is dropped.
    own, edge = np.nonzero((facing != 0) & (tiles >= 0))
    first = pieces.first[tiles[own, edge]]
    counts = pieces.first[tiles[own, edge] + 1] - first
    own, edge = own.repeat(counts), edge.repeat(counts)
    others = (first + counts - counts.cumsum()).repeat(counts) + np.arange(len(own))
    touches = pieces.boards[others] >> _OTHER_SHIFTS[edge] & facing[own, edge] != 0
    return numbers[own[touches]], others[touches]
