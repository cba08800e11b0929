"""The newest costmap and footprint, and a planner kept prepared for them."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from time import monotonic
from typing import NamedTuple

from mptplan import InputError, Planner, Robot
from mptplan.ros.costmap import Costmap
from mptplan.ros.costmap_assembler import CostmapAssembler
from mptplan.ros.error_codes import PlanningError, describe, require_fresh
from mptplan.ros.footprint import read_footprint
from mptplan.ros.frames import Frames
from mptplan.ros.reading import Message, planar, seconds
from mptplan.ros.settings import Settings

logger = logging.getLogger("mptplan")

# Seconds between checks while a goal waits for fresh data.
POLL_PERIOD = 0.01
# Nav2 can clear its costmap between updating and publishing it. A costmap that is stamped within this many
# seconds of a clearing may therefore be the empty one.
CLEARING_SECONDS = 0.1


class Prepared(NamedTuple):
    planner: Planner
    costmap: Costmap
    settings: Settings


class CostmapCache:
    """Every method but `prepared` returns at once.

    One thread owns the state. It takes messages in their order and prepares the planner between them, so
    a request sees all that arrived before it, and seldom waits.
    """

    def __init__(self, frames: Frames) -> None:
        self.frames = frames
        self._thread = ThreadPoolExecutor(1, "mptplan-cache")
        self._planner: Planner | None = None
        self._assembler = CostmapAssembler(self.settings.max_age)
        # When Nav2 cleared its costmap, until a rebuilt one has come.
        self._cleared: float | None = None
        # `_no_costmap` and `_no_robot` are the error code and message to give while that input is missing.
        self._no_costmap = _awaited(self.settings.map_topic or self.settings.costmap_topic)
        self._no_robot = _awaited(self.settings.footprint_topic)
        self._fixed_robot = self.settings.fixed_robot()
        self._published_robot: Robot | None = None
        # The last footprint and its stamp, until it has been read.
        self._unread_footprint: tuple[Message, float] | None = None
        self._footprint_stamp = 0.0
        # Nav2 stamps a costmap with the time of publishing, even if it could not update it. It publishes a
        # footprint only after an update, so the last footprint's arrival gives the costmap's real age.
        self._last_costmap_update: float | None = None

    @property
    def settings(self) -> Settings:
        return self.frames.settings

    def on_costmap(self, message: Message) -> None:
        self._enqueue(lambda now: self._add_full(Costmap.from_costmap(message), now))

    def on_service_response(self, message: Message) -> None:
        self._enqueue(lambda now: self._assembler.add_response(Costmap.from_costmap(message), now))

    def on_update(self, message: Message) -> None:
        self._enqueue(lambda now: self._assembler.add_update(message, now))

    def on_map(self, message: Message) -> None:
        self._enqueue(lambda _: self._set_map(message))

    def on_footprint(self, message: Message) -> None:
        self._enqueue(lambda now: self._set_footprint(message, now))

    def on_cleared(self) -> None:
        """Plan no more on the present costmap, but wait for the one that Nav2 rebuilds."""
        if not self.settings.map_topic:
            self._enqueue(lambda now: setattr(self, "_cleared", now))

    def on_settings(self, settings: Settings) -> None:
        """Switch to settings that have passed `try_planners`."""
        self._enqueue(lambda _: self._set_settings(settings))

    def needs_full_costmap(self) -> bool:
        """Whether to call get_costmap. Updates can get lost, and a late subscriber misses the early ones."""
        held = self._assembler.costmap
        return held is None or abs(self.frames.now() - held.full_stamp) > self.settings.max_age / 2

    def prepared(self, cancel: threading.Event | None = None) -> Prepared:
        """Return an up-to-date planner, or raise PlanningError. Given `cancel`, wait for fresh data."""
        began = monotonic()
        while True:
            try:
                return self._thread.submit(self._prepare).result()
            except PlanningError as error:
                if (
                    error.code != "TIMEOUT"
                    or not cancel
                    or monotonic() > began + self.settings.costmap_timeout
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

    def _add_full(self, costmap: Costmap, now: float) -> None:
        held = self._assembler.costmap
        # This catches a clearing that nobody told the node about. A path on it would run through walls.
        if held and costmap.is_all_unknown() and not held.is_all_unknown():
            self._cleared = costmap.stamp
        self._assembler.add_full(costmap, now)

    def _set_map(self, message: Message) -> None:
        # A map's stamp says nothing of its order, so the last to arrive is used.
        is_first, origin = self._assembler.costmap is None, message.info.origin
        self._assembler.costmap = Costmap.from_occupancy(message, self.settings.lethal)
        if is_first and planar("its origin", origin.position, origin.orientation)[2]:
            logger.warning("The map's origin has a yaw, which is ignored, as it is by Nav2 and AMCL")

    def _set_footprint(self, message: Message, now: float) -> None:
        # Its stamp is that of the robot's pose, which is 0 if all transforms are static.
        self._unread_footprint = message, seconds(message.header.stamp) or now
        self._last_costmap_update = now

    def _set_settings(self, settings: Settings) -> None:
        self.frames = replace(self.frames, settings=settings)
        self._planner, self._fixed_robot = None, settings.fixed_robot()
        self._assembler.max_age = settings.max_age
        if robot := self._published_robot:
            self._published_robot = settings.robot(robot.radius, robot.footprint)
        if settings.map_topic and self._assembler.costmap:
            self._assembler.costmap = replace(self._assembler.costmap, lethal=settings.lethal)

    def _read_footprint(self) -> None:
        if self._unread_footprint is None:
            return
        (message, stamp), self._unread_footprint = self._unread_footprint, None
        try:
            self._published_robot = read_footprint(message, self.frames, self._published_robot)
            self._footprint_stamp = stamp
        except PlanningError as error:
            # After a gap in TF the last footprint is used until it is stale.
            self._no_robot = error.code, f"the published footprint cannot be placed: {error}"
        except Exception as error:
            self._published_robot = None
            self._no_robot = "UNKNOWN", f"the published footprint is unusable: {describe(error)}"

    def _prepare_ahead(self) -> None:
        # The next request prepares again, and reports the error if it is still there.
        with suppress(Exception):
            self._prepare()

    def _prepare(self) -> Prepared:
        if self._fixed_robot is None:
            self._read_footprint()
        costmap, robot = self._fresh_costmap(), self._fresh_robot()
        try:
            if self._planner is None or self._planner.robot != robot:
                self._planner = self.settings.planner(costmap.world, robot)
            elif self._planner.world is not costmap.world:
                self._planner.update(costmap.world)
        except InputError as error:
            raise PlanningError("UNKNOWN", f"the costmap cannot be prepared: {error}") from error
        return Prepared(self._planner, costmap, self.settings)

    def _fresh_costmap(self) -> Costmap:
        costmap, max_age, now = self._assembler.costmap, self.settings.max_age, self.frames.now()
        if costmap is None:
            raise PlanningError(*self._no_costmap)
        # A map is published only when it changes, so it never goes stale.
        if self.settings.map_topic:
            return costmap
        require_fresh("the costmap", now - costmap.stamp, max_age, "TIMEOUT")
        if self._last_costmap_update is not None:
            name = "the footprint, which Nav2 publishes whenever it updates the costmap,"
            require_fresh(name, now - self._last_costmap_update, max_age, "TIMEOUT")
        # If the clearing is dated far ahead of the clock, a simulator has restarted.
        if self._cleared is not None and costmap.stamp <= self._cleared + CLEARING_SECONDS <= now + max_age:
            raise PlanningError(
                "TIMEOUT", "the costmap was cleared, and Nav2 has not yet published a new one"
            )
        self._cleared = None
        return costmap

    def _fresh_robot(self) -> Robot:
        if self._fixed_robot:
            return self._fixed_robot
        if self._published_robot is None:
            raise PlanningError(*self._no_robot)
        age = self.frames.now() - self._footprint_stamp
        require_fresh("the footprint", age, self.settings.max_age, "TIMEOUT")
        return self._published_robot


def _awaited(topic: str) -> tuple[str, str]:
    return "TIMEOUT", f"nothing has arrived on {topic}; check that it is being published"
