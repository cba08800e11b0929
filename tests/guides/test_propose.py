"""The guide alone, as a researcher uses it in a planner of their own."""

import gc
import math
import weakref

import numpy as np
import pytest
from scenes import CELL, WALL_GOAL, WALL_START, make_robot, map_with, wall_map
from scipy import ndimage

from mptplan import Costs, InputError, Map, Planner, Proposal, Robot

DISC = Robot(radius=0.2)
ENDS = WALL_START, WALL_GOAL


def joins(cells, start, goal):
    labels, _ = ndimage.label(cells)
    first, last = (labels[int(y / CELL), int(x / CELL)] for x, y, *_ in (start, goal))
    return first == last != 0


@pytest.mark.parametrize("guide", ["mpt", "geodesic"])
@pytest.mark.parametrize("motion", ["holonomic", "dubins"])
@pytest.mark.parametrize("margin", [0.0, 0.3])
def test_the_proposal_is_the_one_that_planning_uses(guide, motion, margin):
    world = wall_map()
    planner = Planner(world, make_robot(motion, radius=0.2), guide, costs=Costs(margin=margin))
    proposal, used = planner.propose(*ENDS), planner.plan(*ENDS).probabilities
    # Planning sets the patches round the two ends to 1.
    np.testing.assert_array_equal(proposal.cell_probabilities(world)[used < 1], used[used < 1])
    assert joins(proposal.cell_mask(world) & ~world.blocked, *ENDS)
    assert np.isfinite(proposal.poses(world)[:, 2]).any() == (motion == "dubins")


def test_auto_asks_the_transformer_even_if_the_line_is_free():
    world, ends = map_with(size=(20, 20)), ((2, 2), (18, 3))
    planner = Planner(world, DISC)
    proposal = planner.propose(*ends)
    np.testing.assert_equal(proposal, Planner(world, DISC, "mpt").propose(*ends))
    assert joins(proposal.cell_mask(world), *ends)
    assert proposal.cell_mask(world).mean() < 0.3
    assert planner.plan(*ends).guide == "none"


def test_a_query_without_a_route_is_empty_and_spoils_no_other():
    world = map_with((4, 4.1, 0, 5), size=(8, 5))
    planner, good = Planner(world, DISC), ((1, 1), (3, 4))
    bad = [((4.05, 1), (1, 1)), ((1, 1), (4.05, 1)), ((-1, 1), (1, 1)), ((1, 1), (1e300, 1)), ENDS]
    *empty, last = planner.propose_many([*bad, good], threads=2)
    np.testing.assert_equal(last, planner.propose(*good))
    for proposal in empty:
        assert proposal.probability.size == 0
        assert proposal.poses(world).shape == (0, 3)
        np.testing.assert_array_equal(proposal.cell_mask(world), np.zeros(world.shape, bool))
    assert planner.propose_many([]) == []


def test_an_end_inside_the_margin_still_gets_a_proposal():
    world, ends = wall_map(), ((3.75, 1), (6, 1))
    proposal = Planner(world, DISC, costs=Costs(margin=0.3)).propose(*ends)
    assert joins(proposal.cell_mask(world) & ~world.blocked, *ends)


def test_proposals_follow_an_update_and_let_go_of_the_old_map():
    planner = Planner(map_with(size=(8, 5)), DISC)
    assert not joins(planner.propose(*ENDS).cell_mask(planner.world) & ~wall_map().blocked, *ENDS)
    old = weakref.ref(planner.scene)
    planner.update(wall_map())
    assert joins(planner.propose(*ENDS).cell_mask(planner.world) & ~wall_map().blocked, *ENDS)
    gc.collect()
    assert old() is None


def test_anchors_are_converted_to_cells_and_to_the_world_frame():
    world = Map.from_array(np.zeros((4, 5)), 0.5, origin=(10, 20, math.pi / 2))
    headings = np.array([[[0, 0], [0, 0.5]], [[1, 0], [1, 0]]])
    proposal = Proposal(np.array([[0.5, 0.75], [np.nan, 0.25]]), 2, row=1, col=2, headings=headings)
    top = [0, 0, 0.5, 0.5, 0.75]
    assert proposal.cell_probabilities(world).tolist() == [[0] * 5, top, top, [0, 0, 0, 0, 0.25]]
    assert np.argwhere(proposal.cell_mask(world, 0.6)).tolist() == [[1, 4], [2, 4]]
    np.testing.assert_allclose(proposal.poses(world), [[9, 21.5, np.nan], [9, 22.5, math.pi]])


class Broken:
    def propose(self, query):
        return Proposal(np.zeros(3))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda world: Planner(world, DISC, "none").propose(*ENDS), "guide is none"),
        (lambda world: Planner(world, DISC, Broken()).propose(*ENDS), "2-D array"),
        (lambda world: Planner(world, DISC).propose((1, math.nan), WALL_GOAL), "start is"),
        (lambda world: Planner(world, DISC).propose_many([(1, 2, 3)]), "pairs"),
        (lambda world: Planner(world, make_robot("dubins", radius=0.2)).propose((1, 1), (2, 2)), "yaw"),
        (lambda world: Proposal(np.ones((1, 1))).cell_mask(world, 50), "threshold"),
        (lambda world: Proposal(np.ones((1, 1))).poses(world.blocked), "planner.world"),
    ],
)
def test_bad_input_is_refused(call, words):
    with pytest.raises(InputError, match=words):
        call(wall_map())
