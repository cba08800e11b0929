"""From a search's corners to the free polyline that is driven.

A point's vertices lie a few epsilons off the corners. A disc's arcs become polygons that are drawn round
them, so its path is made of lines too, and can be driven from waypoint to waypoint.
"""

import math

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import large_routine, routine
from mptplan.planners.visibility.graph import VisibilityGraph, line_is_clear
from mptplan.planners.visibility.mesh import Records, corner_at
from mptplan.planners.visibility.nodes import ANGLE_ROUNDING, QUARTER_TURN, Bend, bend_of, round_bend, side_of

Vertices = NDArray[np.float64]

# A path's node, and the angles with which the path comes and goes.
PASSAGE = np.dtype([("arrives", "f8"), ("leaves", "f8"), ("node", "i8")])
# The polygons make a path longer by no more than this share.
POLYGON_EXCESS = 0.0004
# A point's vertices lie this many epsilons off their corners, along both axes.
CORNER_GAP = 3.0
# What `write_polyline` returns in place of a count.
NOT_FREE, NO_ROOM = -1, -2


@large_routine
def write_polyline(
    graph: VisibilityGraph,
    passages: Records,
    first: int,
    start: tuple[float, float],
    goal: tuple[float, float],
    length: float,
    vertices: Vertices,
    count: int,
) -> int:
    """Append the vertices of a path of some length through `passages[first:]`, and return the new count."""
    if count + len(passages) - first + 2 > len(vertices):
        return NO_ROOM
    vertices[count, 0], vertices[count, 1] = start
    count += 1
    turned = 1e-100
    for index in range(first, len(passages)):
        turned += passages[index]["leaves"] - passages[index]["arrives"]
    # A side that spans the angle a is longer than its arc by the share a * a / 12.
    arcs = max(graph.orbit * turned * QUARTER_TURN, 1e-100)
    widest, is_first = math.sqrt(12.0 * POLYGON_EXCESS * abs(length) / arcs) / QUARTER_TURN, True
    for index in range(first, len(passages) + 1):
        if index == len(passages):
            return _line_to(graph, goal[0], goal[1], True, vertices, count)
        passage = passages[index]
        bend = bend_of(graph.mesh.corners, passage["node"])
        is_straight = passage["leaves"] - passage["arrives"] < ANGLE_ROUNDING
        if graph.orbit:
            if not is_straight or index in (first, len(passages) - 1):
                count = _polygon(
                    graph, bend, passage["arrives"], passage["leaves"], widest, is_first, vertices, count
                )
                is_first = False
        elif not (is_straight and _is_between_its_like(graph, passages, first, index)):
            x, y = _off_corner(graph, passage["node"] >> 1)
            count, is_first = _line_to(graph, x, y, is_first, vertices, count), False
        if count < 0:
            break
    return count


@routine
def _is_between_its_like(graph: VisibilityGraph, passages: Records, first: int, index: int) -> bool:
    """Whether the corners before and after one lie on the same side of the path as it does."""
    if not first < index < len(passages) - 1:
        return False
    total = 0.0
    for other in range(index - 1, index + 2):
        total += side_of(bend_of(graph.mesh.corners, passages[other]["node"]))
    return abs(total) == 3.0


@routine
def _off_corner(graph: VisibilityGraph, number: int) -> tuple[float, float]:
    corner, gap = graph.mesh.corners[number], graph.radius + (CORNER_GAP - 1.0) * graph.epsilon
    return corner["x"] - gap * corner["across"], corner["y"] - gap * corner["up"]


@large_routine
def _line_to(
    graph: VisibilityGraph, x: float, y: float, has_free_end: bool, vertices: Vertices, count: int
) -> int:
    """Append a vertex. Where a point's line to it grazes corners, they get vertices as well.

    A line between two grid points misses every other by one over its length, so it seldom needs a check.
    """
    from_x, from_y = vertices[count - 1, 0], vertices[count - 1, 1]
    steps, near = max(abs(x - from_x), abs(y - from_y)), 4.0 * (graph.radius + CORNER_GAP * graph.epsilon)
    is_sure = not (has_free_end or (steps * near > 0.5 and not graph.orbit))
    if not (is_sure or _is_surely_free(graph, from_x, from_y, x, y)):
        if graph.orbit:
            return NOT_FREE
        is_level = abs(x - from_x) == steps
        begins, ends = (from_x, x) if is_level else (from_y, y)
        step = 1 if ends > begins else -1
        for line in range(step * math.ceil(step * begins - near), step * math.ceil(step * ends + near), step):
            share = (line - begins) / (ends - begins)
            at_x, at_y = from_x + share * (x - from_x), from_y + share * (y - from_y)
            if max(abs(at_x - round(at_x)), abs(at_y - round(at_y))) < near:
                corner = corner_at(graph.mesh, round(at_x), round(at_y))
                if corner >= 0:
                    count = _free_line_to(graph, _off_corner(graph, corner), vertices, count)
                    if count < 0:
                        return count
        return _free_line_to(graph, (x, y), vertices, count)
    return _append(x, y, vertices, count)


@routine
def _free_line_to(graph: VisibilityGraph, point: tuple[float, float], vertices: Vertices, count: int) -> int:
    x, y = vertices[count - 1, 0], vertices[count - 1, 1]
    if x == point[0] and y == point[1]:
        return count
    if not _is_surely_free(graph, x, y, point[0], point[1]):
        return NOT_FREE
    return _append(point[0], point[1], vertices, count)


@routine
def _is_surely_free(graph: VisibilityGraph, ax: float, ay: float, bx: float, by: float) -> bool:
    """Whether a line is free with enough to spare for the rounding that turning it into a segment brings."""
    return line_is_clear(graph.obstacles, ax, ay, bx, by, graph.radius + 0.03 * graph.epsilon)


@routine
def _append(x: float, y: float, vertices: Vertices, count: int) -> int:
    if count == len(vertices):
        return NO_ROOM
    vertices[count, 0], vertices[count, 1] = x, y
    return count + 1


@routine
def _polygon(
    graph: VisibilityGraph,
    bend: Bend,
    angle: float,
    last: float,
    widest: float,
    is_first: bool,
    vertices: Vertices,
    count: int,
) -> int:
    """Append the points where the tangents to an arc meet. A side that is not free is halved."""
    span = longest = (last - angle) / max(math.ceil((last - angle) / widest), 1) if last > angle else 0.0
    while True:
        x, y = round_bend(bend, angle + 0.5 * span, graph.orbit / math.cos(0.5 * span * QUARTER_TURN))
        is_free = True
        for end in range(2):
            touch_x, touch_y = round_bend(bend, angle + end * span, graph.orbit)
            is_free = is_free and _is_surely_free(graph, touch_x, touch_y, x, y)
        if is_free:
            count, angle, is_first = _line_to(graph, x, y, is_first, vertices, count), angle + span, False
            if count < 0 or angle > last - 1e-12:
                return count
            span = min(2.0 * span, longest, last - angle)
        elif span < ANGLE_ROUNDING:
            return NOT_FREE
        else:
            span *= 0.5
