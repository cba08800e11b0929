"""The paper's data sets: its worlds and robots, uniform queries, and RRT* as the expert."""

import math
from dataclasses import asdict, dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.rng import new_dice
from mptplan.errors import require_choice, require_count
from mptplan.geometry.segments import Path
from mptplan.guides.geodesic import GeodesicGuide
from mptplan.learning.dataset import Demonstrations
from mptplan.learning.experts import path_in_metres, search_graph
from mptplan.learning.generation import MOST_QUERIES, PAPER_WORLDS
from mptplan.maps import Map
from mptplan.planners.region import Region
from mptplan.planners.sampling.rrt_star import rrtstar
from mptplan.planners.task import Task
from mptplan.robot import CARS, Robot
from mptplan.scene.scene import Scene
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
MARGIN = 0.02
# RRT* ends on a count of its batches and never on the clock, so that a seed fixes the data.
MOST_BATCHES = 200
TRIES_PER_PATH = 100


@dataclass(frozen=True)
class PaperRecipe:
    preset: str
    queries: int = 25
    seed: int = 0

    def __post_init__(self) -> None:
        require_choice("preset", self.preset, PAPER_SETS)
        require_count("queries", self.queries, least=1, most=MOST_QUERIES)
        require_count("seed", self.seed)

    def described(self) -> object:
        return asdict(self)

    def demonstrations(self, number: int) -> Demonstrations:
        """Draw queries on map `number` until enough are solved."""
        kinds, robot, _ = PAPER_SETS[self.preset]
        rng = np.random.default_rng((self.seed, number))
        draw_world = PAPER_WORLDS[kinds[number % len(kinds)]]
        world = Map.from_array(draw_world(rng, (PAPER_SIDE, PAPER_SIDE)), RESOLUTION)
        scene, side = Scene.prepare(world, robot), PAPER_SIDE * RESOLUTION
        queries = rng.uniform((0, 0, -math.pi), (side, side, math.pi), (TRIES_PER_PATH * self.queries, 2, 3))
        if robot.motion not in CARS:
            queries[:, 1, 2] = math.nan
        planned = ((index, _rrtstar_path(scene, ends)) for index, ends in enumerate(queries))
        solved = dict(islice(((index, path) for index, path in planned if path is not None), self.queries))
        return Demonstrations(world, robot, queries[list(solved)], list(solved.values()))


def _rrtstar_path(scene: Scene, ends: NDArray[np.float64]) -> Path | None:
    """A graph search says whether the query can be solved, and how short a path to ask for."""
    scouted = search_graph(scene, ends)
    if scouted is None or scouted.path is None:
        return None
    if not scouted.vertices:  # The ends see each other.
        return path_in_metres(scouted)
    query = scouted.query
    task = Task(query, scene.space, new_dice(0), scouted.wish, target_length=(1 + MARGIN) * scouted.length)
    task.region = Region(GeodesicGuide().propose(query), query)
    for _ in islice(rrtstar(task), MOST_BATCHES):
        if task.satisfied:
            break
    return path_in_metres(task)
