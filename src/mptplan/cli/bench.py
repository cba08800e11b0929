"""`mptplan bench`: race the planner against its peers on any maps, or reproduce the paper."""

from __future__ import annotations

import argparse
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mptplan._runtime.files import make_folder, require_writable
from mptplan.cli.options import add_robot_options, optional_robot_from, robot_from
from mptplan.errors import InputError, require_choice, require_count, require_number
from mptplan.maps import load_map

if TYPE_CHECKING:
    from mptplan.bench.race import Rules
    from mptplan.bench.suites import Suite

GUIDES = ("mpt", "geodesic", "none", "auto")
SCALE_SIDES = range(1000, 10_001)
PAPER_OPTIONS = ("output", "full", "planner", "table", "workers", "ray")
RACE_OPTIONS = ("csv", "ompl_log", "algorithm", "no_tighten", "peer", "ompl_prefix")
OWN_QUERY_OPTIONS = (
    *("scenario", "any_angle_scenario", "radius", "footprint"),
    *("turning_radius", "reverse_penalty", "cusp_penalty"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "suites",
        nargs="*",
        metavar="SUITE",
        help="forest, maze, dubins, reeds-shepp, differential, footprint, buildings; driving for costmaps "
        "and replanning; scale for time and memory against map size; paper for the paper's tables and "
        "figures (default, without --map: forest maze)",
    )
    parser.add_argument("--queries", type=int, metavar="N", help="per suite or map (default: 25; paper: 250)")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="(default: 0)")
    parser.add_argument("--time-limit", type=float, metavar="S", help="per call (default: 1; paper: 30)")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write the raw rows to this .csv file")
    parser.add_argument("--ompl-log", type=Path, metavar="DIR", help="write logs for Planner Arena here")
    parser.add_argument("--side", type=int, default=4000, metavar="N", help="of scale's map (default: 4000)")

    ours = parser.add_argument_group("contenders and peers (repeat an option for several)")
    ours.add_argument(
        "--guide",
        action="append",
        metavar="NAME",
        help=f"a name, or module:attribute for your own (default: {', '.join(GUIDES)})",
    )
    ours.add_argument("--algorithm", action="append", metavar="NAME", help="(default: auto)")
    ours.add_argument(
        "--model",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="a trained model (default: the shipped one); paper adds rows for each",
    )
    ours.add_argument("--no-tighten", action="store_true", help="keep our paths as they are found")
    ours.add_argument(
        "--peer",
        action="append",
        metavar="NAME",
        help="rrtstar, informed-rrtstar, bitstar, rrtconnect, pyastar2d or none (default: all)",
    )
    ours.add_argument("--no-ompl", action="store_true", help="use OMPL neither as a peer nor as a reference")
    ours.add_argument(
        "--ompl-prefix", type=Path, metavar="DIR", help="an installed OMPL (default: fetch one)"
    )

    maps = parser.add_argument_group("your own maps")
    maps.add_argument("--map", action="append", default=[], type=Path, metavar="FILE", help="may be repeated")
    maps.add_argument("--resolution", type=float, metavar="R", help="metres per cell, for an image")
    scenario = maps.add_mutually_exclusive_group()
    scenario.add_argument("--scenario", type=Path, metavar="FILE", help="Moving AI queries and lengths")
    scenario.add_argument("--any-angle-scenario", type=Path, metavar="FILE", help="the same, between corners")
    add_robot_options(parser, required=False)

    paper = parser.add_argument_group("paper (a killed run goes on where it stopped)")
    paper.add_argument("--output", type=Path, metavar="DIR", help="(default: paper-report)")
    paper.add_argument("--full", action="store_true", help="the paper's 2,500 queries")
    paper.add_argument("--planner", action="append", metavar="NAME", help="only this one, such as 'MPT-RRT*'")
    paper.add_argument("--table", action="append", metavar="NAME", help="only forest, maze, sizes or cars")
    paper.add_argument("--workers", type=int, metavar="N", help="processes (default: one for each core)")
    paper.add_argument("--ray", metavar="HOST:PORT", help="work on this Ray cluster")


def run(arguments: argparse.Namespace) -> int:
    """Return 1 if the checker found a fault in any of our paths."""
    if any(":" in guide for guide in arguments.guide or ()):
        # Unlike `python -m`, an installed command does not look for modules in the working folder.
        sys.path.append(str(Path.cwd()))
    return int(_paper(arguments) if "paper" in arguments.suites else _suites(arguments))


def _refuse(arguments: argparse.Namespace, options: tuple[str, ...], reason: str) -> None:
    for option in options:
        if getattr(arguments, option):
            raise InputError(f"--{option.replace('_', '-')} {reason}; leave it out")


def _given(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the limits that the user set. Their defaults depend on the kind of run."""
    limits: dict[str, Any] = {"seed": require_count("--seed", arguments.seed)}
    if arguments.queries is not None:
        limits["queries"] = require_count("--queries", arguments.queries, least=1)
    if arguments.time_limit is not None:
        limits["time_limit"] = require_number("--time-limit", arguments.time_limit, positive=True)
    return limits


def _paper(arguments: argparse.Namespace) -> bool:
    from mptplan.bench.paper import FULL_QUERIES, reproduce

    if len(arguments.suites) > 1 or arguments.motion != "holonomic":
        raise InputError("paper has its own worlds and robots; give it no other suite and no --motion")
    _refuse(arguments, (*RACE_OPTIONS, *OWN_QUERY_OPTIONS, "map", "resolution"), "does not apply to paper")
    if arguments.full:
        _refuse(arguments, ("queries",), "contradicts --full")
        arguments.queries = FULL_QUERIES
    report = reproduce(
        arguments.output or "paper-report",
        models=arguments.model,
        guides=arguments.guide or (),
        planners=arguments.planner,
        tables=arguments.table,
        workers=arguments.workers,
        cluster=arguments.ray,
        **_given(arguments),
    )
    print(report.markdown)
    return any(trial.faults for trial in report.trials)


def _suites(arguments: argparse.Namespace) -> bool:
    from mptplan.bench.suites import GENERATED, generated_suite

    _refuse(arguments, PAPER_OPTIONS, "applies only to 'mptplan bench paper'")
    rules = _rules(arguments)
    names = list(dict.fromkeys(arguments.suites or ([] if arguments.map else ["forest", "maze"])))
    for name in names:
        require_choice("the suite", name, [*GENERATED, "scale", "driving", "paper"])
    if arguments.side not in SCALE_SIDES:
        raise InputError(f"--side is {arguments.side}; give {SCALE_SIDES[0]} to {SCALE_SIDES[-1]} cells")
    generated = [generated_suite(name, rules.seed) for name in names if name in GENERATED]
    own = [] if "driving" in names else _own_suites(arguments)
    if "driving" in names:
        _refuse(
            arguments, OWN_QUERY_OPTIONS, "does not apply to driving, which has its own robot and queries"
        )
    if not (generated or own):
        _refuse(arguments, (*RACE_OPTIONS, "time_limit"), "applies only to races")
    if "scale" in names and any(":" in guide for guide in arguments.guide or ()):
        raise InputError("scale times the plan command, which takes only built-in guides; leave out your own")
    if arguments.csv:
        require_writable(arguments.csv, [".csv"])
    if arguments.ompl_log:
        make_folder(arguments.ompl_log)
    is_faulty = _race(generated, own, rules, arguments)
    if "driving" in names:
        from mptplan.bench.driving import driving_report

        maps = {str(path): load_map(path, arguments.resolution) for path in arguments.map}
        report, has_faults = driving_report(maps, rules.queries, rules.seed)
        print(report, end="\n\n", flush=True)
        is_faulty |= has_faults
    if "scale" in names:
        from mptplan.bench.scale import scale_report

        for guide in arguments.guide or ["mpt"]:
            print(scale_report(arguments.side, guide, rules.model, rules.seed), end="\n\n", flush=True)
    return is_faulty


def _rules(arguments: argparse.Namespace) -> Rules:
    from mptplan.bench.peers import GRID_PEER, OMPL_PLANNERS
    from mptplan.bench.race import Rules

    if len(arguments.model) > 1:
        raise InputError("a race takes one --model; compare several with 'mptplan bench paper'")
    peers = [*OMPL_PLANNERS, GRID_PEER]
    chosen = [require_choice("--peer", peer, [*peers, "none"]) for peer in arguments.peer or peers]
    if arguments.no_ompl and set(arguments.peer or ()) & set(OMPL_PLANNERS):
        raise InputError("--no-ompl contradicts a --peer of OMPL's; leave one out")
    return Rules(
        guides=list(dict.fromkeys(arguments.guide or GUIDES)),
        algorithms=list(dict.fromkeys(arguments.algorithm or ["auto"])),
        peers=[peer for peer in peers if peer in chosen],
        model=next(iter(arguments.model), None),
        tighten=not arguments.no_tighten,
        **_given(arguments),
    )


def _own_suites(arguments: argparse.Namespace) -> list[Suite]:
    from mptplan.bench.suites import map_suite, scenario_suite

    if arguments.reverse_penalty or arguments.cusp_penalty:
        raise InputError("the benchmark compares plain lengths; leave out the penalties")
    has_robot = optional_robot_from(arguments) is not None or arguments.resolution is not None
    if scenario := arguments.scenario or arguments.any_angle_scenario:
        if len(arguments.map) != 1 or has_robot:
            raise InputError(
                f"{scenario} holds lengths for a point on one map; give one --map, and no robot or resolution"
            )
        return [scenario_suite(arguments.map[0], scenario, arguments.seed, any_angle=not arguments.scenario)]
    if not arguments.map:
        if has_robot:
            raise InputError(
                "each suite has its own robot and resolution; add --map, or leave those options out"
            )
        return []
    robot = robot_from(arguments)
    return [
        map_suite(path, robot, arguments.seed, arguments.resolution) for path in dict.fromkeys(arguments.map)
    ]


def _race(generated: list[Suite], own: list[Suite], rules: Rules, arguments: argparse.Namespace) -> bool:
    from mptplan.bench.ompl_build import peer_program
    from mptplan.bench.ompl_log import write_ompl_logs
    from mptplan.bench.peers import running_ompl
    from mptplan.bench.race import needs_ompl, run_suite
    from mptplan.bench.report import pooled_reports, suite_report
    from mptplan.bench.trials import Trial, write_csv

    suites = generated + own
    trials: list[Trial] = []
    uses_ompl = not arguments.no_ompl and any(needs_ompl(suite.robot, rules) for suite in suites)
    with (
        running_ompl(peer_program(arguments.ompl_prefix), rules.seed) if uses_ompl else nullcontext() as ompl
    ):
        for suite in suites:
            rows = run_suite(suite, rules, ompl)
            print(suite_report(suite.name, rows), end="\n\n", flush=True)
            trials += rows
            # Written after each suite, so that an interrupted run keeps what it measured.
            if arguments.csv:
                write_csv(arguments.csv, trials)
            if arguments.ompl_log:
                write_ompl_logs(arguments.ompl_log, trials, rules.seed, rules.time_limit)
    names = {suite.name for suite in own}
    for report in pooled_reports([trial for trial in trials if trial.suite in names]):
        print(report, end="\n\n")
    return any(trial.faults for trial in trials)
