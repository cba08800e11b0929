"""Tightening: replace stretches of a path with cheaper edges until that stops paying.

A place on a path is a segment's index plus a share of that segment.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mptplan._runtime.jit import hot_kernel, large_routine, routine
from mptplan._runtime.rng import Rng, log_uniform, normal, uniform
from mptplan._runtime.scratch import Pool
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
from mptplan.space.cost import NO_GEARS, first_gear, stretch_cost, travel_cost
from mptplan.space.motion import HOLONOMIC
from mptplan.space.state_space import Space, can_follow, measure_path
from mptplan.space.steering import EDGE_SEGMENTS, append_edge

# Longer paths are tightened in chunks, which keeps each call short and the whole linear in time.
CHUNK = 192
DRAFT_SEGMENTS = 2 * EDGE_SEGMENTS + 2
# Random tries a round, for each segment.
SHORTCUTS_PER_SEGMENT = 6
# The size of a typical bend in cells, for a robot that has no turning radius.
LINE_SCALE = 8.0
# Ends the bisection beside an arc, whose blocked chord promises a gain at any share.
MOST_HALVINGS = 30
# Tightening stops once a round, or for curves two in a row, gains less than this share of the cost.
LEAST_GAIN = 0.002
# In a cost field a round takes longer, and sampling it gives gains of this size that are only noise.
LEAST_GAIN_IN_COST_FIELD = 0.005
NO_VIA = (math.nan, math.nan, math.nan)


class Drafts(NamedTuple):
    path: Path
    # A change under trial, and the best one so far.
    draft: Path
    kept: Path


def _new_drafts(size: int) -> Drafts:
    return Drafts(*(np.empty((rows, COLUMNS)) for rows in (size, DRAFT_SEGMENTS, DRAFT_SEGMENTS)))


_DRAFTS = Pool(_new_drafts)


def tighten_path(
    space: Space, path: Path, any_heading: bool, rng: Rng
) -> Iterator[tuple[Path, float, float]]:
    """Yield the best path so far, with its cost and length, at first and after each short spell of work."""
    cost, length = measure_path(space, path)
    yield path, cost, length
    # Pulling corners is thorough. Random tries can have an unlucky round.
    patience = idle = 1 if space.motion.kind == HOLONOMIC and not space.cost_field.size else 2
    settled = LEAST_GAIN_IN_COST_FIELD if space.cost_field.size else LEAST_GAIN
    while idle and len(path):
        least_gain, before, chunks = 0.25 * settled * cost / len(path), cost, []
        for first in range(0, len(path), CHUNK):
            if first:
                yield path, cost, length
            open_end = any_heading and first + CHUNK >= len(path)
            chunks.append(_tighten_chunk(space, path[first : first + CHUNK], open_end, least_gain, rng))
        path = np.concatenate(chunks) if len(chunks) > 1 else chunks[0]
        cost, length = measure_path(space, path)
        yield path, cost, length
        idle = patience if before - cost > settled * cost else idle - 1


def _tighten_chunk(space: Space, chunk: Path, any_heading: bool, least_gain: float, rng: Rng) -> Path:
    """Return a chunk after one round. It keeps its end poses, apart from the last yaw if `any_heading`."""
    with _DRAFTS.borrow(4 * CHUNK) as drafts:
        drafts.path[: len(chunk)] = chunk
        return drafts.path[: _tighten(space, drafts, len(chunk), any_heading, least_gain, rng)].copy()


@hot_kernel
def _tighten(space: Space, drafts: Drafts, count: int, any_heading: bool, least_gain: float, rng: Rng) -> int:
    if space.motion.kind == HOLONOMIC:
        count = _pull_corners(space, drafts, count, least_gain)
        # Where all cells cost the same, only a straighter path is a cheaper one.
        if space.cost_field.size == 0:
            return count
    return _shortcut_randomly(space, drafts, count, any_heading, least_gain, rng)


@routine
def _pull_corners(space: Space, drafts: Drafts, count: int, least_gain: float) -> int:
    """Drop each corner or else slide it ahead, slide it back and cut it off, each as far as is free."""
    path, corner = drafts.path, 1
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
                    space, drafts, count, corner - back, corner + ahead, NO_VIA, False, needed
                )
                if gain <= needed:
                    break
                if drafted < 0:
                    high = share
                else:
                    low, low_gain, first, last, size = share, gain, corner - back, corner + ahead, drafted
                    for row in range(size):
                        copy_segment(drafts.draft, row, drafts.kept, row)
                    if share == 1.0:
                        break
                share = 0.5 * (low + high)
            if size >= 0:
                count = _splice(path, count, first, last, drafts.kept, size)
            if count < before:
                break
        corner = max(corner + 1 + count - before if count >= before else corner - 1, 1)
    return count


@routine
def _shortcut_randomly(
    space: Space, drafts: Drafts, count: int, any_heading: bool, least_gain: float, rng: Rng
) -> int:
    """Try random shortcuts, half of them through a nudged pose of the path."""
    path = drafts.path
    total = stretch_cost(space.motion, space.cost_field, path, 0, count, NO_GEARS)
    scale = LINE_SCALE if space.motion.kind == HOLONOMIC else space.motion.turning
    for _ in range(SHORTCUTS_PER_SEGMENT * (count + 4)):
        if not 0 < count < len(path) - DRAFT_SEGMENTS:
            break
        middle = uniform(rng) * count
        span = log_uniform(rng, min(0.5 * scale, 0.1 * total), min(total, 400.0))
        first = _walk(space, path, count, middle, -span * (0.2 + uniform(rng)))
        last = _walk(space, path, count, middle, span * (0.2 + uniform(rng)))
        via = NO_VIA
        if space.motion.kind == HOLONOMIC and uniform(rng) < 0.7:
            # Moving a corner, or bending one line, adds the fewest corners.
            middle = float(round(middle)) if uniform(rng) < 0.7 else middle
            first, last = max(math.ceil(middle) - 1.0, 0.0), min(math.floor(middle) + 1.0, float(count))
        if space.motion.kind == HOLONOMIC or uniform(rng) < 0.5:
            x, y, yaw = _pose_at(path, count, middle)
            nudge = log_uniform(rng, 0.02, 0.3)
            reach = nudge * min(span, 2.0 * scale)
            via = x + reach * normal(rng), y + reach * normal(rng), yaw + nudge * normal(rng)
        size = _draft(space, drafts, count, first, last, via, any_heading, least_gain)[1]
        if size >= 0:
            count = _splice(path, count, first, last, drafts.draft, size)
    return count


@routine
def _walk(space: Space, path: Path, count: int, place: float, cost: float) -> float:
    """Return the place that lies a signed cost farther along the path, or the end that comes first."""
    index = min(int(place), count - 1)
    size = travel_cost(space.motion, path[index, DISTANCE], path[index, TURN])
    cost += (place - index) * size
    while not 0.0 <= cost <= size:
        step = 1 if cost > 0.0 else -1
        if not 0 <= index + step < count:
            return float(count) if step > 0 else 0.0
        index += step
        left, size = size, travel_cost(space.motion, path[index, DISTANCE], path[index, TURN])
        cost += -left if step > 0 else size
    return index + cost / size


@routine
def _pose_at(path: Path, count: int, place: float) -> Pose:
    index = min(int(place), count - 1)
    return pose_along(path, index, place - index)


@large_routine
def _draft(
    space: Space,
    drafts: Drafts,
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
    path, draft, low, high = drafts.path, drafts.draft, int(first), math.ceil(last)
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
    motion, field = space.motion, space.cost_field
    gears = first_gear(path, low - 1, -1, -1), first_gear(path, high, count, 1)
    gain = stretch_cost(motion, field, path, low, high, gears) - stretch_cost(
        motion, field, draft, 0, size, gears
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
