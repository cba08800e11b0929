"""Shortest forward-only curves (Dubins, 1957), from the origin along x, at unit turning radius.

The shortest length jumps by a full turn where an arc's angle passes through zero, and planners ask for
exactly those goals all the time. So a goal within `CURVE_TOLERANCE` of a simpler curve gets that curve.
"""

import math

from mptplan._runtime.jit import routine
from mptplan.geometry.segments import Curve

# How far a curve may end from its goal: far above rounding on a large map, far below any collision margin.
CURVE_TOLERANCE = 1e-10


@routine
def bearing(x: float, y: float) -> float:
    """Return a vector's direction in [-pi/2, 3 pi/2), in half the time that `atan2` takes."""
    if x == 0.0:
        return math.copysign(0.5 * math.pi, y)
    return math.atan(y / x) + (math.pi if x < 0.0 else 0.0)


@routine
def outer_tangent(x: float, y: float, yaw: float, cosine: float, sine: float) -> tuple[float, float]:
    """Return the heading and signed length of the line between two left circles that lie (x, y) apart.

    Rounding leaves a short line's direction vague, so the start's heading is preferred, then the goal's.
    """
    if abs(y) < CURVE_TOLERANCE:
        heading, line = 0.0, x
    elif abs(y * cosine - x * sine) < CURVE_TOLERANCE:
        heading, line = yaw, x * cosine + y * sine
    else:
        heading, line = bearing(x, y), math.sqrt(x * x + y * y)
    return heading, line if abs(line) > CURVE_TOLERANCE else 0.0


@routine
def inner_tangent(gap: float) -> float:
    """Return the length of the line that crosses between two circles whose centres lie `gap` apart."""
    return math.sqrt(gap * gap - 4.0) if gap > 2.0 + CURVE_TOLERANCE else 0.0


@routine
def _arc(angle: float) -> float:
    return angle - math.tau * math.floor(angle / math.tau)


@routine
def _last_arc(angle: float) -> float:
    # Only the last arc may be rounded away: a line would magnify the error of the first.
    arc = _arc(angle)
    return arc if CURVE_TOLERANCE < arc < math.tau - CURVE_TOLERANCE else 0.0


@routine
def dubins_curve(x: float, y: float, yaw: float) -> Curve:
    """Return the shortest curve to a pose."""
    cosine, sine = math.cos(yaw), math.sin(yaw)
    best = math.inf
    distances = turns = (0.0, 0.0, 0.0, 0.0, 0.0)
    side = math.copysign(1.0, y)
    # Three words start to the left. The other three are their mirror images.
    for _ in range(2):
        goal_yaw, goal_sine = side * yaw, side * sine
        apart_x, apart_y = x - goal_sine, side * y + cosine - 1.0
        heading, line = outer_tangent(apart_x, apart_y, goal_yaw, cosine, goal_sine)
        if line < 0.0:
            heading, line = heading + math.pi, -line
        first, last = _arc(heading), _last_arc(goal_yaw - heading)
        if first + line + last < best - CURVE_TOLERANCE:
            best = first + line + last
            distances, turns = (first, line, last, 0.0, 0.0), (side * first, 0.0, side * last, 0.0, 0.0)

        if line < 4.0 and best > math.pi:
            middle = math.pi + 2.0 * math.acos(0.25 * line)
            first = _arc(heading + 0.5 * middle)
            last = _last_arc(goal_yaw - first + middle)
            if first + middle + last < best - CURVE_TOLERANCE:
                best = first + middle + last
                distances = (first, middle, last, 0.0, 0.0)
                turns = (side * first, -side * middle, side * last, 0.0, 0.0)

        apart_x, apart_y = x + goal_sine, side * y - cosine - 1.0
        gap = math.sqrt(apart_x * apart_x + apart_y * apart_y)
        line = inner_tangent(gap)
        if gap > 2.0 - CURVE_TOLERANCE and line < best:
            first = _arc(bearing(apart_x * line - 2.0 * apart_y, apart_y * line + 2.0 * apart_x))
            last = _last_arc(first - goal_yaw)
            if first + line + last < best - CURVE_TOLERANCE:
                best = first + line + last
                distances, turns = (first, line, last, 0.0, 0.0), (side * first, 0.0, -side * last, 0.0, 0.0)
        side = -side
    return distances, turns


@routine
def dubins_to_point(x: float, y: float) -> Curve:
    """Return the shortest curve to a point, with any final heading (Bui and Boissonnat, 1994)."""
    side, y = math.copysign(1.0, y), abs(y)
    if y < CURVE_TOLERANCE and x > -CURVE_TOLERANCE:
        return (max(x, 0.0), 0.0, 0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 0.0, 0.0)
    line_squared = x * x + y * (y - 2.0)
    if line_squared > -CURVE_TOLERANCE:
        line = math.sqrt(line_squared) if line_squared > CURVE_TOLERANCE else 0.0
        first = _arc(bearing(x * line - y + 1.0, (y - 1.0) * line + x))
        return (first, line, 0.0, 0.0, 0.0), (side * first, 0.0, 0.0, 0.0, 0.0)
    # The point is inside the turning circle, so swing away from it first.
    reach = math.sqrt(x * x + (y + 1.0) * (y + 1.0))
    first = bearing(y + 1.0, x) + math.acos(min((reach * reach + 3.0) / (4.0 * reach), 1.0))
    last = _arc(first + bearing(2.0 * math.cos(first) - 1.0 - y, x - 2.0 * math.sin(first)))
    return (first, last, 0.0, 0.0, 0.0), (-side * first, side * last, 0.0, 0.0, 0.0)
