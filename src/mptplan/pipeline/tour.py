"""A whole trip: the way out of an overlap, a leg to each stop in turn, and rounded corners."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from mptplan.geometry.segments import Path, Pose, end_of
from mptplan.pipeline.escape import find_escape
from mptplan.pipeline.leg import Method, plan_leg
from mptplan.pipeline.request import Request
from mptplan.planners.task import Task
from mptplan.postprocess.rounding import round_corners
from mptplan.space.motion import DIFFERENTIAL, HOLONOMIC
from mptplan.space.state_space import measure_path
from mptplan.status import MESSAGES, Status

# The headings to try at a stop that has none, if the robot cannot go on from the one it arrived with.
HEADINGS = 8


@dataclass(slots=True)
class Trip:
    """Lengths are in cells."""

    status: Status
    message: str
    legs: list[Task] = field(default_factory=list)
    path: Path | None = None
    cost: float = math.inf
    length: float = math.inf
    escaped: float = 0.0


def plan_trip(method: Method, request: Request, start: Pose, stops: list[Pose]) -> Trip:
    """Plan through the stops, of which the last is the goal."""
    space, way_out = method.scene.space, None
    trip = _plan_legs(method, request, start, stops)
    if (
        trip.status is Status.START_BLOCKED
        and request.escape
        and (way_out := find_escape(space, start, request.escape)) is not None
    ):
        trip = _unproven(_plan_legs(method, request, end_of(way_out), stops))
    if request.cancelled:
        return Trip(Status.CANCELLED, MESSAGES[Status.CANCELLED], trip.legs)
    if trip.status is not Status.SOLVED:
        return trip
    leg = trip.legs[0]
    trip.path, trip.cost, trip.length = leg.path, leg.cost, leg.length
    if len(stops) > 1 or request.corner_radius or way_out is not None:
        stretches = _stretches(trip.legs)
        if request.corner_radius and space.motion.kind in (HOLONOMIC, DIFFERENTIAL):
            within = leg.space if len(stops) == 1 else space
            stretches = [
                round_corners(within, stretch, request.corner_radius, request.is_overdue)
                for stretch in stretches
            ]
        path = np.vstack(stretches)
        if way_out is not None:
            path, trip.escaped = np.vstack([way_out, path]), measure_path(space, way_out)[1]
        trip.path, (trip.cost, trip.length) = path, measure_path(space, path)
    return trip


def _stretches(legs: list[Task]) -> list[Path]:
    """Join the legs' paths, except at a stop whose heading counts: rounding that corner would lose it."""
    stretches: list[list[Path]] = [[]]
    for leg in legs:
        assert leg.path is not None, "the trip is solved"
        stretches[-1].append(leg.path)
        if leg.space.motion.kind != HOLONOMIC and not math.isnan(leg.wish[2]):
            stretches.append([])
    return [np.vstack(paths) for paths in stretches if paths]


def _plan_legs(method: Method, request: Request, start: Pose, stops: list[Pose]) -> Trip:
    legs: list[Task] = []
    for number, stop in enumerate(stops):
        if legs and request.is_overdue():
            trip = Trip(Status.TIMEOUT, MESSAGES[Status.TIMEOUT])
        else:
            trip = _plan_one(method, request, _arrival(legs[-1]) if legs else start, stop)
        # A failure proves nothing where the last leg was free to end otherwise.
        if legs and trip.status in (Status.NO_PATH, Status.TIMEOUT) and _ends_freely(legs[-1]):
            trip = _turn_and_retry(method, request, legs, stop) or _unproven(trip)
        legs += trip.legs
        if trip.status is not Status.SOLVED:
            where = f"on leg {number + 1} of {len(stops)}, " if len(stops) > 1 else ""
            return Trip(trip.status, where + trip.message, legs)
    return Trip(Status.SOLVED, MESSAGES[Status.SOLVED], legs)


def _plan_one(method: Method, request: Request, start: Pose, stop: Pose) -> Trip:
    leg = plan_leg(method, request, start, stop)
    if isinstance(leg, Status):
        return Trip(leg, MESSAGES[leg])
    if leg.path is None and leg.proof:
        return Trip(Status.NO_PATH, leg.proof, [leg])
    status = Status.TIMEOUT if leg.path is None else Status.SOLVED
    return Trip(status, MESSAGES[status], [leg])


def _turn_and_retry(method: Method, request: Request, legs: list[Task], stop: Pose) -> Trip | None:
    """Replace the last leg with one that arrives at a heading from which the robot can go on."""
    last = legs[-1]
    for index in range(HEADINGS if math.isnan(last.wish[2]) and last.space.motion.kind != HOLONOMIC else 0):
        if request.is_over():
            break
        turned = last.wish[0], last.wish[1], _arrival(last)[2] + math.tau * (index + 0.5) / HEADINGS
        if (arriving := _plan_one(method, request, last.query.start, turned)).status is Status.SOLVED:
            leaving = _plan_one(method, request, _arrival(arriving.legs[0]), stop)
            if leaving.status is Status.SOLVED:
                legs[-1] = arriving.legs[0]
                return leaving
    return None


def _arrival(leg: Task) -> Pose:
    return end_of(leg.path) if leg.path is not None and len(leg.path) else leg.query.start


def _ends_freely(leg: Task) -> bool:
    open_heading = math.isnan(leg.wish[2]) or leg.yaw_tolerance > 0
    return leg.tolerance > 0 or (open_heading and leg.space.motion.kind != HOLONOMIC)


def _unproven(trip: Trip) -> Trip:
    if trip.status is not Status.NO_PATH:
        return trip
    return replace(trip, status=Status.TIMEOUT, message=f"from where the robot got to, {trip.message}")
