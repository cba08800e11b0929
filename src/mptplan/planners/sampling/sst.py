"""Stable Sparse RRT (Li, Littlefield and Bekris, 2016), for a kinematic bicycle.

It has no steering function. The cheapest active state near a sample holds a random control for a random
time, and the outcome is kept only if it is the cheapest state near its witness. Speed and time shape a
bicycle's path only through their product, so a control here is a steering angle and a signed distance.
What differs from the paper:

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
from mptplan._runtime.rng import Dice, log_uniform, uniform
from mptplan._runtime.scratch import scratch
from mptplan.geometry.segments import COLUMNS, DISTANCE, TURN, Pose, advance, start_of, wrap_angle
from mptplan.planners.sampling.sampler import Sampler, draw_pose
from mptplan.planners.sampling.termination import Effort
from mptplan.planners.sampling.tree import Tree, add_vertex, branch_to, find_nearest, new_tree, tree_edges
from mptplan.planners.task import Steps, Task
from mptplan.scene.tiles import Indices
from mptplan.space.motion import DUBINS, STEERING_LIMIT
from mptplan.space.state_space import Space, can_drive, driving_cost

CAPACITY = 2_000_000
BATCH, PATIENCE, WORTHWHILE = 400, 10_000, 0.03
GOAL_BIAS = 0.05
# In units of `_scale`: the paper's two radii, and the least and most that one control drives.
SELECTION, PRUNING, SHORTEST, LONGEST = 1.0, 0.4, 0.3, 4.0
# The radii shrink by this factor each time the draws double beyond PATIENCE.
SHRINKING = 0.8
MOST_NEAR = 16

# A state's row is its pose, the control that led to it, and its cost.
COST = 5
# A state is held by each of its children, and by its witness while it is active. One without holders is gone.
PARENT, HOLDERS = range(2)
MADE, LIVING = range(2)


class Sparse(NamedTuple):
    states: NDArray[np.float64]
    links: Indices
    counts: NDArray[np.int64]
    witnesses: Tree
    # Per witness, its active state.
    active: Indices
    near: Heap


class Goal(NamedTuple):
    wish: Pose
    tolerance: float
    yaw_tolerance: float


def _new_sparse(capacity: int) -> Sparse:
    states, links = np.empty((capacity, COST + 1)), np.empty((capacity, 2), np.int32)
    active, near = np.empty(capacity, np.int32), np.empty(MOST_NEAR + 2, np.int64)
    return Sparse(states, links, np.zeros(2, np.int64), new_tree(capacity), active, near)


def sst(task: Task) -> Steps:
    """The path is never tightened, so that it stays a sequence of the controls that were propagated."""
    sparse, effort = scratch(_new_sparse, CAPACITY), Effort(task, PATIENCE, WORTHWHILE)
    goal, scale = Goal(task.wish, task.tolerance, task.yaw_tolerance), _scale(task)
    sparse.counts[:] = sparse.witnesses.size[0] = 0
    task.read_tree = lambda: _living_edges(sparse)
    while not effort.is_spent() and sparse.counts[MADE] + 2 * BATCH < CAPACITY:
        radius = scale * SHRINKING ** math.log2(max(effort.draws / PATIENCE, 1))
        draws, arrival = _grow(task.space, effort.sampler, goal, sparse, scale, radius, task.cost, task.dice)
        if arrival >= 0:
            rows = sparse.states[branch_to(sparse.links[:, PARENT], arrival)]
            task.consider(np.hstack([rows[:-1, :DISTANCE], rows[1:, DISTANCE:COLUMNS]]), exact=False)
        effort.count(draws, sparse.counts.item(LIVING))
        if task.target_length is not None and task.satisfied:
            return
        yield


def _scale(task: Task) -> float:
    """Return the turning radius, unless that is tiny or huge against the map."""
    diagonal = math.hypot(*task.query.scene.world.shape)
    return min(max(task.space.motion.turning, 4.0, diagonal / 400), diagonal / 20)


def _living_edges(sparse: Sparse) -> NDArray[np.float64]:
    parents, holders = sparse.links[: sparse.counts[MADE]].T
    return tree_edges(sparse.states, np.where(holders > 0, parents, -1))


@kernel
def _grow(
    space: Space,
    sampler: Sampler,
    goal: Goal,
    sparse: Sparse,
    scale: float,
    radius: float,
    best: float,
    dice: Dice,
) -> tuple[int, int]:
    """Return the draws made and a state within tolerance that costs less than `best`, or -1."""
    states, witnesses, turning = sparse.states, sparse.witnesses, space.motion.turning
    if sparse.counts[MADE] == 0:
        state = _add_state(sparse, sampler.start, -1, 0.0, 0.0, 0.0)
        sparse.active[add_vertex(witnesses, sampler.start, turning, -1, 0.0)] = state
    for draw in range(1, BATCH + 1):
        sample = sampler.goal if uniform(dice) < GOAL_BIAS else draw_pose(space, sampler, math.inf, dice)
        if math.isnan(sample[0]):
            continue
        parent = _best_near(sparse, sample, turning, SELECTION * radius)
        distance, turn = _draw_control(space, SHORTEST * radius, LONGEST * scale, dice)
        if not can_drive(space, start_of(states, parent), distance, turn):
            continue
        state = _propagate(space, sparse, parent, distance, turn)
        arrival = _try_arriving(space, goal, sampler.goal, sparse, state, LONGEST * scale, best, dice)
        _keep_locally_best(sparse, state, turning, PRUNING * radius)
        if arrival >= 0:
            return draw, arrival
    return BATCH, -1


@routine
def _best_near(sparse: Sparse, sample: Pose, turning: float, radius: float) -> int:
    """Return the cheapest active state within a radius or, if there is none, the nearest."""
    find_nearest(sparse.witnesses, sample, turning, MOST_NEAR, radius, sparse.near)
    if sparse.near[0] == 0:
        find_nearest(sparse.witnesses, sample, turning, 1, math.inf, sparse.near)
    best = sparse.active[item_at(sparse.near, 0)]
    for slot in range(1, sparse.near[0]):
        state = sparse.active[item_at(sparse.near, slot)]
        best = state if sparse.states[state, COST] < sparse.states[best, COST] else best
    return best


@routine
def _draw_control(space: Space, shortest: float, longest: float, dice: Dice) -> tuple[float, float]:
    """Return a signed distance and its turn. A share of the draws is at full lock, which tight spots need."""
    steering = STEERING_LIMIT * min(max(2.4 * uniform(dice) - 1.2, -1.0), 1.0)
    curvature = math.tan(steering) / (math.tan(STEERING_LIMIT) * space.motion.turning)
    distance = min(log_uniform(dice, shortest, longest), math.pi / abs(curvature))
    if space.motion.kind != DUBINS and uniform(dice) < 0.5:
        distance = -distance
    return distance, distance * curvature


@routine
def _propagate(space: Space, sparse: Sparse, parent: int, distance: float, turn: float) -> int:
    """Add the state that a control leads to."""
    start, row = start_of(sparse.states, parent), sparse.states[parent]
    cusp = space.motion.cusp_penalty * (distance * row[DISTANCE] < 0.0)
    cost = row[COST] + driving_cost(space, start, distance, turn) + cusp
    return _add_state(sparse, advance(start, distance, turn), parent, distance, turn, cost)


@routine
def _keep_locally_best(sparse: Sparse, state: int, turning: float, radius: float) -> None:
    """Leave active the cheaper of a new state and its witness's. One far from all becomes a witness."""
    pose = start_of(sparse.states, state)
    find_nearest(sparse.witnesses, pose, turning, 1, radius, sparse.near)
    if sparse.near[0] == 0:
        sparse.active[add_vertex(sparse.witnesses, pose, turning, -1, 0.0)] = state
        return
    witness = item_at(sparse.near, 0)
    if sparse.states[state, COST] < sparse.states[sparse.active[witness], COST]:
        sparse.active[witness], state = state, sparse.active[witness]
    _release(sparse, state)


@routine
def _add_state(sparse: Sparse, pose: Pose, parent: int, distance: float, turn: float, cost: float) -> int:
    state, row = sparse.counts[MADE], sparse.states[sparse.counts[MADE]]
    row[0], row[1], row[2] = pose
    row[DISTANCE], row[TURN], row[COST] = distance, turn, cost
    sparse.links[state, PARENT], sparse.links[state, HOLDERS] = parent, 1
    if parent >= 0:
        sparse.links[parent, HOLDERS] += 1
    sparse.counts[MADE] += 1
    sparse.counts[LIVING] += 1
    return state


@routine
def _release(sparse: Sparse, state: int) -> None:
    """Make a state inactive, and prune it and its ancestors for as long as each is an inactive leaf."""
    while state >= 0:
        sparse.links[state, HOLDERS] -= 1
        if sparse.links[state, HOLDERS]:
            return
        sparse.counts[LIVING] -= 1
        # Most states go as soon as they come, so their rows are worth using again.
        sparse.counts[MADE] -= state == sparse.counts[MADE] - 1
        state = sparse.links[state, PARENT]


@routine
def _try_arriving(
    space: Space, goal: Goal, aim: Pose, sparse: Sparse, state: int, reach: float, best: float, dice: Dice
) -> int:
    """Try the arcs to `aim` and to a random point within tolerance. Return the state reached, or -1."""
    pose, wish, spare = start_of(sparse.states, state), goal.wish, best - sparse.states[state, COST]
    if math.hypot(wish[0] - pose[0], wish[1] - pose[1]) > reach + goal.tolerance:
        return -1
    offset, angle = 0.999 * goal.tolerance * math.sqrt(uniform(dice)), math.tau * uniform(dice)
    for x, y in ((aim[0], aim[1]), (wish[0] + offset * math.cos(angle), wish[1] + offset * math.sin(angle))):
        chord, half = (
            math.hypot(x - pose[0], y - pose[1]),
            wrap_angle(math.atan2(y - pose[1], x - pose[0]) - pose[2]),
        )
        if space.motion.kind != DUBINS and abs(half) > 0.5 * math.pi:
            chord, half = -chord, wrap_angle(half + math.pi)
        distance, turn = chord * half / math.sin(half) if half else chord, 2.0 * half
        # A goal without a heading has NaN for one, which compares as no error.
        astray = abs(wrap_angle(pose[2] + turn - wish[2])) > goal.yaw_tolerance
        drivable = abs(turn) * space.motion.turning < abs(distance) < min(2.0 * reach, spare)
        if drivable and not astray and can_drive(space, pose, distance, turn):
            arrival = _propagate(space, sparse, state, distance, turn)
            if sparse.states[arrival, COST] < best:
                return arrival
            _release(sparse, arrival)
    return -1
