"""Hybrid A* (Dolgov, Thrun, Montemerlo and Diebel, 2008), for cars and for footprints.

It departs from the paper in searching from both ends, so that a tight goal is as easy as a tight start,
and in refining its own bins (see `front.next_state`).
"""

import math
from collections.abc import Generator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.heap import Heap
from mptplan._runtime.jit import hot_kernel, routine
from mptplan._runtime.scratch import scratch
from mptplan.geometry.segments import COLUMNS, DISTANCE, Path, Pose, advance, start_of, wrap_angle
from mptplan.planners.hybrid_astar.bins import bin_key, enlarged, find_slot, new_bins
from mptplan.planners.hybrid_astar.direction import (
    COST,
    DEPTH,
    EXPANDED,
    MOST_CHILDREN,
    PARENT,
    STATES,
    Front,
    Lattice,
    add_state,
    best_priority,
    expand,
    move_cost,
    next_state,
    queue_state,
    waypoint_of,
)
from mptplan.planners.sampling.tree import branch_to, tree_edges
from mptplan.planners.search_mask import EVERYWHERE, Focus
from mptplan.planners.task import Steps, Task
from mptplan.planners.theta_star import search as waves
from mptplan.planners.theta_star.search import Graph, new_wave, position, spread, start_wave
from mptplan.scene.access import Entry
from mptplan.scene.tiles import Indices
from mptplan.space.collision.sweep import pose_is_free
from mptplan.space.motion import DIFFERENTIAL, DUBINS, EDGE_SEGMENTS
from mptplan.space.state_space import Space, can_drive, edge_cost, path_through

CAPACITY = 4_000_000
BATCH = 256
ROADMAP_BATCH = 4000
# The heuristic's weight in each round. Later rounds run only while a target length is unmet.
WEIGHTS = (1.2, 1.1, 1.0)
# The search looks wherever the guide gives this probability or more.
FAIR_CHANCE = 0.25
# Expansions after which a region is doubted, and after which a path that ends within tolerance will do.
DOUBT, NEAR_ENOUGH = 4000, 20_000
GOAL_HEADINGS = 16
# The places in `Meeting.states`: a forward state, the backward one that it joins or -1 for the goal
# itself, and a forward state that ends within tolerance.
FORWARD, BACKWARD, NEAR = range(3)


class Meeting(NamedTuple):
    """The best way found between the two fronts."""

    cost: NDArray[np.float64]
    states: NDArray[np.int64]
    edge: Path
    goal: Pose
    wish: Pose
    tolerance: float
    yaw_tolerance: float


def _new_states(capacity: int) -> tuple[NDArray[np.float64], Indices, Heap]:
    return np.empty((capacity, 7)), np.empty((capacity, 3), np.int32), np.empty(capacity + 2, np.int64)


def hybrid_astar(task: Task) -> Steps:
    query = task.query
    if not query.scene.roadmap.joins(query.start_entry, query.goal_entry):
        return
    if task.region is not None:
        yield from _round(task, task.focus(FAIR_CHANCE), WEIGHTS[0], DOUBT if task.explore else math.inf)
    is_settled = task.path is not None and not task.may_be_misled
    for weight in WEIGHTS[1:] if is_settled else WEIGHTS:
        if task.satisfied and weight != WEIGHTS[0]:
            return
        yield from _round(task, EVERYWHERE if task.explore else task.focus(), weight, math.inf)
        if task.path is None:
            return


def _lattice(space: Space, focus: Focus, weight: float) -> Lattice:
    motion = space.motion
    # A robot of about a cell's size manoeuvres inside single cells, which longer steps would never resolve.
    shortest = min(max(motion.turning + space.shape.swing, 1.0), 4.0)
    if motion.kind == DIFFERENTIAL:
        step, turn = min(max(0.5 * space.shape.swing, shortest), 12.0), math.pi / 8
    else:
        step = min(max(0.5 * motion.turning, shortest), 16.0)
        turn = min(step / motion.turning, 0.5 * math.pi)
    sectors = min(max(math.ceil(math.tau / turn), 16), 128)
    return Lattice(step, turn, step / 1.42, sectors, weight, 4.0 * step, focus)


def _open_front(task: Task, lattice: Lattice, direction: float) -> Generator[None, None, Front]:
    """Return the front from the start or from the goal, once its wave has come from the other end."""
    query, roadmap, slot = task.query, task.query.scene.roadmap, int(direction < 0)
    graph = Graph(roadmap.levels[0], roadmap.pieces, lattice.focus)
    states, wave = scratch(_new_states, CAPACITY, slot), scratch(new_wave, len(graph.level.areas), slot)
    front = Front(direction, *states, np.zeros(2, np.int64), new_bins(), wave, graph)
    root, entries = (query.start, query.goal)[slot], (query.start_entry, query.goal_entry)
    restart = True
    while not _open(task.space, lattice, front, entries[1 - slot], entries[slot], root, restart):
        restart = False
        yield
    return front


def _round(task: Task, focus: Focus, weight: float, patience: float) -> Steps:
    """Search until no open state promises a cheaper path, or until `patience` expansions find none."""
    space, query, edge = task.space, task.query, np.empty((EDGE_SEGMENTS, COLUMNS))
    lattice = _lattice(space, focus, weight)
    fronts = [(yield from _open_front(task, lattice, 1.0)), (yield from _open_front(task, lattice, -1.0))]
    meeting = Meeting(
        np.full(1, math.inf), np.full(3, -1), edge, query.goal, task.wish, task.tolerance, task.yaw_tolerance
    )
    task.read_tree = lambda: np.vstack([_expanded_edges(front) for front in fronts])
    earlier_vertices, expanded, side = task.vertices, 0, 0
    has_other_goals = task.tolerance or math.isnan(query.goal[2])
    while expanded < patience and fronts[side].counts[STATES] + BATCH * (MOST_CHILDREN + 1) < CAPACITY:
        front = fronts[side]
        if 2 * (front.counts.item(EXPANDED) + BATCH) > len(front.bins):
            front = fronts[side] = front._replace(bins=(yield from enlarged(front.bins)))
        unmet = meeting.states.item(FORWARD) < 0
        priority = _advance(space, lattice, front, fronts[1 - side], meeting)
        expanded = fronts[0].counts.item(EXPANDED) + fronts[1].counts.item(EXPANDED)
        task.vertices = earlier_vertices + expanded
        if unmet and meeting.states.item(FORWARD) >= 0:
            # In hand at once, in case the clock ends the search.
            task.consider(_joined_path(space, fronts[0], fronts[1], meeting))
            patience = 1.5 * expanded + BATCH
        elif unmet and meeting.states.item(NEAR) >= 0:
            task.consider(_branch_path(fronts[0], meeting.states.item(NEAR)), exact=False)
            patience = min(patience, NEAR_ENOUGH)
        # The goal's front begins at a few poses, so the start's may reach others after that has run out.
        is_inconclusive = front.direction < 0 and has_other_goals and priority == math.inf
        if priority >= meeting.cost.item() and not is_inconclusive:
            break
        side = 1 - side
        yield
    if meeting.states.item(FORWARD) >= 0:
        yield from task.offer(_joined_path(space, fronts[0], fronts[1], meeting))
    elif meeting.states.item(NEAR) >= 0:
        yield from task.offer(_branch_path(fronts[0], meeting.states.item(NEAR)), exact=False)


def _expanded_edges(front: Front) -> NDArray[np.float64]:
    parents = np.full(front.counts[STATES], -1, np.int32)
    expanded = front.bins[front.bins[:, 0] != 0, 1]
    parents[expanded] = front.links[expanded, PARENT]
    return tree_edges(front.states, parents)


def _branch_path(front: Front, state: int) -> Path:
    """Return the segments between a front's root and a state, in the order that they are driven."""
    rows = front.states[branch_to(front.links[:, PARENT], state), :COLUMNS]
    if front.direction > 0:
        return np.hstack([rows[:-1, :DISTANCE], rows[1:, DISTANCE:]])
    return rows[:0:-1] * (1, 1, 1, -1, -1)


def _joined_path(space: Space, forward: Front, backward: Front, meeting: Meeting) -> Path:
    first, last = meeting.states[:NEAR].tolist()
    ends = np.array(
        [forward.states[first, :DISTANCE], backward.states[last, :DISTANCE] if last >= 0 else meeting.goal]
    )
    bridge = path_through(space, ends)
    assert bridge is not None, "the fronts met along this very edge"
    return np.vstack([_branch_path(forward, first), bridge, _branch_path(backward, max(last, 0))])


@hot_kernel
def _open(
    space: Space, lattice: Lattice, front: Front, source: Entry, target: Entry, root: Pose, restart: bool
) -> bool:
    """Spread the front's wave by one batch. Once that reaches the root, queue the root and return True."""
    if restart:
        start_wave(front.wave, source[0], target[0], (source[1], source[2]), (target[1], target[2]))
    if not spread(space, front.graph, front.wave, target[0], ROADMAP_BATCH) and front.wave.heap[0]:
        return False
    front.heap[0] = 0
    for index in range(GOAL_HEADINGS if math.isnan(root[2]) else 1):
        pose = root[0], root[1], index * math.tau / GOAL_HEADINGS if math.isnan(root[2]) else root[2]
        state = add_state(front, pose, -1, (0.0, 0.0), 0.0)
        if pose_is_free(space.obstacles, space.shape, pose):
            queue_state(space, lattice, front, state, 0)
    return True


@hot_kernel
def _advance(space: Space, lattice: Lattice, front: Front, other: Front, meeting: Meeting) -> float:
    """Pop a batch of states, stopping early at a first meeting. Return the best priority left."""
    unmet, work = meeting.states[FORWARD] < 0, front.wave.state[waves.EXPANDED]
    for _ in range(BATCH):
        if best_priority(front) >= meeting.cost[0] or front.wave.state[waves.EXPANDED] > work + ROADMAP_BATCH:
            break
        state = next_state(space, lattice, front)
        if state < 0:
            continue
        _try_meeting(space, lattice, front, other, meeting, state)
        if front.direction > 0.0 and meeting.tolerance > 0.0 and meeting.states[NEAR] < 0:
            _try_ending_near(space, front, meeting, state)
        expand(space, lattice, front, state)
        if unmet and meeting.states[FORWARD] >= 0:
            break
    return best_priority(front)


@routine
def _try_meeting(
    space: Space, lattice: Lattice, front: Front, other: Front, meeting: Meeting, state: int
) -> None:
    """Try an edge to the far end if it is near or in sight, and edges to the other front where they touch."""
    pose, far_end = start_of(front.states, state), int(front.wave.state[waves.SOURCE])
    near = (
        waves.distance((pose[0], pose[1]), position(front.graph.level, front.wave, far_end))
        < 4.0 * space.motion.turning
    )
    if near or waypoint_of(front, state) == far_end:
        _try_edge(space, front, other, meeting, state, -1 if front.direction > 0.0 else 0)
    slot = find_slot(other.bins, bin_key(pose, lattice.side, lattice.sectors, int(front.links[state, DEPTH])))
    partner = other.bins[slot, 1] if other.bins[slot, 0] else -1
    # Poses in one bin are too close for a short edge, so the partner's ancestors are tried as well.
    for _ in range(5):
        if partner < 0:
            break
        _try_edge(space, front, other, meeting, state, partner)
        partner = other.links[partner, PARENT]


@routine
def _try_edge(space: Space, front: Front, other: Front, meeting: Meeting, state: int, partner: int) -> None:
    here, there = (
        start_of(front.states, state),
        start_of(other.states, partner) if partner >= 0 else meeting.goal,
    )
    cost = front.states[state, COST] + (other.states[partner, COST] if partner >= 0 else 0.0)
    if front.direction < 0.0:
        here, there, state, partner = there, here, partner, state
    cost += edge_cost(space, here, there, meeting.cost[0] - cost, meeting.edge)
    if cost < math.inf:
        meeting.cost[0], meeting.states[FORWARD], meeting.states[BACKWARD] = cost, state, partner


@routine
def _try_ending_near(space: Space, front: Front, meeting: Meeting, state: int) -> None:
    """Turn just enough to suit the goal's heading, and see whether that ends within tolerance."""
    pose, wish = start_of(front.states, state), meeting.wish
    error = 0.0 if math.isnan(wish[2]) else wrap_angle(wish[2] - pose[2])
    turn = math.copysign(max(abs(error) - 0.999 * meeting.yaw_tolerance, 0.0), error)
    for gear in range(1 if space.motion.kind in (DUBINS, DIFFERENTIAL) else 2):
        move = (
            (0.0 if space.motion.kind == DIFFERENTIAL else (1 - 2 * gear) * abs(turn) * space.motion.turning),
            turn,
        )
        end = advance(pose, move[0], turn)
        if math.hypot(end[0] - wish[0], end[1] - wish[1]) < meeting.tolerance and can_drive(
            space, pose, move[0], turn
        ):
            meeting.states[NEAR] = (
                add_state(front, end, state, move, move_cost(space, front, state, move)) if turn else state
            )
            return
