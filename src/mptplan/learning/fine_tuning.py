"""Fine-tuning on the user's own maps: their training examples, and a model's score on them."""

import math
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from mptplan._runtime.threads import available_cores
from mptplan.geometry.segments import DISTANCE
from mptplan.learning.dataset import Demonstrations
from mptplan.learning.examples import Examples, examples_of
from mptplan.learning.experts import demonstrate, expert_for
from mptplan.learning.own_maps import no_room
from mptplan.learning.settings import Settings
from mptplan.maps import Map
from mptplan.planner import Planner
from mptplan.robot import Robot
from mptplan.status import Status

TEST_QUERIES, ROUND_QUERIES, MOST_ROUNDS = 500, 250, 120
MARGIN = 0.05
# The share of a fine-tuning run's time that may go to planning its examples.
PLANNING_SHARE = 0.2
# The time limit of a test query. A search that needs longer counts as a failure of the region.
QUERY_SECONDS = 0.5


class Score(NamedTuple):
    queries: int
    held: float  # The share of queries whose region holds a path within MARGIN of the expert's.
    area: float  # The region's mean share of the free cells.


class FineTuningMap:
    """A robot on a `training_grid`, with test queries that training never sees."""

    def __init__(self, name: str, world: Map, robot: Robot, seed: Sequence[int]) -> None:
        self.name = name
        self._expert = expert_for(world, robot)
        self._rng = np.random.default_rng(seed)
        self._test = self._demonstrate(TEST_QUERIES)
        if not self._test.paths:
            raise no_room(name)

    def examples(self) -> list[Examples]:
        """Return the examples of one more round of random queries."""
        return list(examples_of(self._expert.scene, self._demonstrate(ROUND_QUERIES)))

    def score(self, model: Path) -> Score:
        """Plan only inside the model's regions. A query with a direct connection does not count."""
        test = self._test
        planner = Planner(test.world, test.robot, guide="mpt", objective="length", model=model, explore=False)
        free = ~test.world.blocked
        held, areas = [], []
        for (start, goal), segments in zip(test.ends, test.paths, strict=True):
            result = planner.plan(start, goal[~np.isnan(goal)], max_time=QUERY_SECONDS)
            if result.region is not None:
                longest = (1 + MARGIN) * np.abs(segments[:, DISTANCE]).sum()
                held.append(result.status == Status.SOLVED and result.length <= longest)
                areas.append(np.count_nonzero(result.region & free) / np.count_nonzero(free))
        return Score(len(held), sum(held) / max(1, len(held)), sum(areas) / max(1, len(held)))

    def _demonstrate(self, count: int) -> Demonstrations:
        with ThreadPoolExecutor(available_cores()) as pool:
            return demonstrate(self._expert, self._rng, count, pool.map)


def gather_examples(maps: Sequence[FineTuningMap], settings: Settings) -> list[Examples]:
    """Plan random queries on each map in turn.

    A timed run does so for PLANNING_SHARE of its time. Any other plans as many as its steps will use.
    """
    deadline, rounds, examples = time.monotonic() + PLANNING_SHARE * 60 * settings.minutes, MOST_ROUNDS, []
    if settings.steps:
        drawn = settings.steps * settings.batch_size
        deadline, rounds = math.inf, min(math.ceil(drawn / (ROUND_QUERIES * len(maps))), MOST_ROUNDS)
    for _ in tqdm(range(rounds), "Planning examples", unit="round"):
        examples += [part for tuning_map in maps for part in tuning_map.examples()]
        if time.monotonic() > deadline:
            break
    return examples
