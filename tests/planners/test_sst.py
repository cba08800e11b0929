import math

import numpy as np
import pytest
from scenes import FOOTPRINTS, WALL_GOAL, WALL_START, make_robot, map_with, solve, wall_map
from scipy.integrate import solve_ivp

from mptplan import InputError, Map, Planner, Robot
from mptplan.worlds import paper_forest

NEAR = {"tolerance": 0.1, "yaw_tolerance": 0.1}
every_car = pytest.mark.parametrize("motion", ["dubins", "reeds-shepp"])


def bicycle(_, pose, speed, steering, wheelbase):
    return speed * math.cos(pose[2]), speed * math.sin(pose[2]), speed * math.tan(steering) / wheelbase


def assert_controls_drive(result, controls, wheelbase):
    pose = result.waypoints[0]
    for (speed, steering, seconds), waypoint in zip(controls, result.waypoints[1:], strict=True):
        pose = solve_ivp(
            bicycle, (0, seconds), pose, args=(speed, steering, wheelbase), rtol=1e-10, atol=1e-10
        ).y[:, -1]
        assert math.dist(pose[:2], waypoint[:2]) < 1e-6
        assert abs(math.remainder(pose[2] - waypoint[2], math.tau)) < 1e-6


@every_car
@pytest.mark.parametrize("guide", ["none", "geodesic"])
@pytest.mark.parametrize("shape", [{"radius": 0.2}, {"footprint": FOOTPRINTS["off-centre"]}])
def test_the_controls_drive_a_bicycle_along_the_path(motion, guide, shape):
    planner = Planner(wall_map(), make_robot(motion, **shape), guide, "sst")
    result = solve(planner, WALL_START, WALL_GOAL, target_length=100, **NEAR)
    controls = result.controls()
    assert abs(controls[:, 1]).max() <= 0.5 + 1e-12
    assert (controls[:, 2] > 0).all()
    assert motion == "reeds-shepp" or (controls[:, 0] > 0).all()
    assert_controls_drive(result, controls, 0.5 * math.tan(0.5))
    assert_controls_drive(result, result.controls(speed=2.5, wheelbase=0.4), 0.4)
    assert result.controls(speed=2.5)[:, 2].sum() == pytest.approx(result.length / 2.5)


@every_car
def test_it_stops_by_itself_near_the_optimum_and_is_never_tightened(motion):
    robot = make_robot(motion, radius=0.2)
    first, second = (
        solve(Planner(wall_map(), robot, "geodesic", "sst", tighten=tighten), WALL_START, WALL_GOAL, **NEAR)
        for tighten in (True, False)
    )
    np.testing.assert_array_equal(first.segments, second.segments)
    assert first.length < 1.15 * solve(Planner(wall_map(), robot), WALL_START, WALL_GOAL).length


@every_car
def test_it_solves_forest_queries(motion):
    rng = np.random.default_rng(0)
    world, robot = Map.from_array(paper_forest(rng), 0.05), make_robot(motion, 0.55, radius=0.2)
    reference, planner = Planner(world, robot), Planner(world, robot, "none", "sst")
    queries = rng.random((25, 2, 3)) * (24, 24, math.tau)
    solvable = [
        query for query in queries if reference.plan(*query, 600, max_vertices=2000).status == "solved"
    ]
    assert len(solvable) >= 3
    for start, goal in solvable:
        solve(planner, start, goal, target_length=1000, **NEAR)


def test_it_keeps_to_a_strict_region_and_draws_its_tree():
    planner = Planner(
        wall_map(), make_robot("dubins", radius=0.2), "geodesic", "sst", explore=False, keep_tree=True
    )
    result = solve(planner, WALL_START, WALL_GOAL, target_length=100, **NEAR)
    cols, rows = (result.poses(0.01)[:, :2] / 0.05).astype(int).T
    assert result.region[rows, cols].all()
    assert len(result.tree) == result.vertices - 1


def test_a_goal_without_a_heading_or_inside_a_wall():
    planner = Planner(wall_map(), make_robot("dubins", radius=0.2), "none", "sst")
    solve(planner, WALL_START, WALL_GOAL[:2], tolerance=0.01, target_length=100)
    solve(planner, (6, 1, 0), (4.05, 1, 1.6), tolerance=0.5, yaw_tolerance=0.3, target_length=100)


def test_a_boxed_in_start_is_reported():
    planner = Planner(
        map_with((4, 8, 4, 4.4), (4, 8, 5.6, 6), (7.6, 8, 4, 6)),
        make_robot("dubins", radius=0.2),
        algorithm="sst",
    )
    assert "start is boxed in" in planner.plan((5, 5, 0), (1, 1, 0), 600, **NEAR).message


def test_bad_input():
    with pytest.raises(InputError, match="sst steers a car"):
        Planner(wall_map(), Robot(radius=0.2), algorithm="sst")
    planner = Planner(wall_map(), make_robot("dubins", radius=0.2), algorithm="sst")
    with pytest.raises(InputError, match=r"^tolerance is 0"):
        planner.plan(WALL_START, WALL_GOAL, yaw_tolerance=0.1)
    with pytest.raises(InputError, match=r"^yaw_tolerance is 0"):
        planner.plan(WALL_START, WALL_GOAL, tolerance=0.1)
    with pytest.raises(InputError, match="speed is 0"):
        planner.plan((1, 1, 0), (2, 1, 0), **NEAR).controls(speed=0)
    with pytest.raises(InputError, match="only a car"):
        Planner(wall_map(), Robot(radius=0.2)).plan((1, 1), (2, 1)).controls()
    assert planner.plan((-1, 1, 0), WALL_GOAL, **NEAR).controls().shape == (0, 3)
