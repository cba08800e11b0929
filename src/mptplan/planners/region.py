"""A guide's proposal made ready for search: with patches at both ends, and widened until it joins them."""

import math
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.heap import Heap, pop, push
from mptplan._runtime.jit import brief_kernel
from mptplan._runtime.scratch import Pool
from mptplan.planners.search_mask import NO_HEADINGS, SearchMask, node_probability
from mptplan.scene.query import Query
from mptplan.scene.roadmap import Level
from mptplan.scene.tiles import TILE
from mptplan.space.collision.capsule import pack_cells
from mptplan.space.region_constraint import RegionConstraint

Value = TypeVar("Value", bound=np.generic)

REGION_THRESHOLD = 0.5
# The anchors within this many cells of either end always belong to the region.
END_PATCH = 6


class Region:
    def __init__(
        self,
        query: Query,
        probability: NDArray[np.float32],
        patch: int,
        row: int,
        col: int,
        headings: NDArray[np.float32] | None,
    ) -> None:
        """The arguments after the query are the fields of a `Proposal`."""
        ends = [
            [
                (math.floor(at) + reach - first) // patch
                for at, first in ((y, row), (x, col))
                for reach in (-END_PATCH, END_PATCH)
            ]
            for x, y, _ in (query.start, query.goal)
        ]
        # The window grows to hold both patches. fmax turns a NaN into 0.
        rows, cols = probability.shape
        below, left = max(0, -ends[0][0], -ends[1][0]), max(0, -ends[0][2], -ends[1][2])
        size = (
            below + max(rows, ends[0][1] + 1, ends[1][1] + 1),
            left + max(cols, ends[0][3] + 1, ends[1][3] + 1),
        )
        window = np.s_[below : below + rows, left : left + cols]
        grown, directions = np.zeros(size, np.float32), NO_HEADINGS
        np.fmax(probability, 0, out=grown[window])
        for low_row, high_row, low_col, high_col in ends:
            grown[below + low_row : below + high_row + 1, left + low_col : left + high_col + 1] = 1
        if headings is not None:
            directions = np.zeros((*size, 2), np.float32)
            np.copyto(directions[window], headings, where=np.abs(headings) < 2)
        self.mask = SearchMask(
            grown, patch, row - below * patch, col - left * patch, directions, REGION_THRESHOLD
        )
        # Whether a search has looked beyond the region because that does not join start and goal.
        self.widened = False
        # Whether the search is confined to the region. Its path is then not checked against it again, since
        # that could fail on an arc that grazes the boundary.
        self.confines = False

    @cached_property
    def constraint(self) -> RegionConstraint:
        return RegionConstraint(pack_cells(self.mask.probability < REGION_THRESHOLD), *self.mask[1:4])

    def joining_threshold(self, query: Query, highest: float = REGION_THRESHOLD) -> float:
        """Return the highest threshold, up to `highest`, at which the region joins start and goal."""
        roadmap, start, goal = query.scene.roadmap, query.start_entry, query.goal_entry
        if min(start[0], goal[0]) < 0:
            return 0.0
        level = min(max(self.mask.patch // TILE, 1).bit_length(), len(roadmap.levels)) - 1
        source, target = roadmap.ancestor(start[0], level), roadmap.ancestor(goal[0], level)
        with _BOTTLENECK_SEARCHES.borrow(len(roadmap.pieces.boards)) as search:
            return _bottleneck(roadmap.levels[level], self.at(highest), search, source, target)

    def at(self, threshold: float) -> SearchMask:
        return SearchMask(*self.mask[:5], threshold)

    def proposed_poses(self) -> NDArray[np.float64]:
        probability, patch, row, col, headings, _ = self.mask
        if not headings.size:
            return np.empty((0, 3))
        rows, cols = np.nonzero((probability >= REGION_THRESHOLD) & headings.any(axis=2))
        cos, sin = headings[rows, cols].T
        return np.column_stack([col + (cols + 0.5) * patch, row + (rows + 0.5) * patch, np.arctan2(sin, cos)])

    def spread_over_cells(self, anchors: NDArray[Value], shape: tuple[int, int]) -> NDArray[Value]:
        return spread_over_cells(anchors, *self.mask[1:4], shape)


def spread_over_cells(
    anchors: NDArray[Value], patch: int, row: int, col: int, shape: tuple[int, int]
) -> NDArray[Value]:
    """Give each cell of a map its anchor's value, and zero beyond the window."""
    rows, cols = (
        ((np.arange(cells) - first) // patch).clip(-1, count)
        for cells, first, count in zip(shape, (row, col), anchors.shape, strict=True)
    )
    return np.pad(anchors, ((0, 1), (0, 1))).take(cols, axis=1).take(rows, axis=0)


class _BottleneckSearch(NamedTuple):
    # A node has been reached if its mark equals the stamp, which is the last mark.
    marks: NDArray[np.int64]
    probabilities: NDArray[np.float32]
    open_list: Heap


def _new_bottleneck_search(nodes: int) -> _BottleneckSearch:
    return _BottleneckSearch(
        np.zeros(nodes + 1, np.int64), np.empty(nodes, np.float32), np.empty(nodes + 2, np.int64)
    )


_BOTTLENECK_SEARCHES = Pool(_new_bottleneck_search)


@brief_kernel
def _bottleneck(level: Level, mask: SearchMask, search: _BottleneckSearch, source: int, target: int) -> float:
    """Visit the likeliest nodes first, and return the least probability met on the way to the target."""
    marks, probabilities, open_list = search
    marks[-1] += 1
    least, marks[source], probabilities[source], open_list[0] = mask.threshold, marks[-1], 1.0, 0
    push(open_list, 0.0, source)
    while open_list[0] and least > 0.0:
        node = pop(open_list)
        least = min(least, probabilities[node])
        if node == target:
            return least
        for link in range(level.spans[node, 0], level.spans[node, 1]):
            other = int(level.links[link])
            if marks[other] != marks[-1]:
                probability = 1.0 if other == target else node_probability(mask, level, other)
                marks[other], probabilities[other] = marks[-1], probability
                push(open_list, 1e4 * max(mask.threshold - probability, 0.0), other)
    return 0.0
