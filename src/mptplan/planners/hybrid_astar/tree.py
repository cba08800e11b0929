"""The search tree that Hybrid A* grows from one end, and its open lists."""

import math
from collections.abc import Generator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.heap import least_priority
from mptplan._runtime.jit import routine
from mptplan._runtime.scratch import Pool
from mptplan.geometry.segments import COLUMNS, COURSE, DISTANCE, TURN, Move, Path, Pose
from mptplan.planners.hybrid_astar.bins import Bins, enlarged
from mptplan.planners.sampling.tree import branch_to
from mptplan.scene.tiles import Indices

# A state's row is its pose and the move that led to it, as in a path, and then these.
COST_SO_FAR, GEAR, PRIORITY, BEARING = range(COLUMNS, COLUMNS + 4)
# Its links: its parent, the roadmap node that it is in, and the depth of its bin.
PARENT_STATE, ROADMAP_NODE, DEPTH = range(3)
# Bins come in this many sizes, each half the last. Each depth has its own open list.
DEPTHS = 7
# `counts` holds the work done for each depth, and then the number of states.
STATE_COUNT = DEPTHS
# A tree starts with room for this many states, and grows fourfold. Only the first size is kept for reuse.
FIRST_CAPACITY = 8192


class StateTree(NamedTuple):
    """Only expanded poses are states. An open list holds their moves, which are made when they are popped."""

    states: NDArray[np.float64]
    links: Indices
    open_lists: NDArray[np.int64]
    bins: Bins
    counts: NDArray[np.int64]


def _new_tree(capacity: int) -> StateTree:
    states, links = np.empty((capacity, BEARING + 1)), np.empty((capacity, 3), np.int32)
    open_lists = np.empty((DEPTHS, 3 * capacity), np.int64)
    return StateTree(
        states, links, open_lists, np.empty((2 * capacity, 2), np.int64), np.zeros(DEPTHS + 1, np.int64)
    )


STATE_TREES = Pool(_new_tree)


def clear(tree: StateTree) -> None:
    tree.open_lists[:, 0] = tree.counts[:] = 0
    tree.bins.fill(0)


def grown_tree(tree: StateTree) -> Generator[None, None, StateTree]:
    """Return a copy with four times the room, pausing between its parts."""
    larger = _new_tree(4 * len(tree.states))
    larger.counts[:] = tree.counts
    pairs: list[Any] = [(tree.states, larger.states), (tree.links, larger.links)]
    for old, new in (*pairs, *zip(tree.open_lists, larger.open_lists, strict=True)):
        used = old[0] + 1 if old.ndim == 1 else len(old)
        for first in range(0, used, 2 * FIRST_CAPACITY):
            part = slice(first, min(first + 2 * FIRST_CAPACITY, used))
            new[part] = old[part]
            if first:
                yield
    yield from enlarged(tree.bins, larger.bins)
    return larger


def branch_path(tree: StateTree, state: int, sign: float) -> Path:
    """Return the segments between the root and a state, in the order in which they are driven."""
    rows = tree.states[branch_to(tree.links[:, PARENT_STATE], state), :COLUMNS]
    if sign > 0:
        return np.hstack([rows[:-1, :DISTANCE], rows[1:, DISTANCE:]])
    rows = rows[:0:-1].copy()
    rows[np.isnan(rows[:, COURSE]), DISTANCE] *= -1
    rows[:, TURN] *= -1
    rows[:, COURSE] += math.pi
    return rows


@routine
def add_state(tree: StateTree, pose: Pose, parent: int, move: Move, cost: float, gear: float) -> int:
    state, states = tree.counts[STATE_COUNT], tree.states
    states[state, 0], states[state, 1], states[state, 2] = pose
    states[state, DISTANCE], states[state, TURN], states[state, COURSE] = move
    states[state, COST_SO_FAR], states[state, GEAR], tree.links[state, PARENT_STATE] = cost, gear, parent
    tree.counts[STATE_COUNT] += 1
    return state


@routine
def best_priority(tree: StateTree) -> float:
    """Return the least priority in the coarsest open list that is not empty."""
    for depth in range(DEPTHS):
        if tree.open_lists[depth, 0]:
            return least_priority(tree.open_lists[depth])
    return math.inf


@routine
def next_depth(tree: StateTree, bound: float) -> int:
    """Return the open list to pop from, or -1 if none has a priority below `bound`.

    A finer list takes part only while it promises more than every coarser one. Of those that take part, the
    one that has had the least work goes next, so that none can starve the others.
    """
    chosen, least = -1, math.inf
    for depth in range(DEPTHS):
        priority = least_priority(tree.open_lists[depth]) if tree.open_lists[depth, 0] else math.inf
        if priority < bound:
            work = (tree.counts[depth] + 32.0 * depth) * (1.0 if depth == 0 else 4.0)
            bound = priority
            if work < least:
                chosen, least = depth, work
    return chosen
