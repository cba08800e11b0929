"""The newest costmap and footprint, and a planner kept prepared for them."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from time import monotonic
from typing import NamedTuple

import numpy as np

from mptplan import InputError, Planner
from mptplan.ros.costmap import Costmap
from mptplan.ros.footprint import read_footprint
from mptplan.ros.frames import Frames
from mptplan.ros.reading import Message, seconds
from mptplan.ros.refusal import Refusal, require_fresh

# Seconds between looks while a goal waits for fresh data.
POLL = 0.01


class Prepared(NamedTuple):
    planner: Planner
    costmap: Costmap


class Site:
    """Every method but `prepared` returns at once.

    One thread owns the state. It takes messages in their order and prepares the planner between them, so
    a request sees all that arrived before it, and seldom waits.
    """

    def __init__(self, frames: Frames) -> None:
        self.frames, self.settings = frames, frames.settings
        self._thread = ThreadPoolExecutor(1, "mptplan-site")
        self._planner: Planner | None = None
        # Each input is either at hand, or None for the reason beside it.
        self._costmap: Costmap | None = None
        self._no_costmap = _awaited(self.settings.map_topic or self.settings.costmap_topic)
        self._robot = self.settings.fixed_robot()
        self._no_robot = _awaited(self.settings.footprint_topic)
        self._unread_footprint: Message | None = None
        self._footprint_stamp: float | None = None

    def take_costmap(self, message: Message) -> None:
        self._take(lambda: self._replace(Costmap.from_costmap(message)))

    def take_fetched_costmap(self, message: Message) -> None:
        self._take(lambda: self._replace_unless_cleared(Costmap.from_costmap(message)))

    def take_update(self, message: Message) -> None:
        self._take(lambda: self._patch(message))

    def take_map(self, message: Message) -> None:
        self._take(lambda: setattr(self, "_costmap", Costmap.from_occupancy(message, self.settings.lethal)))

    def take_footprint(self, message: Message) -> None:
        self._take(lambda: setattr(self, "_unread_footprint", message))

    def wants_whole_costmap(self) -> bool:
        """Whether to ask for one. Updates can get lost, and Nav2 sends a latecomer nothing but updates."""
        held = self._costmap
        return held is None or abs(self.frames.now() - held.whole_stamp) > self.settings.max_age / 2

    def prepared(self, cancel: threading.Event | None = None) -> Prepared:
        """Return an up-to-date planner, or raise a Refusal. A caller that can cancel waits for fresh data."""
        deadline = monotonic() + self.settings.costmap_timeout
        while True:
            try:
                return self._thread.submit(self._prepare).result()
            except Refusal as refusal:
                if refusal.code != "TIMEOUT" or not cancel or monotonic() > deadline or cancel.wait(POLL):
                    raise

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _take(self, change: Callable[[], None]) -> None:
        def apply() -> None:
            try:
                change()
            except InputError as error:
                self._costmap, self._no_costmap = None, ("UNKNOWN", f"the costmap is unusable: {error}")
            # This queues behind the messages already waiting, so that a burst costs one preparation.
            self._thread.submit(self._prepare_ahead)

        self._thread.submit(apply)

    def _overtaken(self, stamp: float) -> bool:
        """Costmaps and updates come by different routes. A stamp ahead of the clock predates a reset."""
        held = self._costmap
        return held is not None and stamp < held.stamp <= self.frames.now() + self.settings.max_age

    def _replace(self, costmap: Costmap) -> None:
        if not self._overtaken(costmap.stamp):
            self._costmap = costmap

    def _replace_unless_cleared(self, costmap: Costmap) -> None:
        """Between a recovery's clearing and its next cycle, Nav2's service gives out a blank costmap."""
        held, cells = self._costmap, costmap.cells
        if held is None or np.any(cells != cells.flat[:1]) or np.array_equal(cells, held.cells):
            self._replace(costmap)

    def _patch(self, update: Message) -> None:
        if self._costmap and not self._overtaken(seconds(update.header.stamp)):
            self._costmap = self._costmap.patched(update)

    def _read_footprint(self) -> None:
        message, self._unread_footprint = self._unread_footprint, None
        if message is None:
            return
        try:
            self._robot = read_footprint(message, self.frames, self._robot)
            self._footprint_stamp = seconds(message.header.stamp)
        except InputError as error:
            self._robot, self._no_robot = None, ("UNKNOWN", f"the published footprint is unusable: {error}")
        except Refusal as refusal:
            # After a gap in TF the last outline stands until it is stale.
            self._no_robot = refusal.code, f"the published footprint cannot be placed: {refusal}"

    def _prepare_ahead(self) -> None:
        with suppress(Refusal):
            self._prepare()

    def _prepare(self) -> Prepared:
        self._read_footprint()
        costmap, robot, settings, now = self._costmap, self._robot, self.settings, self.frames.now()
        if costmap is None:
            raise Refusal(*self._no_costmap)
        if robot is None:
            raise Refusal(*self._no_robot)
        # A map is published once, and stays true.
        if not settings.map_topic:
            require_fresh("the costmap", now - costmap.stamp, settings.max_age, "TIMEOUT")
        if self._footprint_stamp is not None:
            require_fresh("the footprint", now - self._footprint_stamp, settings.max_age, "TIMEOUT")
        try:
            if self._planner is None or self._planner.robot != robot:
                self._planner = settings.planner(costmap.world, robot)
            elif self._planner.world is not costmap.world:
                self._planner.update(costmap.world)
        except InputError as error:
            raise Refusal("UNKNOWN", f"the costmap cannot be prepared: {error}") from error
        return Prepared(self._planner, costmap)


def _awaited(topic: str) -> tuple[str, str]:
    return "TIMEOUT", f"nothing has arrived on {topic}"
