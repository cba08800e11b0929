"""Paths that a robot would want to drive, and tight places, under the default objective."""

import math
from pathlib import Path

import numpy as np
import pytest
from scenes import (
    BOX,
    CELL,
    MOTIONS,
    carved,
    drive,
    each_guide_and_algorithm,
    every_algorithm,
    every_guide,
    gaps,
    make_robot,
    map_with,
    metres_backwards,
    obstacles_of,
    pivots_on_the_way,
    rectangle,
    shortest_planner,
    solve,
)
from shapely import LineString

import mptplan
from mptplan import Costs, Map, Planner, Robot, load_map

DEPOT = Path(__file__).parents[2] / "examples" / "depot.yaml"
FORKLIFT = make_robot("reeds-shepp", 1.5, footprint=rectangle(-0.4, 2, 1))
UP, DOWN = math.pi / 2, -math.pi / 2


def warehouse():
    """Three racks, with aisles of 3.5 m between them and a cross aisle at either end."""
    return map_with(*((x, x + 1.5, 5, 15) for x in (4, 9, 14)), size=(20, 20))


@each_guide_and_algorithm
def test_a_long_nose_keeps_its_clearance(guide, algorithm):
    world = map_with((4.15, 4.25, 4, 4.1))
    robot = make_robot("reeds-shepp", 0.8, footprint=rectangle(-0.25, 1.5, 0.7))
    result = solve(Planner(world, robot, guide, algorithm, costs=Costs(clearance=0.5)), (3, 3, 0), (3, 8, UP))
    assert gaps(obstacles_of(world.blocked), robot, result.poses(0.01, 0.01)).min() > (
        0.4 if algorithm == "auto" else 0.3
    )
    assert result.length < 7.09 * (1.02 if algorithm == "auto" else 1.4)


@every_guide
@every_algorithm
def test_a_car_does_not_reverse_for_nothing(guide, algorithm):
    world = Map.from_array(np.zeros((50, 300), bool), 0.2)
    planner = Planner(world, make_robot("reeds-shepp", 1, radius=0.2), guide, algorithm)
    result = solve(planner, (3, 5, 0), (53, 5, math.pi))
    assert metres_backwards(result) < 2
    assert result.length < 54


@every_guide
def test_a_forklift_does_not_shuffle(guide):
    result = solve(Planner(warehouse(), FORKLIFT, guide), (7.25, 9, UP), (12.25, 13, UP))
    assert len(result.cusps) <= 2
    driven = np.abs(result.segments[:, 3])
    assert np.add.reduceat(driven, np.flatnonzero(np.diff(result.directions, prepend=0))).min() > 0.3


@each_guide_and_algorithm
def test_a_differential_robot_does_not_stop_at_corners(guide, algorithm):
    robot = Robot(footprint=rectangle(-0.5, 0.5, 0.7), motion="differential")
    planner = Planner(warehouse(), robot, guide, algorithm, costs=Costs(clearance=0.5))
    assert pivots_on_the_way(solve(planner, (2, 10, 0), (12.25, 12, UP))) == 0


@every_guide
@every_algorithm
def test_a_stop_without_a_yaw_adds_no_loop(guide, algorithm):
    planner = Planner(map_with(size=(15, 10)), make_robot("dubins", 1, radius=0.2), guide, algorithm)
    result = solve(planner, (5, 5, 0), (10.3, 6, UP), via=[(10, 5)])
    assert result.length == pytest.approx(6.17, abs=0.02)
    assert np.hypot(*(result.waypoints[:, :2] - (10, 5)).T).min() < 1e-9


@every_guide
@every_algorithm
def test_a_cusp_at_a_stop_is_avoided(guide, algorithm):
    robot = make_robot("reeds-shepp", 0.5, radius=0.2, cusp_penalty=100)
    result = solve(Planner(map_with(), robot, guide, algorithm), (2, 5, 0), (3, 5, 0), via=[(6, 5, 0)])
    assert result.cost == pytest.approx(7 + math.pi, abs=0.01)
    assert np.abs(result.waypoints - (6, 5, 0)).max(axis=1).min() < 1e-9


@every_guide
@every_algorithm
def test_a_loop_within_tolerance_is_spared(guide, algorithm):
    planner = Planner(map_with(), make_robot("dubins", 1, radius=0.2), guide, algorithm)
    assert solve(planner, (4.7, 5.03, 0), (5, 5, 0), tolerance=0.25, yaw_tolerance=0.25).length <= 0.3 + 1e-9


@each_guide_and_algorithm
def test_a_rectangle_strafes_through_a_door(guide, algorithm):
    planner = Planner(map_with((5, 5.1, 0, 4.55), (5, 5.1, 5.45, 10)), Robot(footprint=BOX), guide, algorithm)
    result = solve(planner, (2, 5, 0), (8, 5, 0))
    assert result.length == pytest.approx(6, abs=0.01)
    # Broadside on, it is wider than the door.
    result = solve(planner, (2, 5, UP), (8, 5, UP))
    assert result.length < 6.2
    assert np.abs(result.segments[:, 4]).sum() > 1


@every_guide
@every_algorithm
def test_a_young_slam_map_does_not_trap_its_robot(guide, algorithm):
    planner = Planner(map_with(), Robot(radius=0.22), guide, algorithm, allow_unknown=True)
    result = planner.plan((0.05, 5), (5, 5), escape=1)
    assert result.status == "solved"
    assert 0.17 <= result.escaped < 0.25
    assert result.length == pytest.approx(4.95, abs=0.1)


@pytest.mark.parametrize("motion", MOTIONS)
@pytest.mark.parametrize("shape", [{"radius": 0.22}, {"footprint": BOX}])
def test_the_way_back_onto_a_map_misses_its_walls(motion, shape):
    world, robot = map_with((0, 2, 5.4, 5.5), (1.5, 1.6, 4, 4.6)), make_robot(motion, **shape)
    result = Planner(world, robot, allow_unknown=True).plan((0.02, 5, 0), (5, 5, 0), escape=1)
    assert result.status == "solved"
    assert result.waypoints[0].tolist() == [0.02, 5, 0]
    # Two metres of free cells all round stand for what lies beyond the map.
    walls = obstacles_of(np.pad(world.blocked, 40))
    assert gaps(walls, robot, result.poses(0.005, 0.005) + np.array([2, 2, 0])).min() > -1e-8


def test_only_unknown_space_beyond_the_edge_is_escaped_from_any_depth():
    def status(start, *boxes, allow_unknown=True, escape=1):
        planner = Planner(map_with(*boxes), Robot(radius=0.22), allow_unknown=allow_unknown)
        return planner.plan(start, (5, 5), escape=escape).status

    assert status((0.01, 0.01)) == "solved"
    assert status((0.05, 5), allow_unknown=False) == "start_blocked"
    assert status((0.05, 5), escape=0.1) == "start_blocked"
    assert status((0.05, 5), (0, 1, 5.05, 6)) == "start_blocked"
    assert status((0.02, 5), (0.25, 0.3, 0, 10)) == "start_blocked"
    assert status((1.05, 5), (0, 1, 0, 10)) == "start_blocked"
    assert status((-0.05, 5)) == "start_outside"


@each_guide_and_algorithm
def test_a_robot_backs_out_of_a_dead_end_aisle(guide, algorithm):
    world = map_with((0, 25, 0, 2.6), (0, 25, 3.4, 6), size=(28, 6))
    planner = Planner(world, Robot(footprint=BOX, motion="differential"), guide, algorithm)
    result = solve(planner, (3, 3, math.pi), (24, 3, math.pi), max_vertices=100)
    assert result.length == pytest.approx(21, abs=0.05)


@every_guide
@pytest.mark.parametrize(("objective", "clearance"), [("length", None), ("drive", 0)])
def test_a_cusp_penalty_is_minimised(guide, objective, clearance):
    robot = make_robot("reeds-shepp", 0.6, footprint=rectangle(-0.1, 0.4, 0.3), cusp_penalty=100)
    planner = Planner(load_map(DEPOT), robot, guide, objective=objective, costs=Costs(clearance=clearance))
    result = solve(planner, (29.22, 7.56, 1.52), (27.42, 7.14, 2.18))
    assert len(result.cusps) == 0
    assert objective == "drive" or result.cost <= 8.4


@every_guide
def test_the_way_back_is_as_long(guide):
    planner, ends = shortest_planner(warehouse(), FORKLIFT, guide), [(7.25, 12, DOWN), (17, 2, math.pi)]
    assert solve(planner, *ends).length == pytest.approx(solve(planner, *ends[::-1]).length, rel=0.02)


@pytest.mark.parametrize("objective", ["drive", "length"])
def test_a_short_parallel_slot(objective):
    world = map_with((0, 10, 0, 2.1), (15.2, 25, 0, 2.1), size=(25, 8))
    robot = make_robot("reeds-shepp", 3, footprint=rectangle(-1, 3.7, 1.9))
    result = solve(Planner(world, robot, objective=objective), (5, 3.8, 0), (11.25, 1.15, 0))
    assert len(result.cusps) < 24


@pytest.mark.parametrize("objective", ["drive", "length"])
@pytest.mark.parametrize("seed", range(4))
def test_a_winding_corridor(objective, seed):
    rng, track = np.random.default_rng(seed), np.array([[7.5, 7.5, 0.0]])
    for _ in range(10):
        distance = rng.uniform(0.3, 0.7)
        track = np.vstack([track, drive(track[-1], distance, rng.choice([-1, 0, 1]) * distance / 0.6, 20)])
    blocked = carved((300, 300), LineString(track[:, :2]), 0.2 + CELL)
    planner = Planner(
        Map.from_array(blocked, CELL), make_robot("dubins", 0.6, radius=0.2), objective=objective
    )
    solve(planner, track[0], track[-1])


def test_a_lap_through_stops_without_yaws_has_no_loop():
    world = mptplan.load_map(Path(__file__).parents[2] / "examples" / "depot.yaml")
    robot = make_robot("reeds-shepp", 0.9, footprint=[(1.1, 0.35), (-0.3, 0.35), (-0.3, -0.35), (1.1, -0.35)])
    planner, home = Planner(world, robot), (20, 5, 1.57)
    chosen = solve(planner, home, home, via=[(26, 9, -0.8), (23, 3, math.pi)])
    assert solve(planner, home, home, via=[(26, 9), (23, 3)]).cost < 1.05 * chosen.cost


def test_a_car_rolls_into_its_approach_without_halting_to_steer():
    planner = Planner(map_with(size=(12, 12)), make_robot("dubins", 1.0, footprint=BOX))
    result = solve(planner, (2, 2, math.pi / 2), (9, 8, -math.pi / 2), approach=1.0)
    speeds = result.trajectory(mptplan.Limits())[:, 4]
    assert speeds[100:-100].min() > 0.2
