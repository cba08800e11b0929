"""The graph's nodes: the two ways round each convex corner.

A shortest path bends only round convex corners. Node `2 * c` goes round corner c and ends up along the
corner's horizontal wall, and node `2 * c + 1` ends up along its vertical wall, so `node ^ 1` is the same
bend driven backwards. A direction of travel at a node is given by its `angle`, which grows from 0, at right
angles to that wall, to 1, along it. A path is taut where the angle at which it leaves is not the smaller one.
"""

import math
from typing import NamedTuple

from mptplan._runtime.jit import large_routine, routine
from mptplan.planners.visibility.mesh import Mesh, Records, corners_from
from mptplan.space.collision.capsule import BitGrid

QUARTER_TURN = 0.5 * math.pi
# Angles that differ by less than this may be equal but for rounding.
ANGLE_ROUNDING = 1e-9
# A notch is followed for no more cells than this along either side.
NOTCH_SIDE = 16


class Bend(NamedTuple):
    """A node's corner, and its directions of travel at the angles 0 and 1."""

    x: float
    y: float
    first_x: float
    first_y: float
    last_x: float
    last_y: float


@routine
def bend_of(corners: Records, node: int) -> Bend:
    corner = corners[node >> 1]
    x, y, across, up = float(corner["x"]), float(corner["y"]), float(corner["across"]), float(corner["up"])
    return Bend(x, y, -across, 0.0, 0.0, up) if node & 1 else Bend(x, y, 0.0, -up, across, 0.0)


@routine
def side_of(bend: Bend) -> float:
    """Return 1 if the corner is on the left of the path, and -1 if it is on the right."""
    return bend.first_x * bend.last_y - bend.first_y * bend.last_x


@routine
def angle_of(bend: Bend, dx: float, dy: float, radius: float) -> float:
    """Return a direction's angle, or -1 if a line in that direction would cut the corner.

    A disc's angle is in proportion to its arc. A point needs only the order of directions, which a quotient
    gives faster, and with exactly the same value for parallel edges.
    """
    first, last = dx * bend.first_x + dy * bend.first_y, dx * bend.last_x + dy * bend.last_y
    if min(first, last) < (-1e-6 if radius else 0.0):
        return -1.0
    if radius:
        return min(max(math.atan2(last, first) / QUARTER_TURN, 0.0), 1.0)
    return last / (first + last)


@routine
def round_bend(bend: Bend, angle: float, distance: float) -> tuple[float, float]:
    """Return the point at a distance from the corner where the way round it has an angle."""
    cos, sin = distance * math.cos(angle * QUARTER_TURN), distance * math.sin(angle * QUARTER_TURN)
    return _near(bend, cos, sin)


@routine
def _near(bend: Bend, back: float, out: float) -> tuple[float, float]:
    """Place a point of the frame in which the blocked cell has negative coordinates."""
    return bend.x - back * bend.last_x + out * bend.first_x, bend.y - back * bend.last_y + out * bend.first_y


@routine
def _is_blocked(cells: BitGrid, bend: Bend, back: int, out: int) -> bool:
    x, y = _near(bend, back + 0.5, out + 0.5)
    if not (0.0 < x < cells.cols and 0.0 < y < len(cells.words)):
        return True
    return (cells.words[int(y), int(x) >> 6] >> (int(x) & 63)) & 1 != 0


@large_routine
def notch_angle(cells: BitGrid, bend: Bend) -> float:
    """Return the angle beyond which a point that leaves a corner ends in an empty notch; 2 if there is none.

    Most corners of a slanting wall are steps of a staircase, and most edges to them lead into such a notch.
    """
    width = 1
    while not _is_blocked(cells, bend, -width - 1, 0):
        if width == NOTCH_SIDE or not _is_blocked(cells, bend, -width - 1, -1):
            return 2.0
        width += 1
    height = 1
    while height < NOTCH_SIDE and _is_blocked(cells, bend, -width - 1, height):
        for back in range(-width, 0):
            if _is_blocked(cells, bend, back, height):
                return width / (width + height)
        height += 1
    return width / (width + height)


@large_routine
def rolling_limit(mesh: Mesh, cells: BitGrid, bend: Bend, angle: float, orbit: float, radius: float) -> float:
    """Return the angle up to which a disc that is free at `angle` can go on round a corner.

    Its centre keeps the distance `orbit`. It stops at its first contact, with a wall or another corner.
    """
    began, limit, reach = angle * QUARTER_TURN - ANGLE_ROUNDING, QUARTER_TURN, orbit + radius
    for out in range(int(radius) + 1, math.ceil(reach)):
        sin = (out - radius) / orbit
        if _is_blocked(cells, bend, int(orbit * math.sqrt(1.0 - sin * sin)), out) and math.asin(sin) >= began:
            limit = min(limit, math.asin(sin))
    for back in range(1, math.ceil(radius)):
        cos = (radius - back) / orbit
        out = int(orbit * math.sqrt(1.0 - cos * cos))
        if _is_blocked(cells, bend, -back - 1, out) and math.acos(cos) >= began:
            limit = min(limit, math.acos(cos))
    for y in range(math.ceil(bend.y - reach), math.ceil(bend.y + reach)):
        first, stop = corners_from(mesh, bend.x - reach, y)
        for corner in range(first, stop):
            dx, dy = mesh.corners[corner]["x"] - bend.x, y - bend.y
            if dx >= reach:
                break
            ahead, squared = dx * bend.first_x + dy * bend.first_y, dx * dx + dy * dy
            if ahead > 0.0 and squared < reach * reach:
                # By the law of cosines, the disc meets the corner at this angle to the line between the two.
                apart = math.acos(
                    min((orbit**2 - radius**2 + squared) / (2.0 * orbit * math.sqrt(squared)), 1.0)
                )
                contact = math.atan2(ahead, -dx * bend.last_x - dy * bend.last_y) - apart
                if contact >= began:
                    limit = min(limit, contact)
    return limit / QUARTER_TURN
