"""Working memory that each thread reuses, so that a query neither allocates nor clears large arrays."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

Memory = TypeVar("Memory")

_local = threading.local()


def scratch(make: Callable[[int], Memory], size: int, slot: int = 0) -> Memory:
    """Return this thread's `make(size)` or a larger one. Two that are needed at once differ in `slot`."""
    held: dict[Any, tuple[int, Memory]] = vars(_local)
    entry = held.get((make, slot))
    if entry is None or entry[0] < size:
        entry = held[make, slot] = size, make(size)
    return entry[1]
