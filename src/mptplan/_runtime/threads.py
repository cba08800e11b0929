"""How many threads to use, and how to stay interruptible during a long compiled call."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Outcome = TypeVar("Outcome")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def interruptibly(work: Callable[[], Outcome]) -> Outcome:
    """Run `work` in another thread, because Python handles no signal during a compiled call.

    Ctrl-C ends the wait at once. The work itself runs on to its end.
    """
    pool = ThreadPoolExecutor(1)
    try:
        return pool.submit(work).result()
    finally:
        pool.shutdown(wait=False)
