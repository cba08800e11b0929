"""Sharing many queries among threads, so that Ctrl-C, an error or the caller's event ends them all."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import TypeVar

Part = TypeVar("Part")

# Each thread gets about this many shares, so that all finish at about the same time.
SHARES_PER_THREAD = 12


class BatchCancel(threading.Event):
    """Set by the caller's event too."""

    def __init__(self, callers: threading.Event | None = None) -> None:
        super().__init__()
        self._callers = callers

    def is_set(self) -> bool:
        return super().is_set() or (self._callers is not None and self._callers.is_set())


def in_shares(
    work: Callable[[slice], Part],
    count: int,
    sizes: tuple[int, int],
    threads: int,
    cancel: BatchCancel,
    unit: str | None,
) -> list[Part]:
    """Return `work` of successive slices of a count, within the least and the largest of `sizes`.

    If there is a `unit`, a progress bar counts in it.
    """
    size = min(max(count // (SHARES_PER_THREAD * threads), sizes[0]), sizes[1])
    shares = [slice(first, min(first + size, count)) for first in range(0, count, size)]
    with ExitStack() as stack:
        parts: Iterator[Part] = map(work, shares)
        if min(threads, len(shares)) > 1:
            pool = ThreadPoolExecutor(threads)
            stack.callback(pool.shutdown, cancel_futures=True)
            # If the wait is cut short, this ends the work under way.
            stack.push(lambda kind, *_: cancel.set() if kind else None)
            parts = pool.map(work, shares)
        if unit is None:
            return list(parts)
        from tqdm import tqdm

        bar, done = stack.enter_context(tqdm(total=count, unit=unit)), []
        for share, part in zip(shares, parts, strict=True):
            bar.update(share.stop - share.start)
            done.append(part)
        return done
