"""A data set on the user's own maps: random queries on each in turn, and expert paths."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mptplan.errors import InputError, require_count
from mptplan.learning.data_digest import maps_digest
from mptplan.learning.dataset import Demonstrations
from mptplan.learning.experts import demonstrate, expert_for
from mptplan.learning.generation import MOST_QUERIES_PER_MAP, Recipe, random_robot
from mptplan.maps import Map
from mptplan.robot import Robot
from mptplan.scene.preparation import prepare


@dataclass(frozen=True)
class OwnMapsRecipe:
    """The maps take turns, each time with new queries and, unless a robot is given, a random one."""

    # Each `training_grid`, by its name.
    worlds: Mapping[str, Map]
    robot: Robot | None = None
    queries: int = Recipe.queries
    seed: int = Recipe.seed

    def __post_init__(self) -> None:
        require_count("queries", self.queries, least=1, most=MOST_QUERIES_PER_MAP)
        require_count("seed", self.seed)
        for name, world in self.worlds.items():
            if not len(prepare(world, self.robot or Robot(radius=0.0)).roadmap.components[0]):
                raise no_room(name)

    def described(self) -> object:
        """The maps are known by their cells, so their files may move."""
        digest = maps_digest(list(self.worlds.values()), self.robot)
        return {"maps_digest": digest, "queries": self.queries, "seed": self.seed}

    def demonstrations(self, number: int) -> Demonstrations:
        rng, world = (
            np.random.default_rng((self.seed, number)),
            [*self.worlds.values()][number % len(self.worlds)],
        )
        robot = self.robot or random_robot(rng, world)
        return demonstrate(expert_for(world, robot), rng, self.queries)


def training_grid(world: Map, allow_unknown: bool) -> Map:
    """Return only what training reads of a map: its blocked cells and their size."""
    return Map.from_array(
        world.blocked & ~world.unknown if allow_unknown else world.blocked, world.resolution
    )


def no_room(name: str) -> InputError:
    return InputError(f"the robot has no room to move on {name}; check its size and the map's resolution")
