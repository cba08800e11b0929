"""What has been learned of one scene's visibility graph, and running searches on it."""

import threading
from collections.abc import Callable, Generator

import numpy as np

from mptplan._runtime.scratch import Pool
from mptplan.planners.tally import UNLIMITED
from mptplan.planners.visibility.graph import VisibilityGraph, inherit_edges, new_graph
from mptplan.planners.visibility.landmarks import NO_LANDMARKS, Landmarks, landmarks_fit, place_landmarks
from mptplan.planners.visibility.polyline import Vertices
from mptplan.planners.visibility.search import (
    ANSWER,
    ARRIVAL,
    CRAMPED,
    FINISHED,
    IS_SEARCHING,
    NEXT_START,
    OUT_OF_VERTICES,
    Job,
    advance_job,
    new_workspace,
)
from mptplan.scene.changes import Changes
from mptplan.scene.scene import Scene

# Placing landmarks takes about as long as they save on this many expansions, for each corner and known edge.
LANDMARK_PRICE = 6
# The vertices of a polyline that a job has room for at first.
USUAL_VERTICES = 48


class VisibilityIndex:
    """Threads share it. It makes searches faster as it grows, and never changes their paths."""

    def __init__(self, graph: VisibilityGraph, scene: Scene) -> None:
        self.graph, self.possible = graph, scene.possible
        self.landmarks = NO_LANDMARKS
        # A power of two, so that the working memory for one map also serves the next few updates.
        self.size = 1 << len(graph.mesh.corners).bit_length()
        self._queries = self._expansions = 0
        self._placing = threading.Lock()

    def note_batch(self, job: Job, queries_ahead: int, is_over: Callable[[], bool]) -> None:
        """Count a batch's work, and place landmarks if they would repay it and the queries still to come."""
        if len(self.landmarks.distances) or not landmarks_fit(self.graph):
            return
        expansions = job.answers["expansions"]
        self._queries += len(expansions)
        self._expansions += int(expansions.sum())
        expected = self._expansions * (1 + queries_ahead / self._queries)
        price = LANDMARK_PRICE * (len(self.graph.mesh.corners) + self.graph.words[-1])
        if expected > price and expansions.any() and self._placing.acquire(blocking=False):
            try:
                for placed in place_landmarks(self.graph, *job.starts[expansions.argmax()].tolist()):
                    if is_over():
                        break
                    self.landmarks = placed or self.landmarks
            finally:
                self._placing.release()


def index_of(scene: Scene) -> VisibilityIndex | None:
    """Return a disc's index, which is made on the first call. A map with too many corners has none."""
    if VisibilityIndex not in scene.caches:
        graph = new_graph(scene)
        scene.caches.setdefault(VisibilityIndex, None if graph is None else VisibilityIndex(graph, scene))
    return scene.caches[VisibilityIndex]


def inherit_index(scene: Scene, earlier: Scene, changes: Changes | None) -> None:
    """Give an updated scene, which no search has used yet, the earlier one's edges that still hold."""
    old = earlier.caches.get(VisibilityIndex)
    # A scene that has the same obstacles shares the index.
    if (
        old
        and old.graph.words[-1]
        and changes
        and VisibilityIndex not in scene.caches
        and (new := index_of(scene))
    ):
        inherit_edges(new.graph, old.graph, changes)


def new_job(
    starts: Vertices, goals: Vertices, is_table: bool = False, traces: bool = True, ceiling: int = UNLIMITED
) -> Job:
    count = len(starts) * (len(goals) if is_table else 1)
    starts, goals = np.array(starts, np.float64, order="C"), np.array(goals, np.float64, order="C")
    vertices = np.empty((USUAL_VERTICES * count * traces, 2))
    return Job(starts, goals, is_table, traces, ceiling, np.zeros(count, ANSWER), vertices)


class Searcher:
    """One thread's working memory."""

    def __init__(self, corners: int) -> None:
        self._corners, self._growth = corners, 1
        self.work = new_workspace(corners, 1, self._growth)
        # A job to fill in again for each single query, which spares making one.
        self.single = new_job(np.zeros((1, 2)), np.zeros((1, 2)))

    def run(self, index: VisibilityIndex, job: Job, landmarks: Landmarks) -> Generator[None, None, Job]:
        """Do a job, and yield every few milliseconds. Return it, or a copy with more room for vertices."""
        if job.is_table and len(job.goals) > len(self.work.arrivals):
            self.work = self.work._replace(arrivals=np.empty(len(job.goals), ARRIVAL))
        begins = True
        while (
            ended := advance_job(index.graph, landmarks, index.possible, self.work, job, begins)
        ) != FINISHED:
            if begins := ended == CRAMPED:
                self._growth *= 4
                self.work = new_workspace(self._corners, len(self.work.arrivals), self._growth)
            if ended == OUT_OF_VERTICES:
                job = job._replace(vertices=np.resize(job.vertices, (4 * len(job.vertices), 2)))
            else:
                yield
        return job

    @property
    def present_start(self) -> int:
        return self.work.state.item(NEXT_START)

    def skip_start(self, job: Job) -> None:
        """Leave the present query of a paused job undecided, and go on to the next."""
        job.answers[self.present_start] = 0
        self.work.state[NEXT_START] += 1
        self.work.state[IS_SEARCHING] = 0


SEARCHERS = Pool(Searcher)
