"""Lazy Theta* (Nash, Koenig and Tovey, 2010) on one level of the roadmap, or on single cells.

`expand`, `_set_vertex` and `_update_vertex` are the paper's main loop, SetVertex and UpdateVertex.
Departures from the paper:
- Two linked nodes of the roadmap may not see each other, yet their hop is accepted at its straight length.
  `hierarchy.py` replaces such hops by searching a finer graph.
- When the assumed parent is hidden, SetVertex tries the parents of the closed neighbours too.
- Edges are weighted by the cost field. With one, SetVertex compares all candidates even if the assumed
  parent is in sight, and UpdateVertex assumes that only the added length costs more.
- A search mask can leave nodes out.
- The main loop stops after a budget of expansions, and can go on later, even beyond the target.
- A search that is not aimed has no heuristic, so its target can be changed as it goes.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.heap import Heap, pop, push
from mptplan._runtime.jit import large_routine, routine
from mptplan._runtime.scratch import Pool
from mptplan.planners.search_mask import SearchMask, node_probability
from mptplan.scene.access import Point
from mptplan.scene.roadmap import Level
from mptplan.scene.tiles import Indices, Pieces, cell_is_free
from mptplan.space.cost_field import line_rate, rate_at
from mptplan.space.state_space import Space, line_of_sight

# A search of single cells numbers those of a square window round its two ends. This is its side.
CELL_WINDOW = 776
# The places in `Search.state`.
STAMP, SOURCE, TARGET, CLOSED_COUNT, IS_AIMED = range(5)
# The rows of `Search.points`.
SOURCE_POINT, TARGET_POINT, WINDOW_CORNER = range(3)


class Graph(NamedTuple):
    """The nodes of `level` that `mask` admits or, if the level's tile is 1, the free cells."""

    level: Level
    pieces: Pieces
    mask: SearchMask


class Search(NamedTuple):
    # A node is open if its mark equals the stamp, closed if it is one more, and otherwise unseen.
    marks: Indices
    costs: NDArray[np.float32]
    parents: Indices
    open_list: Heap
    state: NDArray[np.int64]
    # The points that stand for the source and the target, and the centre of the window's first cell.
    points: NDArray[np.float64]


def _new_search(nodes: int) -> Search:
    nodes = max(nodes, CELL_WINDOW * CELL_WINDOW)
    return Search(
        marks=np.zeros(nodes, np.int32),
        costs=np.empty(nodes, np.float32),
        parents=np.empty(nodes, np.int32),
        # A node is pushed at most once from each neighbour, and has at most eight on average.
        open_list=np.empty(8 * nodes + 2, np.int64),
        state=np.zeros(5, np.int64),
        points=np.empty((3, 2)),
    )


SEARCHES = Pool(_new_search)


def search_edges(level: Level, search: Search) -> NDArray[np.float64]:
    """Return the edge to each closed node from its parent, as rows of x, y, x, y."""
    points = level.points.astype(np.float64)
    points[search.state[[SOURCE, TARGET]]] = search.points[:WINDOW_CORNER]
    closed = np.flatnonzero(search.marks[: len(points)] == search.state[STAMP] + 1)
    return np.hstack([points[search.parents[closed]], points[closed]])


@routine
def start_search(level: Level, search: Search, nodes: tuple[int, int], ends: tuple[Point, Point]) -> None:
    """Open the source. On single cells the two `nodes` are ignored, since the `ends` name the cells."""
    if search.state[STAMP] > 2**31 - 8:
        for node in range(len(search.marks)):
            search.marks[node] = 0
        search.state[STAMP] = 0
    search.state[STAMP] += 2
    for axis in range(2):
        search.points[SOURCE_POINT, axis], search.points[TARGET_POINT, axis] = ends[0][axis], ends[1][axis]
        search.points[WINDOW_CORNER, axis] = (ends[0][axis] + ends[1][axis] - CELL_WINDOW) // 2 + 0.5
    source, target = (_cell_node(search, ends[0]), _cell_node(search, ends[1])) if level.tile == 1 else nodes
    search.state[SOURCE], search.state[TARGET], search.state[CLOSED_COUNT] = source, target, 0
    search.marks[source], search.costs[source], search.parents[source] = search.state[STAMP], 0.0, source
    search.open_list[0], search.state[IS_AIMED] = 0, 1
    push(search.open_list, 0.0, source)


@large_routine
def expand(space: Space, graph: Graph, search: Search, wanted: int, budget: int) -> bool:
    """Expand up to `budget` more nodes, and return whether `wanted` is closed."""
    level = graph.level
    while budget > 0 and search.open_list[0] > 0 and not is_closed(search, wanted):
        node = pop(search.open_list)
        if is_closed(search, node):
            continue
        budget -= 1
        here = position(level, search, node)
        _set_vertex(space, graph, search, node, here)
        search.marks[node] = search.state[STAMP] + 1
        search.state[CLOSED_COUNT] += 1
        origin = position(level, search, search.parents[node])
        behind, rate = separation(origin, here), rate_at(space.cost_field, here[0], here[1])
        first, stop = _link_span(level, node)
        for link in range(first, stop):
            other = _neighbour(space, graph, search, here, link)
            if other >= 0 and not is_closed(search, other):
                _update_vertex(space, graph, search, node, other, origin, behind, rate)
    return is_closed(search, wanted)


@routine
def _set_vertex(space: Space, graph: Graph, search: Search, node: int, here: Point) -> None:
    """Check the line of sight that `_update_vertex` assumed, and choose another parent if it fails."""
    if node != search.state[SOURCE]:
        parent = int(search.parents[node])
        cost = _cost_in_sight(space, graph.level, search, parent, here)
        if cost == math.inf or not space.cost_field.is_uniform:
            parent, cost = _best_parent(space, graph, search, node, here, cost)
        search.parents[node], search.costs[node] = parent, cost


@routine
def _update_vertex(
    space: Space,
    graph: Graph,
    search: Search,
    node: int,
    other: int,
    origin: Point,
    behind: float,
    rate: float,
) -> None:
    """Assume that a node's parent, which is at `origin` and `behind` it, sees its neighbour too."""
    there, stamp = position(graph.level, search, other), search.state[STAMP]
    extra = separation(origin, there) - behind
    cost = search.costs[node] + extra * min(rate, rate_at(space.cost_field, there[0], there[1]))
    if cost < search.costs[other] - 1e-3 if search.marks[other] == stamp else _admits(graph, search, other):
        search.marks[other], search.costs[other], search.parents[other] = stamp, cost, search.parents[node]
        ahead = search.state[IS_AIMED] * separation(there, _point(search, TARGET_POINT))
        push(search.open_list, cost + ahead, other)


@large_routine
def _best_parent(
    space: Space, graph: Graph, search: Search, node: int, here: Point, best: float
) -> tuple[int, float]:
    """Return the best parent, and its cost, among the present one, closed neighbours and their parents."""
    level, rate = graph.level, rate_at(space.cost_field, here[0], here[1])
    parent = assumed = int(search.parents[node])
    first, stop = _link_span(level, node)
    for link in range(first, stop):
        other = _neighbour(space, graph, search, here, link)
        if other < 0 or not is_closed(search, other):
            continue
        there, beyond = position(level, search, other), int(search.parents[other])
        mean_rate = 0.5 * (rate + rate_at(space.cost_field, there[0], there[1]))
        cost = search.costs[other] + mean_rate * separation(here, there)
        if cost < best:
            parent, best = other, cost
        if (
            beyond != assumed
            and search.costs[beyond] + separation(here, position(level, search, beyond)) < best
        ):
            cost = _cost_in_sight(space, level, search, beyond, here)
            if cost < best:
                parent, best = beyond, cost
    return parent, best


@routine
def _cost_in_sight(space: Space, level: Level, search: Search, parent: int, here: Point) -> float:
    """Return the cost of a point by way of a straight line from a parent, or infinity if that is hidden."""
    origin, field = position(level, search, parent), space.cost_field
    if not line_of_sight(space, here[0], here[1], origin[0], origin[1]):
        return math.inf
    spacing = max(0.25 * level.tile, 1.0)
    rate = 1.0 if field.is_uniform else line_rate(field, here[0], here[1], origin[0], origin[1], spacing)
    return search.costs[parent] + rate * separation(origin, here)


@routine
def is_closed(search: Search, node: int) -> bool:
    return search.marks[np.uint32(node)] == search.state[STAMP] + 1


@routine
def separation(a: Point, b: Point) -> float:
    return math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2)


@routine
def position(level: Level, search: Search, node: int) -> Point:
    if level.tile == 1:
        row, col = divmod(np.uint32(node), np.uint32(CELL_WINDOW))
        return search.points[WINDOW_CORNER, 0] + col, search.points[WINDOW_CORNER, 1] + row
    if node == search.state[SOURCE]:
        return _point(search, SOURCE_POINT)
    if node == search.state[TARGET]:
        return _point(search, TARGET_POINT)
    return float(level.points[np.uint32(node), 0]), float(level.points[np.uint32(node), 1])


@routine
def _point(search: Search, row: int) -> Point:
    return search.points[row, 0], search.points[row, 1]


@routine
def _cell_node(search: Search, point: Point) -> int:
    """Return the number of a cell centre, or -1 if it lies on or beyond the window's edge."""
    corner = _point(search, WINDOW_CORNER)
    col, row = int(point[0] - corner[0]), int(point[1] - corner[1])
    return row * CELL_WINDOW + col if 0 < col < CELL_WINDOW - 1 and 0 < row < CELL_WINDOW - 1 else -1


@routine
def _admits(graph: Graph, search: Search, node: int) -> bool:
    if graph.mask.threshold == 0.0 or graph.level.tile == 1 or node == search.state[TARGET]:
        return True
    return node_probability(graph.mask, graph.level, node) >= graph.mask.threshold


@routine
def _link_span(level: Level, node: int) -> tuple[int, int]:
    return (0, 9) if level.tile == 1 else (int(level.spans[node, 0]), int(level.spans[node, 1]))


@routine
def _neighbour(space: Space, graph: Graph, search: Search, here: Point, link: int) -> int:
    """Return the node at the end of a link, or -1. A cell's links are the places of a 3 x 3 block."""
    if graph.level.tile > 1:
        return int(graph.level.links[np.uint32(link)])
    right, up, col, row = link % 3 - 1, link // 3 - 1, int(here[0]), int(here[1])
    if link == 4 or not cell_is_free(graph.pieces, col + right, row + up):
        return -1
    there = here[0] + right, here[1] + up
    surely_free = cell_is_free(graph.pieces, col + right, row) and cell_is_free(graph.pieces, col, row + up)
    if (surely_free and space.constraint.patch == 0) or line_of_sight(
        space, here[0], here[1], there[0], there[1]
    ):
        return _cell_node(search, there)
    return -1
