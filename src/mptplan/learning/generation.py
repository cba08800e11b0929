"""Making a data set: random worlds, random robots, and expert paths."""

import functools
import json
import math
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np

from mptplan import worlds
from mptplan._runtime.files import make_folder
from mptplan._runtime.workers import parallel_map
from mptplan.errors import InputError, require_choice, require_count
from mptplan.learning.dataset import Demonstrations, pack_shard, read_recipe, shard_path, store_shard
from mptplan.learning.experts import demonstrate, expert_for, random_queries, solve_all
from mptplan.maps import Map
from mptplan.maps.grid import require_size
from mptplan.robot import CARS, Robot
from mptplan.space.objective import with_length_penalties
from mptplan.worlds.paper import PAPER_SIDE, RESOLUTION, SMALLEST_MAZE
from mptplan.worlds.tight import TIGHT_PROBLEMS, TightProblem

MAPS_PER_SHARD = 50
MOST_MAPS, MOST_QUERIES_PER_MAP, SMALLEST_MAP_SIDE = 5_000_000, 10_000, 64
PAPER_WORLDS = {"paper-forest": worlds.paper_forest, "paper-maze": worlds.paper_maze}
ALL_WORLDS = worlds.WORLDS | PAPER_WORLDS
# A tight problem comes with its own vehicle, so it is in a data set only if it is asked for.
WORLD_NAMES = (*ALL_WORLDS, *TIGHT_PROBLEMS)
# Each world's share of the mix. The harder a kind is to learn, the more of it there is.
WORLD_WEIGHTS = {
    "rooms": 6,
    "maze": 3,
    "streets": 2.5,
    "caves": 2,
    "forest": 2,
    "paper-forest": 2,
    "paper-maze": 1.5,
}
MOTION_WEIGHTS = {"holonomic": 3.0, "dubins": 1.5, "reeds-shepp": 1}


class DataSource(Protocol):
    """Makes each map of a data set from its number alone."""

    def described(self) -> object: ...

    def demonstrations(self, number: int) -> Demonstrations: ...


@dataclass(frozen=True)
class Recipe:
    """Map `n` of a data set depends only on the recipe and on `n`. A None is random for each map."""

    worlds: tuple[str, ...] = tuple(ALL_WORLDS)
    robot: Robot | None = None
    side: int | None = None
    queries: int = 25
    seed: int = 0

    def __post_init__(self) -> None:
        for name in self.worlds:
            require_choice("world", name, WORLD_NAMES)
            if name in TIGHT_PROBLEMS and (self.robot or self.side is not None):
                raise InputError(f"the world {name} has its own vehicle and size; leave those options out")
        if self.side is not None:
            require_size("each map", require_count("size", self.side, least=SMALLEST_MAP_SIDE), self.side)
            if "paper-maze" in self.worlds and self.side < SMALLEST_MAZE:
                raise InputError(
                    f"size is {self.side}; give {SMALLEST_MAZE} or more, or choose worlds without paper-maze"
                )
        require_count("queries", self.queries, least=1, most=MOST_QUERIES_PER_MAP)
        require_count("seed", self.seed)

    def described(self) -> object:
        """Return the recipe as it reads back from a shard."""
        return json.loads(
            json.dumps(asdict(replace(self, robot=self.robot and with_length_penalties(self.robot))))
        )

    def demonstrations(self, number: int) -> Demonstrations:
        return _demonstrations(self, number)


def generate(
    folder: Path, recipe: DataSource, maps: int, workers: int | None = None, cluster: str | None = None
) -> int:
    """Write the shards that `folder` still lacks, and return how many paths they hold."""
    require_count("maps", maps, least=1, most=MOST_MAPS)
    make_folder(folder)
    shards = [range(first, min(first + MAPS_PER_SHARD, maps)) for first in range(0, maps, MAPS_PER_SHARD)]
    missing = [numbers for numbers in shards if not _is_written(folder, recipe, numbers)]
    paths = 0
    for index, contents, count in parallel_map(
        functools.partial(_make_shard, recipe), missing, workers, "Generating", cluster=cluster
    ):
        store_shard(shard_path(folder, index), contents)
        paths += count
    return paths


def _is_written(folder: Path, recipe: DataSource, numbers: range) -> bool:
    path = shard_path(folder, numbers.start // MAPS_PER_SHARD)
    if not path.exists():
        return False
    stored, maps = read_recipe(path)
    if stored != recipe.described():
        raise InputError(
            f"{folder} holds a data set made with other options; repeat those, or choose a new folder"
        )
    return maps >= len(numbers)


def _make_shard(recipe: DataSource, numbers: range) -> tuple[int, bytes, int]:
    """Return a shard's index, its contents and its number of paths."""
    maps = [recipe.demonstrations(number) for number in numbers]
    return (
        numbers.start // MAPS_PER_SHARD,
        pack_shard(maps, recipe.described()),
        sum(len(demos.paths) for demos in maps),
    )


def _demonstrations(recipe: Recipe, number: int) -> Demonstrations:
    rng = np.random.default_rng((recipe.seed, number))
    name = _choose(rng, {name: WORLD_WEIGHTS.get(name, 1) for name in recipe.worlds})
    if name in TIGHT_PROBLEMS:
        return _tight_demonstrations(TIGHT_PROBLEMS[name](rng, RESOLUTION), rng, recipe.queries)
    shape = (recipe.side, recipe.side) if recipe.side else _random_shape(rng, name)
    world = Map.from_array(ALL_WORLDS[name](rng, shape), RESOLUTION)
    expert = expert_for(world, recipe.robot or random_robot(rng, world))
    return demonstrate(expert, rng, recipe.queries)


def _tight_demonstrations(problem: TightProblem, rng: np.random.Generator, count: int) -> Demonstrations:
    """The first queries are the problem's own manoeuvre and the way back."""
    expert, ends = expert_for(problem.world, problem.robot), np.array([problem.start, problem.goal])
    return solve_all(expert, np.array([ends, ends[::-1], *random_queries(expert.scene, rng, count)])[:count])


def _random_shape(rng: np.random.Generator, name: str) -> tuple[int, int]:
    if name in PAPER_WORLDS and rng.random() < 0.7:
        return PAPER_SIDE, PAPER_SIDE
    smallest, largest = (
        (140, 400) if (size := rng.random()) < 0.1 else (400, 800) if size < 0.65 else (800, 2200)
    )
    side, stretch = _log_uniform(rng, smallest, largest), _log_uniform(rng, 0.8, 1.25)
    least = SMALLEST_MAZE if name in PAPER_WORLDS else SMALLEST_MAP_SIDE
    return max(least, round(side * stretch)), max(least, round(side / stretch))


def random_robot(rng: np.random.Generator, world: Map) -> Robot:
    motion, cell = _choose(rng, MOTION_WEIGHTS), world.resolution
    radius = 0.0 if rng.random() < 0.25 else cell * _log_uniform(rng, 1, 7)
    turning_radius = cell * _log_uniform(rng, 4, max(min(world.shape) / 6, 4)) if motion in CARS else None
    return Robot(radius=radius, motion=motion, turning_radius=turning_radius)


def _choose(rng: np.random.Generator, weights: dict[str, float]) -> str:
    shares = np.array(list(weights.values()))
    return list(weights)[rng.choice(len(shares), p=shares / shares.sum())]


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))
