"""An any-angle route for the largest disc inside the robot, from coarse to fine."""

import math
from collections.abc import Callable, Generator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import hot_kernel, routine
from mptplan._runtime.scratch import scratch
from mptplan.planners.search_mask import EVERYWHERE, Focus
from mptplan.planners.theta_star.search import (
    CELL,
    SOURCE,
    TARGET,
    WINDOW,
    Graph,
    Wave,
    new_wave,
    position,
    spread,
    start_wave,
    wave_edges,
)
from mptplan.planners.theta_star.search import EXPANDED as WAVE_EXPANDED
from mptplan.scene.access import Entry, Point
from mptplan.scene.roadmap import Level, Roadmap
from mptplan.scene.tiles import TILE, piece_at
from mptplan.space.collision.clearance import centre_clearance
from mptplan.space.state_space import Space, core_can_slide

# Which graph mends a hop whose ends do not see each other.
CHOSEN_LEVEL, BASE_LEVEL, CELLS, NOTHING = range(4)
FOUND, NO_ROUTE, PAUSED, OUT_OF_ROOM = range(4)
# The places in `Draft.counts`.
DONE, PENDING, SEARCHING, EXPANDED, SNAGS = range(5)
# At effort 1, the tiles wanted between start and goal, and the expansions after which a level is too fine.
TILES_ACROSS = 24
EXPANSIONS = 4000
BATCH = 4000
# The longest stretch that one search of single cells covers.
LEG = WINDOW - 80


class Route(NamedTuple):
    # Cell centres from one entry to the other, each in sight of the next; none if there is no route.
    points: NDArray[np.float64]
    expanded: int
    # How often tiles were too coarse: at a corner in a cramped passage, or a hop that only cells could mend.
    snags: int
    # Reads scratch, which the next search overwrites.
    read_tree: Callable[[], NDArray[np.float64]]


class Draft(NamedTuple):
    """A route in the making.

    Its finished part grows from the front of `points`. The points still to reach are stacked at the back,
    each with the graph to search if it is out of sight.
    """

    points: NDArray[np.float64]
    counts: NDArray[np.int64]


RouteSearch = Generator[None, None, Route]


def _new_points(size: int) -> NDArray[np.float64]:
    return np.empty((size, 3))


def choose_level(roadmap: Roadmap, start: Entry, goal: Entry, effort: int = 1) -> int:
    """Return the coarsest level that has enough tiles between two entries."""
    tiles = math.hypot(goal[1] - start[1], goal[2] - start[2]) / (TILE * TILES_ACROSS * effort)
    return min(int(math.log2(max(tiles, 1.0))), len(roadmap.levels) - 1)


def find_route(
    space: Space, roadmap: Roadmap, focus: Focus, start: Entry, goal: Entry, effort: int = 1
) -> RouteSearch:
    """Search between two entries. Twice the effort uses tiles of half the size, for a shorter route."""
    level, stops = choose_level(roadmap, start, goal, effort), [(*start[1:], 0), (*goal[1:], CHOSEN_LEVEL)]
    while True:
        # A search that floods a level starts again on the next, unless that is too coarse to be of use.
        budget = EXPANSIONS * effort**2 if level + 3 < len(roadmap.levels) else math.inf
        graph = Graph(roadmap.levels[level], roadmap.pieces, focus)
        nodes = roadmap.ancestor(start[0], level), roadmap.ancestor(goal[0], level)
        if route := (yield from _search(space, roadmap, graph, nodes, stops, budget)):
            return route
        level += 1


def finish(search: RouteSearch, is_over: Callable[[], bool]) -> Route | None:
    """Run a search to its end, unless the time is over at one of its pauses."""
    try:
        while not (next(search) or is_over()):
            pass
    except StopIteration as end:
        return end.value
    return None


def refine_route(space: Space, roadmap: Roadmap, points: NDArray[np.float64]) -> RouteSearch:
    """Search a route's whole length again on single cells, which see what clutter hides from tiles."""
    along = np.r_[0, np.hypot(*np.diff(points, axis=0).T).cumsum()]
    stops = [0]
    while stops[-1] < len(points) - 1:
        stops.append(max(int(np.searchsorted(along, along[stops[-1]] + LEG)) - 1, stops[-1] + 1))
    graph = Graph(roadmap.levels[0], roadmap.pieces, EVERYWHERE)
    route = yield from _search(
        space, roadmap, graph, (0, 0), [(*points[stop], CELLS) for stop in stops], math.inf
    )
    assert route is not None, "only a budget ends a search early"
    return route


def _search(
    space: Space,
    roadmap: Roadmap,
    graph: Graph,
    nodes: tuple[int, int],
    stops: Sequence[tuple[float, ...]],
    budget: float,
) -> Generator[None, None, Route | None]:
    base, room = roadmap.levels[0], 4096 + len(stops)
    waves = scratch(new_wave, len(base.areas)), scratch(new_wave, len(base.areas), slot=1)
    while True:
        points = scratch(_new_points, room)
        points[0], points[1 - len(stops) :] = stops[0], stops[1:]
        draft = Draft(points, np.array((1, len(points) + 1 - len(stops), 0, 0, 0)))
        while (state := _advance(space, graph, base, waves, nodes, draft)) == PAUSED:
            if draft.counts[DONE] == 1 and draft.counts[EXPANDED] >= budget:
                return None
            yield
        if state != OUT_OF_ROOM:
            done, _, _, expanded, snags = draft.counts.tolist()
            found = points[: done if state == FOUND else 0, :2].copy()
            return Route(found, expanded, snags, partial(wave_edges, graph.level, waves[0]))
        room = 4 * len(points)


@hot_kernel
def _advance(
    space: Space, chosen: Graph, base: Level, waves: tuple[Wave, Wave], nodes: tuple[int, int], draft: Draft
) -> int:
    points, counts, pieces = draft.points, draft.counts, chosen.pieces
    last_expansion = counts[EXPANDED] + BATCH
    while counts[PENDING] < len(points):
        done, top = counts[DONE], counts[PENDING]
        here, there, depth = (
            (points[done - 1, 0], points[done - 1, 1]),
            (points[top, 0], points[top, 1]),
            int(points[top, 2]),
        )
        if (
            not counts[SEARCHING]
            and depth != CHOSEN_LEVEL
            and core_can_slide(space, here[0], here[1], there[0], there[1])
        ):
            points[done, 0], points[done, 1] = there
            counts[DONE], counts[PENDING] = done + 1, top + 1
            counts[SNAGS] += depth == CELLS and _is_cramped(space, there)
            continue
        if depth == NOTHING:
            return NO_ROUTE
        # A hop is mended near by, so only the first search needs the focus.
        anywhere = Focus(chosen.focus.probability, 1, 0, 0, chosen.focus.headings, 0.0)
        graph, wave, (source, target) = chosen, waves[min(depth, 1)], nodes
        if depth == BASE_LEVEL:
            graph = Graph(base, pieces, anywhere)
            source, target = (
                piece_at(pieces, int(here[0]), int(here[1])),
                piece_at(pieces, int(there[0]), int(there[1])),
            )
        elif depth == CELLS:
            graph = Graph(
                Level(1, base.tiles, base.points, base.areas, base.spans, base.links), pieces, anywhere
            )
            source = target = CELL
        if not counts[SEARCHING]:
            start_wave(wave, source, target, here, there)
            counts[SEARCHING] = 1
            counts[SNAGS] += depth == CELLS
        before = wave.state[WAVE_EXPANDED]
        arrived = spread(space, graph, wave, wave.state[TARGET], last_expansion - counts[EXPANDED])
        counts[EXPANDED] += wave.state[WAVE_EXPANDED] - before
        if not arrived:
            return PAUSED if wave.heap[0] else NO_ROUTE
        counts[SEARCHING] = 0
        if not _stack_branch(graph.level, wave, draft):
            return OUT_OF_ROOM
    return FOUND


@routine
def _is_cramped(space: Space, point: Point) -> bool:
    """Whether a point, and the cells round it, all leave the robot under a cell of room."""
    for row in range(-1, 2):
        for col in range(-1, 2):
            if (
                centre_clearance(space.obstacles.clearance, point[0] + col, point[1] + row)
                > space.shape.core_radius + 1.0
            ):
                return False
    return True


@routine
def _stack_branch(level: Level, wave: Wave, draft: Draft) -> bool:
    """Put the points that lead to the wave's target on top of that target, and return whether they fit."""
    depth = NOTHING if level.tile == 1 else CELLS if level.tile == TILE else BASE_LEVEL
    top, node = draft.counts[PENDING], wave.parents[wave.state[TARGET]]
    draft.points[top, 2] = depth
    while node != wave.state[SOURCE]:
        top -= 1
        if top <= draft.counts[DONE]:
            return False
        draft.points[top, 0], draft.points[top, 1] = position(level, wave, node)
        draft.points[top, 2], node = depth, wave.parents[node]
    draft.counts[PENDING] = top
    return True
