"""`mptplan table`: the cost of driving between each two of some named stations."""

import argparse
import csv
import io
import logging
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.files import replacing, require_writable
from mptplan._runtime.threads import interruptibly
from mptplan.cli.costs import add_cost_options, costs_from
from mptplan.cli.options import (
    add_map_options,
    add_planner_options,
    add_robot_options,
    planner_from,
    robot_from,
)
from mptplan.errors import InputError
from mptplan.maps import load_map
from mptplan.maps.stations import read_stations
from mptplan.planner import Planner

# What a spreadsheet would run as a formula, or turn into another number or a date, such as 007, 3-4 or MAR1.
NOT_KEPT_AS_TEXT = re.compile(
    r"[-=+@'].*|(?![1-9]\d{0,10}$|0$)[.(]?\d[\d\s.,:/%e+)-]*"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)[ /-]?\d+|true|false",
    re.IGNORECASE | re.DOTALL,
)
# The most stations that a warning names.
NAMED_STATIONS = 5

logger = logging.getLogger("mptplan")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_map_options(parser)
    add = parser.add_argument
    add("stations", metavar="STATIONS", help="a CSV file with the columns name, x, y and perhaps yaw")
    add("--goals", metavar="FILE", help="other stations for the table's columns; default: the same")
    add("--output", metavar="FILE", help="a .csv file; default: standard output")
    add("--threads", type=int, metavar="N", help="default: all cores")
    add_robot_options(parser)
    add_planner_options(parser)
    add_cost_options(parser)


def run(arguments: argparse.Namespace) -> int:
    robot = robot_from(arguments)
    starts = read_stations(arguments.stations, robot.has_heading)
    goals = starts if arguments.goals is None else read_stations(arguments.goals)
    if arguments.output is not None:
        _check_output(Path(arguments.output), filter(None, (arguments.stations, arguments.goals)))
    world = interruptibly(lambda: load_map(arguments.map, arguments.resolution))
    planner = planner_from(arguments, world, robot, costs_from(arguments))
    columns = None if goals is starts else goals.values()
    table = planner.cost_table(starts.values(), columns, arguments.threads, progress=True)
    if arguments.output is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        _write(sys.stdout, starts, goals, table)
    else:
        # Without the byte order mark, Excel would read the names in its own code page.
        encoding = "utf-8" if "".join([*starts, *goals]).isascii() else "utf-8-sig"
        with replacing(arguments.output) as draft, draft.open("w", newline="", encoding=encoding) as file:
            _write(file, starts, goals, table)
    if missing := np.count_nonzero(np.isinf(table)):
        logger.warning(
            "No path was found for %d of %d pairs.%s", missing, table.size, _blame(planner, starts, goals)
        )
    return int(missing > 0)


def _check_output(output: Path, inputs: Iterable[str]) -> None:
    require_writable(output, (".csv",))
    if output.exists() and any(map(output.samefile, inputs)):
        raise InputError(f"--output would replace {output}, which holds the stations; choose another name")


def _write(file: TextIO, starts: Iterable[str], goals: Iterable[str], table: NDArray[np.float64]) -> None:
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(["from", *map(_as_text, goals)])
    for name, costs in zip(starts, table, strict=True):
        writer.writerow([_as_text(name), *costs.round(4).tolist()])


def _as_text(name: str) -> str:
    return f"'{name}" if NOT_KEPT_AS_TEXT.fullmatch(name) else name


def _blame(planner: Planner, *groups: dict[str, tuple[float, ...]]) -> str:
    """Name the stations at which the robot cannot stand."""
    blocked = dict.fromkeys(
        name
        for stations in groups
        for name, pose in stations.items()
        if (len(pose) == 3 or planner.robot.footprint is None) and len(planner.blocked_poses([pose]))
    )
    named = ", ".join(map(repr, list(blocked)[:NAMED_STATIONS]))
    more = f" and {len(blocked) - NAMED_STATIONS} more" if len(blocked) > NAMED_STATIONS else ""
    return f" The robot is blocked, or off the map, at {named}{more}." if blocked else ""
