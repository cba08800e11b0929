"""One direction of Hybrid A*: its states, and how it expands them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.heap import Heap, least_priority, pop, push
from mptplan._runtime.jit import large_routine, routine
from mptplan.geometry.segments import DISTANCE, TURN, Pose, advance, start_of, wrap_angle
from mptplan.planners.hybrid_astar.bins import Bins, bin_key, find_slot
from mptplan.planners.search_mask import Focus, heading_at, probability_at
from mptplan.planners.theta_star.search import SOURCE, Graph, Wave, distance, is_closed, position, spread
from mptplan.scene.tiles import Indices, piece_at
from mptplan.space.collision.sweep import core_centre, core_collides
from mptplan.space.cost_field import segment_rate
from mptplan.space.motion import DIFFERENTIAL, DUBINS, segment_cost
from mptplan.space.state_space import Space, can_drive

# A state's row is its pose, the move that led to it, its cost, and its priority at depth 0.
COST, PRIORITY = 5, 6
# Its links: its parent, the roadmap node that it was last in, and the depth that its priority was set for.
PARENT, NODE, DEPTH = range(3)
STATES, EXPANDED = range(2)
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
    focus: Focus


class Front(NamedTuple):
    # 1 for the search from the start. The one from the goal has -1, and its moves run back in time.
    direction: float
    states: NDArray[np.float64]
    links: Indices
    heap: Heap
    counts: NDArray[np.int64]
    bins: Bins
    # Spreads from the far end, and gives the distance to it round obstacles.
    wave: Wave
    graph: Graph


@routine
def add_state(front: Front, pose: Pose, parent: int, move: tuple[float, float], cost: float) -> int:
    state, row = front.counts[STATES], front.states[front.counts[STATES]]
    row[0], row[1], row[2], row[DISTANCE], row[TURN], row[COST] = (
        pose[0],
        pose[1],
        pose[2],
        move[0],
        move[1],
        cost,
    )
    front.links[state, PARENT], front.links[state, DEPTH] = parent, 0
    front.links[state, NODE] = front.links[parent, NODE] if parent >= 0 else front.wave.state[SOURCE]
    front.counts[STATES] += 1
    return state


@routine
def waypoint_of(front: Front, state: int) -> int:
    """Return the roadmap node at the next corner on a state's way to the far end."""
    return front.wave.parents[front.links[state, NODE]]


@routine
def move_cost(space: Space, front: Front, parent: int, move: tuple[float, float]) -> float:
    rate = segment_rate(space.prices, start_of(front.states, parent), move[0], move[1])
    cusp = space.motion.cusp_penalty * (move[0] * front.states[parent, DISTANCE] < 0.0)
    return (
        front.states[parent, COST]
        + rate * segment_cost(space.motion, front.direction * move[0], move[1])
        + cusp
    )


@routine
def next_state(space: Space, lattice: Lattice, front: Front) -> int:
    """Pop a state and return it if it is to be expanded, or else -1.

    A state whose bin is taken is not dropped but waits for a finer bin, and a blocked move is tried again
    at half its size. So one search refines itself at doors and in tight corners, and nowhere else.
    """
    state = pop(front.heap)
    pose, parent = start_of(front.states, state), int(front.links[state, PARENT])
    depth = _free_depth(lattice, front, pose, int(front.links[state, DEPTH]))
    if depth > front.links[state, DEPTH]:
        _enqueue(lattice, front, state, depth)
        return -1
    move = front.states[state, DISTANCE], front.states[state, TURN]
    if parent >= 0 and not can_drive(space, start_of(front.states, parent), move[0], move[1]):
        _add_child(space, lattice, front, parent, (0.5 * move[0], 0.5 * move[1]), depth + 1)
        return -1
    key = bin_key(pose, lattice.side, lattice.sectors, depth)
    slot = find_slot(front.bins, key)
    front.bins[slot, 0], front.bins[slot, 1] = key, state
    front.counts[EXPANDED] += 1
    return state


@routine
def expand(space: Space, lattice: Lattice, front: Front, state: int) -> None:
    depth, pose = int(front.links[state, DEPTH]), start_of(front.states, state)
    step, turn = lattice.step / (1 << depth), lattice.turn / (1 << depth)
    x, y = position(front.graph.level, front.wave, waypoint_of(front, state))
    for gear in range(1 if space.motion.kind == DUBINS else 2):
        ahead = front.direction * (1 - 2 * gear)
        # Besides left, straight and right, one move turns towards the waypoint.
        aim = wrap_angle(math.atan2(ahead * (y - pose[1]), ahead * (x - pose[0])) - pose[2])
        for choice in range(4):
            angle = (0.0, turn, -turn, aim)[choice]
            if space.motion.kind == DIFFERENTIAL:
                wanted, move = gear == 0 or choice == 0, (0.0 if choice else ahead * step, angle)
            else:
                wanted, move = abs(angle) <= turn, (ahead * step, angle)
            if wanted and (choice < 3 or abs(aim) > 0.02):
                _add_child(space, lattice, front, state, move, 0)


@large_routine
def _add_child(
    space: Space, lattice: Lattice, front: Front, parent: int, move: tuple[float, float], depth: int
) -> None:
    """Queue a move, halved until it may be free. It is checked exactly only if it is ever popped."""
    origin = start_of(front.states, parent)
    pose = advance(origin, move[0], move[1])
    while depth <= MOST_DEPTH and core_collides(space.obstacles, space.shape, pose):
        move, depth = (0.5 * move[0], 0.5 * move[1]), depth + 1
        pose = advance(origin, move[0], move[1])
    focus = lattice.focus
    if focus.threshold > 0.0 and probability_at(focus, pose[0], pose[1]) < focus.threshold:
        return
    depth = _free_depth(lattice, front, pose, depth)
    if depth <= MOST_DEPTH:
        state = add_state(front, pose, parent, move, move_cost(space, front, parent, move))
        queue_state(space, lattice, front, state, depth)


@large_routine
def queue_state(space: Space, lattice: Lattice, front: Front, state: int, depth: int) -> None:
    pose = start_of(front.states, state)
    cos, sin = heading_at(lattice.focus, pose[0], pose[1])
    astray = 0.0
    if cos != 0.0 or sin != 0.0:
        along = cos * math.cos(pose[2]) + sin * math.sin(pose[2])
        astray = math.sqrt(cos * cos + sin * sin) - (along if space.motion.kind == DUBINS else abs(along))
    estimate = _estimate(space, front, state, pose) + space.motion.turning * astray
    front.states[state, PRIORITY] = front.states[state, COST] + lattice.weight * estimate
    _enqueue(lattice, front, state, depth)


@routine
def _enqueue(lattice: Lattice, front: Front, state: int, depth: int) -> None:
    if depth <= MOST_DEPTH:
        front.links[state, DEPTH] = depth
        push(front.heap, front.states[state, PRIORITY] + lattice.refinement * depth * (depth + 1) / 2, state)


@routine
def _free_depth(lattice: Lattice, front: Front, pose: Pose, depth: int) -> int:
    """Return the first depth from this one at which a pose's bin is empty."""
    while (
        depth <= MOST_DEPTH
        and front.bins[find_slot(front.bins, bin_key(pose, lattice.side, lattice.sectors, depth)), 0]
    ):
        depth += 1
    return depth


@routine
def _estimate(space: Space, front: Front, state: int, pose: Pose) -> float:
    """Estimate the cost to the far end: round the obstacles, plus turning towards the first corner."""
    wave, level, here = front.wave, front.graph.level, core_centre(space.shape, pose)
    node = piece_at(front.graph.pieces, int(here[0]), int(here[1]))
    if node >= 0 and (is_closed(wave, node) or spread(space, front.graph, wave, node, ESTIMATE_BUDGET)):
        front.links[state, NODE] = node
    node, waypoint = front.links[state, NODE], waypoint_of(front, state)
    there = position(level, wave, waypoint)
    gap = distance(here, there)
    bearing = math.atan2(front.direction * (there[1] - here[1]), front.direction * (there[0] - here[0]))
    error = abs(wrap_angle(bearing - pose[2]))
    if space.motion.kind == DIFFERENTIAL:
        turning = error
    else:
        if space.motion.kind != DUBINS and space.motion.reverse_penalty == 0.0:
            error = min(error, math.pi - error)
        turning = error - math.sin(error)
    leg = distance(position(level, wave, node), there)
    rate = (wave.costs[node] - wave.costs[waypoint]) / leg if leg > 0.0 else 1.0
    return wave.costs[waypoint] + rate * gap + min(space.motion.turning, gap) * turning


@routine
def best_priority(front: Front) -> float:
    return least_priority(front.heap) if front.heap[0] else math.inf
