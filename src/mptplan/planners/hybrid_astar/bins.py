"""A hash table from bins of poses to the state that first reached each. A row is a key and a state."""

import math
from collections.abc import Generator

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import kernel, routine
from mptplan.geometry.segments import Pose

Bins = NDArray[np.int64]

# The rows that are moved to a larger table between two looks at the clock.
REFILL_BATCH = 16_384


def enlarged(bins: Bins, larger: Bins) -> Generator[None, None, None]:
    """Fill a larger table with the same entries."""
    # Fresh memory is slow to touch, and the first rows to move would touch all of it.
    for first in range(0, len(larger), REFILL_BATCH):
        if first:
            yield
        larger[first : first + REFILL_BATCH] = 0
    for first in range(0, len(bins), REFILL_BATCH):
        if first:
            yield
        _refill(bins[first : first + REFILL_BATCH], larger)


@kernel
def _refill(bins: Bins, larger: Bins) -> None:
    for row in range(len(bins)):
        if bins[row, 0]:
            slot = find_slot(larger, bins[row, 0])
            larger[slot, 0], larger[slot, 1] = bins[row, 0], bins[row, 1]


@routine
def bin_key(pose: Pose, gear: float, side: float, sectors: int, depth: int) -> int:
    """Return the key, never 0, of a pose's bin. Each depth halves the side and doubles the sectors."""
    scale, turns = (1 << depth) / side, pose[2] / math.tau
    sector = int((turns - math.floor(turns)) * (sectors << depth) + 0.5)
    sector = 0 if sector == sectors << depth else sector
    place = (int(pose[0] * scale) << 22) + int(pose[1] * scale)
    return (((place << 13) + sector << 2) + 2 * (gear < 0.0) + (abs(gear) == 0.5) << 3) + depth + 1


@routine
def find_slot(bins: Bins, key: int) -> int:
    """Return the row that holds a key, or the empty one where it belongs."""
    mask = len(bins) - 1
    slot = ((key ^ key >> 29) * 0x2545F4914F6CDD1D >> 32) & mask
    while bins[np.uint32(slot), 0] != 0 and bins[np.uint32(slot), 0] != key:
        slot = (slot + 1) & mask
    return slot
