"""Answering the goals of one action: one at a time, each new one pre-empting the last."""

import logging
import math
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

from mptplan import InputError, Map, Result, Status
from mptplan.robot import CARS
from mptplan.ros.costmap_cache import CostmapCache
from mptplan.ros.error_codes import CODE_OF_STATUS, PlanningError, describe
from mptplan.ros.following import place_on_path, with_first_turn_driven
from mptplan.ros.reading import Message, Pose, goals_of
from mptplan.ros.settings import Settings

logger = logging.getLogger("mptplan")

INTERRUPTED = "the goal was cancelled, or a newer one took its place"


@dataclass
class Outcome:
    # The name of Nav2's error code.
    code: str = "NONE"
    message: str = ""
    seconds: float = 0.0
    frame_id: str = ""
    # Rows of x, y and yaw; none without a path.
    poses: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 3)))
    # The planner's result and its map, if the planner was called.
    searched: tuple[Result, Map] | None = None


class ActionWorker:
    def __init__(self, cache: CostmapCache) -> None:
        self._cache = cache
        self._thread = ThreadPoolExecutor(1, "mptplan-worker")
        self._cancel = threading.Event()
        # The last path, and the frame, goal and settings that it was for.
        self._previous: Result | None = None
        self._previous_task: tuple[str, Pose, Settings] | None = None

    def submit(self, request: Message, deliver: Callable[[Outcome], None]) -> threading.Event:
        """Start on a goal, and return the event that cancels it. Another thread calls `deliver` once."""
        self._cancel.set()
        cancel = self._cancel = threading.Event()
        self._thread.submit(self._serve, request, cancel, deliver)
        return cancel

    def close(self) -> None:
        self._cancel.set()
        self._thread.shutdown()

    def _serve(self, request: Message, cancel: threading.Event, deliver: Callable[[Outcome], None]) -> None:
        try:
            deliver(self._outcome(request, cancel))
        except Exception:
            # The thread pool would drop the error without a word.
            logger.exception("The result could not be sent")

    def _outcome(self, request: Message, cancel: threading.Event) -> Outcome:
        began = perf_counter()
        try:
            outcome = self._plan(request, cancel)
        except PlanningError as error:
            outcome = Outcome(error.code, str(error))
        except Exception as error:
            # A client that got no reply would wait for ever.
            outcome = Outcome("UNKNOWN", describe(error))
        if cancel.is_set():
            outcome = Outcome(CODE_OF_STATUS[Status.CANCELLED], INTERRUPTED)
        elif outcome.message:
            logger.warning("%s: %s", outcome.code, outcome.message)
        outcome.seconds = perf_counter() - began
        return outcome

    def _plan(self, request: Message, cancel: threading.Event) -> Outcome:
        if request.planner_id not in ("", *self._cache.settings.planner_ids):
            raise PlanningError(
                "INVALID_PLANNER",
                f"planner_id is {request.planner_id!r}; leave it empty, or add it to planner_ids",
            )
        if not (goals := goals_of(request)):
            raise PlanningError("NO_VIAPOINTS_GIVEN", "the list of goals is empty")
        planner, costmap, settings = self._cache.prepared(cancel)
        frames, frame, world = self._cache.frames, costmap.frame_id, costmap.world
        *via, goal = (frames.read_pose("a goal", pose, frame) for pose in goals)
        if request.use_start:
            start = frames.read_pose("the start", request.start, frame)
        else:
            start = frames.robot_pose(frame)

        previous = self._previous if self._previous_task == (frame, goal, settings) else None
        if previous and settings.motion in CARS and not request.use_start:
            place = place_on_path(previous.samples(world.resolution / 2), start)
            start = start if len(planner.blocked_poses([place])) else place

        plan = partial(
            planner.plan,
            start,
            goal,
            # A robot that can turn on the spot would stop at each via pose, only to face its heading.
            via=via if settings.motion in CARS else [pose[:2] for pose in via],
            previous=previous,
            cancel=cancel,
            **settings.plan_options(),
        )
        result = plan()
        if result.status is not Status.SOLVED:
            return Outcome(
                CODE_OF_STATUS[result.status], result.message, frame_id=frame, searched=(result, world)
            )
        result = _ending_on_goal(plan, result, goal, settings.max_time)
        self._previous, self._previous_task = result, (frame, goal, settings)
        samples = result.samples(settings.step or world.resolution)
        poses = samples[:, :3]
        if settings.drives_curves and settings.corner_radius and not result.escaped:
            # The curve must join the path before the first via pose, and before a straight approach.
            within = math.dist(start[:2], via[0][:2]) if via else result.length - abs(settings.approach)
            poses = with_first_turn_driven(planner, result, samples, settings.corner_radius, within)
        return Outcome(frame_id=frame, poses=poses, searched=(result, world))


def _ending_on_goal(plan: Callable[..., Result], result: Result, goal: Pose, max_time: float) -> Result:
    """Return a path that ends on the goal itself, if one is found in the time that is left.

    The planner also uses its tolerances to spare a manoeuvre. Nav2's planners use them only for a goal that
    cannot be reached, because the controller adds its own tolerance to wherever the path ends.
    """
    time_left = max_time - result.timings["total"]
    if time_left > 0 and (result.waypoints[-1] != goal).any():
        # SST refuses to plan without tolerances.
        with suppress(InputError):
            exact = plan(tolerance=0.0, yaw_tolerance=0.0, max_time=time_left)
            return exact if exact.status is Status.SOLVED else result
    return result
