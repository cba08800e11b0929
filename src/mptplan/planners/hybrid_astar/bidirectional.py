"""One run of Hybrid A*: two trees that take turns, and the rule for when to stop."""

import math
from collections.abc import Generator
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from mptplan.geometry.segments import COLUMNS, Path
from mptplan.planners.hybrid_astar.estimate import Routes
from mptplan.planners.hybrid_astar.primitives import lattice_for
from mptplan.planners.hybrid_astar.routing import Routing, nodes_of_pieces
from mptplan.planners.hybrid_astar.search import (
    FROM_START,
    NEAR_GOAL,
    Connection,
    SearchDirection,
    grow,
    open_routes,
    write_path,
)
from mptplan.planners.hybrid_astar.shuffle import SHUFFLE_STATES
from mptplan.planners.hybrid_astar.tree import (
    FIRST_CAPACITY,
    NO_TREE,
    STATE_COUNT,
    STATE_TREES,
    StateTree,
    clear,
    edges_of,
    grown_tree,
)
from mptplan.planners.problem import Problem, Steps
from mptplan.planners.search_mask import SearchMask
from mptplan.planners.theta_star.search import SEARCHES, TARGET, Graph, is_closed
from mptplan.scene.tiles import TILE
from mptplan.space.state_space import Space
from mptplan.space.steering import EDGE_SEGMENTS

# The fewest and the most states that are added between two looks at the clock.
SMALLEST_GROWTH, LARGEST_GROWTH = SHUFFLE_STATES, 256
# The first turn adds this many states for each step along the route.
FIRST_TURN = 1.2
# Even in open space, a search makes about so many states for each step between the ends.
STATES_PER_STEP = 2.0
# The routes are searched on tiles of which about so many lie between the ends, of one to so many steps.
TILES_APART, COARSEST_TILE = 16, 3
# The states after which a path that ends within tolerance will do.
NEAR_ENOUGH = 20_000
# After the first path, the search goes on for a share of its work so far, and for more states the larger
# the share of the cost that might still be saved: about 200 for 30%, and the most from 50% on.
EXTRA_SHARE, EXTRA_STATES, MOST_EXTRA_STATES = 0.5, 2000, 1000


class SearchSettings(NamedTuple):
    routing: Routing
    mask: SearchMask
    weight: float
    # The most states of one tree, and the states after which a search without a path gives up.
    most_states: int
    patience: float = math.inf
    step_scale: float = 1.0
    ends_at_first_path: bool = False
    # The states after which it gives up if only another search has a path.
    rival_states: float = 1500
    # The most states that the promise of a cheaper path can add.
    most_extra: float = MOST_EXTRA_STATES


class BidirectionalSearch:
    """One search from both ends. The costs that it goes by may differ from the problem's."""

    def __init__(self, problem: Problem, space: Space, settings: SearchSettings) -> None:
        self._problem, self._space, self._settings = problem, space, settings
        if settings.routing.scene is not problem.query.scene:
            self._space = space._replace(
                shape=space.shape._replace(inradius=settings.routing.scene.shape.inradius)
            )
        longest = max(problem.query.scene.blocked.shape) / 16
        self._lattice = lattice_for(
            space.motion, space.shape.circumradius, space.shape.inradius, longest, settings.step_scale
        )
        edges = np.zeros((1 + EDGE_SEGMENTS, COLUMNS))
        self._connection = Connection(
            np.full(1, math.inf),
            np.full(3, -1),
            problem.query.goal,
            problem.gears[1],
            problem.goal,
            edges[:1],
            edges[1:],
        )
        self._directions: list[SearchDirection] = []
        self.states = 0
        self._steps_apart = math.dist(problem.query.start[:2], problem.query.goal[:2]) / self._lattice.step
        # The cost of the cheapest path that the open lists still promise.
        self.promised_cost = 0.0
        # The path that the search ended with. Without `has_path`, it only ends within the goal's tolerances.
        self.path: Path | None = None

    @property
    def has_path(self) -> bool:
        return self._connection.states.item(FROM_START) >= 0

    def exceeds(self, states: float) -> bool:
        """Whether the search has made so many more states than it would in open space."""
        return self.states > states + STATES_PER_STEP * self._steps_apart

    def run(self) -> Steps:
        """Search until more is unlikely to pay. The problem keeps the path, as it is, if it is the best."""
        problem = self._problem
        with ExitStack() as memory:
            try:
                yield from self._grow(memory)
            finally:
                if problem.tally.trees is not None:
                    problem.tally.trees += (edges_of(direction.tree) for direction in self._directions)
            self.path = self._path() if self._connection.states.max() >= 0 else None
            self._directions.clear()
        if self.path is not None:
            problem.consider(self.path, self.has_path)

    def _open(self, sign: float, memory: ExitStack) -> Generator[None, None, SearchDirection]:
        """Return the search from one end, once the routes from the other end have reached it."""
        query, (scene, entries) = self._problem.query, self._settings.routing
        roadmap = scene.roadmap
        # Tiles are about a step wide, and wider on a long way, where routes would take most of the time.
        steps = min(max(self._steps_apart / TILES_APART, 1.0), COARSEST_TILE / self._settings.step_scale)
        tile = steps * self._lattice.step
        level = min(max(round(math.log2(tile / TILE)), 0), len(roadmap.levels) - 1)
        nodes = nodes_of_pieces(scene, level)
        search = memory.enter_context(SEARCHES.borrow(len(roadmap.pieces.boards)))
        routes = Routes(search, Graph(roadmap.levels[level], roadmap.pieces, self._settings.mask), nodes)
        near, far = entries[:: int(sign)]
        ends = (
            (nodes.item(far[0]), nodes.item(near[0])),
            (far[1:], near[1:]),
            query.goal if sign > 0 else query.start,
        )
        is_open, arrival = open_routes(self._space, routes, *ends, sign, True)
        while not is_open:
            yield
            is_open, arrival = open_routes(self._space, routes, *ends, sign, False)
        clear(tree := memory.enter_context(STATE_TREES.borrow(FIRST_CAPACITY)))
        return SearchDirection(sign, self._settings.weight, routes, tree, arrival)

    def _grow(self, memory: ExitStack) -> Steps:
        """Let the two directions take turns. The second begins only if the first needs another turn."""
        problem, connection, priorities = self._problem, self._connection, [0.0, 0.0]
        # The goal's tree begins at a few poses, so the start's may reach others after that has run out.
        has_other_goals = problem.goal.tolerance or math.isnan(problem.query.goal[2])
        side, first_path, patience = 0, math.inf, self._settings.patience
        while problem.tally.room > 0 and (self.states < patience or first_path < math.inf):
            if side == len(self._directions):
                self._directions.append((yield from self._open(1.0 - 2 * side, memory)))
            tree = self._directions[side].tree
            if tree.counts.item(STATE_COUNT) + LARGEST_GROWTH > len(tree.states):
                if len(tree.states) >= self._settings.most_states:
                    return
                self._directions[side] = self._directions[side]._replace(
                    tree=(yield from grown_tree(tree, self._settings.most_states))
                )
            priorities[side] = self._take_turn(side)
            if priorities[0] == math.inf or (priorities[1] == math.inf and not has_other_goals):
                return
            self.promised_cost = max(filter(math.isfinite, priorities))
            cost = min(connection.cost.item(), problem.cost if problem.exact else math.inf)
            if is_first_path := self.has_path and first_path == math.inf:
                first_path = self.states
            if cost < math.inf and self._has_done_enough(first_path, 1 - self.promised_cost / cost):
                return
            # A path is in hand at once, in case the clock ends the search.
            if is_first_path:
                problem.consider(self._path())
            elif problem.path is None and connection.states.item(NEAR_GOAL) >= 0:
                problem.consider(self._path(), exact=False)
                patience = min(patience, NEAR_ENOUGH)
            side = 1 - side if priorities[1] < math.inf else 0
            yield

    def _has_done_enough(self, first_path: float, saving: float) -> bool:
        """`saving` is the share of the cost that the open lists still promise to save."""
        if not self.has_path:
            return self.exceeds(self._settings.rival_states)
        if self._settings.ends_at_first_path or saving <= 0:
            return True
        extra = min(EXTRA_STATES * saving**2 * (1 + 20 * saving**4), self._settings.most_extra)
        return self.states > (1 + EXTRA_SHARE) * first_path + extra

    def _take_turn(self, side: int) -> float:
        """Grow one tree by a batch, and return the best priority left in it."""
        problem, direction = self._problem, self._directions[side]
        before, root = (
            direction.tree.counts.item(STATE_COUNT),
            (problem.query.start, problem.query.goal)[side],
        )
        routes, steps = direction.routes.search, 0.0
        # The first turn is long enough to follow the route, if nothing is in the way.
        if not self.states and is_closed(routes, node := routes.state.item(TARGET)):
            steps = FIRST_TURN * routes.costs.item(node) / self._lattice.step
        batch = int(min(SMALLEST_GROWTH + self.states // 8 + steps, LARGEST_GROWTH, problem.tally.room))
        other = self._trees()[1 - side]
        priority = grow(
            self._space, self._lattice, direction, other, self._connection, root, problem.gears[side], batch
        )
        added = direction.tree.counts.item(STATE_COUNT) - before
        self.states += added
        problem.tally.vertices += added
        return priority

    def _trees(self) -> tuple[StateTree, StateTree]:
        return self._directions[0].tree, self._directions[1].tree if len(self._directions) > 1 else NO_TREE

    def _path(self) -> Path:
        count = -LARGEST_GROWTH
        while count < 0:
            path = np.empty((-count, COLUMNS))
            count = write_path(self._space.motion, *self._trees(), self._connection, path)
        return path[:count]
