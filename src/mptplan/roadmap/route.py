"""An any-angle route for the largest disc inside the robot, from coarse to fine."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan.jit import kernel
from mptplan.roadmap.access import Entry
from mptplan.roadmap.focus import Focus
from mptplan.roadmap.pyramid import Level, Roadmap
from mptplan.roadmap.tiles import TILE, Pieces, piece_at
from mptplan.roadmap.wave import (
    EXPANDED,
    Graph,
    Wave,
    cell_node,
    is_closed,
    new_wave,
    position,
    spread,
    start_wave,
    wave_edges,
)
from mptplan.scratch import scratch
from mptplan.space import Space, core_can_slide

# Which graph mends a hop whose ends do not see each other.
CHOSEN_LEVEL, BASE_LEVEL, CELLS, NOTHING = range(4)
NO_ROUTE, OVER_BUDGET, OUT_OF_ROOM = 0, -1, -2
# At effort 1, the tiles wanted between start and goal, and the expansions after which a coarser level is used.
TILES_ACROSS = 24
EXPANSIONS = 4000


class Route(NamedTuple):
    """A view of scratch, which the next search overwrites."""

    # Cell centres from one entry to the other, each in sight of the next; none if there is no route.
    points: NDArray[np.float64]
    expanded: int
    read_tree: Callable[[], NDArray[np.float64]]


def _new_points(size: int) -> NDArray[np.float64]:
    return np.empty((size, 3))


def choose_level(roadmap: Roadmap, start: Entry, goal: Entry, effort: int = 1) -> int:
    """Return the coarsest level that has enough tiles between two entries."""
    tiles = math.hypot(goal[1] - start[1], goal[2] - start[2]) / (TILE * TILES_ACROSS * effort)
    return min(int(math.log2(max(tiles, 1.0))), len(roadmap.levels) - 1)


def find_route(
    space: Space, roadmap: Roadmap, focus: Focus, start: Entry, goal: Entry, effort: int = 1
) -> Route:
    """Search between two entries. Twice the effort uses tiles of half the size, for a shorter route."""
    base, level, room, expanded = roadmap.levels[0], choose_level(roadmap, start, goal, effort), 4096, 0
    waves = scratch(new_wave, len(base.areas)), scratch(new_wave, len(base.areas), slot=1)
    while True:
        points = scratch(_new_points, room)
        source, target = roadmap.ancestor(start[0], level), roadmap.ancestor(goal[0], level)
        # The last levels are too coarse to save anything.
        budget = EXPANSIONS * effort**2 if level + 3 < len(roadmap.levels) else 2**31
        count, work = _find_route(
            space,
            Graph(roadmap.levels[level], roadmap.pieces, focus),
            base,
            waves,
            (source, start[1], start[2]),
            (target, goal[1], goal[2]),
            budget,
            points,
        )
        expanded += work
        if count == OVER_BUDGET:
            level += 1
        elif count == OUT_OF_ROOM:
            room = 4 * len(points)
        else:
            return Route(points[:count], expanded, partial(wave_edges, roadmap.levels[level], waves[0]))


@kernel
def _find_route(
    space: Space,
    chosen: Graph,
    base: Level,
    waves: tuple[Wave, Wave],
    start: Entry,
    goal: Entry,
    budget: int,
    points: NDArray[np.float64],
) -> tuple[int, int]:
    """Return the route's point count, or why there is none, and the number of expansions.

    The finished route grows from the front of `points`. Those still to reach are stacked at the back, each
    with the graph that is to be searched if it is out of sight.
    """
    pieces: Pieces = chosen.pieces
    here, done, pending, expanded = (start[1], start[2]), 1, len(points) - 1, 0
    points[0, 0], points[0, 1] = here
    start_wave(waves[0], start[0], goal[0], here, (goal[1], goal[2]))
    points[pending, 0], points[pending, 1], points[pending, 2] = goal[1], goal[2], CHOSEN_LEVEL
    while pending < len(points):
        there, depth = (points[pending, 0], points[pending, 1]), int(points[pending, 2])
        pending += 1
        if core_can_slide(space, here[0], here[1], there[0], there[1]):
            points[done, 0], points[done, 1] = here = there
            done += 1
            continue
        if depth == CHOSEN_LEVEL:
            level, source, target = chosen.level, start[0], goal[0]
        elif depth == BASE_LEVEL:
            level = base
            source, target = (
                piece_at(pieces, int(here[0]), int(here[1])),
                piece_at(pieces, int(there[0]), int(there[1])),
            )
        else:
            level = Level(1, base.tiles, base.points, base.areas, base.spans, base.links)
            source, target = cell_node(here, here), cell_node(here, there)
        if depth == NOTHING or target < 0:
            return NO_ROUTE, expanded
        wave = waves[min(depth, 1)]
        # A hop is mended near by, so only the first search needs a focus and a budget.
        focus = chosen.focus
        if depth != CHOSEN_LEVEL:
            start_wave(wave, source, target, here, there)
            focus, budget = Focus(focus.probability, 1, 0, 0, focus.headings, 0.0), 2**31
        spread(space, Graph(level, pieces, focus), wave, target, budget)
        expanded += wave.state[EXPANDED]
        if not is_closed(wave, target):
            return OVER_BUDGET if wave.heap[0] else NO_ROUTE, expanded
        depth = NOTHING if level.tile == 1 else CELLS if level.tile == TILE else BASE_LEVEL
        node = target
        while True:
            pending -= 1
            if pending <= done:
                return OUT_OF_ROOM, expanded
            points[pending, 0], points[pending, 1], points[pending, 2] = there[0], there[1], depth
            node = int(wave.parents[node])
            if node == source:
                break
            there = position(level, wave, node)
    return done, expanded
