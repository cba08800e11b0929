"""A pose with the cosine and sine of its heading, which places many points of a robot at little cost."""

import math

from mptplan._runtime.jit import routine
from mptplan.geometry.segments import Move, Pose

# x, y, cosine, sine.
Placement = tuple[float, float, float, float]


@routine
def placement_of(pose: Pose) -> Placement:
    return pose[0], pose[1], math.cos(pose[2]), math.sin(pose[2])


@routine
def place(placement: Placement, ahead: float, left: float) -> tuple[float, float]:
    """Return where a point of the robot's frame lies."""
    x, y, cos, sin = placement
    return x + cos * ahead - sin * left, y + sin * ahead + cos * left


@routine
def moved(start: Placement, move: Move, share: float) -> Placement:
    """Return the placement after a share of a move."""
    x, y, cos, sin = start
    distance, half = share * move[0], 0.5 * share * move[1]
    half_cos, half_sin = (1.0, 0.0) if half == 0.0 else (math.cos(half), math.sin(half))
    cos, sin = cos * half_cos - sin * half_sin, sin * half_cos + cos * half_sin
    if math.isnan(move[2]):
        chord = distance if half == 0.0 else distance * half_sin / half
        x, y = x + chord * cos, y + chord * sin
    else:
        x, y = x + distance * math.cos(move[2]), y + distance * math.sin(move[2])
    return x, y, cos * half_cos - sin * half_sin, sin * half_cos + cos * half_sin
