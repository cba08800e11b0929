"""RRT*, Informed RRT* and BIT*, as published: with no tightening."""

import math
import subprocess
import sys

import numpy as np
import pytest
from scenes import BOX, MOTIONS, STEERED, WALL_GOAL, WALL_START, make_robot, map_with, solve, wall_map

from mptplan import Costs, Planner, Proposal, Robot
from mptplan.planners.sampling.tree import key_of, least_cost
from mptplan.space.cost import travel_cost
from mptplan.space.motion import motion_in_cells
from mptplan.space.objective import preferences_for
from mptplan.space.steering import append_edge

every_sampler = pytest.mark.parametrize("algorithm", ["rrtstar", "informed-rrtstar", "bitstar"])


@every_sampler
@pytest.mark.parametrize("guide", ["none", "geodesic"])
def test_a_point_converges_on_the_taut_string(algorithm, guide):
    shortest = math.hypot(2, 2) + 0.1 + math.hypot(1.9, 2)
    planner = Planner(wall_map(), Robot(radius=0), guide, algorithm, tighten=False)
    result = solve(planner, WALL_START[:2], WALL_GOAL[:2], target_length=1.005 * shortest)
    assert shortest - 1e-6 <= result.length <= 1.005 * shortest


@every_sampler
@pytest.mark.parametrize("motion", STEERED)
def test_a_steered_robot_comes_close_to_the_graph_search(algorithm, motion):
    robot = make_robot(motion, radius=0.2)
    target = 1.05 * solve(Planner(wall_map(), robot), WALL_START, WALL_GOAL).length
    planner = Planner(wall_map(), robot, "none", algorithm, tighten=False)
    assert solve(planner, WALL_START, WALL_GOAL, target_length=target).length <= target


@every_sampler
def test_it_stops_by_itself_and_repeats(algorithm):
    planner = Planner(wall_map(), Robot(radius=0.2), "none", algorithm, tighten=False)
    first, other, again = (solve(planner, WALL_START, WALL_GOAL, seed=seed) for seed in (1, 2, 1))
    assert first.vertices == again.vertices < 50_000
    assert first.length == again.length != other.length


@pytest.mark.parametrize("motion", MOTIONS)
@pytest.mark.parametrize("shape", [{"radius": 0}, {"footprint": BOX}])
def test_no_edge_costs_less_than_its_bound(motion, shape):
    rng, robot, edge = np.random.default_rng(0), make_robot(motion, **shape), np.empty((5, 6))
    model = motion_in_cells(robot, preferences_for(robot, Costs(), "drive"), 0.05)
    for start, goal in (rng.normal(size=(750, 2, 3)) * np.exp(rng.uniform(-3, 4, (750, 1, 3)))).tolist():
        count = append_edge(model, start, goal, (0.0, 0.0), edge, 0)
        cost = sum(travel_cost(model, distance, turn) for distance, turn in edge[:count, 3:5])
        assert least_cost(model, key_of(start, model.turning), key_of(goal, model.turning)) <= cost + 1e-9


def test_the_learned_baselines_are_imported_only_when_asked_for():
    code = "import sys, mptplan; assert not any('baselines' in name for name in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_informed_rrtstar_prunes_what_cannot_shorten_the_path():
    start, goal, world = (9, 10), (11, 10), map_with((10, 10.1, 9, 11), size=(20, 20))
    trees = {}
    for algorithm in ("rrtstar", "informed-rrtstar"):
        planner = Planner(world, Robot(radius=0), "none", algorithm, tighten=False, keep_tree=True)
        result = solve(planner, start, goal)
        tips = result.tree[:, 2:]
        trees[algorithm] = np.hypot(*(tips - start).T) + np.hypot(*(tips - goal).T) > 1.1 * result.length
    assert trees["informed-rrtstar"].sum() < 5 < trees["rrtstar"].sum()


def test_most_draws_keep_to_the_likeliest_anchors_that_join_the_ends():
    class Band:
        def propose(self, query):
            probability = np.full((25, 25), 0.6, np.float32)
            probability[10:15] = 0.9
            return Proposal(probability, 8)

    planner = Planner(map_with((5, 5.1, 4.8, 5.2)), Robot(radius=0), Band(), "rrtstar", keep_tree=True)
    tree = solve(planner, (1, 5), (9, 5), target_length=0, max_vertices=3000).tree
    # Nine in ten draws are guided, two thirds of those keep to the band, and it is a fifth of the map.
    assert np.mean(abs(tree[:, 3] - 5) < 1) == pytest.approx(0.6 + 0.4 * 0.2, abs=0.03)
