"""`mptplan generate`: write a data set of worlds and expert paths."""

import argparse
from pathlib import Path

from mptplan.cli.options import add_robot_options, optional_robot_from
from mptplan.errors import InputError
from mptplan.learning.generation import WORLD_NAMES, DataSource, Recipe, generate
from mptplan.learning.own_maps import OwnMapsRecipe, training_grid
from mptplan.learning.paper_data import PAPER_SETS, PaperRecipe
from mptplan.maps import load_map
from mptplan.worlds.paper import RESOLUTION

# The usual number of maps in a data set, and of turns that the user's own maps take in all.
MAPS, OWN_MAP_TURNS = 2000, 400


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        f"Generated cells are {RESOLUTION} m. Without robot options, each map gets a random disc or car. "
        "Run the same command again to finish an interrupted data set, or with more --maps to extend it."
    )
    parser.add_argument("folder", type=Path, help="where to write the data set")
    parser.add_argument(
        "--preset", choices=PAPER_SETS, help="one of the paper's data sets, with RRT* experts"
    )
    parser.add_argument(
        "--maps",
        type=int,
        metavar="N",
        help=f"default: {MAPS}, or as many as the preset has; with --map, {OWN_MAP_TURNS} turns in all",
    )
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
        choices=WORLD_NAMES,
        default=Recipe.worlds,
        metavar="KIND",
        help=f"any of {', '.join(WORLD_NAMES)} (default: the first {len(Recipe.worlds)})",
    )
    parser.add_argument(
        "--size", type=int, metavar="CELLS", help="each map's side (default: random, 140 to 2200)"
    )
    parser.add_argument("--seed", type=int, default=Recipe.seed, metavar="N", help="default: %(default)s")
    parser.add_argument("--workers", type=int, metavar="N", help="processes (default: one for each core)")
    parser.add_argument(
        "--ray",
        metavar="ADDRESS",
        help="work on the Ray cluster at HOST:PORT, or from outside it at ray://HOST:PORT",
    )
    own = parser.add_argument_group("your own maps", "They take turns, in place of generated worlds.")
    own.add_argument("--map", dest="own_maps", nargs="+", action="extend", type=Path, metavar="MAP")
    own.add_argument("--resolution", type=float, metavar="R", help="metres per cell, for plain images")
    own.add_argument("--allow-unknown", action="store_true", help="let the robot cross unknown cells")
    add_robot_options(parser, required=False)


def run(arguments: argparse.Namespace) -> int:
    recipe, maps = _recipe_from(arguments)
    maps = maps if arguments.maps is None else arguments.maps
    paths = generate(arguments.folder, recipe, maps, arguments.workers, arguments.ray)
    print(f"Wrote {paths:,} new paths. Train on them with: mptplan train {arguments.folder}")
    return 0


def _recipe_from(arguments: argparse.Namespace) -> tuple[DataSource, int]:
    """Return the recipe and its usual number of maps."""
    robot, kinds = optional_robot_from(arguments), tuple(arguments.worlds)
    if arguments.own_maps:
        if arguments.preset or arguments.size is not None or kinds != Recipe.worlds:
            raise InputError("--map gives the worlds; leave out --preset, --worlds and --size")
        worlds = {
            str(path): training_grid(load_map(path, arguments.resolution), arguments.allow_unknown)
            for path in arguments.own_maps
        }
        if arguments.maps is not None and arguments.maps < len(worlds):
            raise InputError(f"--maps is {arguments.maps}; give {len(worlds)} or more, to use every --map")
        return OwnMapsRecipe(worlds, robot, arguments.queries, arguments.seed), max(
            OWN_MAP_TURNS, len(worlds)
        )
    if arguments.resolution is not None or arguments.allow_unknown:
        raise InputError("--resolution and --allow-unknown apply only to --map; leave them out")
    if arguments.preset is None:
        return Recipe(kinds, robot, arguments.size, arguments.queries, arguments.seed), MAPS
    if robot or arguments.size is not None or kinds != Recipe.worlds:
        raise InputError("a preset fixes the worlds, their size and the robot; leave those options out")
    return PaperRecipe(arguments.preset, arguments.queries, arguments.seed), PAPER_SETS[arguments.preset].maps
