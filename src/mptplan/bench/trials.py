"""The benchmark's raw rows: one for each planner on each query."""

import csv
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from mptplan._runtime.files import replacing
from mptplan.bench.peers import GRID_PEER

Key = TypeVar("Key", bound=Hashable)
Row = TypeVar("Row")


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
    call: str  # "race", "default" or "paper" for mptplan, "peer" for the others.
    status: str
    length: float
    vertices: float
    seconds: float
    counted_seconds: float  # In a race, the time limit for a miss. In the paper's protocol, CPU time.
    faults: str = ""
    guide_seconds: float = math.nan
    explored: float = math.nan
    region_holds_path: float = math.nan
    region_share: float = math.nan

    @property
    def label(self) -> str:
        if self.call == "peer":
            return self.planner if self.planner == GRID_PEER else f"OMPL {self.planner}"
        return self.planner if self.call == "paper" else f"{self.planner}: {self.call}"

    @property
    def succeeded(self) -> bool:
        return self.status == "solved" and not self.faults


def pose_columns(pose: tuple[float, ...]) -> tuple[float, float, float]:
    return pose[0], pose[1], (*pose, math.nan)[2]


def grouped(rows: Iterable[Row], key: Callable[[Row], Key]) -> dict[Key, list[Row]]:
    groups: dict[Key, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def write_csv(path: Path, rows: Iterable[tuple[object, ...]], header: Sequence[str] = Trial._fields) -> None:
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8", errors="replace") as file:
        csv.writer(file).writerows([header, *(map(_cell, row) for row in rows)])


def _cell(value: object) -> object:
    # A spreadsheet would run such a file name as a formula.
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return "" if isinstance(value, float) and math.isnan(value) else value
