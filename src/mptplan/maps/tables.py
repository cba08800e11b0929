"""Reading CSV tables as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Collection
from itertools import islice
from pathlib import Path

from mptplan.errors import InputError
from mptplan.maps.text import read_text

# A line number, and the values there.
Row = tuple[int, list[str]]
# Where a row is, and its values by the names of their columns.
Record = tuple[str, dict[str, str]]

HEADING_WORD = re.compile("yaw|theta|heading|angle")
NUMBER_BEGINNING = re.compile(r"[-+]?\.?\d")
TABLE_DELIMITERS = ";\t,"
# Excel's way to state the delimiter.
STATED_DELIMITER = re.compile(r'\s*"?sep=([;,|\t])"?[;,\t ]*$', re.IGNORECASE | re.MULTILINE)
COMMA_AS_POINT = re.compile(r"[-+]?\d*,\d+(e[-+]?\d+)?", re.IGNORECASE)
COMMA_AS_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
# How many lines are searched for the header.
TITLE_LINES = 100


def records_of(
    path: Path, columns: Collection[str], rows: list[Row], wanted: Collection[str]
) -> list[Record]:
    """Return the wanted values of each row, which must have one for each column."""
    records = []
    for line, values in rows:
        place = f"{path}, line {line}"
        # A missing value, or a decimal comma, would shift the others into the wrong columns.
        if len(values) != len(columns):
            raise InputError(
                f"{place} has {len(values)} values for {len(columns)} columns; give one for each"
            )
        pairs = zip(columns, values, strict=True)
        records.append((place, {name: value for name, value in pairs if name in wanted}))
    return records


def read_rows(path: Path, required: Collection[str]) -> tuple[list[Row], str]:
    """Return the rows that are not empty, from the header on if there is one, and their delimiter.

    `required` names the columns of numbers that every row has.
    """
    text = read_text(path, max_megabytes=100)
    lines, delimiters, skipped = io.StringIO(text).readlines(), TABLE_DELIMITERS, 0
    if stated := STATED_DELIMITER.match(text):
        delimiters, skipped = stated[1], stated[0].count("\n") + 1
    skipped, delimiter = _find_first_row(lines, skipped, delimiters, required)
    reader = csv.reader(lines[skipped:], delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(skipped + reader.line_num, [value.strip() for value in values]) for values in reader]
    except csv.Error as error:
        raise InputError(f"{path}, line {skipped + reader.line_num}: {error}; give a CSV file") from error
    return [(line, values) for line, values in rows if any(values)], delimiter


def _find_first_row(
    lines: list[str], skipped: int, delimiters: str, required: Collection[str]
) -> tuple[int, str]:
    """Return the index of the table's first line, below any title, and the delimiter that it uses."""
    for index, line in islice(enumerate(lines), skipped, TITLE_LINES):
        splits = {mark: [value.strip(' "') for value in line.split(mark)] for mark in delimiters}
        for delimiter, values in splits.items():
            if len({column_name(value) for value in values} & {*required}) > 1:
                return index, delimiter
        # A row of data is never skipped as part of a title.
        if any(sum(map(is_number, values)) >= len(required) for values in splits.values()):
            break
    first = next((line for line in lines[skipped:] if line.strip()), "")
    # A comma may be a decimal mark, so the other delimiters come first. A tab after a comma is padding.
    first = first.strip().replace(",\t", ",")
    return skipped, next((mark for mark in delimiters if mark in first), delimiters[-1])


def is_number(value: str) -> bool:
    return NUMBER_BEGINNING.match(value) is not None


def column_name(value: str) -> str:
    return re.sub(r"\W+", "_", value.lower()).strip("_")


def convert_decimal_commas(records: list[Record], delimiter: str) -> None:
    """Turn decimal commas into points, or refuse the file if a mark might separate thousands."""
    commas = [
        (place, fields, name)
        for place, fields in records
        for name, value in fields.items()
        if COMMA_AS_POINT.fullmatch(value)
    ]
    if not commas:
        return
    place, fields, name = commas[0]
    found = f"{place}: {name} is {fields[name]!r}"
    if point := next((value for _, row in records for value in row.values() if "." in value), None):
        raise InputError(f"{found}, but the file also has {point!r}; use one decimal mark, and no other mark")
    # Spreadsheets use semicolons where the comma is the decimal mark.
    if delimiter != ";" and all(COMMA_AS_THOUSANDS.fullmatch(row[name]) for _, row, name in commas):
        raise InputError(f"{found}, whose comma may separate thousands; write numbers like 1234.5")
    for _, fields, name in commas:
        fields[name] = fields[name].replace(",", ".")
