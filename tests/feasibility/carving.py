"""Maps of solid rock, with only the cells cut out that a known drive touches."""

import functools

import numpy as np
import shapely

from mptplan import Map

BOX = [(0.5, 0.3), (-0.5, 0.3), (-0.5, -0.3), (0.5, -0.3)]
FORKLIFT = [(1.5, 0.4), (-0.4, 0.4), (-0.4, -0.4), (1.5, -0.4)]
HOOK = [(0.5, 0.2), (0.1, 0.2), (0.1, 0.1), (0.4, 0.1), (0.4, -0.1), (0.1, -0.1), (0.1, -0.2), (0.5, -0.2)]
NEEDLE = [(0.9, 0.0), (-0.3, 0.06), (-0.3, -0.04)]
SIDE = 12.0


def random_star(rng):
    """Return a footprint that is seldom convex and whose origin may lie outside it."""
    count = rng.integers(4, 14)
    angles = (np.arange(count) + rng.uniform(0, 0.8, count)) * 2 * np.pi / count
    corners = rng.uniform(0.08, 0.6, count) * np.exp(1j * angles) + complex(*rng.uniform(-0.4, 0.4, 2))
    return np.column_stack([corners.real, corners.imag])[:: rng.choice([-1, 1])].tolist()


def random_drive(rng, robot, step, pieces=4, slides=False):
    """Return poses `step` apart, in metres driven or moved by a corner. A car is mostly at full lock."""
    turning, poses = (
        robot.turning_radius or 0.3,
        [np.array([[*rng.uniform(5.9, 6.1, 2), rng.uniform(-4, 4)]])],
    )
    for _ in range(rng.integers(1, pieces + 1)):
        gear = 1 if robot.motion == "dubins" else rng.choice([-1, 1])
        count = max(int(rng.uniform(0.05, 1.0) / step), 1)
        distance, turn = gear * step, step / turning * rng.choice([-1, -1, 0, 1, 1, rng.uniform(-1, 1)])
        if robot.motion == "differential" and turn:
            distance, turn = 0.0, np.sign(turn) * step / max(robot.reach, 0.1)
        x, y, yaw = poses[-1][-1]
        yaws = yaw + turn * np.arange(1, count + 1)
        courses = np.full(count, rng.uniform(-4, 4)) if slides else yaws - turn / 2
        points = complex(x, y) + np.cumsum(distance * np.sinc(turn / (2 * np.pi)) * np.exp(1j * courses))
        poses.append(np.column_stack([points.real, points.imag, yaws]))
    return np.vstack(poses)


@functools.cache
def _cells(resolution):
    count = round(SIDE / resolution)
    row, col = np.indices((count, count)).reshape(2, -1)
    return count, shapely.STRtree(shapely.box(*(np.array([col, row, col + 1, row + 1]) * resolution)))


def carve(robot, poses, resolution, spare=None):
    """Cut out the cells within `spare` of the poses. By default that is just enough to move between them."""
    points = (poses[:, :2] @ [1, 1j])[:, None]
    if robot.footprint is not None:
        points = points + np.exp(1j * poses[:, 2:]) * (np.array(robot.footprint) @ [1, 1j])
    if spare is None:
        spare = 0.51 * abs(np.diff(points, axis=0)).max()
    corners = np.stack([points.real, points.imag], -1)
    shapes = shapely.points(corners[:, 0]) if robot.footprint is None else shapely.polygons(corners)
    count, cells = _cells(resolution)
    blocked = np.ones(count * count, bool)
    blocked[cells.query(shapely.union_all(shapes), "dwithin", (robot.radius or 0.0) + spare)] = False
    return Map.from_array(blocked.reshape(count, count), resolution)
