"""Free space as rectangles, and the portals between them.

Each row of the grid is cut into runs of free cells, and equal runs of successive rows make one rectangle.
A portal is the horizontal stretch that two rectangles share. Every convex corner of an obstacle is an end
of a portal, so corner `2 * p` is the left end of portal p and corner `2 * p + 1` is its right end.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.intrinsics import trailing_zeros
from mptplan._runtime.jit import kernel, routine
from mptplan.space.collision.capsule import BitGrid

Records = NDArray[Any]

# A map with more portals than this gets no mesh. Each takes about 250 bytes, with all that a search needs.
MAX_PORTALS = 2_000_000
DOWNWARDS, UPWARDS = 0, 1

RUN = np.dtype([("left", "i4"), ("right", "i4"), ("rectangle", "i4")])
# A rectangle as seen by a ray that goes up, or down: the y of its far side, and the portals in that side.
RECTANGLE = np.dtype([("left", "i4"), ("right", "i4"), ("far", "i4"), ("first", "u4"), ("stop", "u4")])
# A portal as seen by such a ray: the rectangle beyond it, and a copy of that rectangle's `first` and `stop`.
# An end that is no corner is moved half a cell into its wall, so that rays along the wall get through.
PORTAL = np.dtype(
    [("left", "f4"), ("right", "f4"), ("y", "f4"), ("first", "u4"), ("stop", "u4"), ("beyond", "u4")]
)
# The blocked cell at a corner lies towards (`across`, `up`). `up` is 0 at an end that is no corner.
CORNER = np.dtype([("x", "i4"), ("y", "i4"), ("across", "i2"), ("up", "i2")], align=True)


class Mesh(NamedTuple):
    # [row, (first run, stop run, first portal on the row's lower side)], for one row more than the map has.
    rows: NDArray[np.int32]
    runs: Records
    # Both are indexed [DOWNWARDS or UPWARDS, number]. Portals are in order of y and then x.
    rectangles: Records
    portals: Records
    corners: Records


def build_mesh(cells: BitGrid) -> Mesh | None:
    """Return None for a map that has too many corners."""
    room = min(2 * cells.words.size + 64, MAX_PORTALS)
    while True:
        mesh = Mesh(
            np.empty((len(cells.words) + 1, 3), np.int32),
            np.empty(8 * room + cells.cols, RUN),
            np.empty((2, room + cells.cols), RECTANGLE),
            np.empty((2, room + cells.cols), PORTAL),
            np.empty(2 * (room + cells.cols), CORNER),
        )
        if (count := _cut(cells, mesh, room)) >= 0:
            return mesh._replace(corners=mesh.corners[: 2 * count])
        if room == MAX_PORTALS:
            return None
        room = min(8 * room, MAX_PORTALS)


@kernel
def _cut(cells: BitGrid, mesh: Mesh, room: int) -> int:
    """Fill a mesh, and return the number of its portals, or -1 if it needs more room."""
    rows, runs, rectangles, portals, _ = mesh
    first = stop = rectangle_count = count = 0
    for y in range(len(rows)):
        rows[y, 2] = count
        if y == len(cells.words) or not _repeats(cells, y):
            if max(count, rectangle_count, stop // 8) > room:
                return -1
            for run in range(first, stop):
                rectangles[UPWARDS, runs[run]["rectangle"]]["far"] = y
            below, first, stop = first, stop, _list_runs(cells, y, runs, stop)
            for run in range(first, stop):
                left, right = runs[run]["left"], runs[run]["right"]
                while below < first and runs[below]["right"] <= left:
                    below += 1
                if below < first and runs[below]["left"] == left and runs[below]["right"] == right:
                    runs[run]["rectangle"] = runs[below]["rectangle"]
                    continue
                runs[run]["rectangle"] = rectangle_count
                for way in range(2):
                    made = rectangles[way, rectangle_count]
                    made["left"], made["right"], made["far"] = left, right, y
                    made["first"] = made["stop"] = 0
                rectangle_count += 1
                for other in range(below, first):
                    if runs[other]["left"] >= right:
                        break
                    _add_portal(mesh, count, y, runs[other], runs[run])
                    count += 1
        rows[y, 0], rows[y, 1] = first, stop
    for way in range(2):
        for number in range(count):
            portal = portals[way, number]
            beyond = rectangles[way, portal["beyond"]]
            portal["first"], portal["stop"] = beyond["first"], beyond["stop"]
    return count


@routine
def _repeats(cells: BitGrid, y: int) -> bool:
    for word in range(cells.words.shape[1] if y else 0):
        if cells.words[y, word] != cells.words[y - 1, word]:
            return False
    return y > 0


@routine
def _list_runs(cells: BitGrid, y: int, runs: Records, count: int) -> int:
    """Append a row's runs of free cells, and return the new count."""
    if y == len(cells.words):
        return count
    # The bits beyond the last column are clear, and the cell before the first counts as blocked.
    before, is_free = 1, False
    for index in range(cells.words.shape[1]):
        word = cells.words[y, index]
        changes, before = word ^ (word << 1 | before), (word >> 63) & 1
        while changes:
            x, is_free = 64 * index + trailing_zeros(changes), not is_free
            if is_free:
                runs[count]["left"] = x
            else:
                runs[count]["right"] = x
                count += 1
            changes &= changes - 1
    if is_free and runs[count]["left"] < cells.cols:
        runs[count]["right"] = cells.cols
        count += 1
    return count


@routine
def _add_portal(mesh: Mesh, number: int, y: int, below: Any, above: Any) -> None:
    left, right = mesh.corners[2 * number], mesh.corners[2 * number + 1]
    left["x"], left["y"], left["across"] = max(below["left"], above["left"]), y, -1
    right["x"], right["y"], right["across"] = min(below["right"], above["right"]), y, 1
    left["up"] = min(max(above["left"] - below["left"], -1), 1)
    right["up"] = min(max(below["right"] - above["right"], -1), 1)
    for way in range(2):
        portal = mesh.portals[way, number]
        portal["left"] = left["x"] - (0.0 if left["up"] else 0.5)
        portal["right"] = right["x"] + (0.0 if right["up"] else 0.5)
        portal["y"], portal["beyond"] = y, above["rectangle"] if way == UPWARDS else below["rectangle"]
        behind = mesh.rectangles[way, below["rectangle"] if way == UPWARDS else above["rectangle"]]
        if behind["stop"] == 0:
            behind["first"] = number
        behind["stop"] = number + 1


@routine
def rectangle_at(mesh: Mesh, x: float, y: float) -> int:
    """Return the rectangle that holds a point of a free cell."""
    first, stop = int(mesh.rows[int(y), 0]), int(mesh.rows[int(y), 1])
    while stop - first > 1:
        middle = (first + stop) >> 1
        first, stop = (middle, stop) if mesh.runs[middle]["left"] <= x else (first, middle)
    return mesh.runs[first]["rectangle"]


@routine
def corners_from(mesh: Mesh, x: float, y: int) -> tuple[int, int]:
    """Return the range of the portals' ends that lie on a grid line, at `x` or to the right of it."""
    if not 0 < y < len(mesh.rows) - 1:
        return 0, 0
    first, stop = 2 * mesh.rows[y, 2], 2 * mesh.rows[y + 1, 2]
    beyond = stop
    while first < beyond:
        middle = (first + beyond) >> 1
        first, beyond = (middle + 1, beyond) if mesh.corners[middle]["x"] < x else (first, middle)
    return first, stop


@routine
def corner_at(mesh: Mesh, x: int, y: int) -> int:
    """Return the convex corner at a grid point, or -1."""
    corner, stop = corners_from(mesh, float(x), y)
    return corner if corner < stop and mesh.corners[corner]["x"] == x and mesh.corners[corner]["up"] else -1


@routine
def signed(number: Any) -> int:
    """Widen a stored number. Numba's `int` keeps an unsigned type, and compiles each callee again for it."""
    return int(np.int64(number))
