"""Cases of the Trajectory Planning Competition for Automated Parking (TPCAP, 2022).

A file is one row of numbers: the start's x, y and yaw, the goal's, the number of obstacles, the number of
corners of each, and then all corners as x, y pairs. Poses are those of the middle of the rear axle.
"""

import math
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mptplan.errors import InputError
from mptplan.maps.grid import Map
from mptplan.maps.text import parse_number, read_text
from mptplan.robot import Robot

TPCAP_RESOLUTION = 0.05
# A file states no bounds, so the map reaches this many metres beyond the start and the goal.
TPCAP_PADDING = 12.0
# The competition's car, in metres and radians.
_TPCAP_WHEELBASE, _FRONT_OVERHANG, _REAR_OVERHANG, _TPCAP_WIDTH, _TPCAP_LOCK = 2.8, 0.96, 0.929, 1.942, 0.75
TPCAP_CAR = Robot(
    footprint=[
        (_TPCAP_WHEELBASE + _FRONT_OVERHANG, _TPCAP_WIDTH / 2),
        (-_REAR_OVERHANG, _TPCAP_WIDTH / 2),
        (-_REAR_OVERHANG, -_TPCAP_WIDTH / 2),
        (_TPCAP_WHEELBASE + _FRONT_OVERHANG, -_TPCAP_WIDTH / 2),
    ],
    motion="reeds-shepp",
    turning_radius=_TPCAP_WHEELBASE / math.tan(_TPCAP_LOCK),
)
_TPCAP_FORM = (
    "a TPCAP case is one row of numbers: the start, the goal, the number of obstacles, "
    "the number of corners of each, and all corners"
)


class ParkingCase(NamedTuple):
    """Poses are (x, y, yaw), in the file's own coordinates."""

    world: Map
    robot: Robot
    start: tuple[float, float, float]
    goal: tuple[float, float, float]


def load_tpcap(path: str | PathLike[str], resolution: float = TPCAP_RESOLUTION) -> ParkingCase:
    """Read a TPCAP case (.csv) as a map of `resolution` metres per cell, the car, its start and its goal."""
    if not isinstance(path, (str, PathLike)):
        raise InputError(f"the case's path is a {type(path).__name__}; give a path")
    path = Path(path)
    # Spreadsheets pad a row with commas.
    row = read_text(path, max_megabytes=10).strip(", \t\n")
    if "\n" in row or row.count(",") < 6:
        raise InputError(f"{path} is not a TPCAP case; {_TPCAP_FORM}")
    numbers = [parse_number(f"{path}: value {place}", text) for place, text in enumerate(row.split(","), 1)]
    x, y, yaw, goal_x, goal_y, goal_yaw, obstacles, *rest = numbers
    if not (obstacles.is_integer() and 0 <= obstacles <= len(rest)):
        raise InputError(f"{path} states {obstacles:g} obstacles in {len(numbers)} values; {_TPCAP_FORM}")
    counts, coordinates = rest[: int(obstacles)], rest[int(obstacles) :]
    if not all(count.is_integer() and count >= 3 for count in counts):
        raise InputError(f"{path} has an obstacle without three or more whole corners; {_TPCAP_FORM}")
    if len(coordinates) != 2 * sum(counts):
        raise InputError(
            f"{path} states {sum(counts):g} corners but holds {len(coordinates)} coordinates; "
            "give an x and a y for each corner"
        )
    outlines = np.split(np.reshape(coordinates, (-1, 2)), np.cumsum(counts, dtype=int))[:-1]
    low = min(x, goal_x) - TPCAP_PADDING, min(y, goal_y) - TPCAP_PADDING
    high = max(x, goal_x) + TPCAP_PADDING, max(y, goal_y) + TPCAP_PADDING
    world = Map.from_polygons(outlines, resolution, (*low, *high))
    return ParkingCase(world, TPCAP_CAR, (x, y, yaw), (goal_x, goal_y, goal_yaw))
