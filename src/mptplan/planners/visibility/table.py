"""Rows of a cost table from the exact search."""

import math
import threading

import numpy as np
from numpy.typing import NDArray

from mptplan.planners.polylines import path_along
from mptplan.planners.visibility.graph import passes_every_gap
from mptplan.planners.visibility.index import SEARCHERS, index_of, new_job
from mptplan.planners.visibility.landmarks import NO_LANDMARKS
from mptplan.planners.visibility.search import EXHAUSTED, UNDECIDED
from mptplan.scene.scene import Scene
from mptplan.space.state_space import measure_path

# The most goals of one search. Each takes a few kilobytes while it runs.
MOST_GOALS = 2048


def shortest_costs(
    scene: Scene, starts: NDArray[np.float64], goals: NDArray[np.float64], cancel: threading.Event
) -> NDArray[np.float64]:
    """Return the costs of the shortest paths, [start, goal], with NaN for those that are left undecided."""
    index, costs = index_of(scene), np.full((len(starts), len(goals)), np.nan)
    assert index is not None
    turns = scene.robot.has_heading
    for first in range(0, len(goals), MOST_GOALS):
        some = goals[first : first + MOST_GOALS]
        job = new_job(starts[:, :2], some[:, :2], is_table=True, traces=turns or index.graph.orbit > 0)
        with SEARCHERS.borrow(index.size) as searcher:
            search = searcher.run(index, job, NO_LANDMARKS)
            try:
                while not (next(search) or cancel.is_set()):
                    pass
                return costs
            except StopIteration as end:
                job = end.value
        if not passes_every_gap(index.graph, scene):
            job.answers["outcome"][job.answers["outcome"] == EXHAUSTED] = UNDECIDED
        found = np.where(job.answers["outcome"] == UNDECIDED, np.nan, job.answers["length"])
        for number in np.flatnonzero(np.isfinite(found)).tolist() if turns else ():
            (_, _, _, begins, stop), (row, col) = job.answers.item(number), divmod(number, len(some))
            path = path_along(scene.space, starts[row], job.vertices[begins + 1 : stop - 1], some[col])
            found[number] = math.nan if path is None else measure_path(scene.space, path)[0]
        costs[:, first : first + MOST_GOALS] = found.reshape(len(starts), -1)
    return costs
