"""Hybrid A* (Dolgov, Thrun, Montemerlo and Diebel, 2008), for cars and for footprints.

Departures from the paper:
- It searches from both ends, and the analytic expansion also joins the two trees. So a tight goal is as easy
  as a tight start.
- Bins come in several sizes, each with its own open list, as in Multi-Resolution A* (Du, Islam and Likhachev,
  2020). A move whose bin is taken waits for a finer one. So the search refines itself only where it is stuck.
- A move is checked for collisions only when it is popped. A blocked one is driven until contact, or half way.
- Besides the fixed primitives, some steer for the next corner of the route round the obstacles.
- The estimate adds turning and penalties to that route's cost (see `estimate.py`), and is weighted.
- It goes on after the first path for as long as that is likely to pay.
- If the costs make a first path slow to find, a second search that ignores them takes turns with the first.
- The path is shortened by `postprocess/`, not smoothed by gradient descent.
"""

import math
import weakref
from collections.abc import Generator
from contextlib import ExitStack, closing
from itertools import islice

import numpy as np

from mptplan.geometry.sampling import merge_segments
from mptplan.geometry.segments import COLUMNS, DISTANCE, TURN, Path
from mptplan.planners.hybrid_astar.estimate import Routes
from mptplan.planners.hybrid_astar.primitives import lattice_for
from mptplan.planners.hybrid_astar.search import (
    FROM_GOAL,
    FROM_START,
    NEAR_GOAL,
    Connection,
    SearchDirection,
    grow,
    open_routes,
)
from mptplan.planners.hybrid_astar.tree import (
    FIRST_CAPACITY,
    GEAR,
    PARENT_STATE,
    STATE_COUNT,
    STATE_TREES,
    branch_path,
    clear,
    grown_tree,
)
from mptplan.planners.problem import Problem, Steps
from mptplan.planners.sampling.tree import tree_edges
from mptplan.planners.search_mask import EVERYWHERE, SearchMask
from mptplan.planners.theta_star.search import SEARCHES, Graph
from mptplan.scene.scene import Scene
from mptplan.scene.tiles import TILE, Indices
from mptplan.space.cost_field import UNIFORM_COST
from mptplan.space.state_space import Space, join_directly
from mptplan.space.steering import EDGE_SEGMENTS

# The most states of one tree, and of one that has a search without costs beside it.
MOST_STATES, MOST_STATES_WITH_COSTS = 64 * FIRST_CAPACITY, 16 * FIRST_CAPACITY
# The fewest and the most states that are added between two looks at the clock.
SMALLEST_GROWTH, LARGEST_GROWTH = 48, 256
# The estimate's weight in each round. Later rounds run only while a target length is unmet.
ESTIMATE_WEIGHTS = (1.2, 1.1, 1.0)
# The search looks wherever the guide gives this probability or more.
HYBRID_THRESHOLD = 0.25
# The states after which the search gives up on a region, and after which a path within tolerance will do.
TRUSTED_STATES, NEAR_ENOUGH = 4000, 20_000
# The pauses that the search has to itself, before one without costs joins it.
PAUSES_ALONE = 24
# After the first path, the search goes on for a share of its work so far, plus so many states times the
# square of the share of the cost that might still be saved.
EXTRA_SHARE, EXTRA_STATES = 0.5, 60_000

_NODES: weakref.WeakKeyDictionary[Scene, tuple[int, Indices]] = weakref.WeakKeyDictionary()


def hybrid_astar(problem: Problem) -> Steps:
    query = problem.query
    if not query.scene.roadmap.joins(query.start_entry, query.goal_entry):
        return
    if problem.region is not None:
        patience = TRUSTED_STATES if problem.explore else math.inf
        yield from _round(problem, problem.mask(HYBRID_THRESHOLD), ESTIMATE_WEIGHTS[0], patience)
    is_settled = problem.path is not None and not problem.may_be_misled
    for weight in ESTIMATE_WEIGHTS[1:] if is_settled else ESTIMATE_WEIGHTS:
        if problem.satisfied and weight != ESTIMATE_WEIGHTS[0]:
            return
        yield from _round(problem, EVERYWHERE if problem.explore else problem.mask(), weight, math.inf)
        if problem.path is None:
            return


def _round(problem: Problem, mask: SearchMask, weight: float, patience: float) -> Steps:
    """Search under the true costs. While that finds no path, search without them too."""
    space, motion = problem.space, problem.space.motion
    if space.cost_field.is_uniform and not (
        motion.reverse_penalty or motion.cusp_penalty or motion.pivot_penalty
    ):
        yield from _Search(problem, space, mask, weight).run(patience, MOST_STATES)
        return
    with closing(_Search(problem, space, mask, weight).run(patience, MOST_STATES_WITH_COSTS)) as search:
        yield from islice(search, PAUSES_ALONE)
        if problem.path is None:
            motion = motion._replace(reverse_penalty=0.0, cusp_penalty=0.0, pivot_penalty=0.0, arc_radius=0.0)
            plain = _Search(problem, space._replace(motion=motion, cost_field=UNIFORM_COST), mask, weight)
            with closing(plain.run(patience, MOST_STATES)) as companion:
                for _ in companion:
                    if plain.has_path:
                        yield
                    elif problem.path is None or not problem.exact:
                        yield
                        yield from islice(search, 1)
                    else:
                        break
        yield from search


class _Search:
    """One search from both ends. It offers its paths to the problem, whose costs may differ from its own."""

    def __init__(self, problem: Problem, space: Space, mask: SearchMask, weight: float) -> None:
        self._problem, self._space, self._mask, self._weight = problem, space, mask, weight
        longest = max(problem.query.scene.blocked.shape) / 16
        self._lattice = lattice_for(space.motion, space.shape.circumradius, space.shape.inradius, longest)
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

    @property
    def has_path(self) -> bool:
        return self._connection.states.item(FROM_START) >= 0

    def run(self, patience: float, most_states: int) -> Steps:
        """Search until more is unlikely to pay, or until `patience` states have found no path."""
        problem = self._problem
        with ExitStack() as memory:
            for sign in (1.0, -1.0):
                self._directions.append((yield from self._open(sign, memory)))
            try:
                yield from self._grow(patience, most_states)
            finally:
                if problem.tally.trees is not None:
                    for _, _, _, tree, _ in self._directions:
                        problem.tally.trees.append(
                            tree_edges(tree.states, tree.links[: tree.counts[STATE_COUNT], PARENT_STATE])
                        )
            is_near = self._connection.states.item(NEAR_GOAL) >= 0
            path = self._joined_path() if self.has_path else self._path_to_near() if is_near else None
            self._directions.clear()
        if path is not None:
            yield from problem.offer(path, self.has_path)

    def _open(self, sign: float, memory: ExitStack) -> Generator[None, None, SearchDirection]:
        """Return the search from one end, once the routes from the other end have reached it."""
        query, roadmap = self._problem.query, self._problem.query.scene.roadmap
        level, nodes = _route_nodes(query.scene, self._lattice.step)
        search = memory.enter_context(SEARCHES.borrow(len(roadmap.pieces.boards)))
        routes = Routes(search, Graph(roadmap.levels[level], roadmap.pieces, self._mask), nodes)
        near, far = (query.start_entry, query.goal_entry)[:: int(sign)]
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
        return SearchDirection(sign, self._weight, routes, tree, arrival)

    def _grow(self, patience: float, most_states: int) -> Steps:
        problem, connection, directions, tally = (
            self._problem,
            self._connection,
            self._directions,
            self._problem.tally,
        )
        roots, priorities = (problem.query.start, problem.query.goal), [0.0, 0.0]
        # The goal's tree begins at a few poses, so the start's may reach others after that has run out.
        has_other_goals = problem.goal.tolerance or math.isnan(problem.query.goal[2])
        states, first_path, side = 0, math.inf, 0
        while tally.room > 0 and (states < patience or first_path < math.inf):
            direction, batch = (
                directions[side],
                min(SMALLEST_GROWTH + states // 16, LARGEST_GROWTH, tally.room),
            )
            before = direction.tree.counts.item(STATE_COUNT)
            if before + batch > len(direction.tree.states):
                if before + batch > most_states:
                    return
                direction = directions[side] = direction._replace(
                    tree=(yield from grown_tree(direction.tree))
                )
            had_path, was_near = self.has_path, connection.states.item(NEAR_GOAL) >= 0
            other, gear = directions[1 - side].tree, problem.gears[side]
            priorities[side] = grow(
                self._space, self._lattice, direction, other, connection, roots[side], gear, batch
            )
            added = direction.tree.counts.item(STATE_COUNT) - before
            states, tally.vertices = states + added, tally.vertices + added
            if self.has_path and not had_path:
                # The path is in hand at once, in case the clock ends the search.
                problem.consider(self._joined_path())
            elif not (was_near or self.has_path) and connection.states.item(NEAR_GOAL) >= 0:
                problem.consider(self._path_to_near(), exact=False)
                patience = min(patience, NEAR_ENOUGH)
            if priorities[0] == math.inf or (priorities[1] == math.inf and not has_other_goals):
                return
            if problem.path is not None and problem.exact and (self.has_path or self._space is problem.space):
                first_path, cost = min(first_path, states), min(connection.cost.item(), problem.cost)
                saving = 1 - max(priority for priority in priorities if priority < math.inf) / cost
                if (
                    saving <= 0
                    or self._space is not problem.space
                    or states > (1 + EXTRA_SHARE) * first_path + EXTRA_STATES * saving**2
                ):
                    return
            side = 1 - side if priorities[1] < math.inf else 0
            yield

    def _joined_path(self) -> Path:
        forward, backward = (direction.tree for direction in self._directions)
        first, last = self._connection.states.item(FROM_START), self._connection.states.item(FROM_GOAL)
        here, there, gear = (
            tuple(forward.states[first, :DISTANCE].tolist()),
            self._connection.target,
            self._connection.gear,
        )
        parts = [branch_path(forward, first, 1.0), edge := self._connection.edge]
        if last >= 0:
            there, gear = tuple(backward.states[last, :DISTANCE].tolist()), backward.states.item(last, GEAR)
            parts.append(branch_path(backward, last, -1.0))
        count = join_directly(self._space, here, there, (forward.states.item(first, GEAR), gear), edge)
        assert count >= 0, "the trees met along this very edge"
        parts[1] = edge[:count]
        return merge_segments(np.vstack(parts))

    def _path_to_near(self) -> Path:
        path, turn = (
            branch_path(self._directions[0].tree, self._connection.states.item(NEAR_GOAL), 1.0),
            self._connection.last_turn,
        )
        return np.vstack([path, turn]) if turn[0, TURN] else path


def _route_nodes(scene: Scene, step: float) -> tuple[int, Indices]:
    """Return the level of the roadmap that suits a step, and its node for each piece of the finest."""
    if scene not in _NODES:
        roadmap = scene.roadmap
        level = min(max(round(math.log2(step / TILE)), 0), len(roadmap.levels) - 1)
        nodes = np.arange(len(roadmap.pieces.boards), dtype=np.int32)
        for parents in roadmap.parents[:level]:
            nodes = parents[nodes]
        _NODES[scene] = level, nodes
    return _NODES[scene]
