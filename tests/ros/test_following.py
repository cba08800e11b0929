"""The shape of the published path, as Nav2's controllers need it."""

import math

import numpy as np
import pytest
from ros import fakes
from ros.fakes import costmap, stamped, through_poses, to_pose, two_rooms

CAR = {"robot_radius": 0.2, "motion": "reeds-shepp", "turning_radius": 0.8}
BEHIND = to_pose((0.5, 3.0, math.pi), (3.0, 3.0, 0.0))


def advances(poses):
    """The signed metres along its heading from each pose to the next."""
    steps = np.diff(poses[:, :2], axis=0)
    return steps[:, 0] * np.cos(poses[:-1, 2]) + steps[:, 1] * np.sin(poses[:-1, 2])


def in_two_rooms(make_rig, **settings):
    rig = make_rig(**settings)
    rig.cache.on_costmap(costmap(two_rooms()))
    return rig


def test_a_robot_that_faces_away_leaves_on_a_forward_curve(rig):
    poses = rig.ask(BEHIND).poses
    assert np.allclose(poses[[0, -1], :2], [(3.0, 3.0), (0.5, 3.0)])
    moves, turns = advances(poses), np.diff(np.unwrap(poses[:, 2]))
    assert ((moves > 0) & (moves <= 0.05 + 1e-9)).all()
    assert np.abs(turns / moves).max() < 1.02 / 0.3
    assert fakes.least_gap(poses, two_rooms()) >= 0.4


@pytest.mark.parametrize(
    ("settings", "x"),
    [({}, 3.45), ({"margin": 0.5}, 3.0), ({"corner_radius": 0}, 3.0), ({"objective": "length"}, 3.0)],
)
def test_the_first_turn_stays_on_the_spot_without_room_or_if_asked(make_rig, settings, x):
    rig = in_two_rooms(make_rig, robot_radius=0.2, **settings)
    poses = rig.ask(to_pose((0.8, 3.0, math.pi), (x, 3.0, 0.0))).poses
    assert np.allclose(poses[:20, :2], (x, 3.0))


def test_the_first_curve_skips_no_via_pose(rig):
    request = through_poses([stamped((2.5, 3.0, 0.0)), stamped((1.0, 1.0, 0.0))])
    request.start = BEHIND.start
    assert np.hypot(*(rig.ask(request).poses[:, :2] - (2.5, 3.0)).T).min() < 1e-6


def test_the_tolerance_is_only_for_a_goal_that_cannot_be_reached(make_rig):
    rig = in_two_rooms(make_rig, **CAR)
    # Ending 0.2 m to one side would spare this car a manoeuvre.
    assert rig.ask(to_pose((1.8, 3.2, 0.0), (1.5, 3.0, 0.0))).poses[-1] == pytest.approx((1.8, 3.2, 0.0))
    end = rig.ask(to_pose((3.8, 1.0, 0.0))).poses[-1]
    assert 0.1 <= math.dist(end[:2], (3.8, 1.0)) <= 0.25


def test_a_car_that_is_slightly_off_its_path_gets_no_new_manoeuvre(make_rig):
    rig, request = in_two_rooms(make_rig, **CAR), to_pose((3.0, 1.0, 0.0), None)
    rig.ask(request)
    rig.transforms["base_link"] = 2.6, 1.1, -0.1
    assert np.allclose(rig.ask(request).poses[:, 1:], (1.0, 0.0))
    rig.transforms["base_link"] = 2.6, 1.4, 0.0
    assert rig.ask(request).poses[0] == pytest.approx((2.6, 1.4, 0.0))
    assert rig.ask(to_pose((3.0, 1.0, 0.0), (2.6, 1.45, 0.0))).poses[0] == pytest.approx((2.6, 1.45, 0.0))


def test_a_car_whose_path_is_now_blocked_beside_it_plans_from_its_own_pose(make_rig):
    rig, request = in_two_rooms(make_rig, **CAR, escape=0), to_pose((3.0, 1.0, 0.0), None)
    rig.ask(request)
    rig.transforms["base_link"] = 1.5, 1.2, 0.0
    rig.cache.on_update(fakes.update(30, 17, np.full((1, 1), 254)))
    assert rig.ask(request).poses[0] == pytest.approx((1.5, 1.2, 0.0))


def test_a_car_that_has_nearly_reached_a_cusp_is_not_sent_back_to_it(make_rig):
    rig, request = in_two_rooms(make_rig, **CAR), to_pose((1.0, 3.0, math.pi), None)
    rig.transforms["base_link"] = 3.4, 3.0, 0.0
    poses = rig.ask(request).poses
    cusp = np.argmax(advances(poses) > 0)
    assert cusp > 6
    rig.transforms["base_link"] = tuple(poses[cusp - 3])
    assert rig.ask(request).poses[0] == pytest.approx(poses[cusp])
