"""Spreading jobs over this machine's cores, or over a Ray cluster."""

import multiprocessing
import signal
import socket
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from tqdm import tqdm

from mptplan._runtime.threads import available_cores
from mptplan.errors import InputError, require_count

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

CONNECT_SECONDS = 5.0


def parallel_map(
    work: Callable[[Job], Outcome],
    jobs: Sequence[Job],
    workers: int | None,
    title: str,
    *,
    unit: str = "shard",
    cluster: str | None = None,
) -> Iterator[Outcome]:
    """Yield `work(job)` for each job in order, with a progress bar. By default every core works.

    `cluster` is the HOST:PORT of a Ray cluster whose nodes have mptplan installed. They need share no
    files with this machine, so `work` should return what it makes and leave the writing to the caller.
    """
    if workers is not None:
        require_count("workers", workers, least=1)
    if cluster is None:
        outcomes = _on_cores(work, jobs, min(len(jobs), workers or available_cores()))
    else:
        _require_listener(cluster)
        outcomes = _on_cluster(work, jobs, workers, cluster)
    yield from tqdm(outcomes, title, len(jobs), unit=unit, mininterval=1)


def _on_cores(work: Callable[[Job], Outcome], jobs: Sequence[Job], workers: int) -> Iterator[Outcome]:
    if workers <= 1:
        yield from map(work, jobs)
        return
    # Forking is unsafe once PyTorch has started threads. Ctrl-C ends the workers at once and silently.
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(workers, context, signal.signal, (signal.SIGINT, signal.SIG_DFL))
    try:
        # `pool.map` cancels its futures itself, which upsets Python 3.11's pool once a worker has ended.
        futures = deque(pool.submit(work, job) for job in jobs)
        while futures:
            yield futures.popleft().result()
    except BrokenProcessPool as error:
        raise InputError(
            "a worker process ended abruptly, perhaps for lack of memory; run again with fewer workers"
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _on_cluster(
    work: Callable[[Job], Outcome], jobs: Sequence[Job], workers: int | None, address: str
) -> Iterator[Outcome]:
    import ray

    remote = ray.remote(lambda job: work(job))
    ray.init(address, logging_level="error", log_to_driver=False)
    try:
        # A short queue keeps every core busy, yet little finished work waits to be handed over.
        window = workers or 2 * max(1, int(ray.cluster_resources().get("CPU", 0)))
        running: deque[Any] = deque()
        for job in jobs:
            if len(running) == window:
                yield ray.get(running.popleft())
            running.append(remote.remote(job))
        yield from map(ray.get, running)
    except ray.exceptions.RayTaskError as error:
        raise error.cause from error
    finally:
        ray.shutdown()


def _require_listener(address: str) -> None:
    """Ray itself would keep trying a wrong address for minutes."""
    host, _, port = address.rpartition(":")
    try:
        socket.create_connection(
            (host.strip("[]"), require_count("port", int(port), most=65535)), CONNECT_SECONDS
        ).close()
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Ray cluster answers at {address!r}; give the HOST:PORT that 'ray start --head' printed"
        ) from error
