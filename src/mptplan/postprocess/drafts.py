"""Trying a new way between two places of a path, and putting it in if it is better.

A place on a path is a segment's index plus a share of that segment.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import large_routine, routine
from mptplan._runtime.scratch import Pool
from mptplan.geometry.segments import (
    COLUMNS,
    DISTANCE,
    TURN,
    Path,
    Pose,
    append_segment,
    copy_segment,
    move_of,
    part_of,
    pose_along,
    start_of,
)
from mptplan.space.cost import Gears, first_gear, shift, stops_cost, travel_cost
from mptplan.space.cost_field import segment_rate
from mptplan.space.motion import HOLONOMIC, Motion
from mptplan.space.state_space import Space, can_follow
from mptplan.space.steering import EDGE_SEGMENTS, append_edge

# Longer paths are worked on in chunks, which keeps each call short and the whole linear in time.
CHUNK = 192
DRAFT_SEGMENTS = 2 * EDGE_SEGMENTS + 2
# The size of a typical bend in cells, for a robot that has nothing else to size it by.
LINE_SCALE = 8.0
# A draft's column after those of a path: the segment's cost, without any stop.
PRICE = COLUMNS

# A pose to pass through, and the gear in which to leave it.
Via = tuple[float, float, float, float]
NO_VIA = (math.nan, math.nan, math.nan, 0.0)
SAME_END = (math.nan, math.nan, math.nan)


class Drafts(NamedTuple):
    path: Path
    # A change under trial, and the best one so far.
    draft: Path
    kept: Path
    # The gears before and after the path.
    gears: NDArray[np.float64]


def _new_drafts(size: int) -> Drafts:
    path, draft, kept = (np.empty((rows, PRICE + 1)) for rows in (size, DRAFT_SEGMENTS, DRAFT_SEGMENTS))
    return Drafts(path, draft, kept, np.empty(2))


_DRAFTS = Pool(_new_drafts)


@contextmanager
def drafts_of(chunk: Path, gears: Gears) -> Iterator[Drafts]:
    """Lend a copy of up to CHUNK segments. A kernel calls `price_path` before it changes them."""
    with _DRAFTS.borrow(4 * CHUNK) as drafts:
        drafts.path[: len(chunk), :COLUMNS], drafts.gears[:] = chunk, gears
        yield drafts


@routine
def price_path(space: Space, path: Path, count: int) -> float:
    """Fill in the cost of each segment, and return their sum."""
    total = 0.0
    for index in range(count):
        move = move_of(path, index)
        rate = segment_rate(space.cost_field, start_of(path, index), move)
        path[index, PRICE] = rate * travel_cost(space.motion, move[0], move[1])
        total += path[index, PRICE]
    return total


@routine
def bend_scale(space: Space) -> float:
    """Return the size of a typical manoeuvre."""
    if space.motion.kind == HOLONOMIC:
        return LINE_SCALE
    return max(space.motion.turning, space.motion.arc_radius, 0.5 * space.shape.circumradius)


@routine
def walk(path: Path, count: int, lever: float, place: float, travel: float) -> float:
    """Return the place that lies a signed distance farther along the path, or the end that comes first.

    A turn on the spot counts as `lever` cells for each radian.
    """
    index = min(int(place), count - 1)
    size = abs(path[index, DISTANCE]) or lever * abs(path[index, TURN])
    travel += (place - index) * size
    while not 0.0 <= travel <= size:
        step = 1 if travel > 0.0 else -1
        if not 0 <= index + step < count:
            return float(count) if step > 0 else 0.0
        index += step
        left, size = size, abs(path[index, DISTANCE]) or lever * abs(path[index, TURN])
        travel += -left if step > 0 else size
    return index + travel / size


@routine
def pose_at(path: Path, count: int, place: float) -> Pose:
    index = min(int(place), count - 1)
    return pose_along(path, index, place - index)


@routine
def gears_round(drafts: Drafts, count: int, low: int, high: int) -> Gears:
    """Return the gears before segment `low` and from segment `high` on."""
    path = drafts.path
    return first_gear(path, low - 1, -1, -1, drafts.gears[0]), first_gear(
        path, high, count, 1, drafts.gears[1]
    )


@large_routine
def draft(
    space: Space,
    motion: Motion,
    drafts: Drafts,
    count: int,
    places: tuple[float, float],
    via: Via,
    end: Pose,
    needed: float,
) -> tuple[float, int]:
    """Draft the segments that two places lie in, with a new way between the places, steered by `motion`.

    If the second place is the path's end, `end` may take the place of its pose. Return at least the gain,
    and the draft's size. The size is -1 if the draft is blocked, or gains no more than is needed.
    """
    (first, last), path, new = places, drafts.path, drafts.draft
    low, high = int(first), math.ceil(last)
    if low >= high:
        return -math.inf, -1
    start, goal = pose_at(path, count, first), pose_at(path, count, last)
    gears = before, after = gears_round(drafts, count, low, high)
    size = fresh = append_segment(new, 0, start_of(path, low), part_of(move_of(path, low), first - low))
    before = shift(before, path[low, DISTANCE]) if size else before
    after = shift(after, path[high - 1, DISTANCE]) if last < high else after
    if not math.isnan(via[0]):
        size = append_edge(motion, start, (via[0], via[1], via[2]), (before, via[3]), new, size)
        start, before = (via[0], via[1], via[2]), first_gear(new, size - 1, fresh - 1, -1, before)
    target = end if last == count and not math.isnan(end[0]) else goal
    size = stale = append_edge(motion, start, target, (before, after), new, size)
    size = append_segment(new, size, goal, part_of(move_of(path, high - 1), high - last))

    spare = stops_cost(motion, path, low, high, gears) - stops_cost(motion, new, 0, size, gears)
    for index in range(low, high):
        spare += path[index, PRICE]
    gain = spare
    for index in range(size):
        new[index, PRICE] = travel_cost(motion, new[index, DISTANCE], new[index, TURN])
        gain -= new[index, PRICE]
    if gain <= needed:
        return gain, -1
    # The cost field can only add to a cost. Reading it takes longer than finding a collision does.
    is_free = can_follow(space, new, fresh, stale)
    for index in range(size if is_free and not space.cost_field.is_uniform else 0):
        rate = segment_rate(space.cost_field, start_of(new, index), move_of(new, index))
        extra = new[index, PRICE] * (rate - 1.0)
        new[index, PRICE], gain = new[index, PRICE] + extra, gain - extra
        if gain <= needed:
            return gain, -1
    return gain, size if is_free else -1


@routine
def keep_draft(drafts: Drafts, size: int) -> None:
    for row in range(size):
        copy_segment(drafts.draft, row, drafts.kept, row)


@large_routine
def splice(path: Path, count: int, places: tuple[float, float], new: Path, size: int) -> int:
    """Put a draft in the place of the segments that it was drafted for, and return the new count."""
    low, high = int(places[0]), math.ceil(places[1])
    growth = low + size - high
    for step in range(count - high if growth else 0):
        row = high + step if growth < 0 else count - 1 - step
        copy_segment(path, row, path, row + growth)
    for row in range(size):
        copy_segment(new, row, path, low + row)
    return count + growth
