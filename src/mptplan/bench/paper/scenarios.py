"""The worlds, robots and queries of the paper's tables, and the expert whose length is the target."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from mptplan import Map, Planner, Result, Robot, Status, worlds
from mptplan.bench.paper.ceiling import CEILING, plan_within
from mptplan.bench.suites import QUERIES_PER_WORLD, random_course, random_stream
from mptplan.maps.queries import PoseOrPoint
from mptplan.pipeline.algorithms import graph_search_for
from mptplan.worlds.paper import PAPER_CAR, PAPER_DISC, PAPER_SIDE, RESOLUTION

SCOUTING_CEILING = 200_000


class Scenario(NamedTuple):
    name: str
    table: str
    shape: tuple[int, int] = (PAPER_SIDE, PAPER_SIDE)
    robot: Robot = PAPER_DISC
    # The authors' experts were RRT* runs of 4 s, and their RRT* needed about as long to match one. Ours
    # are RRT* runs as large as theirs then grew: 3,228 vertices in forests and 2,042 in mazes.
    expert_vertices: int = 3000
    # The scenario has one query for this many in Tables I and II.
    thinning: int = 1

    def scaled(self, vertices: int) -> int:
        """Return as many vertices to the square metre as `vertices` are on the usual map."""
        return round(vertices * math.prod(self.shape) / PAPER_SIDE**2)

    def world(self, seed: int, number: int) -> Map:
        generate = worlds.paper_maze if self.table == "maze" else worlds.paper_forest
        return Map.from_array(generate(self.rng(seed, f"world {number}"), self.shape), RESOLUTION)

    def rng(self, seed: int, purpose: str) -> np.random.Generator:
        return random_stream(seed, f"paper {self.name} {purpose}")


FOREST, MAZE = Scenario("forest", "forest"), Scenario("maze", "maze", expert_vertices=2000)
SIZES = tuple(
    Scenario(f"forest-{cols}x{rows}", "sizes", (rows, cols), thinning=5)
    for cols, rows in ((360, 240), (640, 640), (800, 800))
)
CAR_SCENARIO = Scenario("dubins", "cars", robot=PAPER_CAR, expert_vertices=2000, thinning=10)
SCENARIOS = (FOREST, MAZE, *SIZES, CAR_SCENARIO)
TABLES = ("forest", "maze", "sizes", "cars")


class Case(NamedTuple):
    """A query in the world frame. Its number fixes its world and the planners' seed."""

    number: int
    start: PoseOrPoint
    goal: PoseOrPoint
    expert_length: float

    @property
    def world_number(self) -> int:
        return self.number // QUERIES_PER_WORLD


def draw_cases(scenario: Scenario, seed: int, numbers: range, time_limit: float) -> list[Case]:
    """Return the cases of a range that starts with a world's first."""
    cases = []
    for first in numbers[::QUERIES_PER_WORLD]:
        solved = solve_as_expert(scenario, seed, first // QUERIES_PER_WORLD, time_limit)
        wanted = islice(solved, min(QUERIES_PER_WORLD, numbers.stop - first))
        cases += [Case(n, start, goal, path.length) for n, (start, goal, path) in enumerate(wanted, first)]
    return cases


def solve_as_expert(
    scenario: Scenario, seed: int, world_number: int, time_limit: float
) -> Iterator[tuple[PoseOrPoint, PoseOrPoint, Result]]:
    """Yield a world's queries with the expert's result. As in the paper, those it fails on are left out."""
    world, robot = scenario.world(seed, world_number), scenario.robot
    scout = Planner(world, robot, "none", graph_search_for(robot), objective="length", tighten=False)
    expert = Planner(world, robot, "none", "rrtstar", objective="length", tighten=False)
    rng = scenario.rng(seed, f"queries {world_number}")
    for query, _ in random_course(world, robot, rng).queries:
        start, goal = map(tuple, world.to_world(query).tolist())
        # A forward-only car is often boxed in, which RRT* would spend all of its time on.
        if scout.plan(start, goal, time_limit, max_vertices=SCOUTING_CEILING).status != Status.SOLVED:
            continue
        vertices, expert_seed = scenario.scaled(scenario.expert_vertices), int(rng.integers(2**32, 2**33))
        while vertices <= scenario.scaled(CEILING):
            result, _ = plan_within(
                vertices, expert, start, goal, max_time=time_limit, target_length=0.0, seed=expert_seed
            )
            if result.status == Status.SOLVED:
                yield start, goal, result
                break
            vertices *= 2
