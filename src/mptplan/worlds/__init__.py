"""Seeded generators of worlds to train and measure on.

Each takes a NumPy generator and a shape (rows, cols), and returns a new bool array of blocked cells.
"""

from collections.abc import Callable

import numpy as np

from mptplan.worlds.canvas import Cells, Shape
from mptplan.worlds.caves import caves
from mptplan.worlds.forest import forest
from mptplan.worlds.maze import maze
from mptplan.worlds.paper import paper_forest, paper_maze
from mptplan.worlds.rooms import rooms
from mptplan.worlds.streets import streets
from mptplan.worlds.track import track
from mptplan.worlds.warehouse import warehouse

WORLDS: dict[str, Callable[[np.random.Generator, Shape], Cells]] = {
    "forest": forest,
    "maze": maze,
    "rooms": rooms,
    "warehouse": warehouse,
    "streets": streets,
    "caves": caves,
    "track": track,
}

__all__ = ["WORLDS", "paper_forest", "paper_maze"]
