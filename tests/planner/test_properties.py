"""Seeded random queries across every shape, motion, guide and algorithm."""

import numpy as np
import pytest
from fuzz import fuzz
from scenes import (
    ALGORITHMS,
    BODIES,
    CELL,
    GUIDES,
    SHAPES,
    assert_sound,
    clutter,
    every_algorithm,
    every_body,
    every_guide,
    gaps,
    make_robot,
    obstacles_of,
    random_poses,
    solve,
    wall_map,
)
from scipy import ndimage

from mptplan import Map, Planner, Robot
from mptplan.worlds import WORLDS


@every_body
@pytest.mark.parametrize("guide", GUIDES[1:])  # "auto" stands for one of the others.
@every_algorithm
def test_random_queries_get_sound_paths_and_true_statuses(shape, motion, guide, algorithm):
    rng = np.random.default_rng(
        [BODIES.index((shape, motion)), GUIDES.index(guide), ALGORITHMS.index(algorithm)]
    )
    blocked = clutter(rng, tuple(rng.integers(70, 130, 2)), 14, largest=30)
    robot, obstacles = make_robot(motion, rng.uniform(0.1, 0.6), **SHAPES[shape]), obstacles_of(blocked)
    planner = Planner(Map.from_array(blocked, CELL), robot, guide, algorithm, tighten=rng.random() < 0.7)
    poses = random_poses(rng, blocked.shape, 80)
    free = gaps(obstacles, robot, poses) > 0
    for pose in poses[~free][:5]:
        assert planner.plan(pose, poses[free][0]).status == "start_blocked"
        assert planner.plan(poses[free][0], pose).status == "goal_blocked"
    for seed, (start, goal) in enumerate(poses[free][:6].reshape(3, 2, 3)):
        goal = goal[: rng.integers(2, 4)]
        slack = {"tolerance": 0.3, "yaw_tolerance": 0.3} if seed == 2 else {}
        result = planner.plan(start, goal, seed=seed, max_vertices=500, max_time=0.2, **slack)
        assert result.status in ("solved", "timeout", "no_path")
        if result.status == "solved":
            assert_sound(planner, result, start, goal, **slack)


@every_body
@every_algorithm
def test_a_query_with_room_to_spare_is_solved_by_a_search(shape, motion, algorithm):
    """The test above accepts a timeout, since its queries may have no path. These have one, round a wall."""
    rng = np.random.default_rng([BODIES.index((shape, motion)), ALGORITHMS.index(algorithm)])
    robot = make_robot(motion, rng.uniform(0.1, 0.3), **SHAPES[shape])
    planner = Planner(wall_map(), robot, rng.choice(GUIDES).item(), algorithm)
    start, goal = rng.uniform((1.5, 1.5, -3), (2.5, 2, 3), (2, 3)) + np.array([(0, 0, 0), (4, 0, 0)])
    assert solve(planner, start, goal).vertices > 0


@every_guide
@pytest.mark.parametrize("density", [0.1, 0.3, 0.4])
def test_a_point_is_solved_exactly_where_free_cells_join(guide, density):
    rng = np.random.default_rng(0)
    blocked = rng.random((45, 70)) < density
    labels, planner = (
        ndimage.label(~blocked)[0],
        Planner(Map.from_array(blocked, 1.0), Robot(radius=0), guide),
    )
    for cells in rng.choice(np.argwhere(~blocked), (25, 2)):
        start, goal = cells[:, ::-1] + rng.random((2, 2))
        if labels[tuple(cells[0])] == labels[tuple(cells[1])]:
            solve(planner, start, goal)
        else:
            assert planner.plan(start, goal).status == "no_path"


@every_guide
@pytest.mark.parametrize("name", WORLDS)
def test_a_disc_is_solved_wherever_it_has_a_cell_to_spare(guide, name):
    rng = np.random.default_rng(1)
    blocked = WORLDS[name](rng, (200, 260))
    # This is the distance between centres, and a square reaches 0.71 cells from its own.
    labels = ndimage.label(ndimage.distance_transform_edt(np.pad(~blocked, 1))[1:-1, 1:-1] > 2 + 1.21)[0]
    cells = np.argwhere(labels == np.bincount(labels[labels > 0]).argmax())
    planner = Planner(Map.from_array(blocked, CELL), Robot(radius=2 * CELL), guide)
    for ends in rng.choice(cells, (4, 2)):
        solve(planner, *(ends[:, ::-1] + 0.5) * CELL)


def test_a_short_fuzz_finds_no_fault():
    statuses, _, faults = fuzz(400)
    assert faults == []
    assert statuses["solved"] > 100
