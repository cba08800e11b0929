"""Every planner, guide and proof on a map so small that CI also runs these with NUMBA_DISABLE_JIT=1."""

import pytest
from scenes import FOOTPRINTS, MOTIONS, make_robot, map_with, solve

from mptplan import Costs, Planner
from mptplan.pipeline.algorithms import ALGORITHM_NAMES

WORLD = map_with((1.1, 1.15, 0, 0.8), size=(2.2, 1.5))
START, GOAL = (0.5, 0.5, 1.0), (1.7, 0.5, -1.0)
DISC, BOX = {"radius": 0.08}, {"footprint": FOOTPRINTS["box"]}


@pytest.mark.parametrize("algorithm", ALGORITHM_NAMES)
def test_every_algorithm(algorithm):
    robot = make_robot("dubins" if algorithm in ("hybrid-astar", "sst") else "holonomic", 0.2, **DISC)
    slack = {"tolerance": 0.2, "yaw_tolerance": 1.0} if algorithm == "sst" else {}
    solve(Planner(WORLD, robot, algorithm=algorithm), START, GOAL, max_vertices=1000, **slack)


@pytest.mark.parametrize("guide", ["geodesic", "mpt", "unet"])
def test_every_guide(guide):
    assert solve(Planner(WORLD, make_robot("holonomic", **DISC), guide), START, GOAL).guide == guide


@pytest.mark.parametrize(
    ("motion", "shape"),
    [*((motion, DISC) for motion in MOTIONS), ("differential", BOX), ("reeds-shepp", BOX)],
)
def test_every_motion_with_costs_and_replanning(motion, shape):
    costs = Costs(clearance=0.2, keep_out=[(2, 1.3), (2.2, 1.3), (2.2, 1.5)])
    planner = Planner(WORLD, make_robot(motion, 0.2, **shape), costs=costs)
    result = solve(planner, START, GOAL, corner_radius=0.2)
    assert solve(planner, START, GOAL[:2], previous=result).clearance >= -1e-8
    planner.update(map_with((1.1, 1.15, 0, 1.5), size=(2.2, 1.5)))
    assert not planner.is_valid(result)
    assert planner.plan(START, GOAL).status == "no_path"


def test_a_car_that_cannot_turn_round_is_proved_to_have_no_path():
    planner = Planner(map_with(size=(2.2, 0.5)), make_robot("dubins", 0.5, **DISC))
    assert planner.plan((1.2, 0.25, 0), (0.5, 0.25, 0), max_time=600).status == "no_path"
