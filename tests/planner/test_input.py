"""Bad input raises InputError, with a message that names the value."""

import math

import numpy as np
import pytest
from scenes import BOX, UNTIMED, WALL_GOAL, WALL_START, assert_sound, make_robot, solve, wall_map

from mptplan import InputError, Map, Planner, Robot

DISC = Robot(radius=0.2)
NOT_LENGTHS = [-1, math.nan, math.inf, "1", True, [1], 10**400]


def test_input_errors_are_value_errors():
    assert issubclass(InputError, ValueError)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({}, "radius or a footprint"),
        ({"radius": 0.2, "footprint": BOX, "motion": "differential"}, "exactly one"),
        ({"radius": 0.2, "motion": "ackermann"}, "reeds-shepp"),
        ({"radius": 0.2, "motion": "dubins"}, "turning_radius"),
        ({"radius": 0.2, "motion": "dubins", "turning_radius": 0}, "turning_radius"),
        ({"radius": 0.2, "turning_radius": 1}, "turning_radius"),
        ({"radius": 0.2, "reverse_penalty": -1}, "reverse_penalty"),
        ({"radius": 0.2, "motion": "differential", "turn_penalty": 1e308}, "turn_penalty"),
        ({"radius": 0.2, "cusp_penalty": 1e308}, "cusp_penalty"),
        *(({"radius": value}, "radius") for value in NOT_LENGTHS),
    ],
)
def test_bad_robots(options, named):
    with pytest.raises(InputError, match=named):
        Robot(**options)


@pytest.mark.parametrize(
    "footprint",
    [
        [],
        "",
        "[[0, 0], [1, 0], [1,",
        "print(1)",
        [(0, 0), (1, 0)],
        [(0, 0), (1, 0), (2, 0)],
        [(0, 0), (0, 0), (0, 0)],
        [(0, 0), (1, 1), (1, 0), (0, 1)],
        [(0, 0), (1, 0), (1, math.nan)],
        [(0, 0, 0), (1, 0, 0), (1, 1, 0)],
        [(0, 0), (1, 0), (1,)],
        [(math.cos(angle), math.sin(angle)) for angle in np.arange(0, 6.28, 0.001)],
        *([(0, 0), (size, 0), (0, size)] for size in (1e-200, 1e-12, 1e200)),
        [(0, 0), (0.3, 0), (0, 1e-9)],
    ],
    ids=range(16),
)
def test_bad_footprints(footprint):
    with pytest.raises(InputError, match="footprint"):
        Robot(footprint=footprint, motion="differential")


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"world": np.zeros((4, 4), bool)}, "Map"),
        ({"robot": 0.2}, "Robot"),
        ({"robot": Robot(radius=200)}, "limit"),
        ({"guide": "oracle"}, "geodesic"),
        ({"guide": None}, "guide"),
        ({"guide": np.ones((4, 4))}, "guide"),
        ({"algorithm": "prm"}, "rrtstar"),
        ({"algorithm": "hybrid-astar"}, "thetastar"),
        ({"model": "absent.onnx"}, "absent.onnx"),
    ],
)
def test_bad_planners(options, named):
    with pytest.raises(InputError, match=named):
        Planner(**{"world": wall_map(), "robot": DISC} | options)


@pytest.mark.parametrize("end", ["start", "goal"])
@pytest.mark.parametrize(
    "pose",
    [None, 3, "12", (1,), (1, 2, 3, 4), (math.nan, 1), (1, math.inf), (1, 1, math.nan), [[1, 2]], (1j, 1)],
    ids=repr,
)
def test_bad_poses(end, pose):
    with pytest.raises(InputError, match=end):
        Planner(wall_map(), DISC).plan(**{"start": WALL_START, "goal": WALL_GOAL, end: pose})


def test_a_steered_robot_needs_a_start_heading():
    with pytest.raises(InputError, match="yaw"):
        Planner(wall_map(), make_robot("dubins", radius=0.2)).plan((2, 1), WALL_GOAL)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("max_time", [0, None, *NOT_LENGTHS]),
        ("tolerance", NOT_LENGTHS),
        ("yaw_tolerance", NOT_LENGTHS),
        ("target_length", NOT_LENGTHS),
        ("corner_radius", [1e-300, 1e300, *NOT_LENGTHS]),
        ("escape", NOT_LENGTHS),
        ("via", [None, 3, (1, 2), [(1,)]]),
        ("seed", [-1, 0.5, None, "0"]),
        ("cancel", [True, "now"]),
    ],
)
def test_bad_options(name, values):
    planner = Planner(wall_map(), DISC)
    for value in values:
        with pytest.raises(InputError, match=name):
            planner.plan(WALL_START, WALL_GOAL, **{name: value})


@pytest.mark.parametrize("step", [0, -1, math.nan, 1e-12, None])
def test_bad_steps(step):
    with pytest.raises(InputError, match="step"):
        Planner(wall_map(), DISC).plan(WALL_START, WALL_GOAL).poses(step)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (([(WALL_START, WALL_GOAL)], 0), "threads"),
        (([(WALL_START, None)],), "goal"),
        (([(WALL_START,)],), "quer"),
    ],
)
def test_bad_batches(arguments, named):
    with pytest.raises(InputError, match=named):
        Planner(wall_map(), DISC).plan_many(*arguments)


def test_numbers_of_any_type_and_yaws_of_any_size_are_accepted():
    planner = Planner(wall_map(), make_robot("reeds-shepp", np.float32(0.5), radius=np.float32(0.25)))
    solve(planner, np.array([2, 1, 1], np.int32), [6, 1, -1 + 100 * math.tau], seed=np.int64(3))
    solve(planner, np.array(WALL_START, np.float32), WALL_GOAL, tolerance=1e300, max_time=1e300)


@pytest.mark.parametrize("turning_radius", [1e-300, 1e-9, 1e-7, 1e-3, 1e3, 1e9, 1e300])
@pytest.mark.parametrize("motion", ["dubins", "reeds-shepp"])
def test_an_extreme_turning_radius_is_planned_for_or_refused(motion, turning_radius):
    try:
        planner = Planner(wall_map(), make_robot(motion, turning_radius, radius=0.2))
    except InputError as error:
        assert "turning_radius" in str(error)
        return
    assert solve(planner, (1, 4, 0), (7, 4, 0)).length == pytest.approx(6)
    if turning_radius < 1:
        solve(planner, WALL_START, WALL_GOAL)
    else:
        assert planner.plan(WALL_START, WALL_GOAL, max_time=0.05).status in ("timeout", "no_path")


@pytest.mark.parametrize("resolution", [1e-300, 1e300])
def test_an_extreme_resolution_is_refused(resolution):
    with pytest.raises(InputError, match="resolution"):
        Map.from_array([[0]], resolution)


def test_a_yaw_too_large_to_add_to_is_still_a_direction():
    planner, yaw = Planner(wall_map(), make_robot("dubins", radius=0.2)), 1e17
    result = planner.plan((2, 1.5, yaw), WALL_GOAL, **UNTIMED)
    assert_sound(planner, result, (2, 1.5, math.atan2(math.sin(yaw), math.cos(yaw))), WALL_GOAL)


@pytest.mark.parametrize("goal", [(1e300, 1), (1, -1e300), (1e308, 1e308)])
def test_a_goal_far_outside_is_outside_with_a_tolerance_too(goal):
    assert Planner(wall_map(), DISC).plan(WALL_START, goal, tolerance=1).status == "goal_outside"


def test_a_boundless_tolerance_ends_even_where_nothing_is_near():
    planner = Planner(Map.from_array([[0, 0, 1, 0]], 0.05), Robot(radius=0.025))
    assert planner.plan((0.025, 0.025), (0.125, 0.025), tolerance=1e308).status == "solved"
    assert planner.plan((0.025, 0.025), (1e300, 0), tolerance=1e308).status == "goal_outside"
