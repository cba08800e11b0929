"""The reference length for a disc: Theta* (Nash, Daniel, Koenig and Felner, 2007) over cell corners.

It shares no code with the planner. Points are counted in half cells, so that centres and corners are both
whole numbers and every line of sight is exact.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mptplan._runtime.jit import kernel, routine

Point = tuple[int, int]
UNSEEN, CLOSED = 0, -1


class _Corners(NamedTuple):
    cost: np.ndarray
    parent_x: np.ndarray
    parent_y: np.ndarray
    slot: np.ndarray  # The corner's place in the heap, which starts at 1; or UNSEEN or CLOSED.
    heap: np.ndarray
    heap_key: np.ndarray


def any_angle_length(
    free: np.ndarray, start: Sequence[float], goal: Sequence[float], limit: float = math.inf
) -> float:
    """Return the length in cells between two cell centres or corners, or infinity if it exceeds `limit`.

    The path may touch blocked cells, but passes neither between two nor where two meet diagonally.
    """
    # Corners on the far edges have neighbours two cells beyond the map.
    padded = np.ascontiguousarray(np.pad(free, (1, 2)))
    types = (np.float64, np.int64, np.int64, np.int32, np.int32, np.float64)
    corners = _Corners(*(np.zeros(padded.size, dtype) for dtype in types))
    first, last = ((round(2 * x) + 2, round(2 * y) + 2) for x, y, *_ in (start, goal))
    length = _search(padded, corners, first, last, 2.0 * limit) / 2
    return length if length <= limit else math.inf


@kernel
def _search(free: np.ndarray, corners: _Corners, start: Point, goal: Point, limit: float) -> float:
    width = free.shape[1]
    size = 0
    for y in range(start[1] // 2, (start[1] + 1) // 2 + 1):
        for x in range(start[0] // 2, (start[0] + 1) // 2 + 1):
            point = (2 * x, 2 * y)
            if _visible(free, start, point) and (point == start or not _pinched(free, point)):
                cost = _distance(start, point)
                size = _offer(corners, size, y * width + x, start, cost, cost + _distance(point, goal))
    # A detour to a corner overstates a path by under two cells until its parent sees past that corner.
    while size > 0 and corners.heap_key[1] <= limit + 4.0:
        corner = corners.heap[1]
        size = _pop(corners, size)
        here = (2 * (corner % width), 2 * (corner // width))
        parent = (corners.parent_x[corner], corners.parent_y[corner])
        parent_cost = corners.cost[corner] - _distance(parent, here)
        if _distance(here, goal) < 3.0 and _visible(free, here, goal):
            if _visible(free, goal, parent):
                return parent_cost + _distance(parent, goal)
            return corners.cost[corner] + _distance(here, goal)
        for up in range(-1, 2):
            for right in range(-1, 2):
                neighbour, point = corner + up * width + right, (here[0] + 2 * right, here[1] + 2 * up)
                if corners.slot[neighbour] == CLOSED:
                    continue
                known = math.inf if corners.slot[neighbour] == UNSEEN else corners.cost[neighbour] - 1e-9
                source, cost = parent, parent_cost + _distance(parent, point)
                if cost >= known or not _visible(free, here, point) or _pinched(free, point):
                    continue
                if not _visible(free, point, parent):
                    source, cost = here, corners.cost[corner] + _distance(here, point)
                if cost < known:
                    size = _offer(corners, size, neighbour, source, cost, cost + _distance(point, goal))
    return math.inf


@routine
def _distance(first: Point, second: Point) -> float:
    return math.sqrt((first[0] - second[0]) ** 2 + (first[1] - second[1]) ** 2)


@routine
def _pinched(free: np.ndarray, corner: Point) -> bool:
    col, row = corner[0] // 2, corner[1] // 2
    rising = free[row, col] or free[row - 1, col - 1]
    return not (rising and (free[row - 1, col] or free[row, col - 1]))


@routine
def _visible(free: np.ndarray, first: Point, second: Point) -> bool:
    x, y = first
    span_x, span_y = abs(second[0] - x), abs(second[1] - y)
    step_x, step_y = -1 if second[0] < x else 1, -1 if second[1] < y else 1
    col, row = (x + min(step_x, 0)) // 2, (y + min(step_y, 0)) // 2
    # A line along the grid needs a free cell on either side.
    beside_col, beside_row = int(span_x == 0 and x % 2 == 0), int(span_y == 0 and y % 2 == 0)
    next_x, next_y = 2 - x % 2, 2 - y % 2
    while free[row, col] or free[row - beside_row, col - beside_col] or span_x + span_y == 0:
        if next_x >= span_x and next_y >= span_y:
            return True
        order = next_x * span_y - next_y * span_x
        if order == 0 or beside_col or beside_row:
            corner = (x + step_x * next_x * (order <= 0), y + step_y * next_y * (order >= 0))
            if _pinched(free, corner):
                return False
        if order <= 0:
            col, next_x = col + step_x, next_x + 2
        if order >= 0:
            row, next_y = row + step_y, next_y + 2
    return False


@routine
def _offer(corners: _Corners, size: int, corner: int, parent: Point, cost: float, key: float) -> int:
    """Give a corner a cheaper parent, and return the heap's new size."""
    corners.cost[corner], corners.parent_x[corner], corners.parent_y[corner] = cost, parent[0], parent[1]
    slot = corners.slot[corner]
    if slot == UNSEEN:
        size += 1
        slot = size
    while slot > 1 and corners.heap_key[slot // 2] > key:
        _place(corners, slot, corners.heap[slot // 2], corners.heap_key[slot // 2])
        slot //= 2
    _place(corners, slot, corner, key)
    return size


@routine
def _pop(corners: _Corners, size: int) -> int:
    closed, moved, key = corners.heap[1], corners.heap[size], corners.heap_key[size]
    slot = 1
    while 2 * slot < size:
        child = 2 * slot
        if child + 1 < size and corners.heap_key[child + 1] < corners.heap_key[child]:
            child += 1
        if corners.heap_key[child] >= key:
            break
        _place(corners, slot, corners.heap[child], corners.heap_key[child])
        slot = child
    _place(corners, slot, moved, key)
    corners.slot[closed] = CLOSED
    return size - 1


@routine
def _place(corners: _Corners, slot: int, corner: int, key: float) -> None:
    corners.heap[slot], corners.heap_key[slot], corners.slot[corner] = corner, key, slot
