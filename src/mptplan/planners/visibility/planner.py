"""The exact search as a planner: one query, whose ends are known to be free."""

from collections.abc import Generator

import numpy as np

from mptplan.feasibility.free_poses import check_pose
from mptplan.planners.polylines import offer_polyline, path_along
from mptplan.planners.problem import Problem, Steps
from mptplan.planners.visibility.goal_circle import ways_into
from mptplan.planners.visibility.graph import passes_every_gap
from mptplan.planners.visibility.index import SEARCHERS, Searcher, VisibilityIndex, new_job
from mptplan.planners.visibility.landmarks import NO_LANDMARKS
from mptplan.planners.visibility.search import (
    APART,
    EXHAUSTED,
    EXPANSIONS,
    LABEL_COUNT,
    SHORTEST,
    UNPROVEN,
    Job,
)
from mptplan.scene.query import Query
from mptplan.space.collision.shape import grown
from mptplan.space.state_space import Space
from mptplan.status import MESSAGES, Status


def prefers_shortest(space: Space) -> bool:
    """Whether a disc's shortest path is the one that is wanted."""
    return space.cost_field.is_uniform and not space.motion.arc_radius


def _goal_stands_for_region(problem: Problem) -> bool:
    """Whether all of the goal region is free and so joined to the goal, which then decides for all of it."""
    space, (centre, tolerance, _) = problem.space, problem.goal
    return not tolerance or check_pose(space._replace(shape=grown(space.shape, tolerance)), centre)[0]


def shortest_path(problem: Problem, index: VisibilityIndex) -> Steps:
    """Offer the shortest path to the goal, or else one into its region, or prove that there is none."""
    query = problem.query
    if not (is_cut_off := (yield from _search_between(problem, index, query))):
        return
    if not _goal_stands_for_region(problem):
        for pose in ways_into(problem.goal, query, index.graph.mesh.corners):
            yield
            if pose is not None:
                entry = query.scene.entries(pose[:2], pose[:2])[1]
                nearby = query._replace(goal=pose, goal_entry=entry)
                is_cut_off &= yield from _search_between(problem, index, nearby)
                if problem.path is not None:
                    return
    if is_cut_off:
        problem.proof = MESSAGES[Status.NO_PATH]


def _search_between(problem: Problem, index: VisibilityIndex, query: Query) -> Generator[None, None, bool]:
    """If a query has a path, make it the problem's query and offer the shortest. Return whether it has none.

    It uses no landmarks, so that its count of vertices does not depend on earlier queries.
    """
    tally = problem.tally
    is_parted = not query.scene.roadmap.joins(query.start_entry, query.goal_entry)
    is_reversed = is_parted and _goal_has_less_room(query)
    start, goal = (query.goal, query.start) if is_reversed else (query.start, query.goal)
    job = new_job(np.array([start[:2]]), np.array([goal[:2]]), ceiling=tally.room)
    with SEARCHERS.borrow(index.size) as searcher:
        try:
            job = yield from searcher.run(index, job, NO_LANDMARKS)
        finally:
            tally.vertices += searcher.work.state.item(EXPANSIONS)
            if tally.trees is not None:
                tally.trees.append(_tree_edges(index, searcher, job))
    _, outcome, _, first, stop = job.answers.item(0)
    corners = job.vertices[first + 1 : stop - 1][:: -1 if is_reversed else 1]
    if outcome not in (SHORTEST, UNPROVEN):
        is_exhausted = outcome == EXHAUSTED and passes_every_gap(index.graph, query.scene)
        return is_parted and (outcome == APART or is_exhausted)
    problem.query = query
    if not prefers_shortest(problem.space):
        yield from offer_polyline(problem, corners)
    elif (path := path_along(problem.space, query.start, corners, query.goal)) is not None:
        # A path that is in hand may be cheaper by a hair, but whether there is one depends on the index.
        problem.path = None if outcome == SHORTEST else problem.path
        problem.consider(path)
    return False


def _goal_has_less_room(query: Query) -> bool:
    """Where there may be no path, a search from the end that has less room is over sooner."""
    roadmap = query.scene.roadmap
    start_area, goal_area = (
        roadmap.levels[-1].areas[roadmap.components[0][piece]] if piece >= 0 else 0
        for piece, _, _ in (query.start_entry, query.goal_entry)
    )
    return goal_area < start_area


def _tree_edges(index: VisibilityIndex, searcher: Searcher, job: Job) -> np.ndarray:
    """Return the edge to each expanded label from its parent, as rows of x, y, x, y."""
    labels = searcher.work.labels[: searcher.work.state[LABEL_COUNT]]
    corners = index.graph.mesh.corners[labels["node"][1:] >> 1]
    points = np.vstack([job.starts, np.column_stack([corners["x"], corners["y"]])])
    expanded = np.flatnonzero(labels["is_expanded"][1:]) + 1
    return np.hstack([points[labels["parent"][expanded]], points[expanded]])
