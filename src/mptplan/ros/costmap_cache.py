"""The newest costmap and footprint, and a planner kept prepared for them."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from time import monotonic
from typing import NamedTuple

from mptplan import InputError, Planner
from mptplan.ros.costmap import Costmap
from mptplan.ros.costmap_assembler import CostmapAssembler
from mptplan.ros.error_codes import PlanningError, describe, require_fresh
from mptplan.ros.footprint import read_footprint
from mptplan.ros.frames import Frames
from mptplan.ros.reading import Message, seconds

# Seconds between checks while a goal waits for fresh data.
POLL_PERIOD = 0.01


class Prepared(NamedTuple):
    planner: Planner
    costmap: Costmap


class CostmapCache:
    """Every method but `prepared` returns at once.

    One thread owns the state. It takes messages in their order and prepares the planner between them, so
    a request sees all that arrived before it, and seldom waits.
    """

    def __init__(self, frames: Frames) -> None:
        self.frames, self.settings = frames, frames.settings
        self._thread = ThreadPoolExecutor(1, "mptplan-cache")
        self._planner: Planner | None = None
        self._assembler = CostmapAssembler(self.settings.max_age)
        # `_no_costmap` and `_no_robot` are the error code and message to give while that input is missing.
        self._no_costmap = _awaited(self.settings.map_topic or self.settings.costmap_topic)
        self._robot = self.settings.fixed_robot()
        self._no_robot = _awaited(self.settings.footprint_topic)
        self._unread_footprint: Message | None = None
        self._footprint_stamp: float | None = None

    def on_costmap(self, message: Message) -> None:
        self._enqueue(lambda now: self._assembler.add_full(Costmap.from_costmap(message), now))

    def on_service_response(self, message: Message) -> None:
        self._enqueue(lambda now: self._assembler.add_response(Costmap.from_costmap(message), now))

    def on_update(self, message: Message) -> None:
        self._enqueue(lambda now: self._assembler.add_update(message, now))

    def on_map(self, message: Message) -> None:
        # A map's stamp says nothing of its order, so the last to arrive is used.
        lethal = self.settings.lethal
        self._enqueue(lambda _: setattr(self._assembler, "costmap", Costmap.from_occupancy(message, lethal)))

    def on_footprint(self, message: Message) -> None:
        self._enqueue(lambda _: setattr(self, "_unread_footprint", message))

    def needs_full_costmap(self) -> bool:
        """Whether to call get_costmap. Updates can get lost, and a late subscriber misses the early ones."""
        held = self._assembler.costmap
        return held is None or abs(self.frames.now() - held.full_stamp) > self.settings.max_age / 2

    def prepared(self, cancel: threading.Event | None = None) -> Prepared:
        """Return an up-to-date planner, or raise PlanningError. Given `cancel`, wait for fresh data."""
        deadline = monotonic() + self.settings.costmap_timeout
        while True:
            try:
                return self._thread.submit(self._prepare).result()
            except PlanningError as error:
                if (
                    error.code != "TIMEOUT"
                    or not cancel
                    or monotonic() > deadline
                    or cancel.wait(POLL_PERIOD)
                ):
                    raise

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _enqueue(self, change: Callable[[float], None]) -> None:
        """Have the cache's thread call `change` with the time at which the message arrived."""
        arrival = self.frames.now()

        def apply() -> None:
            try:
                change(arrival)
            except Exception as error:
                # Whatever the cause, the costmap that we hold now lacks a change, and may lack a wall.
                self._assembler = CostmapAssembler(self.settings.max_age)
                self._no_costmap = "UNKNOWN", f"the costmap is unusable: {describe(error)}"
            # This queues behind the messages already waiting, so that a burst costs one preparation.
            self._thread.submit(self._prepare_ahead)

        self._thread.submit(apply)

    def _read_footprint(self) -> None:
        message, self._unread_footprint = self._unread_footprint, None
        if message is None:
            return
        try:
            self._robot = read_footprint(message, self.frames, self._robot)
            self._footprint_stamp = seconds(message.header.stamp)
        except PlanningError as error:
            # After a gap in TF the last footprint is used until it is stale.
            self._no_robot = error.code, f"the published footprint cannot be placed: {error}"
        except Exception as error:
            self._robot = None
            self._no_robot = "UNKNOWN", f"the published footprint is unusable: {describe(error)}"

    def _prepare_ahead(self) -> None:
        # The next request prepares again, and reports the error if it is still there.
        with suppress(Exception):
            self._prepare()

    def _prepare(self) -> Prepared:
        self._read_footprint()
        costmap, robot, settings, now = self._assembler.costmap, self._robot, self.settings, self.frames.now()
        if costmap is None:
            raise PlanningError(*self._no_costmap)
        if robot is None:
            raise PlanningError(*self._no_robot)
        # A map is published only when it changes, so it never goes stale.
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
            raise PlanningError("UNKNOWN", f"the costmap cannot be prepared: {error}") from error
        return Prepared(self._planner, costmap)


def _awaited(topic: str) -> tuple[str, str]:
    return "TIMEOUT", f"nothing has arrived on {topic}; check that it is being published"
