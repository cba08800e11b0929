"""Bounding a search by its work. Unlike the clock, that gives the same rows on every machine."""

import threading
import time
from dataclasses import replace
from typing import Any

from mptplan import Planner, Result, Status
from mptplan.maps.queries import PoseOrPoint

# Vertices, on 480 x 480 cells.
CEILING = 20_000
# A tree that cannot grow, such as a car's in a tight region, never reaches a ceiling of vertices.
MOST_BATCHES = 5000


class _BatchCount(threading.Event):
    """A planner looks at its `cancel` event after each batch of work."""

    looks = 0

    def is_set(self) -> bool:
        self.looks += 1
        return self.looks > MOST_BATCHES


def plan_within(
    ceiling: int, planner: Planner, start: PoseOrPoint, goal: PoseOrPoint, **options: Any
) -> tuple[Result, float]:
    """Return the result, and the seconds of this thread's CPU time that it took."""
    began = time.thread_time()
    result = planner.plan(start, goal, max_vertices=ceiling, cancel=_BatchCount(), **options)
    if result.status == Status.CANCELLED and not result.vertices:
        result = replace(result, status=Status.TIMEOUT)
    elif result.status == Status.CANCELLED:
        # Cancelling drops any path, so the same search is run again as far as its last vertex.
        began = time.thread_time()
        result = planner.plan(start, goal, max_vertices=result.vertices, **options)
    return result, time.thread_time() - began
