import math
from itertools import pairwise

import numba
import numpy as np
import pytest
from ompl import base as ompl

from mptplan.geometry.segments import advance, wrap_angle
from mptplan.space.dubins import dubins_curve, dubins_to_point
from mptplan.space.reeds_shepp import reeds_shepp_curve, reeds_shepp_to_point

ORIGIN = (0.0, 0.0, 0.0)
PI = math.pi


@numba.njit
def dubins(x, y, yaw):
    return dubins_curve(x, y, yaw)


@numba.njit
def reeds_shepp(x, y, yaw, reverse_penalty=0.0, cusp_penalty=0.0):
    return reeds_shepp_curve(x, y, yaw, (reverse_penalty, cusp_penalty, 0.0, 0.0))


def reversing_to_point(x, y, reverse_penalty=0.0, cusp_penalty=0.0):
    return reeds_shepp_to_point(x, y, (reverse_penalty, cusp_penalty, 0.0, 0.0))


def relative(start, goal, radius=1.0):
    x, y = (goal[0] - start[0]) / radius, (goal[1] - start[1]) / radius
    cosine, sine = math.cos(start[2]), math.sin(start[2])
    return x * cosine + y * sine, y * cosine - x * sine, float(goal[2] - start[2])


def follow(curve, pose=ORIGIN, length=math.inf):
    for distance, turn in zip(*curve, strict=True):
        share = min(1.0, length / abs(distance)) if distance else 0.0
        pose = advance(pose, share * distance, share * turn)
        length -= share * abs(distance)
    return pose


def checked_length(curve, goal):
    """Return the length of a curve, which must be drivable and end on the goal."""
    end = follow(curve)
    assert math.dist(end[:2], goal[:2]) < 1e-9
    assert len(goal) == 2 or abs(wrap_angle(end[2] - goal[2])) < 1e-9
    assert all(abs(turn) in (0.0, abs(distance)) for distance, turn in zip(*curve, strict=True))
    return sum(map(abs, curve[0]))


def cusps(curve):
    return sum(a * b < 0 for a, b in pairwise(filter(None, curve[0])))


def cost(curve, reverse_penalty, cusp_penalty):
    driven = sum(abs(distance) * (1 + reverse_penalty * (distance < 0)) for distance in curve[0])
    return driven + cusp_penalty * cusps(curve)


def random_goals(count, seed=0):
    rng = np.random.default_rng(seed)
    reach = rng.choice([0.05, 1.0, 3.0, 6.0, 500.0], (count, 1))
    return np.hstack([rng.uniform(-1, 1, (count, 2)) * reach, rng.uniform(-PI, PI, (count, 1))]).tolist()


def simple_curves(count, gears):
    """Yield a far-off start and a curve of one or two segments, some of them tiny or exact quarter turns."""
    rng = np.random.default_rng(1)
    for _ in range(count):
        start = (*rng.uniform(-2000, 2000, 2), rng.choice([0.0, PI / 2, -PI, rng.uniform(-PI, PI)]))
        sizes = [0.0, PI / 2, 10 ** rng.uniform(-13, 0), rng.uniform(0, PI / 2)]
        distances = rng.choice(sizes, 2) * rng.choice(gears)
        yield start, (distances.tolist(), (distances * rng.integers(-1, 2, 2)).tolist())


@pytest.mark.parametrize(
    ("solve", "space_type"), [(dubins, ompl.DubinsStateSpace), (reeds_shepp, ompl.ReedsSheppStateSpace)]
)
def test_lengths_equal_those_of_ompl(solve, space_type):
    space = space_type(1.0)
    first, second = space.allocState(), space.allocState()
    first.setXY(0.0, 0.0)
    first.setYaw(0.0)
    for goal in random_goals(10_000):
        second.setXY(*goal[:2])
        second.setYaw(goal[2])
        assert abs(checked_length(solve(*goal), goal) - space.distance(first, second)) < 1e-6


@pytest.mark.parametrize(
    ("solve", "start", "goal", "length"),
    [
        (dubins, ORIGIN, ORIGIN, 0),
        (dubins, ORIGIN, (1, 0, 0), 1),
        (dubins, (1, 0, 0), ORIGIN, 1 + 2 * PI),
        (dubins, ORIGIN, (1, 1, PI / 2), PI / 2),
        (dubins, (16.2953, 0.12524, 0.575959), (17.2329, 2.0764, 2.28307), 2.565464),
        (dubins, (0, 0, PI / 2), (1, 0, -PI / 2), 6.032530),
        (dubins, (5, 5, 0), (5, 5, PI), 7 * PI / 3),
        (reeds_shepp, (5, 5, 0), (5, 5, PI), PI),
        (reeds_shepp, ORIGIN, ORIGIN, 0),
        (reeds_shepp, ORIGIN, (1e-6, 0, 0), 1e-6),
        (reeds_shepp, ORIGIN, (0, 1e-6, 0), 0.002828),
    ],
)
def test_known_lengths(solve, start, goal, length):
    goal = relative(start, goal)
    assert checked_length(solve(*goal), goal) == pytest.approx(length, abs=5e-7)


def test_a_short_manoeuvre_far_from_the_origin():
    goal = relative((-90.0356, -136.6776, -1.71339), (-90.4311, -136.6672, 1.67011), radius=0.2)
    assert 0.2 * checked_length(reeds_shepp(*goal), goal) == pytest.approx(0.5799, abs=1e-4)


@pytest.mark.parametrize("solve", [dubins, reeds_shepp])
def test_replanning_from_a_point_on_a_curve_gives_the_rest_of_it(solve):
    rng = np.random.default_rng(2)
    for goal in [relative((16.2953, 0.12524, 0.575959), (17.2329, 2.0764, 2.28307)), *random_goals(2000)]:
        curve = solve(*goal)
        joints = np.cumsum(np.abs(curve[0]))
        for driven in [*joints, *rng.uniform(0, joints[-1], 3)]:
            rest = relative(follow(curve, length=driven), goal)
            assert abs(checked_length(solve(*rest), rest) - (joints[-1] - driven)) < 1e-6


@pytest.mark.parametrize(
    ("solve", "to_point", "gears"),
    [(dubins, dubins_to_point, [1]), (reeds_shepp, reversing_to_point, [1, -1])],
)
def test_rounding_adds_no_turn_to_a_simple_curve(solve, to_point, gears):
    for start, curve in simple_curves(10_000, gears):
        goal = relative(start, follow(curve, start))
        limit = sum(map(abs, curve[0])) + 1e-7
        assert checked_length(solve(*goal), goal) < limit
        assert checked_length(to_point(*goal[:2]), goal[:2]) < limit


def test_rounding_adds_no_cusp_to_a_simple_curve():
    for start, curve in simple_curves(5000, [1, -1]):
        if not any(0 < abs(distance) < 1e-3 for distance in curve[0]):
            assert cusps(reeds_shepp(*relative(start, follow(curve, start)))) == 0


@pytest.mark.parametrize("solve", [dubins, reeds_shepp])
def test_goals_on_and_beside_a_lattice_are_reached(solve):
    rng = np.random.default_rng(3)
    for _ in range(10_000):
        nudge = rng.integers(-1, 2, 3) * 10 ** rng.uniform(-16, -6)
        goal = (rng.integers(-4, 5, 3) * (1, 1, PI / 2) + nudge).tolist()
        checked_length(solve(*goal), goal)
        checked_length(dubins_to_point(*goal[:2]), goal[:2])
        checked_length(reversing_to_point(*goal[:2]), goal[:2])


@pytest.mark.parametrize(
    ("solve", "to_point"),
    [(dubins, dubins_to_point), (reeds_shepp, reversing_to_point)],
)
def test_no_final_heading_beats_the_curve_to_a_point(solve, to_point):
    for x, y, _ in random_goals(300):
        shortest = min(sum(map(abs, solve(x, y, yaw)[0])) for yaw in np.linspace(-PI, PI, 360))
        assert checked_length(to_point(x, y), (x, y)) < shortest + 1e-9


@pytest.mark.parametrize("penalties", [(1.0, 0.0), (0.0, 2.0), (0.3, 0.5), (1e9, 1e9)])
def test_penalties_choose_a_curve_no_dearer_than_the_shortest_or_the_forward_one(penalties):
    for goal in random_goals(1000):
        for end, curve, rivals in [
            (goal, reeds_shepp(*goal, *penalties), [reeds_shepp(*goal), dubins(*goal)]),
            (
                goal[:2],
                reversing_to_point(*goal[:2], *penalties),
                [reversing_to_point(*goal[:2]), dubins_to_point(*goal[:2])],
            ),
        ]:
            checked_length(curve, end)
            assert cost(curve, *penalties) <= min(cost(rival, *penalties) for rival in rivals) + 1e-9
