"""The quick proof for a forward-only car: one obstacle closes off its forward reachable set.

That set lies between the car's two turning circles. Within the length of half a turn no path enters either
circle, and by then every path is two radii from where it began. So every path that gets that far crosses
each line that joins the two half circles. If all of one such line collides, the car cannot pass it.
"""

import math

from mptplan._runtime.jit import kernel, routine
from mptplan.feasibility.contact import must_collide
from mptplan.geometry.segments import Pose, advance
from mptplan.space.collision.disc import Obstacles

# Lines are tested at points this many cells apart.
LINE_SPACING = 0.1
ARC_STEPS = 128


@kernel
def forward_reach(obstacles: Obstacles, radius: float, turning: float, pose: Pose, sign: float) -> float:
    """Return a distance from the pose that the car cannot exceed, or infinity if none is found.

    `radius` is that of a disc about its origin. With a `sign` of -1 the car is followed into the past.
    """
    left = _first_contact(obstacles, radius, turning, pose, sign, 1.0)
    right = _first_contact(obstacles, radius, turning, pose, sign, -1.0) if left < math.pi else math.pi
    # A line between the first contacts grazes the obstacle, and one a little farther on lies inside it.
    for farther in (0.2, 0.5, 1.0, 2.0, 4.0):
        left_turn, right_turn = left + farther / turning, right + farther / turning
        if max(left_turn, right_turn) >= math.pi:
            break
        a = advance(pose, sign * turning * left_turn, left_turn)
        b = advance(pose, sign * turning * right_turn, -right_turn)
        if _line_collides(obstacles, radius, a, b):
            return 2.0 * turning * math.sin(0.5 * max(left_turn, right_turn))
    return math.inf


@routine
def _first_contact(
    obstacles: Obstacles, radius: float, turning: float, pose: Pose, sign: float, side: float
) -> float:
    for step in range(1, ARC_STEPS):
        turn = math.pi * step / ARC_STEPS
        x, y, _ = advance(pose, sign * turning * turn, side * turn)
        if must_collide(obstacles, x, y, radius, LINE_SPACING / 2):
            return turn
    return math.pi


@routine
def _line_collides(obstacles: Obstacles, radius: float, a: Pose, b: Pose) -> bool:
    dx, dy = b[0] - a[0], b[1] - a[1]
    steps = 1 + int(math.hypot(dx, dy) / LINE_SPACING)
    for step in range(steps + 1):
        if not must_collide(
            obstacles, a[0] + dx * step / steps, a[1] + dy * step / steps, radius, 0.51 * LINE_SPACING
        ):
            return False
    return True
