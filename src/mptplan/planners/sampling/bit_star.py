"""Batch Informed Trees (Gammell, Srinivasa and Barfoot, 2015), with the k nearest neighbours.

Each batch of informed samples makes an implicit graph denser. Its edges are checked in the order of the best
path that each could be on, until none could beat the path in hand. Departures from the paper:

- The edges from old vertices to a new sample are found from the sample's side, so a batch does not expand
  the whole tree again, but only the vertices that have become cheaper.
- Vertices and edges wait in one queue.
- The goal is no vertex: each expanded vertex near it tries an edge to it.
- Samples that can no longer help are skipped where the paper removes them.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.heap import Heap, item_at, least_priority, pop, push
from mptplan._runtime.jit import hot_kernel, routine
from mptplan._runtime.rng import Rng
from mptplan._runtime.scratch import Pool
from mptplan.geometry.segments import Pose, start_of
from mptplan.planners.problem import Problem, Steps
from mptplan.planners.sampling.sampler import Sampler, draw_pose
from mptplan.planners.sampling.tree import add_vertex, find_nearest, key_at, least_cost, rewire
from mptplan.planners.sampling.workspace import (
    TREE_CAPACITY,
    TreeSettings,
    Workspace,
    best_solution,
    edge_from,
    grow_paths,
    init_tree,
    try_goal,
)
from mptplan.scene.tiles import Indices
from mptplan.space.collision.sweep import pose_is_free
from mptplan.space.motion import DUBINS
from mptplan.space.state_space import Space

BATCH_SAMPLES = 100
# k is this times log n: a tenth more than the e (1 + 1 / d) that optimality needs in the plane, as in OMPL.
K_BIT = 4.5
# Nearness is blind to direction, and a forward-only car has a short edge to about one neighbour in this many.
ONE_WAY = 3.0
# A vertex is expanded again once it has saved this share of the distance to its farthest neighbour.
STALE = 0.05
MOST_JOBS = 4_000_000
# How many vertices are expanded and edges checked between pauses.
JOBS_PER_PAUSE = 400
JOB_SOURCE, JOB_TARGET = range(2)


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


_QUEUES = Pool(_new_queue)


def bit_star(problem: Problem) -> Steps:
    def grow(
        workspace: Workspace, sampler: Sampler, settings: TreeSettings, bound: float
    ) -> tuple[int, int, float]:
        return _grow(problem.space, sampler, settings, workspace, queue, bound, problem.rng)

    with _QUEUES.borrow(TREE_CAPACITY) as queue:
        yield from grow_paths(problem, grow)


@hot_kernel
def _grow(
    space: Space,
    sampler: Sampler,
    settings: TreeSettings,
    workspace: Workspace,
    queue: Queue,
    bound: float,
    rng: Rng,
) -> tuple[int, int, float]:
    """Return the draws made, and the `best_solution`. A better one ends the work."""
    tree, goal, draws, work = workspace.tree, sampler.goal, 0, 0
    if tree.size[0] == 0:
        init_tree(space, sampler, settings, workspace)
        queue.heap[0], queue.stale_costs[0] = 0, math.inf
    if queue.heap[0] == 0 or least_priority(queue.heap) >= bound:
        draws = _add_batch(space, sampler, settings, workspace, queue, bound, rng)
    solutions = workspace.solutions[0]
    while work < JOBS_PER_PAUSE and queue.heap[0] and least_priority(queue.heap) < bound:
        job = pop(queue.heap)
        source, target = int(queue.jobs[job, JOB_SOURCE]), int(queue.jobs[job, JOB_TARGET])
        if target >= 0:
            work += _try_edge(space, goal, workspace, queue, source, target, bound)
        elif tree.costs[source] < queue.stale_costs[source]:
            _expand(space, goal, settings, workspace, queue, source, bound)
            work += 1
            if workspace.solutions[0] > solutions:
                break
    vertex, cost = best_solution(space.motion, workspace)
    return draws, vertex, cost


@routine
def _add_batch(
    space: Space,
    sampler: Sampler,
    settings: TreeSettings,
    workspace: Workspace,
    queue: Queue,
    bound: float,
    rng: Rng,
) -> int:
    tree, first, draws = workspace.tree, workspace.tree.size[0], 0
    queue.heap[0] = queue.job_count[0] = 0
    while tree.size[0] < min(first + BATCH_SAMPLES, settings.ceiling) and draws < 4 * BATCH_SAMPLES:
        pose, draws = draw_pose(space, sampler, bound, rng), draws + 1
        if not math.isnan(pose[0]) and pose_is_free(space.obstacles, space.shape, pose):
            queue.stale_costs[add_vertex(tree, pose, space.motion.turning, math.inf)] = math.inf
    for sample in range(first, tree.size[0]):
        _find_neighbours(space, workspace, sample)
        for slot in range(workspace.near[0]):
            _queue_edge(space, sampler.goal, workspace, queue, item_at(workspace.near, slot), sample, bound)
    for vertex in range(first):
        if tree.costs[vertex] < queue.stale_costs[vertex]:
            _queue_job(queue, tree.costs[vertex] + _to_go(workspace, vertex, sampler.goal), vertex, -1, bound)
    return draws


@routine
def _expand(
    space: Space,
    goal: Pose,
    settings: TreeSettings,
    workspace: Workspace,
    queue: Queue,
    vertex: int,
    bound: float,
) -> None:
    """The goal counts as a neighbour when it is as near as they are. Its edge needs checking only once."""
    reach = _find_neighbours(space, workspace, vertex)
    if (
        queue.stale_costs[vertex] == math.inf
        and _to_go(workspace, vertex, goal) <= reach + settings.goal.tolerance
    ):
        try_goal(space, goal, settings, workspace, vertex)
    queue.stale_costs[vertex] = workspace.tree.costs[vertex] - STALE * reach
    for slot in range(workspace.near[0]):
        _queue_edge(space, goal, workspace, queue, vertex, item_at(workspace.near, slot), bound)


@routine
def _try_edge(
    space: Space, goal: Pose, workspace: Workspace, queue: Queue, source: int, target: int, bound: float
) -> bool:
    """Join an edge to the tree if it is free and still helps. Return whether it had to be checked."""
    tree, to_go = workspace.tree, _to_go(workspace, target, goal)
    limit = min(tree.costs[target] - 1e-6, bound - to_go) - tree.costs[source]
    if least_cost(space.motion, key_at(tree, source), key_at(tree, target)) >= limit:
        return False
    edge = edge_from(space, workspace, source, start_of(tree.poses, target), limit)
    if edge[0] < math.inf and rewire(space.motion, tree, target, source, edge):
        _queue_job(queue, tree.costs[target] + to_go, target, -1, bound)
    return True


@routine
def _find_neighbours(space: Space, workspace: Workspace, vertex: int) -> float:
    """Leave them in `workspace.near`, and return the distance to the farthest."""
    tree = workspace.tree
    factor = K_BIT * (ONE_WAY if space.motion.kind == DUBINS else 1.0)
    wanted = 1 + math.ceil(factor * math.log(tree.size[0]))
    find_nearest(tree, start_of(tree.poses, vertex), space.motion.turning, wanted, math.inf, workspace.near)
    return -least_priority(workspace.near)


@routine
def _queue_edge(
    space: Space, goal: Pose, workspace: Workspace, queue: Queue, source: int, target: int, bound: float
) -> None:
    costs = workspace.tree.costs
    if costs[source] < costs[target]:
        least = costs[source] + least_cost(
            space.motion, key_at(workspace.tree, source), key_at(workspace.tree, target)
        )
        if least < costs[target] - 1e-6:
            _queue_job(queue, least + _to_go(workspace, target, goal), source, target, bound)


@routine
def _queue_job(queue: Queue, priority: float, source: int, target: int, bound: float) -> None:
    job = queue.job_count[0]
    if priority < bound and job < MOST_JOBS:
        queue.jobs[job, JOB_SOURCE], queue.jobs[job, JOB_TARGET], queue.job_count[0] = source, target, job + 1
        push(queue.heap, priority, job)


@routine
def _to_go(workspace: Workspace, vertex: int, goal: Pose) -> float:
    return math.sqrt(
        (workspace.tree.poses[vertex, 0] - goal[0]) ** 2 + (workspace.tree.poses[vertex, 1] - goal[1]) ** 2
    )
