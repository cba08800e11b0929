"""Planners and results pass between processes."""

import copy
import multiprocessing
import pickle
import shutil
from pathlib import Path

import numpy as np
from scenes import WALL_GOAL, WALL_START, cells_with, make_robot, map_with, wall_map

from mptplan import Costs, Map, Planner, Robot

DISC = Robot(radius=0.2)


def test_planners_and_results_pass_through_multiprocessing(tmp_path):
    model = shutil.copy(Path(__file__).parents[1] / "formats" / "custom.onnx", tmp_path)
    zoned = Planner(wall_map(), DISC, costs=Costs(0.3, keep_out=cells_with((3, 5, 3, 4), size=(8, 5))))
    zoned.update(Map.from_array(wall_map().blocked, 0.05, (0.2, 0)))
    planners = [
        zoned,
        Planner(wall_map(), DISC, model=model),
        Planner(wall_map(), make_robot("dubins", radius=0.2)),
    ]
    # A copy carries its model with it.
    Path(model).unlink()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        for planner in planners:
            here = planner.plan(WALL_START, WALL_GOAL, 600)
            there = pool.apply_async(planner.plan, (WALL_START, WALL_GOAL, 600)).get(600)
            assert (there.status, there.guide, there.vertices) == ("solved", here.guide, here.vertices)
            assert (there.clearance, there.explored) == (here.clearance, here.explored)
            np.testing.assert_array_equal(there.samples(0.1), here.samples(0.1))
            np.testing.assert_array_equal(there.probabilities, here.probabilities)
            assert planner.is_valid(there)
            assert planner.plan(WALL_START, WALL_GOAL, previous=there).status == "solved"


def test_a_pickle_is_small_whatever_the_map_and_whatever_was_read():
    world = map_with((4, 4.1, 0, 3), size=(50, 50))
    for guide, most in ("none", 4_000), ("mpt", 150_000):
        planner = Planner(world, DISC, guide)
        for goal in WALL_GOAL, (4.05, 1):
            result = planner.plan(WALL_START, goal)
            result.region, result.probabilities, result.waypoints  # noqa: B018
            assert len(pickle.dumps(result)) < most
    assert len(pickle.dumps(planner)) < world.blocked.size / 2


def test_a_copy_of_a_planner_is_updated_apart_from_it():
    planner = Planner(wall_map(), DISC)
    first, second = copy.deepcopy(planner), copy.deepcopy(planner)
    first.update(map_with((4, 4.1, 0, 5), size=(8, 5)))
    assert [each.plan(WALL_START, WALL_GOAL).status for each in (planner, first, second)] == [
        "solved",
        "no_path",
        "solved",
    ]
