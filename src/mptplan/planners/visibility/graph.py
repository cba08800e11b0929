"""The visibility graph: the tangents between corners, found when a search first needs them and then kept.

A node's edges are found a sector at a time, from its wall outwards, and only as far as the arrivals at the
node require. They are a function of the map alone, so a search cannot tell whether they were kept. Threads
share them without a lock: a list is written once, and then published by storing a single word.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.intrinsics import Words, fetch_add, load_acquire, store_release
from mptplan._runtime.jit import kernel, large_routine, routine
from mptplan.planners.visibility.mesh import Mesh, Records, build_mesh
from mptplan.planners.visibility.nodes import (
    ANGLE_ROUNDING,
    NOTCH_SIDE,
    Bend,
    angle_of,
    bend_of,
    notch_angle,
    rolling_limit,
    round_bend,
    side_of,
)
from mptplan.planners.visibility.sight import SEEN_COUNT, SIGHT_REACH, WORK_DONE, Sight, look_ahead
from mptplan.scene.changes import Changes
from mptplan.scene.scene import Scene
from mptplan.space.collision.disc import Obstacles, line_is_free
from mptplan.space.collision.shape import ALLOWED_OVERLAP, is_point

# An edge leaves with one angle, and arrives at `node` with another, from which a disc can go on to `limit`.
TANGENT = np.dtype(
    [("leaves", "f8"), ("arrives", "f8"), ("length", "f8"), ("limit", "f4"), ("node", "u4")], align=True
)
# The most bytes that kept edges take. Beyond it, edges are found again each time that they are needed.
EDGE_MEMORY = 192 * 2**20
SECTORS = 16
# A node's word holds, from its lowest bit: the sectors done, how far their rays went in units of REACH_UNIT
# cells, the number of edges, and the place of the first.
REACH_SHIFT, COUNT_SHIFT, FIRST_SHIFT = 5, 20, 38
REACH_UNIT = 4
# The steps of work that checking a disc's line is counted as.
LINE_CHECK_WORK = 20


class VisibilityGraph(NamedTuple):
    mesh: Mesh
    obstacles: Obstacles
    # Lines are checked for a disc of `radius`, and keep `orbit` from the corners, which is a little more.
    # A point's orbit is 0.
    radius: float
    orbit: float
    epsilon: float
    # Each node's word, and last the number of edges handed out.
    words: Words
    edges: Records
    # Each node's notch angle, or 0 until it is needed.
    notches: NDArray[np.float32]


def new_graph(scene: Scene) -> VisibilityGraph | None:
    """Return a graph that has no edges yet, or None for a map that has too many corners."""
    if (mesh := build_mesh(scene.obstacles.cells)) is None:
        return None
    shape, nodes = scene.shape, 2 * len(mesh.corners)
    spare = min(max(_overlap(scene) / 2, shape.epsilon), 4 * shape.epsilon)
    return VisibilityGraph(
        mesh,
        scene.obstacles,
        shape.radius,
        0.0 if is_point(shape) else shape.radius + spare,
        shape.epsilon,
        np.zeros(nodes + 1, np.int64),
        np.empty(min(256 * nodes, EDGE_MEMORY // TANGENT.itemsize), TANGENT),
        np.zeros(nodes, np.float32),
    )


def passes_every_gap(graph: VisibilityGraph, scene: Scene) -> bool:
    """Whether the orbit is within the robot's true radius. Cells of over 99 m leave no room for that."""
    return graph.orbit - graph.radius <= _overlap(scene)


def _overlap(scene: Scene) -> float:
    """Return by how many cells the graph's `radius` is less than the robot's."""
    return ALLOWED_OVERLAP / scene.world.resolution


@routine
def notch_of(graph: VisibilityGraph, node: int) -> float:
    """Return the angle beyond which an arrival at a node can lead only to a goal in its notch."""
    if graph.notches[node] == 0.0:
        angle = 2.0 if graph.orbit else notch_angle(graph.obstacles.cells, bend_of(graph.mesh.corners, node))
        graph.notches[node] = angle + 1e-6
    return graph.notches[node]


@routine
def _unpacked(word: int) -> tuple[int, int, int, int]:
    """Return the sectors done, their reach, and the first and the stop of the edges."""
    first, count = word >> FIRST_SHIFT, (word >> COUNT_SHIFT) % (1 << FIRST_SHIFT - COUNT_SHIFT)
    reach = (word >> REACH_SHIFT) % (1 << COUNT_SHIFT - REACH_SHIFT) * REACH_UNIT
    return word % (1 << REACH_SHIFT), reach, first, first + count


@routine
def edges_from(
    graph: VisibilityGraph, sight: Sight, fresh: Records, node: int, angle: float
) -> tuple[Records, int, int]:
    """Return an array, and the range of it that holds a node's edges by falling angle, to `angle` at least.

    Edges that lead into a notch are left out.
    """
    word = load_acquire(graph.words, node)
    sectors, _, first, stop = _unpacked(word)
    wanted = min(int((1.0 - angle + 2 * ANGLE_ROUNDING) * SECTORS) + 1, SECTORS)
    if sectors >= wanted:
        return graph.edges, first, stop
    return fresh, 0, _extend(graph, sight, fresh, node, word, wanted)


@large_routine
def _extend(graph: VisibilityGraph, sight: Sight, fresh: Records, node: int, word: int, wanted: int) -> int:
    """Write a node's edges of the wanted sectors into `fresh`, keep them too, and return their count."""
    sectors, reach, first, stop = _unpacked(word)
    least, most = 1.0 - wanted / SECTORS, 1.0 - sectors / SECTORS
    look_ahead(graph.mesh, sight, node, least, most, graph.orbit)
    known = stop - first
    for index in range(known):
        fresh[index] = graph.edges[first + index]
    bend = bend_of(graph.mesh.corners, node)
    count = tangents_to_seen(graph, sight, bend, least, most if sectors else 2.0, False, fresh, known)
    _sort(fresh, known, count)
    if count >= 1 << FIRST_SHIFT - COUNT_SHIFT:
        return count
    if count > known:
        first = fetch_add(graph.words, len(graph.words) - 1, count)
        if first + count > len(graph.edges):
            return count
        for index in range(count):
            graph.edges[first + index] = fresh[index]
    reach = -(-max(reach, sight.totals[SIGHT_REACH]) // REACH_UNIT)
    store_release(
        graph.words, node, first << FIRST_SHIFT | count << COUNT_SHIFT | reach << REACH_SHIFT | wanted
    )
    return count


@routine
def _sort(edges: Records, first: int, stop: int) -> None:
    """Shell's sort, by falling angle and then by node. It uses the place after the last."""
    gap = stop - first
    while gap > 1:
        gap = (gap + 1) // 3
        for index in range(first + gap, stop):
            edges[stop], place = edges[index], index
            angle, node = edges[stop]["leaves"], edges[stop]["node"]
            while place - gap >= first:
                other = edges[place - gap]
                if other["leaves"] > angle or (other["leaves"] == angle and other["node"] < node):
                    break
                edges[place] = other
                place -= gap
            edges[place] = edges[stop]


@routine
def free_point(x: float, y: float) -> Bend:
    """Return what stands for a start or a goal where a node's bend is expected."""
    return Bend(x, y, 0.0, 0.0, 0.0, 0.0)


@large_routine
def tangents_to_seen(
    graph: VisibilityGraph,
    sight: Sight,
    origin: Bend,
    least: float,
    most: float,
    into_notches: bool,
    edges: Records,
    count: int,
) -> int:
    """Append the edges to the corners seen that leave at an angle in [least, most). Return the new count."""
    corners, side = graph.mesh.corners, side_of(origin)
    sight.totals[WORK_DONE] += sight.totals[SEEN_COUNT]
    for index in range(sight.totals[SEEN_COUNT]):
        corner = np.int64(sight.seen[index])
        across, up = corners[corner]["across"], corners[corner]["up"]
        dx, dy = corners[corner]["x"] - origin.x, corners[corner]["y"] - origin.y
        if graph.orbit:
            for node in range(2 * corner, 2 * corner + 2 * abs(up)):
                count += _disc_tangent(graph, sight, origin, node, dx, dy, least, most, edges[count])
            continue
        # How far the line goes along the corner's horizontal wall, and along its vertical one.
        level, upright = dx * across, dy * up
        if up == 0 or level * upright > 0.0:
            continue
        node = 2 * corner + (upright > level)
        arrives = max(level, upright) / abs(level - upright)
        leaves = angle_of(origin, dx, dy, 0.0) if side else 0.0
        if least <= leaves < most and (into_notches or arrives <= notch_of(graph, node)):
            _write(edges[count], leaves, arrives, math.sqrt(dx * dx + dy * dy), 1.0, node)
            count += 1
    return count


@routine
def _disc_tangent(
    graph: VisibilityGraph,
    sight: Sight,
    origin: Bend,
    node: int,
    dx: float,
    dy: float,
    least: float,
    most: float,
    edge: Records,
) -> bool:
    """Write the tangent to a node whose corner is (dx, dy) away, if it is free, and return whether it is."""
    bend, orbit, side = bend_of(graph.mesh.corners, node), graph.orbit, side_of(origin)
    # The corners are `length` apart along the tangent and `aside` across it, which gives its direction.
    aside = (side_of(bend) - side) * orbit
    squared = dx * dx + dy * dy - aside * aside
    if squared < 0.0 and side:
        return False
    length = math.sqrt(max(squared, 0.0))
    along_x, along_y = length * dx + aside * dy, length * dy - aside * dx
    scale = 1.0 / math.sqrt(along_x * along_x + along_y * along_y)
    along_x, along_y = along_x * scale, along_y * scale
    if (
        min(along_x * bend.first_x + along_y * bend.first_y, along_x * bend.last_x + along_y * bend.last_y)
        < -1e-6
    ):
        return False
    leaves = angle_of(origin, along_x, along_y, orbit) if side else 0.0
    if not least <= leaves < most:
        return False
    arrives = angle_of(bend, along_x, along_y, orbit)
    ax, ay = round_bend(bend, arrives, orbit)
    bx, by = round_bend(origin, leaves, orbit)
    sight.totals[WORK_DONE] += LINE_CHECK_WORK
    if not line_is_clear(graph.obstacles, ax, ay, bx, by, graph.radius):
        return False
    limit = rolling_limit(graph.mesh, graph.obstacles.cells, bend, arrives, orbit, graph.radius)
    _write(edge, leaves, arrives, length, limit + 1e-7, node)
    return True


@large_routine
def line_is_clear(obstacles: Obstacles, ax: float, ay: float, bx: float, by: float, radius: float) -> bool:
    """One compiled copy of `line_is_free` for this package."""
    return line_is_free(obstacles, ax, ay, bx, by, radius)


@routine
def _write(edge: Records, leaves: float, arrives: float, length: float, limit: float, node: int) -> None:
    edge["leaves"], edge["arrives"], edge["length"] = leaves, arrives, length
    edge["limit"], edge["node"] = limit, node


def inherit_edges(graph: VisibilityGraph, old: VisibilityGraph, changes: Changes) -> None:
    """Give a graph that has no edges yet those of an earlier map's nodes whose rays met no change."""
    boxes = np.array(
        [(cols.start, rows.start, cols.stop, rows.stop) for rows, cols in changes.windows], np.float64
    )
    _inherit(
        graph, old, changes.right, changes.up, boxes.reshape(-1, 4), np.empty(len(old.mesh.corners), np.int64)
    )


@kernel
def _inherit(
    graph: VisibilityGraph,
    old: VisibilityGraph,
    right: int,
    up: int,
    boxes: NDArray[np.float64],
    numbers: Words,
) -> None:
    # Both lists of corners are in order of y and then x, so one pass finds each old corner's new number.
    corners, number = graph.mesh.corners, 0
    for index in range(len(numbers)):
        x, y = old.mesh.corners[index]["x"] + right, old.mesh.corners[index]["y"] + up
        while number < len(corners) and (corners[number]["y"], corners[number]["x"]) < (y, x):
            number += 1
        numbers[index] = number
    # An edge also depends on the cells that its disc sweeps, and on the notch or the arc at its end.
    margin, used = 2.0 * graph.orbit + (2.0 if graph.orbit else NOTCH_SIDE + 2.0), 0
    for node in range(len(old.words) - 1):
        word = load_acquire(old.words, node)
        if not word:
            continue
        _, reach, first, stop = _unpacked(word)
        bend, is_kept = bend_of(old.mesh.corners, node), used + stop - first <= len(graph.edges)
        x, y = bend.x + right, bend.y + up
        far_x, far_y = x + reach * (bend.first_x + bend.last_x), y + reach * (bend.first_y + bend.last_y)
        for box in range(len(boxes)):
            is_beside = max(x, far_x) + margin < boxes[box, 0] or min(x, far_x) - margin > boxes[box, 2]
            is_kept &= (
                is_beside or max(y, far_y) + margin < boxes[box, 1] or min(y, far_y) - margin > boxes[box, 3]
            )
        if is_kept:
            graph.words[2 * numbers[node >> 1] + (node & 1)] = used << FIRST_SHIFT | word % (1 << FIRST_SHIFT)
            for index in range(first, stop):
                graph.edges[used], target = old.edges[index], old.edges[index]["node"]
                graph.edges[used]["node"] = 2 * numbers[target >> 1] + (target & 1)
                used += 1
    graph.words[-1] = used
