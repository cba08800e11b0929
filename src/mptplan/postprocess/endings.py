"""Ending a path elsewhere within the goal's tolerances, to spare a loop, a cusp or a turn on the spot."""

import math

import numpy as np

from mptplan._runtime.jit import hot_kernel, routine
from mptplan.geometry.segments import COLUMNS, DISTANCE, Path, Pose, advance
from mptplan.postprocess.drafts import (
    CHUNK,
    NO_VIA,
    Drafts,
    bend_scale,
    draft,
    drafts_of,
    gears_round,
    keep_draft,
    pose_at,
    price_path,
    splice,
    walk,
)
from mptplan.space.collision.sweep import pose_is_free
from mptplan.space.cost import first_gear
from mptplan.space.goal_region import GoalRegion, allows_yaw, distance_to, yaw_error
from mptplan.space.state_space import Space

# How far before the end a new ending may begin, in sizes of a typical manoeuvre.
ENDING_SPANS = (0.5, 1.0, 2.0, 4.0, 7.0, 11.0, 20.0)
# The points on the edge of the goal region that are tried besides its centre.
RIM_POINTS = 8


def end_within_tolerance(space: Space, path: Path, goal: GoalRegion, gear: float) -> Path | None:
    """Return a path with a simpler ending, or None if there is none."""
    if not len(path):
        return None
    first = max(len(path) - CHUNK, 0)
    with drafts_of(path[first:], (first_gear(path, first - 1, -1, -1, gear), 0.0)) as drafts:
        count = _end_sooner(space, drafts, len(path) - first, goal)
        return np.vstack([path[:first], drafts.path[:count, :COLUMNS]]) if count >= 0 else None


@hot_kernel
def _end_sooner(space: Space, drafts: Drafts, count: int, goal: GoalRegion) -> int:
    """Return the new count, or -1. Of endings that spare as much, the one nearest the goal wins."""
    path, scale = drafts.path, bend_scale(space)
    price_path(space, path, count)
    best, best_places, best_size = -math.inf, (0.0, 0.0), -1
    for span in ENDING_SPANS:
        places = walk(path, count, scale, float(count), -span * scale), float(count)
        start, low = pose_at(path, count, places[0]), int(places[0])
        gear = gears_round(drafts, count, low, count)[0]
        stops, length = _stops_and_length(path, low, count, gear)
        for candidate in range(
            1 + 3 * (1 + RIM_POINTS) if pose_is_free(space.obstacles, space.shape, start) else 0
        ):
            gain, size = draft(
                space,
                space.motion,
                drafts,
                count,
                places,
                NO_VIA,
                _candidate(goal, start, candidate, scale),
                max(best, 0.0),
            )
            if size < 0:
                continue
            end = pose_at(drafts.draft, size, float(size)) if size else start
            new_stops, new_length = _stops_and_length(drafts.draft, 0, size, gear)
            spares = new_stops < stops or length - new_length > 2.0 * goal.tolerance + 2.0 * scale
            miss = distance_to(goal, end) + space.motion.turning * abs(yaw_error(goal, end[2]))
            is_inside = distance_to(goal, end) <= goal.tolerance + 1e-9 and allows_yaw(goal, end[2])
            if spares and is_inside and gain - 4.0 * miss > best:
                best, best_places, best_size = gain - 4.0 * miss, places, size
                keep_draft(drafts, size)
        if places[0] == 0.0:
            break
    return splice(path, count, best_places, drafts.kept, best_size) if best_size >= 0 else -1


@routine
def _candidate(goal: GoalRegion, start: Pose, number: int, scale: float) -> Pose:
    """Return the pose straight ahead that is nearest the goal, or else a point of the region with a yaw."""
    x, y, yaw = goal.pose
    if number == 0:
        return advance(start, (x - start[0]) * math.cos(start[2]) + (y - start[1]) * math.sin(start[2]), 0.0)
    point, turn = divmod(number - 1, 3)
    offset, angle = min(0.99 * goal.tolerance, 4.0 * scale) * (point > 0), math.tau * point / RIM_POINTS
    yaw = math.nan if turn == 0 else yaw + min(0.99 * goal.yaw_tolerance, math.pi) * (3 - 2 * turn)
    return x + offset * math.cos(angle), y + offset * math.sin(angle), yaw


@routine
def _stops_and_length(path: Path, first: int, stop: int, gear: float) -> tuple[int, float]:
    """Return the number of cusps and turns on the spot in some segments, and their length."""
    stops, length = 0, 0.0
    for index in range(first, stop):
        distance = path[index, DISTANCE]
        stops += distance == 0.0 or distance * gear < 0.0
        gear, length = distance or gear, length + abs(distance)
    return stops, length
