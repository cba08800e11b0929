"""The raw rows of these suites: one for each planner on each query."""

import math
from typing import NamedTuple, Self

from mptplan.bench.outcomes.query_sets import QuerySet
from mptplan.bench.trials import pose_columns

PEER_NAME = "peer"


class Outcome(NamedTuple):
    """Poses are in the world frame, and times in seconds of processor time. What does not apply is NaN."""

    suite: str
    group: str
    source: str
    resolution: float
    # The query's place among those that one planner answers on one map.
    query: int
    start_x: float
    start_y: float
    start_yaw: float
    goal_x: float
    goal_y: float
    goal_yaw: float
    planner: str
    status: str = ""
    seconds: float = math.nan
    preparing_seconds: float = math.nan
    # The time of one `plan_many` call for all the map's queries, divided by their number.
    batch_seconds: float = math.nan
    length: float = math.nan
    cusps: float = math.nan
    cost: float = math.nan
    best_cost: float = math.nan
    faults: str = ""

    @classmethod
    def blanks(cls, suite: str, query_set: QuerySet, planner: str) -> list[Self]:
        place = suite, query_set.group, query_set.source, query_set.world.resolution
        return [
            cls(*place, number, *pose_columns(start), *pose_columns(goal), planner)
            for number, (start, goal) in enumerate(query_set.queries)
        ]

    @property
    def is_solved(self) -> bool:
        """A peer's path counts even if it overlaps, because it may check less strictly than we do."""
        return self.status == "solved" and (self.planner == PEER_NAME or not self.faults)
