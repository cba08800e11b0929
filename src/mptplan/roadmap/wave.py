"""Lazy Theta* (Nash, Koenig and Tovey, 2010) on one level of the roadmap, or on single cells.

It departs from the paper in one way: two linked nodes may not see each other, yet their hop is accepted
at its straight length. A finer search replaces such hops afterwards.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan.heap import Heap, pop, push
from mptplan.jit import routine
from mptplan.roadmap.access import Point
from mptplan.roadmap.focus import Focus, node_probability
from mptplan.roadmap.pyramid import Level
from mptplan.roadmap.tiles import Indices, Pieces, cell_is_free
from mptplan.space import Space, core_can_slide

# A search of single cells numbers those of a window round its source.
WINDOW = 256
STAMP, SOURCE, TARGET, EXPANDED = range(4)


class Graph(NamedTuple):
    """The nodes of `level` that `focus` admits or, if its tile is 1, the free cells."""

    level: Level
    pieces: Pieces
    focus: Focus


class Wave(NamedTuple):
    # A node is open if its mark equals the stamp, closed if it is one more, and otherwise unseen.
    marks: Indices
    costs: NDArray[np.float32]
    parents: Indices
    heap: Heap
    state: NDArray[np.int64]
    # The points that stand for the source and the target: x, y, x, y.
    ends: NDArray[np.float64]


def new_wave(nodes: int) -> Wave:
    nodes = max(nodes, WINDOW * WINDOW)
    return Wave(
        marks=np.zeros(nodes, np.int32),
        costs=np.empty(nodes, np.float32),
        parents=np.empty(nodes, np.int32),
        # A node is pushed at most once from each neighbour, and has at most eight on average.
        heap=np.empty(8 * nodes + 2, np.int64),
        state=np.zeros(4, np.int64),
        ends=np.empty(4),
    )


def wave_edges(level: Level, wave: Wave) -> NDArray[np.float64]:
    """Return the edge to each closed node from its parent, as rows of x, y, x, y."""
    points = level.points.astype(np.float64)
    points[wave.state[[SOURCE, TARGET]]] = wave.ends.reshape(2, 2)
    closed = np.flatnonzero(wave.marks[: len(points)] == wave.state[STAMP] + 1)
    return np.hstack([points[wave.parents[closed]], points[closed]])


@routine
def cell_node(source: Point, point: Point) -> int:
    """Return the number of a cell centre in the window round `source`, or -1 beyond its rim."""
    col, row = int(point[0] - source[0]) + WINDOW // 2, int(point[1] - source[1]) + WINDOW // 2
    return row * WINDOW + col if 0 < col < WINDOW - 1 and 0 < row < WINDOW - 1 else -1


@routine
def position(level: Level, wave: Wave, node: int) -> Point:
    if level.tile == 1:
        return wave.ends[0] + (node % WINDOW - WINDOW // 2), wave.ends[1] + (node // WINDOW - WINDOW // 2)
    if node == wave.state[SOURCE]:
        return wave.ends[0], wave.ends[1]
    if node == wave.state[TARGET]:
        return wave.ends[2], wave.ends[3]
    return float(level.points[np.uint32(node), 0]), float(level.points[np.uint32(node), 1])


@routine
def distance(a: Point, b: Point) -> float:
    return math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2)


@routine
def is_closed(wave: Wave, node: int) -> bool:
    return wave.marks[np.uint32(node)] == wave.state[STAMP] + 1


@routine
def start_wave(wave: Wave, source: int, target: int, source_point: Point, target_point: Point) -> None:
    if wave.state[STAMP] > 2**31 - 8:
        for node in range(len(wave.marks)):
            wave.marks[node] = 0
        wave.state[STAMP] = 0
    wave.state[STAMP] += 2
    wave.state[SOURCE], wave.state[TARGET], wave.state[EXPANDED] = source, target, 0
    wave.ends[0], wave.ends[1], wave.ends[2], wave.ends[3] = source_point + target_point
    wave.marks[source], wave.costs[source], wave.parents[source] = wave.state[STAMP], 0.0, source
    wave.heap[0] = 0
    push(wave.heap, 0.0, source)


@routine
def spread(space: Space, graph: Graph, wave: Wave, wanted: int, budget: int) -> bool:
    """Expand up to `budget` more nodes, and return whether `wanted` is closed. It can be called again."""
    level, stamp, target = graph.level, wave.state[STAMP], (wave.ends[2], wave.ends[3])
    while budget > 0 and wave.heap[0] > 0 and not is_closed(wave, wanted):
        node = pop(wave.heap)
        if is_closed(wave, node):
            continue
        budget -= 1
        wave.state[EXPANDED] += 1
        here, origin = position(level, wave, node), position(level, wave, int(wave.parents[node]))
        if node != wave.state[SOURCE] and not core_can_slide(space, here[0], here[1], origin[0], origin[1]):
            _choose_parent(space, graph, wave, node, here)
            origin = position(level, wave, int(wave.parents[node]))
        wave.marks[node] = stamp + 1
        parent = wave.parents[node]
        first, stop = _link_span(level, node)
        for link in range(first, stop):
            other = _neighbour(space, graph, wave, node, here, link)
            if other < 0 or is_closed(wave, other):
                continue
            there = position(level, wave, other)
            cost = wave.costs[parent] + distance(origin, there)
            if cost < wave.costs[other] - 1e-3 if wave.marks[other] == stamp else _admits(graph, wave, other):
                wave.marks[other], wave.costs[other], wave.parents[other] = stamp, cost, parent
                push(wave.heap, cost + distance(there, target), other)
    return is_closed(wave, wanted)


@routine
def _choose_parent(space: Space, graph: Graph, wave: Wave, node: int, here: Point) -> None:
    """Replace a parent that is out of sight with the best closed neighbour, or a parent of one."""
    hidden, best = wave.parents[node], math.inf
    first, stop = _link_span(graph.level, node)
    for link in range(first, stop):
        other = _neighbour(space, graph, wave, node, here, link)
        if other < 0 or not is_closed(wave, other):
            continue
        for generation in range(2):
            parent = other if generation else wave.parents[other]
            origin = position(graph.level, wave, parent)
            cost = wave.costs[parent] + distance(origin, here)
            if cost < best and (
                parent == other
                or (parent != hidden and core_can_slide(space, here[0], here[1], origin[0], origin[1]))
            ):
                best, wave.costs[node], wave.parents[node] = cost, cost, parent


@routine
def _admits(graph: Graph, wave: Wave, node: int) -> bool:
    if graph.focus.threshold == 0.0 or graph.level.tile == 1 or node == wave.state[TARGET]:
        return True
    return node_probability(graph.focus, graph.level, node) >= graph.focus.threshold


@routine
def _link_span(level: Level, node: int) -> tuple[int, int]:
    return (0, 9) if level.tile == 1 else (int(level.spans[node, 0]), int(level.spans[node, 1]))


@routine
def _neighbour(space: Space, graph: Graph, wave: Wave, node: int, here: Point, link: int) -> int:
    if graph.level.tile > 1:
        return int(graph.level.links[np.uint32(link)])
    right, up, col, row = link % 3 - 1, link // 3 - 1, int(here[0]), int(here[1])
    if link == 4 or not cell_is_free(graph.pieces, col + right, row + up):
        return -1
    there = here[0] + right, here[1] + up
    surely_free = cell_is_free(graph.pieces, col + right, row) and cell_is_free(graph.pieces, col, row + up)
    if (surely_free and space.fence.patch == 0) or core_can_slide(
        space, here[0], here[1], there[0], there[1]
    ):
        return cell_node((wave.ends[0], wave.ends[1]), there)
    return -1
