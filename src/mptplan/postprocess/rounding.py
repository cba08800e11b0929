"""Rounding the corners between lines.

A tight path touches obstacles on the inside of each corner, where a fillet would go. So the corner stays
put, takes the heading halfway between its lines, and the lines bow outwards to meet it.
"""

import itertools
from collections.abc import Callable

import numpy as np

from mptplan.geometry.sampling import merge_segments
from mptplan.geometry.segments import (
    ALONG_HEADING,
    COURSE,
    DISTANCE,
    TURN,
    YAW,
    Path,
    Pose,
    end_of,
    wrap_angle,
)
from mptplan.space.collision.sweep import pose_is_free
from mptplan.space.motion import DIFFERENTIAL, DUBINS, Motion
from mptplan.space.state_space import Space, path_through

RADIUS_HALVINGS = 7
# A curve that is longer than this, against its line, has a loop in it.
LONGEST_BOW = 1.25
# A sharper corner is a turn round, which is left to be made on the spot.
SHARPEST = 2.4


def round_corners(
    space: Space, legs: list[Path], sharp: list[bool], radius: float, is_over: Callable[[], bool]
) -> list[Path]:
    """Return legs whose corners are arcs of up to `radius`, wherever such arcs are free and time allows.

    The corner at the end of a leg is rounded too, unless that leg is `sharp`.
    """
    merged = [merge_segments(leg) for leg in legs]
    path, owners = np.vstack(merged), np.repeat(np.arange(len(legs)), [len(leg) for leg in merged])
    # What takes the place of each segment.
    parts = [path[row : row + 1] for row in range(len(path))]
    lines, before = np.flatnonzero((path[:, DISTANCE] > 0) & (path[:, TURN] == 0)).tolist(), 0.0
    for line, following in itertools.zip_longest(lines, lines[1:]):
        is_last = following is None or is_over()
        after = (
            0.0
            if is_last or any(sharp[owners[line] : owners[following]])
            else _bend(path, line, following) / 2
        )
        if before or after:
            parts[line] = _bowed(space, parts[line], before, after, radius)
        for turn in range(line + 1, following if after else 0):
            parts[turn] = path[:0]
        if is_last:
            break
        before = after
    firsts = np.searchsorted(owners, np.arange(len(legs) + 1)).tolist()
    return [np.vstack([path[:0], *parts[first:stop]]) for first, stop in itertools.pairwise(firsts)]


def _bend(path: Path, line: int, following: int) -> float:
    """Return the angle between two lines, or 0 if their corner is to be left as it is."""
    bend, between = wrap_angle(path[following, YAW] - path[line, YAW]), path[line + 1 : following]
    # Only a turn on the spot that goes the short way round is known to pass the halfway heading.
    is_short = np.abs(between[:, TURN]).sum() < abs(bend) + 1e-9
    return bend if is_short and abs(bend) < SHARPEST and not between[:, DISTANCE].any() else 0.0


def _bowed(space: Space, line: Path, before: float, after: float, radius: float) -> Path:
    """Return a line as the roundest free curve between turned ends, or else as it is."""
    (x, y, yaw), end = line[0, :DISTANCE].tolist(), end_of(line)
    ends: list[Pose] = [(x, y, yaw - before), (end[0], end[1], yaw + after)]
    for halving in range(RADIUS_HALVINGS):
        curve = path_through(
            space._replace(motion=Motion(DUBINS, radius / 2**halving, 0.0, 0.0)), np.array(ends)
        )
        is_short = curve is not None and curve[:, DISTANCE].sum() <= LONGEST_BOW * line[0, DISTANCE]
        # Next to an end, a path may lie inside the margin, where the check of a curve is not valid.
        if curve is not None and is_short and pose_is_free(space.obstacles, space.shape, ends[0]):
            return curve
    if space.motion.kind != DIFFERENTIAL:
        return line
    turned = np.vstack([(*ends[0], 0.0, before, ALONG_HEADING), line, (*end, 0.0, after, ALONG_HEADING)])
    return turned[turned[:, DISTANCE:COURSE].any(axis=1)]
