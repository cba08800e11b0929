"""Cost tables: one search from each start to all the goals. Lengths are in cells."""

import math
import threading
from collections.abc import Callable
from functools import partial
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.rng import new_rng
from mptplan.pipeline.algorithms import ALGORITHMS, graph_search_for
from mptplan.pipeline.leg import Method
from mptplan.pipeline.margin import with_margin
from mptplan.pipeline.request import MAX_TIME, Request
from mptplan.pipeline.sharing import BatchCancel, in_shares
from mptplan.pipeline.tour import plan_tour
from mptplan.planners.tally import Tally
from mptplan.planners.theta_star.trees import SharedTrees
from mptplan.planners.visibility.index import index_of
from mptplan.planners.visibility.planner import prefers_shortest
from mptplan.planners.visibility.table import shortest_costs
from mptplan.space.goal_region import GoalRegion

# Rows of x, y and yaw. A yaw is NaN where any heading will do.
Poses = NDArray[np.float64]
CostRows = NDArray[np.float64]
# Takes starts and goals, and returns the costs [start, goal]. A pair that it leaves as NaN is then planned
# by itself. Once the event is set, nobody reads its answer.
RowSearch = Callable[[Method, Poses, Poses, threading.Event], CostRows]

# The least and the most starts that the exact search takes at once. They share the joining of the goals.
EXACT_ROWS = (8, 32)
# For fewer goals than this, searches that aim at each are faster than a tree that grows in all directions.
LEAST_TREE_GOALS = 16


def row_search_for(method: Method, algorithm: str) -> RowSearch:
    """The one place that chooses how the rows of a table are searched."""
    scene, graph_search = method.scene, graph_search_for(method.scene.robot)
    if algorithm not in ("auto", graph_search) or (method.guide is not None and not method.explore):
        return _pair_by_pair
    if graph_search == "hybrid-astar":
        return _pair_by_pair
    if algorithm == "auto" and prefers_shortest(scene.space) and index_of(with_margin(method).scene):
        return _by_exact_search
    return partial(_by_theta_star, algorithm)


def cost_table(
    method: Method, algorithm: str, starts: Poses, goals: Poses | None, threads: int, progress: bool
) -> CostRows:
    """Without `goals`, the starts are the goals."""
    # For a robot without a heading, the way back costs the same.
    is_symmetric, goals = (
        goals is None and not method.scene.robot.has_heading,
        starts if goals is None else goals,
    )
    search, cancel, table = (
        row_search_for(method, algorithm),
        BatchCancel(),
        np.empty((len(starts), len(goals))),
    )

    def fill(rows: slice) -> None:
        cols = slice(rows.start if is_symmetric else 0, len(goals))
        costs = search(method, starts[rows], goals[cols], cancel)
        for row, col in np.argwhere(np.isnan(costs)).tolist():
            costs[row, col] = _cost_between(method, starts[rows][row], goals[cols][col], cancel)
        table[rows, cols] = costs

    sizes = EXACT_ROWS if search is _by_exact_search else (1, 1)
    in_shares(fill, len(starts) if table.size else 0, sizes, threads, cancel, "start" if progress else None)
    for row in range(len(table) if is_symmetric else 0):
        table[row + 1 :, row] = table[row, row + 1 :]
    return table


def _pair_by_pair(method: Method, starts: Poses, goals: Poses, cancel: threading.Event) -> CostRows:
    return np.full((len(starts), len(goals)), np.nan)


def _by_exact_search(method: Method, starts: Poses, goals: Poses, cancel: threading.Event) -> CostRows:
    return shortest_costs(with_margin(method).scene, starts, goals, cancel)


def _by_theta_star(
    algorithm: str, method: Method, starts: Poses, goals: Poses, cancel: threading.Event
) -> CostRows:
    """A row's routes are branches of one tree. Each is refined and tightened as a single query's is."""
    costs = _pair_by_pair(method, starts, goals, cancel)
    # A margin plans in other scenes than the method's own, which have other roadmaps.
    for row, start in enumerate(
        starts if len(goals) >= LEAST_TREE_GOALS and not method.scene.costs.margin else ()
    ):
        with SharedTrees() as trees:
            sharing = method._replace(guide=None, search=partial(ALGORITHMS[algorithm], trees=trees))
            costs[row] = [_cost_between(sharing, start, goal, cancel) for goal in goals]
    return costs


def _cost_between(method: Method, start: Poses, goal: Poses, cancel: threading.Event) -> float:
    if cancel.is_set():
        return math.inf
    (x, y, yaw), (goal_x, goal_y, goal_yaw) = start.tolist(), goal.tolist()
    request = Request(perf_counter() + MAX_TIME, cancel, Tally(), new_rng(0))
    return plan_tour(method, request, (x, y, yaw), [GoalRegion((goal_x, goal_y, goal_yaw))]).cost
