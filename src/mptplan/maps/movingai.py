"""The map and scenario files of the Moving AI benchmarks."""

import re
import reprlib
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mptplan.errors import InputError
from mptplan.maps.grid import Map, require_size
from mptplan.maps.text import parse_number, read_text

_HEADER = re.compile(r"\s*type\s+\w+\s+height\s+(\d{1,18})\s+width\s+(\d{1,18})\s+map\s", re.IGNORECASE)
_LETTER_IS_BLOCKED = bytes(letter not in b".GS" for letter in range(256))
_SCENARIO_NUMBERS = ("map width", "map height", "start x", "start y", "goal x", "goal y", "optimal length")


@dataclass(frozen=True, eq=False)
class Scenario:
    """The queries of a .scen file.

    Attributes:
        shape: The rows and columns of the map that they were made for.
        starts: (n, 2) cell coordinates: x is the column and y the row.
        goals: The same for the goals.
        lengths: (n,) reference lengths, in cells.
    """

    shape: tuple[int, int]
    starts: NDArray[np.float64]
    goals: NDArray[np.float64]
    lengths: NDArray[np.float64]


def read_map(path: Path, resolution: float) -> Map:
    """Read a .map file. Its first row of letters is row 0."""
    text = read_text(path, max_megabytes=160)
    header = _HEADER.match(text)
    if header is None:
        raise InputError(
            f"{path} lacks a Moving AI header; "
            "begin it with the lines `type octile`, `height H`, `width W`, `map`"
        )
    height, width = map(int, header.groups())
    require_size(str(path), height, width)
    rows = text[header.end() :].split(maxsplit=height)
    for number, row in enumerate(rows[:height], start=1):
        if len(row) != width:
            raise InputError(
                f"{path}: row {number} has {len(row)} letters, but the width is {width}; correct one of them"
            )
    if len(rows) != height:
        found = len(rows) if len(rows) < height else f"over {height}"
        raise InputError(f"{path} has {found} rows, but the height is {height}; correct one of them")
    flags = "".join(rows).encode("ascii", "replace").translate(_LETTER_IS_BLOCKED)
    return Map.from_array(np.frombuffer(flags, np.bool_).reshape(height, width), resolution)


def read_scenario(path: str | PathLike[str]) -> Scenario:
    """Read a .scen file whose queries are all for maps of one size."""
    text = read_text(Path(path), max_megabytes=100)
    lines = [(number, line) for number, line in enumerate(text.split("\n"), start=1) if line.strip()]
    if len(lines) < 2 or not lines[0][1].lstrip().lower().startswith("version"):
        raise InputError(
            f"{path} is not a Moving AI scenario; give the line `version 1`, then one query a line"
        )
    table = np.array([_parse_query(f"{path}, line {number}", line) for number, line in lines[1:]])
    if (table[:, :2] != table[0, :2]).any():
        raise InputError(f"{path} has queries for maps of several sizes; give one file for each map")
    return Scenario((int(table[0, 1]), int(table[0, 0])), table[:, 2:4], table[:, 4:6], table[:, 6])


def _parse_query(place: str, line: str) -> list[float]:
    # Counting from the end allows spaces in the map's name.
    fields = line.split()
    if len(fields) < 2 + len(_SCENARIO_NUMBERS):
        raise InputError(
            f"{place} is {reprlib.repr(line)}; give nine fields apart by tabs: "
            f"bucket, map, {', '.join(_SCENARIO_NUMBERS)}"
        )
    return [
        parse_number(f"{place}: {name}", text)
        for name, text in zip(_SCENARIO_NUMBERS, fields[-len(_SCENARIO_NUMBERS) :], strict=True)
    ]
