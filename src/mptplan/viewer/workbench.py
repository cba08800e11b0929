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
from numpy.typing import NDArray

from mptplan.errors import InputError
from mptplan.feasibility.free_poses import is_on_map
from mptplan.guides.choice import GUIDES
from mptplan.maps import load_map
from mptplan.pipeline.algorithms import ALGORITHM_NAMES
from mptplan.planner import Planner
from mptplan.plot import elements
from mptplan.result import Result
from mptplan.robot import CARS, MOTIONS
from mptplan.space.objective import OBJECTIVES, preferences_for
from mptplan.status import Status
from mptplan.viewer.activity import Activity
from mptplan.viewer.guidance import explain_guidance
from mptplan.viewer.layers import map_layer, result_layers, trajectory_layer, whole_window
from mptplan.viewer.settings import LIMIT_FIELDS, Settings, Source, Task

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
        self._free_poses, self.activity = self._draw_free_poses(), Activity()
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
        settings, task, cancel = Settings.read(request), Task.read(request), threading.Event()
        with self._lock:
            self._cancel.set()
            self._cancel = cancel
            reply = self._worker.submit(self._plan, settings, task, cancel)
        return reply.result()

    def close(self) -> None:
        """End the search under way, which would otherwise hold up the process's exit."""
        self._cancel.set()
        self._worker.shutdown()

    def _plan(self, settings: Settings, task: Task, cancel: threading.Event) -> dict[str, Any]:
        # Requests pile up while a planner compiles, and each might need a planner of its own.
        if cancel.is_set():
            return {"error": "a newer query, perhaps from another tab, has replaced this one"}
        with self.activity.during("preparing"):
            planner = self._planner(settings)
        (start, *via, goal), robot, trajectory = task.poses, settings.robot, None
        with self.activity.during("planning"):
            result = planner.plan(
                start,
                goal,
                via=via,
                tolerance=task.tolerance,
                yaw_tolerance=task.yaw_tolerance,
                cancel=cancel,
            )
            if task.limits and result.status is Status.SOLVED:
                trajectory = trajectory_layer(robot, result.trajectory(task.limits))
        window = whole_window(self._world.shape) if settings.allow_unknown else self._window
        return {
            "status": result.status,
            "message": result.message,
            **_figures(result),
            "guidance": explain_guidance(self._world, settings, result),
            "preferences": preferences_for(robot, planner.scene.costs, settings.objective)._asdict(),
            "returns": [self._back_on_map(planner, pose) for pose in task.poses],
            "command": self._source.command(settings, task),
            "layers": result_layers(self._world, window, robot, result),
            "trajectory": trajectory,
        }

    def _make_planner(self, settings: Settings) -> Planner:
        return Planner(
            self._world,
            settings.robot,
            settings.guide,
            settings.algorithm,
            objective=settings.objective,
            model=self._source.model,
            allow_unknown=settings.allow_unknown,
            costs=settings.costs(),
            tighten=settings.tighten,
            keep_tree=True,
        )

    def _back_on_map(self, planner: Planner, pose: tuple[float, ...]) -> list[float] | None:
        """For a pose off the map, return a position near it, with room for the robot if one is found."""
        if is_on_map(planner.scene, self._world.to_grid(pose)):
            return None
        places = self._free_poses[:, :2]
        nearest = places[np.hypot(*(places - pose[:2]).T).argsort()[:PAIRS]].tolist()
        # The page rounds the position, so the robot must also fit a cell away from it.
        around = self._world.resolution * np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)])
        yaws = np.full((len(around), 1), pose[2] if len(pose) == 3 else 0.0)
        roomy = (at for at in nearest if not len(planner.blocked_poses(np.hstack([at + around, yaws]))))
        return next(roomy, nearest[0])

    def _opening(self, settings: Settings) -> dict[str, Any]:
        """Return all that the page needs to draw the map and ask its first query."""
        world, (rows, cols) = self._world, self._world.shape
        planner = self._planner(dataclasses.replace(settings, guide="none", algorithm="auto"))
        start, goal = self._interesting_ends(planner)
        return {
            "name": Path(self._source.map).name,
            "resolution": world.resolution,
            "bounds": world.to_world([(0, 0), (cols, 0), (cols, rows), (0, rows)]).tolist(),
            "map": map_layer(world, self._window, planner.plan(start, start)),
            "colours": elements.COLOURS,
            "choices": {
                "motion": MOTIONS,
                "objective": OBJECTIVES,
                "guide": GUIDES,
                "algorithm": ALGORITHM_NAMES,
            },
            "cars": CARS,
            "limits": LIMIT_FIELDS,
            "query": settings.fields() | {"start": start, "goal": goal},
        }

    def _draw_free_poses(self) -> NDArray[np.float64]:
        """Return random poses on free cells, or on any cells if chance finds too few."""
        left, right, bottom, top = self._window.extent
        rng = np.random.default_rng(0)
        cols, rows = rng.integers((left, bottom), (right, top), (DRAWS, 2)).T
        poses = np.column_stack([cols + 0.5, rows + 0.5, rng.uniform(-math.pi, math.pi, DRAWS)])
        free = poses[~self._world.blocked[rows, cols]]
        return self._world.to_world((free if len(free) > 1 else poses)[: 2 * PAIRS])

    def _interesting_ends(self, planner: Planner) -> list[list[float]]:
        """Return the ends of a long path, if chance finds any, so that the page opens on a picture."""
        pairs = zip(self._free_poses[::2], self._free_poses[1::2, :2], strict=False)
        results = (planner.plan(start, goal, GLANCE) for start, goal in pairs)
        searched = islice((result for result in results if result.status in SEARCHED), CANDIDATES)
        solved = [result for result in searched if result.status is Status.SOLVED]
        if solved:
            return max(solved, key=lambda result: result.length).waypoints[[0, -1]].tolist()
        return self._free_poses[:2].tolist()


def _figures(result: Result) -> dict[str, Any]:
    """JSON has no infinity, so what only a path has is null without one."""
    of_path = {"length": result.length, "cost": result.cost, "clearance": result.clearance}
    return {name: value if math.isfinite(value) else None for name, value in of_path.items()} | {
        "cusps": len(result.cusps),
        "vertices": result.vertices,
        "guide": result.guide,
        "timings": result.timings,
    }
