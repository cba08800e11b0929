"""The smoothest clothoid spline that stays in a corridor.

Each knot has three unknowns: its offset along a fixed normal, the curve's course there, and its curvature.
Two equations say that the clothoid from one knot ends at the next, with that knot's course. The cost weighs
the offsets against curvature and steering, each relative to what the robot can do without slowing down.

The solver is Gauss-Newton, with a primal-dual interior-point treatment of the constraints. Only neighbouring
knots interact, so each step is one banded Cholesky factorisation.
"""

import math

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import hot_kernel, large_routine, routine
from mptplan.trajectory.pieces import Record, clothoid_chord

UNKNOWNS = 3
OFFSET, HEADING, CURVATURE = range(UNKNOWNS)
BAND = 2 * UNKNOWNS
OFFSET_WEIGHT, CURVATURE_WEIGHT, STEERING_WEIGHT = 12.0, 0.3, 0.3
# The weight of the equations, which are in radians, and of an unknown that must not change.
EQUATION_WEIGHT, PINNED_WEIGHT = 1e8, 1e40
HARD_SOFTNESS = 1e-7
# The curvature is aimed at this share of its bound, which leaves room to close the last gaps in the curve.
AIMED_CURVATURE = 0.999
FIRST_BARRIER, LAST_BARRIER, BARRIER_FACTOR = 0.1, 1e-3, 0.3
MOST_STEPS, MOST_CLOSING_STEPS = 30, 8
# The search ends when no step changes the curve by more than this share of its scale, and the curve is
# closed when its clothoids miss their knots by less than this many radians.
SETTLED_STEP, CLOSED_GAP = 5e-3, 1e-10

# A footprint's front left, front right, rear left and rear right.
BODY_QUARTERS = 4
KNOT = np.dtype(
    [
        # The distance along the path, the path's pose there, and its direction of travel.
        *((name, float) for name in ("along", "x", "y", "yaw", "travel")),
        # That direction averaged over the neighbours. The knot moves at right angles to it.
        ("course", float),
        # How many of the knot's unknowns, from the first, are given, and the distance to such a knot.
        ("pinned", int),
        ("freedom", float),
        # The robot's gap to obstacles there. For each quarter of it, the gap and the probe that has it.
        ("room", float),
        ("rooms", float, BODY_QUARTERS),
        ("probes", int, BODY_QUARTERS),
        # The least gap near by, and how much more to aim for because an earlier curve came too near.
        ("clearance", float),
        ("caution", float),
        # The curvature and the sharpness beyond which the robot would have to slow down here.
        ("easy_curvature", float),
        ("easy_sharpness", float),
        # The solution's position, the length of its clothoid to the next knot, and how far that misses.
        *((name, float) for name in ("curve_x", "curve_y", "length", "gap")),
    ]
)
# The knot's unknowns, times `weights`, add up to at most `bound`. A breach b costs b² / 2 `softness`.
CONSTRAINT = np.dtype(
    [("knot", int), ("weights", float, UNKNOWNS)]
    + [(name, float) for name in ("bound", "softness", "slack", "dual", "stiffness", "force")]
)
Knots = NDArray[np.void]
Constraints = NDArray[np.void]
Matrix = NDArray[np.float64]
Six = tuple[float, float, float, float, float, float]


@large_routine
def add_constraint(
    constraints: Constraints,
    count: int,
    knot: int,
    weights: tuple[float, float, float],
    bound: float,
    softness: float,
) -> int:
    constraint = constraints[count]
    constraint["knot"], constraint["bound"], constraint["softness"] = knot, bound, softness
    for unknown in range(UNKNOWNS):
        constraint["weights"][unknown] = weights[unknown]
    return count + 1


def fit_spline(
    knots: Knots, unknowns: Matrix, constraints: Constraints, count: int, scale: float, tightest: float
) -> bool:
    """Improve a first guess at the unknowns in place. Return whether they make one unbroken curve.

    `constraints` holds `count` of them, and has room for two a knot that keep the curvature within
    `tightest`.
    """
    band, step = np.empty((unknowns.size + BAND, BAND)), np.empty(unknowns.size + BAND)
    is_closed = _solve(knots, unknowns, constraints, count, scale, tightest, band, step)
    return is_closed and bool(np.abs(unknowns[:, CURVATURE]).max() <= tightest * (1 + 1e-9))


@hot_kernel
def _solve(
    knots: Knots,
    unknowns: Matrix,
    constraints: Constraints,
    count: int,
    scale: float,
    tightest: float,
    band: Matrix,
    step: Matrix,
) -> bool:
    for index in range(len(knots)):
        for side in range(2 if knots[index]["pinned"] < UNKNOWNS else 0):
            weights = 0.0, 0.0, (1.0 - 2.0 * side) / tightest
            count = add_constraint(constraints, count, index, weights, AIMED_CURVATURE, HARD_SOFTNESS)
    constraints, barrier = constraints[:count], FIRST_BARRIER
    for constraint in constraints:
        constraint["slack"] = max(_spare(constraint, unknowns), 0.1)
        constraint["dual"] = barrier / constraint["slack"]
    # Once the search has settled, the last steps only close the gaps that linearising has left.
    closing = 0
    for number in range(MOST_STEPS + MOST_CLOSING_STEPS):
        gap = _linearise(knots, unknowns, scale, band, step, 0.0 if closing else 1.0)
        if closing and gap < CLOSED_GAP:
            return True
        if closing > MOST_CLOSING_STEPS or not gap < math.inf:
            break
        for constraint in constraints:
            _add_barrier(constraint, unknowns, barrier, band, step, 0.0 if closing else 1.0)
        _solve_banded(band, step)
        largest = 0.0
        for index in range(len(knots)):
            first = UNKNOWNS * index
            for unknown in range(knots[index]["pinned"], UNKNOWNS):
                unknowns[index, unknown] += step[first + unknown]
            largest = max(
                largest, abs(step[first + OFFSET]) / scale, 0.3 * abs(step[first + CURVATURE]) * scale
            )
        breach = 0.0
        for index in range(0 if closing else count):
            breach = max(breach, _update_duals(constraints[index], unknowns, step))
        is_settled = (
            (barrier == LAST_BARRIER) & (largest < SETTLED_STEP) & (breach < 0.5 * (1 - AIMED_CURVATURE))
        )
        closing += int((closing > 0) | is_settled | (number + 1 >= MOST_STEPS))
        barrier = max(barrier * BARRIER_FACTOR, LAST_BARRIER)
    return False


@routine
def _linearise(
    knots: Knots, unknowns: Matrix, scale: float, band: Matrix, step: Matrix, pull: float
) -> float:
    """Write the normal equations of the cost, times `pull`, and of the clothoids. Return the largest gap."""
    for row in range(len(step)):
        step[row] = 0.0
        for column in range(BAND):
            band[row, column] = 0.0
    largest, normal = 0.0, (0.0, 0.0)
    for index in range(len(knots)):
        knot, first, normal_before = knots[index], UNKNOWNS * index, normal
        offset, curvature = unknowns[index, OFFSET], unknowns[index, CURVATURE]
        normal = -math.sin(knot["course"]), math.cos(knot["course"])
        knot["curve_x"], knot["curve_y"] = knot["x"] + offset * normal[0], knot["y"] + offset * normal[1]
        share = knot["length"] / scale
        band[first + OFFSET, 0] += share * OFFSET_WEIGHT / scale**2
        step[first + OFFSET] -= pull * share * OFFSET_WEIGHT * offset / scale**2
        slope, stiffness = _effort(curvature, knot["easy_curvature"])
        band[first + CURVATURE, 0] += share * CURVATURE_WEIGHT * stiffness
        step[first + CURVATURE] -= pull * share * CURVATURE_WEIGHT * slope
        for unknown in range(knot["pinned"]):
            band[first + unknown, 0] += PINNED_WEIGHT
        if index:
            gap = _add_clothoid(knots, unknowns, index - 1, (normal_before, normal), band, step)
            largest = largest if gap < largest else gap
            before, last, length = knots[index - 1], first - UNKNOWNS + CURVATURE, knots[index - 1]["length"]
            slope, stiffness = _effort(
                curvature - unknowns[index - 1, CURVATURE], before["easy_sharpness"] * length
            )
            weight = STEERING_WEIGHT * length / scale
            band[last, 0] += weight * stiffness
            band[last, UNKNOWNS] -= weight * stiffness
            band[last + UNKNOWNS, 0] += weight * stiffness
            step[last] += pull * weight * slope
            step[last + UNKNOWNS] -= pull * weight * slope
    return largest


@routine
def _effort(value: float, easy: float) -> tuple[float, float]:
    """Return the two derivatives of a cost that is quadratic, and ten times steeper beyond `easy`."""
    ratio = value / easy
    beyond = max(abs(ratio) - 0.7, 0.0)
    slope = ratio + math.copysign(10.0 * beyond * beyond / (beyond + 0.3), ratio)
    return slope / easy, (1.0 + 10.0 * (1.0 - (0.3 / (beyond + 0.3)) ** 2)) / (easy * easy)


@routine
def _add_clothoid(
    knots: Knots,
    unknowns: Matrix,
    index: int,
    normals: tuple[tuple[float, float], tuple[float, float]],
    band: Matrix,
    step: Matrix,
) -> float:
    """Add the equations of the clothoid from a knot to the next, and return how far it misses.

    Their derivatives take a clothoid of length h to leave its chord at an angle of h (2 k0 + k1) / 6.
    """
    knot, after = knots[index], knots[index + 1]
    course, first, last = unknowns[index, HEADING], unknowns[index, CURVATURE], unknowns[index + 1, CURVATURE]
    dx, dy = after["curve_x"] - knot["curve_x"], after["curve_y"] - knot["curve_y"]
    chord = math.sqrt(dx * dx + dy * dy)
    bend, twist = (
        min(abs(0.5 * (first + last) * chord), 1.5) ** 2,
        min(abs(0.5 * (last - first) * chord), 1.5) ** 2,
    )
    if abs(knot["gap"]) > 1e-4:
        knot["length"] = chord * (1.0 + bend / 24.0 + bend * bend * 3.0 / 640.0 + twist / 360.0)
    length = knot["length"]
    x, y = clothoid_chord(course, first, (last - first) / length, length)
    reached = math.sqrt(x * x + y * y)
    stretch = chord / reached - 1.0
    length = knot["length"] = length * (1.0 + stretch)
    lean, turn = (2.0 * first + last) / 6.0, 0.5 * (first + last)
    aside = (dx * y - dy * x) / (chord * reached) + lean * length * stretch
    askew = course + turn * length - unknowns[index + 1, HEADING]
    # How the chord lengthens and turns as each of its ends moves along its normal.
    (ax, ay), (bx, by) = normals
    along_a, along_b = -(dx * ax + dy * ay) / chord, (dx * bx + dy * by) / chord
    round_a, round_b = -(dx * ay - dy * ax) / chord**2, (dx * by - dy * bx) / chord**2
    aside_row = lean * along_a - round_a, 1.0, length / 3.0, lean * along_b - round_b, 0.0, length / 6.0
    askew_row = turn * along_a, 1.0, 0.5 * length, turn * along_b, -1.0, 0.5 * length
    for row in range(BAND):
        one, other = EQUATION_WEIGHT * aside_row[row], EQUATION_WEIGHT * askew_row[row]
        step[UNKNOWNS * index + row] -= one * aside + other * askew
        for column in range(row, BAND):
            band[UNKNOWNS * index + row, column - row] += one * aside_row[column] + other * askew_row[column]
    is_backwards = dx * x + dy * y <= 0.0
    knot["gap"] = math.inf if is_backwards else abs(aside) + abs(askew) + abs(stretch)
    return float(knot["gap"])


@routine
def _weighted(constraint: Record, offset: float, heading: float, curvature: float) -> float:
    weights = constraint["weights"]
    return float(weights[OFFSET] * offset + weights[HEADING] * heading + weights[CURVATURE] * curvature)


@routine
def _spare(constraint: Record, unknowns: Matrix) -> float:
    knot = constraint["knot"]
    used = _weighted(constraint, unknowns[knot, OFFSET], unknowns[knot, HEADING], unknowns[knot, CURVATURE])
    return float(constraint["bound"] - used)


@routine
def _add_barrier(
    constraint: Record, unknowns: Matrix, barrier: float, band: Matrix, step: Matrix, pull: float
) -> None:
    """Newton's step for slack * dual = barrier and slack = spare + softness * dual, with both eliminated.

    The new dual is then `force`, plus `stiffness` times the change in the constraint's left side.
    """
    dual, give = constraint["dual"], constraint["softness"] * constraint["dual"]
    inverse = 1.0 / (constraint["slack"] + give)
    stiffness = constraint["stiffness"] = dual * inverse
    force = constraint["force"] = dual + (barrier - dual * (_spare(constraint, unknowns) + give)) * inverse
    first, weights = UNKNOWNS * constraint["knot"], constraint["weights"]
    for row in range(UNKNOWNS):
        step[first + row] -= pull * force * weights[row]
        for column in range(row, UNKNOWNS):
            band[first + row, column - row] += stiffness * weights[row] * weights[column]


@routine
def _update_duals(constraint: Record, unknowns: Matrix, step: Matrix) -> float:
    """Follow a step, but keep the slack and the dual positive. Return by how much a hard constraint fails."""
    first = UNKNOWNS * constraint["knot"]
    change = _weighted(constraint, step[first + OFFSET], step[first + HEADING], step[first + CURVATURE])
    dual, spare = constraint["force"] + constraint["stiffness"] * change, _spare(constraint, unknowns)
    constraint["slack"] = max(spare + constraint["softness"] * dual, 0.03 * constraint["slack"])
    constraint["dual"] = max(dual, 0.03 * constraint["dual"])
    return -spare if constraint["softness"] == HARD_SOFTNESS else 0.0


@routine
def _solve_banded(band: Matrix, step: Matrix) -> None:
    """Solve in place, by an LDL factorisation. `band[i, j]` is the matrix's entry (i, i + j)."""
    size = len(step) - BAND
    for row in range(size):
        inverse = 1.0 / band[row, 0]
        for below in range(1, BAND):
            factor = band[row, below] * inverse
            for column in range(below, BAND):
                band[row + below, column - below] -= factor * band[row, column]
            step[row + below] -= factor * step[row]
        band[row, 0] = inverse
    for row in range(size - 1, -1, -1):
        total = step[row]
        for column in range(1, BAND):
            total -= band[row, column] * step[row + column]
        step[row] = total * band[row, 0]
