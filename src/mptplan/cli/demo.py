"""`mptplan demo`: the paper's idea on a generated maze, beside the default planner."""

import argparse

import numpy as np

from mptplan.errors import require_count
from mptplan.maps import Map
from mptplan.planner import Planner
from mptplan.plot import require_plot_file, save_plot
from mptplan.result import Result
from mptplan.robot import Robot
from mptplan.status import Status
from mptplan.worlds.paper import RESOLUTION, paper_maze

ROBOT = Robot(radius=0.2)
# The middles of two rooms, which are free in every such maze.
ENDS = (4.8, 4.8), (19.2, 19.2)
DEMO_TITLES = {"mpt": "RRT* + transformer", "geodesic": "RRT* + geodesic guide", "none": "RRT* alone"}
# The paper's protocol: each search stops once its path is nearly as short as a reference.
SLACK = 1.05
DEMO_REPEATS = 5
INTRODUCTION = f"""\
A generated maze. Each RRT* runs untightened, until it is within {SLACK - 1:.0%} of the default planner's
length. Each row is the median of {DEMO_REPEATS} runs, and includes the guide's time.
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="chooses the maze; default: 0")
    parser.add_argument("--plot", default="mptplan-demo.png", metavar="FILE", help="default: %(default)s")


def run(arguments: argparse.Namespace) -> int:
    require_plot_file(arguments.plot)
    world = Map.from_array(
        paper_maze(np.random.default_rng(require_count("--seed", arguments.seed))), RESOLUTION
    )
    reference = _typical(Planner(world, ROBOT, objective="length"), None)
    results = {}
    for guide, title in DEMO_TITLES.items():
        planner = Planner(world, ROBOT, guide, "rrtstar", objective="length", tighten=False, keep_tree=True)
        results[title] = _typical(planner, SLACK * reference.length)

    print(INTRODUCTION)
    print(f"{'':24}{'status':>8}{'length':>10}{'vertices':>10}{'time':>12}")
    for title, result in (*results.items(), ("Default planner", reference)):
        milliseconds = result.timings["total"] * 1000
        print(
            f"{title:24}{result.status:>8}{result.length:8.2f} m{result.vertices:10,}{milliseconds:9.2f} ms"
        )
    save_plot(arguments.plot, world, ROBOT, list(results.values()), titles=list(results), ends=ENDS)
    print(f"\nSaved {arguments.plot}")
    return int(any(result.status is not Status.SOLVED for result in results.values()))


def _typical(planner: Planner, target_length: float | None) -> Result:
    """Return the run of median time, so that neither a lucky seed nor a cold processor decides."""
    runs = [planner.plan(*ENDS, target_length=target_length, seed=seed) for seed in range(DEMO_REPEATS)]
    return sorted(runs, key=lambda result: result.timings["total"])[DEMO_REPEATS // 2]
