"""The viewer's state: one map, the planners lately made for it, and the query under way."""

import dataclasses
import functools
import math
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from mptplan.errors import InputError
from mptplan.guides.choice import GUIDES
from mptplan.maps import load_map
from mptplan.pipeline.algorithms import ALGORITHM_NAMES
from mptplan.planner import Planner
from mptplan.plot import elements
from mptplan.robot import CARS, MOTIONS
from mptplan.status import Status
from mptplan.viewer.layers import map_layer, result_layers
from mptplan.viewer.settings import DEFAULTS, Settings, Source

KEPT_PLANNERS = 3
# The page opens on the longest path among the first few that random pairs of free cells give.
DRAWS, PAIRS, CANDIDATES = 20_000, 1000, 16
SEARCHED = (Status.SOLVED, Status.TIMEOUT)
# The seconds that each may take.
GLANCE = 0.05


class Workbench:
    def __init__(self, source: Source, settings: Settings) -> None:
        self._source, self._world = source, load_map(source.map, source.resolution)
        self._window = elements.known_window(self._world)
        self._planner = functools.lru_cache(KEPT_PLANNERS)(self._make_planner)
        self._lock, self._cancel = threading.Lock(), threading.Event()
        # A planner's working memory belongs to a thread, and the server starts one for every request.
        self._worker = ThreadPoolExecutor(1)
        # Now, so that bad options are refused on the command line and the first drag is quick.
        self._planner(settings)
        self.opening = self._opening(settings)

    def answer(self, request: object) -> dict[str, Any]:
        """Plan what the page asks for. A newer request cancels this one."""
        if not isinstance(request, Mapping):
            raise InputError(f"the request is {request!r:.80}; give a JSON object")
        settings, cancel = Settings.read(request), threading.Event()
        with self._lock:
            self._cancel.set()
            self._cancel = cancel
            reply = self._worker.submit(self._plan, settings, request, cancel)
        return reply.result()

    def close(self) -> None:
        """End the search under way, which would otherwise hold up the process's exit."""
        self._cancel.set()
        self._worker.shutdown()

    def _plan(
        self, settings: Settings, request: Mapping[str, Any], cancel: threading.Event
    ) -> dict[str, Any]:
        start, goal = request.get("start", ()), request.get("goal", ())
        tolerances = {name: request.get(name, 0.0) for name in ("tolerance", "yaw_tolerance")}
        result = self._planner(settings).plan(start, goal, cancel=cancel, **tolerances)
        return {
            "status": result.status,
            "message": result.message,
            "length": result.length if result.status is Status.SOLVED else None,
            "vertices": result.vertices,
            "guide": result.guide,
            "timings": result.timings,
            "command": self._source.command(settings, start, goal, tolerances),
            "layers": result_layers(self._world, self._window, settings.robot, result),
        }

    def _make_planner(self, settings: Settings) -> Planner:
        return Planner(self._world, **vars(settings), model=self._source.model, keep_tree=True)

    def _opening(self, settings: Settings) -> dict[str, Any]:
        """Return all that the page needs to draw the map and ask its first query."""
        rows, cols = self._world.shape
        start, goal = self._interesting_ends(settings)
        return {
            "name": Path(self._source.map).name,
            "size": [cols, rows],
            "resolution": self._world.resolution,
            "map": map_layer(self._world, self._window),
            "colours": elements.COLOURS,
            "choices": {"motion": MOTIONS, "guide": GUIDES, "algorithm": list(ALGORITHM_NAMES)},
            "cars": CARS,
            "query": DEFAULTS | settings.fields() | {"start": start, "goal": goal},
        }

    def _interesting_ends(self, settings: Settings) -> list[list[float]]:
        """Return the ends of a long path, if chance finds any, so that the page opens on a picture."""
        world, (left, right, bottom, top) = self._world, self._window.extent
        rng = np.random.default_rng(0)
        cols, rows = rng.integers((left, bottom), (right, top), (DRAWS, 2)).T
        poses = np.column_stack([cols + 0.5, rows + 0.5, rng.uniform(-math.pi, math.pi, DRAWS)])
        free = world.to_world(poses[~world.blocked[rows, cols]][: 2 * PAIRS])
        planner = self._planner(dataclasses.replace(settings, guide="none", algorithm="auto"))
        pairs = zip(free[::2], free[1::2, :2], strict=False)
        results = (planner.plan(start, goal, GLANCE) for start, goal in pairs)
        searched = islice((result for result in results if result.status in SEARCHED), CANDIDATES)
        solved = [result for result in searched if result.status is Status.SOLVED]
        if solved:
            return max(solved, key=lambda result: result.length).waypoints[[0, -1]].tolist()
        return world.to_world(
            [(left + (right - left) * share, (bottom + top) / 2, 0) for share in (0.25, 0.75)]
        ).tolist()
