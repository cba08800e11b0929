"""The steps of Hybrid A*: pop a move, check it, expand the state that it leads to, and try to connect."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.heap import least_priority, pop, push
from mptplan._runtime.jit import brief_kernel, hot_kernel, large_routine, routine
from mptplan.geometry.placement import Placement, moved, placement_of
from mptplan.geometry.segments import (
    ALONG_HEADING,
    Path,
    Pose,
    advance,
    append_segment,
    move_of,
    part_of,
    start_of,
)
from mptplan.planners.hybrid_astar.bins import bin_key, find_slot
from mptplan.planners.hybrid_astar.estimate import (
    Routes,
    arrival_alignment,
    estimate,
    first_turning_place,
    next_corner,
    node_at,
)
from mptplan.planners.hybrid_astar.primitives import MOST_PRIMITIVES, Lattice, primitive_move, reversed_move
from mptplan.planners.hybrid_astar.shuffle import SHUFFLE_STATES, shuffle
from mptplan.planners.hybrid_astar.tree import (
    BEARING,
    COST_SO_FAR,
    DEPTH,
    DEPTHS,
    GEAR,
    PARENT_STATE,
    PRIORITY,
    ROADMAP_NODE,
    SHUFFLE_LIST,
    STATE_COUNT,
    StateTree,
    add_state,
    best_priority,
    branch_size,
    next_list,
    write_branch,
)
from mptplan.planners.search_mask import heading_at, probability_at
from mptplan.planners.theta_star.search import CLOSED_COUNT, SOURCE, TARGET, separation, start_search
from mptplan.planners.theta_star.search import expand as expand_routes
from mptplan.scene.access import Point
from mptplan.space.collision.sweep import free_share, incentre_at, incircle_collides, pose_is_free
from mptplan.space.cost import plain_cost, segment_cost, shift, stop_cost, stretch_cost, travel_cost
from mptplan.space.cost_field import pose_rate
from mptplan.space.goal_region import GoalRegion, distance_to, yaw_error
from mptplan.space.motion import DUBINS, OMNIDIRECTIONAL, REEDS_SHEPP, Motion, is_car
from mptplan.space.region_constraint import segment_is_inside
from mptplan.space.state_space import Space, can_drive, can_follow
from mptplan.space.steering import EDGE_SEGMENTS, append_edge

# The roadmap nodes that the estimate may expand between two looks at the clock.
ROADMAP_BATCH = 4000
# The headings of the roots at a goal that leaves its heading open.
GOAL_HEADINGS = 16
# An entry of an open list names a state, a primitive, and how often that is halved; or else TO_CONTACT.
EXTENTS = 8
MOST_MOVE_HALVINGS, TO_CONTACT = 5, EXTENTS - 1
# The open list in which a move until contact waits. It takes several checks, and is seldom of use.
CONTACT_DEPTH = 4
# A move's mean cost for a unit of length rises steeply if it is this many times that at its start.
STEEP_RISE = 2.0
# How many of the ancestors of a state of the other tree are tried with it.
MEETING_TRIES = 2
# The places in `Connection.states`: a state of the start's tree, the state of the goal's tree that it joins
# or -1 for the goal itself, and a state of the start's tree that is within the goal's tolerances.
FROM_START, FROM_GOAL, NEAR_GOAL = range(3)


class SearchDirection(NamedTuple):
    # 1 for the search from the start. The one from the goal has -1, and its moves run back in time.
    sign: float
    weight: float
    routes: Routes
    tree: StateTree
    # The route's `arrival_alignment`.
    arrival: float


class Connection(NamedTuple):
    """The cheapest way found between the two trees."""

    cost: NDArray[np.float64]
    states: NDArray[np.int64]
    # The free pose that the search aims for, the gear after it, and the region round it.
    target: Pose
    gear: float
    goal: GoalRegion
    # The segment that takes a state into that region, and scratch for an edge.
    last_turn: Path
    edge: Path


@hot_kernel
def open_routes(
    space: Space,
    routes: Routes,
    nodes: tuple[int, int],
    ends: tuple[Point, Point],
    far_end: Pose,
    sign: float,
    is_new: bool,
) -> tuple[bool, float]:
    """Search one batch of routes. Return whether they have reached the root, and the `arrival_alignment`."""
    search = routes.search
    if is_new:
        start_search(routes.graph.level, search, nodes, ends)
    if expand_routes(space, routes.graph, search, nodes[1], ROADMAP_BATCH):
        return True, arrival_alignment(routes, nodes[1], far_end, sign)
    return search.open_list[0] == 0, math.nan


@hot_kernel
def grow(
    space: Space,
    lattice: Lattice,
    direction: SearchDirection,
    other: StateTree,
    connection: Connection,
    root: Pose,
    gear: float,
    batch: int,
) -> float:
    """Add up to a batch of states, stopping early at a first connection. Return the `best_priority` left."""
    tree, routes = direction.tree, direction.routes.search
    is_unmet, last_state = connection.states[FROM_START] < 0, tree.counts[STATE_COUNT] + batch
    last_node, roots = routes.state[CLOSED_COUNT] + ROADMAP_BATCH, GOAL_HEADINGS if math.isnan(root[2]) else 1
    next_root = 0 if tree.counts[STATE_COUNT] == 0 else roots
    for _ in range(8 * batch + roots):
        if tree.counts[STATE_COUNT] >= last_state:
            break
        if next_root < roots:
            pose = root[0], root[1], next_root * math.tau / roots if roots > 1 else root[2]
            state, next_root = _add_root(space, lattice, direction, pose, gear), next_root + 1
        elif (is_unmet and connection.states[FROM_START] >= 0) or routes.state[CLOSED_COUNT] > last_node:
            break
        else:
            depth = next_list(tree, connection.cost[0])
            if depth == SHUFFLE_LIST and batch < SHUFFLE_STATES:
                # The caller's ceiling on vertices leaves no room for it.
                tree.open_lists[SHUFFLE_LIST, 0] = 0
                continue
            if depth < 0 or (
                depth == SHUFFLE_LIST and tree.counts[STATE_COUNT] + SHUFFLE_STATES > last_state
            ):
                break
            is_shuffle = depth == SHUFFLE_LIST
            state = (
                _shuffle_out(space, lattice, direction)
                if is_shuffle
                else _pop_state(space, lattice, direction, depth)
            )
        if state >= 0:
            _expand(space, lattice, direction, state, connection.cost[0])
            _connect(space, lattice, direction, other, connection, state)
    return best_priority(tree)


@brief_kernel
def write_path(
    motion: Motion, forward: StateTree, backward: StateTree, connection: Connection, path: Path
) -> int:
    """Write the connection's path, or else the one that ends near the goal. Return its segment count.

    If the array is too short, return minus the length that it needs.
    """
    first, last = connection.states[FROM_START], connection.states[FROM_GOAL]
    state = first if first >= 0 else connection.states[NEAR_GOAL]
    needed = branch_size(forward, state) + branch_size(backward, last) + EDGE_SEGMENTS
    if needed > len(path):
        return -needed
    count = write_branch(forward, state, 1.0, path, 0)
    if first < 0:
        return append_segment(
            path, count, start_of(connection.last_turn, 0), move_of(connection.last_turn, 0)
        )
    there, gear = connection.target, connection.gear
    if last >= 0:
        there, gear = start_of(backward.states, last), backward.states[last, GEAR]
    count = append_edge(
        motion, start_of(forward.states, first), there, (forward.states[first, GEAR], gear), path, count
    )
    return write_branch(backward, last, -1.0, path, count)


@routine
def _add_root(space: Space, lattice: Lattice, direction: SearchDirection, pose: Pose, gear: float) -> int:
    if not pose_is_free(space.obstacles, space.shape, pose):
        return -1
    tree, routes = direction.tree, direction.routes.search
    state = add_state(tree, pose, -1, (0.0, 0.0, ALONG_HEADING), 0.0, gear)
    is_routed = routes.marks[routes.state[TARGET]] == routes.marks[routes.state[SOURCE]]
    tree.links[state, ROADMAP_NODE], tree.states[state, PRIORITY] = (
        routes.state[TARGET if is_routed else SOURCE],
        0.0,
    )
    _close(space, lattice, tree, state, 0)
    if space.motion.kind == REEDS_SHEPP:
        push(tree.open_lists[SHUFFLE_LIST], 0.0, state)
    return state


@routine
def _shuffle_out(space: Space, lattice: Lattice, direction: SearchDirection) -> int:
    tree = direction.tree
    state = shuffle(space, lattice, tree, direction.sign)
    if state >= 0:
        depth = _free_depth(space, lattice, tree, start_of(tree.states, state), tree.states[state, GEAR], 0)
        _close(space, lattice, tree, state, min(depth, DEPTHS - 1))
    return state


@routine
def _pop_state(space: Space, lattice: Lattice, direction: SearchDirection, depth: int) -> int:
    """Pop a move and return the state that it leads to, or -1 if it is blocked or its bin is taken.

    Neither is dropped. A move whose bin is taken waits for a finer one, and a blocked move is shortened.
    """
    tree = direction.tree
    priority, entry = least_priority(tree.open_lists[depth]), pop(tree.open_lists[depth])
    parent, index, extent = (
        entry // (EXTENTS * MOST_PRIMITIVES),
        entry // EXTENTS % MOST_PRIMITIVES,
        entry % EXTENTS,
    )
    start, gear = start_of(tree.states, parent), tree.states[parent, GEAR]
    origin, move = (
        placement_of(start),
        primitive_move(lattice, index, direction.sign, start, tree.states[parent, BEARING]),
    )
    tree.counts[depth] += 1
    share = 1.0 / (1 << extent)
    if extent == TO_CONTACT:
        tree.counts[depth] += 2
        share = free_share(space.obstacles, space.shape, origin, move, lattice.side / (4 << depth))
        if share == 0.0:
            return -1
    move = part_of(move, share)
    x, y, _, _ = moved(origin, move, 1.0)
    pose, driven = (x, y, start[2] + move[1]), move if direction.sign > 0.0 else reversed_move(move)
    next_gear = shift(gear, driven[0])
    free = _free_depth(space, lattice, tree, pose, next_gear, 0)
    if free > depth:
        _enqueue(tree, free, priority, entry)
        return -1
    if extent != TO_CONTACT and free_share(space.obstacles, space.shape, origin, move, math.inf) < 1.0:
        _enqueue_shortened(space, tree, parent, entry)
        return -1
    if not segment_is_inside(space.constraint, start, move):
        return -1
    cost = segment_cost(space.motion, space.cost_field, gear, start if direction.sign > 0.0 else pose, driven)
    state = add_state(tree, pose, parent, move, tree.states[parent, COST_SO_FAR] + cost, next_gear)
    tree.links[state, ROADMAP_NODE] = tree.links[parent, ROADMAP_NODE]
    _close(space, lattice, tree, state, free)
    return state


@routine
def _expand(space: Space, lattice: Lattice, direction: SearchDirection, state: int, bound: float) -> None:
    """Queue a state's primitives by the cost and the estimate at their ends. None is checked exactly yet."""
    tree, routes, motion, mask = direction.tree, direction.routes, space.motion, direction.routes.graph.mask
    start, gear, so_far = (
        start_of(tree.states, state),
        tree.states[state, GEAR],
        tree.states[state, COST_SO_FAR],
    )
    origin, rate, turning_place = placement_of(start), 1.0, math.inf
    for index in range(-1, len(lattice.primitives)):
        move, end, entry = (0.0, 0.0, ALONG_HEADING), origin, (state * MOST_PRIMITIVES + index) * EXTENTS
        cost, next_gear, depth = so_far, gear, 0
        # The state itself comes first, to find its roadmap node and its own priority.
        if index >= 0:
            move = primitive_move(lattice, index, direction.sign, start, tree.states[state, BEARING])
            if move[0] == 0.0 and move[1] == 0.0:
                continue
            end, distance = (
                moved(origin, move, 1.0),
                move[0] * (direction.sign if math.isnan(move[2]) else 1.0),
            )
            if mask.threshold > 0.0 and probability_at(mask, end[0], end[1]) < mask.threshold:
                continue
            if incircle_collides(space.obstacles, space.shape, end):
                _enqueue_shortened(space, tree, state, entry)
                continue
            next_gear = shift(gear, distance)
            depth = _free_depth(space, lattice, tree, (end[0], end[1], start[2] + move[1]), next_gear, 0)
            mean_rate = 0.5 * (rate + pose_rate(space.cost_field, end)) if depth == 0 else rate
            # A move that runs into a high cost is as good as blocked, so a shorter one is tried as well.
            if mean_rate > STEEP_RISE * rate:
                _enqueue(tree, 1, tree.states[state, PRIORITY], entry + 1)
            cost += mean_rate * travel_cost(motion, distance, move[1]) + stop_cost(
                motion, gear, shift(0.0, distance)
            )
        node = node_at(space, routes, end, tree.links[state, ROADMAP_NODE])
        if index < 0 and motion.reverse_penalty > 0.0 and motion.kind != DUBINS:
            turning_place = first_turning_place(space, routes, node, origin, direction.sign)
        remaining = estimate(
            space, routes, node, end, next_gear, direction.sign, direction.arrival, turning_place
        )
        priority = cost + direction.weight * (remaining + motion.turning * _misalignment(space, routes, end))
        if index < 0:
            (x, y), corner = incentre_at(space.shape, start), next_corner(routes, node)
            tree.states[state, BEARING], rate = (
                math.atan2(corner[1] - y, corner[0] - x),
                pose_rate(space.cost_field, end),
            )
            tree.links[state, ROADMAP_NODE], tree.states[state, PRIORITY] = node, priority
        elif priority < bound:
            _enqueue(tree, depth, priority, entry)


@routine
def _misalignment(space: Space, routes: Routes, placement: Placement) -> float:
    """Return how far a heading is from the one that the guide proposes, weighted by its confidence."""
    if routes.graph.mask.headings.size == 0:
        return 0.0
    cos, sin = heading_at(routes.graph.mask, placement[0], placement[1])
    along = cos * placement[2] + sin * placement[3]
    return math.sqrt(cos * cos + sin * sin) - (along if space.motion.kind == DUBINS else abs(along))


@routine
def _enqueue_shortened(space: Space, tree: StateTree, parent: int, entry: int) -> None:
    """Queue half of a blocked move. A robot that can back away also tries it as far as it goes."""
    halvings, priority = entry % EXTENTS, tree.states[parent, PRIORITY]
    if halvings < MOST_MOVE_HALVINGS:
        _enqueue(tree, halvings + 1, priority, entry + 1)
    if halvings == 0 and space.motion.kind != DUBINS:
        _enqueue(tree, CONTACT_DEPTH, priority, entry + TO_CONTACT)


@routine
def _enqueue(tree: StateTree, depth: int, priority: float, entry: int) -> None:
    if depth < DEPTHS and tree.open_lists[depth, 0] + 2 < tree.open_lists.shape[1]:
        push(tree.open_lists[depth], priority, entry)


@routine
def _key(space: Space, lattice: Lattice, pose: Pose, gear: float, depth: int) -> int:
    """Gears share a bin unless a stop costs something."""
    matters = space.motion.cusp_penalty + space.motion.pivot_penalty > 0.0
    return bin_key(pose, gear if matters else 0.0, lattice.side, lattice.sectors, depth)


@routine
def _free_depth(space: Space, lattice: Lattice, tree: StateTree, pose: Pose, gear: float, depth: int) -> int:
    """Return the first depth from this one at which a pose's bin is empty."""
    while depth < DEPTHS and tree.bins[find_slot(tree.bins, _key(space, lattice, pose, gear, depth)), 0]:
        depth += 1
    return depth


@routine
def _close(space: Space, lattice: Lattice, tree: StateTree, state: int, depth: int) -> None:
    key = _key(space, lattice, start_of(tree.states, state), tree.states[state, GEAR], depth)
    slot = find_slot(tree.bins, key)
    tree.bins[slot, 0], tree.bins[slot, 1], tree.links[state, DEPTH] = key, state, depth


@routine
def _connect(
    space: Space,
    lattice: Lattice,
    direction: SearchDirection,
    other: StateTree,
    connection: Connection,
    state: int,
) -> None:
    """The analytic expansion: try an edge to the far end, and edges to the other tree where the two touch."""
    tree, routes, pose = direction.tree, direction.routes.search, start_of(direction.tree.states, state)
    node = tree.links[state, ROADMAP_NODE]
    steps = routes.costs[node] / lattice.step
    is_in_sight = steps < 8.0 or routes.parents[node] == routes.state[SOURCE]
    is_due = is_in_sight and state % (1 + int(0.25 * steps) + tree.links[state, DEPTH]) == 0
    key = _key(space, lattice, pose, tree.states[state, GEAR], tree.links[state, DEPTH])
    slot = find_slot(other.bins, key)
    partner = other.bins[slot, 1] if other.bins[slot, 0] else -1
    if (
        partner >= 0
        and tree.states[state, COST_SO_FAR] + other.states[partner, COST_SO_FAR] > 0.995 * connection.cost[0]
    ):
        partner = -1
    for attempt in range(-1 if is_due else 0, MEETING_TRIES if partner >= 0 else 0):
        # Poses in one bin are too close for a short edge, so the partner's ancestors are tried.
        for _ in range(attempt + 1):
            partner = (
                other.links[partner, PARENT_STATE] if other.links[partner, PARENT_STATE] >= 0 else partner
            )
        if direction.sign > 0.0:
            _try_edge(space, tree, other, connection, state, partner if attempt >= 0 else -1)
        else:
            _try_edge(space, other, tree, connection, partner if attempt >= 0 else 0, state)
    if direction.sign > 0.0 and connection.goal.tolerance > 0.0 and connection.states[NEAR_GOAL] < 0:
        _try_ending_near(space, tree, connection, state)


@large_routine
def _try_edge(
    space: Space, forward: StateTree, backward: StateTree, connection: Connection, first: int, last: int
) -> None:
    here, there, gear, cost = (
        start_of(forward.states, first),
        connection.target,
        connection.gear,
        forward.states[first, COST_SO_FAR],
    )
    if last >= 0:
        there, gear, cost = (
            start_of(backward.states, last),
            backward.states[last, GEAR],
            cost + backward.states[last, COST_SO_FAR],
        )
    if cost + separation((here[0], here[1]), (there[0], there[1])) >= connection.cost[0]:
        return
    gears, edge = (forward.states[first, GEAR], gear), connection.edge
    count = append_edge(space.motion, here, there, gears, edge, 0)
    if cost + plain_cost(space.motion, edge, count, gears) < connection.cost[0] and can_follow(
        space, edge, 0, count
    ):
        cost += stretch_cost(space.motion, space.cost_field, edge, 0, count, gears)
        if cost < connection.cost[0]:
            connection.cost[0], connection.states[FROM_START], connection.states[FROM_GOAL] = (
                cost,
                first,
                last,
            )


@routine
def _try_ending_near(space: Space, tree: StateTree, connection: Connection, state: int) -> None:
    """Turn just enough to suit the goal's heading, and see whether that ends within tolerance."""
    pose, motion = start_of(tree.states, state), space.motion
    error = yaw_error(connection.goal, pose[2])
    turn = math.copysign(max(abs(error) - 0.999 * connection.goal.yaw_tolerance, 0.0), error)
    for gear in range(2 if motion.kind == REEDS_SHEPP else 1):
        distance = (1 - 2 * gear) * abs(turn) * motion.turning if is_car(motion) else 0.0
        end, move = (
            advance(pose, distance, turn),
            (distance, turn, 0.0 if motion.kind == OMNIDIRECTIONAL else ALONG_HEADING),
        )
        if distance_to(connection.goal, end) < connection.goal.tolerance and can_drive(space, pose, move):
            connection.states[NEAR_GOAL] = state
            append_segment(connection.last_turn, 0, pose, move)
            return
