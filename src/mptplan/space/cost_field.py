"""The cost field: what a unit of length costs at each pose, and its mean along a motion.

It is 1, plus the extra cost of the cell under the robot's origin, plus a cost for lack of clearance. That
depends on the gap between the robot's whole shape and the nearest obstacle.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import brief_kernel, large_routine, routine
from mptplan.geometry import polygon
from mptplan.geometry.placement import Placement, moved, place, placement_of
from mptplan.geometry.segments import Move, Pose
from mptplan.robot import Robot
from mptplan.space.collision.clearance import HALF_DIAGONAL, UNITS_PER_CELL, Clearance, centre_clearance

# The extra cost of a unit of length in each cell, times COST_UNITS. If every value is 0, the array is empty.
CellCosts = NDArray[np.uint16]
COST_UNITS = 256
NO_CELL_COSTS = np.zeros((0, 0), np.uint16)
# The cells' costs are sampled this many cells apart, and the gap so many times along the preferred clearance.
COST_SPACING, GAP_SAMPLES = 0.5, 3.0
# The barrier's weight, as a multiple of the clearance's.
BARRIER_WEIGHT = 40.0
# Turning on the spot costs little for how far it swings a footprint's corners, so its gaps count for more.
PIVOT_GAP_WEIGHT = 4.0

# A position, and the robot's gap there.
End = tuple[float, float, float]
NO_END = (0.0, 0.0, math.inf)


class CostField(NamedTuple):
    """Lengths are in cells."""

    is_uniform: bool
    cells: CellCosts
    # The map's clearance, and discs that stand for the robot's shape, as rows of x, y and radius.
    distances: Clearance
    discs: NDArray[np.float64]
    inradius: float
    circumradius: float
    # The gaps below which the gentle cost and the steep one begin, and the gentle one's value at contact.
    preferred: float
    barrier: float
    weight: float
    # The barrier gives way to a leg's two ends, and grows back by `recovery` for each cell from them.
    # Otherwise a robot that starts near a wall would shuffle to and fro to get away from it.
    recovery: float
    ends: tuple[End, End] = (NO_END, NO_END)


UNIFORM_COST = CostField(True, NO_CELL_COSTS, NO_CELL_COSTS, np.zeros((0, 3)), 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


@functools.lru_cache(maxsize=64)
def gap_discs(robot: Robot, resolution: float) -> NDArray[np.float64]:
    if robot.radius is not None:
        return np.array([[0.0, 0.0, robot.radius / resolution]])
    return polygon.fitting_discs(np.array(robot.footprint) / resolution)


def between_ends(field: CostField, start: Pose, goal: Pose) -> CostField:
    """Return the field for one leg."""
    return CostField(*field[:-1], _measure_ends(field, start, goal)) if field.barrier else field


@brief_kernel
def _measure_ends(field: CostField, start: Pose, goal: Pose) -> tuple[End, End]:
    return _end(field, start), _end(field, goal)


@routine
def _end(field: CostField, pose: Pose) -> End:
    x, y, yaw = pose
    if math.isnan(yaw):
        return x, y, max(_distance_at(field.distances, x, y) - field.inradius, 0.0)
    return x, y, max(gap_at(field, placement_of(pose)), 0.0)


@routine
def _distance_at(distances: Clearance, x: float, y: float) -> float:
    """Return the distance to the nearest obstacle, interpolated between the four nearest cell centres."""
    rows, cols = distances.shape
    if not (0.5 <= x < cols - 0.5 and 0.5 <= y < rows - 0.5):
        return 0.0
    col, row = np.uint32(x - 0.5), np.uint32(y - 0.5)
    right, up, next_col, next_row = x - 0.5 - col, y - 0.5 - row, np.uint32(col + 1), np.uint32(row + 1)
    low = (1.0 - right) * distances[row, col] + right * distances[row, next_col]
    high = (1.0 - right) * distances[next_row, col] + right * distances[next_row, next_col]
    return (low + up * (high - low)) * (1.0 / UNITS_PER_CELL)


@large_routine
def gap_at(field: CostField, placement: Placement) -> float:
    """Return the robot's distance from obstacles. Past the preferred clearance, it is a lower bound."""
    gap = centre_clearance(field.distances, placement[0], placement[1]) - HALF_DIAGONAL - field.circumradius
    if gap >= field.preferred:
        return gap
    gap = math.inf
    for index in range(len(field.discs)):
        x, y = place(placement, field.discs[index, 0], field.discs[index, 1])
        least = centre_clearance(field.distances, x, y) - HALF_DIAGONAL - field.discs[index, 2]
        if least < gap:
            is_far = least >= field.preferred
            gap = least if is_far else min(gap, _distance_at(field.distances, x, y) - field.discs[index, 2])
    return gap


@routine
def gap_rate(field: CostField, x: float, y: float, gap: float) -> float:
    """Return what a gap adds to the cost of a unit of length, with the robot's origin at a point."""
    if gap >= field.preferred:
        return 0.0
    gap = max(gap, 0.0)
    rate, barrier = (1.0 - gap / field.preferred) ** 2, field.barrier
    if gap < barrier:
        for end_x, end_y, end_gap in field.ends:
            barrier = min(barrier, end_gap + field.recovery * math.sqrt((x - end_x) ** 2 + (y - end_y) ** 2))
        rate += BARRIER_WEIGHT * (barrier - gap) ** 2 / (barrier * field.barrier) if gap < barrier else 0.0
    return field.weight * rate


@routine
def cell_rate(cells: CellCosts, x: float, y: float) -> float:
    rows, cols = cells.shape
    return cells[np.uint32(y), np.uint32(x)] / COST_UNITS if 0.0 <= x < cols and 0.0 <= y < rows else 0.0


@routine
def pose_rate(field: CostField, placement: Placement) -> float:
    """Return the cost of a unit of length at a pose."""
    if field.is_uniform:
        return 1.0
    x, y, _, _ = placement
    return (
        1.0
        + cell_rate(field.cells, x, y)
        + (gap_rate(field, x, y, gap_at(field, placement)) if field.preferred else 0.0)
    )


@routine
def rate_at(field: CostField, x: float, y: float) -> float:
    """Return the cost of a unit of length for the robot's inscribed circle, in a point's cell."""
    rate = 1.0 + cell_rate(field.cells, x, y)
    if field.preferred > 0.0:
        rate += gap_rate(field, x, y, centre_clearance(field.distances, x, y) - field.inradius)
    return rate


@routine
def line_rate(field: CostField, ax: float, ay: float, bx: float, by: float, spacing: float) -> float:
    """Return the mean of `rate_at` along a line."""
    samples = 1 + int(math.sqrt((bx - ax) ** 2 + (by - ay) ** 2) / spacing)
    dx, dy, total = (bx - ax) / samples, (by - ay) / samples, 0.0
    for sample in range(samples):
        total += rate_at(field, ax + (sample + 0.5) * dx, ay + (sample + 0.5) * dy)
    return total / samples


@routine
def segment_rate(field: CostField, start: Pose, move: Move) -> float:
    """Return the mean cost of a unit of length along a segment."""
    return 1.0 if field.is_uniform else _mean_rate(field, placement_of(start), move)


@large_routine
def _mean_rate(field: CostField, start: Placement, move: Move) -> float:
    rate = 1.0 + (_mean_cell_rate(field.cells, start, move) if field.cells.size else 0.0)
    if field.preferred > 0.0:
        travel = abs(move[0]) + (field.circumradius * abs(move[1]) if len(field.discs) > 1 else 0.0)
        samples = 1 + int(travel / max(field.preferred / GAP_SAMPLES, COST_SPACING))
        sample, per_cell = 0, samples / max(travel, 1e-9)
        weight = (PIVOT_GAP_WEIGHT if move[0] == 0.0 and len(field.discs) > 1 else 1.0) / samples
        while sample < samples:
            here = moved(start, move, (sample + 0.5) / samples)
            gap = gap_at(field, here)
            rate += weight * gap_rate(field, here[0], here[1], gap)
            # The gap cannot shrink faster than the robot moves, so open space is skipped.
            sample += 1 + int(max(gap - field.preferred, 0.0) * per_cell)
    return rate


@routine
def _mean_cell_rate(cells: CellCosts, start: Placement, move: Move) -> float:
    chords = 1 + int(math.sqrt(abs(move[0] * move[1])))
    samples, before, total = 1 + int(abs(move[0]) / (chords * COST_SPACING)), start, 0.0
    for chord in range(1, chords + 1):
        after = moved(start, move, chord / chords)
        dx, dy = (after[0] - before[0]) / samples, (after[1] - before[1]) / samples
        for sample in range(samples):
            total += cell_rate(cells, before[0] + (sample + 0.5) * dx, before[1] + (sample + 0.5) * dy)
        before = after
    return total / (chords * samples)
