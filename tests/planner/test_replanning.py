import math
import shutil
from pathlib import Path

import numpy as np
import pytest
from scenes import (
    BOX,
    CELL,
    FOOTPRINTS,
    WALL_GOAL,
    WALL_START,
    assert_sound,
    cells_with,
    clutter,
    every_algorithm,
    every_guide,
    every_motion,
    make_robot,
    map_with,
    random_poses,
    solve,
    wall_map,
)

from mptplan import Costs, InputError, Map, Planner, Robot
from mptplan.guides.model import SHIPPED_MODEL

BLOCK = (4, 6, 4, 6)


def passes_above(result):
    poses = result.poses(0.05)
    return poses[np.abs(poses[:, 0] - 5).argmin(), 1] > 5


@every_guide
@every_algorithm
def test_replans_keep_to_one_of_two_equal_routes(guide, algorithm):
    planner, previous, sides = Planner(map_with(BLOCK), Robot(radius=0), guide, algorithm), None, set()
    for replan in range(20):
        previous = solve(planner, (1, (5.01, 4.99)[replan % 2]), (9, 5), previous=previous, seed=replan)
        sides.add(passes_above(previous))
    assert len(sides) == 1


@every_motion
def test_a_route_is_kept_from_a_start_that_favours_the_other_a_little(motion):
    planner = Planner(map_with(BLOCK), make_robot(motion, radius=0.2))
    first = solve(planner, (1, 5.2, 0), (9, 5, 0))
    assert passes_above(first)
    assert not passes_above(solve(planner, (1.2, 4.7, 0), (9, 5, 0)))
    assert passes_above(solve(planner, (1.2, 4.7, 0), (9, 5, 0), previous=first))


def test_a_route_is_dropped_once_blocked_or_clearly_beaten():
    planner = Planner(map_with(BLOCK), Robot(radius=0.2))
    above = solve(planner, (1, 5.2), (9, 5))
    assert planner.is_valid(above)
    planner.update(map_with(BLOCK, (4, 6, 6, 10), (4, 6, 1, 4)))
    assert not planner.is_valid(above)
    detour = solve(planner, (1, 5.2), (9, 5), previous=above)
    assert not passes_above(detour)
    planner.update(map_with((4, 6, 1, 6)))
    assert planner.is_valid(detour)
    assert passes_above(solve(planner, (1, 5.2), (9, 5), previous=detour))


def test_a_previous_route_carries_over_to_a_map_in_another_frame():
    above = solve(Planner(map_with(BLOCK), Robot(radius=0.2)), (1, 5.2), (9, 5))
    shifted = Map.from_array(cells_with((5, 7, 6, 8), size=(12, 12)), CELL, (-1, -2, 0))
    assert passes_above(solve(Planner(shifted, Robot(radius=0.2)), (1, 4.8), (9, 5), previous=above))


def test_a_previous_route_of_another_motion_is_refused():
    lines = solve(Planner(wall_map(), Robot(radius=0.2)), WALL_START, WALL_GOAL)
    with pytest.raises(InputError, match="another motion"):
        Planner(wall_map(), make_robot("dubins", radius=0.2)).plan(WALL_START, WALL_GOAL, previous=lines)


@pytest.mark.parametrize("guide", ["none", "mpt"])
@pytest.mark.parametrize(
    "costs", [Costs(), Costs(clearance=1.5, unknown_weight=1)], ids=["plain", "with costs"]
)
@pytest.mark.parametrize(
    "robot", [Robot(radius=0.13), make_robot("reeds-shepp", footprint=FOOTPRINTS["box"])]
)
def test_an_updated_map_plans_exactly_as_a_fresh_one(robot, costs, guide):
    rng, shape = np.random.default_rng(0), (203, 301)
    values = np.where(clutter(rng, shape, 40), 254, 0)
    options = {"guide": guide, "costs": costs, "allow_unknown": True}
    updated = Planner(Map.from_costmap(values, CELL), robot, **options)
    for _ in range(8):
        (row, col), (rows, cols) = rng.integers(shape), rng.integers(0, 40, 2)
        values[row : row + rows, col : col + cols] = rng.choice([0, 254, 254, 255, 90])
        updated.update(Map.from_costmap(values, CELL))
        fresh = Planner(updated.world, robot, **options)
        assert np.array_equal(updated.scene.obstacles.clearance, fresh.scene.obstacles.clearance)
        assert np.array_equal(updated.scene.space.cost_field.cells, fresh.scene.space.cost_field.cells)
        assert np.array_equal(updated.scene.possible.labels, fresh.scene.possible.labels)
        ends = random_poses(rng, shape, 2)
        ours, theirs = (planner.plan(*ends, 600, max_vertices=3000) for planner in (updated, fresh))
        assert (ours.status, ours.segments.tolist()) == (theirs.status, theirs.segments.tolist())


def test_blocked_poses_names_those_that_overlap():
    planner = Planner(wall_map(), Robot(footprint=BOX, motion="differential"))
    poses = [(2, 1, 0), (3.6, 1, 0), (3.6, 1, math.pi / 2), (-3, 1, 0)]
    assert planner.blocked_poses(poses).tolist() == [1, 3]


@every_motion
def test_a_lap_passes_its_stops_in_order(motion):
    planner, home = Planner(map_with((3, 7, 3, 7)), make_robot(motion, radius=0.2)), (5, 1.5, 0)
    stops = [(8.5, 5), (5, 8.5, math.pi), (1.5, 5)]
    result = planner.plan(home, home, via=stops)
    assert_sound(planner, result, home, home)
    poses = result.poses(0.001)
    gaps = [np.hypot(*(poses[:, :2] - stop[:2]).T) for stop in stops]
    assert max(gap.min() for gap in gaps) < 0.001
    assert np.all(np.diff([gap.argmin() for gap in gaps]) > 0)


def test_a_car_arrives_at_a_stop_so_that_it_can_leave_it():
    planner, start, goal = (
        Planner(map_with(), make_robot("dubins", 1.0, radius=0.2)),
        (2, 5, 0),
        (2, 8, math.pi),
    )
    assert_sound(planner, planner.plan(start, goal, via=[(9.6, 5)]), start, goal)


def test_a_blocked_stop_is_named():
    result = Planner(map_with(BLOCK), Robot(radius=0.2)).plan((1, 1), (9, 9), via=[(2, 8), (5, 5)])
    assert result.status == "goal_blocked"
    assert "leg 2 of 3" in result.message


@pytest.mark.parametrize(("corner_radius", "goal"), [(0, (5, 1.2, 0)), (0.5, (3, 4, 0))])
def test_a_robot_that_turns_on_the_spot_faces_as_a_stop_asks(corner_radius, goal):
    planner = Planner(map_with(), make_robot("differential", radius=0.2))
    result = solve(planner, (1, 1, 0), goal, via=[(3, 1, 1)], corner_radius=corner_radius)
    assert np.abs(result.poses(1, 0.001) - (3, 1, 1)).max(axis=1).min() < 0.001


def test_a_dead_end_at_a_stop_proves_nothing_if_another_heading_is_allowed():
    planner = Planner(map_with(), make_robot("dubins", 1.0, radius=0.2))
    ends, facing_the_wall = ((7, 2, 1.5), (7, 8, 1.5)), [(9.6, 5, 0)]
    assert planner.plan(*ends, via=facing_the_wall).status == "no_path"
    assert planner.plan(*ends, via=facing_the_wall, yaw_tolerance=2).status != "no_path"


def test_no_leg_is_begun_long_after_the_time_is_up(monkeypatch):
    planner = Planner(wall_map(), Robot(radius=0.2))
    monkeypatch.setattr("mptplan.pipeline.request.perf_counter", lambda: math.inf)
    result = planner.plan((1, 1), (1, 1), via=[(2, 1), (2, 2)])
    assert result.status == "timeout"
    assert "leg 2 of 3" in result.message


@pytest.mark.parametrize("radius", [0, 0.2])
def test_a_route_with_rounded_corners_can_be_followed(radius):
    rng, shape = np.random.default_rng(0), (100, 100)
    planner = Planner(Map.from_array(clutter(rng, shape, 25, 30), CELL), Robot(radius=radius))
    for ends in random_poses(rng, shape, 40).reshape(-1, 2, 3):
        if (rounded := planner.plan(*ends, 600, max_vertices=3000, corner_radius=0.1)).status == "solved":
            solve(planner, *ends, previous=rounded, corner_radius=0.1)


def test_a_previous_route_gives_way_to_one_that_meets_the_target():
    planner = Planner(map_with((4, 6, 3, 6.8)), Robot(radius=0))
    below = solve(planner, (1, 5), (9, 5), via=[(5, 2.99)])
    target = 1.001 * (2 * math.hypot(3, 1.8) + 2)
    assert solve(planner, (1, 5), (9, 5), previous=below).length > target
    assert solve(planner, (1, 5), (9, 5), previous=below, target_length=target).length <= target


def test_an_update_keeps_the_model_whatever_became_of_its_file(tmp_path):
    model = Path(shutil.copy(SHIPPED_MODEL, tmp_path))
    planner = Planner(map_with(), Robot(radius=0.1), model=model)
    model.unlink()
    planner.update(map_with((4, 6, 3, 7)))
    assert solve(planner, (1, 5), (9, 5)).guide == "mpt"
