"""Plain queries: a disc's shortest paths, with no option that the exact search cannot serve by itself.

They go straight to the compiled search, one at a time or in batches. What that leaves undecided, such as an
end that is not free or a search that takes long, goes through the whole pipeline, which finds the same paths.
"""

import threading
from collections.abc import Callable, Generator, Sized
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mptplan.geometry.segments import Pose
from mptplan.pipeline.lazy_result import Answers, Ends, LazyResult
from mptplan.pipeline.request import Request, cells_of, pose_in
from mptplan.planners.visibility.index import SEARCHERS, VisibilityIndex, new_job
from mptplan.planners.visibility.search import APART, SHORTEST, Job
from mptplan.result import Result
from mptplan.scene.scene import Scene
from mptplan.status import Status

PlanFully = Callable[[tuple[float, ...], tuple[float, ...]], Result]

# After this share of `max_time`, a search is left to the whole pipeline, which first gets some path in hand.
PLAIN_TIME_SHARE = 0.1
# The least and the most queries that a thread takes at once.
PLAIN_SHARES = (128, 256)


def is_plain(
    scene: Scene,
    target_length: float | None = None,
    via: Sized = (),
    previous: Result | None = None,
    corner_radius: float = 0.0,
    approach: Any = 0.0,
    max_vertices: int | None = None,
    tolerance: float = 0.0,
    yaw_tolerance: float = 0.0,
    **_: object,
) -> bool:
    """Whether some options of `plan` leave a shortest path to a free goal as it is."""
    if target_length is not None or previous is not None or max_vertices is not None:
        return False
    is_exact = tolerance == 0 and yaw_tolerance == 0
    return (
        not len(via)
        and corner_radius == 0
        and approach in (0, (0, 0))
        and (is_exact or not scene.robot.has_heading)
    )


def plan_plain(
    scene: Scene,
    index: VisibilityIndex,
    request: Request,
    began: float,
    ends: Ends,
    start: Pose,
    goal: Pose,
    plan_fully: PlanFully,
) -> Result | None:
    """Return the shortest path, or None. `ends` are the caller's, and `start` and `goal` are in cells."""
    with SEARCHERS.borrow(index.size) as searcher:
        job = searcher.single
        job.starts[0, 0], job.starts[0, 1], job.goals[0, 0], job.goals[0, 1] = (
            start[0],
            start[1],
            goal[0],
            goal[1],
        )
        search = searcher.run(index, job, index.landmarks)
        try:
            while not (next(search) or request.cancelled):
                if perf_counter() > began + PLAIN_TIME_SHARE * (request.deadline - began):
                    break
            return None
        except StopIteration as end:
            job = searcher.single = end.value
        length, outcome, expansions, _, stop = job.answers.item(0)
        if outcome != SHORTEST or (stop > 2 and not expansions) or request.cancelled:
            return None
        records, vertices = job.answers.copy(), job.vertices[:stop].copy()
    answers = Answers(scene, lambda _: ends, records, vertices, perf_counter() - began, plan_fully)
    return LazyResult(Status.SOLVED, length * scene.world.resolution, answers, 0)


def plan_plain_batch(
    scene: Scene,
    index: VisibilityIndex,
    starts: NDArray[np.float64],
    goals: NDArray[np.float64],
    queries_ahead: int,
    cancel: threading.Event,
    max_time: float,
    tolerance: float,
    plan_fully: PlanFully,
) -> list[Result | None]:
    """Return the results for rows of world poses, with None for those that are left undecided."""
    began, is_cancelled = perf_counter(), cancel.is_set
    job = new_job(cells_of(scene.world, starts)[:, :2], cells_of(scene.world, goals)[:, :2])
    with SEARCHERS.borrow(index.size) as searcher:
        search, watched, since = searcher.run(index, job, index.landmarks), 0, began
        while (finished := _step(search)) is None and not is_cancelled():
            if searcher.present_start != watched:
                watched, since = searcher.present_start, perf_counter()
            elif perf_counter() - since > PLAIN_TIME_SHARE * max_time:
                searcher.skip_start(job)
    if finished is None or is_cancelled():
        return [None] * len(starts)
    records, seconds = finished.answers, (perf_counter() - began) / len(starts)
    index.note_batch(finished, queries_ahead, is_cancelled)

    def ends_of(number: int) -> Ends:
        return pose_in(starts[number]), pose_in(goals[number])

    answers = Answers(scene, ends_of, records, finished.vertices, seconds, plan_fully)
    # The pipeline can make one line of a direct connection that grazes a corner.
    grazes = (records["stop"] - records["first"] > 2) & (records["expansions"] == 0)
    statuses = {SHORTEST: Status.SOLVED} | ({} if tolerance else {APART: Status.NO_PATH})
    outcomes, lengths = (
        (records["outcome"] * ~grazes).tolist(),
        (records["length"] * scene.world.resolution).tolist(),
    )
    return [
        LazyResult(statuses[outcome], length, answers, number) if outcome in statuses else None
        for number, (outcome, length) in enumerate(zip(outcomes, lengths, strict=True))
    ]


def _step(search: Generator[None, None, Job]) -> Job | None:
    try:
        return next(search)
    except StopIteration as end:
        return end.value
