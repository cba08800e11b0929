"""The cells of a component near a point, nearest first."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import kernel, routine
from mptplan.scene.access import Point
from mptplan.scene.tiles import TILE, Indices, Pieces

ANY_COMPONENT = -1
RING_WIDTH = 3.0


def has_cell_within(pieces: Pieces, labels: Indices, component: int, centre: Point, reach: float) -> bool:
    return _ring(pieces, labels, component, centre, -1.0, reach, np.empty((0, 2)))[1] <= reach


def rings_of_cells(
    pieces: Pieces, labels: Indices, component: int, centre: Point, reach: float
) -> Iterator[NDArray[np.float64]]:
    """Yield the lower corners of the cells whose squares come within reach, a ring at a time."""
    gap = 0.0
    while gap < math.inf:
        # A ring is no longer than its circle, nor than the map's edge.
        length = min(math.tau * (gap + RING_WIDTH + 2), 2 * TILE * sum(pieces.free.shape))
        cells = np.empty((int(length * (RING_WIDTH + 3)), 2))
        count, gap = _ring(pieces, labels, component, centre, gap, reach, cells)
        yield cells[:count]


@kernel
def _ring(
    pieces: Pieces,
    labels: Indices,
    component: int,
    centre: Point,
    inner: float,
    reach: float,
    cells: NDArray[np.float64],
) -> tuple[int, float]:
    """List the cells of the ring that starts at `inner`, if that is not negative.

    Return their count, and the distance to the nearest cell beyond them: infinity if none is within reach.
    """
    x, y = centre
    rows, cols = pieces.free.shape
    count, outer, beyond = 0, inner + RING_WIDTH if inner >= 0.0 else inner, math.inf
    for tile_row in range(_tile(y - reach - 1, rows), _tile(y + reach, rows) + 1):
        for tile_col in range(_tile(x - reach - 1, cols), _tile(x + reach, cols) + 1):
            if not inner - 2 * TILE <= _gap(x, y, tile_col * TILE, tile_row * TILE, TILE) <= reach:
                continue
            tile = tile_row * cols + tile_col
            for piece in range(pieces.first[tile], pieces.first[tile + 1]):
                is_wanted = component == ANY_COMPONENT or component == labels[piece]
                for bit in range(TILE * TILE if is_wanted else 0):
                    col, row = tile_col * TILE + bit % TILE, tile_row * TILE + bit // TILE
                    gap = _gap(x, y, col, row, 1)
                    if not ((pieces.boards[piece] >> bit) & 1 and inner <= gap <= reach):
                        continue
                    if gap > outer:
                        beyond = reach = gap
                    elif count < len(cells):
                        cells[count, 0], cells[count, 1] = col, row
                        count += 1
    return count, beyond


@routine
def _tile(at: float, tiles: int) -> int:
    """Return the tile nearest a coordinate, which may be too large for an integer."""
    return int(min(at / TILE, tiles - 1.0)) if at > 0.0 else 0


@routine
def _gap(x: float, y: float, col: int, row: int, side: int) -> float:
    return math.hypot(max(col - x, x - col - side, 0.0), max(row - y, y - row - side, 0.0))
