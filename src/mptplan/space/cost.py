"""The one definition of cost. Every search minimises it, and `Result.cost` reports it.

A segment costs its length, plus the penalties for reversing and turning, all times the cost field's mean
along it. Each stop on the way adds a penalty: the cusp's for a change of direction, and the pivot's for a
turn on the spot. A gear tells which of these the next segment would bring. It is 1 after driving forwards
and -1 after reversing, half of that once the robot has stopped to turn, and 0 before it has driven at all.
"""

import math

from mptplan._runtime.jit import routine
from mptplan.geometry.segments import DISTANCE, TURN, Curve, Move, Path, Pose, move_of, start_of
from mptplan.space.cost_field import CostField, segment_rate
from mptplan.space.motion import DIFFERENTIAL, OMNIDIRECTIONAL, Motion

# The gears before and after a stretch of path. The second is seen from the path's end, looking back.
Gears = tuple[float, float]
NO_GEARS = (0.0, 0.0)


@routine
def travel_cost(motion: Motion, distance: float, turn: float) -> float:
    """Return what a segment costs where the cost field is 1."""
    cost = distance if distance >= 0.0 else -distance * (1.0 + motion.reverse_penalty)
    return cost + motion.turning * abs(turn) if motion.kind in (DIFFERENTIAL, OMNIDIRECTIONAL) else cost


@routine
def stop_cost(motion: Motion, gear: float, next_gear: float) -> float:
    """Return the penalty for going from one gear to the next."""
    product = gear * next_gear
    pivot = motion.pivot_penalty if 0.0 < abs(product) < 1.0 else 0.0
    return max(motion.cusp_penalty, pivot) if product < 0.0 else pivot


@routine
def shift(gear: float, distance: float) -> float:
    """Return the gear after a segment, which turns on the spot if its distance is 0."""
    if distance != 0.0:
        return math.copysign(1.0, distance)
    return math.copysign(0.5, gear) if gear != 0.0 else 0.0


@routine
def segment_cost(motion: Motion, field: CostField, gear: float, start: Pose, move: Move) -> float:
    """Return the cost of a segment that the robot enters in `gear`."""
    cost = travel_cost(motion, move[0], move[1]) * segment_rate(field, start, move)
    return cost + stop_cost(motion, gear, shift(0.0, move[0]))


@routine
def stops_cost(motion: Motion, path: Path, first: int, stop: int, gears: Gears) -> float:
    """Return the penalties for the stops in some segments and at their two ends."""
    cost, gear = 0.0, gears[0]
    for index in range(first, stop if motion.cusp_penalty + motion.pivot_penalty > 0.0 else first):
        cost += stop_cost(motion, gear, shift(0.0, path[index, DISTANCE]))
        gear = shift(gear, path[index, DISTANCE])
    return cost + stop_cost(motion, gear, gears[1])


@routine
def stretch_cost(motion: Motion, field: CostField, path: Path, first: int, stop: int, gears: Gears) -> float:
    """Return the cost of some segments, with the stops that join them to those before and after."""
    cost = stops_cost(motion, path, first, stop, gears)
    for index in range(first, stop):
        # In gear 0, a segment pays for no stop.
        cost += segment_cost(motion, field, 0.0, start_of(path, index), move_of(path, index))
    return cost


@routine
def plain_cost(motion: Motion, path: Path, count: int, gears: Gears) -> float:
    """Return what the first segments of a path cost where the cost field is 1, which is a lower bound."""
    cost = stops_cost(motion, path, 0, count, gears)
    for index in range(count):
        cost += travel_cost(motion, path[index, DISTANCE], path[index, TURN])
    return cost


@routine
def first_gear(path: Path, first: int, stop: int, step: int, beyond: float) -> float:
    """Return the gear that the segments in `range(first, stop, step)` begin with, or else `beyond`."""
    for index in range(first, stop, step):
        if path[index, DISTANCE] != 0.0:
            return math.copysign(1.0 if index == first else 0.5, path[index, DISTANCE])
    return shift(beyond, 0.0) if (stop - first) * step > 0 else beyond


@routine
def curve_cost(motion: Motion, curve: Curve, gears: Gears) -> float:
    """Return what a curve costs where the cost field is 1."""
    cost, gear = 0.0, gears[0]
    for index in range(len(curve[0])):
        distance, turn = curve[0][index], curve[1][index]
        if distance != 0.0 or turn != 0.0:
            cost += travel_cost(motion, distance, turn) + stop_cost(motion, gear, shift(0.0, distance))
            gear = shift(gear, distance)
    return cost + stop_cost(motion, gear, gears[1])
