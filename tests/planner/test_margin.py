"""A hard margin, measured with shapely."""

import math
import pickle

import numpy as np
import pytest
from scenes import (
    BOX,
    STEERED,
    UNTIMED,
    WALL_GOAL,
    WALL_START,
    each_guide_and_algorithm,
    every_motion,
    gaps,
    make_robot,
    map_with,
    obstacles_of,
    solve,
    wall_map,
)

from mptplan import Costs, InputError, Planner, Robot

MARGIN = 0.3
# The planner finds the room at an end to a ten-thousandth of a cell.
DOUBT = 1e-5
RACK = (3, 7, 4, 5)
SHAPES = {"disc": {"radius": 0.3}, "box": {"footprint": BOX}}
# Both shapes stand 15 cm above the rack here.
DOCK, AWAY = (5, 5.45, 0), (5, 2, math.pi)
every_size = pytest.mark.parametrize("shape", SHAPES)


def planner_for(world, motion, shape, *arguments, **options):
    """Without a clearance, only the margin keeps the robot from walls."""
    costs = Costs(clearance=0, margin=MARGIN)
    return Planner(world, make_robot(motion, **SHAPES[shape]), *arguments, costs=costs, **options)


def room_along(planner, result):
    poses = result.poses(0.01, 0.01)
    return poses, gaps(obstacles_of(planner.world.blocked), planner.robot, poses)


def assert_keeps_margin(planner, result, *near_ends, least=0.15):
    """The margin may give way only near the ends that are named, and only down to `least`."""
    poses, room = room_along(planner, result)
    inside = poses[room < MARGIN - DOUBT, :2]
    assert room.min() >= (least if near_ends else MARGIN) - DOUBT
    for position in inside:
        assert min(math.dist(position, end[:2]) for end in near_ends) < 3


@every_motion
@every_size
@pytest.mark.parametrize("objective", ["drive", "length"])
def test_the_margin_is_kept_and_no_more(motion, shape, objective):
    planner = planner_for(wall_map(), motion, shape, objective=objective)
    assert (
        MARGIN - DOUBT
        < room_along(planner, solve(planner, (2, 1.5, 1), (6, 1.5, -1)))[1].min()
        < MARGIN + 0.06
    )


@each_guide_and_algorithm
@every_size
def test_every_guide_and_algorithm_keeps_it(guide, algorithm, shape):
    planner = planner_for(map_with(RACK), "differential", shape, guide, algorithm)
    assert_keeps_margin(planner, solve(planner, (5, 7, 0), AWAY))
    assert_keeps_margin(planner, solve(planner, AWAY, DOCK), DOCK)


@every_motion
@every_size
@pytest.mark.parametrize(
    "ends", [(AWAY, DOCK), (DOCK, AWAY), (DOCK, (5, 3.5, math.pi))], ids=["to", "from", "both"]
)
def test_a_dock_stays_reachable_and_nothing_is_nearer(motion, shape, ends):
    planner = planner_for(map_with(RACK), motion, shape)
    assert_keeps_margin(planner, solve(planner, *ends), *(end for end in ends if end is not AWAY))


@every_motion
@every_size
def test_a_dock_is_reached_with_the_default_clearance_too(motion, shape):
    planner = Planner(map_with(RACK), make_robot(motion, **SHAPES[shape]), costs=Costs(margin=MARGIN))
    assert_keeps_margin(planner, solve(planner, AWAY, DOCK), DOCK)


@every_motion
@every_size
@pytest.mark.parametrize("gap", [1.5, 0.15], ids=["roomy", "docked"])
def test_a_door_too_narrow_for_the_margin_is_not_used(motion, shape, gap):
    start = 2, gap + SHAPES[shape].get("radius", 0.5), math.pi / 2
    walls = (5, 5.1, 0, 1.5), (5, 5.1, 2.5, 7)
    planner = planner_for(map_with(*walls), motion, shape)
    result = solve(planner, start, (8, 2, 0))
    assert result.poses(0.1)[:, 1].max() > 7
    assert_keeps_margin(planner, result, start)

    planner.update(map_with(*walls, (5, 5.1, 7, 10)))
    result = planner.plan(start, (8, 2, 0), **UNTIMED)
    assert result.status == "no_path"
    assert "margin" in result.message


@pytest.mark.parametrize("motion", STEERED)
def test_a_vehicle_alongside_a_wall_swings_a_little_nearer_to_leave_it(motion):
    planner, start = planner_for(map_with(size=(5, 5)), motion, "box"), (1.5, 0.45, 0)
    assert_keeps_margin(planner, solve(planner, start, (2.5, 3.5, math.pi)), start, least=0.07)


@every_motion
@every_size
@pytest.mark.parametrize("start", [(1, 7, 0), (3.5, 5.45, 0)], ids=["roomy", "docked"])
def test_a_blocked_goal_moves_to_where_it_has_the_margin_if_its_tolerance_allows(motion, shape, start):
    planner = planner_for(map_with(RACK), motion, shape)
    assert room_along(planner, solve(planner, start, (6.8, 5.2, 0), tolerance=0.6))[1][-1] > MARGIN - DOUBT


@every_motion
@every_size
def test_it_gives_way_at_a_stop(motion, shape):
    planner = planner_for(map_with(RACK), motion, shape)
    result = solve(planner, AWAY, (5, 2, 0), via=[(1.5, 4.5), DOCK, (8.5, 4.5)], corner_radius=0.5)
    assert_keeps_margin(planner, result, DOCK)
    assert np.abs(result.waypoints[:, :2] - DOCK[:2]).max(axis=1).min() < 1e-9


@pytest.mark.parametrize(
    ("motion", "shape"), [("holonomic", "disc"), ("differential", "disc"), ("differential", "box")]
)
def test_rounded_corners_keep_it(motion, shape):
    planner = planner_for(map_with(RACK), motion, shape, objective="length")
    assert_keeps_margin(planner, solve(planner, (5, 7, 0), AWAY, corner_radius=0.5))
    assert_keeps_margin(planner, solve(planner, DOCK, AWAY, corner_radius=0.5), DOCK)


@every_motion
@every_size
def test_an_earlier_path_is_kept_only_while_it_has_the_margin(motion, shape):
    planner, ends = planner_for(map_with(RACK), motion, shape), ((1, 6, 0), (9, 6, 0))
    earlier = solve(planner, *ends)
    planner.update(map_with(RACK, (5, 5.2, 5, 5.6)))
    assert_keeps_margin(planner, solve(planner, *ends, previous=earlier))


@every_motion
@every_size
def test_it_holds_after_an_escape(motion, shape):
    planner, start = (
        planner_for(map_with(RACK), motion, shape),
        (5, 5.25 + 0.2 * (shape == "box"), math.pi / 2),
    )
    result = planner.plan(start, AWAY, escape=0.3, **UNTIMED)
    assert result.status == "solved" and result.escaped > 0
    poses, room = room_along(planner, result)
    assert np.hypot(*(poses[room < MARGIN - DOUBT, :2] - start[:2]).T).max() < 1


@every_size
def test_a_copy_and_a_target_length_keep_it(shape):
    planner = planner_for(map_with(RACK), "reeds-shepp", shape)
    result = solve(pickle.loads(pickle.dumps(planner)), AWAY, DOCK)
    np.testing.assert_array_equal(result.segments, solve(planner, AWAY, DOCK).segments)
    assert_keeps_margin(planner, solve(planner, AWAY, (5, 7, 0), target_length=30))


def test_a_point_keeps_it_from_a_keep_out_zone_too():
    costs = Costs(margin=MARGIN, keep_out=wall_map().blocked)
    result = solve(Planner(map_with(size=(8, 5)), Robot(radius=0), costs=costs), WALL_START, WALL_GOAL)
    room = gaps(obstacles_of(wall_map().blocked), Robot(radius=0), result.poses(0.005))
    assert room.min() == pytest.approx(MARGIN, abs=0.01) and room.min() > MARGIN - DOUBT


@pytest.mark.parametrize("margin", [-0.1, math.nan, math.inf, "wide", None, 1000])
def test_a_bad_margin_is_refused(margin):
    with pytest.raises(InputError, match="margin"):
        Planner(wall_map(), Robot(radius=0.2), costs=Costs(margin=margin))
