"""The flow from one pose to the next: quick answers, guide, search."""

from dataclasses import replace
from time import perf_counter
from typing import NamedTuple

import numpy as np

from mptplan.feasibility.proofs import prove_at_once, with_proofs
from mptplan.feasibility.validation import settle_ends
from mptplan.geometry.segments import COLUMNS, Path, Pose
from mptplan.guides.proposal import Guide
from mptplan.pipeline.algorithms import Algorithm
from mptplan.pipeline.request import Request
from mptplan.pipeline.reuse import rejoin
from mptplan.planners.region import Region
from mptplan.planners.task import Steps, Task
from mptplan.scene.scene import Scene
from mptplan.space.cost_field import NO_PRICES
from mptplan.space.motion import EDGE_SEGMENTS
from mptplan.space.state_space import join_directly, measure_path
from mptplan.status import Status

# A new route replaces the previous one only if it costs less than this share of it.
CLEARLY_BETTER = 0.95


class Method(NamedTuple):
    """All that a planner plans with. An update replaces it whole, so a call under way keeps its own."""

    scene: Scene
    guide: Guide | None
    search: Algorithm
    tighten: bool
    explore: bool
    use_headings: bool


def plan_leg(method: Method, request: Request, start: Pose, wish: Pose) -> Task | Status:
    """Return the finished task, which may lack a path, or the quick answer that made one needless."""
    query = settle_ends(
        method.scene, start, wish, request.tolerance, request.yaw_tolerance, request.is_overdue
    )
    if isinstance(query, Status):
        return query
    task = Task(
        query,
        method.scene.space,
        request.dice,
        wish,
        request.tolerance,
        request.yaw_tolerance,
        request.target_length,
        explore=method.explore,
        tighten=method.tighten,
    )
    edge = np.empty((EDGE_SEGMENTS, COLUMNS))
    count = join_directly(task.space, query.start, query.goal, edge)
    direct = edge[:count] if count >= 0 else None
    if direct is not None and not _pays_prices(task, direct):
        task.consider(direct)
    elif not (prove_at_once(task) or request.cancelled):
        _search(method, request, task, direct)
    return task


def _pays_prices(task: Task, path: Path) -> bool:
    space = task.space
    return space.prices.size > 0 and measure_path(space, path) != measure_path(
        space._replace(prices=NO_PRICES), path
    )


def _search(method: Method, request: Request, task: Task, direct: Path | None) -> None:
    began = asked = perf_counter()
    if method.guide is not None:
        task.region = Region(
            method.guide.propose(task.query._replace(is_over=request.is_over)),
            task.query,
            method.use_headings,
        )
        if not task.explore:
            task.space, direct = task.space._replace(fence=task.region.fence), None
            task.region.confines = True
        began = perf_counter()
    # The previous route comes first, so that it is in hand if the clock ends the search.
    kept = None
    if (
        request.previous is not None
        and (rejoined := rejoin(task.space, request.previous, task.query)) is not None
    ):
        kept = replace(task)
        _run(request, kept, kept.offer(rejoined))
    _run(request, task, with_proofs(task, method.search(task)))
    if direct is not None:
        task.consider(direct)
    if kept is not None and not _replaces(task, kept):
        task.path, task.exact, task.cost, task.length = kept.path, True, kept.cost, kept.length
    request.vertices += task.vertices
    request.guide_seconds += began - asked
    request.search_seconds += perf_counter() - began


def _replaces(task: Task, kept: Task) -> bool:
    meets_target = task.satisfied and not kept.satisfied
    return task.exact and (meets_target or task.cost < CLEARLY_BETTER * kept.cost)


def _run(request: Request, task: Task, steps: Steps) -> None:
    for _ in steps:
        if (task.target_length is not None and task.satisfied and task.exact) or request.is_over(
            task.vertices
        ):
            break
