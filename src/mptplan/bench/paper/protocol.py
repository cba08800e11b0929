"""Running one row's planner as the paper does, and measuring it."""

import math
import time
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from mptplan import Guide, Map, Planner, Proposal, Query, Result, Status
from mptplan.bench.checker import path_faults
from mptplan.bench.own_guide import load_guide
from mptplan.bench.paper.ceiling import plan_within
from mptplan.bench.paper.entries import Entry
from mptplan.bench.paper.scenarios import Case, Scenario
from mptplan.bench.trials import Trial, pose_columns
from mptplan.pipeline.algorithms import guide_for
from mptplan.planners.region import REGION_THRESHOLD

# Metres, as in the paper, and radians. Only SST, which cannot end on a pose, has need of the second.
TOLERANCE, YAW_TOLERANCE = 0.1, 0.2


class _TimedGuide:
    """A result's own timings are by the wall clock, which also counts other processes' turns."""

    name = "timed"
    guide: Guide | None = None
    seconds = math.nan

    def __init__(self, even: bool) -> None:
        self._even = even

    def propose(self, query: Query) -> Proposal:
        assert self.guide is not None
        began = time.thread_time()
        proposal = self.guide.propose(query)
        self.seconds = time.thread_time() - began
        if self._even:
            return proposal._replace(
                probability=(proposal.probability >= REGION_THRESHOLD).astype(np.float32)
            )
        return proposal


class Runner:
    """One entry on one world."""

    def __init__(
        self, entry: Entry, scenario: Scenario, world: Map, time_limit: float, keep_tree: bool = False
    ) -> None:
        self._entry, self._scenario, self._time_limit = entry, scenario, time_limit
        method, self._timer = entry.method, _TimedGuide(entry.method.even)
        is_guided = method.guide not in ("none", "auto")
        self._planner = Planner(
            world,
            scenario.robot,
            self._timer if is_guided else method.guide,
            method.algorithm,
            objective="length",
            model=entry.model,
            tighten=method.tighten,
            explore=method.explore,
            keep_tree=keep_tree,
        )
        if is_guided:
            guide = load_guide(method.guide)
            self._timer.guide = guide_for(method.algorithm, guide, self._planner.scene, entry.model)

    def plan(self, case: Case, ceiling: int | None = None) -> tuple[Result, float]:
        method = self._entry.method
        return plan_within(
            self._scenario.scaled(method.ceiling) if ceiling is None else ceiling,
            self._planner,
            case.start,
            case.goal,
            max_time=self._time_limit,
            target_length=case.expert_length if method.has_target else None,
            seed=case.number,
            tolerance=TOLERANCE,
            yaw_tolerance=YAW_TOLERANCE,
        )

    def measure(self, case: Case) -> Trial:
        world, self._timer.seconds = self._planner.world, math.nan
        result, seconds = self.plan(case)
        trial = Trial(
            self._scenario.name,
            world.blocked.size,
            case.number,
            *pose_columns(case.start),
            *pose_columns(case.goal),
            "RRT* expert",
            case.expert_length,
            0.0,
            self._entry.label,
            "paper",
            str(result.status),
            result.length,
            result.vertices,
            result.timings["total"],
            seconds,
            "; ".join(self._faults(case, result)),
            self._timer.seconds,
        )
        if (region := result.region) is None:
            return trial
        share = np.count_nonzero(region & ~world.blocked) / np.count_nonzero(~world.blocked)
        return trial._replace(explored=float(result.explored), region_share=share)

    def _faults(self, case: Case, result: Result) -> list[str]:
        if result.status != Status.SOLVED:
            return []
        world, robot = self._planner.world, self._planner.robot
        return path_faults(
            world, robot, result, case.start, case.goal, tolerance=TOLERANCE, yaw_tolerance=YAW_TOLERANCE
        )


def measure_cases(
    entry: Entry, scenario: Scenario, seed: int, cases: Sequence[Case], time_limit: float
) -> list[Trial]:
    trials: list[Trial] = []
    for number, on_world in groupby(cases, lambda case: case.world_number):
        runner = Runner(entry, scenario, scenario.world(seed, number), time_limit)
        if not trials:
            # A process's first call allocates scratch space and starts the network.
            runner.plan(cases[0]._replace(start=cases[0].goal, goal=cases[0].start), ceiling=0)
        trials += map(runner.measure, on_world)
    return trials
