"""Cost tables: one search from each start to all the goals."""

import threading
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from mptplan.pipeline.algorithms import graph_search_for
from mptplan.pipeline.leg import Method
from mptplan.planners.visibility.index import index_of
from mptplan.planners.visibility.planner import prefers_shortest
from mptplan.planners.visibility.table import shortest_costs
from mptplan.scene.scene import Scene

Poses = NDArray[np.float64]
# Takes starts and goals, as rows of x, y and yaw in cells; a goal's yaw is NaN if any will do. Returns the
# costs [start, goal] in cells, with NaN for any pair that it leaves to `plan`. The event asks it to give up.
RowSearch = Callable[[Scene, Poses, Poses, threading.Event], NDArray[np.float64]]

# The most starts that the exact search takes at once. They share the work of joining the goals to the graph.
EXACT_ROWS = 32


def row_search_for(method: Method, algorithm: str) -> tuple[RowSearch, int]:
    """Return the search for some rows of a table, and the most rows that it should be given at once."""
    scene = method.scene
    if algorithm not in ("auto", graph_search_for(scene.robot)) or (method.guide and not method.explore):
        return _no_search, 1
    if graph_search_for(scene.robot) == "hybrid-astar":
        return _no_search, 1
    if algorithm == "auto" and prefers_shortest(scene.space) and index_of(scene):
        return shortest_costs, EXACT_ROWS
    return _no_search, 1


def _no_search(scene: Scene, starts: Poses, goals: Poses, cancel: threading.Event) -> NDArray[np.float64]:
    return np.full((len(starts), len(goals)), np.nan)
