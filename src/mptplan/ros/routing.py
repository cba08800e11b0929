"""Answering the goals of one action: one at a time, each new one pre-empting the last."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

from mptplan import InputError, Map, Result, Status
from mptplan.robot import CARS
from mptplan.ros.reading import Message, Pose, goals_of
from mptplan.ros.refusal import CODES, Refusal
from mptplan.ros.site import Site

logger = logging.getLogger("mptplan")

INTERRUPTED = "the goal was cancelled, or a newer one took its place"


@dataclass
class Answer:
    # The name of Nav2's error code.
    code: str = "NONE"
    message: str = ""
    seconds: float = 0.0
    frame: str = ""
    # Rows of x, y and yaw; none without a path.
    poses: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 3)))
    # The search and its map, if it came to one.
    searched: tuple[Result, Map] | None = None


class Router:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._thread = ThreadPoolExecutor(1, "mptplan-router")
        self._cancel = threading.Event()
        # The last path, and the frame and goal that it was for.
        self._previous: Result | None = None
        self._errand: tuple[str, Pose] | None = None

    def submit(self, request: Message, deliver: Callable[[Answer], None]) -> threading.Event:
        """Start on a goal, and return the event that cancels it. Another thread calls `deliver` once."""
        self._cancel.set()
        cancel = self._cancel = threading.Event()
        self._thread.submit(lambda: deliver(self._answer(request, cancel)))
        return cancel

    def close(self) -> None:
        self._cancel.set()
        self._thread.shutdown()

    def _answer(self, request: Message, cancel: threading.Event) -> Answer:
        began = perf_counter()
        try:
            answer = self._plan(request, cancel)
        except Refusal as refusal:
            answer = Answer(refusal.code, str(refusal))
        except InputError as error:
            answer = Answer("UNKNOWN", str(error))
        except Exception as error:
            # A client that got no reply would wait for ever.
            logger.exception("Planning failed")
            answer = Answer("UNKNOWN", repr(error))
        if cancel.is_set():
            answer = Answer(CODES[Status.CANCELLED], INTERRUPTED)
        elif answer.message:
            logger.warning("%s: %s", answer.code, answer.message)
        answer.seconds = perf_counter() - began
        return answer

    def _plan(self, request: Message, cancel: threading.Event) -> Answer:
        frames, settings = self._site.frames, self._site.settings
        if request.planner_id not in ("", *settings.planner_ids):
            raise Refusal(
                "INVALID_PLANNER",
                f"planner_id is {request.planner_id!r}; leave it empty, or add it to planner_ids",
            )
        if not (goals := goals_of(request)):
            raise Refusal("NO_VIAPOINTS_GIVEN", "the list of goals is empty")
        planner, costmap = self._site.prepared(cancel)
        frame, world = costmap.frame, costmap.world
        *via, goal = (frames.read_pose("a goal", pose, frame) for pose in goals)
        if request.use_start:
            start = frames.read_pose("the start", request.start, frame)
        else:
            start = frames.robot_pose(frame)

        result = planner.plan(
            start,
            goal,
            # A robot that can turn on the spot would stop at each via pose, only to face its heading.
            via=via if settings.motion in CARS else [pose[:2] for pose in via],
            previous=self._previous if self._errand == (frame, goal) else None,
            cancel=cancel,
            **settings.plan_options(),
        )
        if result.status is not Status.SOLVED:
            return Answer(CODES[result.status], result.message, frame=frame, searched=(result, world))
        self._previous, self._errand = result, (frame, goal)
        poses = result.samples(settings.step or world.resolution)[:, :3]
        return Answer(frame=frame, poses=poses, searched=(result, world))
