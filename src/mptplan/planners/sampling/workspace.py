"""What RRT*, BIT* and NEXT share: a tree that grows in batches, and its edges to the goal.

The goal is no vertex: each new vertex in range tries an edge to it. That takes the place of goal bias, and
lets a goal leave its heading open.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.heap import Heap
from mptplan._runtime.jit import routine
from mptplan._runtime.scratch import Pool
from mptplan.geometry.segments import COLUMNS, Path, Pose, start_of
from mptplan.planners.problem import Problem, Steps
from mptplan.planners.sampling.sampler import Sampler
from mptplan.planners.sampling.termination import Termination
from mptplan.planners.sampling.tree import (
    PARENT,
    Tree,
    add_vertex,
    branch_to,
    gear_at,
    keep_branches,
    new_tree,
    tree_edges,
)
from mptplan.space.cost import NO_GEARS, stop_cost
from mptplan.space.goal_region import GoalRegion, allows_yaw, distance_to
from mptplan.space.motion import HOLONOMIC, Motion
from mptplan.space.state_space import Edge, Space, check_edge, path_through
from mptplan.space.steering import EDGE_SEGMENTS

TREE_CAPACITY = 500_000
# The most vertices that one batch adds.
LARGEST_BATCH = 256
# A step is at most this share of the map's diagonal, as in OMPL.
RANGE = 0.2
TREE_PATIENCE, TREE_GAIN = 400, 0.003
# The columns of `Workspace.goal_edges`.
EDGE_COST, EDGE_GEAR = range(2)


class Workspace(NamedTuple):
    tree: Tree
    # Per vertex, its edge to the goal. A negative cost marks a vertex that only lies in the goal region.
    goal_edges: NDArray[np.float64]
    # The count, then the list, of the solution vertices: those that have such an edge or mark.
    solutions: NDArray[np.int64]
    near: Heap
    parents: Heap
    segments: Path


class TreeSettings(NamedTuple):
    goal: GoalRegion
    # The longest step, and the most vertices that the tree may hold.
    step: float
    ceiling: int


class Rank(NamedTuple):
    """Of two solutions, the one with the lesser rank is the better."""

    is_inexact: bool
    cost: float


def _new_workspace(capacity: int) -> Workspace:
    near, parents = np.empty((2, 1024), np.int64)
    solutions, segments = np.empty(capacity + 1, np.int64), np.empty((EDGE_SEGMENTS, COLUMNS))
    return Workspace(new_tree(capacity), np.empty((capacity, 2)), solutions, near, parents, segments)


_WORKSPACES = Pool(_new_workspace)


@contextmanager
def empty_workspace(problem: Problem) -> Iterator[Workspace]:
    """Lend a workspace, and keep its tree's edges afterwards if the caller wants them."""
    with _WORKSPACES.borrow(TREE_CAPACITY) as workspace:
        tree = workspace.tree
        tree.size[0] = 0
        try:
            yield workspace
        finally:
            if problem.tally.trees is not None:
                problem.tally.trees.append(tree_edges(tree.poses, tree.links[: tree.size[0], PARENT]))


def grow_paths(
    problem: Problem, grow: Callable[[Workspace, Sampler, TreeSettings, float], tuple[int, int, float]]
) -> Steps:
    """Grow a tree in batches, and offer each better path that it holds.

    `grow` is told the cost of the tree's best path to the goal. It returns the draws that it made and the
    `best_solution`.
    """
    termination, offered = Termination(problem, TREE_PATIENCE, TREE_GAIN), Rank(True, math.inf)
    step = RANGE * math.hypot(*problem.query.scene.world.shape)
    settings = TreeSettings(problem.goal, step, termination.ceiling)
    with empty_workspace(problem) as workspace:
        tree = workspace.tree
        while not termination.is_met() and tree.size.item() + LARGEST_BATCH < TREE_CAPACITY:
            bound = math.inf if offered.is_inexact else offered.cost
            draws, vertex, cost = grow(workspace, termination.sampler, settings, bound)
            termination.count(draws, tree.size.item())
            if (
                vertex >= 0
                and (rank := Rank(workspace.goal_edges.item(vertex, EDGE_COST) < 0, cost)) < offered
            ):
                offered = rank
                yield from offer_solution(problem, workspace, vertex)
            yield


def offer_solution(problem: Problem, workspace: Workspace, vertex: int) -> Steps:
    tree, exact = workspace.tree, workspace.goal_edges.item(vertex, EDGE_COST) >= 0
    poses = tree.poses[branch_to(tree.links[:, PARENT], vertex)]
    path = path_through(problem.space, np.vstack([poses, problem.query.goal]) if exact else poses)
    if path is not None:
        yield from problem.offer(path, exact)


def prune(workspace: Workspace, problem: Problem) -> None:
    """Drop the vertices that neither lie on a path cheaper than the best nor lead to one that may."""
    tree, query = workspace.tree, problem.query
    x, y, _ = tree.poses[: tree.size.item()].T
    from_start, to_goal = (np.hypot(x - end[0], y - end[1]) for end in (query.start, query.goal))
    kept = from_start + to_goal <= problem.cost + 1e-6
    kept[0] = True
    numbers = np.empty(len(kept), np.int64)
    keep_branches(tree, problem.space.motion.turning, kept, numbers)
    workspace.goal_edges[: tree.size.item()] = workspace.goal_edges[: len(kept)][kept]
    solutions = workspace.solutions[1 : 1 + workspace.solutions.item(0)]
    solutions = numbers[solutions[kept[solutions]]]
    workspace.solutions[0], workspace.solutions[1 : 1 + len(solutions)] = len(solutions), solutions


@routine
def init_tree(space: Space, sampler: Sampler, settings: TreeSettings, workspace: Workspace) -> None:
    workspace.solutions[0] = 0
    root = add_vertex(workspace.tree, sampler.start, space.motion.turning, 0.0)
    try_goal(space, sampler.goal, settings, workspace, root)


@routine
def edge_from(space: Space, workspace: Workspace, vertex: int, pose: Pose, limit: float) -> Edge:
    """Return the edge from a vertex to a pose, if it is free and costs less than `limit`."""
    tree = workspace.tree
    gears = gear_at(tree, vertex), 0.0
    return check_edge(space, start_of(tree.poses, vertex), pose, gears, limit, workspace.segments)


@routine
def best_solution(motion: Motion, workspace: Workspace) -> tuple[int, float]:
    """Return the last vertex and the cost of the best path, or -1 and infinity."""
    tree, edges = workspace.tree, workspace.goal_edges
    best, best_rank = -1, (True, math.inf)
    for index in range(1, workspace.solutions[0] + 1):
        vertex = workspace.solutions[index]
        last = max(edges[vertex, EDGE_COST], 0.0) + stop_cost(
            motion, gear_at(tree, vertex), edges[vertex, EDGE_GEAR]
        )
        rank = edges[vertex, EDGE_COST] < 0.0, tree.costs[vertex] + last
        if rank < best_rank:
            best, best_rank = vertex, rank
    return best, best_rank[1]


@routine
def try_goal(space: Space, goal: Pose, settings: TreeSettings, workspace: Workspace, vertex: int) -> None:
    """Rewiring can change a vertex's gear, so the cusp before this edge is left to `best_solution`."""
    pose, limit = start_of(workspace.tree.poses, vertex), settings.step + 7.0 * space.motion.turning
    cost, gear, _ = check_edge(space, pose, goal, NO_GEARS, limit, workspace.segments)
    if cost == math.inf:
        is_aligned = space.motion.kind == HOLONOMIC or allows_yaw(settings.goal, pose[2])
        if not (is_aligned and distance_to(settings.goal, pose) < settings.goal.tolerance):
            return
        cost = -1.0
    workspace.goal_edges[vertex, EDGE_COST], workspace.goal_edges[vertex, EDGE_GEAR] = cost, gear
    workspace.solutions[0] += 1
    workspace.solutions[workspace.solutions[0]] = vertex
