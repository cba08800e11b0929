import math

import numpy as np
import pytest
from ros import fakes
from ros.fakes import BOX, DOOR, NOW, costmap, footprint, shut_door, two_rooms, update


def door_is_shut(rig):
    return rig.site.prepared().planner.world.blocked[DOOR].all()


def test_a_costmap_keeps_its_rows_frame_and_decimal_resolution(rig):
    cells = two_rooms()
    cells[3, 7], cells[4, 7] = 255, 253
    rig.site.take_costmap(costmap(cells, origin=(-2.0, 3.0, 0.5)))
    world = rig.site.prepared().planner.world
    assert world.resolution == 0.05
    assert world.origin == pytest.approx((-2.0, 3.0, 0.5))
    assert np.array_equal(world.blocked, cells >= 254)
    assert np.argwhere(world.unknown).tolist() == [[3, 7]]


def test_a_request_sees_every_update_that_came_before_it(rig):
    rng, cells = np.random.default_rng(0), two_rooms()
    planner = rig.site.prepared().planner
    for _ in range(200):
        patch = rng.choice(np.uint8([0, 90, 254, 255]), rng.integers(1, 20, 2))
        x, y = rng.integers(100, size=2).tolist()
        cells[y : y + patch.shape[0], x : x + patch.shape[1]] = patch
        rig.site.take_update(update(x, y, patch))
    assert rig.site.prepared().planner is planner
    assert np.array_equal(planner.world.blocked, cells >= 254)


def test_a_message_that_was_overtaken_is_ignored(rig):
    rig.site.take_update(shut_door(NOW - 1))
    assert not door_is_shut(rig)
    rig.site.take_update(shut_door(NOW + 1))
    rig.site.take_fetched_costmap(costmap(two_rooms(), NOW + 0.5))
    assert door_is_shut(rig)


def test_a_restarted_simulator_is_followed(rig):
    rig.ask()
    rig.now = 1.0
    assert rig.ask().code == "TIMEOUT"
    rig.site.take_costmap(costmap(two_rooms(), 1.0))
    assert rig.ask().code == "NONE"


def test_a_stale_costmap_is_refused_until_an_update_comes(rig):
    rig.now += 6
    answer = rig.ask()
    assert answer.code == "TIMEOUT"
    assert "the costmap is 6.0 s old" in answer.message
    rig.site.take_update(update(0, 0, np.zeros((1, 1)), rig.now))
    assert rig.ask().code == "NONE"


def test_a_goal_waits_for_the_first_costmap(make_rig):
    rig = make_rig(robot_radius=0.2, costmap_timeout=300.0)
    rig.site.take_update(shut_door(NOW - 1))
    answer, _ = rig.send(fakes.to_pose())
    rig.site.take_costmap(costmap(two_rooms()))
    assert answer().code == "NONE"


def test_a_whole_costmap_is_wanted_before_the_last_goes_stale(make_rig):
    rig = make_rig(robot_radius=0.2)
    assert rig.site.wants_whole_costmap()
    assert "nothing has arrived on global_costmap/costmap_raw" in rig.ask().message
    rig.site.take_fetched_costmap(costmap(two_rooms()))
    rig.site.prepared()
    assert not rig.site.wants_whole_costmap()
    rig.now += 3
    rig.site.take_update(shut_door(rig.now))
    rig.site.prepared()
    assert rig.site.wants_whole_costmap()


def test_a_costmap_fetched_while_it_is_cleared_removes_no_walls(rig):
    rig.site.take_fetched_costmap(costmap(np.zeros((120, 160), np.uint8), NOW + 1))
    assert rig.site.prepared().planner.world.blocked.any()


def truncated(message):
    message.data = message.data[:-1]
    return message


@pytest.mark.parametrize(
    ("taker", "message", "cause"),
    [
        ("take_costmap", truncated(costmap(two_rooms())), "19199 values for 160 x 120 cells"),
        ("take_costmap", costmap(two_rooms()[:0]), "at least one cell"),
        ("take_fetched_costmap", truncated(costmap(two_rooms())), "19199 values"),
        ("take_costmap", costmap(two_rooms(), resolution=0.0), "resolution"),
        ("take_costmap", costmap(two_rooms(), resolution=math.nan), "resolution"),
        ("take_costmap", costmap(two_rooms(), resolution=1e-6), "reach"),
        ("take_costmap", costmap(two_rooms(), origin=(math.inf, 0.0, 0.0)), "origin"),
        ("take_costmap", costmap(two_rooms(), frame=""), "no frame"),
        ("take_update", truncated(shut_door()), "119 values"),
        ("take_update", update(158, 0, np.zeros((4, 4))), "does not fit"),
    ],
)
def test_a_malformed_costmap_gets_an_error_until_a_good_one_comes(rig, taker, message, cause):
    rig.ask()
    getattr(rig.site, taker)(message)
    answer = rig.ask()
    assert (answer.code, len(answer.poses)) == ("UNKNOWN", 0)
    assert cause in answer.message
    rig.site.take_costmap(costmap(two_rooms()))
    assert rig.ask().code == "NONE"


def test_a_map_never_goes_stale(make_rig):
    rig, cells = make_rig(robot_radius=0.2, map_topic="map"), np.where(two_rooms(), 100, 0)
    rig.site.take_map(fakes.occupancy(cells))
    assert rig.ask().code == "NONE"
    cells[DOOR] = -1
    rig.site.take_map(fakes.occupancy(cells))
    assert rig.ask().code == "NO_VALID_PATH"


@pytest.mark.parametrize(("settings", "code"), [({}, "NO_VALID_PATH"), ({"lethal": 100}, "NONE")])
def test_the_walls_of_a_probability_grid_block(make_rig, settings, code):
    rig, cells = make_rig(robot_radius=0.2, map_topic="map", **settings), np.where(two_rooms(), 100, 10)
    cells[DOOR] = 90
    rig.site.take_map(fakes.occupancy(cells))
    assert rig.ask().code == code


@pytest.fixture
def shapeless(make_rig):
    rig = make_rig()
    rig.site.take_costmap(costmap(two_rooms()))
    return rig


def show(rig, corners, at):
    rig.placements["base_link"] = at
    rig.site.take_footprint(footprint(corners, at))
    return rig.site.prepared().planner


def test_the_footprint_is_taken_back_to_the_robots_frame(shapeless):
    assert "published_footprint" in shapeless.ask().message
    planner = show(shapeless, BOX, (3.0, 2.0, 2.2))
    assert planner.robot.motion == "differential"
    assert np.allclose(planner.robot.footprint, BOX, atol=1e-5)
    assert show(shapeless, BOX, (601.7, -44.1, -0.9)) is planner
    laden = np.array(BOX) * 1.5
    assert np.allclose(show(shapeless, laden, (3.0, 2.0, 0.0)).robot.footprint, laden, atol=1e-5)


def test_a_padded_robot_radius_becomes_the_disc_round_it(shapeless):
    angles = np.arange(16) * math.tau / 16
    corners = 0.22 * np.column_stack([np.cos(angles), np.sin(angles)])
    robot = show(shapeless, corners + 0.01 * np.sign(corners), (3.0, 2.0, 1.0)).robot
    assert robot.radius == pytest.approx(0.22 + 0.01 * math.sqrt(2), abs=1e-5)


def test_a_holonomic_robot_is_the_disc_round_its_footprint(make_rig):
    rig = make_rig(motion="holonomic")
    rig.site.take_costmap(costmap(two_rooms()))
    assert show(rig, BOX, (3.0, 2.0, 1.0)).robot.radius == pytest.approx(math.hypot(0.3, 0.2), abs=1e-5)


@pytest.mark.parametrize("corners", [[], BOX[:2], [*BOX, (math.nan, 0.0)], [BOX[0], BOX[2], BOX[1], BOX[3]]])
def test_a_malformed_footprint_gets_an_error(shapeless, corners):
    shapeless.site.take_footprint(footprint(corners))
    answer = shapeless.ask()
    assert answer.code == "UNKNOWN"
    assert "footprint" in answer.message
    shapeless.site.take_footprint(footprint(BOX))
    assert shapeless.ask().code == "NONE"


def test_a_footprint_outlasts_a_gap_in_tf_until_it_is_stale(shapeless):
    del shapeless.placements["base_link"]
    shapeless.site.take_footprint(footprint(BOX))
    assert shapeless.ask().code == "TF_ERROR"
    show(shapeless, BOX, fakes.START)
    del shapeless.placements["base_link"]
    for delay, code in ((3, "NONE"), (6, "TIMEOUT")):
        shapeless.now = NOW + delay
        shapeless.site.take_costmap(costmap(two_rooms(), shapeless.now))
        shapeless.site.take_footprint(footprint(BOX, stamp=shapeless.now))
        assert shapeless.ask().code == code
