"""Bounding a search by its work. Unlike the clock, that gives the same rows on every machine."""

import threading
from dataclasses import replace
from typing import Any

from mptplan import Planner, Result, Status
from mptplan.maps.queries import Pose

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


def plan_within(ceiling: int, planner: Planner, start: Pose, goal: Pose, **options: Any) -> Result:
    result = planner.plan(start, goal, max_vertices=ceiling, cancel=_BatchCount(), **options)
    if result.status != Status.CANCELLED:
        return result
    if not result.vertices:
        return replace(result, status=Status.TIMEOUT)
    # Cancelling drops any path, so the same search is run again as far as its last vertex.
    return planner.plan(start, goal, max_vertices=result.vertices - 1, **options)
