"""A holonomic footprint, which moves in any direction and turns independently."""

import math

import numpy as np
import pytest
from scenes import (
    BOX,
    CELL,
    UNTIMED,
    cells_with,
    every_guide,
    gaps,
    map_with,
    obstacles_of,
    shortest_planner,
    solve,
    wall_map,
)

from mptplan import InputError, Map, Planner, Robot

BASE = Robot(footprint=BOX)
DOOR = (5, 5.1, 0, 4.55), (5, 5.1, 5.45, 10)
# Broadside on, the robot is wider than the door.
BROADSIDE = (2, 3, math.pi / 2), (8, 7, math.pi / 2)


def turned(result):
    return np.abs(np.diff(np.unwrap(result.poses(0.05)[:, 2]))).sum()


def test_it_keeps_its_heading_while_it_moves_sideways():
    for goal in [(2, 8, 0.3), (2, 8)]:
        result = solve(Planner(map_with(), BASE), (2, 2, 0.3), goal)
        assert result.poses(0.1)[:, 2] == pytest.approx(0.3)
        assert result.segments == pytest.approx(np.array([[2, 2, 0.3, 6, 0, math.pi / 2]]))


def test_it_turns_evenly_and_the_short_way_while_it_drives():
    result = solve(Planner(map_with(), BASE), (2, 2, 3), (8, 2, -3))
    x, y, yaw = result.poses(0.1).T
    assert y == pytest.approx(2)
    assert np.unwrap(yaw) == pytest.approx(3 + (x - 2) / 6 * (math.tau - 6))


@every_guide
@pytest.mark.parametrize("objective", ["drive", "length"])
def test_it_does_not_turn_to_get_round_a_wall(guide, objective):
    planner = Planner(wall_map(), BASE, guide, objective=objective)
    assert turned(solve(planner, (2, 1, 0), (6, 1, 0))) < 0.1


def test_it_turns_no_more_than_a_door_needs():
    assert 1 < turned(solve(shortest_planner(map_with(*DOOR), BASE), *BROADSIDE)) < math.pi + 0.1


def test_it_needs_the_start_s_yaw():
    with pytest.raises(InputError, match="yaw"):
        Planner(map_with(), BASE).plan((2, 2), (8, 8))


@pytest.mark.parametrize("origin", [(0, 0, 0), (-3, 7, 0.7), (40, -2, -2.9)])
def test_a_path_is_checked_and_followed_again_in_any_frame(origin):
    def placed(x, y, yaw):
        position = complex(*origin[:2]) + complex(x, y) * np.exp(1j * origin[2])
        return position.real, position.imag, yaw + origin[2]

    world, (start, goal) = (
        Map.from_array(cells_with(*DOOR), CELL, origin),
        (placed(*end) for end in BROADSIDE),
    )
    planner = Planner(world, BASE)
    result = solve(planner, start, goal)
    assert Planner(world, BASE).is_valid(result)
    poses = result.poses(0.05)
    # With no room to search, the earlier path is the only one to be had.
    again = solve(planner, poses[10], goal, previous=result, max_vertices=0)
    # It is tightened again, which can move its corners a little.
    assert np.abs(again.waypoints[-2, :2] - poses[:, :2]).max(axis=1).min() < 0.25
    planner.update(Map.from_array(cells_with(*DOOR, (5, 5.1, 4.95, 5)), CELL, origin))
    assert not planner.is_valid(result)


def test_a_disc_s_path_is_not_taken_for_its_own():
    with pytest.raises(InputError, match="another motion"):
        Planner(map_with(), BASE).is_valid(solve(Planner(map_with(), Robot(radius=0.2)), (2, 2), (8, 8)))


def test_straight_lines_between_samples_are_free():
    result = solve(shortest_planner(map_with(*DOOR), BASE), *BROADSIDE)
    rows = result.samples(0.5)
    rows[:, 2] = np.unwrap(rows[:, 2])
    between = np.linspace(rows[:-1, :3], rows[1:, :3], 20).reshape(-1, 3)
    slimmer = Robot(footprint=np.array(BOX) - 0.001 * np.sign(BOX))
    assert gaps(obstacles_of(cells_with(*DOOR)), slimmer, between).min() > 0
    assert np.diff(rows[:, 3]) == pytest.approx(np.hypot(*np.diff(rows[:, :2], axis=0).T))


def test_it_escapes_sideways():
    result = Planner(wall_map(), BASE).plan((4.35, 1.5, math.pi / 2), (6, 1.5), escape=0.2, **UNTIMED)
    assert 0.05 <= result.escaped < 0.08
    assert result.waypoints[1, 2] == pytest.approx(math.pi / 2)
