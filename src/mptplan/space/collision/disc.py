"""Exact checks of a disc along a line, made fast by striding through open space."""

import math
from typing import NamedTuple

from mptplan._runtime.jit import routine
from mptplan.space.collision.capsule import BitGrid, capsule_is_clear, pack_cells
from mptplan.space.collision.clearance import (
    HALF_DIAGONAL,
    UNITS_PER_CELL,
    Cells,
    Clearance,
    centre_clearance,
    measure_clearance,
)

# With less room than this, one exact test of the whole stretch is cheaper than short strides.
LEAST_STRIDE = 1.5


class Obstacles(NamedTuple):
    cells: BitGrid
    clearance: Clearance


def obstacles_of(blocked: Cells, cap: int) -> Obstacles:
    return Obstacles(pack_cells(blocked), measure_clearance(blocked, cap, 0.0)[0])


@routine
def surely_collides(clearance: float, radius: float) -> bool:
    """Whether a disc collides wherever it is in a cell of this clearance."""
    return clearance == 0.0 or clearance + HALF_DIAGONAL + 1.0 / UNITS_PER_CELL < radius


@routine
def line_is_free(obstacles: Obstacles, ax: float, ay: float, bx: float, by: float, radius: float) -> bool:
    length = math.sqrt((bx - ax) ** 2 + (by - ay) ** 2)
    scale = 1.0 / length if length > 0.0 else 0.0
    dx, dy = (bx - ax) * scale, (by - ay) * scale
    proven = along = 0.0
    while True:
        x, y = ax + along * dx, ay + along * dy
        clearance = centre_clearance(obstacles.clearance, x, y)
        room = clearance - HALF_DIAGONAL - radius
        if room < LEAST_STRIDE:
            if surely_collides(clearance, radius):
                return False
            if along < length:
                along = min(along + LEAST_STRIDE + 0.5 * (along - proven), length)
                continue
            room = 0.0
        if (along - room > proven or room == 0.0) and not capsule_is_clear(
            obstacles.cells, ax + proven * dx, ay + proven * dy, x, y, radius
        ):
            return False
        proven = along + room
        if proven >= length:
            return True
        # The next free disc usually reaches back to this one, so the stride can go beyond what is proven.
        along = min(proven + 0.5 * room, length)
