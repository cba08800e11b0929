"""The stages from one pose to the next: validate the ends, try the direct edge, ask the guide, search."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from itertools import islice
from time import perf_counter
from typing import NamedTuple

import numpy as np

from mptplan.feasibility.proofs import may_be_boxed_in, prove_by_forward_set, reachability_proofs
from mptplan.feasibility.validation import validate_ends
from mptplan.geometry.segments import COLUMNS, Path, Pose
from mptplan.guides.proposal import Guide, region_of
from mptplan.pipeline.algorithms import ALGORITHMS, Algorithm, is_complete
from mptplan.pipeline.request import Request
from mptplan.planners.problem import Problem, Steps
from mptplan.planners.visibility.index import VisibilityIndex
from mptplan.scene.scene import Scene
from mptplan.space.cost import NO_GEARS, Gears
from mptplan.space.cost_field import UNIFORM_COST, between_ends
from mptplan.space.goal_region import GoalRegion
from mptplan.space.state_space import join_directly, measure_path
from mptplan.space.steering import EDGE_SEGMENTS
from mptplan.status import Status

# A new route replaces the previous one only if it costs less than this share of it.
CLEARLY_BETTER = 0.95
# The pauses that a planner gets to find a path before the proofs take turns with it.
HEAD_START = 12
# Beside `auto`, the proofs get a turn for so many vertices of the graph search. Once that has given up, a
# path is unlikely, and sampling takes milliseconds to add a few vertices. The proofs then get more and more.
VERTICES_IN_TURN, MOST_PROOF_TURNS = 48, 16
# A ceiling on vertices limits the proofs too: to this many turns, and as much work again as it allows.
LEAST_PROOF_TURNS = 200


class Method(NamedTuple):
    """All that a planner plans with. An update replaces it whole, so a call under way keeps its own."""

    scene: Scene
    guide: Guide | None
    search: Algorithm
    tighten: bool
    explore: bool
    use_headings: bool
    # Makes the same method for another scene.
    remake: Callable[[Scene], "Method"]
    # Whether a search that finds no path is worth a long proof that there is none.
    proves: bool = True
    # The exact search's index, if plain queries need nothing else.
    visibility: VisibilityIndex | None = None


def plan_leg(
    method: Method, request: Request, start: Pose, goal: GoalRegion, gears: Gears = NO_GEARS
) -> Problem | Status:
    """Return the finished problem, which may lack a path, or the status that made a search needless."""
    query = validate_ends(method.scene, start, goal, request.is_overdue)
    if isinstance(query, Status):
        return query
    space = method.scene.space
    if space.cost_field.barrier:
        space = space._replace(cost_field=between_ends(space.cost_field, query.start, query.goal))
    problem = Problem(
        query,
        space,
        request.rng,
        goal,
        request.tally,
        request.target_length,
        explore=method.explore,
        tighten=method.tighten,
        gears=gears,
    )
    edge = np.empty((EDGE_SEGMENTS, COLUMNS))
    count = join_directly(problem.space, query.start, query.goal, gears, edge)
    direct = edge[:count] if count >= 0 else None
    if direct is not None and not _crosses_costs(problem, direct):
        problem.consider(direct)
        return problem
    if direct is None and (shortest := _shortest_edge(problem, edge)) is not None and method.explore:
        problem.consider(shortest)
    problem.proof = prove_by_forward_set(query, goal)
    if not (problem.proof or request.cancelled):
        _search(method, request, problem, direct)
    return problem


def _shortest_edge(problem: Problem, edge: Path) -> Path | None:
    """Penalties can make the direct edge one that is blocked, such as a turn round in a narrow aisle."""
    space, query = problem.space, problem.query
    if not (space.motion.reverse_penalty or space.motion.cusp_penalty):
        return None
    space = space._replace(motion=space.motion._replace(reverse_penalty=0.0, cusp_penalty=0.0))
    count = join_directly(space, query.start, query.goal, NO_GEARS, edge)
    return edge[:count] if count >= 0 else None


def _crosses_costs(problem: Problem, path: Path) -> bool:
    space = problem.space
    return not space.cost_field.is_uniform and measure_path(space, path) != measure_path(
        space._replace(cost_field=UNIFORM_COST), path
    )


def _search(method: Method, request: Request, problem: Problem, direct: Path | None) -> None:
    began = asked = perf_counter()
    if method.guide is not None:
        proposal = method.guide.propose(problem.query._replace(is_over=request.is_over))
        problem.region = region_of(proposal, problem.query, method.use_headings)
        if not problem.explore:
            problem.space, direct = problem.space._replace(constraint=problem.region.constraint), None
            problem.region.confines = True
        began = perf_counter()
    # The previous route comes first, so that it is in hand if the clock ends the search.
    kept = None
    if request.previous and (rejoined := request.previous.rejoin(problem.space, problem.query)) is not None:
        kept = replace(problem)
        _run(request, kept, kept.offer(rejoined))
    search = method.search(problem)
    if method.proves and may_be_boxed_in(problem.query) and not is_complete(method.search, problem):
        search = _with_proofs(problem, search, MOST_PROOF_TURNS if method.search is ALGORITHMS["auto"] else 1)
    _run(request, problem, search)
    if direct is not None:
        problem.consider(direct)
    if kept is not None and not _replaces(problem, kept):
        problem.path, problem.exact, problem.cost, problem.length = kept.path, True, kept.cost, kept.length
    request.guide_seconds += began - asked
    request.search_seconds += perf_counter() - began


def _with_proofs(problem: Problem, search: Steps, most_turns: int) -> Steps:
    """Run a search and, while it has no path, the proofs in turn with it. A proof ends both."""
    query, tally = problem.query, problem.tally
    with closing(search):
        if query.scene.roadmap.joins(query.start_entry, query.goal_entry):
            yield from islice(search, HEAD_START)
        if problem.path is None:
            turns = taken = 1
            most = LEAST_PROOF_TURNS + tally.ceiling // VERTICES_IN_TURN
            for proof in islice(reachability_proofs(query, problem.goal), most):
                if proof is not None:
                    problem.proof = proof
                    return
                yield
                if (taken := taken + 1) > turns:
                    before = tally.vertices
                    yield from islice(search, 1)
                    if problem.path is not None:
                        break
                    added, taken = tally.vertices - before, 1
                    turns = min(added // VERTICES_IN_TURN or turns + 1, most_turns)
        yield from search


def _replaces(problem: Problem, kept: Problem) -> bool:
    meets_target = problem.satisfied and not kept.satisfied
    return problem.exact and (meets_target or problem.cost < CLEARLY_BETTER * kept.cost)


def _run(request: Request, problem: Problem, steps: Steps) -> None:
    for _ in steps:
        meets_target = problem.target_length is not None and problem.satisfied and problem.exact
        if meets_target or request.is_over():
            break
    steps.close()
