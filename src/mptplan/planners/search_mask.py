"""Restricting a search to the anchors whose probability reaches a threshold."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import routine
from mptplan.scene.roadmap import Level


class Focus(NamedTuple):
    """The fields are a proposal's. Beyond its window the probability is 0, so threshold 0 admits all."""

    probability: NDArray[np.float32]
    patch: int
    row: int
    col: int
    # Empty when the guide has no opinion.
    headings: NDArray[np.float32]
    threshold: float


NO_HEADINGS = np.zeros((0, 0, 2), np.float32)
EVERYWHERE = Focus(np.zeros((0, 0), np.float32), 1, 0, 0, NO_HEADINGS, 0.0)


@routine
def _anchor_at(focus: Focus, x: float, y: float) -> tuple[int, int]:
    return math.floor((y - focus.row) / focus.patch), math.floor((x - focus.col) / focus.patch)


@routine
def probability_at(focus: Focus, x: float, y: float) -> float:
    row, col = _anchor_at(focus, x, y)
    rows, cols = focus.probability.shape
    return focus.probability[row, col] if 0 <= row < rows and 0 <= col < cols else 0.0


@routine
def heading_at(focus: Focus, x: float, y: float) -> tuple[float, float]:
    """Return the proposed (cos, sin), scaled by the guide's confidence."""
    row, col = _anchor_at(focus, x, y)
    if 0 <= row < focus.headings.shape[0] and 0 <= col < focus.headings.shape[1]:
        return float(focus.headings[row, col, 0]), float(focus.headings[row, col, 1])
    return 0.0, 0.0


@routine
def node_probability(focus: Focus, level: Level, node: int) -> float:
    """Return the highest probability at a node's point or, where anchors are smaller, across its tile."""
    best = probability_at(focus, float(level.points[node, 0]), float(level.points[node, 1]))
    across = min(level.tile // focus.patch, 4)
    if across > 1 and best < focus.threshold:
        for up in range(across):
            for right in range(across):
                x = (level.tiles[node, 0] + (right + 0.5) / across) * level.tile
                y = (level.tiles[node, 1] + (up + 0.5) / across) * level.tile
                best = max(best, probability_at(focus, x, y))
    return best
