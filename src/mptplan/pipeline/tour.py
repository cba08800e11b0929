"""A whole call: the way out of an overlap, straight approaches, a leg to each stop, and their joints."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from mptplan.feasibility.blame import blocking_zone
from mptplan.feasibility.free_poses import free_versions, is_on_map, stands_free
from mptplan.feasibility.proof import Proof
from mptplan.geometry.segments import COLUMNS, Path, Pose, advance, end_of
from mptplan.pipeline.approach import straight
from mptplan.pipeline.escape import find_escape
from mptplan.pipeline.leg import Method, plan_leg
from mptplan.pipeline.margin import plan_with_margin, with_margin
from mptplan.pipeline.request import Request
from mptplan.planners.problem import Problem
from mptplan.postprocess.endings import end_within_tolerance
from mptplan.postprocess.rounding import round_corners
from mptplan.postprocess.stops import pass_through_stop
from mptplan.scene.preparation import under_length
from mptplan.scene.scene import Scene
from mptplan.space.cost import NO_GEARS, Gears, first_gear
from mptplan.space.goal_region import GoalRegion
from mptplan.space.motion import DIFFERENTIAL, HOLONOMIC
from mptplan.space.state_space import measure_path, path_is_free
from mptplan.status import MESSAGES, Status, no_way_through

# The headings to try at a stop that has none, if the robot cannot go on from the one it arrived with.
STOP_HEADINGS = 8
NO_SEGMENTS = np.empty((0, COLUMNS))


@dataclass(slots=True)
class Tour:
    """Lengths are in cells."""

    status: Status
    message: str
    legs: list[Problem] = field(default_factory=list)
    # The path from each stop to the next. There are none unless the tour is solved.
    paths: list[Path] = field(default_factory=list)
    cost: float = math.inf
    length: float = math.inf
    escaped: float = 0.0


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
        tour = _unproven(_plan_with_approaches(method, request, freed, stops))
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
        tour.cost, tour.length, gear = tour.cost + cost, tour.length + length, _last_gear(path, gear)


def _plan_with_approaches(method: Method, request: Request, start: Pose, stops: list[GoalRegion]) -> Tour:
    (leave, arrive), scene, goal = request.approach, method.scene, stops[-1].pose
    if not (leave or arrive):
        return _plan_legs(method, request, start, stops, NO_GEARS)
    # What is wrong with an end itself comes first, since an escape may put it right.
    for pose, end in ((start, "start"), (goal, "goal"))[: 2 if arrive else 1]:
        if not stands_free(scene, pose):
            status = Status(f"{end}_blocked" if is_on_map(scene, pose) else f"{end}_outside")
            return Tour(status, _explain(scene, status, start, goal))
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
    gears = _last_gear(lines[0], 0.0), _last_gear(lines[1], 0.0)
    tour = _plan_legs(method, request, first, [*stops[:-1], GoalRegion(last) if arrive else stops[-1]], gears)
    if tour.status is Status.SOLVED:
        tour.paths[0] = np.vstack([lines[0], tour.paths[0]])
        tour.paths[-1] = np.vstack([tour.paths[-1], lines[1]])
    return tour


def _plan_legs(method: Method, request: Request, start: Pose, stops: list[GoalRegion], gears: Gears) -> Tour:
    legs: list[Problem] = []
    for number, stop in enumerate(stops):
        after = gears[1] if number == len(stops) - 1 else 0.0
        if not legs:
            tour = _plan_one(method, request, start, stop, (gears[0], after))
        elif request.is_overdue():
            tour = Tour(Status.TIMEOUT, MESSAGES[Status.TIMEOUT])
        else:
            tour = _plan_next(method, request, legs[-1], stop, after)
        # A failure proves nothing where the last leg was free to end otherwise.
        if legs and tour.status in (Status.NO_PATH, Status.TIMEOUT) and _ends_freely(legs[-1]):
            tour = _turn_and_retry(method, request, legs, stop, after) or _unproven(tour)
        legs += tour.legs
        if tour.status is not Status.SOLVED:
            where = f"on leg {number + 1} of {len(stops)}, " if len(stops) > 1 else ""
            message = tour.message.after(where) if isinstance(tour.message, Proof) else where + tour.message
            return Tour(tour.status, message, legs)
        if (
            number
            and method.tighten
            and method.explore
            and method.scene.robot.has_heading
            and not request.is_over()
        ):
            _join_legs(method, legs[-2], legs[-1], stops[number - 1])
    paths, space = [leg.path for leg in legs if leg.path is not None], legs[0].space
    if request.corner_radius and space.motion.kind in (HOLONOMIC, DIFFERENTIAL):
        # Rounding the corner at a stop would lose the heading that the stop asks for.
        sharp = [space.motion.kind != HOLONOMIC and not math.isnan(stop.pose[2]) for stop in stops]
        within = space if len(stops) == 1 else with_margin(method).scene.space
        paths = round_corners(within, paths, sharp, request.corner_radius, request.is_overdue)
    return Tour(Status.SOLVED, MESSAGES[Status.SOLVED], legs, paths)


def _plan_next(method: Method, request: Request, last: Problem, stop: GoalRegion, after: float) -> Tour:
    assert last.path is not None
    return _plan_one(method, request, _arrival(last), stop, (_last_gear(last.path, last.gears[0]), after))


def _plan_one(method: Method, request: Request, start: Pose, stop: GoalRegion, gears: Gears) -> Tour:
    scene = method.scene
    leg = (plan_with_margin if scene.costs.margin else plan_leg)(method, request, start, stop, gears)
    if isinstance(leg, Status):
        return Tour(leg, _explain(scene, leg, start, stop.pose))
    if leg.path is None:
        status = Status.NO_PATH if leg.proof else Status.TIMEOUT
        return Tour(status, leg.proof or MESSAGES[status], [leg])
    may_end_nearby = (
        (stop.tolerance or stop.yaw_tolerance) and scene.objective == "drive" and scene.robot.has_heading
    )
    if may_end_nearby and (path := end_within_tolerance(leg.space, leg.path, stop, gears[0])) is not None:
        leg.path, leg.exact, (leg.cost, leg.length) = path, False, measure_path(leg.space, path, gears)
    return Tour(Status.SOLVED, MESSAGES[Status.SOLVED], [leg])


def _join_legs(method: Method, arriving: Problem, leaving: Problem, stop: GoalRegion) -> None:
    """Choose the heading and the gear at a stop for both of its legs."""
    assert arriving.path is not None and leaving.path is not None
    yaw, slack = (_arrival(arriving)[2], math.pi) if math.isnan(stop.pose[2]) else (stop.pose[2], 0.0)
    if method.scene.objective == "drive":
        slack = max(slack, min(0.99 * stop.yaw_tolerance, math.pi))
    gears = arriving.gears[0], leaving.gears[1]
    if paths := pass_through_stop(
        leaving.space, arriving.path, leaving.path, (yaw - slack, yaw + slack), gears
    ):
        arriving.path, leaving.path = paths
        leaving.gears = _last_gear(arriving.path, gears[0]), gears[1]
        leaving.query = leaving.query._replace(start=_arrival(arriving))


def _last_gear(path: Path, before: float) -> float:
    return first_gear(path, len(path) - 1, -1, -1, before)


def _explain(scene: Scene, status: Status, start: Pose, goal: Pose) -> str:
    if status in (Status.START_BLOCKED, Status.GOAL_BLOCKED):
        end, pose = ("start", start) if status is Status.START_BLOCKED else ("goal", goal)
        if zone := blocking_zone(scene, pose):
            return f"at the {end} the robot overlaps {zone.name}"
    if status is Status.NO_PATH:
        return no_way_through(bool(scene.zones), bool(scene.costs.margin))
    return MESSAGES[status]


def _turn_and_retry(
    method: Method, request: Request, legs: list[Problem], stop: GoalRegion, after: float
) -> Tour | None:
    """Replace the last leg with one that arrives at a heading from which the robot can go on."""
    last = legs[-1]
    x, y, yaw = last.goal.pose
    for index in range(STOP_HEADINGS if math.isnan(yaw) and last.space.motion.kind != HOLONOMIC else 0):
        if request.is_over():
            break
        turned = last.goal._replace(pose=(x, y, _arrival(last)[2] + math.tau * (index + 0.5) / STOP_HEADINGS))
        if (
            arriving := _plan_one(method, request, last.query.start, turned, last.gears)
        ).status is Status.SOLVED:
            leaving = _plan_next(method, request, arriving.legs[0], stop, after)
            if leaving.status is Status.SOLVED:
                legs[-1] = arriving.legs[0]
                return leaving
    return None


def _arrival(leg: Problem) -> Pose:
    return end_of(leg.path) if leg.path is not None and len(leg.path) else leg.query.start


def _ends_freely(leg: Problem) -> bool:
    open_heading = math.isnan(leg.goal.pose[2]) or leg.goal.yaw_tolerance > 0
    return leg.goal.tolerance > 0 or (open_heading and leg.space.motion.kind != HOLONOMIC)


def _unproven(tour: Tour) -> Tour:
    if tour.status is not Status.NO_PATH:
        return tour
    return replace(tour, status=Status.TIMEOUT, message=f"from where the robot got to, {tour.message}")
