"""Restricting a search to the anchors whose probability reaches a threshold."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import routine
from mptplan.scene.roadmap import Level


class SearchMask(NamedTuple):
    """The fields are a proposal's. Beyond its window the probability is 0, so threshold 0 admits all."""

    probability: NDArray[np.float32]
    patch: int
    row: int
    col: int
    # Empty when the guide has no opinion.
    headings: NDArray[np.float32]
    threshold: float


NO_HEADINGS = np.zeros((0, 0, 2), np.float32)
EVERYWHERE = SearchMask(np.zeros((0, 0), np.float32), 1, 0, 0, NO_HEADINGS, 0.0)


@routine
def _anchor_at(mask: SearchMask, x: float, y: float) -> tuple[int, int]:
    return math.floor((y - mask.row) / mask.patch), math.floor((x - mask.col) / mask.patch)


@routine
def probability_at(mask: SearchMask, x: float, y: float) -> float:
    row, col = _anchor_at(mask, x, y)
    rows, cols = mask.probability.shape
    return mask.probability[row, col] if 0 <= row < rows and 0 <= col < cols else 0.0


@routine
def heading_at(mask: SearchMask, x: float, y: float) -> tuple[float, float]:
    """Return the proposed (cos, sin), scaled by the guide's confidence."""
    row, col = _anchor_at(mask, x, y)
    if 0 <= row < mask.headings.shape[0] and 0 <= col < mask.headings.shape[1]:
        return float(mask.headings[row, col, 0]), float(mask.headings[row, col, 1])
    return 0.0, 0.0


@routine
def node_probability(mask: SearchMask, level: Level, node: int) -> float:
    """Return the highest probability at a node's point or, where anchors are smaller, across its tile."""
    best = probability_at(mask, float(level.points[node, 0]), float(level.points[node, 1]))
    across = min(level.tile // mask.patch, 4)
    if across > 1 and best < mask.threshold:
        for up in range(across):
            for right in range(across):
                x = (level.tiles[node, 0] + (right + 0.5) / across) * level.tile
                y = (level.tiles[node, 1] + (up + 0.5) / across) * level.tile
                best = max(best, probability_at(mask, x, y))
    return best
