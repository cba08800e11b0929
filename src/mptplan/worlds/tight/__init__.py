"""Seeded generators of problems in tight places, each solvable by construction.

A generator takes a NumPy generator and a resolution in metres per cell. It lays out a path first, and then
a scene round it that leaves the robot a cell to spare on each side. One seed gives the same robot and
nearly the same scene at every resolution.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from mptplan.worlds.tight.aisles import dead_end_aisles, loading_dock
from mptplan.worlds.tight.corridors import turning_bay, winding_corridor
from mptplan.worlds.tight.parking import angled_parking, parallel_parking, perpendicular_parking
from mptplan.worlds.tight.problem import TightProblem

TIGHT_PROBLEMS: dict[str, Callable[[np.random.Generator, float], TightProblem]] = {
    "parallel-parking": parallel_parking,
    "perpendicular-parking": perpendicular_parking,
    "angled-parking": angled_parking,
    "aisles-reeds-shepp": partial(dead_end_aisles, motion="reeds-shepp"),
    "aisles-differential": partial(dead_end_aisles, motion="differential"),
    "dock-reeds-shepp": partial(loading_dock, motion="reeds-shepp"),
    "dock-differential": partial(loading_dock, motion="differential"),
    "bay-dubins": partial(turning_bay, motion="dubins"),
    "bay-reeds-shepp": partial(turning_bay, motion="reeds-shepp"),
    "bay-differential": partial(turning_bay, motion="differential"),
    "winding-dubins": partial(winding_corridor, motion="dubins"),
    "winding-reeds-shepp": partial(winding_corridor, motion="reeds-shepp"),
    "winding-differential": partial(winding_corridor, motion="differential"),
}

__all__ = ["TIGHT_PROBLEMS", "TightProblem"]
