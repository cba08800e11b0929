"""A region constraint confines the robot's origin to a set of square anchors."""

import math
from typing import NamedTuple

import numpy as np

from mptplan._runtime.jit import routine
from mptplan.geometry.segments import Move, Pose, follow, part_of
from mptplan.space.collision.capsule import BitGrid, capsule_is_clear, pack_cells

# Paths keep this many cells inside, so that rounding cannot put a pose in the next anchor.
REGION_MARGIN = 1e-6
# The greatest distance between an arc and the chords that stand for it, in cells.
MAX_SAGITTA = 0.02


class RegionConstraint(NamedTuple):
    outside: BitGrid
    # Cells along an anchor's side, or 0 for no constraint, and the first cell of anchor (0, 0).
    patch: int
    row: int
    col: int


UNCONSTRAINED = RegionConstraint(pack_cells(np.zeros((1, 1), np.bool_)), 0, 0, 0)


@routine
def line_is_inside(
    constraint: RegionConstraint, ax: float, ay: float, bx: float, by: float, sagitta: float
) -> bool:
    if constraint.patch == 0:
        return True
    scale = 1.0 / constraint.patch
    ax, bx, ay, by = ax - constraint.col, bx - constraint.col, ay - constraint.row, by - constraint.row
    return capsule_is_clear(
        constraint.outside, ax * scale, ay * scale, bx * scale, by * scale, (sagitta + REGION_MARGIN) * scale
    )


@routine
def segment_is_inside(constraint: RegionConstraint, start: Pose, move: Move) -> bool:
    if constraint.patch == 0:
        return True
    arc_sagitta = abs(move[0] * move[1]) / 8.0
    chords = 1 + int(math.sqrt(arc_sagitta / MAX_SAGITTA))
    before = start
    for chord in range(1, chords + 1):
        after = follow(start, part_of(move, chord / chords))
        if not line_is_inside(constraint, before[0], before[1], after[0], after[1], arc_sagitta / chords**2):
            return False
        before = after
    return True
