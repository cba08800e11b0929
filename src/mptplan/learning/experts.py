"""Random queries on a map, and the planner's own paths for them."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mptplan.geometry.segments import COURSE, DISTANCE, X, Y
from mptplan.learning.dataset import Demonstrations
from mptplan.maps import Map
from mptplan.pipeline.algorithms import graph_search_for
from mptplan.planner import Planner
from mptplan.result import Result
from mptplan.robot import CARS, Robot
from mptplan.scene.scene import Scene
from mptplan.scene.tiles import TILE

# Queries share their ends, so that training computes few distance fields for many paths.
QUERIES_PER_POINT = 3
NEARBY_SHARE, NEARBY_CELLS = 0.12, 60.0
ANY_HEADING_SHARE = 0.15
# An expert's search ends on a count of its vertices and never on the clock, so that a seed fixes the data.
NO_TIME_LIMIT = 1e9
EXPERT_VERTICES = {"thetastar": 400_000, "hybrid-astar": 8000}


def expert_for(world: Map, robot: Robot) -> Planner:
    """Return a planner that only searches a graph."""
    return Planner(world, robot, "none", graph_search_for(robot), objective="length")


def demonstrate(
    expert: Planner, rng: np.random.Generator, count: int, apply: Callable[..., Iterable[Result]] = map
) -> Demonstrations:
    """Plan `count` random queries and keep those that are solved. `apply` can be a thread pool's `map`."""
    return solve_all(expert, random_queries(expert.scene, rng, count), apply)


def solve_all(
    expert: Planner, queries: NDArray[np.float64], apply: Callable[..., Iterable[Result]] = map
) -> Demonstrations:
    paths = [
        _as_stored(result.segments) for result in apply(functools.partial(plan_expertly, expert), queries)
    ]
    solved = np.array([len(path) > 0 for path in paths], np.bool_)
    return Demonstrations(expert.world, expert.robot, queries[solved], [path for path in paths if len(path)])


def _as_stored(segments: NDArray[np.float64]) -> NDArray[np.float64]:
    """A data set holds an omnidirectional robot's path as the lines that its origin follows."""
    if segments.shape[1] == COURSE:
        return segments
    lines = segments[segments[:, DISTANCE] > 0]
    return np.column_stack([lines[:, [X, Y, COURSE, DISTANCE]], np.zeros(len(lines))])


def plan_expertly(expert: Planner, ends: NDArray[np.float64], **options: Any) -> Result:
    """Plan between two world poses. A goal yaw of NaN means any heading."""
    start, goal = ends
    options.setdefault("max_vertices", EXPERT_VERTICES.get(expert.algorithm))
    return expert.plan(start, goal[np.isfinite(goal)], NO_TIME_LIMIT, **options)


def random_queries(scene: Scene, rng: np.random.Generator, count: int) -> NDArray[np.float64]:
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
