"""The steering function: the cheapest way between two poses on an open plane, for each motion model."""

import math

from mptplan._runtime.jit import large_routine, routine
from mptplan.geometry.segments import Curve, Path, Pose, advance, append_segment, wrap_angle
from mptplan.space.cost import travel_cost
from mptplan.space.dubins import dubins_curve, dubins_to_point
from mptplan.space.motion import DIFFERENTIAL, DUBINS, HOLONOMIC, Motion
from mptplan.space.reeds_shepp import reeds_shepp_curve, reeds_shepp_to_point

# No edge has more segments than this.
EDGE_SEGMENTS = 5


@large_routine
def append_edge(motion: Motion, start: Pose, goal: Pose, path: Path, count: int) -> int:
    """Write the cheapest edge after the first `count` segments. A goal yaw of NaN means any heading."""
    dx, dy = goal[0] - start[0], goal[1] - start[1]
    if motion.kind == HOLONOMIC:
        return append_segment(path, count, (start[0], start[1], math.atan2(dy, dx)), math.hypot(dx, dy), 0.0)
    if motion.kind == DIFFERENTIAL:
        scale, (distances, turns) = 1.0, _turn_drive_turn(motion, start[2], dx, dy, goal[2])
    else:
        scale, (distances, turns) = motion.turning, _car_curve(motion, start[2], dx, dy, goal[2])
    for index in range(EDGE_SEGMENTS):
        distance, turn = scale * distances[index], turns[index]
        if distance != 0.0 or turn != 0.0:
            count = append_segment(path, count, start, distance, turn)
            start = advance(start, distance, turn)
    return count


@routine
def _car_curve(motion: Motion, yaw: float, dx: float, dy: float, goal_yaw: float) -> Curve:
    cos, sin = math.cos(yaw) / motion.turning, math.sin(yaw) / motion.turning
    x, y, turn = cos * dx + sin * dy, cos * dy - sin * dx, wrap_angle(goal_yaw - yaw)
    cusp_penalty = motion.cusp_penalty / motion.turning
    if math.isnan(goal_yaw):
        if motion.kind == DUBINS:
            return dubins_to_point(x, y)
        return reeds_shepp_to_point(x, y, motion.reverse_penalty, cusp_penalty)
    if motion.kind == DUBINS:
        return dubins_curve(x, y, turn)
    return reeds_shepp_curve(x, y, turn, motion.reverse_penalty, cusp_penalty)


@routine
def _turn_drive_turn(motion: Motion, yaw: float, dx: float, dy: float, goal_yaw: float) -> Curve:
    length = math.hypot(dx, dy)
    # Rounding alone must not give a direction to drive in.
    length, bearing = (length, math.atan2(dy, dx)) if length > 1e-10 else (0.0, yaw)
    best, curve = math.inf, ((0.0, 0.0, 0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 0.0, 0.0))
    for distance, heading in ((length, bearing), (-length, bearing + math.pi)):
        first = wrap_angle(heading - yaw)
        last = 0.0 if math.isnan(goal_yaw) else wrap_angle(goal_yaw - heading)
        cost = travel_cost(motion, distance, abs(first) + abs(last))
        if cost < best:
            best, curve = cost, ((0.0, distance, 0.0, 0.0, 0.0), (first, 0.0, last, 0.0, 0.0))
    return curve
