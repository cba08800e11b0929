"""Planning the two legs at a stop together: the heading and the gear there that suit both."""

import math

import numpy as np

from mptplan._runtime.jit import hot_kernel
from mptplan.geometry.segments import COLUMNS, YAW, Path, X, Y, end_of
from mptplan.postprocess.drafts import (
    CHUNK,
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
from mptplan.space.collision.sweep import pose_is_free
from mptplan.space.cost import Gears, first_gear
from mptplan.space.motion import REEDS_SHEPP
from mptplan.space.state_space import Space

# The headings that are tried at first, and the halvings of their spacing that follow round the best.
PASSING_HEADINGS, PASSING_REFINEMENTS = 16, 7
# How far before and after the stop the new way may begin and end, in sizes of a typical manoeuvre.
PASSING_SPANS = (1.5, 4.0, 9.0, 20.0)


def pass_through_stop(
    space: Space, arriving: Path, leaving: Path, yaws: tuple[float, float], gears: Gears
) -> tuple[Path, Path] | None:
    """Return two cheaper legs, if there are any, that meet at the same position with a yaw in a range."""
    if not (len(arriving) and len(leaving)):
        return None
    first, stop = max(len(arriving) - CHUNK // 2, 0), min(len(leaving), CHUNK // 2)
    gears = (
        first_gear(arriving, first - 1, -1, -1, gears[0]),
        first_gear(leaving, stop, len(leaving), 1, gears[1]),
    )
    chunk, (x, y, _) = np.vstack([arriving[first:], leaving[:stop]]), end_of(arriving)
    with drafts_of(chunk, gears) as drafts:
        count, joint = _pass_through(space, drafts, len(chunk), len(arriving) - first, (x, y), yaws)
        if joint < 0:
            return None
        path = drafts.path[:count, :COLUMNS]
        return np.vstack([arriving[:first], path[:joint]]), np.vstack([path[joint:], leaving[stop:]])


@hot_kernel
def _pass_through(
    space: Space, drafts: Drafts, count: int, joint: int, stop: tuple[float, float], yaws: tuple[float, float]
) -> tuple[int, int]:
    """Return the new count and the first segment after the stop, which is -1 if nothing is gained."""
    path, scale, spacing = drafts.path, bend_scale(space), (yaws[1] - yaws[0]) / PASSING_HEADINGS
    price_path(space, path, count)
    best, best_places, best_yaw, best_size = 0.01 * scale, (0.0, 0.0), yaws[0], -1
    for attempt in range(PASSING_HEADINGS + 1 + 2 * PASSING_REFINEMENTS if spacing else 1):
        yaw, refinement = yaws[0] + attempt * spacing, attempt - PASSING_HEADINGS - 1
        if refinement >= 0:
            centre = best_yaw if best_size >= 0 else path[joint, YAW]
            yaw = centre + (1 - 2 * (refinement % 2)) * spacing * 0.5 ** (1 + refinement // 2)
            if not yaws[0] <= yaw <= yaws[1] and yaws[1] - yaws[0] < math.tau:
                continue
        for span in PASSING_SPANS:
            places = (
                walk(path, count, scale, float(joint), -span * scale),
                walk(path, count, scale, float(joint), span * scale),
            )
            for gear in range(2 if space.motion.kind == REEDS_SHEPP else 1):
                via = stop[0], stop[1], yaw, 1.0 - 2.0 * gear
                gain, size = draft(space, space.motion, drafts, count, places, via, SAME_END, best)
                # Next to an end, a path may lie inside the margin, where the check of a draft is not valid.
                if size >= 0 and pose_is_free(space.obstacles, space.shape, pose_at(path, count, places[0])):
                    best, best_places, best_yaw, best_size = gain, places, yaw, size
                    keep_draft(drafts, size)
            if places[0] == 0.0 and places[1] == count:
                break
    for row in range(best_size):
        if (
            drafts.kept[row, X] == stop[0]
            and drafts.kept[row, Y] == stop[1]
            and drafts.kept[row, YAW] == best_yaw
        ):
            return splice(path, count, best_places, drafts.kept, best_size), int(best_places[0]) + row
    return count, -1
