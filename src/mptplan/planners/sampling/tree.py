"""A search tree with costs from its root, and a k-d tree over its vertices."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.heap import Heap, least_priority, pop, push
from mptplan._runtime.jit import hot_kernel, routine
from mptplan.geometry.segments import Pose, start_of
from mptplan.scene.tiles import Indices
from mptplan.space.cost import shift, stop_cost
from mptplan.space.motion import DUBINS, Motion
from mptplan.space.state_space import Edge

PARENT, FIRST_CHILD, NEXT_SIBLING, LOW, HIGH = range(5)
LEAVING, ARRIVING = range(2)

Key = tuple[float, float, float, float]


class Tree(NamedTuple):
    size: NDArray[np.int64]
    poses: NDArray[np.float64]
    costs: NDArray[np.float64]
    # Per vertex: the gears in which the edge from its parent begins and ends.
    gears: NDArray[np.float32]
    # Per vertex: its parent, first child and next sibling, and its two branches in the k-d tree. -1 is none.
    links: Indices
    # Per vertex: its position, then its heading's cosine and sine times a length.
    keys: NDArray[np.float64]
    # Scratch for walks: vertex, axis, squared distance.
    stack: NDArray[np.float64]


def new_tree(capacity: int) -> Tree:
    return Tree(
        size=np.zeros(1, np.int64),
        poses=np.empty((capacity, 3)),
        costs=np.empty(capacity),
        gears=np.empty((capacity, 2), np.float32),
        links=np.empty((capacity, 5), np.int32),
        keys=np.empty((capacity, 4)),
        stack=np.empty((capacity + 2, 3)),
    )


def tree_edges(poses: NDArray[np.float64], parents: Indices) -> NDArray[np.float64]:
    """Return each vertex's line from its parent, as rows of x, y, x, y."""
    return np.hstack([poses[parents, :2], poses[: len(parents), :2]])[parents >= 0]


def branch_to(parents: Indices, vertex: int) -> list[int]:
    """Return the vertices from the root to a vertex."""
    branch = [vertex]
    while (vertex := parents.item(vertex)) >= 0:
        branch.append(vertex)
    return branch[::-1]


@routine
def key_of(pose: Pose, turning: float) -> Key:
    """With `turning` as the length, a change of heading weighs about as much as driving it does."""
    if turning == 0.0 or math.isnan(pose[2]):
        return pose[0], pose[1], 0.0, 0.0
    return pose[0], pose[1], turning * math.cos(pose[2]), turning * math.sin(pose[2])


@routine
def key_at(tree: Tree, vertex: int) -> Key:
    keys, row = tree.keys, np.uint32(vertex)
    return keys[row, 0], keys[row, 1], keys[row, 2], keys[row, 3]


@routine
def least_cost(motion: Motion, start: Key, goal: Key) -> float:
    """Return a lower bound on an edge's cost, in a small part of the time that its curve would take."""
    dx, dy = goal[0] - start[0], goal[1] - start[1]
    least = math.sqrt(dx * dx + dy * dy)
    if motion.kind == DUBINS and least > 0.0:
        # The chord bound, which docs/architecture.md derives.
        scale = 2.0 / (least * motion.turning)
        first = max(2.0 - scale * (dx * start[2] + dy * start[3]), 0.0)
        last = max(2.0 - scale * (dx * goal[2] + dy * goal[3]), 0.0)
        least += motion.turning / 6.0 * (first * math.sqrt(first) + last * math.sqrt(last))
    return max(least, math.sqrt((goal[2] - start[2]) ** 2 + (goal[3] - start[3]) ** 2))


@routine
def add_vertex(tree: Tree, pose: Pose, turning: float, cost: float) -> int:
    """Add a vertex without a parent. `rewire` gives it one."""
    vertex, key = tree.size[0], key_of(pose, turning)
    tree.size[0] += 1
    for column in range(5):
        tree.links[vertex, column] = -1
    tree.poses[vertex, 0], tree.poses[vertex, 1], tree.poses[vertex, 2] = pose
    tree.keys[vertex, 0], tree.keys[vertex, 1], tree.keys[vertex, 2], tree.keys[vertex, 3] = key
    tree.costs[vertex], tree.gears[vertex, LEAVING], tree.gears[vertex, ARRIVING] = cost, 0.0, 0.0
    node, axis = 0, 0
    while node != vertex:
        side = LOW if key[axis] < tree.keys[node, axis] else HIGH
        if tree.links[node, side] < 0:
            tree.links[node, side] = vertex
        node, axis = tree.links[node, side], _next_axis(axis, turning)
    return vertex


@routine
def _next_axis(axis: int, turning: float) -> int:
    return (axis + 1) & (1 if turning == 0.0 else 3)


@routine
def _attach(tree: Tree, parent: int, vertex: int) -> None:
    tree.links[vertex, PARENT], tree.links[vertex, NEXT_SIBLING] = parent, tree.links[parent, FIRST_CHILD]
    tree.links[parent, FIRST_CHILD] = vertex


@routine
def gear_at(tree: Tree, vertex: int) -> float:
    return float(tree.gears[vertex, ARRIVING])


@routine
def rewire(motion: Motion, tree: Tree, vertex: int, parent: int, edge: Edge) -> bool:
    """Give a vertex a new parent, and pass the saving on to its descendants.

    Arriving in another gear can put a cusp before a child. If that costs more than is saved, nothing
    changes and the answer is False.
    """
    links, cost = tree.links, tree.costs[parent] + edge[0]
    saving, gears = (
        tree.costs[vertex] - cost,
        (gear_at(tree, vertex), edge[2] or shift(gear_at(tree, parent), 0.0)),
    )
    child = links[vertex, FIRST_CHILD]
    while child >= 0:
        if _saving_for(motion, tree, child, saving, gears) < 0.0:
            return False
        child = links[child, NEXT_SIBLING]
    if links[vertex, PARENT] >= 0:
        _detach(tree, vertex)
    _attach(tree, parent, vertex)
    tree.costs[vertex], tree.gears[vertex, LEAVING], tree.gears[vertex, ARRIVING] = cost, edge[1], gears[1]
    child = links[vertex, FIRST_CHILD]
    while child >= 0:
        _lower_costs(tree, child, _saving_for(motion, tree, child, saving, gears))
        child = links[child, NEXT_SIBLING]
    return True


@routine
def _saving_for(motion: Motion, tree: Tree, child: int, saving: float, gears: tuple[float, float]) -> float:
    """Return a child's share of its parent's saving, given the parent's old and new gear."""
    leaving = float(tree.gears[child, LEAVING])
    return saving + (stop_cost(motion, gears[0], leaving) - stop_cost(motion, gears[1], leaving))


@routine
def _detach(tree: Tree, vertex: int) -> None:
    links = tree.links
    holder, column = links[vertex, PARENT], FIRST_CHILD
    while links[holder, column] != vertex:
        holder, column = links[holder, column], NEXT_SIBLING
    links[holder, column] = links[vertex, NEXT_SIBLING]


@routine
def _lower_costs(tree: Tree, root: int, saving: float) -> None:
    links, node = tree.links, root
    while True:
        tree.costs[node] -= saving
        if links[node, FIRST_CHILD] >= 0:
            node = links[node, FIRST_CHILD]
            continue
        while node != root and links[node, NEXT_SIBLING] < 0:
            node = links[node, PARENT]
        if node == root:
            return
        node = links[node, NEXT_SIBLING]


@hot_kernel
def keep_branches(tree: Tree, turning: float, kept: NDArray[np.bool_], numbers: NDArray[np.int64]) -> None:
    """Add the ancestors of the `kept` vertices to them, drop all others, and give each its new number."""
    for vertex in range(len(kept)):
        while kept[vertex] and tree.links[vertex, PARENT] >= 0 and not kept[tree.links[vertex, PARENT]]:
            vertex = tree.links[vertex, PARENT]
            kept[vertex] = True
    tree.size[0] = 0
    for vertex in range(len(kept)):
        if kept[vertex]:
            parent, gears = (
                tree.links[vertex, PARENT],
                (tree.gears[vertex, LEAVING], tree.gears[vertex, ARRIVING]),
            )
            new = numbers[vertex] = add_vertex(
                tree, start_of(tree.poses, vertex), turning, tree.costs[vertex]
            )
            tree.links[new, PARENT], (tree.gears[new, LEAVING], tree.gears[new, ARRIVING]) = parent, gears
    # Rewiring leaves parents after their children, so children are attached once all vertices have moved.
    for vertex in range(1, tree.size[0]):
        _attach(tree, numbers[tree.links[vertex, PARENT]], vertex)


@routine
def find_nearest(tree: Tree, pose: Pose, turning: float, wanted: int, reach: float, found: Heap) -> None:
    """Leave up to `wanted` nearest vertices within `reach` in a heap whose top is the farthest."""
    key, stack, bound, depth = key_of(pose, turning), tree.stack, reach * reach, 1
    found[0] = 0
    stack[0, 0] = stack[0, 1] = stack[0, 2] = 0.0
    while depth:
        depth -= 1
        node, axis = int(stack[depth, 0]) if stack[depth, 2] <= bound else -1, int(stack[depth, 1])
        while node >= 0:
            squared = 0.0
            for column in range(4):
                squared += (key[column] - tree.keys[np.uint32(node), column]) ** 2
            if squared < bound:
                if found[0] == wanted:
                    pop(found)
                push(found, -math.sqrt(squared), node)
                if found[0] == wanted:
                    bound = least_priority(found) ** 2
            gap = key[axis] - tree.keys[np.uint32(node), axis]
            near, far = (LOW, HIGH) if gap < 0.0 else (HIGH, LOW)
            axis = _next_axis(axis, turning)
            if gap * gap <= bound and tree.links[np.uint32(node), far] >= 0:
                stack[depth, 0], stack[depth, 1], stack[depth, 2] = tree.links[node, far], axis, gap * gap
                depth += 1
            node = int(tree.links[np.uint32(node), near])
