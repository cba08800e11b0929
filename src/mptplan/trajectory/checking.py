"""The exact check of a smoothed curve, which must be free and keep most of the path's clearance.

The planner's own collision check takes arcs. So the curve is checked as a chain of short arcs, with the robot
grown by a bound on how far any point of it strays between the two.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import hot_kernel
from mptplan.geometry.segments import ALONG_HEADING, COLUMNS, Path, append_segment, follow
from mptplan.space.collision.shape import grown
from mptplan.space.state_space import Space, least_clearance, path_is_free
from mptplan.trajectory.corridor import Surroundings
from mptplan.trajectory.pieces import Piece, PieceArray, as_array, parts_between, pose_on
from mptplan.trajectory.spline import Knots

# The share of the path's clearance that the curve must keep.
KEPT_SHARE = 0.8
# Clearances are rounded down to powers of this, so that long stretches can be checked at once.
CLEARANCE_STEP = 0.8
# A smaller clearance than this many cells is not worth keeping, unless it is a margin.
SLIGHT_CLEARANCE = 0.5
# The arcs may stray by this many cells, plus a share of the clearance that is checked.
LEAST_STRAY, STRAY_SHARE = 0.03, 0.04
MOST_ARCS = 16


def too_near(
    space: Space, around: Surroundings, path: Sequence[Piece], curve: PieceArray, knots: Knots
) -> Iterator[int]:
    """Yield the clothoids that come nearer to an obstacle than they may. `path` is what they replace."""
    estimates = np.minimum(knots["clearance"][:-1], knots["clearance"][1:]).clip(1e-3, around.preferred)
    levels = np.ceil(np.log(estimates / around.preferred) / math.log(CLEARANCE_STEP))
    firsts = [0, *(np.flatnonzero(np.diff(levels)) + 1).tolist()]
    doubtful = list(zip(firsts, [*firsts[1:], len(curve)], strict=True))
    while doubtful:
        first, stop = doubtful.pop()
        gap = max(_share_to_keep(around.preferred * CLEARANCE_STEP ** levels[first]), around.margin)
        if _keeps_gap(space, around, curve[first:stop], gap):
            continue
        if stop - first > 1:
            doubtful += (first, (first + stop) // 2), ((first + stop) // 2, stop)
            continue
        # The path itself may be nearer than was estimated, or inside the margin.
        if gap and _keeps_gap(space, around, curve[first:stop], 0.0):
            near = as_array(list(parts_between(path, knots["along"][first], knots["along"][stop])))
            own = least_clearance(space, _as_arcs(around, near, space.shape.circumradius, 1.0)[0])
            needed = max(_share_to_keep(min(own, estimates[first])), min(own, around.margin))
            if needed < gap and _keeps_gap(space, around, curve[first:stop], needed):
                continue
        yield first


def _share_to_keep(clearance: float) -> float:
    return KEPT_SHARE * clearance if clearance >= SLIGHT_CLEARANCE else 0.0


def _keeps_gap(space: Space, around: Surroundings, curve: PieceArray, gap: float) -> bool:
    arcs, stray = _as_arcs(around, curve, space.shape.circumradius, LEAST_STRAY + STRAY_SHARE * gap)
    return path_is_free(space._replace(shape=grown(space.shape, gap + stray)), arcs)


def _as_arcs(around: Surroundings, curve: PieceArray, reach: float, tolerance: float) -> tuple[Path, float]:
    arcs = np.empty((MOST_ARCS * len(curve), COLUMNS))
    count, stray = _write_arcs(curve, around.is_steered, reach, tolerance, arcs)
    return arcs[:count], stray


@hot_kernel
def _write_arcs(
    curve: PieceArray, is_steered: bool, reach: float, tolerance: float, arcs: NDArray[np.float64]
) -> tuple[int, float]:
    """Write an unbroken chain of segments along a curve. Return their count, and how far the robot strays.

    Over a length h, a yaw whose rate changes at c is within c h² / 8 of its even change. That moves the
    outline by `reach` times as much, and takes the origin at most c h³ / 12 off an arc. An omnidirectional
    base is checked along chords, which are within k h² / 8 of a curve whose curvature is at most k.
    """
    count, worst, pose = 0, 0.0, pose_on(curve[0], 0.0)
    for piece in curve:
        extent, change = piece["extent"], abs(piece["turning_change"])
        bend = max(abs(piece["curvature"]), abs(piece["curvature"] + piece["sharpness"] * extent))
        stray = (
            extent * extent * (change * reach / 8.0 + (change * extent / 12.0 if is_steered else bend / 8.0))
        )
        parts = min(1 + int(math.sqrt(stray / tolerance)), MOST_ARCS)
        drift = 0.0
        for part in range(1, parts + 1):
            x, y, yaw = pose_on(piece, extent * part / parts)
            move = piece["gear"] * extent / parts, yaw - pose[2], ALONG_HEADING
            if not is_steered:
                dx, dy = x - pose[0], y - pose[1]
                move = math.sqrt(dx * dx + dy * dy), yaw - pose[2], math.atan2(dy, dx)
            count, pose = append_segment(arcs, count, pose, move), follow(pose, move)
            worst = max(worst, drift + stray / parts**2)
            drift = math.sqrt((x - pose[0]) ** 2 + (y - pose[1]) ** 2)
            worst = max(worst, drift + stray / parts**2)
    return count, worst
