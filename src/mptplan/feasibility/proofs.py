"""Proofs that an end is boxed in: that the robot's steering or shape keeps it from the other end.

They look only at obstacles, since a guide's region that is closed proves nothing. A proof is the sentence
that says which end it is.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import kernel
from mptplan.feasibility.contact import inner_discs
from mptplan.feasibility.forward_set import forward_reach
from mptplan.feasibility.reachability import is_enclosed
from mptplan.feasibility.stencils import Stencil, dubins_stencil, neighbour_stencil
from mptplan.geometry.segments import ALONG_HEADING, Pose, advance
from mptplan.scene.query import Query
from mptplan.scene.scene import Scene
from mptplan.space.collision.disc import Obstacles
from mptplan.space.collision.shape import Shape
from mptplan.space.collision.sweep import segment_is_free
from mptplan.space.goal_region import GoalRegion
from mptplan.space.motion import DUBINS

# Searches from the start have the sign 1. Those from the goal have -1, and run back in time.
BOXED_IN = {
    1.0: "the start is boxed in: the robot has no room to turn or pass on any way from it to the goal",
    -1.0: "the goal is boxed in: the robot has no room to turn or pass on any way to it from the start",
}
# Ever finer reachability searches for a forward-only car: sectors of heading, and batches of work.
CAR_ATTEMPTS = ((48, 100), (96, 300), (192, 1500))
CAR_WINDOW = 1024
# The same for a footprint, by boxes to its inradius.
FOOTPRINT_ATTEMPTS = ((5, 500), (12, 3000))
FOOTPRINT_WINDOW = 512
# The search that ignores headings, for a disc before a gap that the roadmap can neither pass nor rule out.
GAP_SIDE, GAP_WINDOW, GAP_BATCHES = 0.125, 4096, 500
# A car that can drive this many half radii from an end is not boxed in there.
LONG_DRIVE, DRIVE_TRIES = 40, 3000


def prove_by_forward_set(query: Query, goal: GoalRegion) -> str | None:
    """Return a proof if a forward-only car has an obstacle right before the start or behind the goal."""
    space = query.scene.space
    if space.motion.kind != DUBINS or (radius := _radius_about_origin(query.scene)) is None:
        return None
    apart = math.dist(query.start[:2], goal.pose[:2]) - goal.tolerance - 40 * space.shape.epsilon
    for sign, end in _ends(query, goal).items():
        is_exact = not (end.tolerance or end.yaw_tolerance)
        if is_exact and forward_reach(space.obstacles, radius, space.motion.turning, end.pose, sign) < apart:
            return BOXED_IN[sign]
    return None


def may_be_boxed_in(query: Query) -> bool:
    """Whether `reachability_proofs` has anything to try."""
    space = query.scene.space
    return space.motion.kind == DUBINS or bool(space.shape.circumradius) or _faces_a_gap(query)


def reachability_proofs(query: Query, goal: GoalRegion) -> Iterator[str | None]:
    """Search from each end in ever finer boxes. Yield None after each batch of work, and last any proof."""
    scene, ends = query.scene, _ends(query, goal)
    discs = inner_discs(scene.robot, scene.world.resolution)
    for stencil, sign, window, batches in _attempts(query, ends):
        if (
            yield from is_enclosed(
                scene.obstacles, discs, stencil, ends[sign], ends[-sign], sign, window, batches
            )
        ):
            yield BOXED_IN[sign]
            return
        yield None


def _faces_a_gap(query: Query) -> bool:
    return not (
        query.scene.shape.circumradius or query.scene.roadmap.joins(query.start_entry, query.goal_entry)
    )


def _attempts(query: Query, ends: dict[float, GoalRegion]) -> Iterator[tuple[Stencil, float, int, int]]:
    obstacles, shape, motion = query.scene.obstacles, query.scene.shape, query.scene.space.motion
    if _faces_a_gap(query):
        for sign in ends:
            yield neighbour_stencil(GAP_SIDE, 1), sign, GAP_WINDOW, GAP_BATCHES
    if motion.kind == DUBINS:
        stack = np.empty((LONG_DRIVE + 1, 4))
        signs = [
            sign
            for sign, end in ends.items()
            if not _can_drive_far(obstacles, shape, motion.turning, end.pose, sign, stack)
        ]
        for sectors, batches in CAR_ATTEMPTS:
            for sign in signs:
                yield (
                    dubins_stencil(motion.turning, 2 * shape.inradius + 0.8, sectors),
                    sign,
                    CAR_WINDOW,
                    batches,
                )
    for fineness, batches in FOOTPRINT_ATTEMPTS if shape.circumradius else ():
        side = shape.inradius / fineness
        stencil = neighbour_stencil(side, min(math.ceil(math.tau * shape.circumradius / side), 256))
        for sign in ends:
            yield stencil, sign, FOOTPRINT_WINDOW, batches


def _ends(query: Query, goal: GoalRegion) -> dict[float, GoalRegion]:
    """Return both ends by their signs, each with a yaw."""
    start = (*query.start[:2], 0.0) if math.isnan(query.start[2]) else query.start
    if math.isnan(goal.pose[2]):
        goal = GoalRegion((*goal.pose[:2], 0.0), goal.tolerance, math.pi)
    return {1.0: GoalRegion(start), -1.0: goal}


def _radius_about_origin(scene: Scene) -> float | None:
    """Return the radius of a disc about the origin that lies inside the robot, if there is one."""
    discs = inner_discs(scene.robot, scene.world.resolution).tolist()
    radius = max(radius - math.hypot(x, y) for x, y, radius in discs)
    return radius if radius > 0 or not scene.shape.circumradius else None


@kernel
def _can_drive_far(
    obstacles: Obstacles,
    shape: Shape,
    turning: float,
    pose: Pose,
    sign: float,
    stack: NDArray[np.float64],
) -> bool:
    """Search depth first for a long drive. A row of `stack` is a pose and the moves tried from it."""
    depth, distance = 0, 0.5 * sign * turning
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = pose[0], pose[1], pose[2], 0.0
    for _ in range(DRIVE_TRIES):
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
            if depth == LONG_DRIVE:
                return True
            stack[depth, 0], stack[depth, 1], stack[depth, 2] = advance(pose, distance, turn)
            stack[depth, 3] = 0.0
    return False
