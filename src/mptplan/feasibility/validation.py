"""The quick answers: whether start and goal are free and can be joined, and where to aim if not."""

import functools
import math
from collections.abc import Callable

from mptplan.feasibility.free_poses import free_versions, is_on_map
from mptplan.feasibility.relaxed_goal import component_at, find_stand_in
from mptplan.geometry.segments import Pose
from mptplan.scene.access import Point
from mptplan.scene.components import Components
from mptplan.scene.nearby import ANY_COMPONENT, has_cell_within
from mptplan.scene.query import Query
from mptplan.scene.scene import Scene
from mptplan.scene.tiles import piece_at
from mptplan.status import Status


def settle_ends(
    scene: Scene,
    start: Pose,
    wish: Pose,
    tolerance: float,
    yaw_tolerance: float,
    is_over: Callable[[], bool] = bool,
) -> Query | Status:
    """Return a query whose goal is `wish` or, failing that, a free pose within tolerance; or why not."""
    if not is_on_map(scene, start):
        return Status.START_OUTSIDE
    if not (starts := list(free_versions(scene, start))):
        return Status.START_BLOCKED
    goals = list(free_versions(scene, wish)) if is_on_map(scene, wish) else []
    queries = []
    for free_start, start_core in starts:
        for goal, goal_core in goals:
            query = Query(scene, free_start, goal, *scene.entries(start_core, goal_core))
            if scene.roadmap.joins(query.start_entry, query.goal_entry):
                return query
            queries.append(query)
    start, start_core = starts[0]
    stand_in = functools.partial(find_stand_in, scene, wish, tolerance, yaw_tolerance, is_over=is_over)
    if (component := component_at(scene, start_core)) != ANY_COMPONENT and (near := stand_in(component)):
        return Query(scene, start, near[0], *scene.entries(start_core, near[1]))
    if not goals:
        if not (near := stand_in(ANY_COMPONENT)):
            blocked = Status.GOAL_BLOCKED if is_on_map(scene, wish) else Status.GOAL_OUTSIDE
            return Status.TIMEOUT if (tolerance or yaw_tolerance) and is_over() else blocked
        queries.append(Query(scene, start, near[0], *scene.entries(start_core, near[1])))
    # Unless the last heading is fixed, the core can end anywhere round the origin.
    fixed = goals and not math.isnan(wish[2]) and not yaw_tolerance
    centre = goals[0][1] if fixed else wish[:2]
    reach = tolerance + (0.0 if fixed else math.hypot(scene.shape.core_x, scene.shape.core_y))
    for _, start_core in starts:
        for point in [centre, *(core for _, core in goals[1:])]:
            if _may_reach(scene.possible, start_core, point, reach + 4 * scene.shape.hairline):
                return queries[0]
    return Status.NO_PATH


def _may_reach(possible: Components, start: Point, goal: Point, reach: float) -> bool:
    pieces, labels = possible
    piece = piece_at(pieces, int(start[0]), int(start[1]))
    return piece < 0 or has_cell_within(pieces, labels, labels.item(piece), goal, reach)
