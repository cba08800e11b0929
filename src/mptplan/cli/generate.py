"""`mptplan generate`: write a data set of worlds and expert paths."""

import argparse
from pathlib import Path

from mptplan.cli.options import add_robot_options, robot_from
from mptplan.learning.generation import RESOLUTION, WORLDS, Recipe, generate
from mptplan.robot import Robot


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        f"Cells are {RESOLUTION} m. Without robot options, each map gets a random disc or car. "
        "Run the same command again to finish an interrupted data set, or with more --maps to extend it."
    )
    parser.add_argument("folder", type=Path, help="where to write the data set")
    parser.add_argument("--maps", type=int, default=2000, metavar="N", help="default: %(default)s")
    parser.add_argument(
        "--queries",
        type=int,
        default=Recipe.queries,
        metavar="N",
        help="tried on each map (default: %(default)s)",
    )
    parser.add_argument(
        "--worlds",
        nargs="+",
        choices=WORLDS,
        default=Recipe.worlds,
        metavar="KIND",
        help=f"any of {', '.join(WORLDS)} (default: all)",
    )
    parser.add_argument(
        "--size", type=int, metavar="CELLS", help="each map's side (default: random, 140 to 2200)"
    )
    parser.add_argument("--seed", type=int, default=Recipe.seed, metavar="N", help="default: %(default)s")
    parser.add_argument("--workers", type=int, metavar="N", help="processes (default: one for each core)")
    add_robot_options(parser, required=False)


def run(arguments: argparse.Namespace) -> int:
    robot = optional_robot_from(arguments)
    recipe = Recipe(tuple(arguments.worlds), robot, arguments.size, arguments.queries, arguments.seed)
    paths = generate(arguments.folder, recipe, arguments.maps, arguments.workers)
    print(f"Wrote {paths:,} new paths. Train on them with: mptplan train {arguments.folder}")
    return 0


def optional_robot_from(arguments: argparse.Namespace) -> Robot | None:
    """Return None only if no robot option is given, so that none is silently ignored."""
    given = (arguments.radius, arguments.footprint, arguments.turning_radius, arguments.reverse_penalty)
    if (
        all(value is None for value in given)
        and arguments.motion == "holonomic"
        and not arguments.cusp_penalty
    ):
        return None
    return robot_from(arguments)
