import enum
import itertools
import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scenes import (
    CELL,
    UNTIMED,
    WALL_GOAL,
    WALL_START,
    cells_with,
    clutter,
    every_algorithm,
    every_guide,
    every_motion,
    make_robot,
    map_with,
    random_poses,
    shortest_planner,
    solve,
    wall_map,
)

from mptplan import Map, Planner, Proposal, Robot, Status

DISC = Robot(radius=0.2)
ENDS = WALL_START, WALL_GOAL
# For a point, over the wall's two top corners.
SHORTEST = math.hypot(2, 2) + 0.1 + math.hypot(1.9, 2)


class SetLater(threading.Event):
    """An event that sets itself once the planner has looked at it a few times."""

    looks = 0

    def is_set(self):
        self.looks += 1
        return self.looks > 5


def test_statuses_are_strings():
    assert issubclass(Status, enum.StrEnum)
    assert {*Status} == {"solved", "no_path", "timeout", "cancelled"} | {
        f"{end}_{fault}" for end in ("start", "goal") for fault in ("outside", "blocked")
    }


@every_motion
@pytest.mark.parametrize(
    ("pose", "fault"),
    [
        ((-0.01, 2, 0), "outside"),
        ((2, 5.01, 0), "outside"),
        ((1e300, -1e300, 0), "outside"),
        ((1e308, 1e308, 0), "outside"),
        ((0.1, 2, 0), "blocked"),
        ((4.05, 2, 0), "blocked"),
        ((3.85, 2, 0), "blocked"),
    ],
)
def test_an_end_that_is_not_free_gives_an_empty_result(motion, pose, fault):
    planner = Planner(wall_map(), make_robot(motion, radius=0.2))
    for end, ends in {"start": (pose, WALL_GOAL), "goal": (WALL_START, pose)}.items():
        result = planner.plan(*ends)
        assert result.status == f"{end}_{fault}"
        assert end in result.message
        assert result.waypoints.shape == result.poses(0.1).shape == (0, 3)
        assert (result.length, result.region, result.explored) == (math.inf, None, False)
        assert {"guide", "search", "total"} <= result.timings.keys()


@every_guide
@every_algorithm
def test_the_default_stop_comes_close_to_the_shortest_path(guide, algorithm):
    result = solve(Planner(wall_map(), Robot(radius=0), guide, algorithm), *ENDS)
    assert SHORTEST - 1e-7 <= result.length < 1.02 * SHORTEST
    assert 0 < result.vertices < 20_000
    assert result.timings["guide"] + result.timings["search"] <= result.timings["total"]


@every_guide
@every_algorithm
@every_motion
def test_a_seed_fixes_the_path_whatever_was_planned_before(guide, algorithm, motion):
    planner, fresh = (Planner(wall_map(), make_robot(motion, radius=0.2), guide, algorithm) for _ in range(2))
    first = solve(planner, *ENDS, seed=7)
    planner.plan((7, 4, 3), (1, 0.8), seed=1)
    for again in (planner.plan(*ENDS, seed=7, **UNTIMED), fresh.plan(*ENDS, seed=7, **UNTIMED)):
        assert (again.segments.tolist(), again.vertices) == (first.segments.tolist(), first.vertices)


def test_seeds_differ_and_may_be_huge():
    planner = Planner(wall_map(), DISC, "none", "rrtstar", tighten=False)
    assert len({solve(planner, *ENDS, seed=seed).length for seed in (0, 1, 2**32, 2**63, 2**70 + 5)}) == 5


@every_algorithm
def test_a_target_length_is_worked_for_and_ends_the_search(algorithm):
    planner = Planner(wall_map(), Robot(radius=0), "none", algorithm, tighten=False)
    loose, tight = (solve(planner, *ENDS, target_length=share * SHORTEST) for share in (3, 1.02))
    assert tight.length <= 1.02 * SHORTEST
    assert loose.vertices <= tight.vertices


@every_algorithm
def test_running_out_with_a_path_in_hand_is_solved(algorithm):
    planner = Planner(wall_map(), DISC, "none", algorithm)
    assert solve(planner, *ENDS, target_length=1.0, max_vertices=2000).vertices >= 2000


@every_algorithm
def test_a_search_that_merely_fails_is_a_timeout(algorithm):
    """The gap fits exactly, so a path exists, but a moment is too short for any but the exact search."""
    algorithm = "thetastar" if algorithm == "auto" else algorithm
    world = map_with((4, 4.5, 0, 2), (4, 4.5, 2.4, 5), size=(8, 5))
    result = Planner(world, DISC, "none", algorithm).plan(*ENDS, max_time=1e-9)
    assert (result.status, result.length) == ("timeout", math.inf)


@every_algorithm
def test_tightening_shortens(algorithm):
    raw, tight = (
        solve(Planner(wall_map(), DISC, "none", algorithm, tighten=tighten), *ENDS)
        for tighten in (False, True)
    )
    assert tight.length < raw.length


@every_algorithm
@every_motion
def test_cancelling_ends_a_search_that_would_go_on(algorithm, motion):
    planner, cancel = Planner(wall_map(), make_robot(motion, radius=0.2), "none", algorithm), SetLater()
    result = planner.plan(*ENDS, target_length=1.0, cancel=cancel, **UNTIMED)
    assert (result.status, len(result.waypoints)) == ("cancelled", 0)
    assert result.vertices < 20_000
    assert planner.plan(*ENDS, cancel=cancel).vertices == 0
    solve(planner, *ENDS, cancel=threading.Event())


@every_algorithm
@every_motion
def test_a_goal_that_can_be_reached_is_reached_whatever_the_tolerance(algorithm, motion):
    planner = shortest_planner(wall_map(), make_robot(motion, radius=0.2), "none", algorithm)
    result = solve(planner, *ENDS, tolerance=2.5, yaw_tolerance=1.0)
    assert result.waypoints[-1].tolist() == list(WALL_GOAL)


@every_algorithm
@every_motion
@pytest.mark.parametrize("goal", [(4.2, 1.5, -1.57), (4.2, 1.5), (8.05, 2.5, 1.57), (8.05, 2.5)])
def test_a_tolerance_relaxes_a_goal_that_is_not_free(algorithm, motion, goal):
    planner = Planner(wall_map(), make_robot(motion, radius=0.2), "none", algorithm)
    solve(planner, WALL_START, goal, tolerance=0.5, yaw_tolerance=0.5, max_vertices=20_000)


def test_a_yaw_tolerance_relaxes_a_heading_that_does_not_fit():
    world = map_with((0, 2.65, 2, 4), (3.35, 6, 2, 4), size=(6, 4))
    robot = Robot(footprint=[(0.5, 0.3), (-0.5, 0.3), (-0.5, -0.3), (0.5, -0.3)], motion="differential")
    planner, ends = Planner(world, robot), [(1, 1, 0), (3, 3.2, math.pi / 2 + 0.3)]
    assert planner.plan(*ends, tolerance=0.1).status == "goal_blocked"
    solve(planner, *ends, tolerance=0.1, yaw_tolerance=0.4)


@every_motion
@pytest.mark.parametrize("step", [0.013, 0.3, 100])
def test_poses_are_a_step_apart_and_hold_every_waypoint(motion, step):
    result = solve(Planner(wall_map(), make_robot(motion, radius=0.2)), (2, 1, -2), (6, 1, 2))
    poses = result.poses(step)
    assert poses.dtype == result.waypoints.dtype == np.float64
    assert np.hypot(*np.diff(poses[:, :2], axis=0).T).max() <= step + 1e-12
    assert poses[[0, -1]].tolist() == [[2, 1, -2], [6, 1, 2]]
    assert (np.abs(poses - result.waypoints[:, None]).max(axis=2).min(axis=1) < 1e-9).all()


@every_guide
@every_motion
@pytest.mark.parametrize("origin", [(-3, 8, 0), (10, -20, math.pi / 2), (1.5, 2, -2.4), (5e5, 4e6, 0.3)])
def test_moving_the_origin_moves_the_path_with_it(guide, motion, origin):
    world = Map.from_array(cells_with((4, 4.1, 0, 3), size=(8, 5)), CELL, origin)
    turn, robot = np.exp(1j * origin[2]), make_robot(motion, radius=0.2)
    points = [complex(*origin[:2]) + turn * complex(x, y) for x, y, _ in ENDS]
    moved = [(point.real, point.imag, pose[2] + origin[2]) for point, pose in zip(points, ENDS, strict=True)]
    plain = Planner(wall_map(), robot, guide).plan(*ENDS, **UNTIMED)
    assert solve(Planner(world, robot, guide), *moved).length == pytest.approx(plain.length, rel=0.05)


@every_guide
@pytest.mark.parametrize(
    ("motion", "algorithm"), [("holonomic", "auto"), ("holonomic", "rrtstar"), ("reeds-shepp", "auto")]
)
def test_batches_and_shared_planners_do_not_depend_on_threads(guide, motion, algorithm):
    rng = np.random.default_rng(0)
    world = Map.from_array(clutter(rng, (120, 160), 30, largest=30), CELL)
    planner = Planner(world, make_robot(motion, radius=0.1), guide, algorithm)
    queries = random_poses(rng, world.shape, 40).reshape(20, 2, 3)
    options = UNTIMED | {"max_vertices": 2000}

    def digest(results):
        return [(result.status, result.vertices, result.segments.tolist()) for result in results]

    expected = digest(planner.plan(*query, **options) for query in queries)
    assert sum(vertices > 0 for _, vertices, _ in expected) >= 5
    for threads in (1, 4):
        assert digest(planner.plan_many(queries, threads, **options)) == expected
    with ThreadPoolExecutor(3) as pool:
        assert digest(pool.map(lambda query: planner.plan(*query, **options), queries)) == expected
    assert planner.plan_many([]) == []


def test_a_result_read_late_is_not_changed_by_later_queries():
    planner = Planner(wall_map(), DISC, "geodesic", "rrtstar", keep_tree=True)
    late, early = planner.plan(*ENDS, **UNTIMED), planner.plan(*ENDS, **UNTIMED)
    expected = [array.copy() for array in (early.waypoints, early.region, early.tree)]
    planner.plan((7, 1), (1, 2))
    for array, copy in zip((late.waypoints, late.region, late.tree), expected, strict=True):
        np.testing.assert_array_equal(array, copy)


def test_a_tolerance_that_barely_reaches_free_space_is_enough():
    solve(Planner(map_with((4, 6, 4, 6)), Robot(radius=0)), (1, 5), (4.0566, 4.2486), tolerance=0.0576)


def test_a_batch_that_fails_cancels_the_plans_under_way():
    began, seen = threading.Event(), []

    class Waiting:
        def propose(self, query):
            if query.start[1] < 30:
                began.wait(60)
                raise KeyboardInterrupt
            began.set()
            # The plan's own time limit, which this would otherwise wait for, is far longer.
            seen.append(any(query.is_over() or time.sleep(0.01) for _ in range(3000)))
            return Proposal(np.ones((1, 1)))

    planner = Planner(wall_map(), Robot(radius=0.2), Waiting())
    with pytest.raises(KeyboardInterrupt):
        planner.plan_many([((2, 1), (6, 1)), ((2, 2), (6, 1))], 2, max_time=600)
    assert seen == [True]


def test_a_batch_leaves_the_caller_s_event_alone_and_obeys_it():
    planner, cancel = Planner(wall_map(), Robot(radius=0.2)), threading.Event()
    for status in ("solved", "cancelled"):
        assert planner.plan_many([(WALL_START, WALL_GOAL)], cancel=cancel)[0].status == status
        cancel.set()


def test_the_tree_can_be_read_wherever_the_search_was_cut():
    blocked = np.zeros((1500, 1500), bool)
    blocked[:1400, 750] = True
    planner = Planner(Map.from_array(blocked, 1.0), Robot(radius=1), keep_tree=True)

    class After(threading.Event):
        def is_set(self):
            return next(looks) >= cut

    for cut in range(12):  # noqa: B007
        looks = itertools.count()
        tree = planner.plan((10, 900), (1490, 900), 600, target_length=1, cancel=After()).tree
        assert tree is None or ((tree >= 0) & (tree <= 1500)).all()


@pytest.mark.parametrize("tolerance", [0.32, 0.5, 0.8, 1, 2])
def test_a_wider_tolerance_still_finds_a_slot_that_holds_no_cell_centre(tolerance):
    world = map_with((3, 10, 0, 4.8), (3, 10, 5.2, 10), (8, 10, 0, 10))
    solve(Planner(world, Robot(radius=0.18)), (1, 5), (6, 5.33), tolerance=tolerance)


def test_the_search_for_a_relaxed_goal_heeds_the_clock():
    robot = Robot(footprint=[(1, 0.3), (-1, 0.3), (-1, -0.3), (1, -0.3)], motion="differential")
    posts = np.zeros((400, 400), bool)
    posts[::10, 100::10] = True
    planner, cancel = Planner(Map.from_array(posts, 0.05), robot), threading.Event()
    assert planner.plan((2, 2, 0), (15, 10), 600, tolerance=0.5).status == "goal_blocked"
    cancel.set()
    assert planner.plan((2, 2, 0), (15, 10), 600, tolerance=4, cancel=cancel).status == "cancelled"


def test_a_door_just_too_narrow_is_ruled_out():
    world = map_with((1, 1.1, 0, 0.5), (1, 1.1, 0.85, 1.5), size=(2, 1.5))
    assert Planner(world, Robot(radius=0.195)).plan((0.4, 1), (1.6, 1), 600).status == "no_path"
    solve(Planner(world, Robot(radius=0.17)), (0.4, 1), (1.6, 1))


def test_every_query_of_a_batch_gets_stops_that_were_given_as_an_iterator():
    planner = Planner(map_with(), Robot(radius=0.1))
    results = planner.plan_many([((1, 1), (4, 1))] * 2, via=iter([(1, 5)]))
    assert [result.length for result in results] == pytest.approx([9, 9])
