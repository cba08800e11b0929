"""The protocol: find each query's reference, then time every contender and peer on it."""

import functools
import itertools
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from mptplan import Guide, InputError, Map, Planner, Result, Robot, Status
from mptplan.bench.checker import path_faults
from mptplan.bench.inflated import REGION_LENGTH_MARGIN
from mptplan.bench.own_guide import guide_name, load_guide, require_distinct
from mptplan.bench.peers import GRID_PEER, OMPL_PLANNERS, Attempt, GridAStar, Ompl, OmplProblem
from mptplan.bench.suites import Course, Suite, no_query
from mptplan.bench.theta_star import any_angle_length
from mptplan.bench.trials import Trial, pose_columns
from mptplan.errors import require_choice
from mptplan.guides.choice import GUIDES
from mptplan.guides.model import SHIPPED_MODEL
from mptplan.guides.model_file import open_model
from mptplan.maps.queries import Ends, PoseOrPoint
from mptplan.pipeline.algorithms import ALGORITHM_NAMES, LEARNED
from mptplan.robot import CARS

DISC_MARGIN, CAR_MARGIN = 0.02, 0.05
WARM_UP_SECONDS = 0.05
# Queries tried for each one wanted, before a map counts as too tight for the car.
TRIES_PER_QUERY = 10


class Contender(NamedTuple):
    guide: str | Guide
    algorithm: str = "auto"
    use_headings: bool = True
    model: Path | None = None
    # What tells the model from the others, where several are compared.
    model_name: str = ""

    @property
    def name(self) -> str:
        algorithm = "" if self.algorithm == "auto" else f" {self.algorithm}"
        model = self.model_name and f" ({self.model_name})"
        return f"{guide_name(self.guide)}{algorithm}{model}{'' if self.use_headings else ', no headings'}"


@dataclass(frozen=True)
class Rules:
    guides: Sequence[str | Guide]
    algorithms: Sequence[str] = ("auto",)
    peers: Sequence[str] = ()
    queries: int = 25
    time_limit: float = 1.0
    seed: int = 0
    models: Sequence[Path] = ()
    tighten: bool = True
    objective: str = "length"

    def __post_init__(self) -> None:
        """Refuse a misspelt row now, and not once the rows before it have been measured."""
        for algorithm in self.algorithms:
            require_choice("algorithm", algorithm, ALGORITHM_NAMES)
        for guide in map(load_guide, self.guides):
            if isinstance(guide, str):
                require_choice("guide", guide, GUIDES)
        require_distinct(map(guide_name, self.guides))
        require_distinct(map(str, self.models))
        used = {contender.model for contender in self.contenders(is_car=False)}
        for model in self.models:
            if model not in used:
                raise InputError(f"no row would use {model}; add --{open_model(model).use}")

    def contenders(self, is_car: bool) -> list[Contender]:
        """Each model has rows of its own. The learned planners take no guide."""
        return [
            Contender(load_guide(guide), algorithm, use_headings, model, self._model_name(model))
            for algorithm in self.algorithms
            for guide in (["none"] if algorithm in LEARNED else self.guides)
            for model in self._models_for(guide, algorithm)
            for use_headings in ((True, False) if is_car and guide == "mpt" else (True,))
        ]

    def planner(self, contender: Contender, world: Map, robot: Robot) -> Planner:
        return Planner(
            world,
            robot,
            contender.guide,
            contender.algorithm,
            objective=self.objective,
            model=contender.model,
            tighten=self.tighten,
            use_headings=contender.use_headings,
        )

    def _models_for(self, guide: str | Guide, algorithm: str) -> Sequence[Path | None]:
        """None stands for the shipped model, or for none."""
        uses = f"guide {guide}", f"algorithm {algorithm}"
        models = [model for model in self.models if open_model(model).use in uses]
        return models if models else (None,)

    def _model_name(self, model: Path | None) -> str:
        """Return the file's name, or its whole path if another has that name too."""
        if model is None or len(self.models) == 1:
            return ""
        if model == SHIPPED_MODEL:
            return "shipped"
        return model.name if [other.name for other in self.models].count(model.name) == 1 else str(model)


class _Case(NamedTuple):
    number: int
    query: Ends  # In the grid frame.
    start: PoseOrPoint
    goal: PoseOrPoint
    reference_kind: str
    reference: float


def needs_ompl(robot: Robot, rules: Rules) -> bool:
    is_wanted = robot.motion in CARS or any(peer in OMPL_PLANNERS for peer in rules.peers)
    return is_wanted and robot.footprint is None and robot.motion != "differential"


def run_suite(suite: Suite, rules: Rules, ompl: Ompl | None = None) -> list[Trial]:
    trials: list[Trial] = []
    done = 0
    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    with tqdm(desc=suite.name, total=rules.queries, bar_format=layout, leave=False, disable=None) as bar:
        for course in suite.courses:
            heat = _Heat(suite, course, rules, ompl if needs_ompl(suite.robot, rules) else None)
            cases = list(itertools.islice(heat.cases(done), rules.queries - done))
            entrants = heat.entrants() if cases else []
            for number, run in enumerate(entrants, start=1):
                trials += run(cases)
                bar.n = done + len(cases) * number / len(entrants)
                bar.refresh()
            done += len(cases)
            if done == rules.queries:
                break
    if not trials:
        raise no_query(suite.name)
    return trials


class _Heat:
    """The trials on one map."""

    def __init__(self, suite: Suite, course: Course, rules: Rules, ompl: Ompl | None) -> None:
        self.name, self.robot, self.rules, self.ompl = suite.name, suite.robot, rules, ompl
        self.world, self.grid, self.queries = course.world, course.grid, course.queries
        self.is_car = suite.robot.motion in CARS
        self.margin = CAR_MARGIN if self.is_car else DISC_MARGIN

    def cases(self, first_number: int) -> Iterator[_Case]:
        numbers = itertools.count(first_number)
        for query, stated in itertools.islice(self.queries, TRIES_PER_QUERY * self.rules.queries):
            start, goal = map(tuple, self.world.to_world(query).tolist())
            if stated is not None:
                kind, cells = "the scenario's length", stated
            elif not self.is_car:
                kind, cells = "Theta*", any_angle_length(self.grid.free, *query)
            elif self.ompl:
                kind, cells = "OMPL's best", self.ompl.best_length(self._problem(query))
            else:
                kind, cells = "our default path", self._own_length(start, goal) / self.world.resolution
            if cells != math.inf:
                yield _Case(next(numbers), query, start, goal, kind, cells * self.world.resolution)

    def _own_length(self, start: PoseOrPoint, goal: PoseOrPoint) -> float:
        """Return infinity where a forward-only car is boxed in, and NaN for a failure."""
        result = self._own_planner.plan(start, goal, max_time=self.rules.time_limit, seed=self.rules.seed)
        if result.status == Status.NO_PATH and self.robot.motion == "dubins":
            return math.inf
        return result.length if result.status == Status.SOLVED else math.nan

    def entrants(self) -> list[Callable[[list[_Case]], Iterator[Trial]]]:
        able = [*(OMPL_PLANNERS if self.ompl else ()), *[GRID_PEER] * (self.robot.motion == "holonomic")]
        return [
            *(
                functools.partial(self._run_contender, contender, call)
                for contender in self.rules.contenders(self.is_car)
                for call in ("race", "default")
            ),
            *(functools.partial(self._run_peer, peer) for peer in self.rules.peers if peer in able),
        ]

    @functools.cached_property
    def _own_planner(self) -> Planner:
        return Planner(self.world, self.robot, objective=self.rules.objective)

    def _run_contender(self, contender: Contender, call: str, cases: list[_Case]) -> Iterator[Trial]:
        # A fresh planner for each kind of call, so that neither warms the processor's cache for the other.
        planner = self.rules.planner(contender, self.world, self.robot)
        planner.plan(cases[-1].goal, cases[-1].start, max_time=WARM_UP_SECONDS)
        limit, seed = self.rules.time_limit, self.rules.seed
        timed = []
        for case in cases:
            target = self._target(case) if call == "race" else None
            began = time.perf_counter()
            result = planner.plan(case.start, case.goal, max_time=limit, target_length=target, seed=seed)
            timed.append((case, result, time.perf_counter() - began, target))
        for case, result, seconds, target in timed:
            solved = result.status == Status.SOLVED
            faults = path_faults(self.world, self.robot, result, case.start, case.goal) if solved else []
            attempt = Attempt(seconds, result.length if solved else math.inf, result.vertices)
            trial = self._trial(case, contender.name, call, attempt, -math.inf if faults else target)
            trial = trial._replace(
                status=str(result.status), faults="; ".join(faults), guide_seconds=result.timings["guide"]
            )
            yield self._with_region(trial, case, result)

    def _with_region(self, trial: Trial, case: _Case, result: Result) -> Trial:
        if result.guide == "none":
            return trial
        trial = trial._replace(explored=float(result.explored))
        # Both calls get the same region, and judging it is slow.
        if trial.call == "race" or (region := result.region) is None:
            return trial
        trial = trial._replace(region_share=self.grid.region_share(region))
        # Theta* says where a disc can go, but not a car or a footprint.
        if self.is_car or self.robot.footprint is not None:
            return trial
        # The inflated grid closes some real gaps, so a checked path of ours inside the region counts too.
        is_short = not trial.faults and result.length <= (1 + REGION_LENGTH_MARGIN) * case.reference
        holds = (is_short and not result.explored) or self.grid.region_holds_path(
            region, case.query, case.reference / self.world.resolution
        )
        return trial._replace(region_holds_path=float(holds))

    def _run_peer(self, peer: str, cases: list[_Case]) -> Iterator[Trial]:
        size = self.world.resolution
        grid_search = GridAStar(self.grid.free) if peer == GRID_PEER else None

        def attempt(query: Ends, target: float, seconds: float) -> Attempt:
            problem = self._problem(query)
            if grid_search:
                return grid_search.plan(problem.start, problem.goal)
            assert self.ompl
            return self.ompl.plan(peer, problem, target, seconds)

        attempt(cases[-1].query[::-1], 0.0, WARM_UP_SECONDS)
        for case in cases:
            target = (1 + self.margin) * case.reference
            found = attempt(case.query, target / size, self.rules.time_limit)
            found = found._replace(length=found.length * size)
            # Grid A* cannot be asked for a shorter path, so it finishes with whatever it finds.
            yield self._trial(case, peer, "peer", found, None if grid_search else target)

    def _problem(self, query: Ends) -> OmplProblem:
        start, goal = (self.grid.inside_free_cell(pose) or pose for pose in query)
        turning_radius = (self.robot.turning_radius or 0.0) / self.world.resolution
        return OmplProblem(self.grid.free, self.robot.motion, turning_radius, start, goal)

    def _target(self, case: _Case) -> float | None:
        return None if math.isnan(case.reference) else (1 + self.margin) * case.reference

    def _trial(self, case: _Case, planner: str, call: str, attempt: Attempt, target: float | None) -> Trial:
        solved = math.isfinite(attempt.length)
        finished = solved and (target is None or attempt.length <= target * (1 + 1e-12))
        return Trial(
            self.name,
            self.world.blocked.size,
            case.number,
            *pose_columns(case.start),
            *pose_columns(case.goal),
            case.reference_kind,
            case.reference,
            self.margin,
            planner,
            call,
            "solved" if solved else "timeout",
            attempt.length,
            attempt.vertices,
            attempt.seconds,
            min(attempt.seconds, self.rules.time_limit) if finished else self.rules.time_limit,
        )
