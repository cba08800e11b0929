"""Proofs that an end is boxed in: that the robot's steering or shape keeps it from the other end.

Each is a flood that runs out of boxes. This module chooses which floods to try, and their shares of work.
They look only at obstacles, since a guide's region that is closed proves nothing.
"""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import kernel
from mptplan.feasibility.attempts import Ends, drive, drive_between_rooms, slide
from mptplan.feasibility.proof import Proof
from mptplan.feasibility.turns import FloodRunner, Turn, take_turns
from mptplan.geometry.segments import ALONG_HEADING, Pose, advance
from mptplan.scene.query import Query
from mptplan.space.collision.disc import Obstacles
from mptplan.space.collision.shape import Shape
from mptplan.space.collision.sweep import segment_is_free
from mptplan.space.goal_region import GoalRegion
from mptplan.space.motion import DUBINS

# The levels of a car's floods: before the search, after it has begun, and between rooms.
EARLY_LEVELS, ALL_LEVELS, ROOM_LEVELS = range(2, 4), range(6), range(2, 5)
# The patience that each level gets in a trap. A coarse level either ends soon or has leaked, and the finest
# can finish only in a very small trap.
TRAP_PATIENCE = (1e6, 3e6, 2e7, 4e8, 4e8, 1e7)
# Each level waits for this much work after the one before.
FINER_DELAY = 1e6
# While one end looks like a trap, the other floods each get this share.
SHARE_BESIDE_TRAP = 0.125
# A car that can drive this many half radii from an end is not in a small trap, or not in a very small one.
LONG_DRIVE, SHORT_DRIVE, TRIES_IN_STEP = 40, 6, 50
# The pauses for which a car that cannot make the short drive is followed before any search.
PAUSES_BEFORE_SEARCH = 5


def prove_by_forward_set(query: Query, goal: GoalRegion) -> Proof | None:
    """Return a proof if a forward-only car is soon stopped after the start or before the goal."""
    if query.scene.space.motion.kind != DUBINS:
        return None
    ends = _ends(query, goal)
    turns = [
        turn for sign in _trapped_signs(ends, SHORT_DRIVE) for turn in _trap_turns(ends, sign, EARLY_LEVELS)
    ]
    return next(filter(None, islice(take_turns(turns), PAUSES_BEFORE_SEARCH)), None)


def may_be_boxed_in(query: Query) -> bool:
    """Whether `reachability_proofs` has anything to try."""
    return query.scene.space.motion.kind == DUBINS or _may_not_fit(query)


def reachability_proofs(query: Query, goal: GoalRegion) -> Iterator[Proof | None]:
    """Flood from each end in ever finer boxes. Yield None after each batch of work, and last any proof."""
    ends, turns, share = _ends(query, goal), [], 1.0
    if query.scene.space.motion.kind == DUBINS:
        if trapped := _trapped_signs(ends, LONG_DRIVE):
            turns, share = (
                [turn for sign in trapped for turn in _trap_turns(ends, sign, ALL_LEVELS)],
                SHARE_BESIDE_TRAP,
            )
        for sign in ends.by_sign:
            if sign not in trapped:
                turns += [
                    Turn(drive(ends, sign, ALL_LEVELS), share),
                    Turn(drive_between_rooms(ends, sign, ROOM_LEVELS), share),
                ]
    if _may_not_fit(query):
        # It floods from both ends, so it gets two shares.
        turns.append(Turn(slide(ends), 2 * share))
    return take_turns(turns)


def _may_not_fit(query: Query) -> bool:
    """Whether the robot has a footprint, or faces a gap that the roadmap can neither pass nor rule out."""
    scene = query.scene
    return bool(scene.shape.circumradius) or not scene.roadmap.joins(query.start_entry, query.goal_entry)


def _ends(query: Query, goal: GoalRegion) -> Ends:
    start = (*query.start[:2], 0.0) if math.isnan(query.start[2]) else query.start
    if math.isnan(goal.pose[2]):
        goal = GoalRegion((*goal.pose[:2], 0.0), goal.tolerance, math.pi)
    return Ends(query, {1.0: GoalRegion(start), -1.0: goal}, FloodRunner())


def _trap_turns(ends: Ends, sign: float, levels: range) -> list[Turn]:
    """Run the levels side by side, since a flood that leaks out of a trap is slow to reach the other end."""
    return [
        Turn(drive(ends, sign, range(level, level + 1)), 1.0, index * FINER_DELAY, TRAP_PATIENCE[level])
        for index, level in enumerate(levels)
    ]


def _trapped_signs(ends: Ends, steps: int) -> list[float]:
    """Return the ends from which a quick search finds no drive of some steps. That is only a hint."""
    space, stack = ends.query.scene.space, np.empty((steps + 1, 4))
    return [
        sign
        for sign, end in ends.by_sign.items()
        if not _can_drive(space.obstacles, space.shape, space.motion.turning, end.pose, sign, stack)
        and end.yaw_tolerance < math.pi
    ]


@kernel
def _can_drive(
    obstacles: Obstacles,
    shape: Shape,
    turning: float,
    pose: Pose,
    sign: float,
    stack: NDArray[np.float64],
) -> bool:
    """Search depth first for a drive that fills `stack`. A row is a pose and the moves tried from it."""
    depth, distance = 0, 0.5 * sign * turning
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = pose[0], pose[1], pose[2], 0.0
    for _ in range(TRIES_IN_STEP * len(stack)):
        while stack[depth, 3] == 3.0:
            if depth == 0:
                return False
            depth -= 1
        pose, turn = (
            (stack[depth, 0], stack[depth, 1], stack[depth, 2]),
            (0.5, -0.5, 0.0)[int(stack[depth, 3])],
        )
        stack[depth, 3] += 1.0
        if segment_is_free(obstacles, shape, pose, (distance, turn, ALONG_HEADING)):
            depth += 1
            if depth == len(stack) - 1:
                return True
            stack[depth, 0], stack[depth, 1], stack[depth, 2] = advance(pose, distance, turn)
            stack[depth, 3] = 0.0
    return False
