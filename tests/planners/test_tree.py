"""Routines run as plain Python when Python calls them, so these need next to no compilation."""

import math

import numpy as np
import pytest

from mptplan._runtime.heap import PRIORITY_STEPS, pop, push
from mptplan.planners.sampling.tree import (
    PARENT,
    add_vertex,
    branch_to,
    find_nearest,
    keep_branches,
    new_tree,
    rewire,
)
from mptplan.space.motion import REEDS_SHEPP, STRAIGHT_LINES, Motion


def link(tree, vertex, parent, cost):
    """Attach a vertex by a forward edge, so that it costs `cost` from the root."""
    assert rewire(STRAIGHT_LINES, tree, vertex, parent, (cost - tree.costs[parent], 1.0, 1.0))


def add_child(tree, x, y, parent, cost):
    vertex = add_vertex(tree, (x, y, 0.0), 0.0, cost)
    if parent >= 0:
        link(tree, vertex, parent, cost)


def test_the_heap_sorts():
    priorities, heap = np.random.default_rng(0).permutation(300) - 100.0, np.zeros(302, np.int64)
    for item, priority in enumerate(priorities):
        push(heap, priority, item)
    assert [pop(heap) for _ in priorities] == priorities.argsort().tolist()


@pytest.mark.parametrize("turning", [0.0, 15.0])
@pytest.mark.parametrize("layout", ["scattered", "sorted", "repeated"])
def test_nearest_neighbours_agree_with_brute_force(turning, layout):
    rng, tree, found = np.random.default_rng(0), new_tree(300), np.zeros(64, np.int64)
    poses = rng.uniform((0, 0, -math.pi), (100, 60, math.pi), (300, 3))
    poses = {"scattered": poses, "sorted": np.sort(poses, axis=0), "repeated": poses.round(-1)}[layout]
    for pose in poses:
        add_vertex(tree, tuple(pose), turning, 0.0)
    for x, y, yaw in rng.uniform((-10, -10, -math.pi), (110, 70, math.pi), (20, 3)):
        chords = turning * np.abs(np.exp(1j * poses[:, 2]) - np.exp(1j * yaw))
        distances = np.hypot(np.hypot(poses[:, 0] - x, poses[:, 1] - y), chords)
        for wanted, reach in [(1, math.inf), (20, math.inf), (20, 18.0)]:
            find_nearest(tree, (x, y, yaw), turning, wanted, reach, found)
            nearest = [pop(found) for _ in range(found[0])]
            assert len({*nearest}) == len(nearest)
            expected = np.sort(distances[distances < reach])[:wanted]
            np.testing.assert_allclose(np.sort(distances[nearest]), expected, atol=1 / PRIORITY_STEPS)


def test_rewiring_leaves_no_stale_costs():
    tree = new_tree(8)
    for x, y, parent, cost in [(0, 0, -1, 0), (0, 3, 0, 3), (4, 0, 1, 8), (5, 0, 2, 9), (2, 0, 0, 2)]:
        add_child(tree, x, y, parent, cost)
    link(tree, 2, 4, 4.0)
    assert tree.costs[:5].tolist() == [0, 3, 4, 5, 2]
    assert branch_to(tree.links[:, PARENT], 3) == [0, 4, 2, 3]


@pytest.mark.parametrize(("cusp_penalty", "costs"), [(1.0, [0, 2, 4]), (4.0, [0, 5, 6])])
def test_rewiring_charges_for_the_cusp_that_it_puts_before_a_child(cusp_penalty, costs):
    tree = new_tree(8)
    for x, parent, cost in [(0, -1, 0), (1, 0, 5), (2, 1, 6)]:
        add_child(tree, x, 0.0, parent, cost)
    rewire(Motion(REEDS_SHEPP, 1.0, 0.0, cusp_penalty), tree, 1, 0, (2.0, -1.0, -1.0))
    assert tree.costs[:3].tolist() == costs


def test_costs_are_branch_lengths_after_any_rewiring():
    rng, tree = np.random.default_rng(0), new_tree(60)
    points = rng.random((60, 2))

    def cost_through(parent, vertex):
        return tree.costs[parent] + math.dist(points[parent], points[vertex])

    add_child(tree, *points[0], -1, 0.0)
    for vertex in range(1, 60):
        parent = rng.integers(vertex)
        add_child(tree, *points[vertex], parent, cost_through(parent, vertex))
    for vertex, parent in rng.integers(60, size=(300, 2)):
        if cost_through(parent, vertex) < tree.costs[vertex]:
            link(tree, vertex, parent, cost_through(parent, vertex))
    for vertex in range(60):
        steps = np.diff(points[branch_to(tree.links[:, PARENT], vertex)], axis=0)
        assert tree.costs[vertex] == pytest.approx(np.hypot(*steps.T).sum())


def test_pruning_keeps_whole_branches_and_nothing_else():
    tree, found = new_tree(8), np.zeros(16, np.int64)
    for x, parent, cost in [(0, -1, 0), (1, 0, 1), (2, 1, 9), (3, 2, 10), (4, 0, 4), (5, 3, 12)]:
        add_child(tree, x, 0.0, parent, cost)
    link(tree, 2, 4, 6.0)
    keep_branches(tree, 0.0, np.arange(6) == 3, np.empty(6, np.int64))
    assert tree.poses[: tree.size[0], 0].tolist() == [0, 2, 3, 4]
    assert tree.poses[branch_to(tree.links[:, PARENT], 2), 0].tolist() == [0, 4, 2, 3]
    find_nearest(tree, (5.0, 0.0, 0.0), 0.0, 1, math.inf, found)
    assert tree.poses[pop(found), 0] == 4
    link(tree, 1, 0, 2.0)
    assert tree.costs[:4].tolist() == [0, 2, 3, 4]
