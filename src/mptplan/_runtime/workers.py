"""Running jobs on this machine's cores, or over a Ray cluster."""

import multiprocessing
import os
import pickle
import signal
import socket
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from importlib.util import find_spec
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar, cast

from tqdm import tqdm

from mptplan._runtime.threads import available_cores
from mptplan.errors import InputError, require_count

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

CONNECT_SECONDS = 5.0
# The start of an address for Ray Client, with which a machine outside a cluster sends it work.
RAY_CLIENT_SCHEME = "ray://"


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

    `cluster` is the HOST:PORT or ray://HOST:PORT of a Ray cluster whose nodes have mptplan installed. They
    need share no files with this machine, so `work` should return what it makes and leave the writing to
    the caller.
    """
    if workers is not None:
        require_count("workers", workers, least=1)
    if cluster is None:
        outcomes = _on_cores(work, jobs, min(len(jobs), workers or available_cores()))
    else:
        _require_listener(cluster)
        outcomes = _on_cluster(work, jobs, workers, cluster)
    with closing(outcomes):
        yield from tqdm(outcomes, title, len(jobs), unit=unit, mininterval=1)


def _on_cores(
    work: Callable[[Job], Outcome], jobs: Sequence[Job], workers: int
) -> Generator[Outcome, None, None]:
    """Run the jobs in worker processes, which end with this generator or with this process.

    ProcessPoolExecutor cannot stop a running job, and can hang if a worker dies while it sends a result or
    if a thread fails to start. So each worker has a pipe of its own, and this process needs no thread.
    """
    if workers <= 1:
        yield from map(work, jobs)
        return
    with ExitStack() as stack:
        idle = [stack.enter_context(_worker()) for _ in range(workers)]
        waiting = deque(enumerate(jobs))
        running: dict[Connection, int] = {}
        finished: dict[int, tuple[Any, Exception | None]] = {}
        for wanted in range(len(jobs)):
            try:
                while wanted not in finished:
                    while idle and waiting:
                        pipe, (number, job) = idle.pop(), waiting.popleft()
                        pipe.send((work, job))
                        running[pipe] = number
                    for pipe in cast(list[Connection], wait(running)):
                        finished[running.pop(pipe)] = pipe.recv()
                        idle.append(pipe)
            except (EOFError, OSError) as error:
                raise InputError(
                    "a worker process ended abruptly, perhaps for lack of memory; use fewer workers"
                ) from error
            outcome, failure = finished.pop(wanted)
            if failure is not None:
                raise failure
            yield outcome


@contextmanager
def _worker() -> Iterator[Connection]:
    """Start a worker process, and yield the pipe to it."""
    # Forking is unsafe once PyTorch has started threads.
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs,), daemon=True)
    with ours:
        with theirs:
            process.start()
        try:
            yield ours
        finally:
            process.kill()
            process.join()


def _serve(pipe: Connection) -> None:
    """In a worker, answer each job with its outcome or its error."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C, and stops the workers.
    watchdog = threading.Thread(target=_exit_with_parent, daemon=True)
    with suppress(EOFError, OSError):
        while True:
            message = pipe.recv_bytes()
            try:
                if not watchdog.is_alive():
                    watchdog.start()
                work, job = pickle.loads(message)
                outcome = work(job)
                sys.stdout.flush()  # The parent may kill this process as soon as it has the outcome.
                pipe.send((outcome, None))
            except Exception as error:
                error.add_note(f"In a worker process:\n{traceback.format_exc()}")
                pipe.send((None, error))


def _exit_with_parent() -> None:
    """A parent that was killed cannot stop its workers, so each one watches for that."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _on_cluster(
    work: Callable[[Job], Outcome], jobs: Sequence[Job], workers: int | None, address: str
) -> Generator[Outcome, None, None]:
    import ray

    remote = ray.remote(lambda job: work(job))
    on_termination = signal.getsignal(signal.SIGTERM)
    if address.startswith(RAY_CLIENT_SCHEME) and not find_spec("grpc"):
        raise InputError(f"a {RAY_CLIENT_SCHEME} address needs Ray's client; pip install 'ray[client]'")
    try:
        ray.init(address, logging_level="error", log_to_driver=False)
    except (ConnectionError, RuntimeError) as error:
        # The usual causes are a wrong port, and versions of Ray or Python that differ from the cluster's.
        raise InputError(f"cannot use the Ray cluster at {address!r}: {error}") from error
    try:
        # Ray installs a SIGTERM handler of its own, and never removes it.
        if on_termination not in (None, signal.getsignal(signal.SIGTERM)):
            signal.signal(signal.SIGTERM, on_termination)
        # Two jobs a core keep the cluster busy, and few finished results wait in its memory.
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
    host, _, port = address.removeprefix(RAY_CLIENT_SCHEME).rpartition(":")
    try:
        socket.create_connection(
            (host.strip("[]"), require_count("port", int(port), most=65535)), CONNECT_SECONDS
        ).close()
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Ray cluster answers at {address!r}; give the HOST:PORT that 'ray start --head' printed, or "
            "ray://HOST:10001 from a machine outside the cluster"
        ) from error
