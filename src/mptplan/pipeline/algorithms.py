"""The planners by name."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from mptplan.errors import InputError
from mptplan.guides.choice import make_guide
from mptplan.guides.proposal import Guide
from mptplan.planners.hybrid_astar.planner import hybrid_astar
from mptplan.planners.problem import Problem, Steps
from mptplan.planners.sampling.bit_star import bit_star
from mptplan.planners.sampling.rrt_star import informed_rrt_star, rrt_star
from mptplan.planners.sampling.sst import sst
from mptplan.planners.tally import UNLIMITED
from mptplan.planners.theta_star.planner import theta_star
from mptplan.planners.theta_star.trees import SharedTrees
from mptplan.planners.visibility.index import index_of
from mptplan.planners.visibility.planner import prefers_shortest, shortest_path
from mptplan.robot import CARS, Robot
from mptplan.scene.scene import Scene

if TYPE_CHECKING:
    from mptplan.guides.model_file import ModelSource

Algorithm = Callable[[Problem], Steps]


def graph_search_for(robot: Robot) -> str:
    """A disc that need not steer can follow any line, so only the others need headings searched."""
    return "hybrid-astar" if robot.footprint is not None or robot.motion in CARS else "thetastar"


def _auto(problem: Problem, trees: SharedTrees | None = None) -> Steps:
    """Search a graph, then sample if that found nothing or missed the target length."""
    has_headings = graph_search_for(problem.query.scene.robot) == "hybrid-astar"
    yield from hybrid_astar(problem) if has_headings else _search_for_disc(problem, trees)
    if not (problem.satisfied or problem.proof):
        yield from informed_rrt_star(problem)


def _search_for_disc(problem: Problem, trees: SharedTrees | None) -> Steps:
    """Find the shortest path where that is wanted. Elsewhere, Theta* falls back on the exact search."""
    is_wanted = prefers_shortest(problem.space)
    # Theta* needs fewer vertices, so under a ceiling it goes first too.
    theta_is_first = problem.region is not None or not is_wanted or problem.tally.ceiling < UNLIMITED
    if theta_is_first:
        yield from theta_star(problem, trees)
        # A path in a guide's region stands unless it is a detour.
        may_gain = is_wanted and (problem.region is None or problem.may_be_misled or not problem.satisfied)
        if problem.space.constraint.patch or not (problem.path is None or may_gain):
            return
    if index := index_of(problem.query.scene):
        with closing(shortest_path(problem, index)) as search:
            # If the search is not over at once, Theta* gets a path in hand for when the clock ends it.
            if next(search, True) is None and not theta_is_first:
                theta_is_first = True
                yield from theta_star(problem, trees)
            yield from search
    if not (theta_is_first or problem.path is not None or problem.proof):
        yield from theta_star(problem, trees)


ALGORITHMS: dict[str, Callable[..., Steps]] = {
    "auto": _auto,
    "thetastar": theta_star,
    "hybrid-astar": hybrid_astar,
    "rrtstar": rrt_star,
    "informed-rrtstar": informed_rrt_star,
    "bitstar": bit_star,
    "sst": sst,
}
# The baselines that plan with a model of their own. Each is imported only when it is asked for.
LEARNED = {"mpnet": "mptplan.baselines.mpnet:MPNet", "next": "mptplan.baselines.next:Next"}
GRAPH_SEARCHES = ("auto", "thetastar", "hybrid-astar")
ALGORITHM_NAMES = (*ALGORITHMS, *LEARNED)


def is_complete(search: Algorithm, problem: Problem) -> bool:
    """Whether a search finds a path or proves that there is none, and so needs no other proof."""
    scene = problem.query.scene
    is_exact = getattr(search, "func", search) is _auto and graph_search_for(scene.robot) == "thetastar"
    return is_exact and problem.explore and bool(index_of(scene))


def make_algorithm(name: str, scene: Scene, model: ModelSource | None = None) -> Algorithm:
    return resolve_name(LEARNED[name])(scene, model) if name in LEARNED else ALGORITHMS[name]


def guide_for(name: str, guide: str | Guide, scene: Scene, model: ModelSource | None) -> Guide | None:
    """A learned planner has a network of its own, which `model` then belongs to."""
    if name in LEARNED:
        guide, model = "none" if guide == "auto" else guide, None
    return make_guide(guide, scene, model, searches_graph=name in GRAPH_SEARCHES)


def require_suited(algorithm: str, robot: Robot) -> None:
    if algorithm in LEARNED and robot.has_heading:
        raise InputError(
            f"algorithm {algorithm} plans only for a holonomic disc, and this robot has a heading; "
            "choose rrtstar or auto"
        )
    if algorithm == "sst" and robot.motion not in CARS:
        raise InputError(f"algorithm sst steers a car, not a {robot.motion} robot; choose rrtstar or auto")
    if algorithm in ("thetastar", "hybrid-astar") and algorithm != graph_search_for(robot):
        raise InputError(
            f"algorithm {algorithm} does not suit this robot; choose {graph_search_for(robot)} or auto"
        )


def require_tolerances(algorithm: str, tolerance: float, yaw_tolerance: float, goal_has_yaw: bool) -> None:
    if algorithm == "sst" and not (tolerance and (yaw_tolerance or not goal_has_yaw)):
        name, example = ("yaw_tolerance", "0.2 radians") if tolerance else ("tolerance", "0.1 metres")
        raise InputError(f"{name} is 0, but sst cannot end exactly on a pose; give one such as {example}")
