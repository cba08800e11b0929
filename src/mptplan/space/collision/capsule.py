"""The one exact test: whether a disc swept along a line overlaps a set cell of a bit grid."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import large_routine, routine


class BitGrid(NamedTuple):
    """Cell (row, col) is bit `col % 64` of `words[row, col // 64]`. Everything outside counts as set."""

    words: NDArray[np.int64]
    cols: int


def pack_cells(cells: NDArray[np.bool_]) -> BitGrid:
    rows, cols = cells.shape
    packed = np.zeros((rows, -(-cols // 64) * 8), np.uint8)
    packed[:, : -(-cols // 8)] = np.packbits(cells, axis=1, bitorder="little")
    return BitGrid(packed.view(np.int64), cols)


@routine
def low_bits(highest: int) -> int:
    """Return the signed word in which bits 0 to `highest` are set."""
    return int(~(np.int64(-2) << highest))


@large_routine
def capsule_is_clear(grid: BitGrid, ax: float, ay: float, bx: float, by: float, radius: float) -> bool:
    """The capsule is convex, so it meets each row of cells in one span, which a word or two covers."""
    if ay > by:
        ax, ay, bx, by = bx, by, ax, ay
    if not (radius <= min(ax, bx) and max(ax, bx) + radius <= grid.cols):
        return False
    if not (radius <= ay and by + radius <= len(grid.words)):
        return False
    length = math.sqrt((bx - ax) ** 2 + (by - ay) ** 2)
    scale = radius / length if length > 0.0 else 0.0
    side_x, side_y = (by - ay) * scale, (bx - ax) * scale
    slope = (bx - ax) / (by - ay) if by > ay else 0.0
    for row in range(int(ay - radius), math.ceil(by + radius)):
        first = int(-_right_edge(-ax, ay, -bx, by, radius, side_x, -side_y, -slope, row))
        last = min(math.ceil(_right_edge(ax, ay, bx, by, radius, side_x, side_y, slope, row)), grid.cols) - 1
        mask = -1 << (first & 63)
        for word in range(first >> 6, (last >> 6) + 1):
            if word == last >> 6:
                mask &= low_bits(last & 63)
            if grid.words[np.uint32(row), np.uint32(word)] & mask:
                return False
            mask = -1
    return True


@routine
def _right_edge(
    ax: float,
    ay: float,
    bx: float,
    by: float,
    radius: float,
    side_x: float,
    side_y: float,
    slope: float,
    row: int,
) -> float:
    """Return the capsule's greatest x in a row: it lies at the height nearest its rightmost end."""
    y = min(max(by if bx > ax else ay, float(row)), row + 1.0)
    if y >= by - side_y:
        return bx + math.sqrt(max(radius * radius - (y - by) ** 2, 0.0))
    if y <= ay - side_y:
        return ax + math.sqrt(max(radius * radius - (y - ay) ** 2, 0.0))
    return min(ax + side_x + (y - ay + side_y) * slope, max(ax, bx) + radius)
