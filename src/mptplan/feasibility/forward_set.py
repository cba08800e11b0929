"""The quick proof for a forward-only car: one obstacle stops up the trumpet between its turning circles.

Within half a turn's length no path enters either circle, and by then every path is two radii from where it
began. So each crosses any line that joins the two half circles.
"""

import math

from mptplan._runtime.jit import kernel, routine
from mptplan.feasibility.contact import must_collide
from mptplan.geometry.segments import Pose, advance
from mptplan.space.collision.disc import Obstacles

# Lines are tested at points this many cells apart.
SPACING = 0.1
ARC_STEPS = 128


@kernel
def trumpet_depth(obstacles: Obstacles, radius: float, turning: float, pose: Pose, direction: float) -> float:
    """Return a distance from the pose that the car cannot exceed, or infinity if none is found.

    `radius` is that of a disc about its origin. With a `direction` of -1 the car is followed into the past.
    """
    left = _first_contact(obstacles, radius, turning, pose, direction, 1.0)
    right = _first_contact(obstacles, radius, turning, pose, direction, -1.0) if left < math.pi else math.pi
    # A line between the first contacts grazes the obstacle, and one a little farther on is buried in it.
    for farther in (0.2, 0.5, 1.0, 2.0, 4.0):
        left_turn, right_turn = left + farther / turning, right + farther / turning
        if max(left_turn, right_turn) >= math.pi:
            break
        a = advance(pose, direction * turning * left_turn, left_turn)
        b = advance(pose, direction * turning * right_turn, -right_turn)
        if _line_is_buried(obstacles, radius, a, b):
            return 2.0 * turning * math.sin(0.5 * max(left_turn, right_turn))
    return math.inf


@routine
def _first_contact(
    obstacles: Obstacles, radius: float, turning: float, pose: Pose, direction: float, side: float
) -> float:
    for step in range(1, ARC_STEPS):
        turn = math.pi * step / ARC_STEPS
        x, y, _ = advance(pose, direction * turning * turn, side * turn)
        if must_collide(obstacles, x, y, radius, SPACING / 2):
            return turn
    return math.pi


@routine
def _line_is_buried(obstacles: Obstacles, radius: float, a: Pose, b: Pose) -> bool:
    dx, dy = b[0] - a[0], b[1] - a[1]
    steps = 1 + int(math.hypot(dx, dy) / SPACING)
    for step in range(steps + 1):
        if not must_collide(
            obstacles, a[0] + dx * step / steps, a[1] + dy * step / steps, radius, 0.51 * SPACING
        ):
            return False
    return True
