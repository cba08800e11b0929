"""The Theta* planner: which routes to search."""

from mptplan.planners.polylines import offer_polyline
from mptplan.planners.problem import Problem, Steps
from mptplan.planners.search_mask import EVERYWHERE, SearchMask
from mptplan.planners.theta_star.hierarchy import Route, RouteSearch, find_route, refine_route
from mptplan.planners.theta_star.trees import SharedTrees

# This search is so cheap that it looks wherever the guide gives this probability or more.
THETA_THRESHOLD = 0.1
# With fewer cells of path than this for each refinement, the tiles were too coarse to be trusted.
CLUTTERED = 60
COST_FIELD_FINENESS, HIGHEST_FINENESS = 2, 4


def theta_star(problem: Problem, trees: SharedTrees | None = None) -> Steps:
    """Search the region; then beyond it, on finer tiles, and on single cells, where that may pay."""
    query, roadmap = problem.query, problem.query.scene.roadmap
    if not roadmap.joins(query.start_entry, query.goal_entry):
        return
    mask, fineness = (
        problem.mask(THETA_THRESHOLD),
        1 if problem.space.cost_field.is_uniform else COST_FIELD_FINENESS,
    )
    route = yield from _find(problem, mask, fineness, trees)
    yield from _offer(problem, route)
    if problem.may_be_misled:
        other = yield from _find(problem, EVERYWHERE, fineness)
        if other.points.tolist() != route.points.tolist():
            yield from _offer(problem, route := other)
    if not problem.satisfied:
        route = yield from _find(problem, EVERYWHERE if problem.explore else mask, HIGHEST_FINENESS)
        yield from _offer(problem, route)
    if len(route.points) and (not problem.satisfied or problem.length < CLUTTERED * route.refinements):
        yield from _offer(
            problem, (yield from refine_route(problem.space, roadmap, route.points, problem.tally))
        )


def _find(problem: Problem, mask: SearchMask, fineness: int, trees: SharedTrees | None = None) -> RouteSearch:
    query = problem.query
    ends = query.start_entry, query.goal_entry
    return find_route(problem.space, query.scene.roadmap, mask, *ends, problem.tally, fineness, trees)


def _offer(problem: Problem, route: Route) -> Steps:
    if len(route.points):
        yield from offer_polyline(problem, route.points)
