"""Maps, robots and independent geometry that the tests of the planner share."""

import functools
import math

import numpy as np
import pytest
import shapely

from mptplan import Map, Planner, Robot
from mptplan.bench.checker import path_faults

CELL = 0.05
GUIDES = ("auto", "mpt", "geodesic", "none")
ALGORITHMS = ("auto", "rrtstar", "informed-rrtstar", "bitstar")
STEERED = ("differential", "dubins", "reeds-shepp")
MOTIONS = ("holonomic", *STEERED)
# A search's size, unlike the clock, ends it at the same point on a slow machine.
UNTIMED = {"max_time": 600.0, "max_vertices": 200_000}

BOX = [(0.5, 0.3), (-0.5, 0.3), (-0.5, -0.3), (0.5, -0.3)]
FOOTPRINTS = {
    "box": [(0.25, 0.15), (-0.25, 0.15), (-0.25, -0.15), (0.25, -0.15)],
    "off-centre": [(0.45, -0.1), (0.45, 0.2), (-0.05, 0.2), (-0.05, -0.1)],
    "fork": [
        (-0.2, -0.2),
        (0.3, -0.2),
        (0.3, -0.12),
        (0, -0.12),
        (0, 0.12),
        (0.3, 0.12),
        (0.3, 0.2),
        (-0.2, 0.2),
    ],
    "detached": [(0.15, 0.1), (0.45, 0.15), (0.2, 0.35)],
    "sliver": [(0.3, 0.0), (-0.2, 0.01), (-0.2, -0.01)],
}
SHAPES = {"point": {"radius": 0.0}, "disc": {"radius": 0.17}} | {
    name: {"footprint": corners} for name, corners in FOOTPRINTS.items()
}
BODIES = [(shape, motion) for shape in SHAPES for motion in MOTIONS]

every_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)
every_guide = pytest.mark.parametrize("guide", GUIDES)
# For slower tests: each guide and each algorithm once, instead of every pair.
each_guide_and_algorithm = pytest.mark.parametrize(
    ("guide", "algorithm"), list(zip(GUIDES, ALGORITHMS, strict=True))
)
every_motion = pytest.mark.parametrize("motion", MOTIONS)
every_body = pytest.mark.parametrize(("shape", "motion"), BODIES)


def make_robot(motion, turning_radius=0.5, **options):
    turning_radius = turning_radius if motion in ("dubins", "reeds-shepp") else None
    return Robot(motion=motion, turning_radius=turning_radius, **options)


def shortest_planner(*arguments, **options):
    """A planner for tests that know the length of the shortest path."""
    return Planner(*arguments, objective="length", **options)


def cells_with(*boxes, size=(10, 10)):
    """Blocked cells for boxes of (left, right, bottom, top) in metres."""
    blocked = np.zeros((round(size[1] / CELL), round(size[0] / CELL)), bool)
    for box in boxes:
        left, right, bottom, top = (round(edge / CELL) for edge in box)
        blocked[bottom:top, left:right] = True
    return blocked


def map_with(*boxes, size=(10, 10)):
    return Map.from_array(cells_with(*boxes, size=size), CELL)


def rectangle(back, front, width):
    return [(front, width / 2), (back, width / 2), (back, -width / 2), (front, -width / 2)]


def wall_map():
    """8 x 5 m, with a wall that rises from the bottom between WALL_START and WALL_GOAL."""
    return map_with((4, 4.1, 0, 3), size=(8, 5))


WALL_START, WALL_GOAL = (2.0, 1.0, 1.0), (6.0, 1.0, -1.0)


def solve(planner, start, goal, *, allow_unknown=False, **options):
    """Plan, and require a path in which the independent checker finds no fault."""
    result = planner.plan(start, goal, **UNTIMED | options)
    assert result.status == "solved", (result.status, start, goal)
    assert_sound(planner, result, start, goal, allow_unknown=allow_unknown, **options)
    return result


def assert_sound(planner, result, start, goal, **options):
    slack = {
        name: options[name] for name in ("allow_unknown", "tolerance", "yaw_tolerance") if name in options
    }
    assert path_faults(planner.world, planner.robot, result, start, goal, **slack) == [], (start, goal)


def metres_backwards(result):
    return -result.segments[:, 3].clip(max=0).sum()


def pivots_on_the_way(result):
    """How often the robot stops between its ends to turn on the spot."""
    return np.count_nonzero(np.diff(np.flatnonzero(result.segments[:, 3])) > 1)


def squares(cells, side=CELL):
    rows, cols = np.nonzero(cells)
    return shapely.box(cols * side, rows * side, (cols + 1) * side, (rows + 1) * side)


def obstacles_of(blocked, side=CELL):
    """The blocked squares, and a thick frame for what lies outside the map."""
    height, width = np.multiply(blocked.shape, side)
    frame = shapely.box(-99, -99, width + 99, height + 99) - shapely.box(0, 0, width, height)
    obstacles = shapely.union_all([frame, *squares(blocked, side)])
    shapely.prepare(obstacles)
    return obstacles


def bodies_at(robot, poses):
    """A footprint's polygon, or a disc's centre, at each pose."""
    x, y, yaw = np.atleast_2d(poses).T
    if robot.footprint is None:
        return shapely.points(x, y)
    corners = (x + 1j * y)[:, None] + np.exp(1j * yaw)[:, None] * (np.array(robot.footprint) @ (1, 1j))
    return shapely.polygons(np.stack([corners.real, corners.imag], axis=-1))


def gaps(obstacles, robot, poses):
    """The distance from the robot at each pose to the obstacles: 0 or less where they meet."""
    return shapely.distance(obstacles, bodies_at(robot, poses)) - (robot.radius or 0.0)


def drive(pose, distance, turn, count):
    """Poses along a segment, both ends included."""
    shares = np.linspace(0, 1, count)
    chords = (
        shares * distance * np.sinc(shares * turn / math.tau) * np.exp(1j * (pose[2] + shares * turn / 2))
    )
    return np.column_stack([pose[0] + chords.real, pose[1] + chords.imag, pose[2] + shares * turn])


@functools.cache
def _every_square(shape):
    return shapely.STRtree(squares(np.ones(shape, bool)))


def carved(shape, geometry, radius=0.0):
    """Cells that are all blocked, but for those nearer to some geometry than `radius`, or touching it."""
    everywhere = np.ones(shape, bool)
    near = _every_square(shape).query(np.atleast_1d(geometry), "dwithin", radius)[1]
    everywhere.flat[near] = False
    return everywhere


def clutter(rng, shape, boxes, largest=12):
    """Boxes of all sizes down to one cell."""
    blocked = np.zeros(shape, bool)
    for _ in range(boxes):
        (row, col), (rows, cols) = (
            rng.integers(shape),
            rng.integers(1, largest, 2) * rng.integers(0, 2, 2) + 1,
        )
        blocked[row : row + rows, col : col + cols] = True
    return blocked


def random_poses(rng, shape, count):
    return rng.uniform((0, 0, -math.pi), (shape[1] * CELL, shape[0] * CELL, math.pi), (count, 3))
