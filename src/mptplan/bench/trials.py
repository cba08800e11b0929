"""The benchmark's raw rows: one for each planner on each query."""

import csv
import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from mptplan.files import replacing


class Trial(NamedTuple):
    """Poses are in the world frame and lengths in metres. What does not apply is NaN or empty."""

    suite: str
    cells: int
    query: int
    start_x: float
    start_y: float
    start_yaw: float
    goal_x: float
    goal_y: float
    goal_yaw: float
    reference_kind: str
    reference: float
    margin: float
    planner: str
    call: str  # "race" or "default" for mptplan, "peer" for the others.
    status: str
    length: float
    vertices: float
    seconds: float
    counted_seconds: float  # The time limit for a miss.
    faults: str = ""
    guide_seconds: float = math.nan
    explored: float = math.nan
    region_holds_path: float = math.nan
    region_share: float = math.nan


def write_csv(path: Path, trials: Iterable[Trial]) -> None:
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8", errors="replace") as file:
        csv.writer(file).writerows([Trial._fields, *(map(_cell, trial) for trial in trials)])


def _cell(value: object) -> object:
    # A spreadsheet would run such a file name as a formula.
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return "" if isinstance(value, float) and math.isnan(value) else value
