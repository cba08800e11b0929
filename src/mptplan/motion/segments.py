"""The one path type: segments of constant forward speed and turn rate.

A segment is a start pose, a signed distance driven (negative in reverse) and a change of heading. That
covers lines, arcs, cusps and turns on the spot. A path is an array with one segment a row.
"""

import math

from mptplan.jit import routine

X, Y, YAW, DISTANCE, TURN = range(5)

Pose = tuple[float, float, float]
Five = tuple[float, float, float, float, float]
# The distances and the turns of up to five segments in a row. Unused places hold zeros.
Curve = tuple[Five, Five]


@routine
def wrap_angle(angle: float) -> float:
    """Return the same direction in [-pi, pi)."""
    return angle - math.tau * math.floor(angle / math.tau + 0.5)


@routine
def advance(pose: Pose, distance: float, turn: float) -> Pose:
    """Return the pose at the end of a segment."""
    x, y, yaw = pose
    half = 0.5 * turn
    chord = distance if half == 0.0 else distance * math.sin(half) / half
    return x + chord * math.cos(yaw + half), y + chord * math.sin(yaw + half), yaw + turn
