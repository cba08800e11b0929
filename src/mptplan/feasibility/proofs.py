"""Proofs that an end is boxed in: that the robot's steering or shape keeps it from the other end.

Each is a flood that runs out of boxes. This module chooses the floods and shares the work between them.
They look only at obstacles, since a guide's region that is closed proves nothing.
"""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import kernel
from mptplan.feasibility.convex_cover import convex_cover
from mptplan.feasibility.floodings import driving_flooding, sliding_flooding
from mptplan.feasibility.free_boxes import MOST_HALVINGS
from mptplan.feasibility.proof import Proof, write_proof
from mptplan.feasibility.reachability import ESCAPED, EXHAUSTED, OUT_OF_TILES, Flood, Flooding
from mptplan.geometry.segments import ALONG_HEADING, Pose, advance
from mptplan.scene.query import Query
from mptplan.space.collision.disc import Obstacles
from mptplan.space.collision.shape import Shape
from mptplan.space.collision.sweep import segment_is_free
from mptplan.space.goal_region import GoalRegion
from mptplan.space.motion import DUBINS

# The floods of one query hold at most this many bytes, also while one of them is being enlarged.
PROOF_BYTES = 72_000_000
# Ever finer floods for a forward-only car: boxes to a turning radius, sectors, and sectors in a long move.
DRIVING_LEVELS = ((16, 32, 2), (32, 48, 2), (64, 96, 3), (128, 192, 4), (256, 384, 6), (512, 768, 8))
# The first of those for an end from which the car cannot drive far. Coarser ones would seldom hold it.
FIRST_TRAP_LEVEL = 2
# Each finer one of them gets this share of the turns of the one before, and waits for this much more work.
FINER_SHARE, FINER_DELAY = 0.75, 1e6
# Ever finer floods that allow any motion. Each has twice the sectors and half the side of the one before.
SLIDING_LEVELS, FIRST_SECTORS = 5, 16
# No box is smaller than this many cells, and no flood starts from a disc of more boxes' radius than this.
LEAST_BOX, WIDEST_SOURCE = 2.0**-12, 512
# A car that can drive this many half radii from an end is not in a small trap, or not in a very small one.
LONG_DRIVE, SHORT_DRIVE, TRIES_IN_STEP = 40, 6, 50
# The pauses for which a car that cannot make the short drive is followed before any search.
PAUSES_BEFORE_SEARCH = 4


@dataclass
class _Attempt:
    """Floods of ever finer levels, of which the next begins when one reaches the other end."""

    # Per level: the sign of each end that it is flooded from, and how to set that flood up. Floods from the
    # start have the sign 1, and those from the goal have -1.
    levels: list[dict[float, Callable[[], Flooding]]]
    # The attempt that has done least work for its share goes next.
    share: float = 1.0
    work: float = 0.0
    floods: dict[float, Flood] = field(default_factory=dict)


def prove_by_forward_set(query: Query, goal: GoalRegion) -> Proof | None:
    """Return a proof if a forward-only car is soon stopped after the start or before the goal."""
    if query.scene.space.motion.kind != DUBINS:
        return None
    ends = _ends(query, goal)
    attempts = [
        attempt
        for sign in ends
        if _is_trapped(query, ends[sign], sign, SHORT_DRIVE)
        for attempt in _trap_attempts(query, ends, sign)
    ]
    return next(filter(None, islice(_take_turns(query, attempts), PAUSES_BEFORE_SEARCH)), None)


def may_be_boxed_in(query: Query) -> bool:
    """Whether `reachability_proofs` has anything to try."""
    return query.scene.space.motion.kind == DUBINS or _may_not_fit(query)


def reachability_proofs(query: Query, goal: GoalRegion) -> Iterator[Proof | None]:
    """Flood from each end in ever finer boxes. Yield None after each batch of work, and last any proof."""
    ends, attempts = _ends(query, goal), []
    if query.scene.space.motion.kind == DUBINS:
        trapped = [sign for sign in ends if _is_trapped(query, ends[sign], sign, LONG_DRIVE)]
        for sign in ends:
            if sign in trapped:
                attempts += _trap_attempts(query, ends, sign)
            else:
                attempts.append(_Attempt(_driving_levels(query, ends, sign), 0.25 if trapped else 1.0))
    if _may_not_fit(query):
        attempts.append(_Attempt(_sliding_levels(query, ends), 0.5 if len(attempts) > 2 else 1.0))
    return _take_turns(query, attempts)


def _may_not_fit(query: Query) -> bool:
    """Whether the robot has a footprint, or faces a gap that the roadmap can neither pass nor rule out."""
    scene = query.scene
    return bool(scene.shape.circumradius) or not scene.roadmap.joins(query.start_entry, query.goal_entry)


def _ends(query: Query, goal: GoalRegion) -> dict[float, GoalRegion]:
    """Return both ends by their signs, each with a yaw."""
    start = (*query.start[:2], 0.0) if math.isnan(query.start[2]) else query.start
    if math.isnan(goal.pose[2]):
        goal = GoalRegion((*goal.pose[:2], 0.0), goal.tolerance, math.pi)
    return {1.0: GoalRegion(start), -1.0: goal}


def _take_turns(query: Query, attempts: list[_Attempt]) -> Iterator[Proof | None]:
    while attempts := [attempt for attempt in attempts if attempt.floods or attempt.levels]:
        attempt = min(attempts, key=lambda attempt: attempt.work / attempt.share)
        if not attempt.floods:
            cells = query.scene.obstacles.cells
            attempt.floods = {sign: Flood(cells, set_up()) for sign, set_up in attempt.levels.pop(0).items()}
        sign, flood = min(attempt.floods.items(), key=lambda item: item[1].work)
        attempt.work += flood.advance()
        if flood.state == EXHAUSTED:
            yield (yield from write_proof(query, flood, sign > 0))
            return
        if flood.state == ESCAPED:
            attempt.floods = {}
        elif flood.state == OUT_OF_TILES:
            if (
                flood.nbytes + sum(held.nbytes for other in attempts for held in other.floods.values())
                <= PROOF_BYTES
            ):
                yield from flood.enlarge()
            else:
                # A finer flood would need more memory still.
                del attempt.floods[sign]
                attempt.levels = []
        yield None


def _sliding_levels(query: Query, ends: dict[float, GoalRegion]) -> list[dict[float, Callable[[], Flooding]]]:
    """At the first level a box is about as wide as the robot's ends move within a sector."""
    scene = query.scene
    swing = convex_cover(scene.robot, scene.world.resolution, True).swing_radius
    side = max(min(swing * math.tau / FIRST_SECTORS or math.inf, scene.shape.inradius), 0.25)
    levels = []
    for level in range(SLIDING_LEVELS):
        fineness = _power_of_two(side) / 2**level, FIRST_SECTORS << level if swing else 1, MOST_HALVINGS
        floodings: dict[float, Callable[[], Flooding]] = {
            sign: functools.partial(sliding_flooding, scene, end, ends[-sign], *fineness)
            for sign, end in ends.items()
            if end.tolerance <= WIDEST_SOURCE * fineness[0]
        }
        levels.append(floodings)
    return levels


def _driving_levels(
    query: Query, ends: dict[float, GoalRegion], sign: float, first: int = 0
) -> list[dict[float, Callable[[], Flooding]]]:
    scene, levels = query.scene, list[dict[float, Callable[[], Flooding]]]()
    for boxes, sectors, turned in DRIVING_LEVELS[first:]:
        side = scene.space.motion.turning / boxes
        # A thin robot with a wide turn needs smaller boxes, or no thin wall would rule one out.
        side = _power_of_two(min(side, max(scene.shape.inradius / 2, 0.25, side / 4)))
        if side >= LEAST_BOX and ends[sign].tolerance <= WIDEST_SOURCE * side:
            set_up = functools.partial(
                driving_flooding, scene, ends[sign], ends[-sign], sign, side, sectors, turned
            )
            levels.append({sign: set_up})
    return levels


def _trap_attempts(query: Query, ends: dict[float, GoalRegion], sign: float) -> list[_Attempt]:
    """Run the levels side by side, since a flood that leaks out of a trap is slow to reach the other end."""
    levels = _driving_levels(query, ends, sign, FIRST_TRAP_LEVEL)
    return [_Attempt([level], FINER_SHARE**index, index * FINER_DELAY) for index, level in enumerate(levels)]


def _power_of_two(length: float) -> float:
    return 2.0 ** round(math.log2(length))


def _is_trapped(query: Query, end: GoalRegion, sign: float, steps: int) -> bool:
    """Whether a quick search finds no drive of some steps from an end. That is a hint, and proves nothing."""
    obstacles, shape, turning = query.scene.obstacles, query.scene.shape, query.scene.space.motion.turning
    return end.yaw_tolerance < math.pi and not _can_drive(
        obstacles, shape, turning, end.pose, sign, np.empty((steps + 1, 4))
    )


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
