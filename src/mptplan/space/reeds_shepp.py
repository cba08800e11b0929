"""Shortest curves for a car that reverses (Reeds and Shepp, 1990), from the origin at unit turning radius.

Every word is an arc on one of the start's circles, a middle, and an arc on one of the goal's circles. The
gap between the two circles fixes the middle. Unlike the paper, the outer arcs are driven whichever way is
shorter. That folds its 48 words into ten, each mirrored and reversed, and no rounding can lose one.
"""

import math

from mptplan._runtime.jit import routine
from mptplan.geometry.segments import Curve, Five, wrap_angle
from mptplan.space.cost import curve_cost
from mptplan.space.dubins import (
    CURVE_TOLERANCE,
    bearing,
    dubins_curve,
    dubins_to_point,
    inner_tangent,
    outer_tangent,
)
from mptplan.space.motion import REEDS_SHEPP, Motion

QUARTER = 0.5 * math.pi
# L and R are arcs and S is a line. Next to an S, the inner arcs of a longer word are quarter turns.
LSL, LRL, LRSL, LSRL, LSR, LRSR, LSLR, LRSLR, LR_CUSP_LR, L_CUSP_RL_CUSP_R = range(10)
NOWHERE = (0.0, 0.0, 0.0, 0.0, 0.0)

# The penalties for a unit of length in reverse and for a cusp, and the gears before and after the curve.
Penalties = tuple[float, float, float, float]
# The distances and turns of up to three segments, then the direction in which they carry the first
# circle's centre to the last one's, measured from the heading at which they begin.
Middle = tuple[float, float, float, float, float, float, float]
NO_MIDDLE = (math.inf, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


@routine
def _middle(word: int, gap: float, tangent: float, slant: float) -> Middle:
    """Return a word's middle, given the circles' inner tangent and its angle to the line of their centres."""
    if word == LSL:
        return gap, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    if word == LRL and CURVE_TOLERANCE < gap < 4.0:
        arc = 2.0 * math.asin(0.25 * gap)
        return arc, 0.0, 0.0, -arc, 0.0, 0.0, -0.5 * arc
    if word == LRSL and tangent > 2.0 + CURVE_TOLERANCE:
        return QUARTER, tangent - 2.0, 0.0, -QUARTER, 0.0, 0.0, slant - QUARTER
    if word == LSRL and tangent > 2.0 + CURVE_TOLERANCE:
        return tangent - 2.0, QUARTER, 0.0, 0.0, -QUARTER, 0.0, -slant
    if word == LSR and gap > 2.0 - CURVE_TOLERANCE:
        return tangent, 0.0, 0.0, 0.0, 0.0, 0.0, -slant
    if word == LRSR and gap > 2.0 + CURVE_TOLERANCE:
        return QUARTER, gap - 2.0, 0.0, -QUARTER, 0.0, 0.0, -QUARTER
    if word == LSLR and gap > 2.0 + CURVE_TOLERANCE:
        return gap - 2.0, QUARTER, 0.0, 0.0, QUARTER, 0.0, 0.0
    if word == LRSLR and tangent > 4.0 + CURVE_TOLERANCE:
        return QUARTER, tangent - 4.0, QUARTER, -QUARTER, 0.0, QUARTER, slant - QUARTER
    if word == LR_CUSP_LR and gap <= 2.0 - CURVE_TOLERANCE:
        arc = math.acos(0.5 + 0.25 * gap)
        return arc, -arc, 0.0, -arc, -arc, 0.0, -QUARTER - arc
    if word == L_CUSP_RL_CUSP_R and 0.0 < tangent <= 4.0 + CURVE_TOLERANCE:
        cosine = 1.0 - tangent * tangent / 16.0
        arc = math.acos(cosine)
        return arc, arc, 0.0, -arc, arc, 0.0, bearing(math.sqrt(1.0 - cosine * cosine), cosine - 2.0)
    return NO_MIDDLE


@routine
def _cost(distances: Five, penalties: Penalties) -> float:
    motion = Motion(REEDS_SHEPP, 1.0, penalties[0], penalties[1], 0.0, 0.0)
    return curve_cost(motion, (distances, NOWHERE), (penalties[2], penalties[3]))


@routine
def _outer_arc(angle: float, lever: float) -> float:
    """Return the shorter way round, or zero for a sliver that moves the end by next to nothing."""
    arc = wrap_angle(angle)
    return arc if abs(arc) * lever > CURVE_TOLERANCE else 0.0


@routine
def _alike_circles(
    x: float, y: float, yaw: float, cosine: float, sine: float
) -> tuple[float, float, float, float]:
    """Return the gap, direction, inner tangent and its slant, from the start's left circle to the goal's."""
    direction, gap = outer_tangent(x - sine, y + cosine - 1.0, yaw, cosine, sine)
    tangent = inner_tangent(abs(gap))
    slant = math.atan(2.0 / tangent) if tangent > 2.0 else 0.0
    return abs(gap), direction + (math.pi if gap < 0.0 else 0.0), tangent, slant


@routine
def _opposite_circles(x: float, y: float, cosine: float, sine: float) -> tuple[float, float, float, float]:
    """Return the same from the start's left circle to the goal's right circle."""
    apart_x, apart_y = x + sine, y - cosine - 1.0
    gap = math.sqrt(apart_x * apart_x + apart_y * apart_y)
    tangent = inner_tangent(gap)
    return gap, bearing(apart_x, apart_y), tangent, bearing(tangent, 2.0)


@routine
def reeds_shepp_curve(x: float, y: float, yaw: float, penalties: Penalties) -> Curve:
    """Return the word to a pose with the least length plus penalties."""
    best, curve = math.inf, (NOWHERE, NOWHERE)
    if penalties[0] > 0.0 or penalties[1] > 0.0:
        curve = dubins_curve(x, y, yaw)
        best = _cost(curve[0], penalties)
    cosine, sine = math.cos(yaw), math.sin(yaw)
    circles = (
        _alike_circles(x, y, yaw, cosine, sine),
        _alike_circles(x, -y, -yaw, cosine, -sine),
        _opposite_circles(x, y, cosine, sine),
        _opposite_circles(x, -y, cosine, -sine),
    )
    # Simple words come first and win ties, so that rounding adds no cusps.
    for word in (LSL, LSR, LRL, LRSL, LSRL, LRSR, LSLR, LRSLR, LR_CUSP_LR, L_CUSP_RL_CUSP_R):
        for mirrored in range(2):
            gap, direction, tangent, slant = circles[mirrored + (2 if word >= LSR else 0)]
            one, two, three, turn_one, turn_two, turn_three, offset = _middle(word, gap, tangent, slant)
            inner = one + abs(two) + three
            if inner >= best:
                continue
            side = 1.0 - 2.0 * mirrored
            for gear in (1.0, -1.0):
                heading = direction - offset if gear > 0.0 else direction + offset - math.pi
                first = _outer_arc(heading, gap + 2.0)
                last = _outer_arc(side * yaw - heading - gear * (turn_one + turn_two + turn_three), 2.0)
                if inner + abs(first) + abs(last) >= best - CURVE_TOLERANCE:
                    continue
                distances = (first, gear * one, gear * two, gear * three, -last if word >= LSR else last)
                cost = _cost(distances, penalties)
                if cost < best - CURVE_TOLERANCE:
                    way = side * gear
                    turns = (side * first, way * turn_one, way * turn_two, way * turn_three, side * last)
                    best, curve = cost, (distances, turns)
    return curve


@routine
def reeds_shepp_to_point(x: float, y: float, penalties: Penalties) -> Curve:
    """Return the cheapest word to a point, with any final heading (Souères, Fourquet and Laumond, 1994)."""
    curve = dubins_to_point(x, y)
    best = _cost(curve[0], penalties)
    for side in (1.0, -1.0):
        tangent_squared = x * x + y * (y - 2.0 * side)
        if tangent_squared < -CURVE_TOLERANCE:
            continue
        tangent = math.sqrt(tangent_squared) if tangent_squared > CURVE_TOLERANCE else 0.0
        direction, slant = bearing(x, side * y - 1.0), bearing(tangent, 1.0)
        for swings_out in (False, True):
            if not swings_out:
                arc, line, offset = 0.0, tangent, -slant
            elif tangent > 2.0:
                arc, line, offset = QUARTER, tangent - 2.0, slant - QUARTER
            else:
                arc, line = 2.0 * math.asin(tangent / math.sqrt(8.0)), 0.0
                offset = bearing(math.sin(arc), math.cos(arc) - 2.0)
            for gear in (1.0, -1.0):
                heading = direction - offset if gear > 0.0 else direction + offset - math.pi
                first = _outer_arc(heading, tangent + 2.0)
                distances = (first, gear * arc, gear * line, 0.0, 0.0)
                cost = _cost(distances, penalties)
                if cost < best - CURVE_TOLERANCE:
                    best, curve = cost, (distances, (side * first, -side * gear * arc, 0.0, 0.0, 0.0))
    return curve
