import math
from types import SimpleNamespace as Fields

import numpy as np
import pytest
from ros import fakes
from ros.fakes import GOAL, START, costmap, stamped, through_poses, to_pose, two_rooms

VIA = (1.0, 5.0, 0.0)


def passes(answer, point):
    return np.hypot(*(answer.poses[:, :2] - point[:2]).T).min() < 0.05


def test_the_default_path_is_dense_drivable_and_clear_of_walls(rig):
    answer = rig.ask()
    poses = answer.poses
    assert (answer.code, answer.message, answer.frame_id) == ("NONE", "", "map")
    assert np.allclose(poses[[0, -1]], [START, GOAL])
    steps = np.diff(poses[:, :2], axis=0)
    lengths = np.hypot(*steps.T)
    assert lengths.max() <= 0.05 + 1e-9
    forwards = steps[:, 0] * np.cos(poses[:-1, 2]) + steps[:, 1] * np.sin(poses[:-1, 2])
    assert forwards.sum() > 0.98 * lengths.sum()
    assert fakes.least_gap(poses, two_rooms()) > 0.2 + 0.15


def test_the_objective_chooses_the_clearance_unless_it_is_set(make_rig):
    def gap(**settings):
        rig = make_rig(robot_radius=0.2, **settings)
        rig.cache.on_costmap(costmap(two_rooms()))
        return fakes.least_gap(rig.ask().poses, two_rooms()) - 0.2

    assert 0 <= gap(objective="length") < 0.03
    assert 0 <= gap(clearance=0) < 0.03
    assert gap(clearance=-2) == gap()
    assert gap(objective="length", margin=0.3) >= 0.3


@pytest.mark.parametrize("approach", [0.6, -0.6])
def test_an_approach_ends_the_path_on_a_straight_line(make_rig, approach):
    rig = make_rig(robot_radius=0.2, approach=approach)
    rig.cache.on_costmap(costmap(two_rooms()))
    end = rig.ask(to_pose((7.0, 1.0, 0.0))).poses[-12:]
    assert np.allclose(end[:, 1:], (1.0, 0.0), atol=1e-6)
    assert (np.diff(end[:, 0]) * approach > 0).all()


def test_an_omnidirectional_bases_path_carries_its_real_heading(make_rig):
    rig, cells = make_rig(motion="holonomic"), two_rooms()
    # The base is 1.2 m long and 0.4 m wide, so it fits this 0.8 m door only lengthwise.
    cells[96:, 78:82] = 254
    corners = [(0.6, 0.2), (-0.6, 0.2), (-0.6, -0.2), (0.6, -0.2)]
    rig.cache.on_costmap(costmap(cells))
    rig.cache.on_footprint(fakes.footprint(corners))
    sideways = rig.ask(to_pose((1.5, 4.0, 0.0), (1.5, 1.0, 0.0))).poses
    assert np.allclose(sideways[:, [0, 2]], (1.5, 0.0))
    poses = rig.ask(to_pose((7.0, 1.5, math.pi / 2), (1.0, 1.5, math.pi / 2))).poses
    assert np.allclose(poses[[0, -1], 2], math.pi / 2)
    outline = np.linspace(corners, np.roll(corners, 1, axis=0), 13).reshape(-1, 2)
    assert min(fakes.least_gap(fakes.placed(outline, *pose), cells) for pose in poses) > 0


@pytest.mark.parametrize(
    ("request_", "code"),
    [
        (to_pose(planner_id="GridBased"), "NONE"),
        (to_pose(planner_id="Lattice"), "INVALID_PLANNER"),
        (to_pose(frame="elsewhere"), "TF_ERROR"),
        (to_pose(frame=""), "TF_ERROR"),
        (to_pose(start=(-3.0, 1.0, 0.0)), "START_OUTSIDE_MAP"),
        (to_pose(goal=(30.0, 1.0, 0.0)), "GOAL_OUTSIDE_MAP"),
        (to_pose(goal=(1e300, 1.0, 0.0)), "GOAL_OUTSIDE_MAP"),
        (to_pose(start=(4.0, 1.0, 0.0)), "START_OCCUPIED"),
        (to_pose(goal=(4.0, 1.0, 0.0)), "GOAL_OCCUPIED"),
        (through_poses([stamped((4.0, 1.0, 0.0)), stamped(GOAL)]), "GOAL_OCCUPIED"),
        (through_poses([]), "NO_VIAPOINTS_GIVEN"),
        (to_pose(goal=(math.nan, 1.0, 0.0)), "UNKNOWN"),
        (to_pose(goal=(1.0, 1.0, math.nan)), "UNKNOWN"),
        (to_pose(start=(1.0, math.inf, 0.0)), "UNKNOWN"),
    ],
)
def test_each_outcome_has_its_code_and_the_next_goal_is_served(rig, request_, code):
    answer = rig.ask(request_)
    assert answer.code == code
    assert bool(answer.message) == (not len(answer.poses)) == (code != "NONE")
    assert rig.ask().code == "NONE"


def test_a_shut_door_is_no_valid_path(rig):
    rig.ask()
    rig.cache.on_update(fakes.shut_door())
    assert rig.ask().code == "NO_VALID_PATH"


def test_a_quaternion_need_not_be_normalised_but_must_not_be_zero(rig):
    request = to_pose()
    request.goal.pose.orientation = Fields(x=0.0, y=0.0, z=3.0, w=3.0)
    assert rig.ask(request).poses[-1, 2] == pytest.approx(math.pi / 2)
    request.goal.pose.orientation = Fields(x=0.0, y=0.0, z=0.0, w=0.0)
    assert "quaternion" in rig.ask(request).message


def test_the_start_comes_from_tf_unless_that_is_stale(rig):
    rig.transforms["base_link"] = 2.0, 3.0, -1.0
    assert rig.ask(to_pose(start=None)).poses[0] == pytest.approx((2.0, 3.0, -1.0))
    rig.pose_stamp -= 2
    assert rig.ask(to_pose(start=None)).code == "TF_ERROR"


def test_a_goal_in_another_frame_is_transformed(rig):
    rig.transforms["dock"] = 7.0, 2.0, math.pi / 2
    assert rig.ask(to_pose((1.0, 0.5, 0.2), frame="dock")).poses[-1] == pytest.approx((6.5, 3.0, 1.770796))


def test_a_start_slightly_in_a_wall_gets_out(rig):
    answer = rig.ask(to_pose(start=(3.75, 1.0, math.pi)))
    assert answer.code == "NONE"
    assert answer.poses[0] == pytest.approx((3.75, 1.0, math.pi))


def test_a_robot_on_its_goal_gets_a_pose(rig):
    assert np.allclose(rig.ask(to_pose(START)).poses[-1], START)


@pytest.mark.parametrize(
    "request_",
    [
        through_poses([stamped(VIA), stamped(GOAL)]),
        through_poses(Fields(header=fakes.header(), goals=[stamped(VIA, frame=""), stamped(GOAL)])),
        Fields(**vars(to_pose()), viapoints=[stamped(VIA)]),
    ],
    ids=["jazzy", "kilted", "lyrical"],
)
def test_each_releases_via_poses_are_passed(rig, request_):
    assert not passes(rig.ask(), VIA)
    answer = rig.ask(request_)
    assert passes(answer, VIA)
    assert answer.poses[-1] == pytest.approx(GOAL)


def test_replanning_keeps_to_one_side(rig):
    cells = np.zeros((200, 200), np.uint8)
    cells[80:120, 80:120] = 254
    rig.cache.on_costmap(costmap(cells))
    answers = [rig.ask(to_pose((9.0, 5.0, 0.0), (1.0, y, 0.0))) for y in [5.01, 4.99] * 10]
    assert len({answer.poses[:, 1].mean() > 5 for answer in answers}) == 1


def test_a_new_goal_pre_empts_the_last_and_a_goal_can_be_cancelled(make_rig):
    # Without a costmap, each goal stays open until something ends it.
    rig = make_rig(robot_radius=0.2, costmap_timeout=300.0)
    first, _ = rig.send(to_pose())
    second, cancel = rig.send(to_pose())
    answers = [first()]
    cancel.set()
    answers.append(second())
    assert [(answer.code, len(answer.poses)) for answer in answers] == [("NONE", 0)] * 2
    rig.cache.on_costmap(costmap(two_rooms()))
    assert len(rig.ask().poses)


def test_an_unforeseen_fault_is_answered_too(rig):
    assert rig.ask(Fields()).code == "UNKNOWN"
    assert rig.ask().code == "NONE"
