"""The forests, mazes and robots of Motion Planning Transformers (Johnson et al.).

A cell is blocked when its centre lies in an obstacle.
"""

import math

import numpy as np

from mptplan.errors import InputError
from mptplan.robot import Robot
from mptplan.worlds.canvas import Cells, Shape, checked_shape
from mptplan.worlds.layout import lattice_links
from mptplan.worlds.scalar_random import ScalarRandom

RESOLUTION, PAPER_SIDE = 0.05, 480
PAPER_DISC, PAPER_CAR = Robot(radius=0.1), Robot(radius=0.2, motion="dubins", turning_radius=0.549)
_OBSTACLE_RADIUS = 15  # Circles of radius 0.75 m, and squares of side 1.5 m.
_WALL = 20  # 1 m.
_PITCH = 57.5  # A wall, and a passage of 1.875 m.
SMALLEST_MAZE = round(2 * _PITCH + _WALL)


def paper_forest(
    rng: np.random.Generator, shape: Shape = (PAPER_SIDE, PAPER_SIDE), dense: bool = False
) -> Cells:
    """70 circles and 30 turned squares to each 480 x 480 cells, or 100 of each if `dense`."""
    rows, cols = checked_shape(shape)
    circles, squares = (
        round(count * rows * cols / PAPER_SIDE**2) for count in ((100, 100) if dense else (70, 30))
    )
    reach = math.ceil(_OBSTACLE_RADIUS * math.sqrt(2))
    offsets = np.arange(-reach, reach + 1, dtype=np.float32) + 0.5
    padded = np.zeros((rows + 2 * reach, cols + 2 * reach), np.bool_)
    for index, (x, y, angle) in enumerate(
        (rng.random((circles + squares, 3)) * (cols, rows, math.tau)).tolist()
    ):
        across, up = offsets - x % 1, offsets[:, None] - y % 1
        if index < circles:
            inside = across**2 + up**2 <= _OBSTACLE_RADIUS**2
        else:
            cos, sin = math.cos(angle), math.sin(angle)
            inside = (
                np.maximum(abs(cos * across + sin * up), abs(cos * up - sin * across)) <= _OBSTACLE_RADIUS
            )
        padded[int(y) : int(y) + offsets.size, int(x) : int(x) + offsets.size] |= inside
    return padded[reach:-reach, reach:-reach].copy()


def paper_maze(rng: np.random.Generator, shape: Shape = (PAPER_SIDE, PAPER_SIDE)) -> Cells:
    """A maze by randomised depth-first search: 8 x 8 rooms at 480 x 480, and as many as fit otherwise."""
    rows, cols = (int((side - _WALL) / _PITCH) for side in checked_shape(shape))
    if min(rows, cols) < 2:
        raise InputError(f"shape is {shape}; give the paper's maze {SMALLEST_MAZE} cells a side or more")
    blocked = np.ones(shape, np.bool_)
    for link in lattice_links(ScalarRandom(rng), cols, rows):
        (first_col, first_row), (last_col, last_row) = sorted(link)
        blocked[_passage(first_row, last_row), _passage(first_col, last_col)] = False
    return blocked


def _passage(first_room: int, last_room: int) -> slice:
    return slice(int(first_room * _PITCH + _WALL), int((last_room + 1) * _PITCH))
