"""A whole call: the way out of an overlap, a leg to each stop in turn, and rounded corners."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from mptplan.feasibility.blame import blocking_zone
from mptplan.geometry.segments import Path, Pose, end_of
from mptplan.pipeline.escape import find_escape
from mptplan.pipeline.leg import Method, plan_leg
from mptplan.pipeline.request import Request
from mptplan.planners.problem import Problem
from mptplan.postprocess.rounding import round_corners
from mptplan.scene.scene import Scene
from mptplan.space.goal_region import GoalRegion
from mptplan.space.motion import DIFFERENTIAL, HOLONOMIC
from mptplan.space.state_space import measure_path
from mptplan.status import MESSAGES, Status

# The headings to try at a stop that has none, if the robot cannot go on from the one it arrived with.
STOP_HEADINGS = 8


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
    space, way_out = method.scene.space, None
    tour = _plan_legs(method, request, start, stops)
    if (
        tour.status is Status.START_BLOCKED
        and request.escape
        and (way_out := find_escape(space, start, request.escape)) is not None
    ):
        tour = _unproven(_plan_legs(method, request, end_of(way_out), stops))
    if request.cancelled:
        return Tour(Status.CANCELLED, MESSAGES[Status.CANCELLED], tour.legs)
    if tour.status is not Status.SOLVED:
        return tour
    leg = tour.legs[0]
    tour.paths, tour.cost, tour.length = (
        [leg.path for leg in tour.legs if leg.path is not None],
        leg.cost,
        leg.length,
    )
    if len(stops) > 1 or request.corner_radius or way_out is not None:
        if request.corner_radius and space.motion.kind in (HOLONOMIC, DIFFERENTIAL):
            # Rounding the corner at a stop would lose the heading that the stop asks for.
            sharp = [space.motion.kind != HOLONOMIC and not math.isnan(stop.pose[2]) for stop in stops]
            within = leg.space if len(stops) == 1 else space
            tour.paths = round_corners(within, tour.paths, sharp, request.corner_radius, request.is_overdue)
        if way_out is not None:
            tour.paths[0], tour.escaped = np.vstack([way_out, tour.paths[0]]), measure_path(space, way_out)[1]
        tour.cost, tour.length = measure_path(space, np.vstack(tour.paths))
    return tour


def _plan_legs(method: Method, request: Request, start: Pose, stops: list[GoalRegion]) -> Tour:
    legs: list[Problem] = []
    for number, stop in enumerate(stops):
        if legs and request.is_overdue():
            tour = Tour(Status.TIMEOUT, MESSAGES[Status.TIMEOUT])
        else:
            tour = _plan_one(method, request, _arrival(legs[-1]) if legs else start, stop)
        # A failure proves nothing where the last leg was free to end otherwise.
        if legs and tour.status in (Status.NO_PATH, Status.TIMEOUT) and _ends_freely(legs[-1]):
            tour = _turn_and_retry(method, request, legs, stop) or _unproven(tour)
        legs += tour.legs
        if tour.status is not Status.SOLVED:
            where = f"on leg {number + 1} of {len(stops)}, " if len(stops) > 1 else ""
            return Tour(tour.status, where + tour.message, legs)
    return Tour(Status.SOLVED, MESSAGES[Status.SOLVED], legs)


def _plan_one(method: Method, request: Request, start: Pose, stop: GoalRegion) -> Tour:
    leg = plan_leg(method, request, start, stop)
    if isinstance(leg, Status):
        return Tour(leg, _explain(method.scene, leg, start, stop.pose))
    if leg.path is None and leg.proof:
        return Tour(Status.NO_PATH, leg.proof, [leg])
    status = Status.TIMEOUT if leg.path is None else Status.SOLVED
    return Tour(status, MESSAGES[status], [leg])


def _explain(scene: Scene, status: Status, start: Pose, goal: Pose) -> str:
    if status in (Status.START_BLOCKED, Status.GOAL_BLOCKED):
        end, pose = ("start", start) if status is Status.START_BLOCKED else ("goal", goal)
        if zone := blocking_zone(scene, pose):
            return f"at the {end} the robot overlaps {zone.name}"
    if status is Status.NO_PATH and scene.zones:
        return f"keep-out zones, {MESSAGES[status]}"
    return MESSAGES[status]


def _turn_and_retry(method: Method, request: Request, legs: list[Problem], stop: GoalRegion) -> Tour | None:
    """Replace the last leg with one that arrives at a heading from which the robot can go on."""
    last = legs[-1]
    x, y, yaw = last.goal.pose
    for index in range(STOP_HEADINGS if math.isnan(yaw) and last.space.motion.kind != HOLONOMIC else 0):
        if request.is_over():
            break
        turned = last.goal._replace(pose=(x, y, _arrival(last)[2] + math.tau * (index + 0.5) / STOP_HEADINGS))
        if (arriving := _plan_one(method, request, last.query.start, turned)).status is Status.SOLVED:
            leaving = _plan_one(method, request, _arrival(arriving.legs[0]), stop)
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
