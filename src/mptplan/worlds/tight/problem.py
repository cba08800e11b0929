"""Turning a manoeuvre and the scene round it into a planning problem on a grid."""

import cmath
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan.geometry.sampling import wrap_angles
from mptplan.geometry.segments import TURN, YAW, Path, Pose, X, Y, along_heading, end_of
from mptplan.maps.frame import Frame
from mptplan.maps.grid import Map, require_size
from mptplan.maps.polygons import covered_cells
from mptplan.robot import Robot
from mptplan.worlds.tight.manoeuvre import ComplexPoints, Manoeuvre, as_corners

# The thickness of the wall round a scene.
_BORDER_CELLS = 3


class TightProblem(NamedTuple):
    """Poses are in metres and radians. `path` is one solution, with the columns of `Result.segments`."""

    world: Map
    robot: Robot
    start: Pose
    goal: Pose
    path: Path


def rasterised(
    rng: np.random.Generator,
    manoeuvre: Manoeuvre,
    floors: Sequence[ComplexPoints] = (),
    obstacles: Sequence[ComplexPoints] = (),
) -> TightProblem:
    """Return the scene on a grid, mirrored and turned at random.

    A cell is free if it overlaps a floor and no obstacle. The cells that the manoeuvre sweeps are free in
    any case, and that alone makes the problem solvable.
    """
    is_mirrored = rng.random() < 0.5
    # Half of the scenes line up with the grid, as many surveyed maps do.
    angle = (rng.integers(4) + rng.random() * rng.integers(2)) * math.pi / 2
    resolution, swept = manoeuvre.resolution, list(manoeuvre.swept_polygons())

    def turned(points: ComplexPoints) -> ComplexPoints:
        return (points.conj() if is_mirrored else points) * cmath.rect(1.0, angle)

    ground = as_corners(turned(np.concatenate([*swept, *floors])))
    low = ground.min(axis=0) - (_BORDER_CELLS + rng.random(2)) * resolution
    cols, rows = (np.ceil((ground.max(axis=0) - low) / resolution) + _BORDER_CELLS).astype(int).tolist()
    require_size(f"at a resolution of {resolution:g} m, the scene", rows, cols)

    def placed(points: ComplexPoints) -> NDArray[np.float64]:
        return as_corners(turned(points)) - low

    def cells(polygons: Iterable[ComplexPoints]) -> NDArray[np.bool_]:
        return covered_cells(list(map(placed, polygons)), Frame((rows, cols), resolution, (0.0, 0.0, 0.0)))

    free = (cells(floors) & ~cells(obstacles)) | cells(swept)
    path = manoeuvre.path.copy()
    path[:, [X, Y]] = placed(path[:, X] + 1j * path[:, Y])
    path[:, [YAW, TURN]] *= -1 if is_mirrored else 1
    path[:, YAW] = wrap_angles(path[:, YAW] + angle)
    x, y, yaw = path[0, :3].tolist()
    goal_x, goal_y, goal_yaw = end_of(along_heading(path))
    goal = goal_x, goal_y, math.remainder(goal_yaw, math.tau)
    return TightProblem(Map.from_array(~free, resolution), manoeuvre.robot, (x, y, yaw), goal, path)
