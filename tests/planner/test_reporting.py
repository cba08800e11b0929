"""What a result says is true: its samples, its last heading, and the work that it counts."""

import math
from pathlib import Path

import numpy as np
import pytest
import shapely
from scenes import (
    BOX,
    MOTIONS,
    UNTIMED,
    bodies_at,
    every_algorithm,
    every_guide,
    every_motion,
    make_robot,
    map_with,
    shortest_planner,
    solve,
    squares,
)

from mptplan import Planner, Robot, load_map
from mptplan.pipeline import reuse

DEPOT = load_map(Path(__file__).parents[2] / "examples" / "depot.yaml")
DISC = Robot(radius=0.2)


@pytest.mark.parametrize(
    "robot",
    [*(make_robot(motion, radius=0.2) for motion in MOTIONS), make_robot("reeds-shepp", footprint=BOX)],
    ids=[*MOTIONS, "box"],
)
@pytest.mark.parametrize("step", [0.5, 5.0])
def test_straight_lines_between_samples_stay_on_the_path(robot, step):
    result = solve(shortest_planner(DEPOT, robot), (3, 3, 0), (27, 10), corner_radius=0.5)
    rows = result.samples(step)
    poses = np.column_stack([rows[:, :2], np.unwrap(rows[:, 2])])
    between = np.linspace(poses[:-1], poses[1:], 9).reshape(-1, 3)
    assert (
        shapely.distance(shapely.points(between[:, :2]), shapely.LineString(result.poses(0.01)[:, :2])).max()
        < 0.001
    )
    walls = shapely.STRtree(squares(DEPOT.blocked, DEPOT.resolution))
    bodies = bodies_at(robot, between - (*DEPOT.origin[:2], 0))
    if robot.footprint:
        assert not walls.query(shapely.buffer(bodies, -0.001), "intersects").size
    else:
        assert not walls.query(bodies, "dwithin", robot.radius - 0.001).size
    if robot.motion != "holonomic":
        assert np.abs(np.diff(poses[:, 2])).max() <= math.radians(5) + 1e-9


@every_motion
@pytest.mark.parametrize("corner_radius", [0, 0.5])
@pytest.mark.parametrize("stops", [[(2.3, 5), (6.1, 5)], [(3.3, 7), (6.1, 3)]], ids=["in line", "zigzag"])
def test_stops_are_among_the_samples(motion, corner_radius, stops):
    planner = shortest_planner(map_with(), make_robot(motion, radius=0.2))
    rows = solve(planner, (1, 5, 0), (9, 5, 0), via=stops, corner_radius=corner_radius).samples(1.0)
    for stop in stops:
        assert np.hypot(*(rows[:, :2] - stop).T).min() < 1e-9


@every_guide
@every_algorithm
def test_a_holonomic_robot_keeps_the_goal_s_yaw_under_a_tolerance(guide, algorithm):
    planner = Planner(map_with((5, 10, 0, 10), (3, 3.1, 2, 4)), Robot(radius=0.25), guide, algorithm)
    for start in (1, 3, 0), (4, 3, 0):
        result = solve(planner, start, (4.8, 3, math.pi), tolerance=0.25)
        for poses in (result.waypoints, result.poses(0.1), result.samples(0.1)):
            assert poses[-1, 0] <= 4.75 + 1e-6
            assert math.cos(poses[-1, 2]) == pytest.approx(-1)


@every_guide
@every_algorithm
def test_every_search_of_a_call_is_counted(guide, algorithm):
    planner = Planner(DEPOT, DISC, guide, algorithm, keep_tree=True)
    result = solve(planner, (25.475, 6.475), (12.175, 0.625))
    assert result.vertices > 0
    if algorithm in ("auto", "rrtstar"):
        # A graph search's tree also holds the nodes that it reached and never expanded.
        assert result.vertices >= len(result.tree) * (0.7 if algorithm == "auto" else 1)


def test_a_search_that_leaves_its_region_counts_both_attempts():
    ends = (25.475, 6.475), (12.175, 0.625)
    confined, unguided, both = (
        shortest_planner(DEPOT, DISC, guide, explore=explore).plan(*ends, **UNTIMED)
        for guide, explore in [("geodesic", False), ("none", True), ("geodesic", True)]
    )
    assert both.vertices > max(confined.vertices, unguided.vertices)


@pytest.mark.parametrize("guide", ["none", "mpt"])
@every_algorithm
@every_motion
def test_max_vertices_is_a_ceiling_on_the_whole_call(guide, algorithm, motion):
    planner = Planner(DEPOT, make_robot(motion, radius=0.2), guide, algorithm)
    for ceiling, via in (5, ()), (150, ()), (150, [(25.475, 6.475), (12.175, 0.625)]):
        result = planner.plan((3, 3, 0), (27, 10), max_time=600, max_vertices=ceiling, via=via)
        assert result.status in ("solved", "timeout")
        assert result.vertices <= ceiling


def test_following_a_previous_path_takes_work_in_proportion_to_its_stops(monkeypatch):
    """Each of 700 legs is blocked by the wall, so each looks for its place on the previous path."""
    planner, work = Planner(map_with((2, 2.1, 0, 1), size=(4, 3)), DISC), []
    stops = [(3, 0.5), (1, 0.5)] * 350
    first = planner.plan((1, 0.5), (3, 0.5), max_time=600, via=stops)
    split, is_free, nearest = reuse.split_segments, reuse.path_is_free, reuse.nearest_place

    def nearest_place(places, begin, *rest):
        work.append(abs((place := nearest(places, begin, *rest)) - begin))
        return place

    monkeypatch.setattr(reuse, "nearest_place", nearest_place)
    monkeypatch.setattr(
        reuse, "split_segments", lambda path, step: work.append(len(path)) or split(path, step)
    )
    monkeypatch.setattr(
        reuse, "path_is_free", lambda space, path: work.append(len(path)) or is_free(space, path)
    )
    again = planner.plan((1, 0.5), (3, 0.5), max_time=600, via=stops, previous=first)
    assert (first.status, again.status) == ("solved", "solved")
    assert again.cost <= 1.01 * first.cost
    assert len(stops) < sum(work) < 100 * len(stops)
