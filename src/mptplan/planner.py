"""The planner that users hold: it checks their arguments, and turns a tour in cells into a result."""

import itertools
import math
import threading
from collections.abc import Callable, Iterable, Sized
from functools import partial
from os import PathLike
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.rng import new_rng
from mptplan._runtime.threads import available_cores, interruptibly
from mptplan.costs import Costs
from mptplan.errors import InputError, require_choice, require_count, require_kind, require_number
from mptplan.feasibility.free_poses import stands_free
from mptplan.geometry.segments import COURSE, DISTANCE, Path, along_heading
from mptplan.guides.proposal import Guide, Proposal
from mptplan.maps import Map
from mptplan.pipeline.algorithms import (
    ALGORITHM_NAMES,
    graph_search_for,
    guide_for,
    make_algorithm,
    require_suited,
    require_tolerances,
)
from mptplan.pipeline.approach import NO_APPROACH, Approach, read_approach
from mptplan.pipeline.leg import Method
from mptplan.pipeline.margin import with_margin
from mptplan.pipeline.plain import PLAIN_SHARES, is_plain, plan_plain, plan_plain_batch
from mptplan.pipeline.proposing import propose_all
from mptplan.pipeline.request import MAX_TIME, Coordinates, Request, cells_of, pose_in, read_pose, read_poses
from mptplan.pipeline.reuse import EarlierPath
from mptplan.pipeline.sharing import BatchCancel, in_shares
from mptplan.pipeline.table import cost_table
from mptplan.pipeline.tour import plan_tour
from mptplan.pipeline.transfer import PackedScene, pack, unpack
from mptplan.pipeline.updating import updated
from mptplan.pipeline.warmup import warm_up
from mptplan.planners.tally import UNLIMITED, Tally
from mptplan.planners.visibility.index import index_of
from mptplan.planners.visibility.planner import prefers_shortest
from mptplan.result import Result
from mptplan.robot import Robot
from mptplan.scene.preparation import DEFAULT_COSTS, arc_radius_in_cells, prepare
from mptplan.scene.scene import Scene
from mptplan.space.goal_region import GoalRegion
from mptplan.space.objective import OBJECTIVES
from mptplan.space.state_space import path_is_free
from mptplan.status import Status

if TYPE_CHECKING:
    from mptplan.guides.model_file import ModelFile

Item = TypeVar("Item")

# Preparing more cells than this could keep Ctrl-C waiting.
SLOW_TO_PREPARE = 5_000_000
# The most costs in a table, which then takes 800 MB.
MAX_TABLE = 100_000_000


class _Options(NamedTuple):
    guide: str | Guide
    algorithm: str
    model: "ModelFile | None"
    tighten: bool
    explore: bool
    use_headings: bool
    keep_tree: bool

    def method_for(self, scene: Scene) -> Method:
        guide = guide_for(self.algorithm, self.guide, scene, self.model)
        search = make_algorithm(self.algorithm, scene, self.model)
        is_exact = self.algorithm == "auto" and graph_search_for(scene.robot) == "thetastar"
        is_exact &= (
            prefers_shortest(scene.space) and guide is None and not (self.keep_tree or scene.costs.margin)
        )
        index = index_of(scene) if is_exact else None
        return Method(
            scene,
            guide,
            search,
            self.tighten,
            self.explore,
            self.use_headings,
            self.method_for,
            visibility=index,
        )


class Planner:
    """Plans for one robot on one map. Making it prepares the map and compiles all that `plan` needs.

    One planner can serve many threads at once, and can be pickled for other processes.

    Args:
        guide: "auto", "mpt", "geodesic", "unet", "none", or an object with `propose(query)`.
        algorithm: "auto", or a name in `pipeline.algorithms.ALGORITHM_NAMES`.
        objective: "drive" to keep clear of walls and stop little, or "length" for the shortest path.
        model: A trained model file for the learned algorithm, or else the guide; by default the shipped one.
        allow_unknown: Whether the robot may enter unknown cells.
        costs: What to keep away from: walls, graded costs, unknown space, keep-out zones.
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
        objective: str = "drive",
        model: str | PathLike[str] | None = None,
        allow_unknown: bool = False,
        costs: Costs = DEFAULT_COSTS,
        tighten: bool = True,
        explore: bool = True,
        use_headings: bool = True,
        keep_tree: bool = False,
    ) -> None:
        require_kind("world", world, Map, "from load_map or Map.from_array")
        require_kind("robot", robot, Robot, "such as Robot(radius=0.2)")
        require_kind("costs", costs, Costs, "such as Costs(clearance=0.5)")
        require_suited(require_choice("algorithm", algorithm, ALGORITHM_NAMES), robot)
        require_choice("objective", objective, OBJECTIVES)
        file = None
        if model is not None:
            # Imported here, because ONNX Runtime takes longer to load than a plan does.
            from mptplan.guides.model_file import open_model

            file = open_model(model)
        self._set_up(
            _prepared(world, lambda: prepare(world, robot, bool(allow_unknown), costs, None, objective)),
            _Options(guide, algorithm, file, bool(tighten), bool(explore), bool(use_headings), keep_tree),
        )

    def _set_up(self, scene: Scene, options: _Options) -> None:
        self.robot, self.algorithm, self._options = scene.robot, options.algorithm, options
        self._method, self._updating = options.method_for(scene), threading.Lock()
        warm_up(scene, options.algorithm, with_margin(self._method).guide)
        if scene.costs.margin:
            warm_up(scene, "auto", None)

    def __getstate__(self) -> tuple[PackedScene, _Options]:
        return pack(self.scene), self._options

    def __setstate__(self, state: tuple[PackedScene, _Options]) -> None:
        self._set_up(unpack(state[0]), state[1])

    @property
    def scene(self) -> Scene:
        return self._method.scene

    @property
    def world(self) -> Map:
        return self.scene.world

    def update(self, world: Map) -> None:
        """Switch to another map, preparing only round what differs. Calls under way finish on theirs."""
        require_kind("world", world, Map, "from load_map or Map.from_array")
        with self._updating:
            method = _prepared(world, lambda: updated(self._method, world))
            with_margin(method)  # Preparing this now keeps it out of the next call's time limit.
            self._method = method

    def plan(
        self,
        start: Coordinates,
        goal: Coordinates,
        max_time: float = MAX_TIME,
        *,
        target_length: float | None = None,
        seed: int = 0,
        tolerance: float = 0.0,
        yaw_tolerance: float = 0.0,
        via: Iterable[Coordinates] = (),
        previous: Result | None = None,
        escape: float = 0.0,
        corner_radius: float = 0.0,
        approach: Approach = NO_APPROACH,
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
            via: Poses to pass through in order. The tolerances hold for each.
            previous: An earlier result, whose route is kept while it is valid and no other is clearly better.
            escape: The most metres to drive out of an obstacle that the start slightly overlaps.
            corner_radius: Round the corners between lines with arcs of up to this radius, where free.
            approach: Metres to drive straight to the goal, or a pair: from the start, to the goal. Negative
                metres are driven backwards.
            max_vertices: A ceiling on the vertices of all the call's searches. Unlike the clock, it repeats.
            cancel: Setting this ends the call, as `cancelled`.
        """
        began, method = perf_counter(), self._method
        world, cell = method.scene.world, method.scene.world.resolution
        start = read_pose("start", start, needs_yaw=self.robot.has_heading)
        stops = [
            *(read_pose("a pose in via", pose) for pose in _listed("via", via, "poses")),
            read_pose("goal", goal),
        ]
        if target_length is not None and len(stops) > 1:
            raise InputError("target_length is for a single leg; leave out either it or via")
        leave, arrive = (
            (0.0, 0.0) if approach is NO_APPROACH else read_approach(approach, self.robot, start, stops[-1])
        )
        request = Request(
            began + require_number("max_time", max_time, positive=True),
            _checked_cancel(cancel),
            Tally(
                UNLIMITED
                if max_vertices is None
                else min(require_count("max_vertices", max_vertices), UNLIMITED),
                trees=[] if self._options.keep_tree else None,
            ),
            new_rng(require_count("seed", seed)),
            None if target_length is None else require_number("target_length", target_length) / cell,
            None
            if previous is None
            else EarlierPath(self._path_of("previous", previous, world), len(stops) > 1),
            require_number("escape", escape) / cell,
            arc_radius_in_cells("corner_radius", corner_radius, world),
            (leave / cell, arrive / cell),
        )
        tolerances = (
            require_number("tolerance", tolerance) / cell,
            require_number("yaw_tolerance", yaw_tolerance),
        )
        require_tolerances(self.algorithm, *tolerances, goal_has_yaw=max(map(len, stops)) == 3)
        regions = [GoalRegion(world.to_grid(stop), *tolerances) for stop in stops]
        if method.visibility and is_plain(
            method.scene,
            target_length,
            stops[1:],
            previous,
            corner_radius,
            leave or arrive,
            max_vertices,
            *tolerances,
        ):
            ends, cells = (start, stops[0]), (world.to_grid(start), regions[0].pose)
            if result := plan_plain(
                method.scene, method.visibility, request, began, ends, *cells, partial(_plan_fully, method)
            ):
                return result
        return _planned(method, request, began, start, stops[-1], regions)

    def plan_many(
        self,
        queries: Iterable[tuple[Coordinates, Coordinates]],
        threads: int | None = None,
        *,
        progress: bool = False,
        **options: Any,
    ) -> list[Result]:
        """Plan each (start, goal) pair as `plan(start, goal, **options)` would, on all cores by default."""
        threads, method = _checked_threads(threads), self._method
        pairs = _pairs(queries)
        starts = read_poses("start", [start for start, _ in pairs], self.robot.has_heading)
        goals = read_poses("goal", [goal for _, goal in pairs])
        options["via"] = _listed("via", options.get("via", ()), "poses")
        options["cancel"] = cancel = BatchCancel(_checked_cancel(options.get("cancel")))
        index = method.visibility if pairs and is_plain(method.scene, **options) else None
        if index:
            # This checks the options.
            self.plan(pose_in(starts[0]), pose_in(starts[0]), **options)

        def plan_share(share: slice) -> list[Result]:
            results: list[Result | None] = [None] * (share.stop - share.start)
            if index:
                results = plan_plain_batch(
                    method.scene,
                    index,
                    starts[share],
                    goals[share],
                    len(pairs) - share.stop,
                    cancel,
                    options.get("max_time", MAX_TIME),
                    options.get("tolerance", 0.0),
                    partial(_plan_fully, method),
                )
            return [
                result or self.plan(pose_in(starts[number]), pose_in(goals[number]), **options)
                for number, result in enumerate(results, share.start)
            ]

        sizes = PLAIN_SHARES if index else (1, 1)
        parts = in_shares(plan_share, len(pairs), sizes, threads, cancel, "query" if progress else None)
        return list(itertools.chain.from_iterable(parts))

    def cost_table(
        self,
        starts: Iterable[Coordinates],
        goals: Iterable[Coordinates] | None = None,
        threads: int | None = None,
        *,
        progress: bool = False,
    ) -> NDArray[np.float64]:
        """Return the cost of a path from each start to each goal, or infinity where none was found.

        The array is indexed [start, goal]. The goals are the starts unless they are given.
        """
        threads, method = _checked_threads(threads), self._method
        world, needs_yaw = method.scene.world, self.robot.has_heading
        sources = cells_of(world, read_poses("a start", _listed("starts", starts, "poses"), needs_yaw))
        targets = (
            None if goals is None else cells_of(world, read_poses("a goal", _listed("goals", goals, "poses")))
        )
        rows, cols = len(sources), len(sources if targets is None else targets)
        if rows * cols > MAX_TABLE:
            raise InputError(
                f"the table would have {rows:,} x {cols:,} costs, and the limit is {MAX_TABLE:,}; "
                "give fewer starts or goals at a time"
            )
        table = cost_table(method, self.algorithm, sources, targets, threads, progress)
        table *= world.resolution
        return table

    def propose(self, start: Coordinates, goal: Coordinates) -> Proposal:
        """Return the guide's proposal, with no search, even if the straight line is free.

        Where `guide="auto"` plans without a guide, the shipped transformer proposes. The proposal has no
        anchors if an end is blocked or off the map, or if walls part the two; `plan` says which.
        """
        return self.propose_many([(start, goal)], 1)[0]

    def propose_many(
        self,
        queries: Iterable[tuple[Coordinates, Coordinates]],
        threads: int | None = None,
        *,
        progress: bool = False,
    ) -> list[Proposal]:
        """Return what `propose` would for each (start, goal) pair, on all cores by default."""
        threads, method, pairs = _checked_threads(threads), self._method, _pairs(queries)
        world, needs_yaw = method.scene.world, self.robot.has_heading
        starts = cells_of(world, read_poses("start", [start for start, _ in pairs], needs_yaw))
        goals = cells_of(world, read_poses("goal", [goal for _, goal in pairs]))
        return propose_all(method, self._options.guide, starts, goals, threads, progress)

    def is_valid(self, result: Result) -> bool:
        """Whether a result has a path, and all of it is free on the present map."""
        scene = self.scene
        path = self._path_of("result", result, scene.world)
        # Converting its numbers back could round a path that touches a wall into it.
        if result._scene is scene and result.status is Status.SOLVED and not result.escaped:
            return True
        if len(path):
            return path_is_free(scene.space, path)
        return result.status is Status.SOLVED and stands_free(scene, scene.world.to_grid(result.waypoints[0]))

    def blocked_poses(self, poses: Iterable[Coordinates]) -> NDArray[np.intp]:
        """Return the indices of the poses at which the robot is not free. Motion is not checked."""
        scene, needs_yaw = self.scene, self.robot.footprint is not None
        cells = (
            scene.world.to_grid(read_pose("a pose", pose, needs_yaw))
            for pose in _listed("poses", poses, "poses")
        )
        return np.flatnonzero([not stands_free(scene, pose) for pose in cells])

    def _path_of(self, name: str, result: Result, world: Map) -> Path:
        """Return a result's path in the cells of a map that may differ from its own."""
        require_kind(name, result, Result, "from plan()")
        # Another shape is simply checked anew, but another motion could not drive these curves.
        if (
            len(
                {
                    (robot.motion, robot.turning_radius, robot.has_heading)
                    for robot in (result.robot, self.robot)
                }
            )
            > 1
        ):
            raise InputError(f"{name} was planned for another motion or turning radius; plan afresh")
        path = along_heading(result.segments)
        for row in path:
            row[:DISTANCE] = world.to_grid(row[:DISTANCE].tolist())
        path[:, DISTANCE] /= world.resolution
        path[:, COURSE] -= world.origin[2]
        return path


def _plan_fully(method: Method, start: tuple[float, ...], goal: tuple[float, ...]) -> Result:
    """Plan by the whole pipeline, with the default options."""
    began, region = perf_counter(), GoalRegion(method.scene.world.to_grid(goal))
    return _planned(
        method, Request(began + MAX_TIME, None, Tally(), new_rng(0)), began, start, goal, [region]
    )


def _planned(
    method: Method,
    request: Request,
    began: float,
    start: tuple[float, ...],
    goal: tuple[float, ...],
    stops: list[GoalRegion],
) -> Result:
    world, guide, tree = method.scene.world, "none", None
    tour = plan_tour(method, request, world.to_grid(start), stops)
    if any(leg.region for leg in tour.legs):
        guide = getattr(method.guide, "name", type(method.guide).__name__)
    if request.tally.trees:
        tree = world.to_world(np.vstack(request.tally.trees).reshape(-1, 2, 2)).reshape(-1, 4)
    if not (tour.legs and tour.legs[-1].ends_on_goal):
        # A disc that needs no heading to move can face as it was asked to, wherever it ends.
        goal = (math.nan, math.nan, *goal[2:]) if not method.scene.robot.has_heading else ()
    return Result(
        tour.status,
        tour.message,
        tour.length * world.resolution,
        tour.cost * world.resolution,
        tour.escaped * world.resolution,
        request.tally.vertices,
        guide,
        {"guide": request.guide_seconds, "search": request.search_seconds, "total": perf_counter() - began},
        tree,
        method.scene.robot,
        world.frame,
        method.scene,
        tour.paths,
        (start, goal),
        tour.legs[0].region if len(tour.legs) == 1 else None,
    )


def _prepared(world: Map, prepare: Callable[[], Item]) -> Item:
    return interruptibly(prepare) if world.blocked.size > SLOW_TO_PREPARE else prepare()


def _listed(name: str, items: Iterable[Item], form: str) -> list[Item]:
    if not isinstance(items, Iterable):
        raise InputError(f"{name} is {items!r}; give a list of {form}")
    return list(items)


def _pairs(queries: Iterable[tuple[Coordinates, Coordinates]]) -> list[tuple[Coordinates, Coordinates]]:
    pairs = _listed("queries", queries, "(start, goal) pairs")
    for pair in pairs:
        if not (isinstance(pair, (tuple, list, Sized)) and len(pair) == 2):
            raise InputError(f"a query is {pair!r}; give (start, goal) pairs")
    return pairs


def _checked_threads(threads: int | None) -> int:
    return available_cores() if threads is None else require_count("threads", threads, least=1)


def _checked_cancel(cancel: threading.Event | None) -> threading.Event | None:
    return None if cancel is None else require_kind("cancel", cancel, threading.Event, "from threading")
