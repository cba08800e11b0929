"""A map's walls as shapes, and docks beside them. It shares no code with the planner."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
import shapely
from scipy import ndimage

if TYPE_CHECKING:
    from mptplan import Map, Robot

# A robot in a dock is between these metres from the nearest wall.
DOCK_GAPS = 0.25, 0.5
DOCK_ATTEMPTS = 500


class Site:
    """Poses are (x, y, yaw) in the world frame."""

    def __init__(self, world: Map, allow_unknown: bool = False) -> None:
        blocked = np.pad(world.blocked & ~(world.unknown & allow_unknown), 1, constant_values=True)
        rows, cols = np.nonzero(blocked & ndimage.binary_dilation(~blocked, np.ones((3, 3))))
        corners = np.column_stack([cols, rows])[:, None] - [(1, 1), (0, 1), (0, 0), (1, 0)]
        # The blocked cells that border on free space. A robot cannot reach the others without touching one.
        self._walls = shapely.STRtree(shapely.polygons(world.to_world(corners)))
        self._world, self._free = world, np.flatnonzero(~world.blocked)

    def near_walls(self, robot: Robot, poses: np.ndarray, gap: float) -> np.ndarray:
        """Return the indices of the poses at which the robot is at most `gap` from a wall."""
        return np.unique(self._walls.query(_bodies(robot, poses), "dwithin", gap + (robot.radius or 0.0))[0])

    def comes_within(self, robot: Robot, poses: np.ndarray, gap: float) -> bool:
        return bool(len(self.near_walls(robot, poses, gap)))

    def dock(self, robot: Robot, rng: np.random.Generator) -> tuple[float, float, float] | None:
        """Return a pose near a wall, along it or facing it. A car that cannot reverse never faces one."""
        for _ in range(DOCK_ATTEMPTS if len(self._free) else 0):
            row, col = divmod(int(rng.choice(self._free)), self._world.shape[1])
            here = complex(*self._world.to_world((col + 0.5, row + 0.5)))
            point = shapely.Point(here.real, here.imag)
            nearest = shapely.shortest_line(point, self._walls.geometries[self._walls.nearest(point)])
            towards = complex(*nearest.coords[1]) - here
            if abs(towards) < robot.reach:
                continue
            turn = rng.choice([-1, 1] if robot.motion == "dubins" else [-1, 0, 0, 1]) * math.pi / 2
            corners = np.array(robot.footprint or [(0.0, 0.0)]) @ [1, 1j]
            depth = (corners * np.exp(1j * turn)).real.max() + (robot.radius or 0.0)
            place = here + towards * (1 - (depth + rng.uniform(*DOCK_GAPS)) / abs(towards))
            pose = place.real, place.imag, math.remainder(np.angle(towards) + turn, math.tau)
            if not self.comes_within(robot, np.array([pose]), DOCK_GAPS[0] - 1e-6):
                return pose
        return None


def _bodies(robot: Robot, poses: np.ndarray) -> np.ndarray:
    """Return the footprint at each pose, or a disc's centre."""
    if robot.footprint is None:
        return shapely.points(poses[:, :2])
    corners = (poses[:, :2] @ [1, 1j])[:, None] + np.exp(1j * poses[:, 2:3]) * (
        np.array(robot.footprint) @ [1, 1j]
    )
    return shapely.polygons(np.stack([corners.real, corners.imag], axis=-1))
