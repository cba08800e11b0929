"""Hybrid A* where there is little room: on problems that are solvable by construction, and in its memory."""

import math
import tracemalloc

import numpy as np
import pytest
from scenes import BOX, UNTIMED, make_robot, map_with, shortest_planner, solve

from mptplan import Map, Planner, Robot
from mptplan.worlds.tight import TIGHT_PROBLEMS


@pytest.mark.parametrize("name", TIGHT_PROBLEMS)
@pytest.mark.parametrize("objective", ["drive", "length"])
def test_a_problem_with_a_known_path_is_solved(name, objective):
    world, robot, start, goal, known = TIGHT_PROBLEMS[name](np.random.default_rng(1), 0.1)
    result = solve(Planner(world, robot, objective=objective), start, goal)
    if objective == "length":
        assert result.length < 1.15 * np.abs(known[:, 3]).sum()


def test_finer_cells_take_about_as_many_states():
    counts = []
    for resolution in (0.1, 0.025):
        blocked = map_with((4, 4.2, 0, 6), (7, 7.2, 3, 10)).blocked[::2, ::2]
        factor = round(0.1 / resolution)
        world = Map.from_array(blocked.repeat(factor, 0).repeat(factor, 1), resolution)
        planner = shortest_planner(world, make_robot("dubins", 1.0, footprint=BOX))
        counts.append(planner.plan((2, 2, math.pi / 2), (9, 8, math.pi / 2), **UNTIMED).vertices)
    assert 0 < counts[1] < 2.5 * counts[0]


def test_a_door_that_holds_no_free_cell_centre_is_passed():
    """The door is 12 cells wide, so the inscribed circle fits only within 0.4 cells of a cell's edge."""
    world = map_with((5, 5.1, 0, 4.7), (5, 5.1, 5.3, 10))
    robot = make_robot("differential", footprint=[(0.5, 0.28), (-0.5, 0.28), (-0.5, -0.28), (0.5, -0.28)])
    result = solve(shortest_planner(world, robot, algorithm="hybrid-astar"), (2, 3, 0), (8, 7, 0))
    assert result.length < 9


def test_a_long_search_gives_its_memory_back():
    planner = shortest_planner(
        map_with((4, 4.1, 0, 6)), make_robot("reeds-shepp", footprint=BOX), algorithm="hybrid-astar"
    )
    ends = (2, 2, 0), (8, 2, 0)
    planner.plan(*ends)
    planner.plan(*ends, target_length=0.0, max_vertices=3000)
    hard = TIGHT_PROBLEMS["bay-reeds-shepp"](np.random.default_rng(0), 0.1)
    planner = Planner(hard.world, hard.robot, algorithm="hybrid-astar", objective="length")
    tracemalloc.start()
    try:
        result = planner.plan(hard.start, hard.goal, **UNTIMED)
        kept, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert result.vertices > 4096
    assert kept < 0.2 * peak


def test_a_path_that_squeezes_gives_way_to_a_roomy_one():
    """A slit that only just fits the robot is shorter than the way round."""
    world = map_with((6, 12, 0, 2.9), (6, 12, 3.55, 7), size=(18, 10))
    result = solve(Planner(world, make_robot("holonomic", footprint=BOX)), (2, 3.2, 0), (16, 3.2, 0))
    assert result.clearance > 0.15


def test_a_narrow_door_does_not_make_the_search_fill_the_room_before_it():
    walls = [[[x, y0], [x + 0.1, y0], [x + 0.1, y1], [x, y1]] for x, y0, y1 in ((12, 0, 7), (12, 7.75, 12))]
    world = Map.from_polygons(walls, 0.05, (0, 0, 24, 12))
    planner = Planner(world, Robot(footprint=BOX, motion="differential"))
    result = solve(planner, (3, 3, 0), (21, 3, 0), max_vertices=2500)
    # The door leaves 7.5 cm on each side, and the way through its middle is 20 m long.
    assert result.clearance > 0.05 and result.length < 21.5
