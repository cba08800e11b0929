"""The one definition of cost. Every search minimises it, and `Result.cost` reports it.

A segment costs its length, plus the penalties for reversing and turning, all times the cost field's mean
along it. Each change of gear adds the cusp penalty. A gear is any number with the sign of the last distance
driven: a turn on the spot keeps the gear, and it is 0 before the robot has moved.
"""

from mptplan._runtime.jit import routine
from mptplan.geometry.segments import DISTANCE, TURN, Path, Pose, start_of
from mptplan.space.cost_field import CostField, segment_rate
from mptplan.space.motion import DIFFERENTIAL, Motion

# The gears of the segments before and after a stretch of path.
Gears = tuple[float, float]
NO_GEARS = (0.0, 0.0)


@routine
def travel_cost(motion: Motion, distance: float, turn: float) -> float:
    """Return what a segment costs where the cost field is 1."""
    cost = distance if distance >= 0.0 else -distance * (1.0 + motion.reverse_penalty)
    return cost + motion.turning * abs(turn) if motion.kind == DIFFERENTIAL else cost


@routine
def cusp_cost(motion: Motion, gear: float, next_gear: float) -> float:
    return motion.cusp_penalty if gear * next_gear < 0.0 else 0.0


@routine
def shift(gear: float, distance: float) -> float:
    """Return the gear after driving a distance."""
    return distance if distance != 0.0 else gear


@routine
def segment_cost(
    motion: Motion, field: CostField, gear: float, start: Pose, distance: float, turn: float
) -> float:
    """Return the cost of a segment that the robot enters in `gear`."""
    rate = segment_rate(field, start, distance, turn)
    return travel_cost(motion, distance, turn) * rate + cusp_cost(motion, gear, distance)


@routine
def stretch_cost(motion: Motion, field: CostField, path: Path, first: int, stop: int, gears: Gears) -> float:
    """Return the cost of some segments, with the cusps that join them to those before and after."""
    cost, gear = 0.0, gears[0]
    for index in range(first, stop):
        distance = path[index, DISTANCE]
        cost += segment_cost(motion, field, gear, start_of(path, index), distance, path[index, TURN])
        gear = shift(gear, distance)
    return cost + cusp_cost(motion, gear, gears[1])


@routine
def first_gear(path: Path, first: int, stop: int, step: int) -> float:
    """Return the gear of the first segment that drives, among `range(first, stop, step)`."""
    for index in range(first, stop, step):
        if path[index, DISTANCE] != 0.0:
            return path[index, DISTANCE]
    return 0.0
