import math
import pickle
from itertools import islice

import numpy as np
import pytest
from feasibility.carving import BOX, FORKLIFT, HOOK, carve, random_drive

from mptplan import Map, Planner, Proposal, Query, Robot
from mptplan.bench.checker import path_faults
from mptplan.feasibility.proofs import prove_by_forward_set, reachability_proofs
from mptplan.feasibility.validation import validate_ends
from mptplan.scene.preparation import prepare
from mptplan.space.goal_region import GoalRegion
from mptplan.worlds import paper_forest

CAR = Robot(radius=0.2, motion="dubins", turning_radius=0.55)
ALGORITHMS = ["auto", "hybrid-astar", "rrtstar", "informed-rrtstar", "bitstar"]


def world_with(*blocks):
    """A 10 m square with blocks of x from, x to, y from, y to."""
    blocked = np.zeros((200, 200), bool)
    for left, right, low, high in (np.array(blocks) * 20).round().astype(int):
        blocked[low:high, left:right] = True
    return Map.from_array(blocked, 0.05)


WALL = world_with((5, 5.05, 2, 8))
# A corridor 1.2 m wide, open to the west.
DEAD_END = world_with((4, 8, 4, 4.4), (4, 8, 5.6, 6), (7.6, 8, 4, 6))


def assert_boxed_in(result, end):
    assert result.status == "no_path"
    assert result.message.startswith(f"the {end} is boxed in")


def assert_solves(world, robot, start, goal, **tolerances):
    result = Planner(world, robot).plan(start, goal, 60, **tolerances)
    assert path_faults(world, robot, result, start, goal, **tolerances) == []


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("radius", [0.0, 0.2])
def test_a_wall_before_an_end_needs_no_search(algorithm, radius):
    planner = Planner(WALL, Robot(radius=radius, motion="dubins", turning_radius=0.55), "none", algorithm)
    for start, goal, end in [
        ((4.6, 5, 0.1), (1, 1, 0), "start"),
        ((9.7, 5, -0.2), (1, 1), "start"),
        ((1, 1, 0), (4.6, 5, math.pi), "goal"),
    ]:
        assert_boxed_in(result := planner.plan(start, goal), end)
        # A point before a thin wall needs finer boxes than are tried before the search.
        assert result.vertices == 0 or not radius


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_dead_end_too_narrow_to_turn_in(algorithm):
    planner = Planner(DEAD_END, CAR, "geodesic", algorithm)
    assert_boxed_in(planner.plan((5, 5, 0), (1, 1, 0), 60), "start")
    assert_boxed_in(planner.plan((1, 1, 0), (5, 5, math.pi), 60), "goal")


def test_what_a_boxed_in_car_can_still_do():
    assert_solves(WALL, CAR, (4.4, 5, 0), (4.79, 5.02, 0.1))
    assert_solves(WALL, CAR, (4.6, 5, 0), (5.3, 5, 0), tolerance=0.75, yaw_tolerance=0.1)
    assert_solves(WALL, CAR, (1, 1, 0), (4.6, 5))
    assert_solves(WALL, CAR, (1, 1, 0), (4.6, 5, math.pi), tolerance=0.6, yaw_tolerance=0.2)
    assert_solves(WALL, CAR, (1, 1, 0), (4.6, 5, math.pi), tolerance=0.1, yaw_tolerance=1.6)
    assert_solves(DEAD_END, CAR, (5, 5, 0), (7.2, 5.2, 0))


def test_a_small_tolerance_does_not_open_a_boxed_in_goal():
    result = Planner(WALL, CAR).plan((1, 1, 0), (4.7, 5, math.pi), 60, tolerance=0.1, yaw_tolerance=0.1)
    assert_boxed_in(result, "goal")


def test_a_gap_just_too_narrow_for_a_car():
    closet = world_with((0, 3, 3, 3.2), (3, 3.2, 0, 1), (3, 3.2, 1.35, 3.2))
    assert Planner(closet, CAR).plan((1.5, 1.5, 0), (8, 8, 0), 60).status == "no_path"


@pytest.mark.parametrize("motion", ["differential", "reeds-shepp"])
def test_a_footprint_that_cannot_take_a_corner(motion):
    # An L of corridors 0.7 m wide. The disc inside the robot passes.
    world = world_with((0, 3.2, 0.7, 0.9), (3, 3.2, 0.7, 4), (3.9, 4.1, 0, 4))
    robot = Robot(footprint=BOX, motion=motion, turning_radius=1.0 if motion == "reeds-shepp" else None)
    planner = Planner(world, robot)
    assert_boxed_in(planner.plan((1.5, 0.35, 0), (7, 7, 0), 60), "start")
    assert_boxed_in(planner.plan((7, 7, 0), (1.5, 0.35), 60), "goal")


def two_halls(side, width):
    """Two square halls, joined by a corridor with two right-angled bends at x = side + 2."""
    cells, wide = side * 20, round(width * 20)
    blocked = np.zeros((cells, 2 * cells + 80), bool)
    between, left = blocked[cells // 2 :, cells : cells + 80], 40 - wide // 2
    blocked[:, cells : cells + 80] = True
    between[:wide, : left + wide] = between[:40, left : left + wide] = between[40 - wide : 40, left:] = False
    return Map.from_array(blocked, 0.05)


def test_a_car_in_a_large_hall_whose_only_exit_bends_too_sharply():
    car = Robot(radius=0.3, motion="dubins", turning_radius=1.2)
    proof = proof_for(prepare(two_halls(30, 0.7), car), (15, 15, 1), (50, 15, 0), pauses=2000)
    assert math.dist(proof.place, (32, 16)) < 1.5
    assert proof.area.squares.sum() * proof.area.frame.resolution**2 == pytest.approx(900, rel=0.1)


def test_a_forklift_too_long_for_a_corner_is_told_where():
    forklift = Robot(footprint=FORKLIFT, motion="reeds-shepp", turning_radius=1.2)
    world = Map.from_array(two_halls(8, 1.1).blocked, 0.05, origin=(100, -50, math.pi / 2))
    result = Planner(world, forklift).plan((96, -46, 0), (96, -34, 0), 60, via=[(97, -47, 0)])
    proof = pickle.loads(pickle.dumps(result)).message
    assert proof.startswith(f"on leg 2 of 2, the {proof.end} is boxed in")
    corner = {"start": (95.45, -40), "goal": (94.55, -40)}[proof.end]
    assert math.dist(proof.place, corner) < 1
    assert proof.endswith("stopped near ({:.2f}, {:.2f})".format(*proof.place))
    for point, is_inside in [
        (proof.pose, True),
        ((96, -34) if proof.end == "start" else (96, -46), False),
    ]:
        col, row = np.floor(proof.area.frame.to_grid(point)[:2])
        assert ([row, col] in np.argwhere(proof.area.squares).tolist()) == is_inside


def test_an_aisle_with_nowhere_to_turn_round():
    aisle = Map.from_array(np.zeros((20, 1200), bool), 0.05)
    result = Planner(aisle, Robot(footprint=BOX, motion="differential")).plan(
        (3, 0.5, 0), (55, 0.5, math.pi), 60
    )
    assert result.status == "no_path" and "no room to turn round" in result.message


@pytest.mark.parametrize("motion", ["holonomic", "differential"])
def test_a_door_that_only_the_inscribed_circle_passes(motion):
    triangle = Robot(footprint=[(0.6, 0), (-0.3, 0.52), (-0.3, -0.52)], motion=motion)
    rooms = world_with((4, 4.1, 0, 7), (4, 4.1, 7.7, 10))
    result = Planner(rooms, triangle).plan((2, 2, 0), (8, 2, 0), 60)
    assert_boxed_in(result, "start")
    assert math.dist(result.message.place, (4, 7.35)) < 0.8


def test_floods_that_would_pass_the_limit_on_memory_are_given_up(monkeypatch):
    scene = prepare(two_halls(8, 0.8), Robot(radius=0.3, motion="dubins", turning_radius=1.2))
    assert proof_for(scene, (4, 4, 1), (16, 4, 0), pauses=None) is not None
    monkeypatch.setattr("mptplan.feasibility.turns.PROOF_BYTES", 0)
    assert proof_for(scene, (4, 4, 1), (16, 4, 0), pauses=None) is None


def test_a_fence_proves_nothing():
    class Strip:
        name = "strip"

        def propose(self, query):
            return Proposal(np.ones((1, 20), np.float32), patch=8, row=96)

    result = Planner(WALL, CAR, Strip(), explore=False).plan((3, 5, 0), (7, 5, 0), 60, max_vertices=5000)
    assert result.status == "timeout"


def proof_for(scene, start, goal, tolerance=0.0, yaw_tolerance=0.0, pauses=30):
    """Try every proof, with no search beside it that could find the path first."""
    region = GoalRegion(scene.world.to_grid(goal), tolerance / scene.world.resolution, yaw_tolerance)
    query = validate_ends(scene, scene.world.to_grid(start), region)
    assert isinstance(query, Query)
    proofs = islice(reachability_proofs(query, region), pauses)
    return prove_by_forward_set(query, region) or next(filter(None, proofs), None)


TUNNELLERS = [
    CAR,
    Robot(radius=0.0, motion="dubins", turning_radius=0.55),
    Robot(radius=0.03, motion="dubins", turning_radius=0.1),
    Robot(radius=0.1, motion="dubins", turning_radius=2.0),
    Robot(footprint=BOX, motion="dubins", turning_radius=0.7),
    Robot(footprint=HOOK, motion="dubins", turning_radius=0.55),
    Robot(footprint=HOOK, motion="reeds-shepp", turning_radius=0.55),
    Robot(footprint=BOX, motion="differential"),
]


@pytest.mark.parametrize("robot", TUNNELLERS)
def test_no_proof_where_a_tunnel_just_fits(robot, seed=0, tunnels=2):
    rng = np.random.default_rng(seed)
    for _ in range(tunnels):
        poses = random_drive(rng, robot, 0.004)
        scene = prepare(carve(robot, poses, 0.05), robot)
        start, goal = poses[np.sort(rng.integers(len(poses), size=2))]
        angle, tolerance, yaw_tolerance = rng.random(3) * (math.tau, 0.2, 0.5)
        nearby = goal + 0.9999 * np.array(
            [tolerance * math.cos(angle), tolerance * math.sin(angle), yaw_tolerance]
        )
        assert proof_for(scene, poses[0], poses[-1]) is None
        assert proof_for(scene, start, goal) is None
        assert proof_for(scene, start, nearby, tolerance, yaw_tolerance) is None


def test_forest_queries_are_solved_or_proved_and_no_part_of_a_path_is(seed=0, queries=20):
    rng = np.random.default_rng(seed)
    world = Map.from_array(paper_forest(rng), 0.05)
    planner, outcomes = Planner(world, CAR, algorithm="hybrid-astar"), []
    while len(outcomes) < queries:
        start, goal = rng.random((2, 3)) * (24, 24, math.tau)
        result = planner.plan(start, goal, 60, max_vertices=100_000)
        if result.status == "solved":
            # A tightened path grazes obstacles at full lock, which is where a proof would go wrong.
            for pose in result.waypoints[1:-1:4]:
                assert proof_for(planner.scene, pose, goal) is None
                assert proof_for(planner.scene, start, pose) is None
        if not result.status.endswith("blocked"):
            outcomes.append(result.status)
    assert outcomes.count("no_path") >= 4 * outcomes.count("timeout")


@pytest.mark.parametrize("yaw", [0.0, 0.4, -0.9])
def test_a_turn_that_grazes_a_wall_is_not_ruled_out(yaw):
    scene = prepare(WALL, CAR)
    last_chance = 5 - 0.2 - 0.55 * (1 - abs(math.sin(yaw)))
    assert proof_for(scene, (last_chance, 5, yaw), (1, 1, 0), pauses=300) is None
    assert proof_for(scene, (last_chance + 0.03, 5, yaw), (1, 1, 0), pauses=1000) is not None
