"""A sparse set of boxes, in tiles of one sector, 32 rows and 64 columns that a hash table finds."""

import math
import mmap
from collections.abc import Generator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.heap import Heap
from mptplan._runtime.jit import routine
from mptplan.feasibility.free_boxes import hashed

TILE_ROWS, TILE_COLS = 32, 64
# The columns of `headers`. The row and column are the first box's. TESTED has a bit for each row.
TILE_SECTOR, TILE_ROW, TILE_COL, TESTED, QUEUED = range(5)
# The planes of `words`. The layers of marks come last.
REACHED, UNBLOCKED, FIRST_LAYER = range(3)
# The entries of `counts`: the tiles in use, and those of them that are in the table.
TILES_USED, TILES_HASHED = range(2)
# More bytes than this are mapped, since the allocator might keep them from the system after the proof.
MAPPED_BYTES = 1_500_000
# The tiles that are copied between two pauses.
TILE_COPY_BATCH = 512


class BoxTiles(NamedTuple):
    headers: NDArray[np.int64]
    # [tile, plane, row]
    words: NDArray[np.int64]
    # Open addressing. An entry is a tile's index, or -1.
    table: NDArray[np.int64]
    # The tiles that have marked boxes to look at.
    queue: Heap
    counts: NDArray[np.int64]


def new_box_tiles(capacity: int, layers: int) -> BoxTiles:
    shape = capacity, FIRST_LAYER + layers, TILE_ROWS
    size = 8 * math.prod(shape)
    memory = mmap.mmap(-1, size) if size > MAPPED_BYTES else np.empty(size, np.uint8).data
    return BoxTiles(
        np.empty((capacity, 5), np.int64),
        np.frombuffer(memory, np.int64).reshape(shape),
        np.full(2 * capacity, -1, np.int64),
        np.zeros(capacity + 2, np.int64),
        np.zeros(2, np.int64),
    )


def doubled(old: BoxTiles) -> Generator[None, None, BoxTiles]:
    """Return a copy with twice the room. Its table has yet to be filled by `hash_next_tile`."""
    new, used = (
        new_box_tiles(2 * len(old.headers), old.words.shape[1] - FIRST_LAYER),
        old.counts.item(TILES_USED),
    )
    new.queue[: len(old.queue)], new.counts[TILES_USED] = old.queue, used
    for first in range(0, used, TILE_COPY_BATCH):
        if first:
            yield
        part = slice(first, min(first + TILE_COPY_BATCH, used))
        new.headers[part], new.words[part] = old.headers[part], old.words[part]
    return new


@routine
def hash_next_tile(tiles: BoxTiles) -> None:
    tile, headers = tiles.counts[TILES_HASHED], tiles.headers
    slot = _slot(tiles, headers[tile, TILE_SECTOR], headers[tile, TILE_ROW], headers[tile, TILE_COL])
    tiles.table[slot], tiles.counts[TILES_HASHED] = tile, tile + 1


@routine
def tile_at(tiles: BoxTiles, sector: int, row: int, col: int) -> int:
    """Return the tile that begins at a box, and make it if need be. The caller makes sure of room."""
    slot, headers = _slot(tiles, sector, row, col), tiles.headers
    if tiles.table[slot] < 0:
        tile = tiles.table[slot] = tiles.counts[TILES_USED]
        tiles.counts[TILES_USED] = tiles.counts[TILES_HASHED] = tile + 1
        headers[tile, TILE_SECTOR], headers[tile, TILE_ROW], headers[tile, TILE_COL] = sector, row, col
        headers[tile, TESTED] = headers[tile, QUEUED] = 0
        for plane in range(tiles.words.shape[1]):
            for index in range(TILE_ROWS):
                tiles.words[tile, plane, index] = -1 if plane == UNBLOCKED else 0
    return tiles.table[slot]


@routine
def _slot(tiles: BoxTiles, sector: int, row: int, col: int) -> int:
    """Return the place in the table where a tile is, or would be."""
    slot = hashed((sector << 36) + (row << 16) + (col >> 6), len(tiles.table))
    while tiles.table[slot] >= 0:
        header = tiles.headers[np.uint32(tiles.table[slot])]
        if header[TILE_SECTOR] == sector and header[TILE_ROW] == row and header[TILE_COL] == col:
            break
        slot = slot + 1 & len(tiles.table) - 1
    return slot
