"""What the two objectives choose, and what a result's cost adds up."""

import math

import numpy as np
import pytest
from scenes import (
    BODIES,
    BOX,
    CELL,
    SHAPES,
    WALL_GOAL,
    WALL_START,
    clutter,
    every_motion,
    gaps,
    make_robot,
    map_with,
    metres_backwards,
    obstacles_of,
    pivots_on_the_way,
    random_poses,
    shortest_planner,
    solve,
    wall_map,
)

from mptplan import Costs, InputError, Map, Planner, Robot

ENDS = WALL_START, WALL_GOAL
every_size = pytest.mark.parametrize("shape", [{"radius": 0.2}, {"footprint": BOX}], ids=["disc", "box"])


def least_gap(planner, result):
    return gaps(obstacles_of(planner.world.blocked), planner.robot, result.poses(0.01, 0.02)).min()


@every_motion
@every_size
def test_only_drive_keeps_clear_of_walls(motion, shape):
    robot = make_robot(motion, **shape)
    roomy, tight = Planner(wall_map(), robot), shortest_planner(wall_map(), robot)
    driven, shortest = solve(roomy, *ENDS), solve(tight, *ENDS)
    assert least_gap(tight, shortest) < 0.1 < 0.12 < least_gap(roomy, driven)
    assert driven.length < 1.2 * shortest.length


@every_motion
def test_a_clearance_that_is_set_wins(motion):
    robot = make_robot(motion, radius=0.2)
    none, wide = (
        Planner(wall_map(), robot, costs=Costs(0)),
        shortest_planner(wall_map(), robot, costs=Costs(0.6)),
    )
    assert least_gap(none, solve(none, *ENDS)) < 0.1
    assert least_gap(wide, solve(wide, *ENDS)) > 0.35


def test_penalties_that_are_set_win():
    def plan(goal, objective, **penalties):
        robot = make_robot("reeds-shepp", 1, radius=0.1, **penalties)
        return solve(Planner(map_with(size=(20, 10)), robot, objective=objective), (15, 5, 0), goal)

    assert metres_backwards(plan((3, 5, 0), "drive")) < 3
    assert metres_backwards(plan((3, 5, 0), "length", reverse_penalty=2)) < 3
    assert plan((3, 5, 0), "drive", reverse_penalty=0).cost == pytest.approx(12)
    assert plan((3, 5, 0), "length").cost == pytest.approx(12)
    free = plan((15, 5.5, 0), "drive", reverse_penalty=0, cusp_penalty=0)
    assert free.cost == pytest.approx(plan((15, 5.5, 0), "length").length)
    assert len(free.cusps) == 2


@every_motion
@pytest.mark.parametrize("algorithm", ["auto", "rrtstar"])
def test_a_target_length_works_as_under_length(motion, algorithm):
    robot = make_robot(motion, footprint=BOX)
    target = 1.05 * solve(shortest_planner(wall_map(), robot), *ENDS).length
    driven, shortest = (
        solve(Planner(wall_map(), robot, "none", algorithm, objective=name), *ENDS, target_length=target)
        for name in ("drive", "length")
    )
    np.testing.assert_array_equal(driven.segments, shortest.segments)
    assert driven.cost == shortest.cost


@every_motion
@pytest.mark.parametrize("shape", ["disc", "off-centre", "fork"])
def test_drive_solves_whatever_length_solves(shape, motion):
    rng = np.random.default_rng(BODIES.index((shape, motion)))
    blocked, robot = clutter(rng, (80, 80), 10, largest=25), make_robot(motion, 0.3, **SHAPES[shape])
    world, poses = Map.from_array(blocked, CELL), random_poses(rng, blocked.shape, 60)
    pairs = poses[gaps(obstacles_of(blocked), robot, poses) > 0][:10].reshape(5, 2, 3)
    shortest, driven = shortest_planner(world, robot), Planner(world, robot)
    solvable = [ends for ends in pairs if shortest.plan(*ends, 0.2, max_vertices=1000).status == "solved"]
    assert solvable
    for ends in solvable:
        solve(driven, *ends)


def test_a_point_keeps_no_clearance():
    result = solve(Planner(wall_map(), Robot(radius=0)), (2, 1), (6.1, 1))
    assert result.cost == pytest.approx(result.length)
    assert result.length == pytest.approx(0.1 + 2 * math.hypot(2, 2), rel=0.002)


def test_tolerances_spare_cusps_and_turns_on_the_spot_only_under_drive():
    slack = {"tolerance": 0.25, "yaw_tolerance": 0.25}
    car, ends = make_robot("reeds-shepp", 1, radius=0.2), ((5, 5, 0), (5.3, 5.15, 0))
    assert len(solve(Planner(map_with(), car), *ends, **slack).cusps) == 0
    assert solve(shortest_planner(map_with(), car), *ends, **slack).waypoints[-1].tolist() == [5.3, 5.15, 0]

    base, ends = Robot(footprint=BOX, motion="differential"), ((2, 5, 0), (8, 5, 0.2))
    assert solve(Planner(map_with(), base), *ends, **slack).directions.all()
    assert solve(shortest_planner(map_with(), base), *ends, **slack).directions.tolist() == [1, 0]


@every_motion
def test_a_path_that_tolerances_cannot_simplify_ends_on_the_goal(motion):
    planner = Planner(map_with(), make_robot(motion, footprint=BOX))
    result = solve(planner, (2, 5, 0), (8, 5, 0), tolerance=0.25, yaw_tolerance=0.25)
    assert result.waypoints[-1].tolist() == [8, 5, 0]


@every_motion
def test_a_start_within_tolerance_needs_no_manoeuvre(motion):
    planner = Planner(map_with(), make_robot(motion, footprint=BOX))
    result = solve(planner, (5, 5, 0), (5, 5.1, 0.1), tolerance=0.25, yaw_tolerance=0.25)
    assert result.length <= 0.1 + 1e-9
    assert not len(result.cusps)


@every_motion
@pytest.mark.parametrize("options", [{}, {"via": [(2, 4), (6, 4, 3)]}, {"approach": (0.4, 0.3)}], ids=str)
def test_cost_is_the_sum_that_the_manual_gives(motion, options):
    robot = make_robot(motion, footprint=BOX, reverse_penalty=0.3, cusp_penalty=0.25, turn_penalty=0.7)
    result = solve(shortest_planner(wall_map(), robot), (2, 2.2, -2), (6, 2, 1), **options)
    distances, turns = result.segments[:, 3:5].T
    cusps = np.count_nonzero(np.diff(np.sign(distances[distances != 0])))
    turning = 0 if robot.turning_radius else 0.7 * np.abs(turns).sum()
    expected = np.abs(distances).sum() + 0.3 * metres_backwards(result) + 0.25 * cusps + turning
    assert result.cost == pytest.approx(expected)


def test_under_drive_a_stop_to_turn_costs_extra():
    world = map_with((0, 4.75, 0, 4.75), (0, 10, 5.25, 10), (5.25, 10, 0, 10))
    planner = Planner(world, Robot(radius=0.24, motion="differential"), costs=Costs(clearance=0))
    result = solve(planner, (1, 5, 0), (5, 1, -math.pi / 2), via=[(5, 5)])
    extra = result.cost - result.length - 0.2 * np.abs(result.segments[:, 4]).sum()
    assert pivots_on_the_way(result) >= 1
    assert extra > 0.1 * pivots_on_the_way(result)


@every_motion
def test_the_cost_of_clearance_is_measured_from_the_whole_shape(motion):
    robot = make_robot(motion, footprint=BOX, reverse_penalty=0, turn_penalty=1e-9)
    result = solve(shortest_planner(wall_map(), robot, costs=Costs(0.8, 0.5)), *ENDS)
    poses = result.poses(0.005)
    rates = 0.5 * (1 - gaps(obstacles_of(wall_map().blocked), robot, poses) / 0.8).clip(0) ** 2
    extra = (np.hypot(*np.diff(poses[:, :2], axis=0).T) * rates[1:]).sum()
    # The planner stands a few discs in for the outline.
    assert result.cost - result.length == pytest.approx(extra, rel=0.15)


@pytest.mark.parametrize("objective", ["fast", "", None, 1])
def test_an_unknown_objective_is_bad_input(objective):
    with pytest.raises(InputError, match=r"objective.*drive"):
        Planner(wall_map(), Robot(radius=0.2), objective=objective)
