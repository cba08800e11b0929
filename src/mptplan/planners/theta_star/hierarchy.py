"""An any-angle route for the robot's inscribed circle, from coarse to fine.

Theta* first searches a level of the roadmap that has few tiles between the two ends. Each hop of that route
whose ends do not see each other is then searched on the finest level, and what is still blocked on single
cells. So the work depends on the route's shape, and hardly on the size of the map.
"""

import math
from collections.abc import Callable, Generator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import hot_kernel, routine
from mptplan.planners.search_mask import EVERYWHERE, SearchMask
from mptplan.planners.tally import UNLIMITED, Tally
from mptplan.planners.theta_star.search import (
    CELL_WINDOW,
    CLOSED_COUNT,
    SEARCHES,
    SOURCE,
    TARGET,
    Graph,
    Search,
    expand,
    is_closed,
    position,
    search_edges,
    start_search,
)
from mptplan.planners.theta_star.trees import SharedTrees
from mptplan.scene.access import Entry, Point
from mptplan.scene.roadmap import Level, Roadmap
from mptplan.scene.tiles import TILE, piece_at
from mptplan.space.collision.clearance import centre_clearance
from mptplan.space.state_space import Space, line_of_sight

Points = NDArray[np.float64]

# At fineness 1: the tiles wanted between start and goal, and the expansions after which a level is too fine.
TILES_ACROSS = 24
LEVEL_EXPANSIONS = 4000
# The expansions between two looks at the clock.
THETA_BATCH = 4000
# The longest hop that a search of single cells covers.
LONGEST_CELL_HOP = CELL_WINDOW - 80
# The room for new points that a pass starts with.
SPARE_POINTS = 256
NO_POINTS = np.empty((0, 2))
NO_NODES = (-1, -1)


class Route(NamedTuple):
    # Cell centres from one entry to the other, each in sight of the next; none if there is no route.
    points: Points
    # How often tiles were too coarse: at a corner in a cramped passage, or on a hop that needed single cells.
    refinements: int


class Progress(NamedTuple):
    """How far a pass over a route's hops has come."""

    hop: int
    # The points written so far.
    written: int
    # Whether the search of the present hop has begun.
    is_searching: bool
    searches: int
    expansions: int
    cramped_corners: int


RouteSearch = Generator[None, None, Route]


def choose_level(roadmap: Roadmap, start: Entry, goal: Entry, fineness: int = 1) -> int:
    """Return the coarsest level that has enough tiles between two entries."""
    tiles = math.hypot(goal[1] - start[1], goal[2] - start[2]) / (TILE * TILES_ACROSS * fineness)
    return min(int(math.log2(max(tiles, 1.0))), len(roadmap.levels) - 1)


def find_route(
    space: Space,
    roadmap: Roadmap,
    mask: SearchMask,
    start: Entry,
    goal: Entry,
    tally: Tally,
    fineness: int = 1,
    trees: SharedTrees | None = None,
) -> RouteSearch:
    """Search between two entries. Twice the fineness uses tiles of half the size, for a shorter route.

    If there are `trees`, the coarse route is a branch of one of them, and the mask is ignored.
    """
    level, ends = choose_level(roadmap, start, goal, fineness), np.array((start[1:], goal[1:]))
    with SEARCHES.borrow(len(roadmap.pieces.boards)) as search:
        while True:
            # A search that fills a level starts again on the next, unless that is too coarse to be of use.
            budget = LEVEL_EXPANSIONS * fineness**2 if level + 3 < len(roadmap.levels) else UNLIMITED
            graph = Graph(roadmap.levels[level], roadmap.pieces, mask)
            nodes = roadmap.ancestor(start[0], level), roadmap.ancestor(goal[0], level)
            searched = trees.towards(space, roadmap, level, start, goal) if trees else (space, graph, search)
            points, coarse = yield from _pass(*searched, ends, nodes, tally, budget, trees is not None)
            if tally.trees is not None:
                tally.trees.append(search_edges(graph.level, search))
            if len(points) or coarse.expansions < budget:
                break
            level += 1
        refinements = coarse.cramped_corners
        if level > 0:
            graph = Graph(roadmap.levels[0], roadmap.pieces, EVERYWHERE)
            points, fine = yield from _pass(space, graph, search, points, NO_NODES, tally)
            if not fine.searches:
                return Route(points, 0)
            refinements = fine.cramped_corners
        points, finest = yield from _pass(space, _cells(roadmap), search, points, NO_NODES, tally)
        return Route(points, refinements + finest.searches)


def refine_route(space: Space, roadmap: Roadmap, points: Points, tally: Tally) -> RouteSearch:
    """Search a route's whole length again on single cells, which show gaps in clutter that tiles hide."""
    along = np.r_[0, np.hypot(*np.diff(points, axis=0).T).cumsum()]
    kept = [0]
    while kept[-1] < len(points) - 1:
        kept.append(max(int(np.searchsorted(along, along[kept[-1]] + LONGEST_CELL_HOP)) - 1, kept[-1] + 1))
    with SEARCHES.borrow(len(roadmap.pieces.boards)) as search:
        points, progress = yield from _pass(space, _cells(roadmap), search, points[kept], NO_NODES, tally)
    return Route(points, progress.searches)


def finish(search: RouteSearch, is_over: Callable[[], bool]) -> Route | None:
    """Run a search to its end, unless the time is over at one of its pauses."""
    try:
        while not (next(search) or is_over()):
            pass
    except StopIteration as end:
        return end.value
    search.close()
    return None


def _cells(roadmap: Roadmap) -> Graph:
    return Graph(Level(1, *roadmap.levels[0][1:]), roadmap.pieces, EVERYWHERE)


def _pass(
    space: Space,
    graph: Graph,
    search: Search,
    points: Points,
    nodes: tuple[int, int],
    tally: Tally,
    budget: int = UNLIMITED,
    is_under_way: bool = False,
) -> Generator[None, None, tuple[Points, Progress]]:
    """Return a route with its blocked hops searched on a graph, or no points if a search fails."""
    progress = Progress(0, 1, is_under_way, 0, 0, 0)
    if not len(points):
        return points, progress
    repaired = np.empty((len(points) + SPARE_POINTS, 2))
    while True:
        before, batch = progress.expansions, min(THETA_BATCH, tally.room, budget - progress.expansions)
        progress = _search_hops(space, graph, search, points, nodes, repaired, progress, batch)
        tally.vertices += progress.expansions - before
        if progress.hop == len(points) - 1:
            return repaired[: progress.written], progress
        if is_closed(search, search.state[TARGET]):
            # The hop's search has arrived, but its points need more room.
            repaired = np.resize(repaired, (4 * len(repaired), 2))
        elif not (search.open_list[0] and tally.room and progress.expansions < budget):
            return NO_POINTS, progress
        yield


@hot_kernel
def _search_hops(
    space: Space,
    graph: Graph,
    search: Search,
    points: Points,
    nodes: tuple[int, int],
    repaired: Points,
    progress: Progress,
    batch: int,
) -> Progress:
    """Copy each hop that is in sight, and search the others, for up to `batch` expansions.

    If the `nodes` of the route's two ends are given, its one hop is searched in any case.
    """
    hop, written, is_searching, searches, expansions, cramped = progress
    last_expansion = expansions + batch
    repaired[0, 0], repaired[0, 1] = points[0, 0], points[0, 1]
    while hop < len(points) - 1:
        here, there = (points[hop, 0], points[hop, 1]), (points[hop + 1, 0], points[hop + 1, 1])
        if not is_searching:
            if nodes[0] < 0 and line_of_sight(space, here[0], here[1], there[0], there[1]):
                repaired[written, 0], repaired[written, 1] = there
                hop, written = hop + 1, written + 1
                continue
            ends = nodes if nodes[0] >= 0 else (_piece(graph, here), _piece(graph, there))
            start_search(graph.level, search, ends, (here, there))
            is_searching, searches = True, searches + 1
        before = search.state[CLOSED_COUNT]
        has_arrived = expand(space, graph, search, search.state[TARGET], last_expansion - expansions)
        expansions += int(search.state[CLOSED_COUNT] - before)
        if not has_arrived:
            break
        size = _branch_size(search)
        if written + size + len(points) - hop > len(repaired):
            break
        _write_branch(graph.level, search, there, repaired, written + size)
        if graph.level.tile == TILE:
            cramped += _cramped_corners(space, repaired, written, written + size)
        hop, written, is_searching = hop + 1, written + size, False
    return Progress(hop, written, is_searching, searches, expansions, cramped)


@routine
def _piece(graph: Graph, point: Point) -> int:
    return piece_at(graph.pieces, int(point[0]), int(point[1]))


@routine
def _branch_size(search: Search) -> int:
    """Return the number of hops from a finished search's source to its target."""
    size, node = 1, search.parents[search.state[TARGET]]
    while node != search.state[SOURCE]:
        size, node = size + 1, search.parents[node]
    return size


@routine
def _write_branch(level: Level, search: Search, target: Point, points: Points, stop: int) -> None:
    """Write the points that follow a finished search's source, so that they end before `stop`."""
    points[stop - 1, 0], points[stop - 1, 1] = target
    row, node = stop - 2, search.parents[search.state[TARGET]]
    while node != search.state[SOURCE]:
        points[row, 0], points[row, 1] = position(level, search, node)
        row, node = row - 1, search.parents[node]


@routine
def _cramped_corners(space: Space, points: Points, first: int, stop: int) -> int:
    """Count the free hops that end where no cell of a 3 x 3 block leaves the robot a cell of room."""
    count = 0
    for row in range(first, stop):
        x, y, most = points[row, 0], points[row, 1], 0.0
        for cell in range(9):
            most = max(most, centre_clearance(space.obstacles.clearance, x + cell % 3 - 1, y + cell // 3 - 1))
        if most <= space.shape.inradius + 1.0:
            count += line_of_sight(space, points[row - 1, 0], points[row - 1, 1], x, y)
    return count
