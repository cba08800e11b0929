"""Options that several commands share."""

import argparse

from mptplan.costs import Costs
from mptplan.guides.choice import GUIDES
from mptplan.maps import Map
from mptplan.pipeline.algorithms import ALGORITHM_NAMES
from mptplan.planner import Planner
from mptplan.robot import MOTIONS, Robot
from mptplan.space.objective import OBJECTIVES


def add_map_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("map", metavar="MAP", help="a ROS .yaml, a Moving AI .map, or an image")
    parser.add_argument("--resolution", type=float, metavar="R", help="an image's metres per cell")


def add_robot_options(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    group = parser.add_argument_group("robot")
    shape = group.add_mutually_exclusive_group(required=required)
    shape.add_argument("--radius", type=float, metavar="R", help="a disc's radius in metres")
    shape.add_argument("--footprint", metavar="'[[x, y], ...]'", help="a polygon in metres, x forward")
    group.add_argument("--motion", choices=MOTIONS, default="holonomic", help="default: holonomic")
    group.add_argument("--turning-radius", type=float, metavar="R", help="a car's tightest turn in metres")
    group.add_argument("--reverse-penalty", type=float, metavar="P", help="extra cost of a metre in reverse")
    group.add_argument(
        "--cusp-penalty", type=float, metavar="M", help="cost of a change of direction in metres"
    )


def add_planner_options(parser: argparse.ArgumentParser, guide: str = "auto") -> argparse._ArgumentGroup:
    group = parser.add_argument_group("search")
    add = group.add_argument
    add(
        "--objective",
        choices=OBJECTIVES,
        default="drive",
        help="drive keeps clear of walls and stops little; length is the shortest; default: drive",
    )
    add("--guide", choices=GUIDES, default=guide, metavar="G", help=f"{', '.join(GUIDES)}; default: {guide}")
    add("--algorithm", choices=ALGORITHM_NAMES, default="auto", metavar="A", help=", ".join(ALGORITHM_NAMES))
    add("--model", metavar="FILE", help="a trained model; default: the shipped one")
    add("--allow-unknown", action="store_true", help="let the robot enter unknown cells")
    add("--no-tighten", action="store_true", help="keep the path as the search found it")
    return group


def planner_from(
    arguments: argparse.Namespace,
    world: Map,
    robot: Robot,
    costs: Costs,
    explore: bool = True,
    keep_tree: bool = False,
) -> Planner:
    return Planner(
        world,
        robot,
        arguments.guide,
        arguments.algorithm,
        objective=arguments.objective,
        model=arguments.model,
        allow_unknown=arguments.allow_unknown,
        costs=costs,
        tighten=not arguments.no_tighten,
        explore=explore,
        keep_tree=keep_tree,
    )


def robot_from(arguments: argparse.Namespace) -> Robot:
    return Robot(
        arguments.radius,
        arguments.footprint,
        arguments.motion,
        arguments.turning_radius,
        reverse_penalty=arguments.reverse_penalty,
        cusp_penalty=arguments.cusp_penalty,
    )


def optional_robot_from(arguments: argparse.Namespace) -> Robot | None:
    """Return None only if no robot option is given, so that none is silently ignored."""
    given = (arguments.radius, arguments.footprint, arguments.turning_radius, arguments.reverse_penalty)
    if all(value is None for value in (*given, arguments.cusp_penalty)) and arguments.motion == "holonomic":
        return None
    return robot_from(arguments)
