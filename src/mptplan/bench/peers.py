"""The planners that we race: native OMPL and pyastar2d, both on the inflated grid. Lengths are in cells."""

import hashlib
import math
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mptplan._runtime.files import replacing
from mptplan._runtime.kernel_cache import cache_root
from mptplan.errors import InputError

OPTIMAL_PLANNERS = ("rrtstar", "informed-rrtstar", "bitstar")
OMPL_PLANNERS = (*OPTIMAL_PLANNERS, "rrtconnect")
GRID_PEER = "pyastar2d"
REFERENCE_SECONDS = 1.0


class Attempt(NamedTuple):
    seconds: float
    length: float
    vertices: float = math.nan


class OmplProblem(NamedTuple):
    free: np.ndarray
    motion: str
    turning_radius: float
    start: Sequence[float]
    goal: Sequence[float]

    def words(self) -> str:
        numbers = (self.turning_radius, *(*self.start, 0.0)[:3], *(*self.goal, 0.0)[:3])
        return " ".join([self.motion, *map(str, numbers)])


class Ompl:
    """A running OMPL peer. It times itself, so neither the pipe nor its set-up counts against it."""

    def __init__(self, process: "subprocess.Popen[bytes]", name: str) -> None:
        assert process.stdin and process.stdout
        self._commands, self._answers, self._name = process.stdin, process.stdout, name
        self._free: np.ndarray | None = None

    def plan(self, planner: str, problem: OmplProblem, target: float, seconds: float) -> Attempt:
        with suppress(BrokenPipeError):
            if problem.free is not self._free:
                self._free = problem.free
                rows, cols = problem.free.shape
                self._commands.write(f"grid {cols} {rows}\n".encode() + problem.free.tobytes())
            self._commands.write(f"plan {planner} {problem.words()} {target} {seconds}\n".encode())
            self._commands.flush()
        if not (answer := self._answers.readline()):
            raise InputError(f"OMPL stopped during {planner}; leave that --peer out, or pass --no-ompl")
        return Attempt(*map(float, answer.split()))

    def best_length(self, problem: OmplProblem) -> float:
        """Return the shortest path that any planner finds in a second. It is kept, so that reruns agree."""
        key = f"{self._name} {problem.free.shape} {problem.words()}".encode() + problem.free.tobytes()
        record = cache_root() / "ompl-references" / hashlib.sha256(key).hexdigest()[:32]
        with suppress(OSError, ValueError):
            return float(record.read_text())
        length = min(self.plan(planner, problem, 0.0, REFERENCE_SECONDS).length for planner in OMPL_PLANNERS)
        with replacing(record) as draft:
            draft.parent.mkdir(parents=True, exist_ok=True)
            draft.write_text(str(length))
        return length


@contextmanager
def running_ompl(program: Path | None, seed: int) -> Iterator[Ompl | None]:
    if program is None:
        yield None
        return
    # OMPL takes 32 bits, and refuses a seed of 0.
    command = [str(program), str(seed % (2**32 - 1) + 1)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Ompl(process, program.name)
        finally:
            process.kill()


class GridAStar:
    """pyastar2d with diagonal moves. Its weights are made once a map, outside the clock."""

    def __init__(self, free: np.ndarray) -> None:
        import pyastar2d  # The paper's benchmark has no need of it.

        self._search = pyastar2d.astar_path
        self._weights = np.where(free, np.float32(1), np.float32(np.inf))

    def plan(self, start: Sequence[float], goal: Sequence[float]) -> Attempt:
        first, last = ((int(y), int(x)) for x, y, *_ in (start, goal))
        began = time.perf_counter()
        cells = self._search(self._weights, first, last, allow_diagonal=True)
        seconds = time.perf_counter() - began
        return Attempt(seconds, math.inf if cells is None else np.hypot(*np.diff(cells, axis=0).T).sum())
