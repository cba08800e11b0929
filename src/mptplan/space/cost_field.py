"""The cost field: what a unit of length costs in each cell, and its mean along a motion."""

import math

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import large_routine, routine
from mptplan.geometry.segments import Pose, advance

# A metre through a cell costs 1 + its value / COST_UNITS. If every value is 0, the array is empty.
CostField = NDArray[np.uint16]
COST_UNITS = 256
UNIFORM_COST = np.zeros((0, 0), np.uint16)
# The field is sampled this many cells apart.
COST_SPACING = 0.5


@routine
def rate_at(field: CostField, x: float, y: float) -> float:
    """Return the cost of a unit of length at a point."""
    rows, cols = field.shape
    return (
        1.0 + field[np.uint32(y), np.uint32(x)] / COST_UNITS if 0.0 <= x < cols and 0.0 <= y < rows else 1.0
    )


@routine
def line_rate(field: CostField, ax: float, ay: float, bx: float, by: float, spacing: float) -> float:
    """Return the mean rate along a line."""
    samples = 1 + int(math.sqrt((bx - ax) ** 2 + (by - ay) ** 2) / spacing)
    dx, dy, total = (bx - ax) / samples, (by - ay) / samples, 0.0
    for sample in range(samples):
        total += rate_at(field, ax + (sample + 0.5) * dx, ay + (sample + 0.5) * dy)
    return total / samples


@large_routine
def segment_rate(field: CostField, start: Pose, distance: float, turn: float) -> float:
    """Return the mean rate along a segment, walking its chords."""
    if field.size == 0:
        return 1.0
    chords = 1 + int(math.sqrt(abs(distance * turn)))
    before, total = start, 0.0
    for chord in range(1, chords + 1):
        after = advance(start, distance * chord / chords, turn * chord / chords)
        total += line_rate(field, before[0], before[1], after[0], after[1], COST_SPACING)
        before = after
    return total / chords
