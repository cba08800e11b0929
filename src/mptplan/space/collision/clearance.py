"""The distance from each cell's centre to the nearest blocked square, up to a cap."""

import math

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import kernel, routine

UNITS_PER_CELL = 64
HALF_DIAGONAL = 0.70711

Cells = NDArray[np.bool_]
Clearance = NDArray[np.uint16]


def measure_clearance(blocked: Cells, cap: int, radius: float) -> tuple[Clearance, Cells]:
    """Return the clearance, rounded down, and the cells whose centre is free for a disc of `radius`."""
    return _transform(blocked, cap, radius, 0.5)


def possible_cells(blocked: Cells, radius: float) -> Cells:
    """Return a superset of the cells that hold some free position of a disc of `radius`.

    No point of a cell is farther from a blocked square than the two centres are from each other.
    """
    return _transform(blocked, math.ceil(radius) + 1, radius, 0.0)[1]


def _transform(blocked: Cells, cap: int, radius: float, half_side: float) -> tuple[Clearance, Cells]:
    clearance, fits = np.empty(blocked.shape, np.uint16), np.empty(blocked.shape, np.bool_)
    rows = np.zeros((2, blocked.shape[1] + 2 * cap), np.float32)
    source = np.ascontiguousarray(blocked).view()
    source.flags.writeable = False  # One array type, so one compilation.
    _measure(source, cap, radius, half_side, clearance, fits, rows[0], rows[1])
    return clearance, fits


@kernel
def _measure(
    blocked: Cells,
    cap: int,
    radius: float,
    half_side: float,
    clearance: Clearance,
    fits: Cells,
    vertical: NDArray[np.float32],
    nearest: NDArray[np.float32],
) -> None:
    """A separable distance transform. Within a cap, brute force vectorises and beats the O(n) scan."""
    rows, cols = blocked.shape
    for row in range(rows):
        for col in range(cols):
            below = clearance[row - 1, col] if row else 0
            clearance[row, col] = 0 if blocked[row, col] else min(below + 1, cap)
    inset, ceiling = np.float32(half_side), np.float32((cap - half_side) ** 2)
    for row in range(rows - 1, -1, -1):
        column_gaps = vertical[cap : cap + cols]
        for col in range(cols):
            column_gaps[col] = min(np.float32(clearance[row, col]), column_gaps[col] + np.float32(1))
        for col in range(cols):
            nearest[col] = min(_squared_gap(column_gaps[col], inset), ceiling)
        for shift in range(1, cap):
            across = _squared_gap(np.float32(shift), inset)
            left, right = vertical[cap - shift :], vertical[cap + shift :]
            for col in range(cols):
                nearest[col] = min(nearest[col], across + _squared_gap(min(left[col], right[col]), inset))
        for col in range(cols):
            fits[row, col] = nearest[col] >= radius * radius
            clearance[row, col] = np.int32(math.sqrt(np.float64(nearest[col])) * UNITS_PER_CELL)


@routine
def _squared_gap(cells: np.float32, inset: np.float32) -> np.float32:
    gap = max(cells - inset, np.float32(0))
    return gap * gap


@routine
def centre_clearance(clearance: Clearance, x: float, y: float) -> float:
    """Return the clearance of the cell that holds a point: the point's own is within HALF_DIAGONAL."""
    rows, cols = clearance.shape
    if not (0.0 <= x < cols and 0.0 <= y < rows):
        return 0.0
    return clearance[np.uint32(y), np.uint32(x)] * (1.0 / UNITS_PER_CELL)
