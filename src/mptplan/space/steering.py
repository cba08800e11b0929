"""The steering function: the cheapest way between two poses on an open plane, for each motion model."""

import math

from mptplan._runtime.jit import large_routine, routine
from mptplan.geometry.segments import ALONG_HEADING, Curve, Path, Pose, advance, append_segment, wrap_angle
from mptplan.space.cost import Gears, curve_cost
from mptplan.space.dubins import dubins_curve, dubins_to_point
from mptplan.space.motion import DIFFERENTIAL, DUBINS, HOLONOMIC, OMNIDIRECTIONAL, Motion
from mptplan.space.reeds_shepp import NOWHERE, reeds_shepp_curve, reeds_shepp_to_point

# No edge has more segments than this.
EDGE_SEGMENTS = 5
# Rounding alone must not give a direction to drive in.
LEAST_MOTION = 1e-10
# A differential robot's ways between two poses. A pivot is a turn on the spot.
PIVOT_LINE_PIVOT, PIVOT_REVERSE_PIVOT, ARC_LINE_PIVOT, ARC_LINE_ARC, PIVOT_LINE_ARC = range(5)


@large_routine
def append_edge(motion: Motion, start: Pose, goal: Pose, gears: Gears, path: Path, count: int) -> int:
    """Write the cheapest edge after the first `count` segments. A goal yaw of NaN means any heading."""
    dx, dy = goal[0] - start[0], goal[1] - start[1]
    if motion.kind == HOLONOMIC:
        start = start[0], start[1], math.atan2(dy, dx)
        return append_segment(path, count, start, (math.hypot(dx, dy), 0.0, ALONG_HEADING))
    turn = wrap_angle(goal[2] - start[2]) if not math.isnan(goal[2]) else math.nan
    if motion.kind == OMNIDIRECTIONAL:
        length, turn = math.hypot(dx, dy), 0.0 if math.isnan(turn) else turn
        return append_segment(
            path, count, start, (length * (length > LEAST_MOTION), turn, math.atan2(dy, dx))
        )
    cos, sin = math.cos(start[2]), math.sin(start[2])
    x, y = cos * dx + sin * dy, cos * dy - sin * dx
    if motion.kind == DIFFERENTIAL:
        distances, turns = _differential_curve(motion, x, y, turn, gears)
    elif motion.kind == DUBINS:
        distances, turns = _forward_curve(x, y, turn, motion.turning)
    else:
        distances, turns = _reversing_curve(motion, x, y, turn, gears)
    for index in range(EDGE_SEGMENTS):
        distance, turn = distances[index], turns[index]
        if distance != 0.0 or turn != 0.0:
            count = append_segment(path, count, start, (distance, turn, ALONG_HEADING))
            start = advance(start, distance, turn)
    return count


@routine
def _scaled(curve: Curve, radius: float) -> Curve:
    a, b, c, d, e = curve[0]
    return (radius * a, radius * b, radius * c, radius * d, radius * e), curve[1]


@large_routine
def _forward_curve(x: float, y: float, turn: float, radius: float) -> Curve:
    x, y = x / radius, y / radius
    return _scaled(dubins_to_point(x, y) if math.isnan(turn) else dubins_curve(x, y, turn), radius)


@routine
def _reversing_curve(motion: Motion, x: float, y: float, turn: float, gears: Gears) -> Curve:
    x, y = x / motion.turning, y / motion.turning
    penalties = motion.reverse_penalty, motion.cusp_penalty / motion.turning, gears[0], gears[1]
    if math.isnan(turn):
        return _scaled(reeds_shepp_to_point(x, y, penalties), motion.turning)
    return _scaled(reeds_shepp_curve(x, y, turn, penalties), motion.turning)


@routine
def _differential_curve(motion: Motion, x: float, y: float, turn: float, gears: Gears) -> Curve:
    """Arcs only spare a stop, so they are tried only if the robot is under way at either end."""
    is_under_way = abs(gears[0]) == 1.0 or abs(gears[1]) == 1.0
    words = ARC_LINE_PIVOT
    if motion.arc_radius > 0.0 and is_under_way and abs(x) + abs(y) > LEAST_MOTION:
        words = ARC_LINE_ARC if math.isnan(turn) else PIVOT_LINE_ARC + 1
    best, cheapest = math.inf, (NOWHERE, NOWHERE)
    for word in range(words):
        curve = _differential_word(word, x, y, turn, motion.arc_radius)
        cost = curve_cost(motion, curve, gears)
        if cost < best:
            best, cheapest = cost, curve
    return cheapest


@routine
def _differential_word(word: int, x: float, y: float, turn: float, radius: float) -> Curve:
    if word < ARC_LINE_PIVOT:
        length = math.hypot(x, y)
        length, bearing = (length, math.atan2(y, x)) if length > LEAST_MOTION else (0.0, 0.0)
        distance, first = (length, bearing) if word == PIVOT_LINE_PIVOT else (-length, bearing + math.pi)
        return (0.0, distance, 0.0, 0.0, 0.0), (_pivot(first), 0.0, _pivot(turn - first), 0.0, 0.0)
    if word == ARC_LINE_ARC:
        return _forward_curve(x, y, turn, radius)
    if word == ARC_LINE_PIVOT:
        distances, turns = _forward_curve(x, y, math.nan, radius)
        return distances, (turns[0], turns[1], _pivot(turn - turns[0] - turns[1]), 0.0, 0.0)
    # This is the curve that leads from the goal back to the start's position, driven the other way.
    cos, sin = math.cos(turn), math.sin(turn)
    distances, turns = _forward_curve(cos * x + sin * y, cos * y - sin * x, math.nan, radius)
    first = _pivot(turn + turns[0] + turns[1])
    return (0.0, distances[1], distances[0], 0.0, 0.0), (first, -turns[1], -turns[0], 0.0, 0.0)


@routine
def _pivot(angle: float) -> float:
    """Return the shorter turn on the spot, which is none for a heading that is left open."""
    turn = 0.0 if math.isnan(angle) else wrap_angle(angle)
    return turn if abs(turn) > 1e-13 else 0.0
