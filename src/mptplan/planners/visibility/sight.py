"""Which corners can be seen from a point, found by following cones of rays through the mesh's portals.

A ray is given by its slope: the change of x for each unit that it goes up, or down. Cones are open, so a
corner hides those that are exactly behind it, and no ray slips between two cells that meet diagonally.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import large_routine, routine
from mptplan.planners.visibility.mesh import DOWNWARDS, UPWARDS, Mesh, Records, rectangle_at
from mptplan.planners.visibility.nodes import QUARTER_TURN, bend_of

CONE = np.dtype([("low", "f8"), ("high", "f8"), ("portal", "u4")], align=True)
# A cone is widened by this much to take in the rays on its sides.
CONE_MARGIN = 1e-11
# The places in `Sight.totals`.
SEEN_COUNT, SIGHT_REACH, WORK_DONE = range(3)


class Sight(NamedTuple):
    """Working memory. It is left holding the corners seen, and some ends of portals that are no corners."""

    seen: NDArray[np.uint32]
    cones: Records
    # How many were seen, how far along either axis a node's rays went, and a running count of steps of work.
    totals: NDArray[np.int64]


def new_sight(corners: int) -> Sight:
    return Sight(np.empty(corners + 4, np.uint32), np.empty(corners + 4, CONE), np.zeros(3, np.int64))


@routine
def off_grid_line(y: float) -> float:
    """Return a y that differs negligibly, and lies in no portal."""
    return y + 2e-11 if y == math.floor(y) else y


@routine
def sees(mesh: Mesh, ax: float, ay: float, bx: float, by: float) -> bool:
    """Whether one free point sees another. It rounds as the cones do, so no path falls between the two."""
    here, there, way = rectangle_at(mesh, ax, ay), rectangle_at(mesh, bx, by), int(by > ay)
    slope, side = (bx - ax) / abs(by - ay), mesh.rectangles[way, here]
    number, stop = np.int64(side["first"]), np.int64(side["stop"])
    while here != there and number < stop:
        portal = mesh.portals[way, number]
        rise = abs(portal["y"] - ay)
        if (portal["right"] - ax) / rise <= slope:
            number += 1
        elif (portal["left"] - ax) / rise < slope and (portal["y"] < by) == (way == UPWARDS):
            here, number, stop = portal["beyond"], np.int64(portal["first"]), np.int64(portal["stop"])
        else:
            break
    return here == there


@large_routine
def look_around(mesh: Mesh, sight: Sight, x: float, y: float) -> None:
    """List all the corners that a free point sees."""
    sight.totals[SEEN_COUNT], rectangle = 0, rectangle_at(mesh, x, y)
    for way in range(2):
        _follow(mesh, sight, x, y, way, rectangle, -math.inf, math.inf, 0.0, 0.0, math.inf, False)


@large_routine
def look_ahead(mesh: Mesh, sight: Sight, node: int, least: float, most: float, radius: float) -> None:
    """List at least the corners at which the edges end that leave a node between two angles.

    A disc's edge that changes sides leads to a corner which lies one diameter to the side of its line.
    """
    corner, bend, portals = node >> 1, bend_of(mesh.corners, node), mesh.portals
    number, is_vertical = corner >> 1, node & 1 == 1
    across, up = int(mesh.corners[corner]["across"]), mesh.corners[corner]["up"]
    away = DOWNWARDS if up > 0 else UPWARDS
    sight.totals[SEEN_COUNT], sight.totals[SIGHT_REACH] = 0, 0
    # No cone holds the horizontal edge: across the portal, or along the wall to the next portal.
    if is_vertical:
        _note(mesh, sight, corner ^ 1, bend.x)
    elif (
        0 <= 2 * (number + across) < len(mesh.corners)
        and portals[away, number + across]["y"] == bend.y
        and portals[away, number + across]["beyond"] == portals[away, number]["beyond"]
    ):
        _note(mesh, sight, corner + across, bend.x)
    if radius:
        sin, cos = math.sin(least * QUARTER_TURN), math.cos(least * QUARTER_TURN)
        most_sin, most_cos = math.sin(most * QUARTER_TURN), math.cos(most * QUARTER_TURN)
    else:
        sin, cos, most_sin, most_cos = least, 1.0 - least, most, 1.0 - most
    sin, most_cos = max(sin, 1e-100), max(most_cos, 1e-100)
    # The slopes towards the blocked side, of the ray nearest the wall and of the ray farthest from it.
    inner, outer = (-most_cos / most_sin, -cos / sin) if is_vertical else (most_sin / most_cos, sin / cos)
    inner, outer = inner + CONE_MARGIN * (1.0 + abs(inner)), outer - CONE_MARGIN * (1.0 + abs(outer))
    offset = -2.0 * radius / (sin if is_vertical else cos)
    for behind in range(2 if is_vertical and radius else 1):
        way, depth, edge = (1 - away if is_vertical else away), math.inf, -math.inf if radius else outer
        if behind:
            way, depth, inner, offset = away, 2.0 * radius * cos + 1.0, CONE_MARGIN, 0.0
        low, high = (edge, inner) if across > 0 else (-inner, -edge)
        beyond = int(portals[way, number]["beyond"])
        _follow(
            mesh, sight, bend.x, bend.y, way, beyond, low, high, across * outer, across * offset, depth, True
        )


@routine
def _note(mesh: Mesh, sight: Sight, corner: int, x: float) -> None:
    sight.seen[0], sight.totals[SEEN_COUNT] = corner, 1
    sight.totals[SIGHT_REACH] = abs(mesh.corners[corner]["x"] - x)


@large_routine
def _follow(
    mesh: Mesh,
    sight: Sight,
    x: float,
    y: float,
    way: int,
    rectangle: int,
    low: float,
    high: float,
    slope: float,
    offset: float,
    depth: float,
    measures: bool,
) -> None:
    """Add the corners that a cone meets within `depth` rows of its apex, starting in a rectangle.

    If there is an `offset`, the cone is also cut off by the line of that `slope` through (x + offset, y).
    """
    portals, rectangles, seen, cones = mesh.portals[way], mesh.rectangles[way], sight.seen, sight.cones
    first, stop = np.uint64(rectangles[rectangle]["first"]), np.uint64(rectangles[rectangle]["stop"])
    count, waiting, steps, reach, one = (
        np.uint64(sight.totals[SEEN_COUNT]),
        np.uint64(0),
        0,
        0.0,
        np.uint64(1),
    )
    while True:
        steps += 1
        if measures:
            walls = rectangles[rectangle]
            far = abs(walls["far"] - y)
            sideways = max(min(walls["right"] - x, high * far), min(x - walls["left"], -low * far))
            reach = max(reach, max(far, sideways))
        rise = abs(portals[first]["y"] - y) if first < stop else math.inf
        if rise < depth:
            if offset < 0.0:
                low = max(low, slope + offset / rise)
            elif offset > 0.0:
                high = min(high, slope + offset / rise)
            while first < stop:
                left, right = (portals[first]["left"] - x) / rise, (portals[first]["right"] - x) / rise
                if left >= high:
                    break
                if right > low:
                    # Each end is written down, and kept only if it is in the cone, which spares two branches.
                    seen[count] = first + first
                    count += np.uint64(left > low)
                    seen[count] = first + first + one
                    count += np.uint64(right < high)
                    cone = cones[waiting]
                    cone["low"], cone["high"], cone["portal"] = max(low, left), min(high, right), first
                    waiting += np.uint64(low < high)
                first += one
        if not waiting:
            break
        waiting -= one
        low, high, portal = cones[waiting]["low"], cones[waiting]["high"], portals[cones[waiting]["portal"]]
        first, stop, rectangle = np.uint64(portal["first"]), np.uint64(portal["stop"]), int(portal["beyond"])
    sight.totals[SEEN_COUNT] = count
    sight.totals[SIGHT_REACH] = max(sight.totals[SIGHT_REACH], math.ceil(reach))
    sight.totals[WORK_DONE] += steps
