"""Running several floods in turn, within one limit on memory."""

import math
from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple

from mptplan.feasibility.proof import Proof
from mptplan.feasibility.reachability import OUT_OF_TILES, REACHABILITY_BATCH, UNFINISHED, Flood

# The floods of one query hold at most this many bytes, also while one of them is being enlarged.
PROOF_BYTES = 72_000_000

# An attempt yields the work that it has done since it last did, or None for a usual batch.
Attempt = Generator[int | None, None, Proof | None]


class Turn(NamedTuple):
    attempt: Attempt
    # The attempt that has done least work for its share goes next.
    share: float = 1.0
    # It counts as having done this much already.
    delay: float = 0.0
    # Its share shrinks as it works, and has halved after this much.
    patience: float = math.inf


def take_turns(turns: list[Turn]) -> Iterator[Proof | None]:
    """Yield None after each batch of work, and last any proof."""
    done = dict.fromkeys(turns, 0)
    while done:
        turn = min(
            done,
            key=lambda turn: turn.delay + done[turn] * (1 + done[turn] / (2 * turn.patience)) / turn.share,
        )
        try:
            done[turn] += next(turn.attempt) or REACHABILITY_BATCH
        except StopIteration as stop:
            if stop.value is not None:
                yield stop.value
                return
            del done[turn]
        else:
            yield None


class FloodRunner:
    """Runs the floods of one query."""

    def __init__(self) -> None:
        self._held: list[Flood] = []

    def first_to_end(
        self, floods: list[Flood], has_leaked: Callable[[Flood], bool] = lambda _: False
    ) -> Generator[int | None, None, Flood | None]:
        """Return the flood that first escapes, runs out of boxes or has leaked, or None without memory."""
        self._held += floods
        try:
            while running := [flood for flood in floods if flood in self._held]:
                flood = min(running, key=lambda flood: flood.work)
                work = flood.advance()
                if flood.state == OUT_OF_TILES and not has_leaked(flood):
                    if self._make_room(flood):
                        yield from flood.enlarge()
                elif flood.state != UNFINISHED:
                    return flood
                yield work
            return None
        finally:
            self._held = [flood for flood in self._held if flood not in floods]

    def _make_room(self, flood: Flood) -> bool:
        """Give up the largest floods, which have most likely leaked, until this one can grow or is gone."""
        while flood in self._held and flood.nbytes + sum(held.nbytes for held in self._held) > PROOF_BYTES:
            self._held.remove(largest := max(self._held, key=lambda held: held.nbytes))
            largest.release()
        return flood in self._held
