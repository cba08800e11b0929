"""Putting Nav2's costmap together from full messages, updates, and responses of its get_costmap service.

Nav2 holds the costmap's lock while it copies a message for publication, but not while it copies a response.
A response may therefore show a window that Nav2 has erased and not yet repainted, or a costmap that a
recovery has just cleared. Nothing in the response tells which cells are affected.

Every repainted window is part of the next update, however, and Nav2 publishes an update in every publishing
cycle, even if no cell has changed. So a response is held back until an update comes that was published after
the response arrived. Applying every update since the response's stamp then overwrites all cells in doubt.
"""

from functools import reduce
from typing import NamedTuple

from mptplan.ros.costmap import Costmap
from mptplan.ros.reading import Message, seconds


class _Response(NamedTuple):
    costmap: Costmap
    arrival: float


class CostmapAssembler:
    """`costmap` is the newest one that Nav2 is known to have finished, or None. Times are ROS time."""

    def __init__(self, max_age: float) -> None:
        self.costmap: Costmap | None = None
        self.max_age = max_age
        self._response: _Response | None = None
        # The updates of the last `max_age` seconds, and the time since which none has been missed.
        self._updates: list[Message] = []
        self._receiving_since = float("inf")

    def add_full(self, costmap: Costmap, now: float) -> None:
        """Take a published costmap. It has its own topic, so it may arrive after later updates."""
        held = self.costmap
        # If the one that we hold is dated ahead of the clock, a simulator has restarted.
        if held is None or not costmap.stamp < held.full_stamp <= now + self.max_age:
            self.costmap, self._response = self._with_updates(costmap), None

    def add_response(self, costmap: Costmap, now: float) -> None:
        # Unless updates were already arriving, the one that repairs this response may never be sent to us.
        if self._response is None and self._receiving_since <= costmap.stamp:
            self._response = _Response(costmap, max(now, costmap.stamp))

    def add_update(self, update: Message, now: float) -> None:
        stamp = _stamp(update)
        if not (self._updates and self._follows(_stamp(self._updates[-1]), stamp)):
            self._updates, self._receiving_since, self._response = [], now, None
        self._updates.append(update)
        if self._response and stamp > self._response.arrival:
            self.costmap, self._response = self._with_updates(self._response.costmap), None
        elif self.costmap:
            self.costmap = self._patched(self.costmap, update)
        oldest = min(stamp, self._response.costmap.stamp if self._response else stamp) - self.max_age
        self._updates = [kept for kept in self._updates if _stamp(kept) >= oldest]

    def _with_updates(self, costmap: Costmap) -> Costmap:
        return reduce(self._patched, self._updates, costmap)

    def _patched(self, costmap: Costmap, update: Message) -> Costmap:
        """An update does not refresh a stale costmap, because the updates in between were missed.

        A node that starts after Nav2 meets this: it gets the first costmap and then the latest update.
        """
        return costmap.patched(update) if self._follows(costmap.stamp, _stamp(update)) else costmap

    def _follows(self, earlier: float, later: float) -> bool:
        return earlier <= later <= earlier + self.max_age


def _stamp(update: Message) -> float:
    return seconds(update.header.stamp)
