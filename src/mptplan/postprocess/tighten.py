"""Tightening: replace stretches of a path with cheaper edges until that stops paying.

A place on a path is a segment's index plus a share of that segment.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mptplan._runtime.jit import hot_kernel, large_routine, routine
from mptplan._runtime.rng import Dice, bell, log_uniform, uniform
from mptplan._runtime.scratch import scratch
from mptplan.geometry.segments import (
    COLUMNS,
    DISTANCE,
    TURN,
    Path,
    Pose,
    append_segment,
    copy_segment,
    pose_along,
    start_of,
)
from mptplan.space.motion import EDGE_SEGMENTS, HOLONOMIC, append_edge, segment_cost
from mptplan.space.state_space import Space, can_follow, measure_path, stretch_cost

# Longer paths are tightened in pieces, which keeps each call short and the whole linear in time.
PIECE = 192
DRAFT_SEGMENTS = 2 * EDGE_SEGMENTS + 2
# Random tries a round, for each segment.
TRIES = 6
# Stands in for the turning radius of a robot that has none, as the size of a typical bend in cells.
LINE_SCALE = 8.0
# Ends the bisection beside an arc, whose blocked chord promises a gain at any share.
MOST_HALVINGS = 30
# Tightening stops once a round, or for curves two in a row, gains less than this share of the cost.
SETTLED = 0.002
# With prices a round takes longer, and sampling them gives gains of this size that are only noise.
SETTLED_WITH_PRICES = 0.005
STRAIGHT = (math.nan, math.nan, math.nan)


class Workspace(NamedTuple):
    path: Path
    # A change under trial, and the best one so far.
    draft: Path
    kept: Path


def _new_workspace(size: int) -> Workspace:
    return Workspace(*(np.empty((rows, COLUMNS)) for rows in (size, DRAFT_SEGMENTS, DRAFT_SEGMENTS)))


def ever_tighter(
    space: Space, path: Path, any_heading: bool, dice: Dice
) -> Iterator[tuple[Path, float, float]]:
    """Yield the best path so far, with its cost and length, at first and after each short spell of work."""
    cost, length = measure_path(space, path)
    yield path, cost, length
    # Pulling corners is thorough. Random tries can have an unlucky round.
    patience = idle = 1 if space.motion.kind == HOLONOMIC and not space.prices.size else 2
    settled = SETTLED_WITH_PRICES if space.prices.size else SETTLED
    while idle and len(path):
        least_gain, before, pieces = 0.25 * settled * cost / len(path), cost, []
        for first in range(0, len(path), PIECE):
            if first:
                yield path, cost, length
            open_end = any_heading and first + PIECE >= len(path)
            pieces.append(_tighten_piece(space, path[first : first + PIECE], open_end, least_gain, dice))
        path = np.concatenate(pieces) if len(pieces) > 1 else pieces[0]
        cost, length = measure_path(space, path)
        yield path, cost, length
        idle = patience if before - cost > settled * cost else idle - 1


def _tighten_piece(space: Space, piece: Path, any_heading: bool, least_gain: float, dice: Dice) -> Path:
    """Return a piece after one round. It keeps its end poses, apart from the last yaw if `any_heading`."""
    work = scratch(_new_workspace, 4 * PIECE)
    work.path[: len(piece)] = piece
    return work.path[: _tighten(space, work, len(piece), any_heading, least_gain, dice)].copy()


@hot_kernel
def _tighten(
    space: Space, work: Workspace, count: int, any_heading: bool, least_gain: float, dice: Dice
) -> int:
    if space.motion.kind == HOLONOMIC:
        count = _pull_corners(space, work, count, least_gain)
        # Where all cells cost the same, only a straighter path is a cheaper one.
        if space.prices.size == 0:
            return count
    return _jiggle(space, work, count, any_heading, least_gain, dice)


@routine
def _pull_corners(space: Space, work: Workspace, count: int, least_gain: float) -> int:
    """Drop each corner or else slide it ahead, slide it back and cut it off, each as far as is free."""
    path, corner = work.path, 1
    while corner < count < len(path) - DRAFT_SEGMENTS:
        before = count
        for move in range(3):
            shorter = min(path[corner - 1, DISTANCE], path[corner, DISTANCE])
            low, low_gain, high, share = 0.0, 0.0, 1.0, 1.0 if move == 0 else 0.5
            first, last, size = 0.0, 0.0, -1
            for _ in range(MOST_HALVINGS):
                back = (
                    1.0 if move == 0 else share if move == 1 else share * shorter / path[corner - 1, DISTANCE]
                )
                ahead = share if move == 0 else 1.0 if move == 1 else share * shorter / path[corner, DISTANCE]
                # Dropping a corner is worth it for no gain at all.
                needed = -1e-9 if share == 1.0 else low_gain + least_gain
                gain, drafted = _draft(
                    space, work, count, corner - back, corner + ahead, STRAIGHT, False, needed
                )
                if gain <= needed:
                    break
                if drafted < 0:
                    high = share
                else:
                    low, low_gain, first, last, size = share, gain, corner - back, corner + ahead, drafted
                    for row in range(size):
                        copy_segment(work.draft, row, work.kept, row)
                    if share == 1.0:
                        break
                share = 0.5 * (low + high)
            if size >= 0:
                count = _splice(path, count, first, last, work.kept, size)
            if count < before:
                break
        corner = max(corner + 1 + count - before if count >= before else corner - 1, 1)
    return count


@routine
def _jiggle(
    space: Space, work: Workspace, count: int, any_heading: bool, least_gain: float, dice: Dice
) -> int:
    """Try random shortcuts, half of them through a nudged pose of the path."""
    path = work.path
    total = stretch_cost(space, path, 0, count, 0.0, 0.0)
    scale = LINE_SCALE if space.motion.kind == HOLONOMIC else space.motion.turning
    for _ in range(TRIES * (count + 4)):
        if not 0 < count < len(path) - DRAFT_SEGMENTS:
            break
        middle = uniform(dice) * count
        span = log_uniform(dice, min(0.5 * scale, 0.1 * total), min(total, 400.0))
        first = _walk(space, path, count, middle, -span * (0.2 + uniform(dice)))
        last = _walk(space, path, count, middle, span * (0.2 + uniform(dice)))
        via = STRAIGHT
        if space.motion.kind == HOLONOMIC and uniform(dice) < 0.7:
            # Moving a corner, or bending one line, adds the fewest corners.
            middle = float(round(middle)) if uniform(dice) < 0.7 else middle
            first, last = max(math.ceil(middle) - 1.0, 0.0), min(math.floor(middle) + 1.0, float(count))
        if space.motion.kind == HOLONOMIC or uniform(dice) < 0.5:
            x, y, yaw = _pose_at(path, count, middle)
            nudge = log_uniform(dice, 0.02, 0.3)
            reach = nudge * min(span, 2.0 * scale)
            via = x + reach * bell(dice), y + reach * bell(dice), yaw + nudge * bell(dice)
        size = _draft(space, work, count, first, last, via, any_heading, least_gain)[1]
        if size >= 0:
            count = _splice(path, count, first, last, work.draft, size)
    return count


@routine
def _walk(space: Space, path: Path, count: int, place: float, cost: float) -> float:
    """Return the place that lies a signed cost farther along the path, or the end that comes first."""
    index = min(int(place), count - 1)
    size = segment_cost(space.motion, path[index, DISTANCE], path[index, TURN])
    cost += (place - index) * size
    while not 0.0 <= cost <= size:
        step = 1 if cost > 0.0 else -1
        if not 0 <= index + step < count:
            return float(count) if step > 0 else 0.0
        index += step
        left, size = size, segment_cost(space.motion, path[index, DISTANCE], path[index, TURN])
        cost += -left if step > 0 else size
    return index + cost / size


@routine
def _pose_at(path: Path, count: int, place: float) -> Pose:
    index = min(int(place), count - 1)
    return pose_along(path, index, place - index)


@large_routine
def _draft(
    space: Space,
    work: Workspace,
    count: int,
    first: float,
    last: float,
    via: Pose,
    any_heading: bool,
    needed: float,
) -> tuple[float, int]:
    """Draft the segments that two places lie in, with a new way between the places.

    Return the gain, and the draft's size; that is -1 if it gains no more than is needed, or is blocked.
    """
    path, draft, low, high = work.path, work.draft, int(first), math.ceil(last)
    if low >= high:
        return -math.inf, -1
    head, tail = first - low, high - last
    start, goal = _pose_at(path, count, first), _pose_at(path, count, last)
    size = fresh = append_segment(
        draft, 0, start_of(path, low), head * path[low, DISTANCE], head * path[low, TURN]
    )
    if not math.isnan(via[0]):
        size, start = append_edge(space.motion, start, via, draft, size), via
    open_end = any_heading and last == count
    size = stale = append_edge(
        space.motion, start, (goal[0], goal[1], math.nan) if open_end else goal, draft, size
    )
    size = append_segment(draft, size, goal, tail * path[high - 1, DISTANCE], tail * path[high - 1, TURN])
    before, after = path[low - 1, DISTANCE] if low else 0.0, path[high, DISTANCE] if high < count else 0.0
    gain = stretch_cost(space, path, low, high, before, after) - stretch_cost(
        space, draft, 0, size, before, after
    )
    return gain, size if gain > needed and can_follow(space, draft, fresh, stale) else -1


@routine
def _splice(path: Path, count: int, first: float, last: float, draft: Path, size: int) -> int:
    low, high = int(first), math.ceil(last)
    shift = low + size - high
    for step in range(count - high if shift else 0):
        row = high + step if shift < 0 else count - 1 - step
        copy_segment(path, row, path, row + shift)
    for row in range(size):
        copy_segment(draft, row, path, low + row)
    return count + shift
