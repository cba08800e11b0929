"""Collisions that are certain although the pose is known only roughly."""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import routine
from mptplan.geometry import polygon
from mptplan.robot import Robot
from mptplan.space.collision.capsule import capsule_is_clear
from mptplan.space.collision.clearance import HALF_DIAGONAL, centre_clearance
from mptplan.space.collision.disc import Obstacles, surely_collides

# Rows of x, y and radius, in the robot's frame.
Discs = NDArray[np.float64]

MOST_DISCS = 24
# Discs are shrunk by this many metres, which is far more than the overlap that a path is allowed.
DISC_SHRINKAGE = 1e-6


@functools.lru_cache(maxsize=64)
def inner_discs(robot: Robot, resolution: float) -> Discs:
    """Return discs, in cells, that lie inside the robot and fill most of it."""
    if robot.radius is not None:
        return np.array([[0.0, 0.0, robot.radius - DISC_SHRINKAGE]]) / resolution
    corners = np.array(robot.footprint)
    axes = np.linspace(corners.min(0), corners.max(0), 41).T
    points = np.vstack([polygon.largest_disc(corners)[:2], np.stack(np.meshgrid(*axes), -1).reshape(-1, 2)])
    depths = polygon.depths(points, corners)
    points, depths = points[depths > 0], depths[depths > 0]
    discs: list[list[float]] = []
    # How far the largest disc about each point sticks out of those chosen.
    sticks_out = depths
    while len(discs) < MOST_DISCS and sticks_out.max() > 0.02 * depths.max():
        best = sticks_out.argmax()
        discs.append([*points[best], depths[best] - DISC_SHRINKAGE])
        beyond = np.linalg.norm(points - points[best], axis=1) + depths - depths[best]
        sticks_out = np.minimum(sticks_out, beyond)
    return np.array(discs) / resolution


@routine
def must_collide(obstacles: Obstacles, x: float, y: float, radius: float, uncertainty: float) -> bool:
    """Whether a disc collides wherever within `uncertainty` of a point its centre is."""
    clearance = centre_clearance(obstacles.clearance, x, y)
    if radius > uncertainty:
        radius -= uncertainty
        return clearance - HALF_DIAGONAL < radius and (
            surely_collides(clearance, radius) or not capsule_is_clear(obstacles.cells, x, y, x, y, radius)
        )
    # So small a disc is sure to collide only if all the cells that its centre may lie in are blocked.
    rows, cols = obstacles.clearance.shape
    for row in range(max(math.floor(y - uncertainty), 0), min(math.floor(y + uncertainty) + 1, rows)):
        for col in range(max(math.floor(x - uncertainty), 0), min(math.floor(x + uncertainty) + 1, cols)):
            if centre_clearance(obstacles.clearance, col + 0.5, row + 0.5) > 0.0:
                return False
    return True
