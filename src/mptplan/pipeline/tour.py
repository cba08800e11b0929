"""A whole call: the way out of an overlap, the straight approaches, and the legs between them."""

import numpy as np

from mptplan.feasibility.free_poses import free_versions, is_on_map, stands_free
from mptplan.geometry.segments import COLUMNS, DISTANCE, Path, Pose, advance, end_of
from mptplan.pipeline.approach import straight
from mptplan.pipeline.escape import find_escape
from mptplan.pipeline.leg import Method
from mptplan.pipeline.request import Request
from mptplan.pipeline.stops import Tour, explain, last_gear, plan_legs, plan_one, second_try, unproven
from mptplan.planners.problem import Problem
from mptplan.scene.preparation import under_length
from mptplan.space.cost import NO_GEARS
from mptplan.space.goal_region import GoalRegion
from mptplan.space.motion import is_car
from mptplan.space.state_space import measure_path, path_is_free
from mptplan.status import MESSAGES, Status

NO_SEGMENTS = np.empty((0, COLUMNS))
# A car drives straight for this many turning radii before an approach, so that it can steer while it rolls.
# That may cost so many radii more.
RUN_IN_RADII, RUN_IN_COST = 0.7, 3.0


def plan_tour(method: Method, request: Request, start: Pose, stops: list[GoalRegion]) -> Tour:
    """Plan through the stops, of which the last is the goal."""
    if request.target_length is not None:
        method = method._replace(scene=under_length(method.scene))
        request.target_length -= sum(map(abs, request.approach))
    tour = _plan_with_approaches(method, request, start, stops)
    if (
        tour.status is Status.START_BLOCKED
        and request.escape
        and (way_out := find_escape(method.scene, start, request.escape, request.approach[0])) is not None
    ):
        x, y, yaw = end_of(way_out)
        freed = x, y, yaw if method.scene.robot.has_heading else start[2]
        tour = unproven(_plan_with_approaches(method, request, freed, stops))
        if tour.status is Status.SOLVED:
            tour.paths[0], tour.escaped = (
                np.vstack([way_out, tour.paths[0]]),
                measure_path(method.scene.space, way_out)[1],
            )
    if request.cancelled:
        return Tour(Status.CANCELLED, MESSAGES[Status.CANCELLED], tour.legs)
    if tour.status is Status.SOLVED:
        _add_up(tour, is_plain=not (len(stops) > 1 or method.scene.costs.margin))
    return tour


def _add_up(tour: Tour, is_plain: bool) -> None:
    if is_plain and tour.paths[0] is tour.legs[0].path:
        tour.cost, tour.length = tour.legs[0].cost, tour.legs[0].length
        return
    tour.cost = tour.length = gear = 0.0
    for leg, path in zip(tour.legs, tour.paths, strict=True):
        cost, length = measure_path(leg.space, path, (gear, 0.0))
        tour.cost, tour.length, gear = tour.cost + cost, tour.length + length, last_gear(path, gear)


def _plan_with_approaches(method: Method, request: Request, start: Pose, stops: list[GoalRegion]) -> Tour:
    (leave, arrive), scene, goal = request.approach, method.scene, stops[-1].pose
    if not (leave or arrive):
        return plan_legs(method, request, start, stops, NO_GEARS)
    # What is wrong with an end itself comes first, since an escape may put it right.
    for pose, end in ((start, "start"), (goal, "goal"))[: 2 if arrive else 1]:
        if not stands_free(scene, pose):
            status = Status(f"{end}_blocked" if is_on_map(scene, pose) else f"{end}_outside")
            return Tour(status, explain(scene, status, start, goal))
    # A point that touches a wall is moved off it, by less than the allowed overlap.
    start = next(free_versions(scene, start))[0]
    goal = next(free_versions(scene, goal))[0] if arrive else goal
    first, last = (
        advance(start, leave, 0.0) if leave else start,
        advance(goal, -arrive, 0.0) if arrive else goal,
    )
    lines = [
        straight(scene.space.motion, pose, distance) if distance else NO_SEGMENTS
        for pose, distance in ((start, leave), (last, arrive))
    ]
    for line, end in zip(lines, ("start", "goal"), strict=True):
        if not path_is_free(scene.space, line):
            return Tour(Status.NO_PATH, f"the straight approach at the {end} is blocked")
    gears = last_gear(lines[0], 0.0), last_gear(lines[1], 0.0)
    tour = plan_legs(method, request, first, [*stops[:-1], GoalRegion(last) if arrive else stops[-1]], gears)
    if tour.status is Status.SOLVED:
        if arrive and scene.objective == "drive" and is_car(scene.space.motion) and not scene.costs.margin:
            tour.paths[-1] = _with_run_in(method, request, tour.legs[-1], tour.paths[-1])
        tour.paths[0] = np.vstack([lines[0], tour.paths[0]])
        tour.paths[-1] = np.vstack([tour.paths[-1], lines[1]])
    return tour


def _with_run_in(method: Method, request: Request, leg: Problem, path: Path) -> Path:
    """Return a last leg that ends straight if it can, since a car needs some way to straighten its wheels."""
    space, gear = leg.space, leg.gears[1]
    if not len(path) or path[-1, DISTANCE] * gear <= 0 or request.is_over():
        return path
    distance = gear * RUN_IN_RADII * space.motion.turning
    line = straight(space.motion, first := advance(leg.goal.pose, -distance, 0.0), distance)
    if not path_is_free(space, line):
        return path
    with second_try(method, request) as (method, request):
        tour = plan_one(method, request, leg.query.start, GoalRegion(first), leg.gears)
    if tour.status is not Status.SOLVED or (way := tour.legs[0].path) is None:
        return path
    other = np.vstack([way, line])
    extra = measure_path(space, other, leg.gears)[0] - measure_path(space, path, leg.gears)[0]
    return other if extra < RUN_IN_COST * space.motion.turning else path
