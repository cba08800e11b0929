"""From expert paths to what the network trains on: images, queries, path labels and distance fields."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import kernel, routine
from mptplan._runtime.workers import parallel_map
from mptplan.geometry.segments import DISTANCE, TURN, Pose, advance, start_of
from mptplan.guides import features
from mptplan.guides.features import LINKS, NEIGHBOURS, View
from mptplan.learning.dataset import Demonstrations, read_shard
from mptplan.robot import CARS
from mptplan.scene.preparation import prepare
from mptplan.scene.scene import Scene
from mptplan.scene.tiles import Indices, Pieces, piece_at

FIELD_SCALE, UNREACHED = 16, np.iinfo(np.int16).max
HEADING_STEPS = 255
# Square images come in few sizes, so that a batch can mix many maps and rotate them.
SQUARE_MULTIPLE = 16


class Examples(NamedTuple):
    """Queries whose images have one shape."""

    tiles: NDArray[np.uint8]  # (views, 3, rows, cols), as `View.tiles`.
    fields: NDArray[np.int16]  # (fields, rows, cols): distances from one pixel, times FIELD_SCALE.
    paths: NDArray[np.uint8]  # (queries, rows, cols): 0 off the path, and 1 + the heading's step on it.
    corridors: NDArray[np.bool_]  # (queries, rows, cols): whether the path comes within reach of the pixel.
    queries: NDArray[np.float32]  # (queries, QUERY_SIZE)
    indices: NDArray[np.int64]  # (queries, 3): the view, the start's field and the goal's field.


class _Example(NamedTuple):
    pieces: tuple[int, int]
    start: Pose
    goal: Pose
    segments: NDArray[np.float64]


def examples_in(shards: Sequence[Path], workers: int | None) -> Iterator[Examples]:
    for parts in parallel_map(_shard_examples, shards, workers, "Preparing"):
        yield from parts


def _shard_examples(path: Path) -> list[Examples]:
    parts = (
        _squared(part)
        for demos in read_shard(path)
        for part in examples_of(prepare(demos.world, demos.robot), demos)
    )
    return [Examples(*map(np.concatenate, zip(*renumbered(group), strict=True))) for group in by_shape(parts)]


def by_shape(parts: Iterable[Examples]) -> list[list[Examples]]:
    groups = defaultdict(list)
    for part in parts:
        groups[part.paths.shape[1:]].append(part)
    return list(groups.values())


def renumbered(parts: Sequence[Examples]) -> Iterator[Examples]:
    """Yield the parts with their indices offset, ready to be concatenated."""
    firsts = np.zeros(3, np.int64)
    for part in parts:
        yield part._replace(indices=part.indices + firsts)
        firsts += len(part.tiles), len(part.fields), len(part.fields)


def examples_of(scene: Scene, demos: Demonstrations) -> Iterator[Examples]:
    """Yield the examples in each component of a map."""
    by_component = defaultdict(list)
    for ends, segments in zip(demos.ends, demos.paths, strict=True):
        start, goal = map(demos.world.to_grid, ends)
        (start_piece, *_), (goal_piece, *_) = scene.entries(start[:2], goal[:2])
        labels = scene.roadmap.components[0]
        if min(start_piece, goal_piece) >= 0 and labels[start_piece] == labels[goal_piece]:
            by_component[labels[start_piece]].append(
                _Example((start_piece, goal_piece), start, goal, segments)
            )
    for component, group in by_component.items():
        yield _component_examples(scene, features.view_component(scene.roadmap, component), group)


def _component_examples(scene: Scene, view: View, group: list[_Example]) -> Examples:
    roadmap, resolution = scene.roadmap, scene.world.resolution
    pixels = view.pixels[roadmap.ancestors(view.level)]
    sources, field_numbers = np.unique(pixels[[example.pieces for example in group]], return_inverse=True)
    fields = np.stack([distance_field(view, source) for source in sources])
    paths = np.zeros((len(group), *fields.shape[1:]), np.uint8)
    in_cells = np.array([1 / resolution, 1 / resolution, 1, 1 / resolution, 1])
    corridors, reach = (
        np.zeros(paths.shape, np.bool_),
        features.corridor_reach(scene.robot, resolution, view.tile),
    )
    for example, labels, corridor in zip(group, paths, corridors, strict=True):
        segments = example.segments * in_cells
        _trace(roadmap.pieces, pixels, segments, scene.robot.motion in CARS, labels.reshape(-1))
        _mark_corridor(segments, view.tile, view.row, view.col, reach / view.tile, corridor)
    queries = [
        features.describe_query(view, scene.robot, resolution, each.start, each.goal) for each in group
    ]
    indices = np.column_stack([np.zeros(len(group), np.int64), field_numbers.reshape(-1, 2)])
    return Examples(view.tiles[None], fields, paths, corridors, np.stack(queries), indices)


def _squared(part: Examples) -> Examples:
    rows, cols = part.paths.shape[1:]
    side = features.round_up(max(rows, cols, 3 * SQUARE_MULTIPLE), SQUARE_MULTIPLE)

    def padded(planes: np.ndarray, fill: int) -> np.ndarray:
        square = np.full((*planes.shape[:-2], side, side), fill, planes.dtype)
        square[..., :rows, :cols] = planes
        return square

    tiles, fields, paths = padded(part.tiles, 0), padded(part.fields, UNREACHED), padded(part.paths, 0)
    return part._replace(tiles=tiles, fields=fields, paths=paths, corridors=padded(part.corridors, False))


def distance_field(view: View, source: int) -> NDArray[np.int16]:
    """Return every pixel's distance from a flat pixel, along the view's links."""
    distances = np.full(view.tiles.shape[1:], np.inf)
    _march(
        view.tiles,
        int(source),
        distances,
        np.empty(distances.size, np.int32),
        np.zeros(distances.size, np.bool_),
    )
    return np.minimum(distances * FIELD_SCALE, UNREACHED).astype(np.int16)


@kernel
def _march(
    tiles: NDArray[np.uint8],
    source: int,
    distances: NDArray[np.float64],
    ring: Indices,
    queued: NDArray[np.bool_],
) -> None:
    """Solve the eikonal equation by label correction, so that distances do not favour the grid's axes."""
    cols = distances.shape[1]
    distances[source // cols, source % cols], ring[0] = 0.0, source
    head, tail = 0, 1
    while head < tail:
        pixel = ring[head % len(ring)]
        head += 1
        queued[pixel] = False
        row, col = divmod(pixel, cols)
        for bit in range(len(NEIGHBOURS)):
            if tiles[LINKS, row, col] >> bit & 1:
                next_col, next_row = col + NEIGHBOURS[bit][0], row + NEIGHBOURS[bit][1]
                arrival = min(
                    _arrival(tiles, distances, next_row, next_col), distances[row, col] + math.sqrt(2)
                )
                if arrival < distances[next_row, next_col] - 0.01:
                    distances[next_row, next_col], other = arrival, next_row * cols + next_col
                    if not queued[other]:
                        queued[other], ring[tail % len(ring)] = True, other
                        tail += 1


@routine
def _arrival(tiles: NDArray[np.uint8], distances: NDArray[np.float64], row: int, col: int) -> float:
    """Return a pixel's arrival time from its four neighbours, by the upwind update of fast marching."""
    links = tiles[LINKS, row, col]
    across = min(
        distances[row, col + 1] if links & 1 else np.inf, distances[row, col - 1] if links & 16 else np.inf
    )
    along = min(
        distances[row + 1, col] if links & 2 else np.inf, distances[row - 1, col] if links & 32 else np.inf
    )
    if abs(across - along) < 1:
        return (across + along + math.sqrt(2 - (across - along) ** 2)) / 2
    return min(across, along) + 1


@kernel
def _trace(
    pieces: Pieces, pixels: Indices, segments: NDArray[np.float64], is_car: bool, labels: NDArray[np.uint8]
) -> None:
    """Label the flat pixels along a path with a car's yaw, or another robot's direction of travel."""
    for index in range(len(segments)):
        pose = start_of(segments, index)
        distance, turn = segments[index, DISTANCE], segments[index, TURN]
        steps = math.ceil(abs(distance))
        for step in range(steps + 1 if steps else 0):
            x, y, yaw = advance(pose, distance * step / steps, turn * step / steps)
            piece = _piece_near(pieces, x, y)
            if piece >= 0 and pixels[piece] >= 0:
                yaw += 0.0 if is_car or distance > 0 else math.pi
                labels[pixels[piece]] = 1 + round(yaw / math.tau * HEADING_STEPS) % HEADING_STEPS


@kernel
def _mark_corridor(
    segments: NDArray[np.float64],
    tile: int,
    first_row: int,
    first_col: int,
    reach: float,
    marks: NDArray[np.bool_],
) -> None:
    """Mark the pixels whose centres lie within `reach` pixels of a path, which is in cells."""
    rows, cols = marks.shape
    for index in range(len(segments)):
        pose = start_of(segments, index)
        distance, turn = segments[index, DISTANCE], segments[index, TURN]
        steps = 1 + math.ceil(4 * abs(distance) / tile)
        for step in range(steps + 1):
            x, y, _ = advance(pose, distance * step / steps, turn * step / steps)
            x, y = (x - first_col) / tile, (y - first_row) / tile
            for row in range(max(int(y - reach), 0), min(int(y + reach) + 1, rows)):
                for col in range(max(int(x - reach), 0), min(int(x + reach) + 1, cols)):
                    if (col + 0.5 - x) ** 2 + (row + 0.5 - y) ** 2 <= reach**2:
                        marks[row, col] = True


@routine
def _piece_near(pieces: Pieces, x: float, y: float) -> int:
    """Look in the neighbouring cells too, because beside a wall a path's own cell may not be free."""
    piece = piece_at(pieces, math.floor(x), math.floor(y))
    for corner in range(4):
        if piece < 0:
            piece = piece_at(pieces, round(x) - (corner & 1), round(y) - (corner >> 1))
    return piece
