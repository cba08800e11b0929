"""A leg to each stop in turn, with the heading and the gear at a stop chosen for both of its legs."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from mptplan.feasibility.blame import blocking_zone
from mptplan.feasibility.proof import Proof
from mptplan.geometry.sampling import poses_along
from mptplan.geometry.segments import Path, Pose, end_of
from mptplan.pipeline.leg import Method, plan_leg
from mptplan.pipeline.margin import plan_with_margin, with_margin
from mptplan.pipeline.request import Request
from mptplan.planners.problem import Problem
from mptplan.postprocess.endings import end_within_tolerance
from mptplan.postprocess.rounding import round_corners
from mptplan.postprocess.stops import pass_through_stop
from mptplan.scene.scene import Scene
from mptplan.space.cost import Gears, first_gear
from mptplan.space.goal_region import GoalRegion
from mptplan.space.motion import DIFFERENTIAL, HOLONOMIC, is_car
from mptplan.space.state_space import measure_path
from mptplan.status import MESSAGES, Status, no_way_through

# The headings to try at a stop that has none, if the robot cannot go on from the one it arrived with.
STOP_HEADINGS = 8
# The way through a stop is judged within this many turning radii of it. It is roundabout if it is so many
# times as long as a straight way.
NEAR_STOP_RADII, ROUNDABOUT = 4.0, 1.2
# A second try at a leg that is solved already gets so many vertices.
SECOND_TRY_VERTICES = 10_000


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


def plan_legs(method: Method, request: Request, start: Pose, stops: list[GoalRegion], gears: Gears) -> Tour:
    legs: list[Problem] = []
    for number, stop in enumerate(stops):
        after = gears[1] if number == len(stops) - 1 else 0.0
        if not legs:
            tour = plan_one(method, request, start, stop, (gears[0], after))
        elif request.is_overdue():
            tour = Tour(Status.TIMEOUT, MESSAGES[Status.TIMEOUT])
        else:
            tour = _plan_next(method, request, legs[-1], stop, after)
        # A failure proves nothing where the last leg was free to end otherwise.
        if legs and tour.status in (Status.NO_PATH, Status.TIMEOUT) and _ends_freely(legs[-1]):
            tour = _turn_and_retry(method, request, legs, stop, after) or unproven(tour)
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
            if math.isnan(stops[number - 1].pose[2]) and is_car(legs[-1].space.motion):
                legs[-2:] = _with_through_heading(method, request, legs[-2], legs[-1])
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
    return plan_one(method, request, arrival(last), stop, (last_gear(last.path, last.gears[0]), after))


def plan_one(method: Method, request: Request, start: Pose, stop: GoalRegion, gears: Gears) -> Tour:
    scene = method.scene
    leg = (plan_with_margin if scene.costs.margin else plan_leg)(method, request, start, stop, gears)
    if isinstance(leg, Status):
        return Tour(leg, explain(scene, leg, start, stop.pose))
    if leg.path is None:
        status = Status.NO_PATH if leg.proof else Status.TIMEOUT
        return Tour(status, leg.proof or MESSAGES[status], [leg])
    may_end_nearby = (
        (stop.tolerance or stop.yaw_tolerance) and scene.objective == "drive" and scene.robot.has_heading
    )
    if may_end_nearby and (path := end_within_tolerance(leg.space, leg.path, stop, gears[0])) is not None:
        leg.path, leg.exact, (leg.cost, leg.length) = path, False, measure_path(leg.space, path, gears)
    return Tour(Status.SOLVED, MESSAGES[Status.SOLVED], [leg])


@contextmanager
def second_try(method: Method, request: Request) -> Iterator[tuple[Method, Request]]:
    """Lend a method and a request for a short search whose failure does not matter."""
    with request.capped(SECOND_TRY_VERTICES) as short:
        short.previous = None
        yield method._replace(proves=False), short


def _with_through_heading(
    method: Method, request: Request, arriving: Problem, leaving: Problem
) -> list[Problem]:
    """If a car's way through a stop is roundabout, plan both legs again to pass in their mean direction."""
    assert arriving.path is not None and leaving.path is not None
    (x, y, _), radius = arrival(arriving), NEAR_STOP_RADII * leaving.space.motion.turning
    direction, driven, direct = 0j, 0.0, 0.0
    for path, sign in ((arriving.path, -1), (leaving.path, 1)):
        if not len(path):
            return [arriving, leaving]
        offsets = (
            np.vstack([poses_along(path, radius / 8, math.inf), end_of(path)])[::sign, :2] - (x, y)
        ) @ (1, 1j)
        # This is where the path leaves the circle round the stop for good, or else its other end.
        offsets = offsets[: np.flatnonzero(np.abs(offsets) < radius)[-1] + 2]
        driven, direct = driven + np.abs(np.diff(offsets)).sum(), direct + abs(offsets[-1])
        direction += sign * offsets[-1] / max(abs(offsets[-1]), 1e-9)
    if driven < ROUNDABOUT * direct:
        return [arriving, leaving]
    stop = GoalRegion((x, y, math.atan2(direction.imag, direction.real)))
    with second_try(method, request) as (method, request):
        first = plan_one(method, request, arriving.query.start, stop, (arriving.gears[0], 1.0))
        if first.status is Status.SOLVED:
            second = _plan_next(method, request, first.legs[0], leaving.goal, leaving.gears[1])
            if (
                second.status is Status.SOLVED
                and first.legs[0].cost + second.legs[0].cost < arriving.cost + leaving.cost
            ):
                return first.legs + second.legs
    return [arriving, leaving]


def _join_legs(method: Method, arriving: Problem, leaving: Problem, stop: GoalRegion) -> None:
    """Choose the heading and the gear at a stop for both of its legs."""
    assert arriving.path is not None and leaving.path is not None
    yaw, slack = (arrival(arriving)[2], math.pi) if math.isnan(stop.pose[2]) else (stop.pose[2], 0.0)
    if method.scene.objective == "drive":
        slack = max(slack, min(0.99 * stop.yaw_tolerance, math.pi))
    gears = arriving.gears[0], leaving.gears[1]
    if paths := pass_through_stop(
        leaving.space, arriving.path, leaving.path, (yaw - slack, yaw + slack), gears
    ):
        arriving.path, leaving.path = paths
        leaving.gears = last_gear(arriving.path, gears[0]), gears[1]
        leaving.query = leaving.query._replace(start=arrival(arriving))
        leaving.cost, leaving.length = measure_path(leaving.space, leaving.path, leaving.gears)


def last_gear(path: Path, before: float) -> float:
    return first_gear(path, len(path) - 1, -1, -1, before)


def explain(scene: Scene, status: Status, start: Pose, goal: Pose) -> str:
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
        turned = last.goal._replace(pose=(x, y, arrival(last)[2] + math.tau * (index + 0.5) / STOP_HEADINGS))
        if (
            arriving := plan_one(method, request, last.query.start, turned, last.gears)
        ).status is Status.SOLVED:
            leaving = _plan_next(method, request, arriving.legs[0], stop, after)
            if leaving.status is Status.SOLVED:
                legs[-1] = arriving.legs[0]
                return leaving
    return None


def arrival(leg: Problem) -> Pose:
    return end_of(leg.path) if leg.path is not None and len(leg.path) else leg.query.start


def _ends_freely(leg: Problem) -> bool:
    open_heading = math.isnan(leg.goal.pose[2]) or leg.goal.yaw_tolerance > 0
    return leg.goal.tolerance > 0 or (open_heading and leg.space.motion.kind != HOLONOMIC)


def unproven(tour: Tour) -> Tour:
    if tour.status is not Status.NO_PATH:
        return tour
    return replace(tour, status=Status.TIMEOUT, message=f"from where the robot got to, {tour.message}")
