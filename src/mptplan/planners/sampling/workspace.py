"""What the sampling planners share: a tree that grows in batches, and its edges to the goal.

The goal is no vertex: each new vertex in range tries an edge to it, which takes the place of goal bias and
lets a goal leave its heading open.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.heap import Heap
from mptplan._runtime.jit import routine
from mptplan.geometry.segments import COLUMNS, Path, Pose, start_of, wrap_angle
from mptplan.planners.sampling.sampler import Sampler
from mptplan.planners.sampling.termination import Effort
from mptplan.planners.sampling.tree import (
    PARENT,
    Tree,
    add_vertex,
    branch_to,
    keep_branches,
    new_tree,
    tree_edges,
)
from mptplan.planners.task import Steps, Task
from mptplan.space.motion import EDGE_SEGMENTS, HOLONOMIC
from mptplan.space.state_space import Space, edge_cost, path_through

CAPACITY = 500_000
# The most vertices that one batch adds.
LARGEST_BATCH = 256
# A step is at most this share of the map's diagonal, as in OMPL.
RANGE = 0.2
PATIENCE, WORTHWHILE = 400, 0.003


class Growth(NamedTuple):
    tree: Tree
    # Per vertex, the cost of its edge to the goal. Negative marks one that only lies within tolerance.
    last_edges: NDArray[np.float64]
    # The count, then the list, of the vertices that have such an edge or mark.
    finishers: NDArray[np.int64]
    near: Heap
    parents: Heap
    edge: Path


class Aim(NamedTuple):
    wish: Pose
    tolerance: float
    yaw_tolerance: float
    step: float


class Finish(NamedTuple):
    """Of two paths, the one with the lesser finish is the better."""

    is_inexact: bool
    cost: float


def new_growth(capacity: int) -> Growth:
    near, parents = np.empty((2, 1024), np.int64)
    edge = np.empty((EDGE_SEGMENTS, COLUMNS))
    return Growth(
        new_tree(capacity), np.empty(capacity), np.empty(capacity + 1, np.int64), near, parents, edge
    )


def grow_paths(
    task: Task, growth: Growth, grow: Callable[[Sampler, Aim, float], tuple[int, int, float]]
) -> Steps:
    """Grow a tree in batches, and offer each better path that it holds.

    `grow` is told the cost of the tree's best path to the goal. It returns the draws that it made and the
    `best_finisher`.
    """
    tree, effort = growth.tree, Effort(task, PATIENCE, WORTHWHILE)
    offered = Finish(is_inexact=True, cost=math.inf)
    aim = Aim(
        task.wish, task.tolerance, task.yaw_tolerance, RANGE * math.hypot(*task.query.scene.world.shape)
    )
    tree.size[0] = 0
    task.read_tree = lambda: tree_edges(tree.poses, tree.links[: tree.size[0], PARENT])
    while not effort.is_spent() and tree.size.item() + LARGEST_BATCH < CAPACITY:
        draws, vertex, cost = grow(effort.sampler, aim, math.inf if offered.is_inexact else offered.cost)
        effort.count(draws, tree.size.item())
        if vertex >= 0 and (found := Finish(growth.last_edges.item(vertex) < 0, cost)) < offered:
            offered, poses = found, tree.poses[branch_to(tree.links[:, PARENT], vertex)]
            path = path_through(
                task.space, poses if found.is_inexact else np.vstack([poses, task.query.goal])
            )
            if path is not None:
                yield from task.offer(path, exact=not found.is_inexact)
        yield


def prune(growth: Growth, task: Task) -> None:
    """Drop the vertices that neither lie on a path cheaper than the best nor lead to one that may."""
    tree, query = growth.tree, task.query
    x, y, _ = tree.poses[: tree.size.item()].T
    from_start, to_goal = (np.hypot(x - end[0], y - end[1]) for end in (query.start, query.goal))
    kept = from_start + to_goal <= task.cost + 1e-6
    kept[0] = True
    numbers = np.empty(len(kept), np.int64)
    keep_branches(tree, task.space.motion.turning, kept, numbers)
    growth.last_edges[: tree.size.item()] = growth.last_edges[: len(kept)][kept]
    finishers = growth.finishers[1 : 1 + growth.finishers.item(0)]
    finishers = numbers[finishers[kept[finishers]]]
    growth.finishers[0], growth.finishers[1 : 1 + len(finishers)] = len(finishers), finishers


@routine
def plant(space: Space, sampler: Sampler, aim: Aim, growth: Growth) -> None:
    growth.tree.size[0] = growth.finishers[0] = 0
    root = add_vertex(growth.tree, sampler.start, space.motion.turning, -1, 0.0)
    try_goal(space, sampler.goal, aim, growth, root)


@routine
def best_finisher(growth: Growth) -> tuple[int, float]:
    """Return the last vertex and the cost of the best path, or -1 and infinity."""
    tree = growth.tree
    best, best_rank = -1, (True, math.inf)
    for index in range(1, growth.finishers[0] + 1):
        vertex = growth.finishers[index]
        rank = growth.last_edges[vertex] < 0.0, tree.costs[vertex] + max(growth.last_edges[vertex], 0.0)
        if rank < best_rank:
            best, best_rank = vertex, rank
    return best, best_rank[1]


@routine
def try_goal(space: Space, goal: Pose, aim: Aim, growth: Growth, vertex: int) -> None:
    pose = start_of(growth.tree.poses, vertex)
    edge = edge_cost(space, pose, goal, aim.step + 7.0 * space.motion.turning, growth.edge)
    if edge == math.inf:
        turned = space.motion.kind != HOLONOMIC and abs(wrap_angle(pose[2] - aim.wish[2])) > aim.yaw_tolerance
        if turned or math.hypot(pose[0] - aim.wish[0], pose[1] - aim.wish[1]) >= aim.tolerance:
            return
        edge = -1.0
    growth.last_edges[vertex] = edge
    growth.finishers[0] += 1
    growth.finishers[growth.finishers[0]] = vertex
