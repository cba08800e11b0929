"""RRT* (Karaman and Frazzoli, 2011) and Informed RRT* (Gammell, Srinivasa and Barfoot, 2014).

Informed RRT* prunes its tree, as in Gammell, Barfoot and Srinivasa (2018). Departures from the papers:
- Both are the k-nearest variant, and neighbours are also limited to the range of a step.
- Parents are tried in the order of a lower bound on their cost, so most edges are never checked.
- A steered robot's sample is kept if any neighbour reaches it, not only if the nearest does.
- There is no goal bias: each new vertex in range tries an edge to the goal.
- With a guide, most samples come from its region.
"""

import math

from mptplan._runtime.heap import item_at, least_priority, pop, push
from mptplan._runtime.jit import hot_kernel, routine
from mptplan._runtime.rng import Rng
from mptplan.geometry.segments import DISTANCE, Path, Pose, pose_along, start_of
from mptplan.planners.problem import Problem, Steps
from mptplan.planners.sampling.sampler import Sampler, draw_pose
from mptplan.planners.sampling.tree import add_vertex, find_nearest, key_at, key_of, least_cost, rewire
from mptplan.planners.sampling.workspace import (
    LARGEST_BATCH,
    TreeSettings,
    Workspace,
    best_solution,
    edge_from,
    grow_paths,
    init_tree,
    prune,
    try_goal,
)
from mptplan.space.collision.sweep import pose_is_free
from mptplan.space.cost import NO_GEARS
from mptplan.space.motion import HOLONOMIC
from mptplan.space.state_space import BLOCKED_EDGE, Edge, Space
from mptplan.space.steering import append_edge

# The most draws between pauses where edges are curves, which cost far more than lines.
CURVE_BATCH = 48
# k is this times log n. Asymptotic optimality needs more than e (1 + 1 / d), which is at most 4.1.
K_RRT = 6.0
# The tree is pruned whenever the best cost has fallen to this share, as in OMPL. A larger tree than this is
# left alone, because the clock cannot be read while it is rebuilt.
PRUNE_AT, MOST_PRUNED = 0.95, 30_000


def rrt_star(problem: Problem, informed: bool = False) -> Steps:
    most_draws = LARGEST_BATCH if problem.space.motion.kind == HOLONOMIC else CURVE_BATCH
    pruned_at = math.inf

    def grow(
        workspace: Workspace, sampler: Sampler, settings: TreeSettings, _: float
    ) -> tuple[int, int, float]:
        nonlocal pruned_at
        bound = problem.cost if informed and problem.exact else math.inf
        if bound < PRUNE_AT * pruned_at and 0 < workspace.tree.size.item() <= MOST_PRUNED:
            prune(workspace, problem)
            pruned_at = bound
        # Batches start short, so that an easy query stops close to where it met its target.
        draws = min(32 + workspace.tree.size.item() // 8, most_draws)
        return _grow(problem.space, sampler, settings, workspace, bound, draws, problem.rng)

    return grow_paths(problem, grow)


def informed_rrt_star(problem: Problem) -> Steps:
    return rrt_star(problem, informed=True)


@hot_kernel
def _grow(
    space: Space,
    sampler: Sampler,
    settings: TreeSettings,
    workspace: Workspace,
    bound: float,
    draws: int,
    rng: Rng,
) -> tuple[int, int, float]:
    """Return the draws made, and the `best_solution`. A first path ends the batch."""
    tree, turning, done = workspace.tree, space.motion.turning, 0
    if tree.size[0] == 0:
        init_tree(space, sampler, settings, workspace)
    had_path = workspace.solutions[0] > 0
    while done < draws and tree.size[0] < settings.ceiling and (had_path or not workspace.solutions[0]):
        done += 1
        pose = draw_pose(space, sampler, bound, rng)
        if math.isnan(pose[0]):
            continue
        find_nearest(tree, pose, turning, 1, math.inf, workspace.near)
        nearest = pop(workspace.near)
        pose = steer(space, start_of(tree.poses, nearest), pose, settings.step, workspace.segments)
        if space.motion.kind == HOLONOMIC:
            edge = edge_from(space, workspace, nearest, pose, math.inf)
            if edge[0] < math.inf:
                insert(space, sampler.goal, settings, workspace, pose, nearest, edge)
        elif pose_is_free(space.obstacles, space.shape, pose):
            # The curve from the nearest vertex says little about curves from the others.
            insert(space, sampler.goal, settings, workspace, pose, -1, BLOCKED_EDGE)
    vertex, cost = best_solution(space.motion, workspace)
    return done, vertex, cost


@routine
def steer(space: Space, start: Pose, goal: Pose, step: float, segments: Path) -> Pose:
    """Return the goal, or the pose that lies one step towards it."""
    for index in range(append_edge(space.motion, start, goal, NO_GEARS, segments, 0)):
        if abs(segments[index, DISTANCE]) > step:
            return pose_along(segments, index, step / abs(segments[index, DISTANCE]))
        step -= abs(segments[index, DISTANCE])
    return goal


@routine
def insert(
    space: Space,
    goal: Pose,
    settings: TreeSettings,
    workspace: Workspace,
    pose: Pose,
    parent: int,
    edge: Edge,
) -> None:
    """Add a pose under `parent`, which `edge` joins to it, or under a better one. Then rewire."""
    tree, turning = workspace.tree, space.motion.turning
    wanted = math.ceil(K_RRT * math.log(tree.size[0] + 1.0))
    find_nearest(tree, pose, turning, wanted, settings.step + 2.0 * turning, workspace.near)
    parent, edge = _choose_parent(space, workspace, pose, parent, edge)
    if parent >= 0:
        vertex = add_vertex(tree, pose, turning, math.inf)
        rewire(space.motion, tree, vertex, parent, edge)
        _rewire_neighbours(space, workspace, vertex)
        try_goal(space, goal, settings, workspace, vertex)


@routine
def _choose_parent(
    space: Space, workspace: Workspace, pose: Pose, parent: int, best: Edge
) -> tuple[int, Edge]:
    tree, key = workspace.tree, key_of(pose, space.motion.turning)
    cost = tree.costs[parent] + best[0] if parent >= 0 else math.inf
    workspace.parents[0] = 0
    for slot in range(workspace.near[0]):
        vertex = item_at(workspace.near, slot)
        least = tree.costs[vertex] + least_cost(space.motion, key_at(tree, vertex), key)
        if least < cost and vertex != parent:
            push(workspace.parents, least, vertex)
    while workspace.parents[0] and least_priority(workspace.parents) < cost:
        vertex = pop(workspace.parents)
        edge = edge_from(space, workspace, vertex, pose, cost - tree.costs[vertex])
        if edge[0] < math.inf:
            parent, best, cost = vertex, edge, tree.costs[vertex] + edge[0]
    return parent, best


@routine
def _rewire_neighbours(space: Space, workspace: Workspace, vertex: int) -> None:
    """Edges are directed, so these are found afresh, from the new vertex outwards."""
    tree = workspace.tree
    for slot in range(workspace.near[0]):
        other = item_at(workspace.near, slot)
        limit = tree.costs[other] - tree.costs[vertex] - 1e-6
        if least_cost(space.motion, key_at(tree, vertex), key_at(tree, other)) < limit:
            edge = edge_from(space, workspace, vertex, start_of(tree.poses, other), limit)
            if edge[0] < math.inf:
                rewire(space.motion, tree, other, vertex, edge)
