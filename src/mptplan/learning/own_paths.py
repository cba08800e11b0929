"""A researcher's own maps and paths as a data set."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mptplan._runtime.files import make_folder
from mptplan.errors import InputError, require_count
from mptplan.geometry.sampling import wrap_angles
from mptplan.learning.dataset import Demonstrations, pack_shard, shard_path, store_shard
from mptplan.maps import Map
from mptplan.robot import CARS, Robot


def write_paths(
    folder: str | PathLike[str], number: int, world: Map, robot: Robot, paths: Iterable[ArrayLike]
) -> None:
    """Store paths on one map as shard `number` of the data set in `folder`. They are trusted to be free.

    A path is an array of poses in the map's world frame: the (x, y) of its corners, or for a car
    (x, y, yaw) at least at every change of curvature and every half turn.
    """
    is_car = robot.motion in CARS
    poses = [_in_map_frame(world, path, is_car) for path in paths]
    ends = np.reshape([path[[0, -1]] for path in poses], (-1, 2, 3))
    segments = [_arcs(path) if is_car else _lines(path) for path in poses]
    if not is_car:
        ends[:, 0, 2], ends[:, 1, 2] = 0.0, np.nan
    demos = Demonstrations(Map.from_array(world.blocked, world.resolution), robot, ends, segments)
    shard, contents = shard_path(Path(folder), require_count("number", number)), pack_shard([demos], None)
    if shard.exists() and shard.read_bytes() != contents:
        raise InputError(f"{shard} holds other paths; give each map its own number, or delete that file")
    make_folder(shard.parent)
    store_shard(shard, contents)


def _in_map_frame(world: Map, path: ArrayLike, is_car: bool) -> NDArray[np.float64]:
    poses = np.asarray(path, float)
    if poses.ndim != 2 or len(poses) < 2 or not 2 + is_car <= poses.shape[1] <= 3:
        form = "(x, y, yaw)" if is_car else "(x, y)"
        raise InputError(f"a path has shape {poses.shape}; give two or more poses {form}")
    cells = np.array([world.to_grid(pose) for pose in poses.tolist()])
    if not (np.isfinite(poses).all() and ((cells[:, :2] >= 0) & (cells[:, :2] <= world.shape[::-1])).all()):
        raise InputError(f"the path from {poses[0].tolist()} leaves the map; give metres in its world frame")
    return cells * (world.resolution, world.resolution, 1)


def _lines(poses: NDArray[np.float64]) -> NDArray[np.float64]:
    dx, dy, _ = np.diff(poses, axis=0).T
    return np.column_stack([poses[:-1, :2], np.arctan2(dy, dx), np.hypot(dx, dy), np.zeros_like(dx)])


def _arcs(poses: NDArray[np.float64]) -> NDArray[np.float64]:
    dx, dy, turn = np.diff(poses, axis=0).T
    turn = wrap_angles(turn)
    middle = poses[:-1, 2] + turn / 2
    chord = dx * np.cos(middle) + dy * np.sin(middle)
    return np.column_stack([poses[:-1], chord / np.sinc(turn / (2 * np.pi)), turn])
