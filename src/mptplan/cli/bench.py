"""`mptplan bench`: its options, and the table of its suites."""

import argparse
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from mptplan._runtime.files import make_folder, require_writable
from mptplan.cli import bench_suites as suites
from mptplan.cli.bench_suites import PEER_WAIT, RACE_GUIDES, Report
from mptplan.cli.options import add_robot_options
from mptplan.errors import InputError, require_choice
from mptplan.space.objective import OBJECTIVES


class SuiteKind(NamedTuple):
    names: tuple[str, ...]
    summary: str
    # Refuses bad options at once, and measures only as its reports are read.
    reports: Callable[[argparse.Namespace], Iterator[Report]]
    # The options that it takes. One that only other kinds list is refused.
    options: tuple[str, ...]


MAP_OPTIONS = ("map", "resolution")
OWN_QUERY_OPTIONS = (
    *("scenario", "any_angle_scenario", "radius", "footprint"),
    *("motion", "turning_radius", "reverse_penalty", "cusp_penalty"),
)
CALL_OPTIONS = ("csv", "time_limit", "algorithm", "no_tighten")
PEER_COMMAND_OPTIONS = ("peer_command", "peer_map", "peer_wait")
RACE_OPTIONS = (
    *CALL_OPTIONS,
    *PEER_COMMAND_OPTIONS,
    *MAP_OPTIONS,
    *OWN_QUERY_OPTIONS,
    "ompl_log",
    "peer",
    "ompl_prefix",
)
OUTCOME_OPTIONS = (*CALL_OPTIONS, *PEER_COMMAND_OPTIONS, "resolution", "objective", "reference_time")
PAPER_OPTIONS = ("time_limit", "output", "full", "planner", "table", "workers", "ray")

RACE_NAMES = ("forest", "maze", "dubins", "reeds-shepp", "differential", "footprint", "buildings")
RACES = SuiteKind(RACE_NAMES, "races on generated maps", suites.races, RACE_OPTIONS)
SUITE_KINDS = (
    RACES,
    SuiteKind(("fleet",), "three vehicles on each --map", suites.fleet, (*OUTCOME_OPTIONS, "map")),
    SuiteKind(("tight",), "generated parking, aisles and corridors", suites.tight, OUTCOME_OPTIONS),
    SuiteKind(("tpcap",), "the parking competition's --cases", suites.tpcap, (*OUTCOME_OPTIONS, "cases")),
    SuiteKind(("driving",), "costmaps and replanning", suites.driving, MAP_OPTIONS),
    SuiteKind(("closed-loop",), "five robots driven between docks", suites.closed_loop, MAP_OPTIONS),
    SuiteKind(("scale",), "time and memory against map size", suites.scale, ()),
    SuiteKind(("paper",), "the paper's tables and figures", suites.paper, PAPER_OPTIONS),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "suites",
        nargs="*",
        metavar="SUITE",
        help="; ".join(f"{', '.join(kind.names)}: {kind.summary}" for kind in SUITE_KINDS)
        + " (default, without --map: forest maze)",
    )
    parser.add_argument(
        "--queries", type=int, metavar="N", help="per suite, map or kind of problem (default: 25; paper: 250)"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="(default: 0)")
    parser.add_argument("--time-limit", type=float, metavar="S", help="per call (default: 1; paper: 30)")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write the raw rows to this .csv file")
    parser.add_argument("--ompl-log", type=Path, metavar="DIR", help="write logs for Planner Arena here")
    parser.add_argument("--side", type=int, default=4000, metavar="N", help="of scale's map (default: 4000)")
    parser.add_argument(
        "--objective",
        choices=OBJECTIVES,
        help="for fleet, tight and tpcap (default: drive; with a peer: length)",
    )
    parser.add_argument(
        "--reference-time",
        type=float,
        metavar="S",
        help="for those: compare costs with the best that searches of this long find",
    )
    parser.add_argument(
        "--cases", action="append", type=Path, metavar="PATH", help="for tpcap: a case, or a folder of them"
    )

    ours = parser.add_argument_group("contenders and peers (repeat an option for several)")
    ours.add_argument(
        "--guide",
        action="append",
        metavar="NAME",
        help=f"a name, or module:attribute for your own (default: {', '.join(RACE_GUIDES)}; "
        "for fleet, tight, tpcap and --peer-command: auto)",
    )
    ours.add_argument("--algorithm", action="append", metavar="NAME", help="(default: auto)")
    ours.add_argument(
        "--model",
        action="append",
        default=[],
        metavar="FILE",
        help="a trained model, or 'shipped' (the default); several get rows of their own, "
        "beside the guides geodesic and none",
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
        "--ompl-prefix", type=Path, metavar="DIR", help="an installed OMPL (default: look for one)"
    )

    add = parser.add_argument_group("an outside planner, in place of those peers").add_argument
    add(
        "--peer-command",
        metavar="'PROGRAM ...'",
        help="a program that speaks the protocol in docs/tight-places.md",
    )
    add(
        "--peer-map",
        choices=("plain", "costmap", "inflated"),
        help="both sides plan on the map as it is, on Nav2's inflated costmap, or for a point "
        "on the grid inflated by the disc (default: plain)",
    )
    add(
        "--peer-wait",
        type=float,
        metavar="S",
        help="how long it may prepare, or overrun the time limit, before it counts as hung "
        f"(default: {PEER_WAIT:g})",
    )

    maps = parser.add_argument_group("your own maps")
    maps.add_argument("--map", action="append", default=[], type=Path, metavar="FILE", help="may be repeated")
    maps.add_argument(
        "--resolution", type=float, metavar="R", help="metres per cell, for an image, tight or tpcap"
    )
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
    paper.add_argument("--ray", metavar="ADDRESS", help="work on this Ray cluster")


def run(arguments: argparse.Namespace) -> int:
    """Return 1 if the checker found a fault in any of our answers."""
    if any(":" in guide for guide in arguments.guide or ()):
        # Unlike `python -m`, an installed command does not look for modules in the working folder.
        sys.path.append(str(Path.cwd()))
    runs = [kind.reports(own_arguments) for kind, own_arguments in _chosen_kinds(arguments)]
    if arguments.csv:
        require_writable(arguments.csv, [".csv"])
    if arguments.ompl_log:
        make_folder(arguments.ompl_log)
    has_faults = False
    for reports in runs:
        for report in reports:
            print(report.markdown, end="\n\n", flush=True)
            has_faults |= report.has_faults
    return int(has_faults)


def _chosen_kinds(arguments: argparse.Namespace) -> list[tuple[SuiteKind, argparse.Namespace]]:
    """Return the kinds of suite to run, each with its arguments. Refuse an option that none would use."""
    names = list(dict.fromkeys(arguments.suites or ([] if arguments.map else ["forest", "maze"])))
    for name in names:
        require_choice("the suite", name, [name for kind in SUITE_KINDS for name in kind.names])
    if "paper" in names and len(names) > 1:
        raise InputError("paper has its own worlds and robots; give it no other suite")
    named = [kind for kind in SUITE_KINDS if kind is not RACES and set(kind.names) & set(names)]
    # The maps are raced, unless a named suite plans on them with its own robots and queries.
    races_maps = (
        bool(arguments.map) and "paper" not in names and all("map" not in kind.options for kind in named)
    )
    chosen = [RACES] * (races_maps or not set(names).isdisjoint(RACES.names)) + named

    usable = {option for kind in chosen for option in kind.options}
    if arguments.map and not races_maps:
        usable -= {*OWN_QUERY_OPTIONS}
    defaults = argparse.ArgumentParser()
    add_arguments(defaults)
    for option in dict.fromkeys(option for kind in SUITE_KINDS for option in kind.options):
        if option not in usable and getattr(arguments, option) != defaults.get_default(option):
            users = ", ".join(
                kind.names[0] if kind is not RACES else "races"
                for kind in SUITE_KINDS
                if option in kind.options
            )
            raise InputError(
                f"--{option.replace('_', '-')} does not apply to {' or '.join(names) or 'a race'}, "
                f"only to {users}; leave it out"
            )
    if arguments.csv and sum("csv" in kind.options for kind in chosen) > 1:
        raise InputError("--csv holds the rows of one kind of suite; run these suites one at a time")

    def arguments_for(kind: SuiteKind) -> argparse.Namespace:
        own = vars(arguments) | {"suites": [name for name in names if name in kind.names]}
        # Races take a map, or a resolution, only if it is not meant for another suite.
        if kind is RACES and not races_maps and any("resolution" in other.options for other in named):
            own |= {"map": [], "resolution": None}
        return argparse.Namespace(**own)

    return [(kind, arguments_for(kind)) for kind in chosen]
