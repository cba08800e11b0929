"""The exact checks against shapely. Sampling decides every case but the narrowest of misses."""

import numba
import numpy as np
import pytest
import shapely
from scenes import (
    CELL,
    FOOTPRINTS,
    SHAPES,
    clutter,
    drive,
    gaps,
    make_robot,
    obstacles_of,
    random_poses,
    squares,
)

from mptplan import Map, Planner, Robot
from mptplan.geometry.placement import placement_of
from mptplan.space.collision.shape import grown
from mptplan.space.collision.sweep import free_share, pose_is_free

every_shape = pytest.mark.parametrize("shape", SHAPES)


@numba.njit(_nrt=False, error_model="numpy")
def compiled_share(obstacles, shape, start, move, precision):
    return free_share(obstacles, shape, placement_of(start), move, precision)


def compiled_segment_is_free(obstacles, shape, start, distance, turn, course=np.nan):
    move = float(distance), float(turn), float(course)
    return compiled_share(obstacles, shape, start, move, np.inf) == 1


def poses_of(pose, distance, turn, course, count):
    """Poses along a move. With a course, the robot goes straight that way while it turns."""
    if np.isnan(course):
        return drive(pose, distance, turn, count)
    return np.linspace(
        pose, np.add(pose, (distance * np.cos(course), distance * np.sin(course), turn)), count
    )


def random_move(rng, longest=1.0):
    distance, turn = (
        rng.uniform((-longest, -4), (longest, 4)) * [(1, 1), (1, 1), (1, 0), (0, 1)][rng.integers(4)]
    )
    return (distance, turn, np.nan) if rng.random() < 0.6 else (abs(distance), turn, rng.uniform(-4, 4))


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
@pytest.mark.parametrize("padding", [0, 0.08])
def test_sweeps_agree_with_dense_sampling(shape, padding):
    """The free share must be free, and must end within the precision of a contact."""
    rng, robot = np.random.default_rng(1), make_robot("differential", **SHAPES[shape])
    scene, obstacles = prepared(robot, rng, 30)
    padded, poses, verdicts = grown(scene.shape, padding / CELL), random_poses(rng, (70, 150), 120), []
    for pose in poses[gaps(obstacles, robot, poses) > padding]:
        (distance, turn, course), precision = random_move(rng), rng.choice([0.02, 0.3, 2])
        move = distance / CELL, turn, course
        share = compiled_share(scene.obstacles, padded, in_cells(pose), move, precision)
        assert compiled_segment_is_free(scene.obstacles, padded, in_cells(pose), *move) == (share == 1)
        driven = poses_of(pose, share * distance, share * turn, course, 100)
        allowed = 1e-8 if padding or robot.radius else 0
        assert gaps(obstacles, robot, driven).min() > padding - allowed, (pose, move)
        if share < 1:
            reach = robot.reach if robot.footprint else 0
            further = precision * CELL / (abs(distance) + reach * abs(turn))
            beyond = poses_of(driven[-1], further * distance, further * turn, course, 21)
            # No point of the robot moves farther than this from the nearest sample.
            assert gaps(obstacles, robot, beyond).min() <= padding + precision * CELL / 40, (pose, move)
        verdicts.append(share == 1)
    assert 0.1 < np.mean(verdicts) < 0.9


@pytest.mark.parametrize("shape", FOOTPRINTS)
@pytest.mark.parametrize("padding", [0, 0.03])
def test_a_single_cell_is_hit_exactly_when_shapely_says_so(shape, padding):
    """Only an edge of the outline meets so small an obstacle, in most of these moves."""
    rng, robot = np.random.default_rng(2), make_robot("differential", **SHAPES[shape])
    blocked = np.zeros((128, 128), bool)
    blocked[64, 63] = True
    scene, cell = Planner(Map.from_array(blocked, CELL), robot).scene, squares(blocked)[0]
    padded, verdicts = grown(scene.shape, padding / CELL), []
    poses = rng.uniform((2.7, 2.7, -4), (3.7, 3.7, 4), (120, 3))
    for pose in poses[gaps(cell, robot, poses) > padding]:
        distance, turn, course = random_move(rng)
        found = compiled_segment_is_free(
            scene.obstacles, padded, in_cells(pose), distance / CELL, turn, course
        )
        least = gaps(cell, robot, poses_of(pose, distance, turn, course, 300)).min() - padding
        unseen = (abs(distance) + robot.reach * abs(turn)) / 299 / 2
        assert least > 0 if found else least <= unseen, (pose, distance, turn, course)
        verdicts.append(found)
    assert 0.1 < np.mean(verdicts) < 0.97


@pytest.mark.parametrize("wall", ["ragged", "diagonal", "shallow"])
@pytest.mark.parametrize("padding", [0, 0.1])
@pytest.mark.parametrize("sideways", [False, True])
@pytest.mark.parametrize(("gap", "free"), [(0, True), (1e-6, True), (-1e-6, False)])
def test_sliding_along_the_corners_of_a_wall(wall, padding, sideways, gap, free):
    """The wall's outer corners lie on one line through (2, 2), and it ends clear of the move's ends."""
    blocked, cols = np.zeros((160, 160), bool), np.arange(60, 90)
    slope = {"ragged": 0, "diagonal": 1, "shallow": 1 / 3}[wall]
    tops = 40 + np.floor(slope * (cols - 40) + 1e-9) - (cols % 4 if wall == "ragged" else 0)
    blocked[:, cols] = np.arange(160)[:, None] < tops
    scene = Planner(Map.from_array(blocked, CELL), Robot(footprint=SHAPES["box"]["footprint"])).scene
    angle = np.arctan(slope)
    origin = complex(2, 2) + 1j * np.exp(1j * angle) * ((0.25 if sideways else 0.15) + padding + gap)
    start = in_cells((origin.real, origin.imag, angle + np.pi / 2 * sideways))
    padded, course = grown(scene.shape, padding / CELL), angle if sideways else np.nan
    assert compiled_segment_is_free(scene.obstacles, padded, start, 4.5 / CELL, 0, course) == free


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
