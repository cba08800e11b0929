"""Smoothing a whole path, window by window, and falling back on the path itself where that fails.

A joint is a turn on the spot between two segments, often of no angle. Smoothing replaces the joints that are
not fixed. At a fixed one the robot stops, if it has to turn or steer there. When every joint is fixed, the
curve is the path, so smoothing always ends with a free curve.
"""

import bisect
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from mptplan.geometry.segments import wrap_angle
from mptplan.trajectory.pieces import NO_BEND, NO_STEERING, PIECE, Piece, PieceArray, as_array
from mptplan.trajectory.window import Smoother, blended_turn_near, smooth_window

# A corner of more radians than this is a turn round, which is made on the spot.
SHARPEST_CORNER = 2.2
# Up to this many radians of a turn on the spot at either end are made while driving.
BLENDED_TURN = 0.7
# Beyond this many of the curve's scales from its ends, a line is left straight.
LINE_LEAD = 3.0
# Fewer cells than this are rounding, and are not worth a piece or a window of their own.
SLIVER = 1e-6


def smooth(smoother: Smoother, path: Sequence[Piece], kept: Iterable[tuple[float, float]]) -> PieceArray:
    """Return the curve for a path. It is the path itself between each pair of distances in `kept`."""
    lead, spans = LINE_LEAD * smoother.scale, list(kept)
    for along, piece in zip(_starts(path), path, strict=True):
        if piece.distance > 3 * lead and not piece.curvature:
            spans.append((along + lead, along + piece.distance - lead))
    path = list(_with_stops_fixed(smoother, path))
    if smoother.around.is_steered:
        path = list(_with_turns_blended(path))
    # The pieces that are still to do, with the next one last.
    pending = _with_spans_fixed(path, spans)[::-1]
    parts: list[PieceArray] = []
    settled = [pending.pop()]
    while pending:
        window = [settled[-1], pending.pop()]
        while not window[-1].is_fixed:
            window.append(pending.pop())
        if _is_smooth(window) or sum(piece.distance for piece in window[1:-1]) < SLIVER:
            settled += window[1:]
        elif isinstance(outcome := smooth_window(smoother, window), list):
            pending += [window[-1], *_given_up_at(window, outcome, smoother.scale)[::-1]]
        else:
            parts += as_array(settled), outcome
            settled = [window[-1]]
    # Joining structured arrays is several times slower than joining their bytes.
    return np.concatenate([part.view(np.uint8) for part in (*parts, as_array(settled))]).view(PIECE)


def _starts(pieces: Sequence[Piece]) -> list[float]:
    return list(itertools.accumulate((piece.distance for piece in pieces[:-1]), initial=0.0))


def _fixed(piece: Piece) -> Piece:
    return piece._replace(is_fixed=True)


def _with_stops_fixed(smoother: Smoother, path: Sequence[Piece]) -> Iterator[Piece]:
    """Fix the joints at the ends, at cusps and sharp corners, and where a `via` stop's yaw may matter."""
    yield _fixed(path[0])
    for before, piece, after in zip(path, path[1:], path[2:], strict=False):
        has_yaw = smoother.steers_through_stops or not smoother.around.is_steered
        is_stop = (
            before.gear * after.gear <= 0
            or piece.extent > SHARPEST_CORNER
            or abs(after.course - before.course - before.curvature * before.extent) > SHARPEST_CORNER
            or (has_yaw and piece.extent > 0 and (piece.is_via or after.is_via))
        )
        yield _fixed(piece) if is_stop and not piece.gear else piece
    yield from map(_fixed, path[1:][-1:])


def _with_turns_blended(pieces: Sequence[Piece]) -> Iterator[Piece]:
    """Make a joint of the part of a turn on the spot that is next to the first or the last drive.

    The robot then drives off while it is still turning, which saves as long as that part would take.
    """
    driven = [index for index, piece in enumerate(pieces) if piece.gear]
    for index, piece in enumerate(pieces):
        angle = min(piece.extent, BLENDED_TURN) if driven and not piece.is_via else 0.0
        if angle and index == driven[0] - 1 and not pieces[index + 1].is_via:
            joint = piece.part(piece.extent - angle, piece.extent)
            yield from (piece.part(0.0, piece.extent - angle), joint._replace(is_fixed=False))
        elif angle and index == driven[-1] + 1:
            yield from (piece.part(0.0, angle)._replace(is_fixed=False), piece.part(angle, piece.extent))
        else:
            yield piece


def _with_spans_fixed(pieces: list[Piece], spans: Sequence[tuple[float, float]]) -> list[Piece]:
    """Cut the pieces at the ends of some spans of distance, and fix what lies inside a span."""
    marks = sorted(itertools.chain(*spans))
    firsts, lasts = sorted(first for first, _ in spans), sorted(last for _, last in spans)
    parts = []
    for along, piece in zip(_starts(pieces), pieces, strict=True):
        inside = marks[
            bisect.bisect(marks, along + SLIVER) : bisect.bisect(marks, along + piece.distance - SLIVER)
        ]
        for first, last in itertools.pairwise([0.0, *(mark - along for mark in inside), piece.extent]):
            part = piece.part(first, last)._replace(is_via=piece.is_via and not first) if inside else piece
            middle = along + abs(piece.gear) * (first + last) / 2
            is_kept = bisect.bisect(firsts, middle - SLIVER) > bisect.bisect(lasts, middle + SLIVER)
            if last > first or not inside:
                parts.append(_fixed(part) if is_kept else part)
    return parts


def _is_smooth(window: Sequence[Piece]) -> bool:
    """Whether the robot can drive through all of a window's joints as they are."""
    for before, joint, after in zip(window, window[1:], window[2:], strict=False):
        bend = wrap_angle(after.course - before.course - before.curvature * before.extent)
        jump = max(abs(after.curvature - before.curvature), abs(after.turning - before.turning))
        if not joint.gear and (joint.extent or abs(bend) > NO_BEND or jump > NO_STEERING):
            return False
    return True


def _given_up_at(window: list[Piece], failures: list[float], scale: float) -> list[Piece]:
    """Return a window's inner pieces with the joint nearest to each failure fixed, or else the path there."""
    path, starts = window[1:-1], _starts(window[1:-1])
    if (index := blended_turn_near(window, failures, scale)) is not None:
        path[index] = _fixed(path[index])
        return path
    joints = [index for index, piece in enumerate(path) if not piece.gear]
    spans, last = [], -math.inf
    for failure in sorted(failures):
        index = min(joints, key=lambda joint: abs(starts[joint] - failure))
        if abs(starts[index] - failure) > scale:
            spans.append((failure - scale / 4, failure + scale / 4))
        elif failure > last + scale:
            path[index], last = _fixed(path[index]), failure
    return _with_spans_fixed(path, spans)
