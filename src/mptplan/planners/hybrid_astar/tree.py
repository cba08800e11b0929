"""The search tree that Hybrid A* grows from one end, and its open lists."""

import math
from collections.abc import Generator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.heap import least_priority
from mptplan._runtime.jit import large_routine, routine
from mptplan._runtime.scratch import Pool
from mptplan.geometry.segments import (
    COLUMNS,
    COURSE,
    DISTANCE,
    TURN,
    Move,
    Path,
    Pose,
    append_segment,
    move_of,
    part_of,
    start_of,
)
from mptplan.planners.hybrid_astar.bins import Bins, enlarged
from mptplan.planners.hybrid_astar.primitives import reversed_move
from mptplan.planners.sampling.tree import tree_edges
from mptplan.scene.tiles import Indices

# A state's row is its pose and the move that led to it, as in a path, and then these.
COST_SO_FAR, GEAR, PRIORITY, BEARING = range(COLUMNS, COLUMNS + 4)
# Its links: its parent, the roadmap node that it is in, and the depth of its bin.
PARENT_STATE, ROADMAP_NODE, DEPTH = range(3)
# Bins come in this many sizes, each half the last. Each depth has its own open list.
DEPTHS = 7
# One more open list holds the states from which to shuffle.
SHUFFLE_LIST = DEPTHS
# `counts` holds the work done for each open list, and then the number of states.
STATE_COUNT = SHUFFLE_LIST + 1
# The weight of a pop from the second list against one from the first, from each deeper list against the one
# before, and of shuffling. Each list also starts so many pops behind the one before.
SECOND_WEIGHT, DEEPER_WEIGHT, SHUFFLE_WEIGHT, HEAD_START_POPS = 2.5, 4.0, 4.0, 8
# A tree starts with room for this many states, and grows fourfold. Only the first size is kept for reuse.
FIRST_CAPACITY = 2048


class StateTree(NamedTuple):
    """Only expanded poses are states. An open list holds their moves, which are made when they are popped."""

    states: NDArray[np.float64]
    links: Indices
    open_lists: NDArray[np.int64]
    bins: Bins
    counts: NDArray[np.int64]


def _new_tree(capacity: int) -> StateTree:
    states, links = np.empty((capacity, BEARING + 1)), np.empty((capacity, 3), np.int32)
    open_lists = np.empty((STATE_COUNT, 3 * capacity), np.int64)
    return StateTree(
        states, links, open_lists, np.empty((2 * capacity, 2), np.int64), np.zeros(STATE_COUNT + 1, np.int64)
    )


STATE_TREES = Pool(_new_tree)


def clear(tree: StateTree) -> None:
    tree.open_lists[:, 0] = tree.counts[:] = 0
    tree.bins.fill(0)


# What the search from the start meets until the one from the goal has begun.
clear(NO_TREE := _new_tree(1))


def grown_tree(tree: StateTree, most_states: int) -> Generator[None, None, StateTree]:
    """Return a copy with up to four times the room, pausing between its parts."""
    larger = _new_tree(min(4 * len(tree.states), most_states))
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


def edges_of(tree: StateTree) -> NDArray[np.float64]:
    return tree_edges(tree.states, tree.links[: tree.counts[STATE_COUNT], PARENT_STATE])


@routine
def branch_size(tree: StateTree, state: int) -> int:
    size = 0
    while state >= 0:
        size, state = size + 1, tree.links[state, PARENT_STATE]
    return size


@large_routine
def write_branch(tree: StateTree, state: int, sign: float, path: Path, count: int) -> int:
    """Write the segments between the root and a state after the first `count`, in the order of driving.

    Moves that only continue one another become one segment. Return the new count.
    """
    first = count
    while state >= 0 and tree.links[state, PARENT_STATE] >= 0:
        end, move, steps = start_of(tree.states, state), move_of(tree.states, state), 0
        while _is_same(move_of(tree.states, state), move):
            state, steps = tree.links[state, PARENT_STATE], steps + 1
        move = part_of(move, float(steps))
        if sign > 0.0:
            count = append_segment(path, count, start_of(tree.states, state), move)
        else:
            count = append_segment(path, count, end, reversed_move(move))
    for row in range((count - first) // 2 if sign > 0.0 else 0):
        for column in range(COLUMNS):
            low, high = path[first + row, column], path[count - 1 - row, column]
            path[first + row, column], path[count - 1 - row, column] = high, low
    return count


@routine
def _is_same(move: Move, other: Move) -> bool:
    return move[0] == other[0] and move[1] == other[1] and (math.isnan(move[2]) or move[2] == other[2])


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
    least = math.inf
    for depth in range(DEPTHS):
        if tree.open_lists[depth, 0]:
            least = min(least, least_priority(tree.open_lists[depth]))
    return least


@routine
def next_list(tree: StateTree, bound: float) -> int:
    """Return the open list to pop from, or -1 if none has a priority below `bound`.

    A finer list takes part only while it promises more than every coarser one, and shuffling only once the
    coarsest has run out without a path. The list that has had the least work, by weight, goes next. So none
    can starve the others.
    """
    chosen, least, weight, may_shuffle = -1, math.inf, 1.0, bound == math.inf and tree.open_lists[0, 0] == 0
    for depth in range(DEPTHS):
        priority = least_priority(tree.open_lists[depth]) if tree.open_lists[depth, 0] else math.inf
        work = (tree.counts[depth] + HEAD_START_POPS * depth) * weight
        if priority < bound and work < least:
            chosen, least = depth, work
        bound, weight = min(bound, priority), weight * (DEEPER_WEIGHT if depth else SECOND_WEIGHT)
    if (
        may_shuffle
        and tree.open_lists[SHUFFLE_LIST, 0]
        and SHUFFLE_WEIGHT * tree.counts[SHUFFLE_LIST] < least
    ):
        return SHUFFLE_LIST
    return chosen
