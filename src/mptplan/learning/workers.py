"""Spreading shards over processes."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

from tqdm import tqdm

from mptplan.errors import require_count

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spread(
    work: Callable[[Job], Outcome], jobs: Sequence[Job], workers: int | None, title: str
) -> Iterator[Outcome]:
    """Yield `work(job)` for each job in order, with a progress bar. By default every core works."""
    workers = min(
        len(jobs), available_cores() if workers is None else require_count("workers", workers, least=1)
    )
    if workers <= 1:
        yield from tqdm(map(work, jobs), title, len(jobs), unit="shard")
        return
    # Forking is unsafe once PyTorch has started threads. Ctrl-C is the parent's to handle.
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(workers, context, signal.signal, (signal.SIGINT, signal.SIG_IGN))
    try:
        yield from tqdm(pool.map(work, jobs), title, len(jobs), unit="shard", mininterval=1)
    finally:
        pool.shutdown(cancel_futures=True)
