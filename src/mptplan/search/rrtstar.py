"""RRT* (Karaman and Frazzoli, 2011) and Informed RRT* (Gammell, Srinivasa and Barfoot, 2014).

Both use the k nearest neighbours. The goal is no vertex: each new vertex in range tries an edge to it,
which takes the place of goal bias and lets a goal leave its heading open.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan.collision.sweep import pose_is_free
from mptplan.heap import Heap, item_at, least_priority, pop, push
from mptplan.jit import kernel, routine
from mptplan.motion.models import EDGE_SEGMENTS, HOLONOMIC, append_edge
from mptplan.motion.segments import COLUMNS, DISTANCE, Path, Pose, pose_along, start_of, wrap_angle
from mptplan.scratch import scratch
from mptplan.search.dice import Dice
from mptplan.search.effort import Effort
from mptplan.search.sampler import Sampler, draw_pose
from mptplan.search.task import Steps, Task, path_through
from mptplan.search.tree import (
    PARENT,
    Tree,
    add_vertex,
    branch_to,
    find_nearest,
    key_at,
    key_of,
    least_cost,
    new_tree,
    rewire,
    tree_edges,
)
from mptplan.space import Space, edge_cost

CAPACITY = 500_000
# The most draws between pauses, with curves and with lines.
BATCH, LINE_BATCH = 48, 256
# A step is at most this share of the map's diagonal, as in OMPL.
RANGE = 0.2
# k is this times log n. Asymptotic optimality needs more than e (1 + 1 / d), which is at most 4.1.
NEIGHBOURS = 6.0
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


def new_growth(capacity: int) -> Growth:
    near, parents = np.empty((2, 1024), np.int64)
    edge = np.empty((EDGE_SEGMENTS, COLUMNS))
    return Growth(
        new_tree(capacity), np.empty(capacity), np.empty(capacity + 1, np.int64), near, parents, edge
    )


def rrtstar(task: Task, informed: bool = False) -> Steps:
    growth = scratch(new_growth, CAPACITY)
    most_draws = LINE_BATCH if task.space.motion.kind == HOLONOMIC else BATCH

    def grow(sampler: Sampler, aim: Aim, _: float) -> tuple[int, int, float]:
        bound = task.cost if informed and task.exact else math.inf
        # Batches start short, so that an easy query stops close to where it met its target.
        draws = min(32 + growth.tree.size.item() // 8, most_draws)
        return _grow(task.space, sampler, aim, growth, bound, draws, task.dice)

    return grow_paths(task, growth, grow)


def informed_rrtstar(task: Task) -> Steps:
    return rrtstar(task, informed=True)


def grow_paths(
    task: Task, growth: Growth, grow: Callable[[Sampler, Aim, float], tuple[int, int, float]]
) -> Steps:
    """Grow a tree in batches, and offer each better path that it holds.

    `grow` is told the cost of the tree's best path to the goal. It returns the draws that it made and the
    `best_finisher`.
    """
    tree, effort, offered = growth.tree, Effort(task, PATIENCE, WORTHWHILE), (True, math.inf)
    aim = Aim(
        task.wish, task.tolerance, task.yaw_tolerance, RANGE * math.hypot(*task.query.scene.world.shape)
    )
    tree.size[0] = 0
    task.read_tree = lambda: tree_edges(tree.poses, tree.links[: tree.size[0], PARENT])
    while not effort.is_spent() and tree.size.item() + LINE_BATCH < CAPACITY:
        draws, vertex, cost = grow(effort.sampler, aim, math.inf if offered[0] else offered[1])
        effort.count(draws, tree.size.item())
        if vertex >= 0 and (found := (growth.last_edges.item(vertex) < 0, cost)) < offered:
            offered, poses = found, tree.poses[branch_to(tree.links[:, PARENT], vertex)]
            path = path_through(task.space, poses if found[0] else np.vstack([poses, task.query.goal]))
            if path is not None:
                yield from task.offer(path, exact=not found[0])
        yield


@kernel
def _grow(
    space: Space,
    sampler: Sampler,
    aim: Aim,
    growth: Growth,
    bound: float,
    draws: int,
    dice: Dice,
) -> tuple[int, int, float]:
    """Return the draws made, and the `best_finisher`. A first path ends the batch."""
    tree, turning, done = growth.tree, space.motion.turning, 0
    if tree.size[0] == 0:
        plant(space, sampler, aim, growth)
    had_path = growth.finishers[0] > 0
    while done < draws and (had_path or not growth.finishers[0]):
        done += 1
        pose = draw_pose(space, sampler, bound, dice)
        if math.isnan(pose[0]):
            continue
        find_nearest(tree, pose, turning, 1, math.inf, growth.near)
        nearest = pop(growth.near)
        pose = steer(space, start_of(tree.poses, nearest), pose, aim.step, growth.edge)
        if space.motion.kind == HOLONOMIC:
            edge = edge_cost(space, start_of(tree.poses, nearest), pose, math.inf, growth.edge)
            if edge < math.inf:
                insert(space, sampler.goal, aim, growth, pose, nearest, tree.costs[nearest] + edge)
        elif pose_is_free(space.obstacles, space.shape, pose):
            # The curve from the nearest vertex says little about curves from the others.
            insert(space, sampler.goal, aim, growth, pose, -1, math.inf)
    vertex, cost = best_finisher(growth)
    return done, vertex, cost


@routine
def plant(space: Space, sampler: Sampler, aim: Aim, growth: Growth) -> None:
    growth.tree.size[0] = growth.finishers[0] = 0
    root = add_vertex(growth.tree, sampler.start, space.motion.turning, -1, 0.0)
    try_goal(space, sampler.goal, aim, growth, root)


@routine
def insert(space: Space, goal: Pose, aim: Aim, growth: Growth, pose: Pose, parent: int, cost: float) -> None:
    """Add a pose under `parent`, through which it has `cost`, or under a better one. Then rewire."""
    tree, turning = growth.tree, space.motion.turning
    wanted = math.ceil(NEIGHBOURS * math.log(tree.size[0] + 1.0))
    find_nearest(tree, pose, turning, wanted, aim.step + 2.0 * turning, growth.near)
    parent, cost = _choose_parent(space, growth, pose, parent, cost)
    if cost < math.inf:
        vertex = add_vertex(tree, pose, turning, parent, cost)
        _rewire_neighbours(space, growth, vertex)
        try_goal(space, goal, aim, growth, vertex)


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
def steer(space: Space, start: Pose, goal: Pose, step: float, edge: Path) -> Pose:
    """Return the goal, or the pose that lies one step towards it."""
    for index in range(append_edge(space.motion, start, goal, edge, 0)):
        if abs(edge[index, DISTANCE]) > step:
            return pose_along(edge, index, step / abs(edge[index, DISTANCE]))
        step -= abs(edge[index, DISTANCE])
    return goal


@routine
def _choose_parent(space: Space, growth: Growth, pose: Pose, parent: int, cost: float) -> tuple[int, float]:
    """Try the neighbours in the order of their lower bounds, so that few edges need checking."""
    tree, key = growth.tree, key_of(pose, space.motion.turning)
    growth.parents[0] = 0
    for slot in range(growth.near[0]):
        vertex = item_at(growth.near, slot)
        least = tree.costs[vertex] + least_cost(space.motion, key_at(tree, vertex), key)
        if least < cost and vertex != parent:
            push(growth.parents, least, vertex)
    while growth.parents[0] and least_priority(growth.parents) < cost:
        vertex = pop(growth.parents)
        edge = edge_cost(space, start_of(tree.poses, vertex), pose, cost - tree.costs[vertex], growth.edge)
        if edge < math.inf:
            parent, cost = vertex, tree.costs[vertex] + edge
    return parent, cost


@routine
def _rewire_neighbours(space: Space, growth: Growth, vertex: int) -> None:
    """Edges are directed, so these are priced afresh, from the new vertex outwards."""
    tree, pose = growth.tree, start_of(growth.tree.poses, vertex)
    for slot in range(growth.near[0]):
        other = item_at(growth.near, slot)
        limit = tree.costs[other] - tree.costs[vertex] - 1e-6
        if least_cost(space.motion, key_at(tree, vertex), key_at(tree, other)) >= limit:
            continue
        edge = edge_cost(space, pose, start_of(tree.poses, other), limit, growth.edge)
        if edge < math.inf:
            rewire(tree, other, vertex, tree.costs[vertex] + edge)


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
