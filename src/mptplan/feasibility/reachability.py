"""A reachability search: a flood from one end through every box of poses that may hold a free pose.

The boxes that it reaches cover every pose that the robot can reach. So if it runs out of boxes without
touching the other end, there is no path. Boxes are stored in tiles of one sector, 32 rows and 64 columns,
which are made as the flood comes to them and found through a hash table.

A move marks the boxes that it leads to in a layer. A box is reached once it is marked in all layers and may
be free. That lets a car's flood use two lengths of move at once: a pose that it can reach lies a short drive
from one reached pose and a long drive from another. Short moves cannot jump an obstacle, and long ones gain
less by rounding to whole boxes.
"""

import math
import mmap
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.heap import Heap, pop, push
from mptplan._runtime.jit import kernel, routine
from mptplan.feasibility.convex_cover import ConvexCover
from mptplan.feasibility.free_boxes import (
    BoxGrid,
    Chords,
    hashed,
    may_be_free,
    new_chords,
)
from mptplan.feasibility.stencils import Moves
from mptplan.space.collision.capsule import BitGrid, low_bits

# Work is counted in units of about a nanosecond.
REACHABILITY_BATCH = 400_000
EXHAUSTED, UNFINISHED, ESCAPED, OUT_OF_TILES = range(4)
TILE_ROWS = 32
FIRST_TILES = 256
MAPPED_BYTES = 1_000_000

# The columns of `Tiles.headers`. The row and column are the first box's. TESTED has a bit for each row.
TILE_SECTOR, TILE_ROW, TILE_COL, TESTED, QUEUED = range(5)
# The planes of `Tiles.words`. The layers of marks follow them.
REACHED, UNBLOCKED, FIRST_LAYER = range(3)
# The entries of `Tiles.counts`: the tiles in use and in the table, the range of moves yet to be made,
# and the place of the boxes that they are made from.
TILES_USED, TILES_HASHED, NEXT_MOVE, END_MOVE, FROM_ROW, FROM_COL, VISITS = range(7)


class Flooding(NamedTuple):
    """What to flood, from where and to where."""

    cover: ConvexCover
    grid: BoxGrid
    # The same number of moves for each sector in turn, and then the seeds, which are moves from box (0, 0).
    moves: Moves
    moves_in_sector: int
    # Whether the robot may move to any neighbouring box. Then there is one layer, and otherwise two.
    slides: bool
    # Per sector: the column, row and radius, in boxes, of a disc that holds the other end. A negative radius
    # stands for none.
    targets: NDArray[np.float64]
    greed: float


class Tiles(NamedTuple):
    headers: NDArray[np.int64]
    words: NDArray[np.int64]
    # Open addressing. An entry is a tile's index, or -1.
    table: NDArray[np.int64]
    queue: Heap
    counts: NDArray[np.int64]
    # Row 0 holds the boxes that were reached last, between two tiles' worth of zeros. So does row 1, for a
    # shifted copy. Row 2 holds the marks for one tile.
    buffers: NDArray[np.int64]


class Flood:
    """One flood under way. The sector after the last holds the positions that are reached at any heading."""

    def __init__(self, cells: BitGrid, flooding: Flooding) -> None:
        self.cells, self.flooding, self.chords = cells, flooding, new_chords(flooding.cover)
        self.state = UNFINISHED
        self.tiles = self._new_tiles(
            FIRST_TILES, np.zeros(7, np.int64), np.zeros((3, 3 * TILE_ROWS), np.int64)
        )
        self.tiles.counts[NEXT_MOVE] = flooding.grid.sectors * flooding.moves_in_sector
        self.tiles.counts[END_MOVE] = len(flooding.moves)
        self.tiles.buffers[0, TILE_ROWS] = 1

    @property
    def work(self) -> int:
        return self.chords.work.item(0)

    @property
    def nbytes(self) -> int:
        """The memory that the tiles may fill before they are next enlarged."""
        return self.tiles.words.nbytes + self.tiles.headers.nbytes + self.chords.spans.nbytes

    def advance(self) -> int:
        """Do a batch of work, and return how much that was."""
        done = self.work
        self.state = _flood(self.cells, self.flooding, self.chords, self.tiles, done + REACHABILITY_BATCH)
        return self.work - done

    def enlarge(self) -> Iterator[None]:
        """Make room for twice the tiles, with pauses."""
        old, used = self.tiles, self.tiles.counts.item(TILES_USED)
        new = self._new_tiles(2 * len(old.headers), old.counts, old.buffers)
        new.queue[: len(old.queue)], new.counts[TILES_HASHED] = old.queue, 0
        for first in range(0, used, 1024):
            if first:
                yield
            part = slice(first, min(first + 1024, used))
            new.headers[part], new.words[part] = old.headers[part], old.words[part]
        self.tiles, self.state = new, UNFINISHED

    def positions(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return the boxes reached at any heading: each tile's first (row, col), and its words."""
        headers = self.tiles.headers[: self.tiles.counts[TILES_USED]]
        chosen = np.flatnonzero(headers[:, TILE_SECTOR] == self.flooding.grid.sectors)
        return headers[chosen, TILE_ROW : TILE_COL + 1], self.tiles.words[chosen, REACHED]

    def _new_tiles(self, count: int, counts: NDArray[np.int64], buffers: NDArray[np.int64]) -> Tiles:
        shape = count, FIRST_LAYER + 2 - self.flooding.slides, TILE_ROWS
        # Memory from the allocator might stay with the process after the proof. Mapped memory goes back.
        size = 8 * math.prod(shape)
        words = (
            np.frombuffer(mmap.mmap(-1, size), np.int64)
            if size > MAPPED_BYTES
            else np.empty(size // 8, np.int64)
        )
        return Tiles(
            np.empty((count, 5), np.int64),
            words.reshape(shape),
            np.full(2 * count, -1, np.int64),
            np.zeros(count + 2, np.int64),
            counts,
            buffers,
        )


@kernel
def _flood(cells: BitGrid, flooding: Flooding, chords: Chords, tiles: Tiles, most_work: int) -> int:
    counts, headers, moves = tiles.counts, tiles.headers, flooding.moves
    while chords.work[0] < most_work:
        if counts[TILES_HASHED] < counts[TILES_USED]:
            tile = counts[TILES_HASHED]
            tiles.table[
                _slot(tiles, headers[tile, TILE_SECTOR], headers[tile, TILE_ROW], headers[tile, TILE_COL])
            ] = tile
            counts[TILES_HASHED] += 1
            chords.work[0] += 10
        elif counts[NEXT_MOVE] < counts[END_MOVE]:
            move = counts[NEXT_MOVE]
            rows, cols = moves[move, 3] - moves[move, 2], moves[move, 5] - moves[move, 4]
            if counts[TILES_USED] + (rows // TILE_ROWS + 3) * (cols // 64 + 3) > len(headers):
                return OUT_OF_TILES
            chords.work[0] += _make_move(flooding, tiles, move)
            counts[NEXT_MOVE] += 1
        elif not tiles.queue[0]:
            return EXHAUSTED
        elif _reach_marked(cells, flooding, chords, tiles, pop(tiles.queue)):
            return ESCAPED
    return UNFINISHED


@routine
def _slot(tiles: Tiles, sector: int, row: int, col: int) -> int:
    """Return the place in the table where a tile is, or would be."""
    mask, headers = len(tiles.table) - 1, tiles.headers
    slot = hashed((sector << 36) + (row << 16) + (col >> 6), len(tiles.table))
    while tiles.table[slot] >= 0:
        tile = np.uint32(tiles.table[slot])
        if (
            headers[tile, TILE_SECTOR] == sector
            and headers[tile, TILE_ROW] == row
            and headers[tile, TILE_COL] == col
        ):
            break
        slot = slot + 1 & mask
    return slot


@routine
def _reach_marked(cells: BitGrid, flooding: Flooding, chords: Chords, tiles: Tiles, tile: int) -> bool:
    """Reach a tile's marked boxes that may be free, and set up their moves. Return True at a target."""
    headers, words, buffers, grid = tiles.headers, tiles.words, tiles.buffers, flooding.grid
    sector, first_row, col = headers[tile, TILE_SECTOR], headers[tile, TILE_ROW], headers[tile, TILE_COL]
    headers[tile, QUEUED] = 0
    chords.work[0] += 200
    for row in range(TILE_ROWS):
        buffers[0, TILE_ROWS + row] = 0
    row = 0
    while row < TILE_ROWS:
        boxes = words[tile, FIRST_LAYER, row] & words[tile, -1, row]
        if flooding.slides:
            boxes |= words[tile, REACHED, max(row - 1, 0)] | words[tile, REACHED, min(row + 1, TILE_ROWS - 1)]
        # The whole word gets the cheap test once. Only boxes that the flood comes to are halved.
        for halvings in (0, grid.halvings):
            unreached = words[tile, UNBLOCKED, row] & ~words[tile, REACHED, row]
            boxes &= unreached
            if boxes and (halvings or not headers[tile, TESTED] >> row & 1):
                headers[tile, TESTED] |= 1 << row
                tested = (_fill_runs(boxes, unreached) if flooding.slides else boxes) if halvings else -1
                free = may_be_free(
                    cells, flooding.cover, grid, chords, (sector, first_row + row, col), tested, halvings
                )
                words[tile, UNBLOCKED, row] &= free | ~tested
        unreached = words[tile, UNBLOCKED, row] & ~words[tile, REACHED, row]
        boxes &= unreached
        if boxes:
            boxes = _fill_runs(boxes, unreached) if flooding.slides else boxes
            words[tile, REACHED, row] |= boxes
            buffers[0, TILE_ROWS + row] |= boxes
            tiles.counts[NEXT_MOVE] = sector * flooding.moves_in_sector
            tiles.counts[END_MOVE] = (sector + 1) * flooding.moves_in_sector
            tiles.counts[FROM_ROW], tiles.counts[FROM_COL] = first_row, col
            if boxes & _target_boxes(flooding.targets, sector, first_row + row, col):
                return True
            chords.work[0] += 10
        # A robot that slides may now get into the row below.
        row += -1 if boxes and row and flooding.slides else 1
    return False


@routine
def _fill_runs(boxes: int, runs: int) -> int:
    """Return the runs of set bits that hold one of the boxes."""
    above = below = runs
    upward = downward = boxes
    for power in range(6):
        shift = 1 << power
        upward, above = upward | above & upward << shift, above & above << shift
        kept = low_bits(63 - shift)
        downward, below = downward | below & downward >> shift & kept, below & below >> shift & kept
    return upward | downward


@routine
def _target_boxes(targets: NDArray[np.float64], sector: int, row: int, col: int) -> int:
    """Return the boxes of a word that touch its sector's target."""
    apart = max(abs(targets[sector, 1] - row - 0.5) - 0.5, 0.0)
    if apart > targets[sector, 2]:
        return 0
    centre, half = (
        targets[sector, 0] - col,
        math.sqrt(targets[sector, 2] * targets[sector, 2] - apart * apart),
    )
    if centre + half < 0.0 or centre - half >= 64.0:
        return 0
    return -1 << int(max(centre - half, 0.0)) & low_bits(int(min(centre + half, 63.0)))


@routine
def _make_move(flooding: Flooding, tiles: Tiles, move: int) -> int:
    """Mark where a move leads from the boxes reached last, queue those tiles, and return the work."""
    moves, counts, headers, words = flooding.moves, tiles.counts, tiles.headers, tiles.words
    fresh, shifted, marks = tiles.buffers[0, TILE_ROWS:], tiles.buffers[1, TILE_ROWS:], tiles.buffers[2]
    sector, plane, work = moves[move, 0], FIRST_LAYER + moves[move, 1], 20
    bottom, top = counts[FROM_ROW] + moves[move, 2], counts[FROM_ROW] + moves[move, 3]
    left, right = counts[FROM_COL] + moves[move, 4], counts[FROM_COL] + moves[move, 5]
    for col in range(left & -64, right + 64, 64):
        for row in range(TILE_ROWS):
            shifted[row] = 0
        any_marks = 0
        for shift in range(max(left - col, -63), min(right - col, 63) + 1):
            up, down = max(shift, 0), max(-shift, 0)
            kept = low_bits(63 - down)
            for row in range(TILE_ROWS):
                word = (fresh[row] >> down & kept) << up
                shifted[row] |= word
                any_marks |= word
            work += 10
        for first_row in range(
            bottom & -TILE_ROWS, top + TILE_ROWS if any_marks else bottom & -TILE_ROWS, TILE_ROWS
        ):
            for row in range(TILE_ROWS):
                marks[row] = 0
            any_marks = 0
            for shift in range(
                max(bottom - first_row, 1 - TILE_ROWS), min(top - first_row, TILE_ROWS - 1) + 1
            ):
                source = tiles.buffers[1, TILE_ROWS - shift :]
                for row in range(TILE_ROWS):
                    marks[row] |= source[row]
                    any_marks |= source[row]
                work += 10
            if not any_marks:
                continue
            slot = _slot(tiles, sector, first_row, col)
            tile = int(tiles.table[slot])
            if tile < 0:
                tile = tiles.table[slot] = counts[TILES_USED]
                counts[TILES_USED] = counts[TILES_HASHED] = tile + 1
                headers[tile, TILE_SECTOR], headers[tile, TILE_ROW], headers[tile, TILE_COL] = (
                    sector,
                    first_row,
                    col,
                )
                # A tile of positions counts as queued, so that it never is.
                headers[tile, TESTED], headers[tile, QUEUED] = 0, sector == flooding.grid.sectors
                for index in range(words.shape[1]):
                    for row in range(TILE_ROWS):
                        words[tile, index, row] = -1 if index == UNBLOCKED else 0
                work += 400
            waiting = 0
            for row in range(TILE_ROWS):
                words[tile, plane, row] |= marks[row]
            for row in range(TILE_ROWS):
                waiting |= (
                    words[tile, FIRST_LAYER, row]
                    & words[tile, -1, row]
                    & words[tile, UNBLOCKED, row]
                    & ~words[tile, REACHED, row]
                )
            work += 60
            if waiting and not headers[tile, QUEUED]:
                headers[tile, QUEUED] = 1
                counts[VISITS] += 1
                x, y = col + 32 - flooding.targets[sector, 0], first_row + 16 - flooding.targets[sector, 1]
                push(tiles.queue, flooding.greed * math.sqrt(x * x + y * y) + counts[VISITS] / 1024, tile)
    return work
