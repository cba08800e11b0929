"""`mptplan plan`: one query, or a file of them."""

import argparse
import logging
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mptplan import output
from mptplan._runtime.files import require_writable
from mptplan._runtime.threads import interruptibly
from mptplan.cli import report, speeds
from mptplan.cli.costs import add_cost_options, costs_from, is_polygon, load_mask
from mptplan.cli.options import (
    add_map_options,
    add_planner_options,
    add_robot_options,
    optional_robot_from,
    planner_from,
)
from mptplan.costs import Costs
from mptplan.errors import InputError, require_number
from mptplan.maps import load_map, load_tpcap
from mptplan.maps.loading import map_files
from mptplan.maps.queries import read_queries
from mptplan.pipeline.approach import Approach
from mptplan.planner import Planner
from mptplan.result import Result
from mptplan.robot import Robot
from mptplan.status import Status
from mptplan.trajectory.limits import DEFAULT_DT

logger = logging.getLogger("mptplan")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_map_options(parser)
    add = parser.add_argument_group("query, in the map's metres and radians").add_argument
    add("--start", type=_pose, metavar="X,Y[,YAW]")
    add("--goal", type=_pose, metavar="X,Y[,YAW]", help="without a yaw, any heading will do")
    add("--tolerance", type=float, default=0.0, metavar="M", help="how far off the goal the path may end")
    add("--yaw-tolerance", type=float, default=0.0, metavar="A", help="and how far off its heading")
    add(
        "--via",
        type=_pose,
        action="append",
        default=[],
        metavar="X,Y[,YAW]",
        help="a stop on the way; may be repeated",
    )
    add(
        "--escape",
        type=float,
        default=0.0,
        metavar="M",
        help="how far to drive out of an obstacle at the start",
    )
    add(
        "--approach",
        type=_approach,
        default=0.0,
        metavar="[M,]M",
        help="metres to drive straight [from the start, and] to the goal; negative is backwards",
    )
    add("--queries", metavar="FILE", help="plan each query of a CSV file or a Moving AI scenario")
    add("--threads", type=int, metavar="N", help="for --queries; default: all cores")
    add_robot_options(parser, required=False)

    add = add_planner_options(parser).add_argument
    add("--max-time", type=float, default=5.0, metavar="S", help="a ceiling for each query; default: 5")
    add("--target-length", type=float, metavar="M", help="work until the path is this short")
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    add("--no-explore", action="store_true", help="keep the path inside the guide's region")

    add_cost_options(parser)
    speeds.add_speed_options(parser)

    add = parser.add_argument_group("output").add_argument
    add(
        "--corner-radius",
        type=float,
        default=0.0,
        metavar="R",
        help="round corners with arcs of up to this radius",
    )
    add(
        "--output",
        metavar="FILE",
        help="write evenly spaced poses, or the trajectory, to a .csv or .json file",
    )
    add("--json", action="store_true", help="print one JSON object for each query")
    add("--step", type=float, metavar="M", help="the most metres between its poses; default: one cell")
    add("--plot", metavar="FILE", help="draw the result to a .png, .jpg, .svg or .pdf file")


def run(arguments: argparse.Namespace) -> int:
    robot, limits = _robot_and_ends(arguments), speeds.limits_from(arguments)
    _check(arguments)
    world = interruptibly(lambda: load_map(arguments.map, arguments.resolution))
    queries = None if arguments.queries is None else read_queries(arguments.queries, world)
    planner = planner_from(
        arguments,
        world,
        robot,
        _costs(arguments),
        explore=not arguments.no_explore,
        keep_tree=arguments.plot is not None,
    )
    _spare_the_maps(arguments)
    options = _plan_options(arguments)
    if queries is None:
        results = [planner.plan(arguments.start, arguments.goal, **options)]
    else:
        results = planner.plan_many(queries, arguments.threads, progress=True, **options)
        logger.info("%s", report.tally(results))

    def trajectory_of(result: Result) -> NDArray[np.float64] | None:
        if limits is None:
            return None
        return interruptibly(lambda: result.trajectory(limits, arguments.dt or DEFAULT_DT))

    step, trajectory = (
        arguments.step or world.resolution,
        trajectory_of(results[0]) if queries is None else None,
    )
    if arguments.output is not None:
        rows = results[0].samples(step) if trajectory is None else trajectory
        output.save_outcome(arguments.output, results[0], rows, is_timed=trajectory is not None)
    if arguments.plot is not None:
        _plot(arguments, planner, results[0], trajectory)
    if arguments.json:
        for result in results:
            print(report.as_json(result, step, trajectory if queries is None else trajectory_of(result)))
    elif queries is None:
        print(report.as_text(results[0], world, trajectory))
    else:
        print(report.as_csv(queries, results))
    return int(any(result.status is not Status.SOLVED for result in results))


def _robot_and_ends(arguments: argparse.Namespace) -> Robot:
    """Return the robot. A TPCAP case supplies whichever of it, the start and the goal are not given."""
    robot = optional_robot_from(arguments)
    if Path(arguments.map).suffix.lower() == ".csv":
        case = load_tpcap(arguments.map)
        if arguments.queries is None:
            arguments.start, arguments.goal = arguments.start or case.start, arguments.goal or case.goal
        return robot or case.robot
    if robot is None:
        raise InputError("one of the arguments --radius --footprint is required; see 'mptplan plan --help'")
    return robot


def _pose(text: str) -> tuple[float, ...]:
    try:
        pose = tuple(map(float, text.split(",")))
    except ValueError:
        pose = ()
    if len(pose) not in (2, 3):
        raise argparse.ArgumentTypeError(f"{text!r} is not a pose; give X,Y or X,Y,YAW, such as -1.5,2")
    return pose


def _approach(text: str) -> Approach:
    try:
        *leave, arrive = map(float, text.split(",", 1))
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not an approach; give M or M,M, such as -1,1.5"
        ) from None
    return (leave[0], arrive) if leave else arrive


def _check(arguments: argparse.Namespace) -> None:
    """Refuse what can be refused before the map is read and the planner compiled."""
    if arguments.queries is None:
        if arguments.start is None or arguments.goal is None:
            raise InputError("there is no query; give both --start and --goal, or --queries FILE")
    elif arguments.start or arguments.goal or arguments.plot or arguments.output:
        raise InputError(
            "--start, --goal, --plot and --output are for one query; leave them out, or leave out --queries"
        )
    if arguments.step is not None:
        require_number("--step", arguments.step, positive=True)
    if arguments.output is not None:
        require_writable(arguments.output, output.SUFFIXES)
    if arguments.plot is not None:
        from mptplan.plot import require_plot_file

        require_plot_file(arguments.plot)


def _spare_the_maps(arguments: argparse.Namespace) -> None:
    """A map's image often has the very name that its plot would be given."""
    if not (arguments.plot and Path(arguments.plot).exists()):
        return
    sources = [
        file
        for name in (arguments.map, arguments.speed_mask, *arguments.keep_out)
        if name is not None and not is_polygon(name)
        for file in map_files(Path(name))
    ]
    if any(map(Path(arguments.plot).samefile, sources)):
        raise InputError(f"--plot would replace {arguments.plot}, which holds a map; choose another name")


def _costs(arguments: argparse.Namespace) -> Costs:
    mask = None if arguments.speed_mask is None else load_mask(arguments.speed_mask, arguments.resolution)
    return costs_from(arguments, speeds.speed_mask_from(arguments, mask))


def _plan_options(arguments: argparse.Namespace) -> dict[str, Any]:
    names = (
        "max_time",
        "target_length",
        "seed",
        "tolerance",
        "yaw_tolerance",
        "via",
        "escape",
        "corner_radius",
        "approach",
    )
    return {name: getattr(arguments, name) for name in names}


def _plot(
    arguments: argparse.Namespace, planner: Planner, result: Result, trajectory: NDArray[np.float64] | None
) -> None:
    from mptplan.plot import save_plot

    title = f"{Path(arguments.map).name}: {planner.robot.motion} robot"
    title += "" if result.guide == "none" else f", guide {result.guide}"
    ends = arguments.start, arguments.goal
    save_plot(
        arguments.plot, planner.world, planner.robot, result, titles=[title], ends=ends, trajectory=trajectory
    )
    logger.info("Saved %s", arguments.plot)
