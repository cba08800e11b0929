"""A binary min-heap of numbered items. Slot 0 holds its size; each entry packs a priority and an item."""

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import routine

Heap = NDArray[np.int64]

ITEM_BITS = 28
PRIORITY_STEPS = 1024.0
MAX_PRIORITY = 3e7


@routine
def push(heap: Heap, priority: float, item: int) -> None:
    """The caller makes sure of room."""
    entry = int(min(priority, MAX_PRIORITY) * PRIORITY_STEPS) << ITEM_BITS | item
    heap[0] += 1
    slot = np.uint32(heap[0])
    while slot > 1 and heap[slot >> 1] > entry:
        heap[slot] = heap[slot >> 1]
        slot = np.uint32(slot >> 1)
    heap[slot] = entry


@routine
def least_priority(heap: Heap) -> float:
    return (heap[1] >> ITEM_BITS) / PRIORITY_STEPS


@routine
def item_at(heap: Heap, index: int) -> int:
    """Return one of the items, in no particular order but that the first is the least."""
    return heap[index + 1] & ((1 << ITEM_BITS) - 1)


@routine
def pop(heap: Heap) -> int:
    top, last = item_at(heap, 0), heap[heap[0]]
    heap[0] -= 1
    size, slot = heap[0], 1
    while 2 * slot <= size:
        # The slot after the end still holds `last`, so reading it is harmless and spares a branch.
        child = 2 * slot + (heap[np.uint32(2 * slot + 1)] < heap[np.uint32(2 * slot)])
        if heap[np.uint32(child)] >= last:
            break
        heap[np.uint32(slot)] = heap[np.uint32(child)]
        slot = child
    heap[slot] = last
    return top
