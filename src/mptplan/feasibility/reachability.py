"""A reachability search: from one end, through every box of poses that may hold a free pose.

The boxes that it reaches cover every pose that the robot can reach. So if it runs out of boxes without
touching the other end, there is no path. Boxes are laid out in the first end's own frame, and 64 in a row
share a word and move together.
"""

import math
from collections.abc import Generator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import kernel, routine
from mptplan.feasibility.contact import Discs, must_collide
from mptplan.feasibility.stencils import Stencil
from mptplan.geometry.segments import wrap_angle
from mptplan.space.collision.capsule import low_bits
from mptplan.space.collision.disc import Obstacles
from mptplan.space.goal_region import GoalRegion

# Work counts the words and discs looked at.
REACHABILITY_BATCH = 40_000
QUEUE_SIZE = 1 << 20
EXHAUSTED, UNFINISHED, ESCAPED = range(3)


class Reachable(NamedTuple):
    # [sector, row, word]: the boxes that were reached, and those of them that have yet to be looked at.
    reached: NDArray[np.int64]
    waiting: NDArray[np.int64]
    # A ring of the flat indices of the waiting words, and the counts of those taken from it and put in.
    queue: NDArray[np.int64]
    counts: NDArray[np.int64]


def is_enclosed(
    obstacles: Obstacles,
    discs: Discs,
    stencil: Stencil,
    source: GoalRegion,
    target: GoalRegion,
    sign: float,
    boxes: int,
    batches: int,
) -> Generator[None, None, bool]:
    """Whether the search runs out of boxes, within a window `boxes` wide and some batches of work.

    `sign` is 1 if the source is the start. From the goal it is -1, and moves run back in time.
    """
    sectors, radius = len(stencil.moves), source.tolerance / stencil.side
    if radius > boxes // 8:
        return False
    shape = sectors, boxes, boxes // 64
    reachable = Reachable(
        np.zeros(shape, np.int64),
        np.zeros(shape, np.int64),
        np.empty(QUEUE_SIZE, np.int64),
        np.zeros(2, np.int64),
    )
    _seed(reachable, radius, int(min(source.yaw_tolerance, math.pi) * sectors / math.tau + 0.51))
    for _ in range(batches):
        if (state := _expand_boxes(obstacles, discs, stencil, source, target, sign, reachable)) != UNFINISHED:
            return state == EXHAUSTED
        yield
    return False


@kernel
def _seed(reachable: Reachable, radius: float, turns: int) -> None:
    sectors, boxes, _ = reachable.reached.shape
    middle, half_height = boxes // 2, int(radius + 0.51)
    for turn in range(-turns, turns + 1):
        for row in range(-half_height, half_height + 1):
            half = int(math.sqrt(max(radius**2 - max(abs(row) - 0.51, 0.0) ** 2, 0.0)) + 0.51)
            _reach(reachable, turn % sectors, middle + row, middle - half, middle + half)


@routine
def _reach(reachable: Reachable, sector: int, row: int, first: int, last: int) -> None:
    """Queue those boxes of a run that were not reached before."""
    _, rows, words = reachable.reached.shape
    for word in range(first >> 6, (last >> 6) + 1):
        run = (-1 << max(first - 64 * word, 0)) & low_bits(min(last - 64 * word, 63))
        place = np.uint32(sector), np.uint32(row), np.uint32(word)
        fresh = run & ~reachable.reached[place]
        if fresh:
            if not reachable.waiting[place]:
                reachable.queue[reachable.counts[1] & (QUEUE_SIZE - 1)] = (sector * rows + row) * words + word
                reachable.counts[1] += 1
            reachable.reached[place] |= fresh
            reachable.waiting[place] |= fresh


@kernel
def _expand_boxes(
    obstacles: Obstacles,
    discs: Discs,
    stencil: Stencil,
    source: GoalRegion,
    target: GoalRegion,
    sign: float,
    reachable: Reachable,
) -> int:
    sectors, boxes, words = reachable.reached.shape
    counts, work = reachable.counts, 0
    side, half_sector = sign * stencil.side, math.pi / sectors
    along_x, along_y = side * math.cos(source.pose[2]), side * math.sin(source.pose[2])
    uncertainty = 0.71 * stencil.side
    # A path may end part of the way through a move.
    near, aligned = (
        target.tolerance + stencil.stride + uncertainty,
        target.yaw_tolerance + stencil.turn + 1.01 * half_sector,
    )
    while counts[0] < counts[1]:
        if work > REACHABILITY_BATCH:
            return UNFINISHED
        if stencil.stride:
            # In breadth-first order, words fill up before they move.
            index = reachable.queue[counts[0] & (QUEUE_SIZE - 1)]
            counts[0] += 1
        else:
            # In depth-first order, a way out is soon found.
            counts[1] -= 1
            index = reachable.queue[counts[1] & (QUEUE_SIZE - 1)]
        sector, row, word = index // (boxes * words), index // words % boxes, index % words
        waiting, reachable.waiting[sector, row, word] = reachable.waiting[sector, row, word], 0
        yaw = source.pose[2] + 2.0 * half_sector * sector
        cos, sin, faces_target = (
            math.cos(yaw),
            math.sin(yaw),
            abs(wrap_angle(yaw - target.pose[2])) <= aligned,
        )
        col, first = 64 * word, -1
        while waiting or first >= 0:
            x = source.pose[0] + along_x * (col - boxes // 2) - along_y * (row - boxes // 2)
            y = source.pose[1] + along_y * (col - boxes // 2) + along_x * (row - boxes // 2)
            work += len(discs) * (waiting & 1)
            if waiting & 1 and _may_be_free(obstacles, discs, (x, y, cos, sin), uncertainty, half_sector):
                if faces_target and (x - target.pose[0]) ** 2 + (y - target.pose[1]) ** 2 <= near * near:
                    return ESCAPED
                first = col if first < 0 else first
            elif first >= 0:
                if not _move_run(stencil, reachable, sector, row, first, col - 1):
                    return ESCAPED
                work, first = work + 4 * stencil.moves.shape[1], -1
            # The mask keeps the sign bit from being shifted in.
            col, waiting = col + 1, waiting >> 1 & 0x7FFFFFFFFFFFFFFF
    return EXHAUSTED


@routine
def _may_be_free(
    obstacles: Obstacles,
    discs: Discs,
    frame: tuple[float, float, float, float],
    uncertainty: float,
    yaw_uncertainty: float,
) -> bool:
    x, y, cos, sin = frame
    for index in range(len(discs)):
        ahead, left, radius = discs[index, 0], discs[index, 1], discs[index, 2]
        displacement = uncertainty + yaw_uncertainty * math.sqrt(ahead * ahead + left * left)
        if must_collide(
            obstacles, x + cos * ahead - sin * left, y + sin * ahead + cos * left, radius, displacement
        ):
            return False
    return True


@routine
def _move_run(stencil: Stencil, reachable: Reachable, sector: int, row: int, first: int, last: int) -> bool:
    """Reach all that a run of boxes leads to. Return False if that overflows the window or the queue."""
    moves, boxes = stencil.moves, reachable.reached.shape[1]
    for move in range(moves.shape[1]):
        low, high = row + moves[sector, move, 1], row + moves[sector, move, 2]
        left, right = first + moves[sector, move, 3], last + moves[sector, move, 4]
        if (
            min(low, left) < 0
            or max(high, right) >= boxes
            or reachable.counts[1] - reachable.counts[0] > QUEUE_SIZE // 2
        ):
            return False
        for other_row in range(low, high + 1):
            _reach(reachable, moves[sector, move, 0], other_row, left, right)
    return True
