"""Exact checks of any shape, at a pose and along a segment."""

import math

from mptplan._runtime.jit import kernel, large_routine, routine
from mptplan.geometry.segments import Pose, advance
from mptplan.space.collision.clearance import HALF_DIAGONAL, centre_clearance
from mptplan.space.collision.disc import Obstacles, line_is_free, surely_collides
from mptplan.space.collision.shape import Shape

# How far the shape moves between exact tests. An outline moves less than a cell, so it cannot jump one.
DISC_STEP, OUTLINE_STEP = 3.0, 0.9

# A position with the cosine and sine of the heading.
Frame = tuple[float, float, float, float]


@routine
def _frame(pose: Pose) -> Frame:
    return pose[0], pose[1], math.cos(pose[2]), math.sin(pose[2])


@routine
def _place(frame: Frame, x: float, y: float) -> tuple[float, float]:
    return frame[0] + frame[2] * x - frame[3] * y, frame[1] + frame[3] * x + frame[2] * y


@routine
def incentre_at(shape: Shape, pose: Pose) -> tuple[float, float]:
    """Return the centre of the inscribed circle, or the origin if the pose has no heading."""
    if shape.circumradius == 0.0 or math.isnan(pose[2]):
        return pose[0], pose[1]
    return _place(_frame(pose), shape.incentre_x, shape.incentre_y)


@routine
def incircle_collides(obstacles: Obstacles, shape: Shape, pose: Pose) -> bool:
    """A single look-up that rejects most colliding poses."""
    x, y = incentre_at(shape, pose)
    return surely_collides(centre_clearance(obstacles.clearance, x, y), shape.inradius)


@kernel
def pose_is_free(obstacles: Obstacles, shape: Shape, pose: Pose) -> bool:
    if shape.circumradius == 0.0:
        return line_is_free(obstacles, pose[0], pose[1], pose[0], pose[1], shape.radius)
    frame = _frame(pose)
    return _outline_is_free(obstacles, shape, frame, shape.radius) and not _encloses_cell(
        obstacles, shape, frame
    )


@large_routine
def segment_is_free(obstacles: Obstacles, shape: Shape, start: Pose, distance: float, turn: float) -> bool:
    """Check a segment from a free pose: obstacles can then enter only through the outline.

    Near obstacles each short step is checked along its chords, widened by the sagitta of their arcs. A step
    that fails only through that widening is halved. docs/architecture.md derives both widths.
    """
    is_disc = shape.circumradius == 0.0
    if is_disc and (turn == 0.0 or distance == 0.0):
        end = advance(start, distance, 0.0)
        return line_is_free(obstacles, start[0], start[1], end[0], end[1], shape.radius)
    travel = abs(distance) + shape.circumradius * abs(turn)
    longest = DISC_STEP if is_disc else OUTLINE_STEP
    frame, done, trial = _frame(start), 0.0, longest
    while done < travel:
        room = _room(obstacles, shape, frame)
        step = min(room if room >= OUTLINE_STEP else trial, travel - done)
        if room >= travel - done:
            return True
        share = (done + step) / travel
        after = _frame(advance(start, share * distance, share * turn))
        if step > room:
            sagitta = step * step * abs(turn) / (8.0 * travel)
            if not _step_is_free(obstacles, shape, frame, after, sagitta):
                if sagitta < shape.epsilon or not _step_is_free(obstacles, shape, after, after, 0.0):
                    return False
                trial = 0.5 * step
                continue
            trial = min(2.0 * trial, longest)
        frame, done = after, done + step
    return True


@routine
def _room(obstacles: Obstacles, shape: Shape, frame: Frame) -> float:
    """Return a lower bound on the distance from the shape's outline to any obstacle."""
    margin = HALF_DIAGONAL + shape.radius
    room = centre_clearance(obstacles.clearance, frame[0], frame[1]) - margin - shape.circumradius
    if shape.circumradius == 0.0 or room > 3.0:
        return room
    least = math.inf
    for index in range(len(shape.probes)):
        x, y = _place(frame, shape.probes[index, 0], shape.probes[index, 1])
        least = min(least, centre_clearance(obstacles.clearance, x, y))
    return max(room, least - margin - shape.probe_radius)


@large_routine
def _step_is_free(obstacles: Obstacles, shape: Shape, before: Frame, after: Frame, sagitta: float) -> bool:
    if shape.circumradius == 0.0:
        return line_is_free(obstacles, before[0], before[1], after[0], after[1], shape.radius + sagitta)
    for index in range(len(shape.outline)):
        ax, ay = _place(before, shape.outline[index, 0], shape.outline[index, 1])
        bx, by = _place(after, shape.outline[index, 0], shape.outline[index, 1])
        if not line_is_free(obstacles, ax, ay, bx, by, shape.radius + sagitta):
            return False
    # The area that a turning edge sweeps reaches up to four sagittas beyond its last position.
    return _outline_is_free(obstacles, shape, after, shape.radius + 4.0 * sagitta)


@large_routine
def _outline_is_free(obstacles: Obstacles, shape: Shape, frame: Frame, width: float) -> bool:
    ax, ay = _place(frame, shape.outline[-1, 0], shape.outline[-1, 1])
    for index in range(len(shape.outline)):
        bx, by = _place(frame, shape.outline[index, 0], shape.outline[index, 1])
        if not line_is_free(obstacles, ax, ay, bx, by, width):
            return False
        ax, ay = bx, by
    return True


@routine
def _encloses_cell(obstacles: Obstacles, shape: Shape, frame: Frame) -> bool:
    x, y, cos, sin = frame
    left, right, bottom, top = math.inf, -math.inf, math.inf, -math.inf
    for index in range(len(shape.outline)):
        corner_x, corner_y = _place(frame, shape.outline[index, 0], shape.outline[index, 1])
        left, right = min(left, corner_x), max(right, corner_x)
        bottom, top = min(bottom, corner_y), max(top, corner_y)
    for row in range(math.floor(bottom), math.ceil(top)):
        col = math.floor(left)
        while col < right:
            clearance = centre_clearance(obstacles.clearance, col + 0.5, row + 0.5)
            dx, dy = col + 0.5 - x, row + 0.5 - y
            if clearance == 0.0 and _contains(shape, cos * dx + sin * dy, cos * dy - sin * dx):
                return True
            col += max(1, int(clearance))
    return False


@routine
def _contains(shape: Shape, x: float, y: float) -> bool:
    inside = False
    ax, ay = shape.outline[-1, 0], shape.outline[-1, 1]
    for index in range(len(shape.outline)):
        bx, by = shape.outline[index, 0], shape.outline[index, 1]
        if (ay > y) != (by > y) and x < ax + (y - ay) / (by - ay) * (bx - ax):
            inside = not inside
        ax, ay = bx, by
    return inside
