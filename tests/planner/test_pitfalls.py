"""Small inputs of the kinds that users have reported against other planners."""

import math

import numpy as np
import pytest
from scenes import BOX, CELL, every_algorithm, every_guide, every_motion, make_robot, map_with, solve

from mptplan import Map, Planner, Robot

POINT = Robot(radius=0)
BLOCK = (4, 6, 4, 6)

pytestmark = [every_guide, every_algorithm]


@pytest.fixture
def planner_on(guide, algorithm):
    return lambda world, robot=POINT, **options: Planner(world, robot, guide, algorithm, **options)


def assert_at_once(result, status):
    assert (result.status, result.vertices, result.guide) == (status, 0, "none")


def test_the_last_edge_is_checked(planner_on):
    result = solve(planner_on(map_with((5, 5.05, 0, 9))), (4.525, 5), (5.525, 5))
    assert 8.106 <= result.length < 8.106 * 1.02


def test_a_wall_one_cell_thick_parts_the_map(planner_on):
    assert_at_once(planner_on(map_with((5, 5.05, 0, 10))).plan((1, 5), (9, 5)), "no_path")


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_diagonal_wall_does_not_leak(planner_on, mirrored):
    blocked, ends = np.eye(200, dtype=bool), [(2, 8), (8, 2)]
    if mirrored:
        blocked, ends = blocked[::-1], [(2, 2), (8, 8)]
    assert_at_once(planner_on(Map.from_array(blocked, CELL)).plan(*ends), "no_path")


def test_a_buried_goal(planner_on):
    planner = planner_on(map_with(BLOCK))
    assert_at_once(planner.plan((1, 5), (5, 5), tolerance=0.25), "goal_blocked")
    result = solve(planner, (1, 5), (5, 5), tolerance=1.2)
    assert math.dist(result.waypoints[-1, :2], (5, 5)) <= 1.2


def test_start_equals_goal(planner_on):
    result = solve(planner_on(map_with()), (5, 5), (5, 5))
    assert result.length == 0
    assert (result.poses(0.1)[:, :2] == (5, 5)).all()


@pytest.mark.parametrize("boxes", [(), ((3, 3.05, 2, 8),)])
def test_the_goal_is_not_snapped(planner_on, boxes):
    result = solve(planner_on(map_with(*boxes)), (1.003, 5.021), (5.012, 5.037))
    for poses in (result.waypoints, result.poses(0.1)):
        assert poses[[0, -1], :2].tolist() == [[1.003, 5.021], [5.012, 5.037]]


def test_inflation_does_not_swallow_a_legal_start(planner_on):
    solve(planner_on(map_with((5, 5.05, 0, 9)), Robot(radius=0.2)), (5 - 0.201, 5), (5.05 + 0.201, 5))


@every_motion
def test_a_footprint_s_interior_is_checked(planner_on, motion):
    planner = planner_on(map_with((5, 5.05, 5, 5.05)), make_robot(motion, footprint=BOX))
    assert_at_once(planner.plan((5, 5, 0), (8, 8, 0)), "start_blocked")
    assert_at_once(planner.plan((8, 8, 0), (5, 5, 0)), "goal_blocked")


def test_curves_on_an_open_plane(planner_on):
    plane = Map.from_array(np.zeros((60, 60), bool), 5.0, (-150, -150, 0))
    curve = (16.2953, 0.12524, 0.575959), (17.2329, 2.0764, 2.28307)
    cases = {
        ("dubins", 1): [
            ((0, 0, 0), (1, 0, 0), 1),
            ((1, 0, 0), (0, 0, 0), 1 + 2 * math.pi),
            ((0, 0, 0), (1, 1, math.pi / 2), math.pi / 2),
            (*curve, 2.565464),
            ((0, 0, math.pi / 2), (1, 0, -math.pi / 2), 6.032530),
            ((5, 5, 0), (5, 5, math.pi), 7 * math.pi / 3),
            ((5, 5, 1), (5, 5, 1), 0),
        ],
        ("reeds-shepp", 1): [
            ((5, 5, 0), (5, 5, math.pi), math.pi),
            ((0, 0, 0), (0, 0, 0), 0),
            ((0, 0, 0), (1e-6, 0, 0), 1e-6),
            ((0, 0, 0), (0, 1e-6, 0), 0.002828),
        ],
    }
    for (motion, turning_radius), queries in cases.items():
        planner = planner_on(plane, make_robot(motion, turning_radius, radius=0), objective="length")
        for start, goal, length in queries:
            assert solve(planner, start, goal).length == pytest.approx(length, abs=6e-7)

    planner = planner_on(plane, make_robot("dubins", 1, radius=0))
    whole = planner.plan(*curve)
    driven = np.abs(whole.segments[:, 3]).cumsum()
    for joint, behind in zip(whole.waypoints[1:], driven, strict=True):
        assert planner.plan(joint, curve[1]).length == pytest.approx(whole.length - behind, abs=1e-6)
    remaining = [planner.plan(pose, curve[1]).length for pose in whole.poses(0.05)]
    assert (np.diff(remaining) > -0.05 - 1e-6).all()
    assert (np.diff(remaining) < 0).all()

    planner = planner_on(plane, make_robot("reeds-shepp", 0.2, radius=0), objective="length")
    result = solve(planner, (-90.0356, -136.6776, -1.71339), (-90.4311, -136.6672, 1.67011))
    assert result.length == pytest.approx(0.5799, abs=1e-4)
