"""What is planned: the seeded suites, and suites made from the user's maps and scenarios."""

import itertools
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mptplan import InputError, Map, Robot, load_map, worlds
from mptplan.bench.inflated import InflatedGrid
from mptplan.maps.movingai import read_scenario
from mptplan.maps.queries import Ends, read_queries
from mptplan.worlds.paper import PAPER_DISC, RESOLUTION

QUERIES_PER_WORLD = 5
BUILDING_SHAPE = (1200, 1200)
TROLLEY = ((0.5, 0.3), (-0.5, 0.3), (-0.5, -0.3), (0.5, -0.3))

Generator = Callable[[np.random.Generator], np.ndarray]


@dataclass(frozen=True)
class Course:
    """One map, with queries in the grid frame, each with its length in cells where a file states one."""

    world: Map
    grid: InflatedGrid
    queries: Iterator[tuple[Ends, float | None]]


@dataclass(frozen=True)
class Suite:
    name: str
    robot: Robot
    courses: Iterator[Course]


def _building(rng: np.random.Generator) -> np.ndarray:
    return worlds.WORLDS[rng.choice(["rooms", "warehouse"])](rng, BUILDING_SHAPE)


GENERATED: dict[str, tuple[Generator, Robot]] = {
    "forest": (worlds.paper_forest, PAPER_DISC),
    "maze": (worlds.paper_maze, PAPER_DISC),
    "dubins": (worlds.paper_forest, Robot(radius=0.2, motion="dubins", turning_radius=0.55)),
    "reeds-shepp": (worlds.paper_forest, Robot(radius=0.2, motion="reeds-shepp", turning_radius=0.55)),
    "differential": (worlds.paper_forest, Robot(footprint=TROLLEY, motion="differential")),
    "footprint": (worlds.paper_forest, Robot(footprint=TROLLEY, motion="reeds-shepp", turning_radius=1.0)),
    "buildings": (_building, Robot(radius=0.2)),
}


def generated_suite(name: str, seed: int) -> Suite:
    """Return an endless suite, with a fresh world every few queries."""
    generate, robot = GENERATED[name]

    def courses() -> Iterator[Course]:
        for number in itertools.count():
            rng = random_stream(seed, f"{name} {number}")
            yield random_course(Map.from_array(generate(rng), RESOLUTION), robot, rng, QUERIES_PER_WORLD)

    return Suite(name, robot, courses())


def map_suite(path: Path, robot: Robot, seed: int, resolution: float | None = None) -> Suite:
    world = load_map(path, resolution)

    def courses() -> Iterator[Course]:
        yield random_course(world, robot, random_stream(seed, path.name))

    return Suite(str(path), robot, courses())


def scenario_suite(map_path: Path, path: Path, seed: int, *, any_angle: bool) -> Suite:
    """Return a Moving AI scenario, shuffled. Any-angle scenarios name cell corners, the others centres."""
    world = load_map(map_path)
    centres = np.array([[world.to_grid(pose)[:2] for pose in query] for query in read_queries(path, world)])
    ends, lengths = (centres - 0.5 if any_angle else centres).tolist(), read_scenario(path).lengths
    grid = InflatedGrid(world.blocked, 0.0)
    if not all(grid.inside_free_cell(pose) for query in ends for pose in query):
        raise InputError(f"{path} has a start or goal that is not free on {map_path}; give its own map")
    queries = (
        ((tuple(ends[index][0]), tuple(ends[index][1])), float(lengths[index]))
        for index in random_stream(seed, path.name).permutation(len(ends))
        if lengths[index] > 0 and grid.line_is_blocked(*ends[index])
    )
    name = f"{path.name} ({'any-angle' if any_angle else '8-connected'})"
    return Suite(name, Robot(radius=0.0), iter([Course(world, grid, queries)]))


def random_course(world: Map, robot: Robot, rng: np.random.Generator, count: int | None = None) -> Course:
    """Draw queries where the robot has room to turn, so that all are solvable unless it cannot reverse."""
    grid = InflatedGrid(world.blocked, robot.reach / world.resolution)
    queries = itertools.islice(grid.random_queries(rng, headings=robot.has_heading), count)
    return Course(world, grid, ((query, None) for query in queries))


def no_query(name: str) -> InputError:
    return InputError(
        f"{name} has no query that is solvable yet has its straight line blocked; "
        "give a smaller robot or another map"
    )


def random_stream(seed: int, name: str) -> np.random.Generator:
    # The name keeps suites apart from one another, and from training data made with the same seed.
    return np.random.default_rng([seed, zlib.crc32(name.encode(errors="replace"))])
