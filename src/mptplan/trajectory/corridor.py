"""The corridor round a path: how far each of a row of knots may move sideways, and how far it may turn.

It is estimated from the clearance field. That is enough to steer the smoothing, whose result is then checked.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import hot_kernel, large_routine, routine
from mptplan.robot import Robot
from mptplan.space.collision.clearance import Clearance, centre_clearance
from mptplan.trajectory.pieces import Pieces, Record, pose_on
from mptplan.trajectory.spline import Constraints, Knots, add_constraint
from mptplan.trajectory.timing import slowest_level

# An outline has a probe at each corner, and about this many more along its edges, at least 2 cells apart.
EDGE_PROBES = 32
# Smoothing aims to keep this share of the path's clearance, and at least this many cells beyond the margin.
AIMED_SHARE, LEAST_GAP = 0.95, 0.8
# The curve may be asked to draw away from a wall by this much for each cell from a fixed point.
DRAWING_AWAY = 0.1
# How far inside a bend a knot may go, as a share of the way to where its normal crosses its neighbour's.
TOWARDS_CROSSING = 0.7
# A breach of the corridor by the curve's whole scale costs the inverse of this.
WALL_SOFTNESS = 2e-5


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
    corners = np.array([*robot.footprint, robot.footprint[0]]) / resolution
    along = np.r_[0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()]
    marks = np.union1d(along[:-1], np.arange(0, along[-1], max(2.0, along[-1] / EDGE_PROBES)))
    return np.column_stack([np.interp(marks, along, side) for side in corners.T])


@hot_kernel
def place_knots(path: Pieces, knots: Knots) -> None:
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
    """Measure each knot's clearance, write the constraints that keep most of it, and return their count.

    No knot moves by more than `widest`. A footprint is held by its nearest probe at each side of each end.
    """
    count = 0
    for index in range(len(knots)):
        knot = knots[index]
        cos, sin = math.cos(knot["yaw"]), math.sin(knot["yaw"])
        normal = -math.sin(knot["course"]), math.cos(knot["course"])
        nearest = _nearest_probes(around, knot, cos, sin)
        gap = min(nearest[0][0], nearest[1][0], nearest[2][0], nearest[3][0])
        knot["clearance"] = gap
        if knot["pinned"]:
            continue
        aim = max(AIMED_SHARE * min(gap, around.preferred), around.margin + LEAST_GAP) + knot["caution"]
        aim = min(aim, gap + DRAWING_AWAY * knot["freedom"])
        for quarter in range(4):
            side, (room, probe) = 1.0 - 2.0 * (quarter % 2), nearest[quarter]
            outwards = side * normal[0], side * normal[1]
            x, y = around.probes[probe, 0], around.probes[probe, 1]
            x, y = cos * x - sin * y, sin * x + cos * y
            leeway = math.inf
            if room < aim + 2.0 * widest:
                leeway = _leeway(around, knot["x"] + x, knot["y"] + y, outwards, aim, 2.0 * widest)
            if quarter < 2:
                most = min(
                    widest, _before_crossing(knots, index, side), _before_zone(around, knot, outwards, widest)
                )
                if len(around.probes) == 1:
                    most, leeway = min(most, leeway), math.inf
                count = add_constraint(
                    constraints, count, index, (side / scale, 0.0, 0.0), most / scale, WALL_SOFTNESS
                )
            if leeway < math.inf and len(around.probes) > 1:
                # Turning the body by an angle moves the probe outwards by about `lever` times that angle.
                lever = (x * outwards[1] - y * outwards[0]) * around.is_steered
                weights = side / scale, lever / scale, 0.0
                bound = (leeway + lever * knot["travel"]) / scale
                count = add_constraint(constraints, count, index, weights, bound, WALL_SOFTNESS)
    return count


Nearest = tuple[float, int]


@routine
def _nearest_probes(
    around: Surroundings, knot: Record, cos: float, sin: float
) -> tuple[Nearest, Nearest, Nearest, Nearest]:
    """Return the least clearance and its probe at the front left, front right, rear left and rear right."""
    front_left = front_right = rear_left = rear_right = (math.inf, 0)
    if len(around.probes) == 1:
        centre = _gap(around, knot["x"], knot["y"]), 0
        return centre, centre, rear_left, rear_right
    ahead_x, ahead_y = math.cos(knot["course"]), math.sin(knot["course"])
    for probe in range(len(around.probes)):
        x, y = around.probes[probe, 0], around.probes[probe, 1]
        x, y = cos * x - sin * y, sin * x + cos * y
        gap = _gap(around, knot["x"] + x, knot["y"] + y)
        is_front, is_left = x * ahead_x + y * ahead_y > 0.0, y * ahead_x - x * ahead_y > 0.0
        if is_front & is_left & (gap < front_left[0]):
            front_left = gap, probe
        elif is_front & (not is_left) & (gap < front_right[0]):
            front_right = gap, probe
        elif (not is_front) & is_left & (gap < rear_left[0]):
            rear_left = gap, probe
        elif (not is_front) & (not is_left) & (gap < rear_right[0]):
            rear_right = gap, probe
    return front_left, front_right, rear_left, rear_right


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
