"""`mptplan demo`: a forklift in a generated maze, planned with and without the transformer."""

import argparse
import math

import numpy as np

from mptplan.errors import require_count
from mptplan.maps import Map
from mptplan.planner import Planner
from mptplan.plot import require_plot_file, save_plot
from mptplan.result import Result
from mptplan.robot import Robot
from mptplan.status import Status
from mptplan.worlds.paper import RESOLUTION, paper_maze

ROBOT = Robot(
    footprint=[(1.1, 0.35), (-0.3, 0.35), (-0.3, -0.35), (1.1, -0.35)],
    motion="reeds-shepp",
    turning_radius=0.9,
)
# The forklift stands in the middles of two rooms, which are free in every such maze.
ENDS = (4.4, 4.8, 0.0), (19.2, 18.8, math.pi / 2)
DEMO_GUIDES = {"mpt": "+ transformer", "geodesic": "+ geodesic guide", "none": "alone"}
# The paper's protocol: RRT* stops once its path is nearly as short as a reference.
SLACK = 1.2
DEMO_REPEATS, DEMO_SECONDS = 3, 1.0
INTRODUCTION = f"""\
A forklift in a generated maze. Each row is the median of {DEMO_REPEATS} runs, and includes the guide's time.
RRT*, the paper's planner, runs untightened until it is within {SLACK - 1:.0%} of the shortest path found.
Hybrid A* alone is the default planner.
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="chooses the maze; default: 0")
    parser.add_argument("--plot", default="mptplan-demo.png", metavar="FILE", help="default: %(default)s")


def run(arguments: argparse.Namespace) -> int:
    require_plot_file(arguments.plot)
    world = Map.from_array(
        paper_maze(np.random.default_rng(require_count("--seed", arguments.seed))), RESOLUTION
    )
    target = SLACK * Planner(world, ROBOT, objective="length").plan(*ENDS).length
    results = {}
    for guide, title in DEMO_GUIDES.items():
        planner = Planner(world, ROBOT, guide, "rrtstar", objective="length", tighten=False, keep_tree=True)
        results[f"RRT* {title}"] = _typical(planner, target)
    for guide, title in DEMO_GUIDES.items():
        results[f"Hybrid A* {title}"] = _typical(Planner(world, ROBOT, guide, keep_tree=True), None)

    print(INTRODUCTION)
    print(f"{'':28}{'status':>8}{'length':>10}{'vertices':>10}{'time':>12}")
    for title, result in results.items():
        milliseconds = result.timings["total"] * 1000
        print(
            f"{title:28}{result.status:>8}{result.length:8.2f} m{result.vertices:10,}{milliseconds:9.2f} ms"
        )
    save_plot(arguments.plot, world, ROBOT, list(results.values()), titles=list(results), ends=ENDS)
    print(f"\nSaved {arguments.plot}")
    return int(any(result.status is not Status.SOLVED for result in results.values()))


def _typical(planner: Planner, target_length: float | None) -> Result:
    """Return the run of median time, so that neither a lucky seed nor a cold processor decides."""
    runs = [
        planner.plan(*ENDS, DEMO_SECONDS, target_length=target_length, seed=seed)
        for seed in range(DEMO_REPEATS)
    ]
    return sorted(runs, key=lambda result: result.timings["total"])[DEMO_REPEATS // 2]
