"""Random queries on a map, and the planner's own paths for them."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.rng import new_dice
from mptplan.feasibility.validation import settle_ends
from mptplan.geometry.sampling import merge_segments
from mptplan.geometry.segments import DISTANCE, Path
from mptplan.learning.dataset import Demonstrations
from mptplan.pipeline.algorithms import ALGORITHMS, graph_search_for
from mptplan.planners.task import Task
from mptplan.robot import CARS
from mptplan.scene.scene import Scene
from mptplan.scene.tiles import TILE
from mptplan.space.state_space import path_through
from mptplan.status import Status

# Queries share their ends, so that training computes few distance fields for many paths.
QUERIES_PER_POINT = 3
NEARBY_SHARE, NEARBY_CELLS = 0.12, 60.0
ANY_HEADING_SHARE = 0.15
# A search ends on a count of its batches and never on the clock, so that a seed fixes the data.
MOST_BATCHES = 40


def demonstrate(
    scene: Scene, rng: np.random.Generator, count: int, apply: Callable[..., Iterable[Path | None]] = map
) -> Demonstrations:
    """Plan `count` random queries and keep those that are solved. `apply` can be a thread pool's `map`."""
    queries = _random_queries(scene, rng, count)
    paths = list(apply(functools.partial(_expert_path, scene), queries))
    solved = np.array([path is not None for path in paths], np.bool_)
    return Demonstrations(
        scene.world, scene.robot, queries[solved], [path for path in paths if path is not None]
    )


def _expert_path(scene: Scene, ends: NDArray[np.float64]) -> Path | None:
    task = search_graph(scene, ends)
    return None if task is None else path_in_metres(task)


def search_graph(scene: Scene, ends: NDArray[np.float64]) -> Task | None:
    """Return the finished task for two world poses, unless one is blocked."""
    start, goal = map(scene.world.to_grid, ends)
    query = settle_ends(scene, start, goal, 0.0, 0.0)
    if isinstance(query, Status):
        return None
    task = Task(query, scene.space, new_dice(0), goal)
    if (direct := path_through(task.space, np.array((query.start, query.goal)))) is not None:
        task.consider(direct)
    else:
        for batches, _ in enumerate(ALGORITHMS[graph_search_for(scene.robot)](task)):
            if task.path is None and batches > MOST_BATCHES:
                break
    return task


def path_in_metres(task: Task) -> Path | None:
    if task.path is None or not len(task.path):
        return None
    scene = task.query.scene
    segments = merge_segments(task.path).copy()
    segments[:, :DISTANCE] = scene.world.to_world(segments[:, :DISTANCE])
    segments[:, DISTANCE] *= scene.world.resolution
    return segments


def _random_queries(scene: Scene, rng: np.random.Generator, count: int) -> NDArray[np.float64]:
    """Return up to `count` pairs of world poses, all in one component. Large components are favoured."""
    level, labels = scene.roadmap.levels[0], scene.roadmap.components[0]
    if not len(labels):
        return np.empty((0, 2, 3))
    weights = np.bincount(labels, level.areas) ** 2
    members = np.flatnonzero(labels == rng.choice(len(weights), p=weights / weights.sum()))
    point_count = max(math.isqrt(count) + 2, count // QUERIES_PER_POINT)
    points = np.array([_free_point(scene, rng, piece) for piece in _pieces(scene, rng, members, point_count)])
    pairs = rng.choice(point_count * (point_count - 1), count, replace=False)
    starts, offsets = np.divmod(pairs, point_count - 1)
    ends = points[np.column_stack([starts, (starts + 1 + offsets) % point_count])]
    yaws = rng.uniform(-math.pi, math.pi, (count, 2))
    yaws[rng.random(count) < (ANY_HEADING_SHARE if scene.robot.motion in CARS else 1), 1] = math.nan
    return scene.world.to_world(np.dstack([ends, yaws]))


def _pieces(scene: Scene, rng: np.random.Generator, members: NDArray[np.int64], count: int) -> Iterator[int]:
    """Draw pieces by area, some of them near the one before, or large maps would have no short queries."""
    level = scene.roadmap.levels[0]
    areas, piece = level.areas[members].astype(float), -1
    for anywhere in rng.choice(members, count, p=areas / areas.sum()):
        if piece >= 0 and rng.random() < NEARBY_SHARE:
            offsets = np.abs(level.points[members] - level.points[piece])
            piece = rng.choice(members[np.maximum(*offsets.T) < NEARBY_CELLS])
        else:
            piece = anywhere
        yield piece


def _free_point(scene: Scene, rng: np.random.Generator, piece: int) -> tuple[float, float]:
    board = scene.roadmap.pieces.boards[piece : piece + 1].view(np.uint8)
    row, col = divmod(rng.choice(np.flatnonzero(np.unpackbits(board, bitorder="little"))), TILE)
    tile_col, tile_row = scene.roadmap.levels[0].tiles[piece]
    return tile_col * TILE + col + 0.5, tile_row * TILE + row + 0.5
