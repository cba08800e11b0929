"""Planning a set of queries with mptplan, and checking every answer."""

import math
import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from mptplan import Map, Planner, Result, Status
from mptplan.bench.checker import path_faults
from mptplan.bench.outcomes.outcome import Outcome
from mptplan.bench.outcomes.query_sets import QuerySet
from mptplan.bench.race import Contender, Rules
from mptplan.maps.queries import Ends

Returned = TypeVar("Returned")

# The settings that look for the best cost of a query.
REFERENCE_SETTINGS = (Contender("none"), Contender("geodesic"), Contender("none", "informed-rrtstar"))


def own_outcomes(
    suite: str, query_set: QuerySet, contender: Contender, rules: Rules, *, with_batch: bool = False
) -> list[Outcome]:
    world, robot, queries = query_set.world, query_set.robot, query_set.queries
    # Compiling, or loading what was compiled, happens once in a process and is no part of preparing a map.
    rules.planner(contender, Map.from_array(np.eye(8), world.resolution), robot)
    planner, preparing = _timed(rules.planner, contender, world, robot)
    options = {"max_time": rules.time_limit, "seed": rules.seed}
    answers = [_timed(planner.plan, *query, **options) for query in queries]
    batch = math.nan
    if with_batch:
        batch = _timed(rules.planner(contender, world, robot).plan_many, queries, threads=1, **options)[1]

    outcomes = []
    blanks = Outcome.blanks(suite, query_set, contender.name)
    for blank, query, (result, seconds) in zip(blanks, queries, answers, strict=True):
        outcome = blank._replace(
            status=str(result.status),
            seconds=seconds,
            preparing_seconds=preparing,
            batch_seconds=batch / len(queries),
            faults="; ".join(_faults(query_set, query, result)),
        )
        if result.status is Status.SOLVED:
            outcome = outcome._replace(length=result.length, cusps=len(result.cusps), cost=result.cost)
        outcomes.append(outcome)
    return outcomes


def with_best_costs(
    outcomes: list[Outcome], query_set: QuerySet, rules: Rules, seconds: float
) -> list[Outcome]:
    """Give each solved query the least cost among these outcomes and those of several patient searches."""
    planners = [rules.planner(setting, query_set.world, query_set.robot) for setting in REFERENCE_SETTINGS]
    # An unreachable target keeps a search going, but it would also change any other objective to length.
    target = 0.0 if rules.objective == "length" else None

    def best_of(planner: Planner, query: Ends) -> float:
        result = planner.plan(*query, max_time=seconds, target_length=target, seed=rules.seed + 1)
        return math.inf if _faults(query_set, query, result) else result.cost

    best = {}
    for number, query in enumerate(query_set.queries):
        if costs := [outcome.cost for outcome in outcomes if outcome.query == number and outcome.is_solved]:
            best[number] = min(*costs, *(best_of(planner, query) for planner in planners))
    return [outcome._replace(best_cost=best.get(outcome.query, math.nan)) for outcome in outcomes]


def _faults(query_set: QuerySet, query: Ends, result: Result) -> list[str]:
    if result.status is Status.SOLVED:
        return path_faults(query_set.world, query_set.robot, result, *query)
    if result.status is Status.NO_PATH:
        return ["no_path is false, as a path is known"] * query_set.is_solvable
    if result.status is not Status.TIMEOUT and query_set.has_free_ends:
        return [f"{result.status} is false, as both ends are free"]
    return []


def _timed(
    function: Callable[..., Returned], *arguments: object, **options: object
) -> tuple[Returned, float]:
    began = time.process_time()
    returned = function(*arguments, **options)
    # Some systems count processor time in ticks that are longer than a call.
    return returned, max(time.process_time() - began, 1e-9)
