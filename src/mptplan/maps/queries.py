"""Files of planning queries: CSV tables and Moving AI scenarios."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from mptplan.errors import InputError
from mptplan.maps.grid import Map
from mptplan.maps.movingai import read_scenario
from mptplan.maps.tables import (
    HEADING_WORD,
    Row,
    column_name,
    convert_decimal_commas,
    is_number,
    read_rows,
    records_of,
)
from mptplan.maps.text import parse_number

PoseOrPoint = tuple[float, ...]
Ends = tuple[PoseOrPoint, PoseOrPoint]

_POSITIONS = ("start_x", "start_y", "goal_x", "goal_y")
_POSES = ("start_x", "start_y", "start_yaw", "goal_x", "goal_y", "goal_yaw")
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
    table, delimiter = read_rows(path, _POSITIONS)
    columns, rows = _find_columns(path, table)
    if not rows:
        raise InputError(f"{path} holds no queries; give one on each line")
    records = records_of(path, columns, rows, _POSES)
    convert_decimal_commas(records, delimiter)
    return [(_parse_pose(*record, "start"), _parse_pose(*record, "goal")) for record in records]


def _find_columns(path: Path, rows: list[Row]) -> tuple[Sequence[str], list[Row]]:
    """Return the names of the columns, and the rows of queries."""
    if not rows:
        return (), rows
    line, values = rows[0]
    place = f"{path}, line {line}"
    if not any(map(is_number, values)):
        return _parse_header(place, values), rows[1:]
    for columns in (_POSITIONS, _POSES):
        if len(values) == len(columns):
            return columns, rows
        # Some exporters end every line with a separator.
        if len(values) == len(columns) + 1 and not any(row[-1] for _, row in rows):
            return (*columns, ""), rows
    raise InputError(f"{place} has {len(values)} values, not 4 or 6; {_HEADER_ADVICE}")


def _parse_header(place: str, values: list[str]) -> list[str]:
    names = [column_name(value) for value in values]
    for name in names:
        if name in _POSES and names.count(name) > 1:
            raise InputError(f"{place} names the column {name} twice; keep one")
        # Ignoring it like any other column would plan for the wrong heading.
        if name not in _POSES and HEADING_WORD.search(name) and not {"start_yaw", "goal_yaw"} <= {*names}:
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
