"""Free cells as 8 x 8 tiles of one word each, and the connected pieces inside every tile."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import hot_kernel, kernel, routine
from mptplan.space.collision.clearance import UNITS_PER_CELL, Clearance
from mptplan.space.collision.disc import Obstacles, line_is_free

TILE = 8
FULL = -1
LEFT_COLUMN = 0x0101010101010101
BUT_RIGHT_COLUMN = 0x7F7F7F7F7F7F7F7F
BUT_TOP_ROW = 0x00FFFFFFFFFFFFFF
BOTTOM_ROW = 0xFF

Boards = NDArray[np.int64]
Indices = NDArray[np.int32]


class Pieces(NamedTuple):
    """A board holds cell (row, col) of its tile in bit `8 * row + col`."""

    # All free cells of each tile, [tile row, tile col], with an empty border above and to the right.
    free: Boards
    # The pieces of the tile with flat index t are numbered from first[t] up to first[t + 1].
    first: Indices
    # Each piece's cells, which are 4-connected.
    boards: Boards


def pack_tiles(cells: NDArray[np.bool_]) -> Boards:
    rows, cols = (-(-side // TILE) + 1 for side in cells.shape)
    packed = np.zeros((rows * TILE, cols), np.uint8)
    packed[: len(cells), :-1] = np.packbits(cells, axis=1, bitorder="little")
    return packed.reshape(rows, TILE, cols).transpose(0, 2, 1).copy().view(np.int64).reshape(rows, cols)


def unpack_tiles(boards: Boards, shape: tuple[int, int]) -> NDArray[np.bool_]:
    packed = (
        boards.view(np.uint8)
        .reshape(len(boards), -1, TILE)
        .transpose(0, 2, 1)
        .reshape(len(boards) * TILE, -1)
    )
    return np.unpackbits(packed[: shape[0]], axis=1, count=shape[1], bitorder="little").view(np.bool_)


def widened(rows: range, margin: int, count: int) -> range:
    return range(max(rows.start - margin, 0), min(rows.stop + margin, count))


def spliced_pieces(old: Pieces, free: Boards, part: Pieces, rows: range) -> Pieces:
    """Return the pieces of all tiles, from those of some rows and an earlier map's for the others."""
    low, high = rows.start * free.shape[1], rows.stop * free.shape[1]
    begins, ends = old.first[low], old.first[high]
    later = old.first[high + 1 :] + (begins + part.first[-1] - ends)
    first = np.concatenate([old.first[:low], part.first + begins, later])
    return Pieces(free, first, np.concatenate([old.boards[:begins], part.boards, old.boards[ends:]]))


def linked_pieces(free: Boards, obstacles: Obstacles, radius: float, rows: range) -> tuple[Pieces, Indices]:
    """Return the pieces in some rows of tiles, and the pairs of them that a disc can move between.

    Pieces are numbered from the first of these rows. The last row is taken for a border, and has no pairs.
    """
    free = free[rows.start : rows.stop]
    first = np.empty(free.size + 1, np.int32)
    pieces = Pieces(free, first, np.empty(free.size, np.int64))
    while (count := _split(pieces)) > len(pieces.boards):
        pieces = Pieces(free, first, np.empty(count, np.int64))
    pieces, pairs = Pieces(free, first, pieces.boards[:count]), np.empty((3 * count, 2), np.int32)
    while (count := _join(pieces, rows.start, obstacles, radius, pairs)) > len(pairs):
        pairs = np.empty((count, 2), np.int32)
    return pieces, pairs[:count]


@hot_kernel
def _split(pieces: Pieces) -> int:
    """Number the pieces and return their count. Their boards are stored if there is room."""
    rows, cols = pieces.free.shape
    count = 0
    for row in range(rows):
        for col in range(cols):
            pieces.first[row * cols + col] = count
            rest = pieces.free[row, col]
            while rest:
                piece, before = FULL if rest == FULL else rest & -rest, 0
                while piece != before:
                    before = piece
                    sideways = (piece & BUT_RIGHT_COLUMN) << 1 | (piece >> 1) & BUT_RIGHT_COLUMN
                    piece = rest & (piece | sideways | piece << 8 | (piece >> 8) & BUT_TOP_ROW)
                if count < len(pieces.boards):
                    pieces.boards[count] = piece
                rest ^= piece
                count += 1
    pieces.first[rows * cols] = count
    return count


@routine
def cell_is_free(pieces: Pieces, col: int, row: int) -> bool:
    rows, cols = pieces.free.shape
    if not (0 <= row < rows * TILE and 0 <= col < cols * TILE):
        return False
    return (pieces.free[row >> 3, col >> 3] >> ((row & 7) * 8 + (col & 7))) & 1 != 0


@kernel
def piece_at(pieces: Pieces, col: int, row: int) -> int:
    """Return the piece that holds a cell, or -1."""
    if not cell_is_free(pieces, col, row):
        return -1
    piece = int(pieces.first[(row >> 3) * pieces.free.shape[1] + (col >> 3)])
    while not (pieces.boards[piece] >> ((row & 7) * 8 + (col & 7))) & 1:
        piece += 1
    return piece


@hot_kernel
def describe_pieces(
    pieces: Pieces,
    first_row: int,
    clearance: Clearance,
    roomy: float,
    tiles: Indices,
    points: NDArray[np.float32],
    areas: Indices,
) -> None:
    """Give each piece its tile, its area, and a cell centre that is central and, up to `roomy`, clear."""
    rows, cols = pieces.free.shape
    for tile_row in range(first_row, first_row + rows):
        for tile_col in range(cols):
            tile = (tile_row - first_row) * cols + tile_col
            for piece in range(pieces.first[tile], pieces.first[tile + 1]):
                board, best, best_score, area = pieces.boards[piece], 4 * TILE + 4, -np.inf, TILE * TILE
                if board != FULL:
                    for bit in range(TILE * TILE):
                        if not (board >> bit) & 1:
                            area -= 1
                            continue
                        row, col = bit >> 3, bit & 7
                        room = clearance[tile_row * TILE + row, tile_col * TILE + col] / UNITS_PER_CELL
                        score = min(room, roomy) - 0.04 * ((row - 3.5) ** 2 + (col - 3.5) ** 2)
                        if score > best_score:
                            best, best_score = bit, score
                tiles[piece, 0], tiles[piece, 1] = tile_col, tile_row
                points[piece, 0] = tile_col * TILE + (best & 7) + 0.5
                points[piece, 1] = tile_row * TILE + (best >> 3) + 0.5
                areas[piece] = area


@hot_kernel
def _join(pieces: Pieces, first_row: int, obstacles: Obstacles, radius: float, pairs: Indices) -> int:
    """List the pairs of pieces that a disc can move between, and return how many there are.

    A step between side-by-side free centres is always free. A diagonal one matters only where the other
    two cells are not free, and is then checked exactly. Pairs beyond the room in `pairs` are only counted.
    """
    free, first, boards = pieces
    rows, cols = free.shape
    count = 0
    for row in range(rows - 1):
        for col in range(cols - 1):
            tile = row * cols + col
            for piece in range(first[tile], first[tile + 1]):
                for other in range(first[tile + 1], first[tile + 2]):
                    if (boards[piece] >> 7) & boards[other] & LEFT_COLUMN:
                        count = _record(pairs, count, piece, other)
                for other in range(first[tile + cols], first[tile + cols + 1]):
                    if (boards[piece] >> 56) & boards[other] & BOTTOM_ROW:
                        count = _record(pairs, count, piece, other)
            here, east = free[row, col], _seen_from_west(free[row, col], free[row, col + 1])
            north = _seen_from_south(here, free[row + 1, col])
            north_east = _seen_from_south(east, _seen_from_west(free[row + 1, col], free[row + 1, col + 1]))
            pinches = ~(here ^ north_east) & ~(east ^ north) & (here ^ east)
            for bit in range(TILE * TILE if pinches else 0):
                if (pinches >> bit) & 1:
                    rising = (here >> bit) & 1
                    x, y = col * TILE + (bit & 7), row * TILE + (bit >> 3)
                    low_x, high_x = x + 1 - rising, x + rising
                    low_y = first_row * TILE + y + 0.5
                    if line_is_free(obstacles, low_x + 0.5, low_y, high_x + 0.5, low_y + 1.0, radius):
                        count = _record(
                            pairs, count, piece_at(pieces, low_x, y), piece_at(pieces, high_x, y + 1)
                        )
    return count


@routine
def _record(pairs: Indices, count: int, piece: int, other: int) -> int:
    if count < len(pairs):
        pairs[count, 0], pairs[count, 1] = piece, other
    return count + 1


@routine
def _seen_from_west(board: int, next_board: int) -> int:
    """Return a board in which each cell shows its neighbour to the east."""
    return (board >> 1) & BUT_RIGHT_COLUMN | (next_board & LEFT_COLUMN) << 7


@routine
def _seen_from_south(board: int, next_board: int) -> int:
    return (board >> 8) & BUT_TOP_ROW | next_board << 56
