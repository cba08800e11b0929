"""The paper's data sets: its worlds and robots, uniform queries, and RRT* as the expert."""

import math
from dataclasses import asdict, dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan.errors import require_choice, require_count
from mptplan.geometry.segments import Path
from mptplan.learning.dataset import Demonstrations
from mptplan.learning.experts import expert_for, plan_expertly
from mptplan.learning.generation import MOST_QUERIES_PER_MAP, PAPER_WORLDS
from mptplan.maps import Map
from mptplan.planner import Planner
from mptplan.robot import CARS, Robot
from mptplan.status import Status
from mptplan.worlds.paper import PAPER_CAR, PAPER_DISC, PAPER_SIDE, RESOLUTION


class PaperSet(NamedTuple):
    worlds: tuple[str, ...]  # Maps take these in turn.
    robot: Robot
    maps: int


PAPER_SETS = {
    "paper": PaperSet(tuple(PAPER_WORLDS), PAPER_DISC, 3500),
    "paper-dubins": PaperSet(("paper-forest",), PAPER_CAR, 900),
}
# The paper gives RRT* 90 s. Here it stops this near a graph search's length, and the path is tightened.
EXPERT_MARGIN = 0.02
RRT_VERTICES = 20_000
TRIES_PER_PATH = 100


@dataclass(frozen=True)
class PaperRecipe:
    preset: str
    queries: int = 25
    seed: int = 0

    def __post_init__(self) -> None:
        require_choice("preset", self.preset, PAPER_SETS)
        require_count("queries", self.queries, least=1, most=MOST_QUERIES_PER_MAP)
        require_count("seed", self.seed)

    def described(self) -> object:
        return asdict(self)

    def demonstrations(self, number: int) -> Demonstrations:
        """Draw queries on map `number` until enough are solved."""
        kinds, robot, _ = PAPER_SETS[self.preset]
        rng = np.random.default_rng((self.seed, number))
        draw_world = PAPER_WORLDS[kinds[number % len(kinds)]]
        world = Map.from_array(draw_world(rng, (PAPER_SIDE, PAPER_SIDE)), RESOLUTION)
        planners = expert_for(world, robot), Planner(world, robot, "geodesic", "rrtstar", objective="length")
        side = PAPER_SIDE * RESOLUTION
        queries = rng.uniform((0, 0, -math.pi), (side, side, math.pi), (TRIES_PER_PATH * self.queries, 2, 3))
        if robot.motion not in CARS:
            queries[:, 1, 2] = math.nan
        planned = ((index, _rrtstar_path(*planners, ends)) for index, ends in enumerate(queries))
        solved = dict(islice(((index, path) for index, path in planned if path is not None), self.queries))
        return Demonstrations(world, robot, queries[list(solved)], list(solved.values()))


def _rrtstar_path(graph_search: Planner, sampler: Planner, ends: NDArray[np.float64]) -> Path | None:
    """A graph search says whether the query can be solved, and how short a path to ask for."""
    result = plan_expertly(graph_search, ends)
    if result.status is Status.SOLVED:
        target = (1 + EXPERT_MARGIN) * result.length
        result = plan_expertly(sampler, ends, target_length=target, max_vertices=RRT_VERTICES)
    return result.segments if len(result.segments) else None
