"""Smoothing one window: the part of a path between two pieces that are fixed."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan.space.state_space import Space
from mptplan.trajectory.checking import too_near
from mptplan.trajectory.corridor import Surroundings, place_knots, write_corridor
from mptplan.trajectory.limits import CellLimits
from mptplan.trajectory.pieces import PIECE, Piece, PieceArray, as_array
from mptplan.trajectory.spline import CONSTRAINT, CURVATURE, HEADING, KNOT, UNKNOWNS, Knots, fit_spline

# Each attempt has this many knots along the curve's scale. The first nearly always succeeds.
KNOTS_PER_SCALE = (4, 8, 12)
# A window needs three clothoids to meet two given poses and curvatures, and a fourth to have any choice.
LEAST_CLOTHOIDS = 4
# A knot's direction is the path's mean over this many knots to either side.
AVERAGED_KNOTS = 2.5
# The farthest that the curve may be from the path, as a share of its scale.
WIDEST_SHARE = 0.3
# After each failure near a knot, it aims for this many more cells of clearance.
CAUTION = 0.6
# The corridor writes up to six constraints for a knot, and the solver two.
CONSTRAINTS_PER_KNOT = 8


class Smoother(NamedTuple):
    """What stays the same for all of a path's windows. Lengths are in cells."""

    space: Space
    around: Surroundings
    limits: CellLimits
    # The length over which the robot turns or steers at full speed.
    scale: float
    # The greatest curvature: a car's full lock, or that beyond which stopping to turn would be quicker.
    tightest: float
    # Whether a `via` stop fixes the direction of travel as well as the position.
    steers_through_stops: bool


def smooth_window(smoother: Smoother, window: Sequence[Piece]) -> PieceArray | list[float]:
    """Return clothoids to replace all but the first and last piece, or else the distances where they fail."""
    path, failures = window[1:-1], list[float]()
    for attempt, density in enumerate(KNOTS_PER_SCALE):
        spacing = smoother.scale / density
        knots, unknowns = _first_guess(smoother, window, spacing)
        for along in failures:
            knots["caution"] += CAUTION * (np.abs(knots["along"] - along) < smoother.scale / 2)
        np.minimum(knots["caution"], CAUTION * attempt, out=knots["caution"])
        constraints = np.empty(CONSTRAINTS_PER_KNOT * len(knots), CONSTRAINT)
        count = write_corridor(
            smoother.around, knots, smoother.scale, WIDEST_SHARE * smoother.scale, constraints
        )
        tightest = min(smoother.tightest, 1 / knots["length"].max())
        middles = knots["along"][:-1] + np.diff(knots["along"]) / 2
        if not fit_spline(knots, unknowns, constraints, count, smoother.scale, tightest):
            latest = [float(middles[np.nan_to_num(knots["gap"][:-1], nan=math.inf).argmax()])]
            # Closer knots help only if their spacing was what limited the curvature.
            if tightest == smoother.tightest:
                break
            continue
        curve = _clothoids(smoother, window, knots, unknowns, spacing)
        latest = middles[list(too_near(smoother.space, smoother.around, path, curve, knots))].tolist()
        if not latest:
            return curve
        if blended_turn_near(window, latest, smoother.scale) is not None:
            break
        failures += latest
    return latest


def blended_turn_near(window: Sequence[Piece], failures: list[float], scale: float) -> int | None:
    """Return 0 or -1 if the window's first or last inner piece is a joint beside a stop, and near a failure.

    Such a joint is the first thing to give up, because the robot is at rest there anyway.
    """
    path = window[1:-1]
    for index, along in ((0, 0.0), (-1, sum(piece.distance for piece in path))):
        is_near = min(abs(failure - along) for failure in failures) < 2 * scale
        if is_near and not (path[index].gear or window[index].gear):
            return index
    return None


def _ends(window: Sequence[Piece]) -> tuple[Piece, Piece]:
    """Return pieces that start where the curve must start and end."""
    driven = [piece for piece in window[1:-1] if piece.gear]

    def facing(piece: Piece, yaw: float) -> Piece:
        return piece._replace(yaw=yaw, course=piece.course + yaw - piece.yaw)

    start = window[0].end() if window[0].gear else facing(driven[0], window[1].yaw)
    return start, window[-1] if window[-1].gear else facing(driven[-1].end(), window[-1].yaw)


def _first_guess(
    smoother: Smoother, window: Sequence[Piece], spacing: float
) -> tuple[Knots, NDArray[np.float64]]:
    """Return knots along the path, with one at each `via` stop, and unknowns that roughly follow it."""
    path, ends = window[1:-1], _ends(window)
    starts = list(itertools.accumulate((piece.distance for piece in path), initial=0.0))
    pins = sorted(
        {0.0, starts[-1], *(along for along, piece in zip(starts, path, strict=False) if piece.is_via)}
    )
    counts = [
        max(math.ceil((last - first) / spacing), LEAST_CLOTHOIDS) for first, last in itertools.pairwise(pins)
    ]
    places = list(itertools.accumulate(counts, initial=0))
    knots = np.zeros(places[-1] + 1, KNOT)
    knots["along"] = along = np.interp(np.arange(len(knots)), places, pins)
    place_knots(as_array(path), knots)
    for place, end in zip((0, -1), ends, strict=True):
        knots["x"][place], knots["y"][place], knots["yaw"][place], knots["travel"][place] = end[:4]
    lengths = np.diff(along)
    knots["length"][:-1], knots["length"][-1], knots["gap"] = lengths, lengths[-1], math.inf
    knots["course"] = _averaged(knots["travel"], along, along, spacing)
    knots["freedom"] = np.abs(along[:, None] - pins).min(axis=1)
    knots["pinned"][places] = 1 + smoother.steers_through_stops

    unknowns = np.zeros((len(knots), UNKNOWNS))
    unknowns[:, HEADING] = np.where(knots["pinned"] > HEADING, knots["travel"], knots["course"])
    unknowns[1:, CURVATURE] = (np.diff(knots["course"]) / lengths).clip(-smoother.tightest, smoother.tightest)
    from_rest = np.full(len(knots), math.inf)
    for place, distances in ((0, along), (-1, along[-1] - along)):
        knots["pinned"][place] = UNKNOWNS if window[place].gear else CURVATURE
        unknowns[place, HEADING:] = knots["travel"][place], window[place].curvature
        from_rest = from_rest if window[place].gear else np.minimum(from_rest, distances)
    _set_efforts(smoother, knots, from_rest + spacing, ends[0].gear)
    return knots, unknowns


def _set_efforts(smoother: Smoother, knots: Knots, from_rest: NDArray[np.float64], gear: float) -> None:
    """Say how sharply the robot can turn and steer at each knot, at the speed that it hopes to have there.

    A robot that is fast for its surroundings has to slow down for bends anyway, so its hopes are lowered.
    """
    limits, scale = smoother.limits, smoother.scale
    top = limits.reverse_speed if gear < 0 else limits.speed
    top = min(top, math.sqrt(2 * scale * limits.lateral_acceleration), 2 * scale * limits.turn_rate)
    speed = np.minimum(np.sqrt(2 * limits.acceleration * from_rest), top)
    knots["easy_curvature"] = np.minimum(limits.turn_rate, limits.lateral_acceleration / speed) / speed
    sharpness = np.minimum(limits.curvature_rate, limits.turn_acceleration / speed) / speed
    knots["easy_sharpness"] = np.maximum(sharpness, 0.5 / scale**2)


def _averaged(
    values: NDArray[np.float64], along: NDArray[np.float64], places: NDArray[np.float64], spacing: float
) -> NDArray[np.float64]:
    """Return the mean round each place of values at the knots. The span shrinks to nothing at the ends."""
    half = np.minimum(np.minimum(places, along[-1] - places), AVERAGED_KNOTS * spacing)
    total = np.zeros(len(values))
    np.cumsum((values[1:] + values[:-1]) * np.diff(along) / 2, out=total[1:])
    sums = np.interp(places + half, along, total) - np.interp(places - half, along, total)
    return np.divide(sums, 2 * half, out=np.interp(places, along, values), where=half > 0)


def _clothoids(
    smoother: Smoother, window: Sequence[Piece], knots: Knots, unknowns: NDArray[np.float64], spacing: float
) -> PieceArray:
    curve, lengths, start = np.zeros(len(knots) - 1, PIECE), knots["length"][:-1], _ends(window)[0]
    curve["x"], curve["y"] = knots["curve_x"][:-1], knots["curve_y"][:-1]
    curve["extent"], curve["gear"] = lengths, start.gear
    curve["course"], curve["curvature"] = unknowns[:-1, HEADING], unknowns[:-1, CURVATURE]
    curve["sharpness"] = np.diff(unknowns[:, CURVATURE]) / lengths
    if smoother.around.is_steered:
        curve["yaw"] = curve["course"] + (start.yaw - start.course)
        curve["turning"], curve["turning_change"] = curve["curvature"], curve["sharpness"]
        return curve
    # An omnidirectional base's yaw is a quadratic B-spline, with a coefficient for each clothoid.
    along, turning = knots["along"], np.zeros(len(knots))
    yaws = _averaged(knots["yaw"], along, (along[:-1] + along[1:]) / 2, spacing)
    turning[1:-1] = 2 * np.diff(yaws) / (lengths[:-1] + lengths[1:])
    turning[0], turning[-1] = (end.turning for end in _ends(window))
    # The two coefficients beside a pinned knot are moved, so that the yaw there is the path's.
    for place in np.flatnonzero(knots["pinned"]).tolist():
        if place:
            yaws[place - 1] = knots["yaw"][place] - turning[place] * lengths[place - 1] / 2
        if place < len(curve):
            yaws[place] = knots["yaw"][place] + turning[place] * lengths[place] / 2
    turning[1:-1] = 2 * np.diff(yaws) / (lengths[:-1] + lengths[1:])
    curve["yaw"], curve["turning"] = yaws - turning[:-1] * lengths / 2, turning[:-1]
    curve["turning_change"] = np.diff(turning) / lengths
    return curve
