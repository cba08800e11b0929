"""Tightening: replace stretches of a path with cheaper edges until that stops paying."""

import math
from collections.abc import Iterator

import numpy as np

from mptplan._runtime.jit import hot_kernel, routine
from mptplan._runtime.rng import Rng, log_uniform, normal, uniform
from mptplan.geometry.segments import COLUMNS, DISTANCE, TURN, Path, Pose
from mptplan.postprocess.drafts import (
    CHUNK,
    DRAFT_SEGMENTS,
    NO_VIA,
    PRICE,
    SAME_END,
    Drafts,
    bend_scale,
    draft,
    drafts_of,
    keep_draft,
    pose_at,
    price_path,
    splice,
    walk,
)
from mptplan.space.cost import NO_GEARS, Gears, first_gear, shift
from mptplan.space.motion import HOLONOMIC, OMNIDIRECTIONAL, REEDS_SHEPP, Motion
from mptplan.space.state_space import Space, measure_path

# The random tries in a round, and those added for each segment.
SHORTCUTS_PER_ROUND, SHORTCUTS_PER_SEGMENT = 30, 2
# How many rounds of them in a row may gain too little.
IDLE_ROUNDS = 2
# The shares of the tries that go where the path costs most, and that pass through a nudged pose.
FOCUS_SHARE, NUDGED_SHARE = 0.5, 0.35
# Ends the bisection beside an arc, whose blocked chord promises a gain at any share.
MOST_BISECTIONS = 30
# Tightening stops once a round gains less than a share of the cost. Random tries converge more slowly.
LEAST_GAIN, LEAST_RANDOM_GAIN = 0.002, 0.003
# What a further segment has to gain, in sizes of a typical manoeuvre, and a further cusp, in turning radii.
SEGMENT_TIE_BREAK, CUSP_TIE_BREAK = 0.003, 0.1
# How often the radius of a differential robot's arcs is halved before a turn on the spot is left as it is.
ARC_HALVINGS = 3


def tighten_path(
    space: Space, path: Path, any_heading: bool, rng: Rng, gears: Gears = NO_GEARS, is_thorough: bool = False
) -> Iterator[tuple[Path, float, float]]:
    """Yield the best path so far, with its cost and length, at first and after each short spell of work.

    A thorough run works longer, and accepts any number of cusps that cost nothing.
    """
    cost, length = measure_path(space, path, gears)
    yield path, cost, length
    is_uniform, motion = space.cost_field.is_uniform, space.motion
    # Pulling corners is thorough. Random tries can have an unlucky round.
    only_pulls = motion.kind == HOLONOMIC and is_uniform
    settled = LEAST_GAIN if only_pulls or is_thorough else LEAST_RANDOM_GAIN
    patience = idle = 1 if only_pulls else IDLE_ROUNDS + is_thorough
    tuned = space
    if (
        motion.kind == REEDS_SHEPP
        and not is_thorough
        and motion.cusp_penalty < CUSP_TIE_BREAK * motion.turning
    ):
        tuned = space._replace(motion=motion._replace(cusp_penalty=CUSP_TIE_BREAK * motion.turning))
    while idle and len(path):
        least_gain, before, chunks = (0.25 if only_pulls else 0.1) * settled * cost / len(path), cost, []
        for first in range(0, len(path), CHUNK):
            if first:
                yield path, cost, length
            stop = min(first + CHUNK, len(path))
            round_about = gears
            if len(path) > CHUNK:
                round_about = (
                    first_gear(path, first - 1, -1, -1, gears[0]),
                    first_gear(path, stop, len(path), 1, gears[1]),
                )
            with drafts_of(path[first:stop], round_about) as drafts:
                count = _tighten(
                    tuned, drafts, stop - first, any_heading and stop == len(path), least_gain, rng
                )
                chunks.append(drafts.path[:count, :COLUMNS].copy())
        path = np.concatenate(chunks) if len(chunks) > 1 else chunks[0]
        cost, length = measure_path(space, path, gears)
        yield path, cost, length
        idle = patience if before - cost > settled * cost else idle - 1


@hot_kernel
def _tighten(space: Space, drafts: Drafts, count: int, any_heading: bool, least_gain: float, rng: Rng) -> int:
    """Work for one round. The path keeps its end poses, apart from the last yaw if `any_heading`."""
    total = price_path(space, drafts.path, count)
    x, y, _ = pose_at(drafts.path, count, float(count))
    end = (x, y, math.nan) if any_heading else SAME_END
    if space.motion.kind == HOLONOMIC:
        count = _pull_corners(space, drafts, count, least_gain)
        # Where all cells cost the same, only a straighter path is a cheaper one.
        if space.cost_field.is_uniform:
            return count
    elif space.motion.pivot_penalty > 0.0:
        count = _remove_pivots(space, drafts, count)
    return _shortcut_randomly(space, drafts, count, end, total, least_gain, rng)


@routine
def _pull_corners(space: Space, drafts: Drafts, count: int, least_gain: float) -> int:
    """Drop each corner or else slide it ahead, slide it back and cut it off, each as far as is free."""
    path, corner = drafts.path, 1
    while corner < count < len(path) - DRAFT_SEGMENTS:
        before = count
        for move in range(3):
            shorter = min(path[corner - 1, DISTANCE], path[corner, DISTANCE])
            low, low_gain, high, share = 0.0, 0.0, 1.0, 1.0 if move == 0 else 0.5
            best, size = (0.0, 0.0), -1
            for _ in range(MOST_BISECTIONS):
                back = (
                    1.0 if move == 0 else share if move == 1 else share * shorter / path[corner - 1, DISTANCE]
                )
                ahead = share if move == 0 else 1.0 if move == 1 else share * shorter / path[corner, DISTANCE]
                # Dropping a corner is worth it for no gain at all.
                needed, places = (
                    -1e-9 if share == 1.0 else low_gain + least_gain,
                    (corner - back, corner + ahead),
                )
                gain, drafted = draft(space, space.motion, drafts, count, places, NO_VIA, SAME_END, needed)
                if gain <= needed:
                    break
                if drafted < 0:
                    high = share
                else:
                    low, low_gain, best, size = share, gain, places, drafted
                    keep_draft(drafts, size)
                    if share == 1.0:
                        break
                share = 0.5 * (low + high)
            if size >= 0:
                count = splice(path, count, best, drafts.kept, size)
            if count < before:
                break
        corner = max(corner + 1 + count - before if count >= before else corner - 1, 1)
    return count


@routine
def _remove_pivots(space: Space, drafts: Drafts, count: int) -> int:
    """Try to drive round each turn on the spot between the ends, on ever tighter arcs."""
    path, motion, index = drafts.path, space.motion, 1
    while index < count - 1 and count < len(path) - DRAFT_SEGMENTS:
        for attempt in range(3 * (ARC_HALVINGS + 1) if path[index, DISTANCE] == 0.0 else 0):
            share = 0.5 ** (attempt // 3)
            tighter = Motion(
                motion.kind,
                motion.turning,
                motion.reverse_penalty,
                motion.cusp_penalty,
                motion.pivot_penalty,
                share * motion.arc_radius,
            )
            # An arc between two lines begins this far from their corner.
            tangent = math.tan(0.5 * min(abs(path[index, TURN]), 2.5))
            span = (
                share
                * max(motion.arc_radius, space.shape.circumradius)
                * (1.01 * tangent + 0.7 * (attempt % 3) ** 2)
            )
            places = walk(path, count, 1e-9, float(index), -span), walk(path, count, 1e-9, index + 1.0, span)
            size = draft(
                space, tighter, drafts, count, places, NO_VIA, SAME_END, 0.25 * motion.pivot_penalty
            )[1]
            if size >= 0:
                count, index = splice(path, count, places, drafts.draft, size), int(places[0])
                break
        index += 1
    return count


@routine
def _shortcut_randomly(
    space: Space, drafts: Drafts, count: int, end: Pose, total: float, least_gain: float, rng: Rng
) -> int:
    """Try random shortcuts, some of them through a nudged pose of the path."""
    path, scale, kind = drafts.path, bend_scale(space), space.motion.kind
    longest = min(total, 8.0 * max(scale, 25.0))
    for _ in range(SHORTCUTS_PER_ROUND + SHORTCUTS_PER_SEGMENT * count):
        if not 0 < count < len(path) - DRAFT_SEGMENTS:
            break
        is_focused, is_nudged = uniform(rng) < FOCUS_SHARE, kind == HOLONOMIC or uniform(rng) < NUDGED_SHARE
        middle = _costly_place(space.motion, path, count, scale, rng) if is_focused else uniform(rng) * count
        # A curve needs room to reach a nudged pose, or it loops.
        shortest = min((2.0 if is_nudged else 0.25) * scale, 0.5 * total)
        span = log_uniform(rng, shortest, min(longest, 6.0 * scale) if is_focused else longest)
        first = walk(path, count, scale, middle, -span * (0.2 + uniform(rng)))
        last = walk(path, count, scale, middle, span * (0.2 + uniform(rng)))
        if kind in (HOLONOMIC, OMNIDIRECTIONAL) and uniform(rng) < 0.7:
            # Moving a corner, or bending one line, adds the fewest corners.
            middle = float(round(middle)) if uniform(rng) < 0.7 else middle
            first, last = max(math.ceil(middle) - 1.0, 0.0), min(math.floor(middle) + 1.0, float(count))
        (x, y, yaw), gear = (
            pose_at(path, count, middle),
            shift(0.0, path[min(int(middle), count - 1), DISTANCE]),
        )
        dx, dy, turn = _nudge(kind, yaw, min(span, 2.0 * scale), rng)
        # If a nudge makes the path dearer, the opposite one is likely to make it cheaper.
        for side in (1.0, -1.0):
            via = (x + side * dx, y + side * dy, yaw + side * turn, gear) if is_nudged else NO_VIA
            gain, size = draft(space, space.motion, drafts, count, (first, last), via, end, 1e-9)
            # Each further segment has to earn its place, or the path would break into ever smaller pieces.
            added = size - math.ceil(last) + int(first)
            if size >= 0 and gain > least_gain + SEGMENT_TIE_BREAK * scale * added:
                count = splice(path, count, (first, last), drafts.draft, size)
            if size >= 0 or not is_nudged:
                break
    return count


@routine
def _nudge(kind: int, yaw: float, size: float, rng: Rng) -> Pose:
    """Draw a small change of a pose. Along its heading, that would only slide a steered robot on its path."""
    share = log_uniform(rng, 0.01, 0.25)
    aside, ahead, turn = share * size * normal(rng), share * size * normal(rng), share * normal(rng)
    if kind == OMNIDIRECTIONAL:
        turn *= uniform(rng) < 0.3
    elif kind != HOLONOMIC:
        ahead, turn = ahead * (uniform(rng) < 0.3), turn * uniform(rng)
    return ahead * math.cos(yaw) - aside * math.sin(yaw), ahead * math.sin(yaw) + aside * math.cos(yaw), turn


@routine
def _costly_place(motion: Motion, path: Path, count: int, scale: float, rng: Rng) -> float:
    """Draw a place by what its segment costs beyond its length. A cusp, and each end, count as a bend."""
    chosen, total = 0.0, 0.0
    for index in range(count):
        distance, share = path[index, DISTANCE], uniform(rng)
        weight = path[index, PRICE] - abs(distance) + 0.1 * scale * abs(path[index, TURN])
        if index == 0 or index == count - 1 or distance * path[index - 1, DISTANCE] < 0.0:
            weight += 0.5 * scale + motion.cusp_penalty
        total += weight
        if uniform(rng) * total < weight:
            chosen = index + share
    return chosen
