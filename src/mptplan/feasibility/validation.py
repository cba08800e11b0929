"""Validating the start and the goal: whether they are free, and whether free space can join them."""

import functools
import math
from collections.abc import Callable

from mptplan.feasibility.free_poses import free_versions, is_on_map
from mptplan.feasibility.relaxed_goal import component_at, relax_goal
from mptplan.geometry.segments import Pose
from mptplan.scene.access import Point
from mptplan.scene.components import Components
from mptplan.scene.nearby import ANY_COMPONENT, has_cell_within
from mptplan.scene.query import Query
from mptplan.scene.scene import Scene
from mptplan.scene.tiles import piece_at
from mptplan.space.goal_region import GoalRegion
from mptplan.status import Status


def validate_ends(
    scene: Scene, start: Pose, region: GoalRegion, is_over: Callable[[], bool] = bool
) -> Query | Status:
    """Return a query for the goal region's own pose or a free one within it, or else why there is none."""
    asked, tolerance, yaw_tolerance = region
    if not is_on_map(scene, start):
        return Status.START_OUTSIDE
    if not (starts := list(free_versions(scene, start))):
        return Status.START_BLOCKED
    goals = list(free_versions(scene, asked)) if is_on_map(scene, asked) else []
    queries = []
    for free_start, start_centre in starts:
        for goal, goal_centre in goals:
            query = Query(scene, free_start, goal, *scene.entries(start_centre, goal_centre))
            if scene.roadmap.joins(query.start_entry, query.goal_entry):
                return query
            queries.append(query)
    start, start_centre = starts[0]
    relaxed = functools.partial(relax_goal, scene, region, is_over=is_over)
    if (component := component_at(scene, start_centre)) != ANY_COMPONENT and (near := relaxed(component)):
        return Query(scene, start, near[0], *scene.entries(start_centre, near[1]))
    if not goals:
        if not (near := relaxed(ANY_COMPONENT)):
            blocked = Status.GOAL_BLOCKED if is_on_map(scene, asked) else Status.GOAL_OUTSIDE
            return Status.TIMEOUT if (tolerance or yaw_tolerance) and is_over() else blocked
        queries.append(Query(scene, start, near[0], *scene.entries(start_centre, near[1])))
    # Unless the last heading is fixed, the inscribed circle can end anywhere round the origin.
    fixed = goals and not math.isnan(asked[2]) and not yaw_tolerance
    centre = goals[0][1] if fixed else asked[:2]
    reach = tolerance + (0.0 if fixed else math.hypot(scene.shape.incentre_x, scene.shape.incentre_y))
    for _, start_centre in starts:
        for point in [centre, *(other for _, other in goals[1:])]:
            if _may_reach(scene.possible, start_centre, point, reach + 4 * scene.shape.epsilon):
                return queries[0]
    return Status.NO_PATH


def _may_reach(possible: Components, start: Point, goal: Point, reach: float) -> bool:
    pieces, labels = possible
    piece = piece_at(pieces, int(start[0]), int(start[1]))
    return piece < 0 or has_cell_within(pieces, labels, labels.item(piece), goal, reach)
