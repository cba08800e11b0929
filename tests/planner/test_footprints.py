import math

import numpy as np
import pytest
from scenes import BOX, FOOTPRINTS, every_guide, every_motion, make_robot, map_with, shortest_planner, solve

from mptplan import Map, Planner, Robot


@every_guide
@every_motion
@pytest.mark.parametrize("thickness", [0.05, 0.5])
def test_a_robot_longer_than_a_door_is_wide_gets_through(guide, motion, thickness):
    world = map_with((5, 5 + thickness, 0, 4.6), (5, 5 + thickness, 5.35, 10))
    planner = Planner(world, make_robot(motion, 1.0, footprint=BOX), guide)
    for start, goal in [((2, 2, 1.5), (8, 8, 1.5)), ((3, 8, -1), (8, 2, -2)), ((8, 2, 2), (2, 2))]:
        assert solve(planner, start, goal).length < 16


@every_motion
def test_a_fork_takes_a_post_between_its_tines(motion):
    planner = Planner(
        map_with((3, 3.05, 2, 2.05), size=(6, 4)), make_robot(motion, footprint=FOOTPRINTS["fork"])
    )
    solve(planner, (1, 1, 0.5), (2.9, 2.025, 0))
    assert planner.plan((1, 1, 0.5), (3.1, 2.025, 0)).status == "goal_blocked"


@every_motion
def test_the_origin_of_a_detached_footprint_may_lie_in_a_wall(motion):
    planner = Planner(
        map_with((0, 3, 0, 1), size=(6, 4)), make_robot(motion, footprint=FOOTPRINTS["detached"])
    )
    solve(planner, (1, 0.95, 0), (4.5, 2.5, 1))


def test_a_turn_on_the_spot_is_checked():
    """The corridor holds the robot either way round, but it must leave it to turn."""
    world = map_with((0, 4, 0, 1.6), (0, 4, 2.4, 4), size=(7, 4))
    planner = Planner(world, Robot(footprint=BOX, motion="differential"))
    assert solve(planner, (2, 2, 0), (2, 2, math.pi)).length > 3.5


def test_a_turn_on_the_spot_is_charged_and_sampled_by_angle():
    planner = Planner(map_with(), Robot(footprint=BOX, motion="differential", turn_penalty=0.5))
    result = solve(planner, (5, 5, 0), (5, 5, 2))
    assert (result.length, result.cost) == (0, pytest.approx(1))
    assert np.abs(np.diff(result.poses(0.1, angle_step=0.1)[:, 2])).max() <= 0.1 + 1e-12


def test_a_goal_with_any_heading_takes_one_that_fits():
    world = map_with((0, 2.65, 2, 4), (3.35, 6, 2, 4), size=(6, 4))
    result = solve(Planner(world, Robot(footprint=BOX, motion="differential")), (1, 1, 0), (3, 3.2))
    assert abs(math.cos(result.waypoints[-1, 2])) < 0.15


def test_nav2_s_string_form_is_the_same_footprint():
    assert Robot(
        footprint=" [[0.5, 0.3], [-0.5, 0.3], [-0.5, -0.3], [0.5, -0.3]]", motion="differential"
    ) == Robot(footprint=BOX, motion="differential")


def test_penalties_buy_off_reversing_and_cusps():
    def plan(goal, **penalties):
        return solve(
            shortest_planner(map_with(), make_robot("reeds-shepp", radius=0.1, **penalties)), (5, 5, 0), goal
        )

    assert plan((4, 5, 0)).directions.tolist() == [-1]
    assert set(plan((4, 5, 0), reverse_penalty=1000).directions) == {1}
    assert len(plan((5, 5.3, 0)).cusps) == 2
    assert len(plan((5, 5.3, 0), cusp_penalty=100).cusps) == 0


def test_a_forward_only_car_facing_a_wall_is_told_which_end_is_boxed_in():
    planner = Planner(map_with((5, 5.5, 2, 8)), make_robot("dubins", 1.0, radius=0.2))
    for end, ends in {"start": [(4.7, 5, 0), (2, 2, 0)], "goal": [(2, 2, 0), (4.7, 5, math.pi)]}.items():
        result = planner.plan(*ends, max_vertices=5000)
        assert result.status == "no_path"
        assert end in result.message


def test_a_robot_smaller_than_a_cell_turns_round_in_an_aisle_of_one_cell():
    blocked = np.ones((3, 12), bool)
    blocked[1] = False
    corners = [(0.4, 0.25), (-0.3, 0.25), (-0.3, -0.25), (0.4, -0.25)]
    planner = Planner(Map.from_array(blocked, 1.0), make_robot("reeds-shepp", 1.0, footprint=corners))
    assert len(solve(planner, (2.5, 1.5, 1.4), (9.5, 1.5, -1.7)).cusps) > 2
