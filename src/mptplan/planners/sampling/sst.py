"""Stable SparseTree RRT (Li, Littlefield and Bekris, 2016), for a kinematic bicycle.

It has no steering function. The cheapest active state near a sample holds a random control for a random
time, and the outcome is kept only if it is the cheapest state near its witness. Speed and time shape a
bicycle's path only through their product, so a control here is a steering angle and a signed distance.
Departures from the paper:

- Each witness has one active state, so active states are found through their witnesses.
- Both radii shrink as the draws double, which is SST* on a simple schedule.
- Each outcome near the goal also tries the one control that takes it there, since chance seldom meets a
  tight tolerance.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.heap import Heap, item_at
from mptplan._runtime.jit import kernel, routine
from mptplan._runtime.rng import Rng, log_uniform, uniform
from mptplan._runtime.scratch import Pool
from mptplan.geometry.segments import (
    ALONG_HEADING,
    DISTANCE,
    TURN,
    Pose,
    advance,
    along_heading,
    start_of,
    wrap_angle,
)
from mptplan.planners.problem import Problem, Steps
from mptplan.planners.sampling.sampler import Sampler, draw_pose
from mptplan.planners.sampling.termination import Termination
from mptplan.planners.sampling.tree import Tree, add_vertex, branch_to, find_nearest, new_tree, tree_edges
from mptplan.scene.tiles import Indices
from mptplan.space.bicycle import STEERING_LIMIT
from mptplan.space.cost import segment_cost, shift
from mptplan.space.goal_region import GoalRegion, allows_yaw, distance_to
from mptplan.space.motion import DUBINS
from mptplan.space.state_space import Space, can_drive

SST_CAPACITY = 2_000_000
SST_BATCH, SST_PATIENCE, SST_GAIN = 400, 10_000, 0.03
SST_GOAL_BIAS = 0.05
# In units of `_scale`: the paper's two radii, and the least and most that one control drives.
SELECTION, PRUNING, SHORTEST_CONTROL, LONGEST_CONTROL = 1.0, 0.4, 0.3, 4.0
# The radii shrink by this factor each time the draws double beyond SST_PATIENCE.
SHRINKING = 0.8
MOST_NEAR = 16

# A state's row is its pose, the control that led to it, and its cost.
STATE_COST = 5
# Each child refers to a state, and so does its witness while it is active. Without references it is pruned.
STATE_PARENT, REFERENCES = range(2)
MADE, IN_TREE = range(2)


class SparseTree(NamedTuple):
    states: NDArray[np.float64]
    links: Indices
    counts: NDArray[np.int64]
    witnesses: Tree
    # Per witness, its active state.
    active: Indices
    near: Heap


def _new_sparse(capacity: int) -> SparseTree:
    states, links = np.empty((capacity, STATE_COST + 1)), np.empty((capacity, 2), np.int32)
    active, near = np.empty(capacity, np.int32), np.empty(MOST_NEAR + 2, np.int64)
    return SparseTree(states, links, np.zeros(2, np.int64), new_tree(capacity), active, near)


_SPARSE_TREES = Pool(_new_sparse)


def sst(problem: Problem) -> Steps:
    """The path is never tightened, so that it stays a sequence of the controls that were propagated."""
    with _SPARSE_TREES.borrow(SST_CAPACITY) as sparse:
        sparse.counts[:] = sparse.witnesses.size[0] = 0
        try:
            yield from _search(problem, sparse)
        finally:
            if problem.tally.trees is not None:
                problem.tally.trees.append(_edges(sparse))


def _search(problem: Problem, sparse: SparseTree) -> Steps:
    termination, scale = Termination(problem, SST_PATIENCE, SST_GAIN), _scale(problem)
    while not termination.is_met() and sparse.counts[MADE] + 2 * SST_BATCH < SST_CAPACITY:
        radius = scale * SHRINKING ** math.log2(max(termination.draws / SST_PATIENCE, 1))
        limits = problem.cost, termination.ceiling
        draws, arrival = _grow(
            problem.space, termination.sampler, problem.goal, sparse, scale, radius, *limits, problem.rng
        )
        if arrival >= 0:
            rows = sparse.states[branch_to(sparse.links[:, STATE_PARENT], arrival)]
            problem.consider(
                along_heading(np.hstack([rows[:-1, :DISTANCE], rows[1:, DISTANCE:STATE_COST]])), exact=False
            )
        termination.count(draws, sparse.counts.item(IN_TREE))
        if problem.target_length is not None and problem.satisfied:
            return
        yield


def _scale(problem: Problem) -> float:
    """Return the turning radius, unless that is tiny or huge against the map."""
    diagonal = math.hypot(*problem.query.scene.world.shape)
    return min(max(problem.space.motion.turning, 4.0, diagonal / 400), diagonal / 20)


def _edges(sparse: SparseTree) -> NDArray[np.float64]:
    parents, references = sparse.links[: sparse.counts[MADE]].T
    return tree_edges(sparse.states, np.where(references > 0, parents, -1))


@kernel
def _grow(
    space: Space,
    sampler: Sampler,
    goal: GoalRegion,
    sparse: SparseTree,
    scale: float,
    radius: float,
    best: float,
    ceiling: int,
    rng: Rng,
) -> tuple[int, int]:
    """Return the draws made and a state within tolerance that costs less than `best`, or -1."""
    states, witnesses, turning = sparse.states, sparse.witnesses, space.motion.turning
    if sparse.counts[MADE] == 0:
        state = _add_state(sparse, sampler.start, -1, 0.0, 0.0, 0.0)
        sparse.active[add_vertex(witnesses, sampler.start, turning, 0.0)] = state
    for draw in range(1, SST_BATCH + 1):
        if sparse.counts[IN_TREE] >= ceiling:
            return draw, -1
        sample = sampler.goal if uniform(rng) < SST_GOAL_BIAS else draw_pose(space, sampler, math.inf, rng)
        if math.isnan(sample[0]):
            continue
        parent = _best_near(sparse, sample, turning, SELECTION * radius)
        distance, turn = _draw_control(space, SHORTEST_CONTROL * radius, LONGEST_CONTROL * scale, rng)
        if not can_drive(space, start_of(states, parent), (distance, turn, ALONG_HEADING)):
            continue
        state = _propagate(space, sparse, parent, distance, turn)
        arrival = -1
        if sparse.counts[IN_TREE] < ceiling:
            arrival = _try_arriving(
                space, goal, sampler.goal, sparse, state, LONGEST_CONTROL * scale, best, rng
            )
        _keep_locally_best(sparse, state, turning, PRUNING * radius)
        if arrival >= 0:
            return draw, arrival
    return SST_BATCH, -1


@routine
def _best_near(sparse: SparseTree, sample: Pose, turning: float, radius: float) -> int:
    """Return the cheapest active state within a radius or, if there is none, the nearest."""
    find_nearest(sparse.witnesses, sample, turning, MOST_NEAR, radius, sparse.near)
    if sparse.near[0] == 0:
        find_nearest(sparse.witnesses, sample, turning, 1, math.inf, sparse.near)
    best = sparse.active[item_at(sparse.near, 0)]
    for slot in range(1, sparse.near[0]):
        state = sparse.active[item_at(sparse.near, slot)]
        best = state if sparse.states[state, STATE_COST] < sparse.states[best, STATE_COST] else best
    return best


@routine
def _draw_control(space: Space, shortest: float, longest: float, rng: Rng) -> tuple[float, float]:
    """Return a signed distance and its turn. A share of the draws is at full lock, which tight spots need."""
    steering = STEERING_LIMIT * min(max(2.4 * uniform(rng) - 1.2, -1.0), 1.0)
    curvature = math.tan(steering) / (math.tan(STEERING_LIMIT) * space.motion.turning)
    distance = min(log_uniform(rng, shortest, longest), math.pi / abs(curvature))
    if space.motion.kind != DUBINS and uniform(rng) < 0.5:
        distance = -distance
    return distance, distance * curvature


@routine
def _propagate(space: Space, sparse: SparseTree, parent: int, distance: float, turn: float) -> int:
    """Add the state that a control leads to."""
    start, row = start_of(sparse.states, parent), sparse.states[parent]
    cost = row[STATE_COST] + segment_cost(
        space.motion, space.cost_field, shift(0.0, row[DISTANCE]), start, (distance, turn, ALONG_HEADING)
    )
    return _add_state(sparse, advance(start, distance, turn), parent, distance, turn, cost)


@routine
def _keep_locally_best(sparse: SparseTree, state: int, turning: float, radius: float) -> None:
    """Leave active the cheaper of a new state and its witness's. One far from all becomes a witness."""
    pose = start_of(sparse.states, state)
    find_nearest(sparse.witnesses, pose, turning, 1, radius, sparse.near)
    if sparse.near[0] == 0:
        sparse.active[add_vertex(sparse.witnesses, pose, turning, 0.0)] = state
        return
    witness = item_at(sparse.near, 0)
    if sparse.states[state, STATE_COST] < sparse.states[sparse.active[witness], STATE_COST]:
        sparse.active[witness], state = state, sparse.active[witness]
    _release(sparse, state)


@routine
def _add_state(sparse: SparseTree, pose: Pose, parent: int, distance: float, turn: float, cost: float) -> int:
    state, row = sparse.counts[MADE], sparse.states[sparse.counts[MADE]]
    row[0], row[1], row[2] = pose
    row[DISTANCE], row[TURN], row[STATE_COST] = distance, turn, cost
    sparse.links[state, STATE_PARENT], sparse.links[state, REFERENCES] = parent, 1
    if parent >= 0:
        sparse.links[parent, REFERENCES] += 1
    sparse.counts[MADE] += 1
    sparse.counts[IN_TREE] += 1
    return state


@routine
def _release(sparse: SparseTree, state: int) -> None:
    """Make a state inactive, and prune it and its ancestors for as long as each is an inactive leaf."""
    while state >= 0:
        sparse.links[state, REFERENCES] -= 1
        if sparse.links[state, REFERENCES]:
            return
        sparse.counts[IN_TREE] -= 1
        # Most states go as soon as they come, so their rows are worth using again.
        sparse.counts[MADE] -= state == sparse.counts[MADE] - 1
        state = sparse.links[state, STATE_PARENT]


@routine
def _try_arriving(
    space: Space,
    goal: GoalRegion,
    target: Pose,
    sparse: SparseTree,
    state: int,
    reach: float,
    best: float,
    rng: Rng,
) -> int:
    """Try the arcs to `target` and to a random point within tolerance. Return the state reached, or -1."""
    pose, centre, spare = start_of(sparse.states, state), goal.pose, best - sparse.states[state, STATE_COST]
    if distance_to(goal, pose) > reach + goal.tolerance:
        return -1
    offset, angle = 0.999 * goal.tolerance * math.sqrt(uniform(rng)), math.tau * uniform(rng)
    for x, y in (
        (target[0], target[1]),
        (centre[0] + offset * math.cos(angle), centre[1] + offset * math.sin(angle)),
    ):
        chord, half = (
            math.hypot(x - pose[0], y - pose[1]),
            wrap_angle(math.atan2(y - pose[1], x - pose[0]) - pose[2]),
        )
        if space.motion.kind != DUBINS and abs(half) > 0.5 * math.pi:
            chord, half = -chord, wrap_angle(half + math.pi)
        distance, turn = chord * half / math.sin(half) if half else chord, 2.0 * half
        drivable = abs(turn) * space.motion.turning < abs(distance) < min(2.0 * reach, spare)
        if (
            drivable
            and allows_yaw(goal, pose[2] + turn)
            and can_drive(space, pose, (distance, turn, ALONG_HEADING))
        ):
            arrival = _propagate(space, sparse, state, distance, turn)
            if sparse.states[arrival, STATE_COST] < best:
                return arrival
            _release(sparse, arrival)
    return -1
