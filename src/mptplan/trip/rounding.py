"""Rounding the corners between lines.

A tight path touches obstacles on the inside of each corner, where a fillet would go. So the corner stays
put, takes the heading halfway between its lines, and the lines bow outwards to meet it.
"""

import itertools

import numpy as np

from mptplan.motion.models import DIFFERENTIAL, DUBINS, Motion
from mptplan.motion.sampling import merge_segments
from mptplan.motion.segments import DISTANCE, TURN, YAW, Path, Pose, end_of, wrap_angle
from mptplan.search.task import path_through
from mptplan.space import Space

HALVINGS = 7
# A curve that is longer than this, against its line, has a loop in it.
LONGEST = 1.25
# A sharper corner is a turn round, which is left to be made on the spot.
SHARPEST = 2.4


def round_corners(space: Space, path: Path, radius: float) -> Path:
    """Return a path whose corners are arcs of up to `radius`, wherever such arcs are free."""
    path = merge_segments(path)
    lines = np.flatnonzero((path[:, DISTANCE] > 0) & (path[:, TURN] == 0)).tolist()
    bends = np.zeros((len(path), 2))
    replaced: set[int] = set()
    for line, following in itertools.pairwise(lines):
        bend = wrap_angle(path[following, YAW] - path[line, YAW])
        between = path[line + 1 : following]
        # Only a turn on the spot that goes the short way round is known to pass the halfway heading.
        is_short = np.abs(between[:, TURN]).sum() < abs(bend) + 1e-9
        if not between[:, DISTANCE].any() and is_short and abs(bend) < SHARPEST:
            bends[line, 1] = bends[following, 0] = bend / 2
            replaced.update(range(line + 1, following))
    parts = [
        _bowed(space, path[index : index + 1], bends[index, 0], bends[index, 1], radius)
        if bends[index].any()
        else path[index : index + 1]
        for index in range(len(path))
        if index not in replaced
    ]
    return np.vstack(parts) if parts else path


def _bowed(space: Space, line: Path, before: float, after: float, radius: float) -> Path:
    """Return a line as the roundest free curve between turned ends, or else as it is."""
    (x, y, yaw), end = line[0, :DISTANCE].tolist(), end_of(line)
    ends: list[Pose] = [(x, y, yaw - before), (end[0], end[1], yaw + after)]
    for halving in range(HALVINGS):
        curve = path_through(
            space._replace(motion=Motion(DUBINS, radius / 2**halving, 0.0, 0.0)), np.array(ends)
        )
        if curve is not None and curve[:, DISTANCE].sum() <= LONGEST * line[0, DISTANCE]:
            return curve
    if space.motion.kind != DIFFERENTIAL:
        return line
    turned = np.vstack([(*ends[0], 0.0, before), line, (*end, 0.0, after)])
    return turned[turned[:, DISTANCE:].any(axis=1)]
