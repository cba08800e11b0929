"""Rooms: wide places that a car's flood counts as reached without flooding them.

A fine flood of a large room would take too long, and only its narrow exits can stop a car. So the flood
keeps out of the rooms, and begins at every pose in their doorways. That is sound for any set of places that
does not hold the other end: a path that is ever in it leaves it for a last time, at a doorway.

Places are the scene's possible pieces, one of which always holds the centre of the inscribed circle.
"""

import math
from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import routine
from mptplan.feasibility.free_boxes import BoxGrid, box_range
from mptplan.feasibility.piece_graph import Numbers, neighbours, pieces_at, tiles_of
from mptplan.scene.roadmap import group_nodes
from mptplan.scene.scene import Scene
from mptplan.scene.tiles import TILE, Indices
from mptplan.space.collision.clearance import UNITS_PER_CELL
from mptplan.space.goal_region import GoalRegion

# A piece is wide if the inscribed circle, at its tile's middle, has this many turning radii to spare,
# and at least this many cells.
WIDE_SHARE, WIDE_CELLS = 0.25, 3.0
# Narrow places that end within this many pieces, and lead to no other room, count as part of a room.
ALCOVE_DEPTH = 12
# The pieces that are looked at between two pauses. Each step outwards counts as some more.
ROOM_BATCH, ROOM_STEP = 1200, 200


class Rooms(NamedTuple):
    """Rooms as the flood's kernel sees them."""

    # Per piece: whether it is in a room. It is empty if there are none.
    holds: NDArray[np.bool_]
    # As in `Pieces`, with the numbers of rows and columns of tiles.
    first: Indices
    rows: int
    cols: int
    incentre_x: float
    incentre_y: float


NO_ROOMS = Rooms(np.zeros(0, np.bool_), np.zeros(0, np.int32), 0, 0, 0.0, 0.0)


@routine
def outside_rooms(rooms: Rooms, grid: BoxGrid, place: tuple[int, int, int]) -> int:
    """Return the boxes of a word whose inscribed circle may have its centre in a piece of no room.

    Within a sector that centre moves from its place at the middle heading by at most half the sector's width
    times its distance from the origin.
    """
    if not len(rooms.holds):
        return -1
    yaw = grid.yaw + (place[0] + 0.5) * math.tau / grid.sectors
    cos, sin = math.cos(yaw), math.sin(yaw)
    x = grid.x + place[2] * grid.side + cos * rooms.incentre_x - sin * rooms.incentre_y
    y = grid.y + place[1] * grid.side + sin * rooms.incentre_x + cos * rooms.incentre_y
    slack = (abs(rooms.incentre_x) + abs(rooms.incentre_y)) * math.pi / grid.sectors + 1e-6
    boxes = 0
    for row in range(
        max(math.floor(y - slack) // TILE, 0), min(math.floor(y + grid.side + slack) // TILE + 1, rooms.rows)
    ):
        for col in range(
            max(math.floor(x - slack) // TILE, 0),
            min(math.floor(x + 64 * grid.side + slack) // TILE + 1, rooms.cols),
        ):
            for piece in range(rooms.first[row * rooms.cols + col], rooms.first[row * rooms.cols + col + 1]):
                if not rooms.holds[piece]:
                    boxes |= box_range(
                        (col * TILE - slack - x) / grid.side, (col * TILE + TILE + slack - x) / grid.side
                    )
    return boxes


class RoomSet:
    """The rooms that a car may have reached. The set only grows."""

    def __init__(self, scene: Scene, target: GoalRegion) -> None:
        self._scene, self._target, self._pieces = scene, target, scene.possible.pieces
        shape, rows, cols = scene.shape, *self._pieces.free.shape
        self._spare = max(WIDE_SHARE * scene.space.motion.turning, WIDE_CELLS)
        self._spare = min(self._spare, scene.cap - 2 - shape.inradius)
        holds = np.zeros(len(self._pieces.boards), np.bool_)
        self.rooms = Rooms(holds, self._pieces.first, rows, cols, shape.incentre_x, shape.incentre_y)
        self.members: Numbers = np.zeros(0, np.int64)
        # The members that may have neighbours outside.
        self._border = self.members
        self.holds_target = False

    def new_wide_pieces(self, points: NDArray[np.float64]) -> Numbers:
        """Return the wide pieces, of no room so far, that hold some of the points."""
        found = pieces_at(self._pieces, points)[0]
        return found[self._is_wide(found) & ~self.rooms.holds[found]]

    def add(self, wide: Numbers) -> Iterator[None]:
        """Add the rooms of some wide pieces, with the narrow strips along their walls and their alcoves."""
        holds = self.rooms.holds
        added = yield from self._spread(wide, len(holds), True)
        if not self.holds_target:
            # A wall lies at most a tile and the spare room from a wide piece, and it may run diagonally.
            steps = math.ceil(math.sqrt(2) * (0.5 + self._spare / TILE))
            rim = yield from self._spread((yield from self._outside(added)), steps, False)
            self.members = np.concatenate([self.members, added, rim])
            self._border = np.concatenate([self._border, rim])
            yield from self._add_alcoves()

    def doorways(self) -> tuple[NDArray[np.complex128], NDArray[np.complex128]]:
        """Return the two ends, as x + iy, of each edge of a tile at which the rooms can be left."""
        inner, outer = neighbours(self._pieces, self._border)
        leaves, cols = ~self.rooms.holds[outer], self.rooms.cols
        own, other = (np.divmod(tiles_of(self._pieces, part[leaves]), cols) for part in (inner, outer))
        low, high = np.maximum(own, other) * TILE, (np.minimum(own, other) + 1) * TILE
        return low[1] + 1j * low[0], high[1] + 1j * high[0]

    def _outside(self, members: Numbers) -> Generator[None, None, Numbers]:
        """Return the neighbours of some members that are not members."""
        found = [members[:0]]
        for first in range(0, len(members), ROOM_BATCH):
            if first:
                yield
            beside = neighbours(self._pieces, members[first : first + ROOM_BATCH])[1]
            found.append(beside[~self.rooms.holds[beside]])
        return np.unique(np.concatenate(found))

    def _spread(self, front: Numbers, steps: int, wide: bool) -> Generator[None, None, Numbers]:
        """Mark and return the wide pieces, or the narrow ones, within some steps that begin with `front`."""
        found, work = [front[:0]], 0
        for _ in range(steps):
            if not len(front := front[self._is_wide(front) == wide]):
                break
            self.rooms.holds[front] = True
            found.append(front)
            if wide and self._is_near_target(front).any():
                self.holds_target = True
                break
            if (work := work + len(front) + ROOM_STEP) > ROOM_BATCH:
                work = 0
                yield
            front = yield from self._outside(front)
        return np.concatenate(found)

    def _add_alcoves(self) -> Iterator[None]:
        """Add each group of narrow pieces that has no neighbours but members, to spare its flood."""
        holds = self.rooms.holds
        narrow = np.sort(
            (yield from self._spread((yield from self._outside(self._border)), ALCOVE_DEPTH, False))
        )
        inner, outer = neighbours(self._pieces, narrow)
        own, other = narrow.searchsorted(inner), narrow.searchsorted(outer).clip(max=len(narrow) - 1)
        pairs = np.column_stack([own, other])[narrow[other] == outer].astype(np.int32)
        groups = np.empty(len(narrow), np.int32)
        group_nodes(np.zeros((len(narrow), 2), np.int32), pairs, groups)
        leads_on = np.isin(
            groups, np.concatenate([groups[own[~holds[outer]]], groups[self._is_near_target(narrow)]])
        )
        holds[narrow[leads_on]] = False
        yield
        inner, outer = neighbours(self._pieces, self._border)
        self.holds_target |= bool(self._is_near_target(self._border).any())
        self.members = np.concatenate([self.members, narrow[~leads_on]])
        self._border = np.unique(inner[~holds[outer]])

    def _is_wide(self, numbers: Numbers) -> NDArray[np.bool_]:
        rows, cols = np.divmod(tiles_of(self._pieces, numbers), self.rooms.cols)
        clearance, half = self._scene.obstacles.clearance, TILE // 2
        middles = (
            (rows * TILE + half).clip(max=len(clearance) - 1),
            (cols * TILE + half).clip(max=clearance.shape[1] - 1),
        )
        has_middle = self._pieces.boards[numbers] >> (half * TILE + half) & 1 == 1
        return has_middle & (
            clearance[middles] >= (self._scene.shape.inradius + self._spare) * UNITS_PER_CELL
        )

    def _is_near_target(self, numbers: Numbers) -> NDArray[np.bool_]:
        """Whether each piece's tile may hold the inscribed circle's centre at a pose of the other end."""
        rows, cols = np.divmod(tiles_of(self._pieces, numbers), self.rooms.cols)
        (x, y, _), tolerance, _ = self._target
        reach = tolerance + math.hypot(self.rooms.incentre_x, self.rooms.incentre_y) + TILE / 2 + 1e-3
        return np.maximum(abs((cols + 0.5) * TILE - x), abs((rows + 0.5) * TILE - y)) <= reach
