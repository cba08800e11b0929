"""The flow of a query: quick answers, guide, search; and the clock that ends it."""

import math
import os
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from time import perf_counter
from typing import Any

import numpy as np

from mptplan.ends import settle_ends
from mptplan.errors import InputError, require_choice, require_count, require_number
from mptplan.guides.choice import make_guide
from mptplan.guides.proposal import Guide, Query
from mptplan.guides.region import Region
from mptplan.maps import Map
from mptplan.proofs.boxed import prove_at_once, with_proofs
from mptplan.result import MESSAGES, Result
from mptplan.robot import Robot
from mptplan.scene import Scene
from mptplan.search.algorithms import ALGORITHM_NAMES, make_algorithm, require_suited, require_tolerances
from mptplan.search.dice import new_dice
from mptplan.search.task import Task, path_through
from mptplan.status import Status
from mptplan.warmup import compile_for

Coordinates = Sequence[float] | np.ndarray


class Planner:
    """Plans for one robot on one map. Making it prepares the map and compiles all that `plan` needs.

    One planner can serve many threads at once.

    Args:
        guide: "auto", "mpt", "geodesic", "unet", "none", or an object with `propose(query)`.
        algorithm: "auto", or a name in `search.algorithms.ALGORITHM_NAMES`.
        model: A trained model file for the learned algorithm, or else the guide; by default the shipped one.
        allow_unknown: Whether the robot may enter unknown cells.
        tighten: Whether to shorten the paths that the search finds.
        explore: Whether the search may leave the guide's region.
        use_headings: Whether the guide's headings steer the search.
        keep_tree: Whether results keep the search's edges, for plotting.
    """

    def __init__(
        self,
        world: Map,
        robot: Robot,
        guide: str | Guide = "auto",
        algorithm: str = "auto",
        *,
        model: str | PathLike[str] | None = None,
        allow_unknown: bool = False,
        tighten: bool = True,
        explore: bool = True,
        use_headings: bool = True,
        keep_tree: bool = False,
    ) -> None:
        if not isinstance(world, Map):
            raise InputError(f"world is a {type(world).__name__}; give a Map from load_map or Map.from_array")
        if not isinstance(robot, Robot):
            raise InputError(f"robot is a {type(robot).__name__}; give a Robot, such as Robot(radius=0.2)")
        require_suited(require_choice("algorithm", algorithm, ALGORITHM_NAMES), robot)
        self.world, self.robot, self.algorithm = world, robot, algorithm
        self._tighten, self._explore = bool(tighten), bool(explore)
        self._use_headings, self._keep_tree = use_headings, keep_tree
        compile_for(robot, algorithm, guided=guide != "none")
        self.scene = Scene.prepare(world, robot, allow_unknown)
        self._guide = make_guide(guide, self.scene, algorithm, model)
        self._search = make_algorithm(algorithm, self.scene, model)

    def plan(
        self,
        start: Coordinates,
        goal: Coordinates,
        max_time: float = 5.0,
        *,
        target_length: float | None = None,
        seed: int = 0,
        tolerance: float = 0.0,
        yaw_tolerance: float = 0.0,
        max_vertices: int | None = None,
        cancel: threading.Event | None = None,
    ) -> Result:
        """Plan from `start` to `goal`, each (x, y) or (x, y, yaw). A goal without a yaw has any heading.

        Args:
            max_time: A ceiling in seconds. Planning stops well before it once more work stops paying.
            target_length: Work until the path is this many metres or shorter, then stop.
            seed: The same inputs and seed give the same path, unless the clock cuts the search.
            tolerance: How many metres from the goal the path may end, if it cannot end on it.
            yaw_tolerance: How many radians from the goal's heading it may then end.
            max_vertices: A ceiling on the search's size, which unlike the clock is repeatable.
            cancel: Setting this ends the call, as `cancelled`.
        """
        began = perf_counter()
        world, steered = self.world, self.robot.motion != "holonomic"
        start, goal = _read_pose("start", start, needs_yaw=steered), _read_pose("goal", goal, needs_yaw=False)
        deadline = began + require_number("max_time", max_time, positive=True)
        tolerance = require_number("tolerance", tolerance) / world.resolution
        yaw_tolerance, seed = require_number("yaw_tolerance", yaw_tolerance), require_count("seed", seed)
        require_tolerances(self.algorithm, tolerance, yaw_tolerance, goal_has_yaw=len(goal) == 3)
        if target_length is not None:
            target_length = require_number("target_length", target_length) / world.resolution
        most_vertices = math.inf if max_vertices is None else require_count("max_vertices", max_vertices)
        wish = world.to_grid(goal)
        timings = {"guide": 0.0, "search": 0.0, "total": 0.0}

        query = settle_ends(self.scene, world.to_grid(start), wish, tolerance, yaw_tolerance)
        if isinstance(query, Status):
            timings["total"] = perf_counter() - began
            return Result(
                query,
                MESSAGES[query],
                math.inf,
                math.inf,
                0,
                "none",
                timings,
                None,
                world,
                None,
                ((), ()),
                None,
            )
        task = Task(
            query,
            self.scene.space,
            new_dice(seed),
            wish,
            tolerance,
            yaw_tolerance,
            target_length,
            None,
            self._explore,
            self._tighten,
        )
        if (direct := path_through(task.space, np.array((query.start, query.goal)))) is not None:
            task.consider(direct)
        elif not (prove_at_once(task) or (cancel and cancel.is_set())):
            asked = perf_counter()
            self._consult_guide(task, query)
            searched = perf_counter()
            for _ in with_proofs(task, self._search(task)):
                if target_length is not None and task.satisfied and task.exact:
                    break
                if task.vertices > most_vertices or perf_counter() > deadline or (cancel and cancel.is_set()):
                    break
            timings["guide"], timings["search"] = (
                searched - asked if task.region else 0.0,
                perf_counter() - searched,
            )
        result = self._result(task, start, goal, timings, cancelled=bool(cancel and cancel.is_set()))
        timings["total"] = perf_counter() - began
        return result

    def plan_many(
        self,
        queries: Iterable[tuple[Coordinates, Coordinates]],
        threads: int | None = None,
        *,
        progress: bool = False,
        **options: Any,
    ) -> list[Result]:
        """Plan each (start, goal) pair as `plan(start, goal, **options)` would, on all cores by default."""
        from tqdm import tqdm

        threads = os.cpu_count() or 1 if threads is None else require_count("threads", threads, least=1)
        pairs = list(queries)
        with ThreadPoolExecutor(threads) as pool:
            try:
                results = pool.map(lambda pair: self.plan(*pair, **options), pairs)
                return list(tqdm(results, total=len(pairs), unit="query", disable=not progress))
            finally:
                pool.shutdown(cancel_futures=True)

    def _consult_guide(self, task: Task, query: Query) -> None:
        if self._guide is not None:
            task.region = Region(self._guide.propose(query), query, self._use_headings)
            if not self._explore:
                task.space = task.space._replace(fence=task.region.fence)

    def _result(
        self,
        task: Task,
        start: tuple[float, ...],
        goal: tuple[float, ...],
        timings: dict[str, float],
        cancelled: bool,
    ) -> Result:
        world, path = self.world, None if cancelled else task.path
        if path is not None:
            status, length, cost = Status.SOLVED, task.length * world.resolution, task.cost * world.resolution
        else:
            status = Status.CANCELLED if cancelled else Status.NO_PATH if task.proof else Status.TIMEOUT
            length = cost = math.inf
        on_goal = (
            task.exact and math.dist(task.query.goal[:2], task.wish[:2]) < 20 * task.space.shape.hairline
        )
        message = task.proof if task.proof and status is Status.NO_PATH else MESSAGES[status]
        guide = getattr(self._guide, "name", type(self._guide).__name__) if task.region else "none"
        tree = None
        if self._keep_tree and task.read_tree:
            tree = world.to_world(task.read_tree().reshape(-1, 2, 2)).reshape(-1, 4)
        ends = start, goal if on_goal else ()
        return Result(
            status,
            message,
            length,
            cost,
            task.vertices,
            guide,
            timings,
            tree,
            world,
            path,
            ends,
            task.region,
            self.robot.turning_radius,
        )


def _read_pose(name: str, pose: Coordinates, needs_yaw: bool) -> tuple[float, ...]:
    try:
        values = () if isinstance(pose, (str, bytes)) else tuple(map(float, pose))
    except (TypeError, ValueError, OverflowError):
        values = ()
    if not (2 + needs_yaw <= len(values) <= 3 and math.isfinite(sum(values))):
        form = "(x, y, yaw), because this robot has a heading" if needs_yaw else "(x, y) or (x, y, yaw)"
        raise InputError(f"{name} is {pose!r}; give finite numbers {form}")
    return values
