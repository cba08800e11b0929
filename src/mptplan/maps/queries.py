"""Files of planning queries: CSV tables and Moving AI scenarios."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import islice
from os import PathLike
from pathlib import Path

from mptplan.errors import InputError
from mptplan.maps.grid import Map
from mptplan.maps.movingai import read_scenario
from mptplan.maps.text import parse_number, read_text

PoseOrPoint = tuple[float, ...]
Ends = tuple[PoseOrPoint, PoseOrPoint]
_Row = tuple[int, list[str]]  # A line number, and the values there.

_POSITIONS = ("start_x", "start_y", "goal_x", "goal_y")
_POSES = ("start_x", "start_y", "start_yaw", "goal_x", "goal_y", "goal_yaw")
_NUMBER_START = re.compile(r"[-+]?\.?\d")
_HEADING_NAME = re.compile("yaw|theta|heading|angle")
_DELIMITERS = ";\t,"
# Excel's way to state the delimiter.
_SEP_LINE = re.compile(r'\s*"?sep=([;,|\t])"?[;,\t ]*$', re.IGNORECASE | re.MULTILINE)
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+(e[-+]?\d+)?", re.IGNORECASE)
_THOUSANDS_COMMA = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
# How many lines are searched for the header.
_HEADER_LINES = 100
_HEADER_ADVICE = "begin the file with a header such as start_x,start_y,start_yaw,goal_x,goal_y"


def read_queries(path: str | PathLike[str], world: Map) -> list[Ends]:
    """Return the (start, goal) world poses in a Moving AI scenario (.scen) or a CSV file."""
    path = Path(path)
    return _read_cell_centres(path, world) if path.suffix.lower() == ".scen" else _read_table(path)


def _read_cell_centres(path: Path, world: Map) -> list[Ends]:
    scenario = read_scenario(path)
    if scenario.shape != world.shape:
        raise InputError(
            f"{path} is for a map of {scenario.shape[1]} x {scenario.shape[0]} cells, "
            f"not {world.shape[1]} x {world.shape[0]}; give the map that it was made for"
        )
    starts, goals = (world.to_world(cells + 0.5).tolist() for cells in (scenario.starts, scenario.goals))
    return [(tuple(start), tuple(goal)) for start, goal in zip(starts, goals, strict=True)]


def _read_table(path: Path) -> list[Ends]:
    table, delimiter = _read_rows(path)
    columns, rows = _find_columns(path, table)
    if not rows:
        raise InputError(f"{path} holds no queries; give one on each line")
    records = []
    for line, values in rows:
        place = f"{path}, line {line}"
        # A missing value, or a decimal comma, would shift the others into the wrong columns.
        if len(values) != len(columns):
            raise InputError(
                f"{place} has {len(values)} values for {len(columns)} columns; give one for each"
            )
        pairs = zip(columns, values, strict=True)
        records.append((place, {name: value for name, value in pairs if name in _POSES}))
    _convert_decimal_commas(records, delimiter)
    return [(_parse_pose(*record, "start"), _parse_pose(*record, "goal")) for record in records]


def _read_rows(path: Path) -> tuple[list[_Row], str]:
    """Return the rows that are not empty, from the header on if there is one, and their delimiter."""
    text = read_text(path, max_megabytes=100)
    lines, delimiters, skipped = io.StringIO(text).readlines(), _DELIMITERS, 0
    if stated := _SEP_LINE.match(text):
        delimiters, skipped = stated[1], stated[0].count("\n") + 1
    skipped, delimiter = _find_first_row(lines, skipped, delimiters)
    reader = csv.reader(lines[skipped:], delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(skipped + reader.line_num, [value.strip() for value in values]) for values in reader]
    except csv.Error as error:
        raise InputError(f"{path}, line {skipped + reader.line_num}: {error}; give a CSV file") from error
    return [(line, values) for line, values in rows if any(values)], delimiter


def _find_first_row(lines: list[str], skipped: int, delimiters: str) -> tuple[int, str]:
    """Return the index of the table's first line, below any title, and the delimiter that it uses."""
    for index, line in islice(enumerate(lines), skipped, _HEADER_LINES):
        splits = {mark: [value.strip(' "') for value in line.split(mark)] for mark in delimiters}
        for delimiter, values in splits.items():
            if len({_column_name(value) for value in values} & {*_POSITIONS}) > 1:
                return index, delimiter
        # A query is never skipped as part of a title.
        if any(sum(map(_is_number, values)) >= len(_POSITIONS) for values in splits.values()):
            break
    first = next((line for line in lines[skipped:] if line.strip()), "")
    # A comma may be a decimal mark, so the other delimiters come first. A tab after a comma is padding.
    first = first.strip().replace(",\t", ",")
    return skipped, next((mark for mark in delimiters if mark in first), delimiters[-1])


def _is_number(value: str) -> bool:
    return _NUMBER_START.match(value) is not None


def _column_name(value: str) -> str:
    return re.sub(r"\W+", "_", value.lower()).strip("_")


def _convert_decimal_commas(records: list[tuple[str, dict[str, str]]], delimiter: str) -> None:
    """Turn decimal commas into points, or refuse the file if a mark might separate thousands."""
    commas = [
        (place, fields, name)
        for place, fields in records
        for name, value in fields.items()
        if _DECIMAL_COMMA.fullmatch(value)
    ]
    if not commas:
        return
    place, fields, name = commas[0]
    found = f"{place}: {name} is {fields[name]!r}"
    if point := next((value for _, row in records for value in row.values() if "." in value), None):
        raise InputError(f"{found}, but the file also has {point!r}; use one decimal mark, and no other mark")
    # Spreadsheets use semicolons where the comma is the decimal mark.
    if delimiter != ";" and all(_THOUSANDS_COMMA.fullmatch(row[name]) for _, row, name in commas):
        raise InputError(f"{found}, whose comma may separate thousands; write numbers like 1234.5")
    for _, fields, name in commas:
        fields[name] = fields[name].replace(",", ".")


def _find_columns(path: Path, rows: list[_Row]) -> tuple[Sequence[str], list[_Row]]:
    """Return the names of the columns, and the rows of queries."""
    if not rows:
        return (), rows
    line, values = rows[0]
    place = f"{path}, line {line}"
    if not any(map(_is_number, values)):
        return _parse_header(place, values), rows[1:]
    for columns in (_POSITIONS, _POSES):
        if len(values) == len(columns):
            return columns, rows
        # Some exporters end every line with a separator.
        if len(values) == len(columns) + 1 and not any(row[-1] for _, row in rows):
            return (*columns, ""), rows
    raise InputError(f"{place} has {len(values)} values, not 4 or 6; {_HEADER_ADVICE}")


def _parse_header(place: str, values: list[str]) -> list[str]:
    names = [_column_name(value) for value in values]
    for name in names:
        if name in _POSES and names.count(name) > 1:
            raise InputError(f"{place} names the column {name} twice; keep one")
        # Ignoring it like any other column would plan for the wrong heading.
        if name not in _POSES and _HEADING_NAME.search(name) and not {"start_yaw", "goal_yaw"} <= {*names}:
            raise InputError(
                f"{place} names a column {name}; give headings in radians, as start_yaw and goal_yaw"
            )
    if missing := [name for name in _POSITIONS if name not in names]:
        raise InputError(f"{place} names no column {', '.join(missing)}; {_HEADER_ADVICE}")
    return names


def _parse_pose(place: str, fields: dict[str, str], end: str) -> PoseOrPoint:
    names = [f"{end}_x", f"{end}_y"]
    if fields.get(f"{end}_yaw"):
        names.append(f"{end}_yaw")
    return tuple(parse_number(f"{place}: {name}", fields[name]) for name in names)
