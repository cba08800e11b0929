"""A reachability search: a flood from one end through every box of poses that may hold a free pose.

The boxes that it reaches cover every pose that the robot can reach. So if it runs out of boxes without
touching the other end, there is no path. Tiles of boxes are made and tested as the flood comes to them.

A move marks the boxes that it leads to in a layer. A box is reached once it is marked in all layers and may
be free. That lets a car's flood use two lengths of move at once: a pose that it can reach lies a short drive
from one reached pose and a long drive from another. Short moves seldom jump an obstacle, and long ones gain
less by rounding to whole boxes.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.heap import pop, push
from mptplan._runtime.jit import kernel, routine
from mptplan.feasibility.box_tiles import (
    FIRST_LAYER,
    QUEUED,
    REACHED,
    TESTED,
    TILE_COL,
    TILE_COLS,
    TILE_ROW,
    TILE_ROWS,
    TILE_SECTOR,
    TILES_HASHED,
    TILES_USED,
    UNBLOCKED,
    BoxTiles,
    doubled,
    hash_next_tile,
    new_box_tiles,
    tile_at,
)
from mptplan.feasibility.convex_cover import ConvexCover
from mptplan.feasibility.free_boxes import BoxGrid, Chords, box_range, may_be_free, new_chords
from mptplan.feasibility.rooms import Rooms, outside_rooms
from mptplan.feasibility.stencils import Moves
from mptplan.space.collision.capsule import BitGrid, low_bits

# Work is counted, in units that each take about a nanosecond.
REACHABILITY_BATCH = 350_000
ENCLOSED, UNFINISHED, ESCAPED, OUT_OF_TILES = range(4)
FIRST_TILES = 256
# The entries of `Wave.counts`: the range of moves yet to be made, the row and column of the tile that they
# are made from, and how many tiles have been queued.
NEXT_MOVE, END_MOVE, FROM_ROW, FROM_COL, QUEUEINGS = range(5)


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
    # The flood keeps out of these, which count as reached already.
    rooms: Rooms


class Wave(NamedTuple):
    """The boxes of one tile that were reached last, whose moves are being made."""

    boxes: NDArray[np.int64]
    # Those boxes moved along their rows, between two tiles' worth of zeros, and then moved into one tile.
    shifted: NDArray[np.int64]
    marks: NDArray[np.int64]
    counts: NDArray[np.int64]


class Flood:
    """One flood under way. The sector after the last holds the positions that are reached at any heading."""

    def __init__(self, cells: BitGrid, flooding: Flooding) -> None:
        self.cells, self.flooding, self.state = cells, flooding, UNFINISHED
        self.chords, self.tiles = new_chords(flooding.cover), new_box_tiles(FIRST_TILES, 2 - flooding.slides)
        self._wave = Wave(*(np.zeros(size, np.int64) for size in (TILE_ROWS, 3 * TILE_ROWS, TILE_ROWS, 5)))
        self._wave.boxes[0] = 1
        self._wave.counts[NEXT_MOVE] = flooding.grid.sectors * flooding.moves_in_sector
        self._wave.counts[END_MOVE] = len(flooding.moves)

    @property
    def work(self) -> int:
        return self.chords.work.item(0)

    @property
    def nbytes(self) -> int:
        """The memory that it may fill before it is next enlarged."""
        return sum(array.nbytes for array in (*self.tiles, *self.chords, self.flooding.moves))

    def advance(self) -> int:
        """Do a batch of work, and return how much that was."""
        done = self.work
        self.state = _flood(
            self.cells, self.flooding, self.chords, self.tiles, self._wave, done + REACHABILITY_BATCH
        )
        return self.work - done

    def enlarge(self) -> Iterator[None]:
        self.tiles, self.state = (yield from doubled(self.tiles)), UNFINISHED

    def release(self) -> None:
        """Give up, and free the tiles."""
        self.tiles = new_box_tiles(1, 1)

    def positions(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return the boxes reached at any heading: each tile's first (row, col), and its words."""
        headers = self.tiles.headers[: self.tiles.counts[TILES_USED]]
        chosen = np.flatnonzero(headers[:, TILE_SECTOR] == self.flooding.grid.sectors)
        return headers[chosen, TILE_ROW : TILE_COL + 1], self.tiles.words[chosen, REACHED]


@kernel
def _flood(
    cells: BitGrid, flooding: Flooding, chords: Chords, tiles: BoxTiles, wave: Wave, most_work: int
) -> int:
    moves = flooding.moves
    while chords.work[0] < most_work:
        move = wave.counts[NEXT_MOVE]
        if tiles.counts[TILES_HASHED] < tiles.counts[TILES_USED]:
            hash_next_tile(tiles)
            chords.work[0] += 10
        elif move < wave.counts[END_MOVE]:
            rows, cols = moves[move, 3] - moves[move, 2], moves[move, 5] - moves[move, 4]
            if tiles.counts[TILES_USED] + (rows // TILE_ROWS + 3) * (cols // TILE_COLS + 3) > len(
                tiles.headers
            ):
                return OUT_OF_TILES
            chords.work[0] += _make_move(flooding, tiles, wave, move)
            wave.counts[NEXT_MOVE] += 1
        elif not tiles.queue[0]:
            return ENCLOSED
        elif _reach_marked(cells, flooding, chords, tiles, wave, most_work):
            return ESCAPED
    return UNFINISHED


@routine
def _reach_marked(
    cells: BitGrid, flooding: Flooding, chords: Chords, tiles: BoxTiles, wave: Wave, most_work: int
) -> bool:
    """Make a wave of the next tile's marked boxes that may be free. Return True if one is a target."""
    tile, grid, slides = pop(tiles.queue), flooding.grid, flooding.slides
    header, words = tiles.headers[tile], tiles.words[tile]
    sector, first_row, col = header[TILE_SECTOR], header[TILE_ROW], header[TILE_COL]
    header[QUEUED], wave.counts[FROM_ROW], wave.counts[FROM_COL] = 0, first_row, col
    chords.work[0] += 600
    for row in range(TILE_ROWS):
        wave.boxes[row] = 0
    row = 0
    while row < TILE_ROWS:
        place, boxes = (sector, first_row + row, col), words[FIRST_LAYER, row] & words[-1, row]
        if slides:
            boxes |= words[REACHED, max(row - 1, 0)] | words[REACHED, min(row + 1, TILE_ROWS - 1)]
        # The whole word gets the cheap test once. Only boxes that the flood comes to are halved.
        for stage in range(3):
            unreached = words[UNBLOCKED, row] & ~words[REACHED, row]
            boxes &= unreached
            if not boxes:
                break
            tested = _whole_runs(boxes, unreached) if slides and stage else boxes
            if stage == 2:
                boxes = tested
            elif grid.halvings if stage else not header[TESTED] >> row & 1:
                if not stage:
                    header[TESTED] |= 1 << row
                    tested = words[UNBLOCKED, row] = outside_rooms(flooding.rooms, grid, place)
                free = may_be_free(cells, flooding.cover, grid, chords, place, tested, stage * grid.halvings)
                words[UNBLOCKED, row] &= free | ~tested
        if boxes:
            words[REACHED, row] |= boxes
            wave.boxes[row] |= boxes
            wave.counts[NEXT_MOVE] = sector * flooding.moves_in_sector
            wave.counts[END_MOVE] = (sector + 1) * flooding.moves_in_sector
            if boxes & _target_boxes(flooding.targets, place):
                return True
            chords.work[0] += 10
        if slides and chords.work[0] > most_work:
            # Halving can take long, so the rest of the tile waits for the next batch.
            header[QUEUED] = 1
            push(tiles.queue, 0.0, tile)
            break
        # A robot that slides may now get into the row below.
        row += -1 if boxes and row and slides else 1
    return False


@routine
def _whole_runs(boxes: int, runs: int) -> int:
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
def _target_boxes(targets: NDArray[np.float64], place: tuple[int, int, int]) -> int:
    """Return the boxes of a word that touch its sector's target."""
    sector, row, col = place
    apart, radius = max(abs(targets[sector, 1] - row - 0.5) - 0.5, 0.0), targets[sector, 2]
    if apart > radius:
        return 0
    centre, half = targets[sector, 0] - col, math.sqrt(radius * radius - apart * apart)
    return box_range(centre - half, centre + half)


@routine
def _make_move(flooding: Flooding, tiles: BoxTiles, wave: Wave, move: int) -> int:
    """Mark where a move leads from the wave's boxes, and return the work."""
    moves, shifted, work = flooding.moves, wave.shifted[TILE_ROWS:], 20
    bottom, top = wave.counts[FROM_ROW] + moves[move, 2], wave.counts[FROM_ROW] + moves[move, 3]
    left, right = wave.counts[FROM_COL] + moves[move, 4], wave.counts[FROM_COL] + moves[move, 5]
    for col in range(left & -TILE_COLS, right + TILE_COLS, TILE_COLS):
        any_shifted = 0
        for row in range(TILE_ROWS):
            shifted[row] = 0
        for shift in range(max(left - col, 1 - TILE_COLS), min(right - col + 1, TILE_COLS)):
            up, down = max(shift, 0), max(-shift, 0)
            kept, work = low_bits(63 - down), work + 10
            for row in range(TILE_ROWS):
                word = (wave.boxes[row] >> down & kept) << up
                shifted[row] |= word
                any_shifted |= word
        if not any_shifted:
            continue
        for first_row in range(bottom & -TILE_ROWS, top + TILE_ROWS, TILE_ROWS):
            any_marks = 0
            for row in range(TILE_ROWS):
                wave.marks[row] = 0
            for shift in range(max(bottom - first_row, 1 - TILE_ROWS), min(top - first_row + 1, TILE_ROWS)):
                source, work = wave.shifted[TILE_ROWS - shift :], work + 10
                for row in range(TILE_ROWS):
                    wave.marks[row] |= source[row]
                    any_marks |= source[row]
            if any_marks:
                _mark(flooding, tiles, wave, (moves[move, 0], first_row, col), FIRST_LAYER + moves[move, 1])
                work += 70
    return work


@routine
def _mark(flooding: Flooding, tiles: BoxTiles, wave: Wave, place: tuple[int, int, int], plane: int) -> None:
    """Add the wave's marks to a plane of a tile, and queue the tile if it now has boxes to look at."""
    sector, first_row, col = place
    tile, waiting = tile_at(tiles, sector, first_row, col), 0
    words = tiles.words[tile]
    for row in range(TILE_ROWS):
        words[plane, row] |= wave.marks[row]
    for row in range(TILE_ROWS):
        waiting |= words[FIRST_LAYER, row] & words[-1, row] & words[UNBLOCKED, row] & ~words[REACHED, row]
    if waiting and not tiles.headers[tile, QUEUED]:
        tiles.headers[tile, QUEUED] = 1
        wave.counts[QUEUEINGS] += 1
        # A robot that slides heads for the other end, so that a leak soon ends the flood. A car's tiles go in
        # the order in which they come, so that they fill up before they move.
        x, y = (
            col + TILE_COLS // 2 - flooding.targets[sector, 0],
            first_row + TILE_ROWS // 2 - flooding.targets[sector, 1],
        )
        push(tiles.queue, wave.counts[QUEUEINGS] / 1024 + flooding.slides * math.sqrt(x * x + y * y), tile)
