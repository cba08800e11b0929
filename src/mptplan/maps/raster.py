"""Painting polygons on a grid. A cell is painted if its square overlaps the polygon's interior."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import kernel, routine
from mptplan.maps.frame import Frame

Values = NDArray[np.uint8]

# An overlap of under this many cells is rounding, as when a message gives the resolution as a float32.
EDGE_TOLERANCE = 1e-4


class Polygons(NamedTuple):
    """Polygon n has the value `values[n]` and the world corners from `ends[n - 1]` up to `ends[n]`."""

    corners: NDArray[np.float64]
    ends: NDArray[np.int64]
    values: Values

    @classmethod
    def of_outlines(cls, outlines: Sequence[NDArray[np.float64]], value: int) -> Self:
        ends = np.cumsum([len(outline) for outline in outlines], dtype=np.int64)
        return cls(np.concatenate([np.empty((0, 2)), *outlines]), ends, np.full(len(ends), value, np.uint8))

    @classmethod
    def of_cells(cls, values: Values, frame: Frame) -> Self:
        """Return a rectangle for each run of equal values above 0 in a row."""
        padded = np.pad(values, ((0, 0), (1, 1)))
        rows, cols = np.nonzero(padded[:, 1:] != padded[:, :-1])
        runs = np.flatnonzero(padded[rows, cols + 1])
        row, left, right = rows[runs], cols[runs], cols[runs + 1]
        corners = np.column_stack([left, row, right, row, right, row + 1, left, row + 1]).reshape(-1, 2)
        return cls(frame.to_world(corners), 4 * np.arange(1, len(runs) + 1), values[row, left])


def paint(grid: Values, frame: Frame, polygons: Polygons) -> None:
    """Raise each cell to the highest value among the polygons that it overlaps."""
    x, y, yaw = frame.origin
    cos, sin = math.cos(yaw), math.sin(yaw)
    corners = (polygons.corners - (x, y)) @ np.array([[cos, -sin], [sin, cos]]) / frame.resolution
    crossings = np.empty(np.diff(polygons.ends, prepend=0).max(initial=0))
    _paint(grid, corners, polygons.ends, polygons.values, crossings)


@kernel
def _paint(
    grid: Values,
    corners: NDArray[np.float64],
    ends: NDArray[np.int64],
    values: Values,
    crossings: NDArray[np.float64],
) -> None:
    """A cell overlaps a polygon if an edge passes through it, or if its centre is inside."""
    for polygon in range(len(ends)):
        outline = corners[ends[polygon - 1] if polygon else 0 : ends[polygon]]
        bottom, top = math.inf, -math.inf
        for corner in range(len(outline)):
            bottom, top = min(bottom, outline[corner, 1]), max(top, outline[corner, 1])
        first, stop = _cells_between(bottom, top, len(grid))
        for row in range(first, stop):
            count = 0
            for corner in range(len(outline)):
                ax, ay, bx, by = (
                    outline[corner - 1, 0],
                    outline[corner - 1, 1],
                    outline[corner, 0],
                    outline[corner, 1],
                )
                if ay > by:
                    ax, ay, bx, by = bx, by, ax, ay
                low, high = max(ay, row + EDGE_TOLERANCE), min(by, row + 1.0 - EDGE_TOLERANCE)
                if low > high:
                    continue
                slope = (bx - ax) / (by - ay) if by > ay else 0.0
                enters, leaves = ax + slope * (low - ay), bx - slope * (by - high)
                _raise_cells(grid, row, min(enters, leaves), max(enters, leaves), values[polygon])
                if ay <= row + 0.5 < by:
                    count = _insert_sorted(crossings, count, ax + slope * (row + 0.5 - ay))
            for pair in range(0, count, 2):
                _raise_cells(grid, row, crossings[pair], crossings[pair + 1], values[polygon])


@routine
def _cells_between(low: float, high: float, cells: int) -> tuple[int, int]:
    first, stop = low + EDGE_TOLERANCE, high - EDGE_TOLERANCE
    return math.floor(min(max(first, 0.0), float(cells))), math.ceil(min(max(stop, 0.0), float(cells)))


@routine
def _raise_cells(grid: Values, row: int, left: float, right: float, value: int) -> None:
    first, stop = _cells_between(left, right, grid.shape[1])
    for col in range(first, stop):
        grid[row, col] = max(grid[row, col], value)


@routine
def _insert_sorted(numbers: NDArray[np.float64], count: int, number: float) -> int:
    place = count
    while place > 0 and numbers[place - 1] > number:
        numbers[place], place = numbers[place - 1], place - 1
    numbers[place] = number
    return count + 1
