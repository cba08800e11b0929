"""Leaving the start, and coming to the goal, on a straight line."""

import math

import numpy as np
import pytest
from scenes import BOX, MOTIONS, UNTIMED, every_algorithm, every_motion, make_robot, map_with, solve, wall_map

from mptplan import InputError, Planner, Robot

START, GOAL = (2, 2, 2.5), (6, 2, -0.5)
BODIES = [(motion, shape) for motion in MOTIONS for shape in ({"radius": 0.2}, {"footprint": BOX})]


def assert_straight(robot, poses, end, metres):
    """Poses, listed from an end of the path, must run along its heading for some signed metres."""
    offsets = (poses[:, :2] @ (1, 1j) - complex(*end[:2])) * np.exp(-1j * end[2])
    count = np.searchsorted(np.abs(np.diff(offsets)).cumsum(), abs(metres) + 1e-9) + 1
    assert np.abs(offsets[:count].imag).max() < 1e-9
    assert offsets[count - 1].real == pytest.approx(metres, abs=0.011)
    if robot.has_heading:
        on_the_way = np.abs(offsets[:count]) < abs(metres) - 1e-9
        assert np.exp(1j * poses[:count][on_the_way, 2]) == pytest.approx(np.exp(1j * end[2]))


@pytest.mark.parametrize(("motion", "shape"), BODIES)
@pytest.mark.parametrize("approach", [1, (0.8, 0), (0.5, 0.7), -0.6, (-0.8, -0.5)], ids=str)
def test_both_ends_are_straight(motion, shape, approach):
    robot, (leave, arrive) = (
        make_robot(motion, **shape),
        approach if type(approach) is tuple else (0, approach),
    )
    planner = Planner(wall_map(), robot)
    if motion == "dubins" and min(leave, arrive) < 0:
        with pytest.raises(InputError, match="cannot reverse"):
            planner.plan(START, GOAL, approach=approach)
        return
    poses = solve(planner, START, GOAL, approach=approach).poses(0.01)
    for end, metres, listed in ((START, leave, poses), (GOAL, -arrive, poses[::-1])):
        if metres:
            assert_straight(robot, listed, end, metres)


@every_algorithm
def test_it_goes_with_stops_tolerances_and_rounding(algorithm):
    robot = Robot(footprint=BOX, motion="differential")
    planner = Planner(wall_map(), robot, algorithm=algorithm)
    options = {"via": [(2, 4)], "tolerance": 0.2, "yaw_tolerance": 0.3, "corner_radius": 0.4, "approach": 1}
    result = solve(planner, START, GOAL, **options)
    assert_straight(robot, result.poses(0.01)[::-1], GOAL, -1)
    assert_straight(
        robot, solve(planner, START, GOAL, previous=result, **options).poses(0.01)[::-1], GOAL, -1
    )


def test_a_target_length_counts_the_straight_lines():
    planner = Planner(wall_map(), Robot(radius=0.2), "none", "rrtstar", objective="length", tighten=False)
    target = (
        1.02
        * solve(Planner(wall_map(), planner.robot, objective="length"), START, GOAL, approach=(1, 1)).length
    )
    assert solve(planner, START, GOAL, approach=(1, 1), target_length=target).length <= target


@every_motion
def test_what_stands_in_its_way_is_named(motion):
    planner = Planner(wall_map(), make_robot(motion, radius=0.2))
    for start, goal, status, words in [
        (START, (4.6, 1, 0), "no_path", "approach at the goal"),
        ((3.5, 1, 0), GOAL, "no_path", "approach at the start"),
        (START, (4.05, 1, 0), "goal_blocked", "at the goal"),
        ((4.05, 1, 0), GOAL, "start_blocked", "at the start"),
        (START, (9, 1, 0), "goal_outside", "outside"),
        ((-1, 1, 0), GOAL, "start_outside", "outside"),
    ]:
        result = planner.plan(start, goal, approach=(1, 1))
        assert result.status == status and words in result.message


@pytest.mark.parametrize(("motion", "shape"), [body for body in BODIES if body[0] != "dubins"])
def test_an_escape_follows_the_line_that_leaves_the_start(motion, shape):
    robot = make_robot(motion, **shape)
    start = (4.03 - shape.get("radius", 0.5), 1.5, 0)
    result = Planner(wall_map(), robot).plan(start, GOAL, escape=0.2, approach=(-1, 0), **UNTIMED)
    assert result.status == "solved" and 0.03 <= result.escaped < 0.06
    assert_straight(robot, result.poses(0.01), start, -1)


@pytest.mark.parametrize(
    "approach", [math.nan, math.inf, 1e7, "1", None, True, (1,), (1, 2, 3), (1, "2")], ids=str
)
def test_a_bad_approach_is_refused(approach):
    with pytest.raises(InputError, match="approach"):
        Planner(map_with(), Robot(radius=0.2)).plan(START, GOAL, approach=approach)


@pytest.mark.parametrize(("approach", "end"), [(1, "goal"), ((1, 0), "start")])
def test_it_needs_a_heading(approach, end):
    with pytest.raises(InputError, match=f"give the {end} a yaw"):
        Planner(map_with(), Robot(radius=0.2)).plan(START[:2], GOAL[:2], approach=approach)


@pytest.mark.parametrize("yaw", [0, -math.pi / 2])
def test_a_point_may_approach_a_goal_on_a_wall(yaw):
    robot, goal = Robot(radius=0), (5, 1, yaw)
    result = solve(Planner(map_with((0, 10, 0, 1)), robot), (1, 3), goal, approach=1)
    assert result.waypoints[-2, :2] == pytest.approx([5 - math.cos(yaw), 1 - math.sin(yaw)])
