"""Which boxes of poses may hold a free pose. A box is ruled out only if all of its poses collide.

A box is a square of positions with a sector of headings, and 64 boxes along x share a word.

Take a convex part of the robot and a row of map cells. The part meets the row between x + low and x + high,
where x is its position: call that its chord. It touches a run of blocked cells from a to b exactly when
a - high <= x <= b - low. So each run blocks an interval of x, and a box is ruled out if those cover it.

The chord has to hold for all y and headings of the box. It is measured at the four extremes, and the
greatest low and least high are kept, even where low then exceeds high.

- Between two values of y that is exact. The part and the run are convex, so the positions at which they
  touch form a convex set.
- Between two headings w apart, let the body points b0 and b1 touch the run at q0 and q1. If the two chords
  are at most g apart, these can be chosen with |q1 - q0| <= hypot(g, 1), and then |b1 - b0| <= hypot(g, 1)
  + r w, where r is the swing radius. Move b evenly from b0 to b1 while the robot turns. Its place in the
  map has a second derivative of at most r w^2 + 2 w |b1 - b0|, so it strays from the line q0 q1, which lies
  in the run, by at most an eighth of that. The part is shrunk by that much before it is measured, and a
  chord with low - high > g is dropped.

Where two obstacles share the work, as the sides of a door do, no single chord covers a box. Such a box is
halved in y and in heading, again and again, until it is ruled out or a free pose is found in it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.intrinsics import trailing_zeros
from mptplan._runtime.jit import large_routine, routine
from mptplan.feasibility.convex_cover import ConvexCover
from mptplan.space.collision.capsule import BitGrid, low_bits

# The chords that are kept for reuse fill at most this many slots and bytes.
CHORD_SLOTS, CHORD_BYTES = 4096, 2_000_000
# A key has room for this many halvings of a box that is 2^-17 cells wide or more.
MOST_HALVINGS = 6
# Where the tests of a piece of a box lie, as shares of its range of y and of heading. Test 0 is of the whole
# piece. The others look for a free pose: in a halved piece at its middle, and in a whole box at its four
# extremes, where a single obstacle leaves the most room.
BOX_TESTS = np.array([(0, 0), (0.5, 0.5), (0, 0), (1, 1), (1, 0), (0, 1)])
HASH_FACTOR = 0x2545F4914F6CDD1D


class BoxGrid(NamedTuple):
    """Box (sector, row, col) begins at (x + col * side, y + row * side) and at yaw + sector * width."""

    x: float
    y: float
    yaw: float
    # In cells. It is a power of two, so that rows of boxes meet rows of cells in few different ways.
    side: float
    sectors: int
    # How often a box may be halved to rule it out.
    halvings: int


class Chords(NamedTuple):
    """A cache of the robot's chords, and working memory."""

    # Per slot: a key for the range of y and headings, and the number of chords.
    keys: NDArray[np.int64]
    # Per slot and chord: the row of cells, low and high.
    spans: NDArray[np.float64]
    # The least and greatest x in each row at one pose, or the shares of each box covered from either side.
    extremes: NDArray[np.float64]
    # Pieces of boxes that are yet to be tested: halvings, the indices of y and of heading, and the boxes.
    stack: NDArray[np.int64]
    # One number, to which every test adds roughly the nanoseconds that it takes.
    work: NDArray[np.int64]


def new_chords(cover: ConvexCover) -> Chords:
    rows = int(math.hypot(*np.ptp(cover.corners, axis=0))) + 3 if len(cover.corners) else 0
    most = max(rows * len(cover.parts), 1)
    slots = 1 << min(CHORD_SLOTS, CHORD_BYTES // (24 * most) + 1).bit_length() - 1
    return Chords(
        np.full((slots, 2), -1),
        np.empty((slots, most, 3)),
        np.empty((2, max(rows, 64))),
        np.empty((3 * MOST_HALVINGS + 1, 4), np.int64),
        np.zeros(1, np.int64),
    )


@routine
def hashed(key: int, slots: int) -> int:
    """Return a slot for a key. The number of slots is a power of two."""
    return int(np.int64(key) * HASH_FACTOR >> 40) & slots - 1


@routine
def box_range(low: float, high: float) -> int:
    """Return the boxes of a word that hold a point between two, which are measured in boxes."""
    if high < 0.0 or low >= 64.0:
        return 0
    return -1 << int(max(low, 0.0)) & low_bits(int(min(high, 63.0)))


@routine
def highest_bit(word: int) -> int:
    for power in range(6):
        word |= word >> (1 << power)
    return 63 if word < 0 else trailing_zeros(word ^ word >> 1)


@large_routine
def may_be_free(
    cells: BitGrid,
    cover: ConvexCover,
    grid: BoxGrid,
    chords: Chords,
    place: tuple[int, int, int],
    boxes: int,
    halvings: int,
) -> int:
    """Return those of a word's boxes that cannot be ruled out. Its place is its sector, row and first col.

    Boxes that are to be halved have already passed the test without halving.
    """
    stack, left, free = chords.stack, grid.x + place[2] * grid.side, 0
    turns = cover.swing_radius > 0.0
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, place[1], place[0] * turns, boxes
    size = 1
    while size:
        size -= 1
        depth, row, sector, boxes = stack[size, 0], stack[size, 1], stack[size, 2], stack[size, 3] & ~free
        share, is_last = 1.0 / (1 << depth), depth == halvings
        for test in range(0 if is_last or depth else 2, 1 if is_last else 2 if depth else len(BOX_TESTS)):
            if not boxes:
                break
            y = (row + BOX_TESTS[test, 0]) * share * grid.side
            heading = (sector + BOX_TESTS[test, 1] * turns) * share
            base = math.floor(y)
            key = (int(heading * 128) << 24 | int((y - base) * (1 << 24))) << 3 | (7 if test else depth)
            slot = hashed(key, len(chords.keys))
            if chords.keys[slot, 0] != key:
                chords.keys[slot, 0] = key
                _measure_chords(cover, grid, chords, slot, y - base, heading, 0.0 if test else share)
            uncovered = _uncovered(cells, chords, slot, base, left, grid.side, boxes)
            free |= uncovered if test or is_last else 0
            boxes = (boxes if test else uncovered) & ~free
        for child in range((4 if turns else 2) if boxes else 0):
            stack[size, 0], stack[size, 1] = depth + 1, 2 * row + (child & 1)
            stack[size, 2], stack[size, 3] = 2 * sector + (child >> 1), boxes
            size += 1
    return free


@routine
def _measure_chords(
    cover: ConvexCover, grid: BoxGrid, chords: Chords, slot: int, y: float, heading: float, share: float
) -> None:
    """Fill a slot for a share of a box's height and sector, from `y` cells and `heading` sectors on."""
    spans, extremes, corners, count = chords.spans, chords.extremes, cover.corners, 0
    height, turn = share * grid.side, share * math.tau / grid.sectors if cover.swing_radius else 0.0
    swing = cover.swing_radius * turn
    gap = swing + height if turn else math.inf
    stray = turn * (2.0 * (2.0 * swing + height + 1.0) + swing) / 8.0
    for part in range(len(cover.parts)):
        start, stop = int(cover.parts[part, 0]), int(cover.parts[part, 1])
        # Scaling a part about the centre of a disc inside it moves each edge in by at least `stray`.
        lost = stray / cover.parts[part, 4]
        if lost >= 1.0:
            continue
        shift_x, shift_y = lost * cover.parts[part, 2], lost * cover.parts[part, 3]
        first = rows = 0
        for pose in range(4 if turn else 2 if share else 1):
            yaw = grid.yaw + heading * math.tau / grid.sectors + (pose >> 1) * turn
            cos, sin = math.cos(yaw), math.sin(yaw)
            offset_x = cos * shift_x - sin * shift_y
            offset_y = sin * shift_x + cos * shift_y + grid.y + y + (pose & 1) * height
            cos, sin = cos * (1.0 - lost), sin * (1.0 - lost)
            if not pose:
                bottom, top = math.inf, -math.inf
                for index in range(start, stop):
                    by = offset_y + sin * corners[index, 0] + cos * corners[index, 1]
                    bottom, top = min(bottom, by), max(top, by)
                first, rows = math.floor(bottom), math.floor(top) - math.floor(bottom) + 1
            for row in range(rows):
                extremes[0, row], extremes[1, row] = math.inf, -math.inf
            ax = ay = 0.0
            for index in range(start - 1, stop):
                corner = index if index >= start else stop - 1
                bx = offset_x + cos * corners[corner, 0] - sin * corners[corner, 1]
                by = offset_y + sin * corners[corner, 0] + cos * corners[corner, 1] - first
                if index >= start:
                    _widen_rows(extremes, rows, ax, ay, bx, by)
                ax, ay = bx, by
            for row in range(rows):
                low, high = extremes[0, row], extremes[1, row]
                if pose:
                    low, high = max(low, spans[slot, count + row, 1]), min(high, spans[slot, count + row, 2])
                spans[slot, count + row, 1], spans[slot, count + row, 2] = low, high
            chords.work[0] += 8 * (rows + stop - start) + 40
        for index in range(count, count + rows):
            low, high = spans[slot, index, 1], spans[slot, index, 2]
            if low - high <= gap and low < math.inf:
                spans[slot, count, 0], spans[slot, count, 1], spans[slot, count, 2] = first, low, high
                count += 1
            first += 1
    chords.keys[slot, 1] = count


@routine
def _widen_rows(extremes: NDArray[np.float64], rows: int, ax: float, ay: float, bx: float, by: float) -> None:
    """Widen the least and greatest x of each row to hold the piece of an edge that lies in it."""
    if ay > by:
        ax, ay, bx, by = bx, by, ax, ay
    slope = (bx - ax) / (by - ay) if by > ay else 0.0
    for row in range(max(math.ceil(ay) - 1, 0), min(math.floor(by) + 1, rows)):
        enters = ax if row <= ay else ax + (row - ay) * slope
        leaves = bx if row + 1 >= by else ax + (row + 1 - ay) * slope
        extremes[0, row] = min(extremes[0, row], min(enters, leaves))
        extremes[1, row] = max(extremes[1, row], max(enters, leaves))


@routine
def _uncovered(
    cells: BitGrid, chords: Chords, slot: int, base: int, left: float, side: float, boxes: int
) -> int:
    """Return the boxes that the intervals of x blocked through a slot's chords do not cover."""
    shares, scale, work = chords.extremes, 1.0 / side, 30
    begin, end = left + trailing_zeros(boxes) * side, left + (highest_bit(boxes) + 1) * side
    # The boxes of which a share is covered from the left or from the right.
    partial = 0
    for index in range(chords.keys[slot, 1]):
        row, low, high = (
            base + int(chords.spans[slot, index, 0]),
            chords.spans[slot, index, 1],
            chords.spans[slot, index, 2],
        )
        col, last = math.floor(begin + min(low, high)), math.floor(end + max(low, high))
        while col <= last:
            runs = _cells_from(cells, row, col) & low_bits(min(last - col, 63))
            work += 4
            while runs:
                # Adding the lowest bit clears the first run and sets the bit after it.
                carried = runs + (runs & -runs)
                enters = max((col + trailing_zeros(runs) - high - left) * scale, 0.0)
                leaves = min((col + (trailing_zeros(carried) if carried else 64) - low - left) * scale, 64.0)
                runs, first, stop, work = runs & carried, math.ceil(enters), math.floor(leaves), work + 10
                if first < stop:
                    boxes &= ~(-1 << first & low_bits(stop - 1))
                for edge in range(2 if first <= stop else 0):
                    box, share = (stop, leaves - stop) if edge else (first - 1, first - enters)
                    if 0 <= box < 64 and boxes >> box & 1:
                        bit = int(np.int64(1) << box)
                        if not partial & bit:
                            partial, shares[0, box], shares[1, box] = partial | bit, 0.0, 0.0
                        shares[edge, box] = max(shares[edge, box], share)
                        if shares[0, box] + shares[1, box] >= 1.0:
                            boxes &= ~bit
            col += 64
        if not boxes:
            break
    chords.work[0] += work
    return boxes


@routine
def _cells_from(cells: BitGrid, row: int, col: int) -> int:
    """Return a word of the 64 cells from `col` on. Those outside the map are set."""
    if not (0 <= row < len(cells.words) and -64 < col < cells.cols):
        return -1
    word, shift = col >> 6, col & 63
    lower = cells.words[np.uint32(row), np.uint32(word)] if word >= 0 else -1
    upper = cells.words[np.uint32(row), np.uint32(min(word + 1, cells.words.shape[1] - 1))]
    beyond = ~low_bits(min(cells.cols - col - 1, 63))
    return lower >> shift & low_bits(63 - shift) | upper << 1 << 63 - shift | beyond
