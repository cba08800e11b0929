"""Running the proofs beside a planner, so that they cost a query that has a path next to nothing.

They look at obstacles only: that a guide's region is closed proves nothing.
"""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import kernel
from mptplan.feasibility.contact import inner_discs
from mptplan.feasibility.forward_set import trumpet_depth
from mptplan.feasibility.reachability import End, is_enclosed
from mptplan.feasibility.stencils import Stencil, dubins_stencil, neighbour_stencil
from mptplan.geometry.segments import Pose, advance
from mptplan.planners.task import Steps, Task
from mptplan.space.collision.disc import Obstacles
from mptplan.space.collision.shape import Shape
from mptplan.space.collision.sweep import segment_is_free
from mptplan.space.motion import DUBINS

# By an end's `direction`.
MESSAGES = {
    1.0: "the start is boxed in: the robot has no room to turn or pass on any way from it to the goal",
    -1.0: "the goal is boxed in: the robot has no room to turn or pass on any way to it from the start",
}
# The pauses that a planner gets to find a path before floods take turns with it.
HEAD_START = 12
# Ever finer floods for a forward-only car: sectors of heading, and batches of work.
CAR_FLOODS = ((48, 100), (96, 300), (192, 1500))
CAR_WINDOW = 1024
# The same for a footprint, by boxes to the radius of the largest disc inside it.
FOOTPRINT_FLOODS = ((5, 500), (12, 3000))
FOOTPRINT_WINDOW = 512
# The flood that ignores headings, for a disc before a gap that the roadmap can neither pass nor rule out.
GAP_SIDE, GAP_WINDOW, GAP_BATCHES = 0.125, 4096, 500
# A car that can drive this many half radii is not worth flooding from.
ROAMING_MOVES, ROAMING_TRIES = 40, 3000


def prove_at_once(task: Task) -> bool:
    """Set `task.proof`, and return True, if a forward-only car has an obstacle right before an end."""
    space = task.space
    if space.motion.kind != DUBINS or (radius := _radius_about_origin(task)) is None:
        return False
    apart = math.dist(task.query.start[:2], task.wish[:2]) - task.tolerance - 40 * space.shape.hairline
    for end in _ends(task):
        exact = not (end.tolerance or end.yaw_tolerance)
        if (
            exact
            and trumpet_depth(space.obstacles, radius, space.motion.turning, end.pose, end.direction) < apart
        ):
            task.proof = MESSAGES[end.direction]
            return True
    return False


def with_proofs(task: Task, search: Steps) -> Steps:
    """Run a search and, while it has no path, the floods in turn with it. A proof ends both."""
    if task.space.motion.kind == DUBINS or task.space.shape.swing or _faces_a_gap(task):
        return _take_turns(task, search)
    return search


def _faces_a_gap(task: Task) -> bool:
    query = task.query
    return not (task.space.shape.swing or query.scene.roadmap.joins(query.start_entry, query.goal_entry))


def _take_turns(task: Task, search: Steps) -> Steps:
    yield from islice(search, HEAD_START)
    if task.path is None:
        for _ in floods(task):
            yield
            yield from islice(search, 1)
            if task.path is not None:
                break
    if task.proof is None:
        yield from search


def floods(task: Task) -> Steps:
    """Flood from each end in ever finer boxes, and set `task.proof` if one dries up."""
    scene, (start, goal) = task.query.scene, _ends(task)
    discs = inner_discs(scene.robot, scene.world.resolution)
    for stencil, source, window, batches in _attempts(task, start, goal):
        target = goal if source is start else start
        if (yield from is_enclosed(scene.obstacles, discs, stencil, source, target, window, batches)):
            task.proof = MESSAGES[source.direction]
            return
        yield


def _attempts(task: Task, start: End, goal: End) -> Iterator[tuple[Stencil, End, int, int]]:
    obstacles, shape, turning = task.space.obstacles, task.space.shape, task.space.motion.turning
    if _faces_a_gap(task):
        for end in (start, goal):
            yield neighbour_stencil(GAP_SIDE, 1), end, GAP_WINDOW, GAP_BATCHES
    if task.space.motion.kind == DUBINS:
        trail = np.empty((ROAMING_MOVES + 1, 4))
        ends = [
            end
            for end in (start, goal)
            if not _can_roam(obstacles, shape, turning, end.pose, end.direction, trail)
        ]
        for sectors, batches in CAR_FLOODS:
            for end in ends:
                yield dubins_stencil(turning, 2 * shape.core_radius + 0.8, sectors), end, CAR_WINDOW, batches
    for fineness, batches in FOOTPRINT_FLOODS if shape.swing else ():
        side = shape.core_radius / fineness
        stencil = neighbour_stencil(side, min(math.ceil(math.tau * shape.swing / side), 256))
        for end in (start, goal):
            yield stencil, end, FOOTPRINT_WINDOW, batches


def _ends(task: Task) -> tuple[End, End]:
    x, y, yaw = task.wish
    yaw, yaw_tolerance = (0.0, math.pi) if math.isnan(yaw) else (yaw, task.yaw_tolerance)
    start = task.query.start
    start = (*start[:2], 0.0) if math.isnan(start[2]) else start
    return End(start, 0.0, 0.0, 1.0), End((x, y, yaw), task.tolerance, yaw_tolerance, -1.0)


def _radius_about_origin(task: Task) -> float | None:
    """Return the radius of a disc about the origin that lies inside the robot, if there is one."""
    discs = inner_discs(task.query.scene.robot, task.query.scene.world.resolution).tolist()
    radius = max(radius - math.hypot(x, y) for x, y, radius in discs)
    return radius if radius > 0 or not task.space.shape.swing else None


@kernel
def _can_roam(
    obstacles: Obstacles,
    shape: Shape,
    turning: float,
    pose: Pose,
    direction: float,
    trail: NDArray[np.float64],
) -> bool:
    """Search depth first for a long drive. A row of `trail` is a pose and the moves tried from it."""
    depth, distance = 0, 0.5 * direction * turning
    trail[0, 0], trail[0, 1], trail[0, 2], trail[0, 3] = pose[0], pose[1], pose[2], 0.0
    for _ in range(ROAMING_TRIES):
        while trail[depth, 3] == 3.0:
            if depth == 0:
                return False
            depth -= 1
        pose, turn = (
            (trail[depth, 0], trail[depth, 1], trail[depth, 2]),
            (0.5, -0.5, 0.0)[int(trail[depth, 3])],
        )
        trail[depth, 3] += 1.0
        if segment_is_free(obstacles, shape, pose, distance, turn):
            depth += 1
            if depth == ROAMING_MOVES:
                return True
            trail[depth, 0], trail[depth, 1], trail[depth, 2] = advance(pose, distance, turn)
            trail[depth, 3] = 0.0
    return False
