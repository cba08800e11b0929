"""One direction of Hybrid A*: its states, and how it expands them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.heap import Heap, least_priority, pop, push
from mptplan._runtime.jit import large_routine, routine
from mptplan.geometry.segments import DISTANCE, TURN, Pose, advance, start_of, wrap_angle
from mptplan.planners.hybrid_astar.bins import Bins, bin_key, find_slot
from mptplan.planners.search_mask import SearchMask, heading_at, probability_at
from mptplan.planners.theta_star.search import SOURCE, Graph, Search, is_closed, position, separation
from mptplan.planners.theta_star.search import expand as expand_theta
from mptplan.scene.tiles import Indices, piece_at
from mptplan.space.collision.sweep import incentre_at, incircle_collides
from mptplan.space.cost import segment_cost, shift
from mptplan.space.motion import DIFFERENTIAL, DUBINS
from mptplan.space.state_space import Space, can_drive

# A state's row is its pose, the move that led to it, its cost, its priority at depth 0, and its gear.
COST_SO_FAR, PRIORITY, GEAR = 5, 6, 7
# Its links: its parent, the roadmap node that it was last in, and the depth that its priority was set for.
PARENT_STATE, ROADMAP_NODE, DEPTH = range(3)
STATE_COUNT, EXPANSION_COUNT = range(2)
MOST_DEPTH = 4
MOST_CHILDREN = 8
# The most roadmap nodes that one estimate may expand.
ESTIMATE_BUDGET = 2000


class Lattice(NamedTuple):
    """The moves and bins at depth 0, and how the search weighs them."""

    step: float
    turn: float
    side: float
    sectors: int
    weight: float
    # What going one depth finer adds to a priority.
    refinement: float
    mask: SearchMask


class SearchDirection(NamedTuple):
    # 1 for the search from the start. The one from the goal has -1, and its moves run back in time.
    sign: float
    states: NDArray[np.float64]
    links: Indices
    heap: Heap
    counts: NDArray[np.int64]
    bins: Bins
    # Theta* from the far end, which gives the distance to it round obstacles.
    heuristic: Search
    graph: Graph


@routine
def add_state(
    direction: SearchDirection, pose: Pose, parent: int, move: tuple[float, float], cost: float
) -> int:
    state, row = direction.counts[STATE_COUNT], direction.states[direction.counts[STATE_COUNT]]
    row[0], row[1], row[2], row[DISTANCE], row[TURN], row[COST_SO_FAR] = (
        pose[0],
        pose[1],
        pose[2],
        move[0],
        move[1],
        cost,
    )
    row[GEAR] = shift(direction.states[parent, GEAR], direction.sign * move[0]) if parent >= 0 else 0.0
    direction.links[state, PARENT_STATE], direction.links[state, DEPTH] = parent, 0
    direction.links[state, ROADMAP_NODE] = (
        direction.links[parent, ROADMAP_NODE] if parent >= 0 else direction.heuristic.state[SOURCE]
    )
    direction.counts[STATE_COUNT] += 1
    return state


@routine
def waypoint_of(direction: SearchDirection, state: int) -> int:
    """Return the roadmap node at the next corner on a state's way to the far end."""
    return direction.heuristic.parents[direction.links[state, ROADMAP_NODE]]


@routine
def move_cost(space: Space, direction: SearchDirection, parent: int, move: tuple[float, float]) -> float:
    """Return the cost of the state that a move leads to."""
    start, distance, turn = start_of(direction.states, parent), move[0], move[1]
    if direction.sign < 0.0:
        # The robot drives this segment the other way.
        start, distance, turn = (
            advance(start, distance, turn) if space.cost_field.size else start,
            -distance,
            -turn,
        )
    gear = direction.states[parent, GEAR]
    return direction.states[parent, COST_SO_FAR] + segment_cost(
        space.motion, space.cost_field, gear, start, distance, turn
    )


@routine
def next_state(space: Space, lattice: Lattice, direction: SearchDirection) -> int:
    """Pop a state and return it if it is to be expanded, or else -1.

    A state whose bin is taken is not dropped but waits for a finer bin, and a blocked move is tried again
    at half its size. So one search refines itself at doors and in tight corners, and nowhere else.
    """
    state = pop(direction.heap)
    pose, parent = start_of(direction.states, state), int(direction.links[state, PARENT_STATE])
    depth = _free_depth(lattice, direction, pose, int(direction.links[state, DEPTH]))
    if depth > direction.links[state, DEPTH]:
        _enqueue(lattice, direction, state, depth)
        return -1
    move = direction.states[state, DISTANCE], direction.states[state, TURN]
    if parent >= 0 and not can_drive(space, start_of(direction.states, parent), move[0], move[1]):
        _add_child(space, lattice, direction, parent, (0.5 * move[0], 0.5 * move[1]), depth + 1)
        return -1
    key = bin_key(pose, lattice.side, lattice.sectors, depth)
    slot = find_slot(direction.bins, key)
    direction.bins[slot, 0], direction.bins[slot, 1] = key, state
    direction.counts[EXPANSION_COUNT] += 1
    return state


@routine
def expand(space: Space, lattice: Lattice, direction: SearchDirection, state: int) -> None:
    depth, pose = int(direction.links[state, DEPTH]), start_of(direction.states, state)
    step, turn = lattice.step / (1 << depth), lattice.turn / (1 << depth)
    x, y = position(direction.graph.level, direction.heuristic, waypoint_of(direction, state))
    for gear in range(1 if space.motion.kind == DUBINS else 2):
        ahead = direction.sign * (1 - 2 * gear)
        # Besides left, straight and right, one move turns towards the waypoint.
        aim = wrap_angle(math.atan2(ahead * (y - pose[1]), ahead * (x - pose[0])) - pose[2])
        for choice in range(4):
            angle = (0.0, turn, -turn, aim)[choice]
            if space.motion.kind == DIFFERENTIAL:
                wanted, move = gear == 0 or choice == 0, (0.0 if choice else ahead * step, angle)
            else:
                wanted, move = abs(angle) <= turn, (ahead * step, angle)
            if wanted and (choice < 3 or abs(aim) > 0.02):
                _add_child(space, lattice, direction, state, move, 0)


@large_routine
def _add_child(
    space: Space,
    lattice: Lattice,
    direction: SearchDirection,
    parent: int,
    move: tuple[float, float],
    depth: int,
) -> None:
    """Queue a move, halved until it may be free. It is checked exactly only if it is ever popped."""
    origin = start_of(direction.states, parent)
    pose = advance(origin, move[0], move[1])
    while depth <= MOST_DEPTH and incircle_collides(space.obstacles, space.shape, pose):
        move, depth = (0.5 * move[0], 0.5 * move[1]), depth + 1
        pose = advance(origin, move[0], move[1])
    mask = lattice.mask
    if mask.threshold > 0.0 and probability_at(mask, pose[0], pose[1]) < mask.threshold:
        return
    depth = _free_depth(lattice, direction, pose, depth)
    if depth <= MOST_DEPTH:
        state = add_state(direction, pose, parent, move, move_cost(space, direction, parent, move))
        queue_state(space, lattice, direction, state, depth)


@large_routine
def queue_state(space: Space, lattice: Lattice, direction: SearchDirection, state: int, depth: int) -> None:
    pose = start_of(direction.states, state)
    cos, sin = heading_at(lattice.mask, pose[0], pose[1])
    misalignment = 0.0
    if cos != 0.0 or sin != 0.0:
        along = cos * math.cos(pose[2]) + sin * math.sin(pose[2])
        misalignment = math.sqrt(cos * cos + sin * sin) - (
            along if space.motion.kind == DUBINS else abs(along)
        )
    estimate = _estimate(space, direction, state, pose) + space.motion.turning * misalignment
    direction.states[state, PRIORITY] = direction.states[state, COST_SO_FAR] + lattice.weight * estimate
    _enqueue(lattice, direction, state, depth)


@routine
def _enqueue(lattice: Lattice, direction: SearchDirection, state: int, depth: int) -> None:
    if depth <= MOST_DEPTH:
        direction.links[state, DEPTH] = depth
        push(
            direction.heap,
            direction.states[state, PRIORITY] + lattice.refinement * depth * (depth + 1) / 2,
            state,
        )


@routine
def _free_depth(lattice: Lattice, direction: SearchDirection, pose: Pose, depth: int) -> int:
    """Return the first depth from this one at which a pose's bin is empty."""
    while (
        depth <= MOST_DEPTH
        and direction.bins[find_slot(direction.bins, bin_key(pose, lattice.side, lattice.sectors, depth)), 0]
    ):
        depth += 1
    return depth


@routine
def _estimate(space: Space, direction: SearchDirection, state: int, pose: Pose) -> float:
    """Estimate the cost to the far end: round the obstacles, plus turning towards the first corner."""
    heuristic, level, here = direction.heuristic, direction.graph.level, incentre_at(space.shape, pose)
    node = piece_at(direction.graph.pieces, int(here[0]), int(here[1]))
    if node >= 0 and (
        is_closed(heuristic, node) or expand_theta(space, direction.graph, heuristic, node, ESTIMATE_BUDGET)
    ):
        direction.links[state, ROADMAP_NODE] = node
    node, waypoint = direction.links[state, ROADMAP_NODE], waypoint_of(direction, state)
    there = position(level, heuristic, waypoint)
    gap = separation(here, there)
    bearing = math.atan2(direction.sign * (there[1] - here[1]), direction.sign * (there[0] - here[0]))
    error = abs(wrap_angle(bearing - pose[2]))
    if space.motion.kind == DIFFERENTIAL:
        turning = error
    else:
        if space.motion.kind != DUBINS and space.motion.reverse_penalty == 0.0:
            error = min(error, math.pi - error)
        turning = error - math.sin(error)
    leg = separation(position(level, heuristic, node), there)
    rate = (heuristic.costs[node] - heuristic.costs[waypoint]) / leg if leg > 0.0 else 1.0
    return heuristic.costs[waypoint] + rate * gap + min(space.motion.turning, gap) * turning


@routine
def best_priority(direction: SearchDirection) -> float:
    return least_priority(direction.heap) if direction.heap[0] else math.inf
