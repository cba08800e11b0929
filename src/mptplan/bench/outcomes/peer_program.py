"""An outside planner, run as a process that speaks the line protocol of docs/tight-places.md."""

import os
import selectors
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np

from mptplan import InputError, Map, Robot
from mptplan.bench.outcomes.shared_maps import Inflation
from mptplan.maps.grid import LETHAL_COST, UNKNOWN_COST

LONGEST_ANSWER = 10_000_000
# No number in an answer may be this large, so that arithmetic on it stays finite.
LARGEST_ANSWER_NUMBER = 1e15
_PIPE_CHUNK = 1 << 16


class PeerError(Exception):
    """The peer broke the protocol. `status` is hung, died or nonsense."""

    def __init__(self, status: str, detail: str) -> None:
        super().__init__(detail)
        self.status = status


class PeerAnswer(NamedTuple):
    """Poses are in metres from the map's lower left corner. There are none unless the query is solved."""

    status: str
    seconds: float
    poses: np.ndarray


def split_command(command: str) -> list[str]:
    """Split a command into words as a shell would, but expand and run nothing."""
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InputError(f"--peer-command is {command!r}: {str(error).lower()}; check its quotes") from error
    if not words or shutil.which(words[0]) is None:
        raise InputError(
            f"--peer-command is {command!r}, which does not begin with a program that can be run; "
            "give its path and its arguments, without the syntax of a shell"
        )
    return words


class PeerProgram:
    """No exchange takes more than `patience` seconds beyond the time that the peer is allowed."""

    def __init__(self, process: "subprocess.Popen[bytes]", patience: float) -> None:
        assert process.stdin and process.stdout
        self._requests, self._answers = process.stdin.fileno(), process.stdout.fileno()
        self._patience = patience
        os.set_blocking(self._requests, False)

    def prepare(self, world: Map, robot: Robot, inflation: Inflation) -> float | None:
        """Return the peer's seconds of preparing, or None if it cannot plan for this robot."""
        costs = np.zeros(world.shape, np.uint8) if world.costs is None else world.costs.copy()
        costs[world.blocked] = LETHAL_COST
        costs[world.unknown] = UNKNOWN_COST
        lines = [
            _line("map", *world.shape[::-1], world.resolution),
            *(row.tobytes().hex() for row in costs),
            _line("inflation", *inflation),
            _line("motion", robot.motion, robot.turning_radius or 0.0),
            _line("radius", robot.radius)
            if robot.footprint is None
            else _line("footprint", *np.ravel(robot.footprint)),
            "prepare",
        ]
        answer = self._exchange("\n".join(lines), 0.0)
        word, numbers = _parsed(answer)
        if (word, len(numbers)) == ("unsupported", 0):
            return None
        if (word, len(numbers)) != ("ready", 1):
            raise _nonsense(answer, "'ready SECONDS' or 'unsupported'")
        return numbers.item()

    def plan(self, ends: np.ndarray, time_limit: float) -> PeerAnswer:
        answer = self._exchange(_line("plan", *ends.ravel(), time_limit), time_limit)
        word, numbers = _parsed(answer)
        is_path = word == "solved" and len(numbers) > 1 and len(numbers) % 3 == 1
        if not (is_path or (word in ("no_path", "timeout") and len(numbers) == 1)):
            raise _nonsense(answer, "'solved SECONDS X Y YAW ...', 'no_path SECONDS' or 'timeout SECONDS'")
        return PeerAnswer(word, numbers.item(0), numbers[1:].reshape(-1, 3))

    def _exchange(self, request: str, allowed: float) -> bytes:
        """Send lines and return one. Both pipes are served at once, so that neither can fill and block."""
        deadline = time.monotonic() + allowed + self._patience
        unsent, answer = memoryview(f"{request}\n".encode()), bytearray()
        with selectors.DefaultSelector() as selector:
            selector.register(self._requests, selectors.EVENT_WRITE)
            selector.register(self._answers, selectors.EVENT_READ)
            while (remaining := deadline - time.monotonic()) > 0:
                for key, _ in selector.select(min(remaining, 60.0)):
                    if key.fd == self._requests:
                        if not (unsent := self._send(unsent)):
                            selector.unregister(self._requests)
                        continue
                    if not (chunk := os.read(self._answers, _PIPE_CHUNK)):
                        raise PeerError("died", "it ended, or closed its output, before it had answered")
                    answer += chunk
                    if len(answer) > LONGEST_ANSWER:
                        raise _nonsense(answer, f"a line of at most {LONGEST_ANSWER:,} bytes")
                    if b"\n" in chunk:
                        if answer.rstrip().count(b"\n"):
                            raise _nonsense(answer, "one line, with any logging sent to standard error")
                        return bytes(answer)
        raise PeerError(
            "hung",
            f"it gave no whole line in {allowed + self._patience:g} s; "
            "check that it flushes its output, or raise --peer-wait",
        )

    def _send(self, unsent: memoryview) -> memoryview:
        """Return what is left. A peer that has stopped reading is judged by what it answers."""
        try:
            return unsent[os.write(self._requests, unsent[:_PIPE_CHUNK]) :]
        except BlockingIOError:
            return unsent
        except BrokenPipeError:
            return unsent[:0]


@contextmanager
def running_peer(command: Sequence[str], patience: float) -> Iterator[PeerProgram]:
    """Run the peer in its own process group, so that the programs that it starts end with it."""
    try:
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, process_group=0
        )
    except OSError as error:
        raise InputError(
            f"cannot run the peer {command[0]}: {error.strerror}; check --peer-command"
        ) from error
    with process:
        try:
            yield PeerProgram(process, patience)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()


def _line(*words: object) -> str:
    return " ".join(map(str, words))


def _parsed(answer: bytes) -> tuple[str, np.ndarray]:
    """Return a line's first word and its numbers, of which the first is a time. Nonsense has no word."""
    with suppress(ValueError):
        word, *rest = answer.decode().split()
        numbers = np.array([float(text) for text in rest])
        if (np.abs(numbers) < LARGEST_ANSWER_NUMBER).all() and (numbers[:1] >= 0).all():
            return word, numbers
    return "", np.empty(0)


def _nonsense(answer: bytes | bytearray, expected: str) -> PeerError:
    shown = answer[:80].decode(errors="replace").strip()
    return PeerError("nonsense", f"it printed {shown!r} where the protocol expects {expected}")
