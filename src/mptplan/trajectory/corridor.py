"""The corridor round a path: how far each of a row of knots may move sideways, and how far it may turn.

It is estimated from the clearance field. That is enough to steer the smoothing, whose result is then checked.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import hot_kernel, large_routine, routine
from mptplan.geometry import polygon
from mptplan.robot import Robot
from mptplan.space.collision.clearance import Clearance, centre_clearance
from mptplan.trajectory.pieces import PieceArray, Record, pose_on
from mptplan.trajectory.spline import BODY_QUARTERS, Constraints, Knots, add_constraint
from mptplan.trajectory.timing import slowest_level

# An outline has a probe at each corner, and about this many in all, or one for every 2 cells if fewer.
EDGE_PROBES = 32
# The path's clearance at a knot is the least within this share of the curve's scale along it.
NEAR_SHARE = 0.55
# Smoothing aims to keep this share of the path's clearance, and at least this many cells beyond the margin.
AIMED_SHARE, LEAST_GAP = 0.95, 0.8
# The curve may be asked to draw away from a wall by this much for each cell from a fixed point.
DRAWING_AWAY = 0.1
# How far inside a bend a knot may go, as a share of the way to where its normal crosses its neighbour's.
TOWARDS_CROSSING = 0.7
# The corridor is soft, because the aims on its two sides may conflict. Breaches are in the curve's scale.
WALL_SOFTNESS = 5e-4


class Surroundings(NamedTuple):
    """Lengths are in cells."""

    clearance: Clearance
    # The levels of a speed mask, or an empty array.
    levels: NDArray[np.uint8]
    # Points of the outline in the robot's frame; for a disc, its centre and radius.
    probes: NDArray[np.float64]
    radius: float
    # Clearance beyond `preferred` is not worth keeping. Up to `margin`, all of it must be kept.
    preferred: float
    margin: float
    # Whether the yaw follows the curve, as it does for all but an omnidirectional base.
    is_steered: bool


@functools.lru_cache(maxsize=16)
def probes_of(robot: Robot, resolution: float) -> NDArray[np.float64]:
    if robot.footprint is None:
        return np.zeros((1, 2))
    corners = np.array(robot.footprint) / resolution
    return polygon.outline_points(corners, max(2.0, polygon.perimeter(corners) / EDGE_PROBES))


@hot_kernel
def place_knots(path: PieceArray, knots: Knots) -> None:
    """Give each knot the path's pose at its distance along it."""
    index, before = 0, 0.0
    for knot in knots:
        while index + 1 < len(path):
            after = before + path[index]["extent"] * abs(path[index]["gear"])
            if after >= knot["along"]:
                break
            index, before = index + 1, after
        piece = path[index]
        along = (knot["along"] - before) * abs(piece["gear"])
        knot["x"], knot["y"], knot["yaw"] = pose_on(piece, along)
        knot["travel"] = piece["course"] + piece["curvature"] * along


@hot_kernel
def write_corridor(
    around: Surroundings, knots: Knots, scale: float, widest: float, constraints: Constraints
) -> int:
    """Measure the clearance near each knot, write the constraints that keep most of it, and count them.

    No knot moves by more than `widest`. A footprint is held by its nearest probe at each side of each end.
    """
    for knot in knots:
        _find_nearest_probes(around, knot)
    count, is_disc = 0, len(around.probes) == 1
    for index in range(len(knots)):
        knot = knots[index]
        knot["clearance"] = _least_near(knots, index, NEAR_SHARE * scale)
        if knot["pinned"]:
            continue
        aim = max(AIMED_SHARE * min(knot["clearance"], around.preferred), around.margin + LEAST_GAP)
        aim = min(aim + knot["caution"], knot["room"] + DRAWING_AWAY * knot["freedom"])
        cos, sin = math.cos(knot["yaw"]), math.sin(knot["yaw"])
        normal_x, normal_y = -math.sin(knot["course"]), math.cos(knot["course"])
        for quarter in range(2 if is_disc else BODY_QUARTERS):
            side, probe = 1.0 - 2.0 * (quarter % 2), knot["probes"][quarter]
            outwards = side * normal_x, side * normal_y
            x, y = _turned(around.probes, probe, cos, sin)
            leeway = math.inf
            if is_disc or knot["rooms"][quarter] < aim + 2.0 * widest:
                leeway = _leeway(
                    around, knot["x"] + x, knot["y"] + y, outwards, aim, (2.0 - is_disc) * widest
                )
            if quarter < 2:
                most = min(_before_crossing(knots, index, side), _before_zone(around, knot, outwards, widest))
                most = min(most, widest, leeway if is_disc else widest)
                weights = side / scale, 0.0, 0.0
                count = add_constraint(constraints, count, index, weights, most / scale, WALL_SOFTNESS)
            if leeway < math.inf and not is_disc:
                # Turning the body by an angle moves the probe outwards by about `lever` times that angle.
                lever = (x * outwards[1] - y * outwards[0]) * around.is_steered
                weights = side / scale, lever / scale, 0.0
                bound = (leeway + lever * knot["travel"]) / scale
                count = add_constraint(constraints, count, index, weights, bound, WALL_SOFTNESS)
    return count


@routine
def _find_nearest_probes(around: Surroundings, knot: Record) -> None:
    cos, sin = math.cos(knot["yaw"]), math.sin(knot["yaw"])
    ahead_x, ahead_y = math.cos(knot["course"]), math.sin(knot["course"])
    knot["room"] = math.inf
    for quarter in range(BODY_QUARTERS):
        knot["rooms"][quarter] = math.inf
    for probe in range(len(around.probes)):
        x, y = _turned(around.probes, probe, cos, sin)
        gap = _gap(around, knot["x"] + x, knot["y"] + y)
        quarter = 2 * int(x * ahead_x + y * ahead_y < 0.0) + int(y * ahead_x < x * ahead_y)
        if gap < knot["rooms"][quarter]:
            knot["rooms"][quarter], knot["probes"][quarter], knot["room"] = gap, probe, min(knot["room"], gap)


@routine
def _turned(probes: NDArray[np.float64], probe: int, cos: float, sin: float) -> tuple[float, float]:
    x, y = probes[probe, 0], probes[probe, 1]
    return cos * x - sin * y, sin * x + cos * y


@routine
def _least_near(knots: Knots, index: int, reach: float) -> float:
    least = math.inf
    for step in (-1, 1):
        other = index
        while 0 <= other < len(knots) and abs(knots[other]["along"] - knots[index]["along"]) <= reach:
            least, other = min(least, knots[other]["room"]), other + step
    return least


@routine
def _gap(around: Surroundings, x: float, y: float) -> float:
    return _distance_at(around.clearance, x, y) - around.radius


@large_routine
def _distance_at(clearance: Clearance, x: float, y: float) -> float:
    """Interpolate the clearance field. A blocked cell's centre is half a cell inside its edge."""
    left, bottom, total = math.floor(x - 0.5) + 0.5, math.floor(y - 0.5) + 0.5, 0.0
    for corner in range(4):
        centre_x, centre_y = left + corner % 2, bottom + corner // 2
        value = centre_clearance(clearance, centre_x, centre_y)
        total += (1.0 - abs(x - centre_x)) * (1.0 - abs(y - centre_y)) * (value if value > 0.0 else -0.5)
    return total


@routine
def _leeway(
    around: Surroundings, x: float, y: float, direction: tuple[float, float], aim: float, farthest: float
) -> float:
    """Return how far a probe can move before its clearance falls to `aim`: below 0 if it should move back."""
    moved, spare = 0.0, _gap(around, x, y) - aim
    while moved < farthest:
        step = max(spare, 0.7)
        next_spare = _gap(around, x + (moved + step) * direction[0], y + (moved + step) * direction[1]) - aim
        if next_spare < min(spare - 0.1 * step, 0.0):
            return moved + (step * spare / (spare - next_spare) if spare > 0.0 else spare)
        moved, spare = moved + step, next_spare
    return math.inf


@routine
def _before_crossing(knots: Knots, index: int, side: float) -> float:
    before, knot, after = knots[index - 1], knots[index], knots[index + 1]
    bend = side * (after["course"] - before["course"])
    dx, dy = after["x"] - before["x"], after["y"] - before["y"]
    ahead = dx * math.cos(knot["course"]) + dy * math.sin(knot["course"])
    return float(TOWARDS_CROSSING * ahead / bend) if bend > 0.0 else math.inf


@routine
def _before_zone(
    around: Surroundings, knot: Record, direction: tuple[float, float], farthest: float
) -> float:
    """Return how far a knot can move and stay well clear of any speed limit lower than its own."""
    moved, own = 0.0, 0
    while around.levels.size and moved < farthest + 2.0:
        x, y = knot["x"] + moved * direction[0], knot["y"] + moved * direction[1]
        level = slowest_level(around.levels, x, y, 0.0)
        if moved == 0.0:
            own = level
        elif level > own:
            return max(moved - 2.5, -DRAWING_AWAY * float(knot["freedom"]))
        moved += 0.5
    return math.inf
