"""Lazy Theta* (Nash, Koenig and Tovey, 2010) on one level of the roadmap, or on single cells.

It departs from the paper in one way: two linked nodes may not see each other, yet their hop is accepted
at its straight length. A finer search replaces such hops afterwards.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.heap import Heap, pop, push
from mptplan._runtime.jit import large_routine, routine
from mptplan.planners.search_mask import Focus, node_probability
from mptplan.scene.access import Point
from mptplan.scene.roadmap import Level
from mptplan.scene.tiles import Indices, Pieces, cell_is_free
from mptplan.space.cost_field import line_rate, rate_at
from mptplan.space.state_space import Space, core_can_slide

# A search of single cells numbers those of a window round its two ends.
WINDOW = 776
CELL = -1
STAMP, SOURCE, TARGET, EXPANDED = range(4)
CORNER = 4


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
    # The points that stand for the source and the target, then the window's first cell centre.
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
        ends=np.empty(6),
    )


def wave_edges(level: Level, wave: Wave) -> NDArray[np.float64]:
    """Return the edge to each closed node from its parent, as rows of x, y, x, y."""
    points = level.points.astype(np.float64)
    points[wave.state[[SOURCE, TARGET]]] = wave.ends[:CORNER].reshape(2, 2)
    closed = np.flatnonzero(wave.marks[: len(points)] == wave.state[STAMP] + 1)
    return np.hstack([points[wave.parents[closed]], points[closed]])


@routine
def cell_node(wave: Wave, point: Point) -> int:
    """Return the number of a cell centre, or -1 if it lies beyond the rim of the wave's window."""
    col, row = int(point[0] - wave.ends[CORNER]), int(point[1] - wave.ends[CORNER + 1])
    return row * WINDOW + col if 0 < col < WINDOW - 1 and 0 < row < WINDOW - 1 else -1


@routine
def position(level: Level, wave: Wave, node: int) -> Point:
    if level.tile == 1:
        row, col = divmod(np.uint32(node), np.uint32(WINDOW))
        return wave.ends[CORNER] + col, wave.ends[CORNER + 1] + row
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
    """For a search of single cells, give CELL as the source and the target."""
    if wave.state[STAMP] > 2**31 - 8:
        for node in range(len(wave.marks)):
            wave.marks[node] = 0
        wave.state[STAMP] = 0
    wave.state[STAMP] += 2
    for axis in range(2):
        wave.ends[CORNER + axis] = (source_point[axis] + target_point[axis] - WINDOW) // 2 + 0.5
    if source == CELL:
        source, target = cell_node(wave, source_point), cell_node(wave, target_point)
    wave.state[SOURCE], wave.state[TARGET], wave.state[EXPANDED] = source, target, 0
    wave.ends[0], wave.ends[1], wave.ends[2], wave.ends[3] = source_point + target_point
    wave.marks[source], wave.costs[source], wave.parents[source] = wave.state[STAMP], 0.0, source
    wave.heap[0] = 0
    push(wave.heap, 0.0, source)


@large_routine
def spread(space: Space, graph: Graph, wave: Wave, wanted: int, budget: int) -> bool:
    """Expand up to `budget` more nodes, and return whether `wanted` is closed. It can be called again."""
    level, stamp, target = graph.level, wave.state[STAMP], (wave.ends[2], wave.ends[3])
    while budget > 0 and wave.heap[0] > 0 and not is_closed(wave, wanted):
        node = pop(wave.heap)
        if is_closed(wave, node):
            continue
        budget -= 1
        wave.state[EXPANDED] += 1
        here, parent = position(level, wave, node), wave.parents[node]
        if node != wave.state[SOURCE]:
            cost = _cost_in_sight(space, level, wave, parent, here)
            # With prices, even a parent in sight may lose to a neighbour.
            if cost == math.inf or space.prices.size:
                parent, cost = _choose_parent(space, graph, wave, node, here, cost)
            wave.parents[node], wave.costs[node] = parent, cost
        wave.marks[node] = stamp + 1
        origin, rate = position(level, wave, parent), rate_at(space.prices, here[0], here[1])
        behind = distance(origin, here)
        first, stop = _link_span(level, node)
        for link in range(first, stop):
            other = _neighbour(space, graph, wave, node, here, link)
            if other < 0 or is_closed(wave, other):
                continue
            there = position(level, wave, other)
            # Hope that the parent sees the neighbour too, and that only the extra length costs more.
            extra = distance(origin, there) - behind
            cost = wave.costs[node] + extra * min(rate, rate_at(space.prices, there[0], there[1]))
            if cost < wave.costs[other] - 1e-3 if wave.marks[other] == stamp else _admits(graph, wave, other):
                wave.marks[other], wave.costs[other], wave.parents[other] = stamp, cost, parent
                push(wave.heap, cost + distance(there, target), other)
    return is_closed(wave, wanted)


@routine
def _cost_in_sight(space: Space, level: Level, wave: Wave, parent: int, here: Point) -> float:
    """Return the cost of a point by way of a straight line from a parent, or infinity if that is hidden."""
    origin = position(level, wave, parent)
    if not core_can_slide(space, here[0], here[1], origin[0], origin[1]):
        return math.inf
    spacing = max(0.25 * level.tile, 1.0)
    rate = (
        line_rate(space.prices, here[0], here[1], origin[0], origin[1], spacing) if space.prices.size else 1.0
    )
    return wave.costs[parent] + rate * distance(origin, here)


@large_routine
def _choose_parent(
    space: Space, graph: Graph, wave: Wave, node: int, here: Point, best: float
) -> tuple[int, float]:
    """Return the best parent, and its cost, among the present one, closed neighbours and their parents."""
    level, rate = graph.level, rate_at(space.prices, here[0], here[1])
    parent = tried = wave.parents[node]
    first, stop = _link_span(level, node)
    for link in range(first, stop):
        other = _neighbour(space, graph, wave, node, here, link)
        if other < 0 or not is_closed(wave, other):
            continue
        there, elder = position(level, wave, other), wave.parents[other]
        cost = wave.costs[other] + 0.5 * (rate + rate_at(space.prices, there[0], there[1])) * distance(
            here, there
        )
        if cost < best:
            parent, best = other, cost
        if elder != tried and wave.costs[elder] + distance(here, position(level, wave, elder)) < best:
            cost = _cost_in_sight(space, level, wave, elder, here)
            if cost < best:
                parent, best = elder, cost
    return parent, best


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
        return cell_node(wave, there)
    return -1
