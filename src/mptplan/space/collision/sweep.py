"""Exact checks of any shape, at a pose and along a segment."""

import math

from mptplan._runtime.jit import kernel, large_routine, routine
from mptplan.geometry.placement import Placement, moved, place, placement_of
from mptplan.geometry.segments import Move, Pose, part_of
from mptplan.space.collision.clearance import HALF_DIAGONAL, centre_clearance
from mptplan.space.collision.corners import misses_corners
from mptplan.space.collision.disc import Obstacles, line_is_free, surely_collides
from mptplan.space.collision.shape import Shape

# One exact test covers at most this many radians, and this many cells or else the shape's diameter.
LARGEST_TURN, LONGEST_STEP = 0.6, 16.0
# With less room than this share of such a step, the exact test is cheaper than striding.
LEAST_ROOM = 0.15


@routine
def incentre_at(shape: Shape, pose: Pose) -> tuple[float, float]:
    """Return the centre of the inscribed circle, or the origin if the pose has no heading."""
    if shape.circumradius == 0.0 or math.isnan(pose[2]):
        return pose[0], pose[1]
    return place(placement_of(pose), shape.incentre_x, shape.incentre_y)


@routine
def incircle_collides(obstacles: Obstacles, shape: Shape, placement: Placement) -> bool:
    """A single look-up that rejects most colliding poses."""
    x, y = place(placement, shape.incentre_x, shape.incentre_y)
    return surely_collides(centre_clearance(obstacles.clearance, x, y), shape.inradius)


@kernel
def pose_is_free(obstacles: Obstacles, shape: Shape, pose: Pose) -> bool:
    if shape.circumradius == 0.0:
        return line_is_free(obstacles, pose[0], pose[1], pose[0], pose[1], shape.radius)
    placement = placement_of(pose)
    return _outline_is_free(obstacles, shape, placement, shape.radius) and not _encloses_cell(
        obstacles, shape, placement
    )


@routine
def segment_is_free(obstacles: Obstacles, shape: Shape, start: Pose, move: Move) -> bool:
    """Check a segment from a free pose."""
    return free_share(obstacles, shape, placement_of(start), move, math.inf) == 1.0


@large_routine
def free_share(obstacles: Obstacles, shape: Shape, start: Placement, move: Move, precision: float) -> float:
    """Return 1 if a move from a free pose is free. Otherwise return a share of it that is.

    That share ends within `precision` cells of the first contact.
    """
    travel = abs(move[0]) + shape.circumradius * abs(move[1])
    longest = 1.0
    if shape.circumradius > 0.0:
        longest = min(max(LONGEST_STEP, 2.0 * shape.circumradius) / travel, LARGEST_TURN / abs(move[1]))
    here, done, trial, blocked = start, 0.0, longest, math.inf
    while done < 1.0 and travel > 0.0:
        step = min(trial, 1.0 - done, 0.5 * (blocked - done))
        stride = room_at(obstacles, shape, here) / travel if shape.circumradius > 0.0 else 0.0
        if stride >= 1.0 - done:
            break
        if blocked == math.inf and stride > LEAST_ROOM * longest:
            done += stride
            here = moved(start, move, done)
            continue
        share = 1.0 if step == 1.0 - done else done + step
        there, part = moved(start, move, share), part_of(move, step)
        # An omnidirectional move is tested as the arc between the same poses, which is this far from it.
        widening = 0.0 if math.isnan(move[2]) else 0.13 * abs(part[0] * part[1])
        if _step_is_free(obstacles, shape, here, there, part, widening):
            here, done, trial = there, share, min(2.0 * trial, longest)
        elif widening < shape.epsilon or not _outline_is_free(obstacles, shape, there, shape.radius):
            blocked = share
        else:
            trial = 0.5 * step
        if blocked < math.inf and (blocked - done) * travel <= precision:
            return done
    return 1.0


@routine
def room_at(obstacles: Obstacles, shape: Shape, placement: Placement) -> float:
    """Return a lower bound on the distance from the shape to any obstacle."""
    margin = HALF_DIAGONAL + shape.radius
    room = centre_clearance(obstacles.clearance, placement[0], placement[1]) - margin - shape.circumradius
    if shape.circumradius == 0.0 or room > LONGEST_STEP:
        return room
    least = math.inf
    for index in range(len(shape.cover)):
        x, y = place(placement, shape.cover[index, 0], shape.cover[index, 1])
        least = min(least, centre_clearance(obstacles.clearance, x, y) - shape.cover[index, 2])
    return max(room, least - margin)


@routine
def _step_is_free(
    obstacles: Obstacles, shape: Shape, here: Placement, there: Placement, move: Move, widening: float
) -> bool:
    """At a first contact, a corner of the polygon meets a cell, or a cell's corner meets an edge."""
    left, right, bottom, top = math.inf, -math.inf, math.inf, -math.inf
    for index in range(max(len(shape.outline), 1)):
        point = (shape.outline[index, 0], shape.outline[index, 1]) if len(shape.outline) else (0.0, 0.0)
        if not _trace_is_free(
            obstacles, here, there, move, point, shape.radius + 2.0 * widening, shape.epsilon
        ):
            return False
        (ax, ay), (bx, by) = place(here, point[0], point[1]), place(there, point[0], point[1])
        left, right, bottom, top = (
            min(left, ax, bx),
            max(right, ax, bx),
            min(bottom, ay, by),
            max(top, ay, by),
        )
    if shape.circumradius == 0.0:
        return True
    distance, turn, course = move
    twist = distance, 0.0, turn
    if not math.isnan(course):
        speed = distance if turn == 0.0 else distance * 0.5 * turn / math.sin(0.5 * turn)
        cos, sin = speed * math.cos(course - 0.5 * turn), speed * math.sin(course - 0.5 * turn)
        twist = cos * here[2] + sin * here[3], sin * here[2] - cos * here[3], turn
    rim = shape.radius + widening + _sagitta(move, shape.circumradius) + 1e-6
    box = left - rim, right + rim, bottom - rim, top + rim
    return misses_corners(obstacles.cells, shape, here, twist, box, widening)


@routine
def _sagitta(move: Move, lever: float) -> float:
    """Return how far a point at `lever` from the origin can stray from its chord during a move."""
    return 0.125 * abs(move[1]) * ((abs(move[0]) if math.isnan(move[2]) else 0.0) + lever * abs(move[1]))


@large_routine
def _trace_is_free(
    obstacles: Obstacles,
    start: Placement,
    end: Placement,
    move: Move,
    point: tuple[float, float],
    radius: float,
    epsilon: float,
) -> bool:
    """Check a disc about a point of the robot along chords, widened by their sagitta.

    A chord that may fail only through that widening is halved.
    """
    sagitta = _sagitta(move, math.sqrt(point[0] ** 2 + point[1] ** 2))
    (ax, ay), done, step = (
        place(start, point[0], point[1]),
        0.0,
        min(1.0, math.sqrt(2.0 / sagitta) if sagitta else 1.0),
    )
    while done < 1.0:
        share = min(done + step, 1.0)
        bx, by = place(end if share == 1.0 else moved(start, move, share), point[0], point[1])
        widening = sagitta * (share - done) ** 2
        if line_is_free(obstacles, ax, ay, bx, by, radius + widening):
            ax, ay, done, step = bx, by, share, 1.5 * step
        elif widening < epsilon or not line_is_free(obstacles, bx, by, bx, by, radius):
            return False
        else:
            step = 0.5 * (share - done)
    return True


@large_routine
def _outline_is_free(obstacles: Obstacles, shape: Shape, placement: Placement, width: float) -> bool:
    ax, ay = place(placement, shape.outline[-1, 0], shape.outline[-1, 1])
    for index in range(len(shape.outline)):
        bx, by = place(placement, shape.outline[index, 0], shape.outline[index, 1])
        if not line_is_free(obstacles, ax, ay, bx, by, width):
            return False
        ax, ay = bx, by
    return True


@routine
def _encloses_cell(obstacles: Obstacles, shape: Shape, placement: Placement) -> bool:
    x, y, cos, sin = placement
    left, right, bottom, top = math.inf, -math.inf, math.inf, -math.inf
    for index in range(len(shape.outline)):
        corner_x, corner_y = place(placement, shape.outline[index, 0], shape.outline[index, 1])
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
