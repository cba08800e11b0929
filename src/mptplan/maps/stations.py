"""Files of named stations: CSV tables with a name, a position and perhaps a heading on each line."""

from os import PathLike
from pathlib import Path

from mptplan.errors import InputError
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

STATION_COLUMNS = ("name", "x", "y", "yaw")
# Other headings of the column of names, of which the first that is present counts.
STATION_NAME_COLUMNS = ("name", "station", "station_name", "label", "id")
STATION_ADVICE = "begin the file with the header name,x,y,yaw"


def read_stations(path: str | PathLike[str], needs_yaw: bool = False) -> dict[str, tuple[float, ...]]:
    """Return each station's (x, y) or (x, y, yaw) by its name, in the file's order."""
    path = Path(path)
    table, delimiter = read_rows(path, ("x", "y"))
    columns, rows = _find_columns(path, table) if table else ([], [])
    if not rows:
        raise InputError(f"{path} holds no stations; give one on each line")
    names = [fields["name"] for _, fields in records_of(path, columns, rows, ("name",))]
    records = records_of(path, columns, rows, STATION_COLUMNS[1:])
    convert_decimal_commas(records, delimiter)
    stations: dict[str, tuple[float, ...]] = {}
    for name, (place, fields) in zip(names, records, strict=True):
        if not name or name in stations:
            fault = f"a second station called {name!r}" if name else "a station without a name"
            raise InputError(f"{place} has {fault}; give each a name of its own")
        if needs_yaw and not fields.get("yaw"):
            raise InputError(f"{place} has no yaw, and this robot has a heading; give one in radians")
        axes = ("x", "y", "yaw") if fields.get("yaw") else ("x", "y")
        stations[name] = tuple(parse_number(f"{place}: {axis}", fields[axis]) for axis in axes)
    return stations


def _find_columns(path: Path, rows: list[Row]) -> tuple[list[str], list[Row]]:
    """Return the names of the columns, and the rows of stations."""
    line, values = rows[0]
    place, names = f"{path}, line {line}", [column_name(value) for value in values]
    if sum(map(is_number, values)) >= 2:
        # Without a header, 1,2,3 might be a station called 1, or a pose that has no name.
        if is_number(values[0]) or not 3 <= len(values) <= 4:
            raise InputError(f"{place} is neither a header nor a name and a pose; {STATION_ADVICE}")
        return list(STATION_COLUMNS[: len(values)]), rows
    if heading := next((name for name in STATION_NAME_COLUMNS if name in names), None):
        names = ["name" if name == heading else name for name in names]
    if missing := [name for name in STATION_COLUMNS[:3] if name not in names]:
        raise InputError(f"{place} names no column {', '.join(missing)}; {STATION_ADVICE}")
    for name in names:
        if name in STATION_COLUMNS and names.count(name) > 1:
            raise InputError(f"{place} names the column {name} twice; keep one")
        # Ignoring it like any other column would plan for the wrong heading.
        if "yaw" not in names and HEADING_WORD.search(name):
            raise InputError(f"{place} names a column {name}; give headings in radians, as yaw")
    return names, rows[1:]
