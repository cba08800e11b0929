"""A guide's proposal made ready for search: with patches at both ends, and widened until it joins them."""

import math
import operator
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.heap import pop, push
from mptplan._runtime.jit import brief_kernel
from mptplan._runtime.scratch import scratch
from mptplan.errors import InputError, require_kind
from mptplan.guides.proposal import Proposal
from mptplan.maps.grid import MAX_SIDE
from mptplan.planners.search_mask import NO_HEADINGS, Focus, node_probability
from mptplan.planners.theta_star.search import STAMP, Wave, new_wave, start_wave
from mptplan.scene.query import Query
from mptplan.scene.roadmap import Level
from mptplan.scene.tiles import TILE
from mptplan.space.collision.capsule import pack_cells
from mptplan.space.region_constraint import Fence

Value = TypeVar("Value", bound=np.generic)

THRESHOLD = 0.5
# The anchors within this many cells of either end always belong to the region.
END_PATCH = 6
PROPOSAL_FORM = "give a 2-D array, a whole patch of 1 or more, and a whole row and col on the map"


class Region:
    def __init__(self, proposal: Proposal, query: Query, use_headings: bool = True) -> None:
        probability, patch, row, col, headings = _checked(proposal)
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
        if headings is not None and use_headings:
            directions = np.zeros((*size, 2), np.float32)
            np.copyto(directions[window], headings, where=np.abs(headings) < 2)
        self.focus = Focus(grown, patch, row - below * patch, col - left * patch, directions, THRESHOLD)
        # Whether a search has looked beyond the region because that does not join start and goal.
        self.widened = False
        # Whether the search is fenced in. Checking its path again could fail on an arc that grazes the fence.
        self.confines = False

    @cached_property
    def fence(self) -> Fence:
        return Fence(pack_cells(self.focus.probability < THRESHOLD), *self.focus[1:4])

    def joining_threshold(self, query: Query, highest: float = THRESHOLD) -> float:
        """Return the highest threshold, up to `highest`, at which the region joins start and goal."""
        roadmap, start, goal = query.scene.roadmap, query.start_entry, query.goal_entry
        if min(start[0], goal[0]) < 0:
            return 0.0
        level = min(max(self.focus.patch // TILE, 1).bit_length(), len(roadmap.levels)) - 1
        source, target = roadmap.ancestor(start[0], level), roadmap.ancestor(goal[0], level)
        wave = scratch(new_wave, len(roadmap.pieces.boards))
        return _bottleneck(roadmap.levels[level], self.at(highest), wave, source, target)

    def at(self, threshold: float) -> Focus:
        return Focus(*self.focus[:5], threshold)

    def proposed_poses(self) -> NDArray[np.float64]:
        probability, patch, row, col, headings, _ = self.focus
        if not headings.size:
            return np.empty((0, 3))
        rows, cols = np.nonzero((probability >= THRESHOLD) & headings.any(axis=2))
        cos, sin = headings[rows, cols].T
        return np.column_stack([col + (cols + 0.5) * patch, row + (rows + 0.5) * patch, np.arctan2(sin, cos)])

    def spread_over_cells(self, anchors: NDArray[Value], shape: tuple[int, int]) -> NDArray[Value]:
        """Give each cell of a map its anchor's value, and zero beyond the window."""
        patch, row, col = self.focus[1:4]
        rows, cols = (
            ((np.arange(cells) - first) // patch).clip(-1, count)
            for cells, first, count in zip(shape, (row, col), anchors.shape, strict=True)
        )
        return np.pad(anchors, ((0, 1), (0, 1))).take(cols, axis=1).take(rows, axis=0)


def _checked(proposal: Proposal) -> Proposal:
    require_kind("the guide's answer", proposal, Proposal, "from mptplan")
    try:
        probability = np.asarray(proposal.probability, np.float32)
        patch, row, col = map(operator.index, proposal[1:4])
    except (TypeError, ValueError) as error:
        raise InputError(f"the guide's proposal is malformed ({error}); {PROPOSAL_FORM}") from error
    if probability.ndim != 2 or not 1 <= patch < 2**31 or max(abs(row), abs(col)) > MAX_SIDE:
        raise InputError(
            f"the guide proposed shape {probability.shape} and patch {patch} at {row, col}; {PROPOSAL_FORM}"
        )
    if proposal.headings is not None and np.shape(proposal.headings) != (*probability.shape, 2):
        raise InputError(
            f"the guide's headings have shape {np.shape(proposal.headings)}; give {(*probability.shape, 2)}"
        )
    return Proposal(probability, patch, row, col, proposal.headings)


@brief_kernel
def _bottleneck(level: Level, focus: Focus, wave: Wave, source: int, target: int) -> float:
    """Flood the likeliest nodes first, and return the least probability met on the way to the target."""
    start_wave(wave, source, target, (0.0, 0.0), (0.0, 0.0))
    least, wave.costs[source] = focus.threshold, 1.0
    while wave.heap[0] and least > 0.0:
        node = pop(wave.heap)
        least = min(least, wave.costs[node])
        if node == target:
            return least
        for link in range(level.spans[node, 0], level.spans[node, 1]):
            other = int(level.links[link])
            if wave.marks[other] != wave.state[STAMP]:
                probability = 1.0 if other == target else node_probability(focus, level, other)
                wave.marks[other], wave.costs[other] = wave.state[STAMP], probability
                push(wave.heap, 1e4 * max(focus.threshold - probability, 0.0), other)
    return 0.0
