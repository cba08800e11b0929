"""A fence confines the robot's origin to a set of square anchors."""

import math
from typing import NamedTuple

import numpy as np

from mptplan._runtime.jit import routine
from mptplan.geometry.segments import Pose, advance
from mptplan.space.collision.capsule import BitGrid, capsule_is_clear, pack_cells

# Paths keep this many cells inside, so that rounding cannot put a pose in the next anchor.
MARGIN = 1e-6
# How far a chord may stray from its arc, in cells.
STRAY = 0.02


class Fence(NamedTuple):
    outside: BitGrid
    # Cells along an anchor's side, or 0 for no fence, and the first cell of anchor (0, 0).
    patch: int
    row: int
    col: int


NO_FENCE = Fence(pack_cells(np.zeros((1, 1), np.bool_)), 0, 0, 0)


@routine
def line_is_inside(fence: Fence, ax: float, ay: float, bx: float, by: float, stray: float) -> bool:
    if fence.patch == 0:
        return True
    scale = 1.0 / fence.patch
    ax, bx, ay, by = ax - fence.col, bx - fence.col, ay - fence.row, by - fence.row
    return capsule_is_clear(
        fence.outside, ax * scale, ay * scale, bx * scale, by * scale, (stray + MARGIN) * scale
    )


@routine
def segment_is_inside(fence: Fence, start: Pose, distance: float, turn: float) -> bool:
    if fence.patch == 0:
        return True
    bulge = abs(distance * turn) / 8.0
    chords = 1 + int(math.sqrt(bulge / STRAY))
    before = start
    for chord in range(1, chords + 1):
        after = advance(start, distance * chord / chords, turn * chord / chords)
        if not line_is_inside(fence, before[0], before[1], after[0], after[1], bulge / chords**2):
            return False
        before = after
    return True
