"""Hybrid A* (Dolgov, Thrun, Montemerlo and Diebel, 2008), for cars and for footprints.

It departs from the paper in searching from both ends, so that a tight goal is as easy as a tight start,
and in refining its own bins (see `direction.next_state`).
"""

import math
from collections.abc import Generator
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.heap import Heap
from mptplan._runtime.jit import hot_kernel, routine
from mptplan._runtime.scratch import Pool
from mptplan.geometry.segments import COLUMNS, DISTANCE, Path, Pose, advance, start_of
from mptplan.planners.hybrid_astar.bins import bin_key, enlarged, find_slot, new_bins
from mptplan.planners.hybrid_astar.direction import (
    COST_SO_FAR,
    DEPTH,
    EXPANSION_COUNT,
    GEAR,
    MOST_CHILDREN,
    PARENT_STATE,
    STATE_COUNT,
    Lattice,
    SearchDirection,
    add_state,
    best_priority,
    expand,
    move_cost,
    next_state,
    queue_state,
    waypoint_of,
)
from mptplan.planners.problem import Problem, Steps
from mptplan.planners.sampling.tree import branch_to, tree_edges
from mptplan.planners.search_mask import EVERYWHERE, SearchMask
from mptplan.planners.theta_star.search import (
    CLOSED_COUNT,
    SEARCHES,
    SOURCE,
    Graph,
    position,
    separation,
    start_search,
)
from mptplan.planners.theta_star.search import expand as expand_theta
from mptplan.scene.access import Entry
from mptplan.scene.tiles import Indices
from mptplan.space.collision.sweep import pose_is_free
from mptplan.space.goal_region import GoalRegion, distance_to, yaw_error
from mptplan.space.motion import DIFFERENTIAL, DUBINS
from mptplan.space.state_space import Space, can_drive, check_edge, path_through
from mptplan.space.steering import EDGE_SEGMENTS

STATE_CAPACITY = 4_000_000
HYBRID_BATCH = 256
ROADMAP_BATCH = 4000
# The heuristic's weight in each round. Later rounds run only while a target length is unmet.
WEIGHTS = (1.2, 1.1, 1.0)
# The search looks wherever the guide gives this probability or more.
HYBRID_THRESHOLD = 0.25
# Expansions after which the search gives up on a region, and after which a path within tolerance will do.
TRUSTED_EXPANSIONS, NEAR_ENOUGH = 4000, 20_000
GOAL_HEADINGS = 16
# The places in `Connection.states`: a forward state, the backward one that it joins or -1 for the goal
# itself, and a forward state that ends within tolerance.
FORWARD, BACKWARD, NEAR = range(3)


class Connection(NamedTuple):
    """The best way found between the two directions."""

    cost: NDArray[np.float64]
    states: NDArray[np.int64]
    edge: Path
    target: Pose
    goal: GoalRegion


def _new_states(capacity: int) -> tuple[NDArray[np.float64], Indices, Heap]:
    return np.empty((capacity, GEAR + 1)), np.empty((capacity, 3), np.int32), np.empty(capacity + 2, np.int64)


_STATES = Pool(_new_states)


def hybrid_astar(problem: Problem) -> Steps:
    query = problem.query
    if not query.scene.roadmap.joins(query.start_entry, query.goal_entry):
        return
    if problem.region is not None:
        yield from _round(
            problem,
            problem.mask(HYBRID_THRESHOLD),
            WEIGHTS[0],
            TRUSTED_EXPANSIONS if problem.explore else math.inf,
        )
    is_settled = problem.path is not None and not problem.may_be_misled
    for weight in WEIGHTS[1:] if is_settled else WEIGHTS:
        if problem.satisfied and weight != WEIGHTS[0]:
            return
        yield from _round(problem, EVERYWHERE if problem.explore else problem.mask(), weight, math.inf)
        if problem.path is None:
            return


def _lattice(space: Space, mask: SearchMask, weight: float) -> Lattice:
    motion = space.motion
    # A robot of about a cell's size manoeuvres inside single cells, which longer steps would never resolve.
    shortest = min(max(motion.turning + space.shape.circumradius, 1.0), 4.0)
    if motion.kind == DIFFERENTIAL:
        step, turn = min(max(0.5 * space.shape.circumradius, shortest), 12.0), math.pi / 8
    else:
        step = min(max(0.5 * motion.turning, shortest), 16.0)
        turn = min(step / motion.turning, 0.5 * math.pi)
    sectors = min(max(math.ceil(math.tau / turn), 16), 128)
    return Lattice(step, turn, step / 1.42, sectors, weight, 4.0 * step, mask)


def _open_direction(
    problem: Problem, lattice: Lattice, sign: float, memory: ExitStack
) -> Generator[None, None, SearchDirection]:
    """Return the direction from the start or from the goal, once its heuristic reaches it."""
    query, roadmap, slot = problem.query, problem.query.scene.roadmap, int(sign < 0)
    graph = Graph(roadmap.levels[0], roadmap.pieces, lattice.mask)
    states = memory.enter_context(_STATES.borrow(STATE_CAPACITY))
    heuristic = memory.enter_context(SEARCHES.borrow(len(graph.level.areas)))
    direction = SearchDirection(sign, *states, np.zeros(2, np.int64), new_bins(), heuristic, graph)
    root, entries = (query.start, query.goal)[slot], (query.start_entry, query.goal_entry)
    restart = True
    while not _open(problem.space, lattice, direction, entries[1 - slot], entries[slot], root, restart):
        restart = False
        yield
    return direction


def _round(problem: Problem, mask: SearchMask, weight: float, patience: float) -> Steps:
    """Search until no open state promises a cheaper path, or until `patience` expansions find none."""
    lattice = _lattice(problem.space, mask, weight)
    with ExitStack() as memory:
        directions = []
        for sign in (1.0, -1.0):
            directions.append((yield from _open_direction(problem, lattice, sign, memory)))
        try:
            yield from _search(problem, lattice, directions, patience)
        finally:
            if problem.tally.trees is not None:
                problem.tally.trees += map(_expanded_edges, directions)


def _search(problem: Problem, lattice: Lattice, directions: list[SearchDirection], patience: float) -> Steps:
    space, query, tally, edge = (
        problem.space,
        problem.query,
        problem.tally,
        np.empty((EDGE_SEGMENTS, COLUMNS)),
    )
    connection = Connection(np.full(1, math.inf), np.full(3, -1), edge, query.goal, problem.goal)
    earlier_vertices, expanded, side = tally.vertices, 0, 0
    has_other_goals = problem.goal.tolerance or math.isnan(query.goal[2])
    while (
        tally.room > 0
        and expanded < patience
        and directions[side].counts[STATE_COUNT] + HYBRID_BATCH * (MOST_CHILDREN + 1) < STATE_CAPACITY
    ):
        direction = directions[side]
        if 2 * (direction.counts.item(EXPANSION_COUNT) + HYBRID_BATCH) > len(direction.bins):
            direction = directions[side] = direction._replace(bins=(yield from enlarged(direction.bins)))
        unmet = connection.states.item(FORWARD) < 0
        priority = _advance(
            space, lattice, direction, directions[1 - side], connection, min(HYBRID_BATCH, tally.room)
        )
        expanded = directions[0].counts.item(EXPANSION_COUNT) + directions[1].counts.item(EXPANSION_COUNT)
        tally.vertices = earlier_vertices + expanded
        if unmet and connection.states.item(FORWARD) >= 0:
            # In hand at once, in case the clock ends the search.
            problem.consider(_joined_path(space, directions[0], directions[1], connection))
            patience = 1.5 * expanded + HYBRID_BATCH
        elif unmet and connection.states.item(NEAR) >= 0:
            problem.consider(_branch_path(directions[0], connection.states.item(NEAR)), exact=False)
            patience = min(patience, NEAR_ENOUGH)
        # The goal's direction begins at a few poses, so the start's may reach others after that has run out.
        is_inconclusive = direction.sign < 0 and has_other_goals and priority == math.inf
        if priority >= connection.cost.item() and not is_inconclusive:
            break
        side = 1 - side
        yield
    if connection.states.item(FORWARD) >= 0:
        yield from problem.offer(_joined_path(space, directions[0], directions[1], connection))
    elif connection.states.item(NEAR) >= 0:
        yield from problem.offer(_branch_path(directions[0], connection.states.item(NEAR)), exact=False)


def _expanded_edges(direction: SearchDirection) -> NDArray[np.float64]:
    parents = np.full(direction.counts[STATE_COUNT], -1, np.int32)
    expanded = direction.bins[direction.bins[:, 0] != 0, 1]
    parents[expanded] = direction.links[expanded, PARENT_STATE]
    return tree_edges(direction.states, parents)


def _branch_path(direction: SearchDirection, state: int) -> Path:
    """Return the segments between a direction's root and a state, in the order that they are driven."""
    rows = direction.states[branch_to(direction.links[:, PARENT_STATE], state), :COLUMNS]
    if direction.sign > 0:
        return np.hstack([rows[:-1, :DISTANCE], rows[1:, DISTANCE:]])
    return rows[:0:-1] * (1, 1, 1, -1, -1)


def _joined_path(
    space: Space, forward: SearchDirection, backward: SearchDirection, connection: Connection
) -> Path:
    first, last = connection.states[:NEAR].tolist()
    ends = np.array(
        [
            forward.states[first, :DISTANCE],
            backward.states[last, :DISTANCE] if last >= 0 else connection.target,
        ]
    )
    bridge = path_through(space, ends)
    assert bridge is not None, "the directions met along this very edge"
    return np.vstack([_branch_path(forward, first), bridge, _branch_path(backward, max(last, 0))])


@hot_kernel
def _open(
    space: Space,
    lattice: Lattice,
    direction: SearchDirection,
    source: Entry,
    target: Entry,
    root: Pose,
    restart: bool,
) -> bool:
    """Search one batch of the heuristic. Once that reaches the root, queue the root and return True."""
    if restart:
        start_search(
            direction.graph.level,
            direction.heuristic,
            (source[0], target[0]),
            ((source[1], source[2]), (target[1], target[2])),
        )
    if (
        not expand_theta(space, direction.graph, direction.heuristic, target[0], ROADMAP_BATCH)
        and direction.heuristic.open_list[0]
    ):
        return False
    direction.heap[0] = 0
    for index in range(GOAL_HEADINGS if math.isnan(root[2]) else 1):
        pose = root[0], root[1], index * math.tau / GOAL_HEADINGS if math.isnan(root[2]) else root[2]
        state = add_state(direction, pose, -1, (0.0, 0.0), 0.0)
        if pose_is_free(space.obstacles, space.shape, pose):
            queue_state(space, lattice, direction, state, 0)
    return True


@hot_kernel
def _advance(
    space: Space,
    lattice: Lattice,
    direction: SearchDirection,
    other: SearchDirection,
    connection: Connection,
    batch: int,
) -> float:
    """Pop a batch of states, stopping early at a first connection. Return the best priority left."""
    unmet, work = connection.states[FORWARD] < 0, direction.heuristic.state[CLOSED_COUNT]
    for _ in range(batch):
        if (
            best_priority(direction) >= connection.cost[0]
            or direction.heuristic.state[CLOSED_COUNT] > work + ROADMAP_BATCH
        ):
            break
        state = next_state(space, lattice, direction)
        if state < 0:
            continue
        _expand_analytically(space, lattice, direction, other, connection, state)
        if direction.sign > 0.0 and connection.goal.tolerance > 0.0 and connection.states[NEAR] < 0:
            _try_ending_near(space, direction, connection, state)
        expand(space, lattice, direction, state)
        if unmet and connection.states[FORWARD] >= 0:
            break
    return best_priority(direction)


@routine
def _expand_analytically(
    space: Space,
    lattice: Lattice,
    direction: SearchDirection,
    other: SearchDirection,
    connection: Connection,
    state: int,
) -> None:
    """Try an edge to the far end if it is near or in sight, and to the other direction where they touch."""
    pose, far_end = start_of(direction.states, state), int(direction.heuristic.state[SOURCE])
    near = (
        separation((pose[0], pose[1]), position(direction.graph.level, direction.heuristic, far_end))
        < 4.0 * space.motion.turning
    )
    if near or waypoint_of(direction, state) == far_end:
        _try_edge(space, direction, other, connection, state, -1 if direction.sign > 0.0 else 0)
    slot = find_slot(
        other.bins, bin_key(pose, lattice.side, lattice.sectors, int(direction.links[state, DEPTH]))
    )
    partner = other.bins[slot, 1] if other.bins[slot, 0] else -1
    # Poses in one bin are too close for a short edge, so the partner's ancestors are tried as well.
    for _ in range(5):
        if partner < 0:
            break
        _try_edge(space, direction, other, connection, state, partner)
        partner = other.links[partner, PARENT_STATE]


@routine
def _try_edge(
    space: Space,
    direction: SearchDirection,
    other: SearchDirection,
    connection: Connection,
    state: int,
    partner: int,
) -> None:
    here, there = (
        start_of(direction.states, state),
        start_of(other.states, partner) if partner >= 0 else connection.target,
    )
    cost = direction.states[state, COST_SO_FAR] + (
        other.states[partner, COST_SO_FAR] if partner >= 0 else 0.0
    )
    gears = direction.states[state, GEAR], other.states[partner, GEAR] if partner >= 0 else 0.0
    if direction.sign < 0.0:
        here, there, state, partner, gears = there, here, partner, state, (gears[1], gears[0])
    cost += check_edge(space, here, there, gears, connection.cost[0] - cost, connection.edge)[0]
    if cost < math.inf:
        connection.cost[0], connection.states[FORWARD], connection.states[BACKWARD] = cost, state, partner


@routine
def _try_ending_near(space: Space, direction: SearchDirection, connection: Connection, state: int) -> None:
    """Turn just enough to suit the goal's heading, and see whether that ends within tolerance."""
    pose = start_of(direction.states, state)
    error = yaw_error(connection.goal, pose[2])
    turn = math.copysign(max(abs(error) - 0.999 * connection.goal.yaw_tolerance, 0.0), error)
    for gear in range(1 if space.motion.kind in (DUBINS, DIFFERENTIAL) else 2):
        move = (
            (0.0 if space.motion.kind == DIFFERENTIAL else (1 - 2 * gear) * abs(turn) * space.motion.turning),
            turn,
        )
        end = advance(pose, move[0], turn)
        if distance_to(connection.goal, end) < connection.goal.tolerance and can_drive(
            space, pose, move[0], turn
        ):
            connection.states[NEAR] = (
                add_state(direction, end, state, move, move_cost(space, direction, state, move))
                if turn
                else state
            )
            return
