import dataclasses
import math

import numpy as np
import pytest
from ros import fakes
from ros.fakes import BOX, DOOR, NOW, costmap, footprint, shut_door, two_rooms, update


def door_is_shut(rig):
    return rig.cache.prepared().planner.world.blocked[DOOR].all()


def test_a_costmap_keeps_its_rows_frame_and_decimal_resolution(rig):
    cells = two_rooms()
    cells[3, 7], cells[4, 7] = 255, 253
    rig.cache.on_costmap(costmap(cells, origin=(-2.0, 3.0, 0.5)))
    world = rig.cache.prepared().planner.world
    assert world.resolution == 0.05
    assert world.origin == pytest.approx((-2.0, 3.0, 0.5))
    assert np.array_equal(world.blocked, cells >= 254)
    assert np.argwhere(world.unknown).tolist() == [[3, 7]]


def test_a_request_sees_every_update_that_came_before_it(rig):
    rng, cells = np.random.default_rng(0), two_rooms()
    planner = rig.cache.prepared().planner
    for _ in range(200):
        patch = rng.choice(np.uint8([0, 90, 254, 255]), rng.integers(1, 20, 2))
        x, y = rng.integers(100, size=2).tolist()
        cells[y : y + patch.shape[0], x : x + patch.shape[1]] = patch
        rig.cache.on_update(update(x, y, patch))
    assert rig.cache.prepared().planner is planner
    assert np.array_equal(planner.world.blocked, cells >= 254)


def test_a_message_that_arrives_late_undoes_no_newer_one(rig):
    rig.cache.on_update(shut_door(NOW - 1))
    assert not door_is_shut(rig)
    rig.cache.on_update(shut_door(NOW + 1))
    rig.cache.on_costmap(costmap(two_rooms(), NOW + 0.5))
    assert door_is_shut(rig)
    rig.cache.on_costmap(costmap(two_rooms(), NOW + 0.2))
    assert door_is_shut(rig)


def test_a_restarted_simulator_is_followed(rig):
    rig.ask()
    rig.now = 1.0
    assert rig.ask().code == "TIMEOUT"
    rig.cache.on_costmap(costmap(two_rooms(), 1.0))
    assert rig.ask().code == "NONE"


def test_a_stale_costmap_is_refused_until_a_full_one_comes(rig):
    rig.now += 6
    answer = rig.ask()
    assert answer.code == "TIMEOUT"
    assert "the costmap is 6.0 s old" in answer.message
    # The updates in between were missed, as they are by a node that starts after Nav2.
    rig.cache.on_update(update(0, 0, np.zeros((1, 1)), rig.now))
    assert rig.ask().code == "TIMEOUT"
    rig.cache.on_costmap(costmap(two_rooms(), rig.now))
    assert rig.ask().code == "NONE"


def test_a_goal_waits_for_the_first_costmap(make_rig):
    rig = make_rig(robot_radius=0.2, costmap_timeout=300.0)
    rig.cache.on_update(shut_door(NOW - 1))
    answer, _ = rig.send(fakes.to_pose())
    rig.cache.on_costmap(costmap(two_rooms()))
    assert answer().code == "NONE"


def publish_corner(rig, delay=1):
    """Let time pass, then send an update that changes nothing."""
    rig.now += delay
    rig.cache.on_update(update(0, 0, np.zeros((1, 1)), rig.now))


def test_a_full_costmap_is_fetched_before_the_last_goes_stale(make_rig):
    rig = make_rig(robot_radius=0.2)
    publish_corner(rig)
    assert rig.cache.needs_full_costmap()
    rig.cache.on_service_response(costmap(two_rooms(), rig.now))
    assert "nothing has arrived on global_costmap/costmap_raw" in rig.ask().message
    publish_corner(rig)
    assert rig.ask().code == "NONE"
    assert not rig.cache.needs_full_costmap()
    publish_corner(rig, 2)
    assert rig.ask().code == "NONE"
    assert rig.cache.needs_full_costmap()


@pytest.mark.parametrize("window", [np.s_[0:40, 60:100], np.s_[0:120, 0:160]], ids=["repainting", "cleared"])
def test_a_costmap_fetched_while_nav2_repaints_it_removes_no_wall(rig, window):
    cells, erased = two_rooms(), two_rooms()
    erased[window] = 0
    publish_corner(rig)
    rig.cache.on_service_response(costmap(erased, rig.now))
    assert fakes.least_gap(rig.ask().poses, cells) >= 0.2
    rig.now += 1
    rig.cache.on_update(update(window[1].start, window[0].start, cells[window], rig.now))
    assert np.array_equal(rig.cache.prepared().planner.world.blocked, cells == 254)


def run_out_of_memory(*_):
    raise MemoryError


@pytest.mark.parametrize(
    "target", ["costmap.Costmap.patched", "costmap_cache.read_footprint", "costmap_cache.Planner.update"]
)
def test_an_unforeseen_error_leaves_no_old_input_in_use(unknown_shape, monkeypatch, caplog, target):
    rig = unknown_shape
    show(rig, BOX, fakes.START)
    with monkeypatch.context() as patch:
        patch.setattr(f"mptplan.ros.{target}", run_out_of_memory)
        rig.cache.on_update(shut_door())
        rig.cache.on_footprint(footprint(BOX))
        for answer in rig.ask(), rig.ask():
            assert answer.code == "UNKNOWN"
            assert "MemoryError" in answer.message
    assert "Traceback" in caplog.text
    rig.cache.on_costmap(costmap(two_rooms(), NOW + 1))
    rig.cache.on_footprint(footprint(BOX))
    assert rig.ask().code == "NONE"


def truncated(message):
    message.data = message.data[:-1]
    return message


@pytest.mark.parametrize(
    ("callback", "message", "cause"),
    [
        ("on_costmap", truncated(costmap(two_rooms())), "19199 values for 160 x 120 cells"),
        ("on_costmap", costmap(two_rooms()[:0]), "at least one cell"),
        ("on_service_response", truncated(costmap(two_rooms())), "19199 values"),
        ("on_costmap", costmap(two_rooms(), resolution=0.0), "resolution"),
        ("on_costmap", costmap(two_rooms(), resolution=math.nan), "resolution"),
        ("on_costmap", costmap(two_rooms(), resolution=1e-6), "reach"),
        ("on_costmap", costmap(two_rooms(), origin=(math.inf, 0.0, 0.0)), "origin"),
        ("on_costmap", costmap(two_rooms(), frame=""), "no frame"),
        ("on_update", truncated(shut_door()), "119 values"),
        ("on_update", update(158, 0, np.zeros((4, 4))), "does not fit"),
    ],
)
def test_a_malformed_costmap_gets_an_error_until_a_good_one_comes(rig, callback, message, cause):
    rig.ask()
    getattr(rig.cache, callback)(message)
    answer = rig.ask()
    assert (answer.code, len(answer.poses)) == ("UNKNOWN", 0)
    assert cause in answer.message
    rig.cache.on_costmap(costmap(two_rooms()))
    assert rig.ask().code == "NONE"


def test_a_map_never_goes_stale(make_rig):
    rig, cells = make_rig(robot_radius=0.2, map_topic="map"), np.where(two_rooms(), 100, 0)
    rig.cache.on_map(fakes.occupancy(cells))
    assert rig.ask().code == "NONE"
    cells[DOOR] = 100
    rig.cache.on_map(fakes.occupancy(cells))
    assert rig.ask().code == "NO_VALID_PATH"


def test_a_maps_yaw_is_ignored_as_amcl_ignores_it(make_rig, caplog):
    rig, message = make_rig(robot_radius=0.2, map_topic="map"), fakes.occupancy(np.where(two_rooms(), 100, 0))
    message.info.origin = fakes.pose(-1.0, 0.5, 0.7)
    rig.cache.on_map(message)
    assert rig.cache.prepared().planner.world.origin == (-1.0, 0.5, 0.0)
    assert "yaw" in caplog.text


def change(rig, **settings):
    rig.cache.on_settings(dataclasses.replace(rig.cache.settings, **settings))


def test_unknown_cells_are_passable_until_the_parameter_forbids_them(rig):
    rig.cache.on_update(update(78, 80, np.full((30, 4), 255)))
    assert rig.ask().code == "NONE"
    change(rig, allow_unknown=False)
    assert rig.ask().code == "NO_VALID_PATH"


def test_a_changed_threshold_applies_to_the_map_that_is_held(make_rig):
    rig = make_rig(robot_radius=0.2, map_topic="map")
    rig.cache.on_map(fakes.occupancy(np.where(two_rooms(), 100, 70)))
    assert rig.ask().code == "START_OCCUPIED"
    change(rig, lethal=71)
    assert rig.ask().code == "NONE"


def test_the_robot_changes_with_the_parameters(unknown_shape):
    rig = unknown_shape
    show(rig, BOX, fakes.START)
    rig.ask()
    change(rig, motion="holonomic")
    assert rig.ask().code == "NONE"
    assert rig.cache.prepared().planner.robot.motion == "holonomic"
    change(rig, robot_radius=0.8)
    assert rig.ask().code == "NO_VALID_PATH"
    change(rig, robot_radius=0.0)
    assert np.allclose(rig.cache.prepared().planner.robot.footprint, BOX, atol=1e-5)


def test_after_a_clearing_a_goal_waits_for_the_rebuilt_costmap(rig):
    rig.cache.on_update(shut_door())
    assert rig.ask().code == "NO_VALID_PATH"
    rig.cache.on_cleared()
    # Nav2 was about to publish when it was cleared, so this one has no walls.
    rig.cache.on_costmap(costmap(np.zeros((120, 160), np.uint8), NOW + 0.01))
    assert "was cleared" in rig.ask().message
    change(rig, costmap_timeout=300.0)
    answer, _ = rig.send(fakes.to_pose())
    rig.cache.on_costmap(costmap(two_rooms(), NOW + 1))
    assert fakes.least_gap(answer().poses, two_rooms()) > 0.2


def test_a_costmap_that_turns_wholly_unknown_is_taken_for_a_clearing(rig):
    rig.cache.on_costmap(costmap(np.full((120, 160), 255, np.uint8), NOW + 0.5))
    assert rig.ask().code == "TIMEOUT"
    rig.cache.on_costmap(costmap(two_rooms(), NOW + 1))
    assert rig.ask().code == "NONE"


@pytest.mark.parametrize("settings", [{}, {"robot_radius": 0.2}])
def test_a_costmap_that_is_published_but_no_longer_updated_is_stale(make_rig, settings):
    rig = make_rig(**settings)
    # With only static transforms, the robot's pose and the footprint are stamped 0.
    rig.pose_stamp = 0
    for is_updated, code in (True, "NONE"), (False, "TIMEOUT"), (True, "NONE"):
        rig.now += 6
        if is_updated:
            rig.cache.on_footprint(footprint(BOX, stamp=0))
        rig.cache.on_costmap(costmap(two_rooms(), rig.now))
        assert rig.ask(fakes.to_pose(start=None)).code == code


@pytest.mark.parametrize(("settings", "code"), [({}, "NO_VALID_PATH"), ({"lethal": 100}, "NONE")])
def test_the_walls_of_a_probability_grid_block(make_rig, settings, code):
    rig, cells = make_rig(robot_radius=0.2, map_topic="map", **settings), np.where(two_rooms(), 100, 10)
    cells[DOOR] = 90
    rig.cache.on_map(fakes.occupancy(cells))
    assert rig.ask().code == code


@pytest.fixture
def unknown_shape(make_rig):
    rig = make_rig()
    rig.cache.on_costmap(costmap(two_rooms()))
    return rig


def show(rig, corners, at):
    rig.transforms["base_link"] = at
    rig.cache.on_footprint(footprint(corners, at))
    return rig.cache.prepared().planner


def test_the_footprint_is_taken_back_to_the_robots_frame(unknown_shape):
    assert "published_footprint" in unknown_shape.ask().message
    planner = show(unknown_shape, BOX, (3.0, 2.0, 2.2))
    assert planner.robot.motion == "differential"
    assert np.allclose(planner.robot.footprint, BOX, atol=1e-5)
    assert show(unknown_shape, BOX, (601.7, -44.1, -0.9)) is planner
    laden = np.array(BOX) * 1.5
    assert np.allclose(show(unknown_shape, laden, (3.0, 2.0, 0.0)).robot.footprint, laden, atol=1e-5)


def test_a_padded_robot_radius_becomes_the_disc_round_it(unknown_shape):
    angles = np.arange(16) * math.tau / 16
    corners = 0.22 * np.column_stack([np.cos(angles), np.sin(angles)])
    robot = show(unknown_shape, corners + 0.01 * np.sign(corners), (3.0, 2.0, 1.0)).robot
    assert robot.radius == pytest.approx(0.22 + 0.01 * math.sqrt(2), abs=1e-5)


def test_a_holonomic_robot_keeps_its_polygon(make_rig):
    rig = make_rig(motion="holonomic")
    rig.cache.on_costmap(costmap(two_rooms()))
    assert np.allclose(show(rig, BOX, (3.0, 2.0, 1.0)).robot.footprint, BOX, atol=1e-5)


@pytest.mark.parametrize("corners", [[], BOX[:2], [*BOX, (math.nan, 0.0)], [BOX[0], BOX[2], BOX[1], BOX[3]]])
def test_a_malformed_footprint_gets_an_error(unknown_shape, corners):
    unknown_shape.cache.on_footprint(footprint(corners))
    answer = unknown_shape.ask()
    assert answer.code == "UNKNOWN"
    assert "footprint" in answer.message
    unknown_shape.cache.on_footprint(footprint(BOX))
    assert unknown_shape.ask().code == "NONE"


def test_a_footprint_outlasts_a_gap_in_tf_until_it_is_stale(unknown_shape):
    del unknown_shape.transforms["base_link"]
    unknown_shape.cache.on_footprint(footprint(BOX))
    assert unknown_shape.ask().code == "TF_ERROR"
    show(unknown_shape, BOX, fakes.START)
    del unknown_shape.transforms["base_link"]
    for delay, code in ((3, "NONE"), (6, "TIMEOUT")):
        unknown_shape.now = NOW + delay
        unknown_shape.cache.on_costmap(costmap(two_rooms(), unknown_shape.now))
        unknown_shape.cache.on_footprint(footprint(BOX, stamp=unknown_shape.now))
        assert unknown_shape.ask().code == code
