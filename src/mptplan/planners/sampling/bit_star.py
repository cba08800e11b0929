"""Batch Informed Trees (Gammell, Srinivasa and Barfoot, 2015), with the k nearest neighbours.

Each batch of informed samples makes an implicit graph denser. Its edges are checked in the order of the best
path that each could be on, until none could beat the path in hand. What differs from the paper:

- The edges from old vertices to a new sample are found from the sample's side, so a batch does not expand
  the whole tree again, but only the vertices that have become cheaper.
- Vertices and edges wait in one queue.
- Samples that can no longer help are skipped where the paper removes them.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.heap import Heap, item_at, least_priority, pop, push
from mptplan._runtime.jit import hot_kernel, routine
from mptplan._runtime.rng import Dice
from mptplan._runtime.scratch import scratch
from mptplan.geometry.segments import Pose, start_of
from mptplan.planners.sampling.sampler import Sampler, draw_pose
from mptplan.planners.sampling.tree import add_vertex, find_nearest, key_at, least_cost, rewire
from mptplan.planners.sampling.workspace import (
    CAPACITY,
    Aim,
    Growth,
    best_finisher,
    grow_paths,
    new_growth,
    plant,
    try_goal,
)
from mptplan.planners.task import Steps, Task
from mptplan.scene.tiles import Indices
from mptplan.space.collision.sweep import pose_is_free
from mptplan.space.motion import DUBINS
from mptplan.space.state_space import Space, edge_cost

SAMPLES = 100
# k is this times log n: a tenth more than the e (1 + 1 / d) that optimality needs in the plane, as in OMPL.
NEIGHBOURS = 4.5
# Nearness is blind to direction, and a forward-only car has a short edge to about one neighbour in this many.
ONE_WAY = 3.0
# A vertex is expanded again once it has saved this share of the distance to its farthest neighbour.
STALE = 0.05
MOST_JOBS = 4_000_000
# How many vertices are expanded and edges checked between pauses.
WORK = 400
SOURCE, TARGET = range(2)


class Queue(NamedTuple):
    heap: Heap
    # Each job is an edge to check or, with a target of -1, a vertex to expand.
    jobs: Indices
    job_count: NDArray[np.int64]
    # Per vertex: it is worth expanding once it costs less than this. Infinite until it has been expanded.
    stale_costs: NDArray[np.float64]


def _new_queue(capacity: int) -> Queue:
    heap, jobs = np.empty(MOST_JOBS + 2, np.int64), np.empty((MOST_JOBS, 2), np.int32)
    return Queue(heap, jobs, np.zeros(1, np.int64), np.empty(capacity))


def bitstar(task: Task) -> Steps:
    growth, queue = scratch(new_growth, CAPACITY), scratch(_new_queue, CAPACITY)

    def grow(sampler: Sampler, aim: Aim, bound: float) -> tuple[int, int, float]:
        return _grow(task.space, sampler, aim, growth, queue, bound, task.dice)

    return grow_paths(task, growth, grow)


@hot_kernel
def _grow(
    space: Space, sampler: Sampler, aim: Aim, growth: Growth, queue: Queue, bound: float, dice: Dice
) -> tuple[int, int, float]:
    """Return the draws made, and the `best_finisher`. A better one ends the work."""
    tree, goal, draws, work = growth.tree, sampler.goal, 0, 0
    if tree.size[0] == 0:
        plant(space, sampler, aim, growth)
        queue.heap[0], queue.stale_costs[0] = 0, math.inf
    if queue.heap[0] == 0 or least_priority(queue.heap) >= bound:
        draws = _add_batch(space, sampler, growth, queue, bound, dice)
    finishers = growth.finishers[0]
    while work < WORK and queue.heap[0] and least_priority(queue.heap) < bound:
        job = pop(queue.heap)
        source, target = int(queue.jobs[job, SOURCE]), int(queue.jobs[job, TARGET])
        if target >= 0:
            work += _try_edge(space, goal, growth, queue, source, target, bound)
        elif tree.costs[source] < queue.stale_costs[source]:
            _expand(space, goal, aim, growth, queue, source, bound)
            work += 1
            if growth.finishers[0] > finishers:
                break
    vertex, cost = best_finisher(growth)
    return draws, vertex, cost


@routine
def _add_batch(space: Space, sampler: Sampler, growth: Growth, queue: Queue, bound: float, dice: Dice) -> int:
    tree, first, draws = growth.tree, growth.tree.size[0], 0
    queue.heap[0] = queue.job_count[0] = 0
    while tree.size[0] < first + SAMPLES and draws < 4 * SAMPLES:
        pose, draws = draw_pose(space, sampler, bound, dice), draws + 1
        if not math.isnan(pose[0]) and pose_is_free(space.obstacles, space.shape, pose):
            queue.stale_costs[add_vertex(tree, pose, space.motion.turning, -1, math.inf)] = math.inf
    for sample in range(first, tree.size[0]):
        _find_neighbours(space, growth, sample)
        for slot in range(growth.near[0]):
            _queue_edge(space, sampler.goal, growth, queue, item_at(growth.near, slot), sample, bound)
    for vertex in range(first):
        if tree.costs[vertex] < queue.stale_costs[vertex]:
            _queue_job(queue, tree.costs[vertex] + _to_go(growth, vertex, sampler.goal), vertex, -1, bound)
    return draws


@routine
def _expand(
    space: Space, goal: Pose, aim: Aim, growth: Growth, queue: Queue, vertex: int, bound: float
) -> None:
    """The goal counts as a neighbour when it is as near as they are. Its edge needs checking only once."""
    reach = _find_neighbours(space, growth, vertex)
    if queue.stale_costs[vertex] == math.inf and _to_go(growth, vertex, goal) <= reach + aim.tolerance:
        try_goal(space, goal, aim, growth, vertex)
    queue.stale_costs[vertex] = growth.tree.costs[vertex] - STALE * reach
    for slot in range(growth.near[0]):
        _queue_edge(space, goal, growth, queue, vertex, item_at(growth.near, slot), bound)


@routine
def _try_edge(
    space: Space, goal: Pose, growth: Growth, queue: Queue, source: int, target: int, bound: float
) -> bool:
    """Join an edge to the tree if it is free and still helps. Return whether it had to be checked."""
    tree, to_go = growth.tree, _to_go(growth, target, goal)
    limit = min(tree.costs[target] - 1e-6, bound - to_go) - tree.costs[source]
    if least_cost(space.motion, key_at(tree, source), key_at(tree, target)) >= limit:
        return False
    edge = edge_cost(space, start_of(tree.poses, source), start_of(tree.poses, target), limit, growth.edge)
    if edge < math.inf:
        rewire(tree, target, source, tree.costs[source] + edge)
        _queue_job(queue, tree.costs[target] + to_go, target, -1, bound)
    return True


@routine
def _find_neighbours(space: Space, growth: Growth, vertex: int) -> float:
    """Leave them in `growth.near`, and return the distance to the farthest."""
    tree = growth.tree
    factor = NEIGHBOURS * (ONE_WAY if space.motion.kind == DUBINS else 1.0)
    wanted = 1 + math.ceil(factor * math.log(tree.size[0]))
    find_nearest(tree, start_of(tree.poses, vertex), space.motion.turning, wanted, math.inf, growth.near)
    return -least_priority(growth.near)


@routine
def _queue_edge(
    space: Space, goal: Pose, growth: Growth, queue: Queue, source: int, target: int, bound: float
) -> None:
    costs = growth.tree.costs
    if costs[source] < costs[target]:
        least = costs[source] + least_cost(
            space.motion, key_at(growth.tree, source), key_at(growth.tree, target)
        )
        if least < costs[target] - 1e-6:
            _queue_job(queue, least + _to_go(growth, target, goal), source, target, bound)


@routine
def _queue_job(queue: Queue, priority: float, source: int, target: int, bound: float) -> None:
    job = queue.job_count[0]
    if priority < bound and job < MOST_JOBS:
        queue.jobs[job, SOURCE], queue.jobs[job, TARGET], queue.job_count[0] = source, target, job + 1
        push(queue.heap, priority, job)


@routine
def _to_go(growth: Growth, vertex: int, goal: Pose) -> float:
    return math.sqrt(
        (growth.tree.poses[vertex, 0] - goal[0]) ** 2 + (growth.tree.poses[vertex, 1] - goal[1]) ** 2
    )
