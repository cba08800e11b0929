"""What a proof of `no_path` says: which end is boxed in, where the robot is stopped, and how far it gets."""

import math
from collections.abc import Generator
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mptplan.feasibility.box_tiles import TILE_COLS, TILE_ROWS
from mptplan.feasibility.piece_graph import Numbers, tiles_of
from mptplan.feasibility.reachability import Flood
from mptplan.feasibility.way_out import nearest_way_out
from mptplan.maps.frame import Frame
from mptplan.scene.query import Query
from mptplan.scene.tiles import TILE

# An area is drawn with at most about this many squares along a side.
AREA_SQUARES = 256


class Area(NamedTuple):
    """Squares of the world. Row 0 is the lowest, as in a map."""

    squares: NDArray[np.bool_]
    frame: Frame


class Proof(str):
    """The sentence that explains a `no_path`, with what a plot needs to show it. Places are in the world."""

    # Which end is boxed in, "start" or "goal", and its pose, which has no yaw if any will do.
    end: str
    pose: tuple[float, ...]
    # Where the robot is stopped.
    place: tuple[float, float]
    # It holds every position that the robot can reach from the start, or from which it can reach the goal.
    area: Area

    def after(self, words: str) -> Self:
        """Return the same proof with some words before its sentence."""
        longer = type(self)(words + self)
        vars(longer).update(vars(self))
        return longer


def write_proof(
    query: Query, flood: Flood, from_start: bool, rooms: Numbers | None = None
) -> Generator[None, None, Proof]:
    """Describe a flood that ran out of boxes, and the pieces of any rooms that it kept out of."""
    scene, frame, flooding = query.scene, query.scene.world.frame, flood.flooding
    own, other = (query.start, query.goal) if from_start else (query.goal, query.start)
    squares, corner, side = _reached_squares(flood)
    points = _centres(squares, corner, side) if squares.any() else np.array([own[:2]])
    yield
    from_own, from_other = np.hypot(*(points - own[:2]).T), np.hypot(*(points - other[:2]).T)
    # A car that cannot even drive round one circle is stopped by whatever ends its longest drive.
    is_short = not flooding.slides and from_own.max() < 2 * scene.space.motion.turning
    faces_away = from_other.min() <= side + math.hypot(flooding.cover.pivot_x, flooding.cover.pivot_y)
    place = points[from_own.argmax()]
    if faces_away:
        place = np.array(other[:2])
    elif (
        not is_short and (way_out := (yield from nearest_way_out(scene.possible.pieces, points, other))) >= 0
    ):
        place = points[way_out]
    if rooms is not None and len(rooms):
        tiles = np.column_stack(
            np.divmod(tiles_of(scene.possible.pieces, rooms), scene.possible.pieces.free.shape[1])
        )
        tiles = np.vstack([tiles, (points[:, ::-1] // TILE).astype(np.int64)])
        squares, corner, side = np.zeros(np.ptp(tiles, axis=0) + 1, np.bool_), TILE * tiles.min(0)[::-1], TILE
        squares[*(tiles - tiles.min(0)).T] = True
    position, stop, (left, bottom) = frame.to_world(np.array([own[:2], place, corner])).tolist()
    at, near = (f"({_metres(x, frame)}, {_metres(y, frame)})" for x, y in (position, stop))
    end = "start" if from_start else "goal"
    way = f"from {at} to the goal" if from_start else f"to {at} from the start"
    if faces_away:
        why = f"the robot has no room to turn round on any way {way}; it cannot face the right way at {near}"
    else:
        why = f"the robot has no room to turn or pass on any way {way}; it is stopped near {near}"
    proof = Proof(f"the {end} is boxed in: {why}")
    proof.end, proof.place = end, tuple(stop)
    proof.pose = tuple(position) if math.isnan(own[2]) else (*position, own[2] + frame.origin[2])
    proof.area = Area(squares, Frame(squares.shape, side * frame.resolution, (left, bottom, frame.origin[2])))
    return proof


def reached_points(flood: Flood) -> NDArray[np.float64]:
    """Return points, in cells, spread over the positions that a flood has reached."""
    return _centres(*_reached_squares(flood))


def _centres(squares: NDArray[np.bool_], corner: NDArray[np.float64], side: float) -> NDArray[np.float64]:
    return corner + side * (np.argwhere(squares)[:, ::-1] + 0.5)


def _metres(value: float, frame: Frame) -> str:
    """Round to centimetres, or to less than a cell on a finer map."""
    return f"{value:z.{max(2, math.ceil(-math.log10(frame.resolution)))}f}"


def _reached_squares(flood: Flood) -> tuple[NDArray[np.bool_], NDArray[np.float64], float]:
    """Return squares that cover the positions reached, and their lowest corner and their side in cells."""
    grid, (places, words) = flood.flooding.grid, flood.positions()
    if not len(places):
        return np.zeros((1, 1), np.bool_), np.array([grid.x, grid.y]), grid.side
    low = places.min(0)
    extent = places.max(0) - low + (TILE_ROWS, TILE_COLS)
    merged = min(1 << (int(extent.max()) // AREA_SQUARES).bit_length(), TILE_ROWS)
    words = np.bitwise_or.reduce(words.reshape(len(words), -1, merged), axis=2)
    boxes = np.unpackbits(words.view(np.uint8), axis=1, bitorder="little").view(np.bool_)
    blocks = np.logical_or.reduce([boxes[:, offset::merged] for offset in range(merged)])
    rows, cols = TILE_ROWS // merged, TILE_COLS // merged
    squares = np.zeros(extent // merged, np.bool_)
    tile_rows, tile_cols = ((places - low) // (TILE_ROWS, TILE_COLS)).T
    squares.reshape(-1, rows, extent[1] // TILE_COLS, cols)[tile_rows, :, tile_cols] = blocks.reshape(
        -1, rows, cols
    )
    return squares, (grid.x, grid.y) + low[::-1] * grid.side, merged * grid.side
