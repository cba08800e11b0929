"""RRT* (Karaman and Frazzoli, 2011) and Informed RRT* (Gammell, Srinivasa and Barfoot, 2014).

Both use the k nearest neighbours. Informed RRT* prunes its tree, as in Gammell, Barfoot and Srinivasa (2018).
"""

import math

from mptplan._runtime.heap import item_at, least_priority, pop, push
from mptplan._runtime.jit import hot_kernel, routine
from mptplan._runtime.rng import Dice
from mptplan._runtime.scratch import scratch
from mptplan.geometry.segments import DISTANCE, Path, Pose, pose_along, start_of
from mptplan.planners.sampling.sampler import Sampler, draw_pose
from mptplan.planners.sampling.tree import (
    add_vertex,
    find_nearest,
    key_at,
    key_of,
    least_cost,
    rewire,
)
from mptplan.planners.sampling.workspace import (
    CAPACITY,
    LARGEST_BATCH,
    Aim,
    Growth,
    best_finisher,
    grow_paths,
    new_growth,
    plant,
    prune,
    try_goal,
)
from mptplan.planners.task import Steps, Task
from mptplan.space.collision.sweep import pose_is_free
from mptplan.space.motion import HOLONOMIC, append_edge
from mptplan.space.state_space import Space, edge_cost

# The most draws between pauses where edges are curves, which cost far more than lines.
CURVE_BATCH = 48
# k is this times log n. Asymptotic optimality needs more than e (1 + 1 / d), which is at most 4.1.
NEIGHBOURS = 6.0
# The tree is pruned whenever the best cost has fallen to this share, as in OMPL. A larger tree than this is
# left alone, because the clock cannot be read while it is rebuilt.
PRUNE_AT, MOST_PRUNED = 0.95, 30_000


def rrtstar(task: Task, informed: bool = False) -> Steps:
    growth = scratch(new_growth, CAPACITY)
    most_draws = LARGEST_BATCH if task.space.motion.kind == HOLONOMIC else CURVE_BATCH
    pruned_at = math.inf

    def grow(sampler: Sampler, aim: Aim, _: float) -> tuple[int, int, float]:
        nonlocal pruned_at
        bound = task.cost if informed and task.exact else math.inf
        if bound < PRUNE_AT * pruned_at and 0 < growth.tree.size.item() <= MOST_PRUNED:
            prune(growth, task)
            pruned_at = bound
        # Batches start short, so that an easy query stops close to where it met its target.
        draws = min(32 + growth.tree.size.item() // 8, most_draws)
        return _grow(task.space, sampler, aim, growth, bound, draws, task.dice)

    return grow_paths(task, growth, grow)


def informed_rrtstar(task: Task) -> Steps:
    return rrtstar(task, informed=True)


@hot_kernel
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
