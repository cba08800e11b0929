"""Whether default paths can be driven: five robots go between docks, each under a simple controller."""

import itertools
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import shapely
from tqdm import tqdm

from mptplan import Limits, Map, Planner, Result, Robot, Status, worlds
from mptplan.bench.closed_loop_robot import follow_trajectory
from mptplan.bench.outcomes.query_sets import FLEET
from mptplan.bench.report import escaped, markdown_table, percentile
from mptplan.bench.site import Site
from mptplan.bench.suites import BUILDING_SHAPE, TROLLEY
from mptplan.worlds.paper import RESOLUTION

Answer = TypeVar("Answer")
Dock = tuple[float, float, float]

DRIVEN_ROBOTS = {"disc": Robot(radius=0.25), **FLEET, "mecanum": Robot(footprint=TROLLEY)}
DRIVEN_LIMITS = Limits(
    speed=1.0, acceleration=0.5, turn_rate=1.0, lateral_acceleration=0.8, curvature_rate=1.0
)
# In metres. A query is roomy if the robot can solve it with the padding. A path is close within `CLOSE_PASS`.
ROOMY_PADDING, CLOSE_PASS, SHORTEST_TRIP = 0.2, 0.08, 3.0
MANY_CUSPS, USUAL_TRIP = 3, 30.0
# The seconds for one plan, and the pairs of docks that are tried for each trip that is wanted.
DOCKING_TIME_LIMIT, PAIRS_PER_TRIP = 1.0, 10


@dataclass
class Trip:
    """One roomy query that the default planner solved."""

    # The map and the docks, in words.
    route: str
    touched: bool
    is_close: bool
    cusps: int
    is_backwards: bool
    pivots: int
    # Against the padded robot's shortest path, against full speed, and against planning for length.
    length_ratio: float
    duration_ratio: float
    planning_ratio: float
    # The seconds to make the trajectory, scaled to the usual length; NaN unless the path is about that long.
    making_seconds: float
    # The metres from the goal at which the robot ends.
    miss: float


@dataclass
class Logbook:
    """What one robot did on all the maps."""

    trips: list[Trip] = field(default_factory=list)
    # The queries, roomy or not, that were solved for length; and the routes that the default then lost.
    solvable: int = 0
    lost: list[str] = field(default_factory=list)


def closed_loop_report(maps: dict[str, Map], queries: int, seed: int) -> tuple[str, bool]:
    """Return the report on `queries` trips for each robot and map, and whether any robot touched a wall.

    Without maps, it drives in generated ones.
    """
    rng = np.random.default_rng(seed)
    maps = maps or {
        name: Map.from_array(worlds.WORLDS[name](rng, BUILDING_SHAPE), RESOLUTION)
        for name in ("rooms", "warehouse")
    }
    logbooks = {name: Logbook() for name in DRIVEN_ROBOTS}
    for site_name, world in tqdm(maps.items(), "closed loop", unit="map", disable=None):
        site = Site(world)
        for number, (name, robot) in enumerate(DRIVEN_ROBOTS.items()):
            driver = _Driver(site_name, site, world, robot, logbooks[name])
            pairs = dock_pairs(site, robot, np.random.default_rng([seed, number]), PAIRS_PER_TRIP * queries)
            trips = filter(None, (driver.trip(start, goal, rng) for start, goal in pairs))
            logbooks[name].trips += itertools.islice(trips, queries)
    touches = [
        f"- {name} touched a wall {trip.route}."
        for name, book in logbooks.items()
        for trip in book.trips
        if trip.touched
    ]
    losses = [f"- {name} found no path {route}." for name, book in logbooks.items() for route in book.lost]
    parts = "## Closed loop", _table(logbooks), "\n".join(touches + losses)
    return "\n\n".join(filter(None, parts)), bool(touches)


def dock_pairs(
    site: Site, robot: Robot, rng: np.random.Generator, attempts: int
) -> Iterator[tuple[Dock, Dock]]:
    for _ in range(attempts):
        if (start := site.dock(robot, rng)) is None or (goal := site.dock(robot, rng)) is None:
            return
        if math.dist(start[:2], goal[:2]) >= SHORTEST_TRIP:
            yield start, goal


def full_speed_duration(result: Result, limits: Limits) -> float:
    """Return the seconds that a path takes if the robot slows only to stop at its ends and its cusps."""
    distances = result.segments[:, 3][result.segments[:, 3] != 0]
    runs = np.array([abs(sum(run)) for _, run in itertools.groupby(distances, np.sign)])
    peaks = np.minimum(np.sqrt(runs * limits.acceleration), limits.speed)
    return float((runs / peaks + peaks / limits.acceleration).sum())


class _Driver:
    """Plans and drives one robot's trips on one map."""

    def __init__(self, site_name: str, site: Site, world: Map, robot: Robot, logbook: Logbook) -> None:
        self._site_name, self._site, self._robot, self._logbook = site_name, site, robot, logbook
        self._default = Planner(world, robot)
        self._shortest = Planner(world, robot, objective="length")
        self._padded = Planner(world, _padded(robot), objective="length")

    def trip(self, start: Dock, goal: Dock, rng: np.random.Generator) -> Trip | None:
        # A disc needs no heading, so it is not asked for one.
        first, last = (start, goal) if self._robot.footprint else (start[:2], goal[:2])
        shortest, shortest_seconds = _timed(lambda: self._shortest.plan(first, last, DOCKING_TIME_LIMIT))
        if shortest.status is not Status.SOLVED:
            return None
        result, seconds = _timed(lambda: self._default.plan(first, last, DOCKING_TIME_LIMIT))
        self._logbook.solvable += 1
        route = f"on {escaped(self._site_name)}, from {_text(start)} to {_text(goal)}"
        if result.status is not Status.SOLVED:
            self._logbook.lost.append(route)
            return None
        if (padded := self._padded.plan(first, last, DOCKING_TIME_LIMIT)).status is not Status.SOLVED:
            return None
        if not self._logbook.trips:
            result.trajectory(DRIVEN_LIMITS)  # The first call compiles, which is not timed.
        rows, making_seconds = _timed(lambda: result.trajectory(DRIVEN_LIMITS))
        poses = follow_trajectory(rows, self._robot, DRIVEN_LIMITS.curvature_rate or math.inf, rng)
        distances = result.segments[:, 3]
        return Trip(
            route,
            self._site.comes_within(self._robot, poses, 0.0),
            self._site.comes_within(self._robot, result.poses(0.02, 0.01), CLOSE_PASS),
            len(result.cusps),
            distances.sum() < 0,
            sum(not is_driven for is_driven, _ in itertools.groupby(np.trim_zeros(distances) != 0)),
            result.length / padded.length,
            rows[-1, 0] / full_speed_duration(result, DRIVEN_LIMITS),
            seconds / shortest_seconds,
            making_seconds * USUAL_TRIP / result.length
            if abs(result.length / USUAL_TRIP - 1) < 1 / 3
            else math.nan,
            math.dist(poses[-1, :2], goal[:2]),
        )


def _padded(robot: Robot) -> Robot:
    if robot.footprint is None:
        return Robot(robot.reach + ROOMY_PADDING, None, robot.motion, robot.turning_radius)
    outline = shapely.Polygon(robot.footprint).buffer(ROOMY_PADDING, quad_segs=2)
    return Robot(None, shapely.get_coordinates(outline), robot.motion, robot.turning_radius)


def _timed(call: Callable[[], Answer]) -> tuple[Answer, float]:
    began = time.thread_time()
    return call(), time.thread_time() - began


def _text(dock: Dock) -> str:
    return ",".join(f"{number:.3f}" for number in dock)


def _table(logbooks: dict[str, Logbook]) -> str:
    def count(test: Callable[[Trip], bool]) -> Callable[[Sequence[Trip]], str]:
        return lambda trips: f"{sum(map(test, trips))} of {len(trips)}"

    def spread(value: Callable[[Trip], float], form: str) -> Callable[[Sequence[Trip]], str]:
        return lambda trips: " / ".join(
            format(percentile(map(value, trips), percent), form) for percent in (50, 90)
        ).replace("nan", "-")

    lines = {
        "Runs that touch anything": count(lambda trip: trip.touched),
        f"Paths that pass within {100 * CLOSE_PASS:g} cm": count(lambda trip: trip.is_close),
        f"Paths with over {MANY_CUSPS} cusps": count(lambda trip: trip.cusps > MANY_CUSPS),
        "Paths that are mostly backwards": count(lambda trip: trip.is_backwards),
        "Turns on the spot between the ends": spread(lambda trip: trip.pivots, ".0f"),
        "Length against the padded robot's shortest": spread(lambda trip: trip.length_ratio, ".2f"),
        "Duration against full speed": spread(lambda trip: trip.duration_ratio, ".2f"),
        "Planning time against `length`": spread(lambda trip: trip.planning_ratio, ".1f"),
        f"Making the trajectory, ms for {USUAL_TRIP:g} m": spread(
            lambda trip: 1000 * trip.making_seconds, ".1f"
        ),
        "Distance from the goal at the end, cm": spread(lambda trip: 100 * trip.miss, ".0f"),
    }
    rows = [
        [name, *(cell(book.trips) if book.trips else "-" for book in logbooks.values())]
        for name, cell in lines.items()
    ]
    rows.append(
        [
            "Queries that only `length` solves",
            *(f"{len(book.lost)} of {book.solvable}" for book in logbooks.values()),
        ]
    )
    return markdown_table(["Roomy trips; a pair is median / p90", *logbooks], rows)
