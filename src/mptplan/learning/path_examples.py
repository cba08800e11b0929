"""Examples for every network but the compact one: a picture of the map, and poses along an expert's path."""

import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.workers import parallel_map
from mptplan.geometry.sampling import poses_along
from mptplan.geometry.segments import DISTANCE, along_heading
from mptplan.guides.features import round_up
from mptplan.guides.picture import Picture
from mptplan.learning.dataset import Demonstrations, read_shard

POSES = 256

Drawing = Callable[[NDArray[np.bool_]], Picture]


class PathExamples(NamedTuple):
    """The paths on one map. Lengths are in pixels, and each pose is x, y, cos yaw, sin yaw."""

    free: NDArray[np.uint8]  # (side, side), as `Picture.free`.
    ends: NDArray[np.float32]  # (paths, 2, 4). A goal with any heading has zeros for it.
    poses: NDArray[np.float32]  # (paths, POSES, 4)


def path_examples_in(
    shards: Sequence[Path], workers: int | None, draw: Drawing, multiple: int
) -> Iterator[PathExamples]:
    """Yield each map's examples, with its picture padded to a square whose side `multiple` divides."""
    for parts in parallel_map(
        functools.partial(_shard_examples, draw, multiple), shards, workers, "Preparing"
    ):
        yield from parts


def _shard_examples(draw: Drawing, multiple: int, path: Path) -> list[PathExamples]:
    return [_map_examples(demos, draw, multiple) for demos in read_shard(path) if demos.paths]


def _map_examples(demos: Demonstrations, draw: Drawing, multiple: int) -> PathExamples:
    free, scale = draw(demos.world.blocked)
    side, pixel = round_up(max(free.shape), multiple), scale * demos.world.resolution
    poses = np.stack([_spaced(*pair) for pair in zip(demos.paths, demos.ends, strict=True)])
    square = np.pad(free, [(0, side - length) for length in free.shape])
    return PathExamples(square, _in_pixels(demos.ends, pixel), _in_pixels(poses, pixel))


def _spaced(segments: NDArray[np.float64], ends: NDArray[np.float64]) -> NDArray[np.float64]:
    length = np.abs(segments[:, DISTANCE]).sum()
    if not length:
        return ends[:1].repeat(POSES, 0)
    x, y, yaw = poses_along(along_heading(segments), length / POSES, np.inf).T
    x, y, yaw = np.append(x, ends[1, 0]), np.append(y, ends[1, 1]), np.unwrap(np.append(yaw, yaw[-1]))
    driven = np.append(0, np.hypot(np.diff(x), np.diff(y)).cumsum())
    stops = np.linspace(0, driven[-1], POSES)
    return np.column_stack([np.interp(stops, driven, values) for values in (x, y, yaw)])


def _in_pixels(poses: NDArray[np.float64], pixel: float) -> NDArray[np.float32]:
    yaws = poses[..., 2:]
    return np.nan_to_num(np.dstack([poses[..., :2] / pixel, np.cos(yaws), np.sin(yaws)]).astype(np.float32))
