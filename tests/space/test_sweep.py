"""The exact checks against shapely. Sampling decides every case but the narrowest of misses."""

import numba
import numpy as np
import pytest
import shapely
from scenes import CELL, SHAPES, clutter, drive, gaps, make_robot, obstacles_of, random_poses

from mptplan import Map, Planner, Robot
from mptplan.space.collision.sweep import pose_is_free, segment_is_free

every_shape = pytest.mark.parametrize("shape", SHAPES)


@numba.njit(_nrt=False, error_model="numpy")
def compiled_segment_is_free(obstacles, shape, start, distance, turn):
    return segment_is_free(obstacles, shape, start, distance, turn)


def prepared(robot, rng, boxes):
    # Over 128 columns, so that rows span three words of the bit grid.
    blocked = clutter(rng, (70, 150), boxes)
    return Planner(Map.from_array(blocked, CELL), robot).scene, obstacles_of(blocked)


def in_cells(pose):
    return float(pose[0] / CELL), float(pose[1] / CELL), float(pose[2])


@every_shape
def test_poses_agree_with_shapely(shape):
    rng, robot = np.random.default_rng(0), make_robot("differential", **SHAPES[shape])
    scene, obstacles = prepared(robot, rng, 60)
    poses = random_poses(rng, (80, 160), 3000) - (0.25, 0.25, 0)
    expected = gaps(obstacles, robot, poses) > 0
    assert [pose_is_free(scene.obstacles, scene.shape, in_cells(pose)) for pose in poses] == expected.tolist()
    assert 0.1 < expected.mean() < 0.9


@pytest.mark.parametrize("radius", [0, 0.01, 0.05, 0.12, 0.3])
def test_a_disc_along_lines_agrees_with_shapely(radius):
    rng, robot = np.random.default_rng(0), Robot(radius=radius)
    scene, obstacles = prepared(robot, rng, 25)
    poses = random_poses(rng, (70, 150), 2000)
    poses[::4, 2] = rng.integers(-4, 4, 500) * np.pi / 4
    for pose in poses[gaps(obstacles, robot, poses) > 0]:
        distance = rng.uniform(-3, 3)
        expected = obstacles.distance(shapely.LineString(drive(pose, distance, 0, 2)[:, :2])) > radius
        found = compiled_segment_is_free(scene.obstacles, scene.shape, in_cells(pose), distance / CELL, 0.0)
        assert found == expected, (pose, distance)


@every_shape
def test_sweeps_agree_with_dense_sampling(shape):
    rng, robot = np.random.default_rng(1), make_robot("differential", **SHAPES[shape])
    scene, obstacles = prepared(robot, rng, 30)
    poses, verdicts = random_poses(rng, (70, 150), 200), []
    for pose in poses[gaps(obstacles, robot, poses) > 0]:
        distance, turn = rng.uniform((-1, -4), (1, 4)) * [(1, 1), (1, 1), (1, 0), (0, 1)][rng.integers(4)]
        found = compiled_segment_is_free(scene.obstacles, scene.shape, in_cells(pose), distance / CELL, turn)
        least = gaps(obstacles, robot, drive(pose, distance, turn, 100)).min()
        # No point of these robots moves farther than this from the nearest sample.
        unseen = (abs(distance) + 0.5 * abs(turn)) / 99 / 2
        assert least > 0 if found else least <= unseen, (pose, distance, turn)
        verdicts.append(found)
    assert 0.1 < np.mean(verdicts) < 0.9


@pytest.mark.parametrize("shape", ["disc", "box", "fork", "sliver"])
@pytest.mark.parametrize(("gap", "free"), [(1e-6, True), (-1e-6, False)])
def test_an_arc_that_grazes_a_wall_between_its_ends(shape, gap, free):
    robot = make_robot("differential", **SHAPES[shape])
    scene = Planner(Map.from_array(np.zeros((100, 100), bool), CELL), robot).scene
    for turning in (0.2, 0.7, 1.1):
        corners = np.array(robot.footprint or [(0, 0)])
        reach = np.hypot(*(corners - (0, turning)).T).max() + (robot.radius or 0)
        # Most of a circle, from its top, whose outermost point passes the map's lower edge.
        start = in_cells((2.5, reach + gap + turning, np.pi))
        assert compiled_segment_is_free(scene.obstacles, scene.shape, start, 6 * turning / CELL, 6.0) == free
