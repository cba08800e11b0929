import copy
import json
import math

import numpy as np
import pytest
import shapely
from scenes import (
    BOX,
    MOTIONS,
    WALL_GOAL,
    WALL_START,
    every_motion,
    gaps,
    make_robot,
    map_with,
    obstacles_of,
    shortest_planner,
    solve,
    wall_map,
)

from mptplan import Costs, InputError, Limits, Map, Planner, Robot, SpeedMask, save_trajectory
from mptplan.bench.closed_loop import full_speed_duration
from mptplan.bench.trajectory_checker import trajectory_faults

PI = math.pi
LIMITS = Limits(speed=1.0, acceleration=0.5, turn_rate=1.0, lateral_acceleration=0.8, curvature_rate=1.0)
ROBOTS = {"disc": Robot(radius=0.25)} | {motion: make_robot(motion, 1.0, footprint=BOX) for motion in MOTIONS}
every_robot = pytest.mark.parametrize("name", ROBOTS)


def slalom():
    return map_with((5, 5.2, 0, 6), (10, 10.2, 4, 10), size=(16, 10))


def timed(planner, start, goal, limits=LIMITS, dt=0.02, **options):
    """Plan, and require a trajectory in which the independent checker finds no fault."""
    result = planner.plan(start, goal, max_time=600, **options)
    rows = result.trajectory(limits, dt)
    assert trajectory_faults(planner.world, result, limits, rows, dt) == []
    return result, rows


def halts(rows):
    """How often the robot stops driving between its ends."""
    resting = np.trim_zeros(rows[:, 4]) == 0
    return int((resting[1:] & ~resting[:-1]).sum())


def distance_to(rows, point):
    return shapely.LineString(rows[:, 1:3]).distance(shapely.Point(point[:2]))


@every_robot
@pytest.mark.parametrize(("length", "seconds"), [(6, 8), (0.5, 2)])
def test_a_line_takes_the_least_time_there_is(name, length, seconds):
    _, rows = timed(Planner(map_with(), ROBOTS[name]), (2, 5, 0), (2 + length, 5, 0))
    assert rows[-1, 0] == pytest.approx(seconds, abs=0.003)
    assert not rows[:, 5].any()


def test_reversing_and_turning_on_the_spot_have_their_own_limits():
    limits = Limits(reverse_speed=0.25, turn_rate=0.5, turn_acceleration=0.25)
    _, rows = timed(shortest_planner(map_with(), ROBOTS["reeds-shepp"]), (5, 5, 0), (3, 5, 0), limits)
    assert (rows[-1, 0], rows[:, 4].min()) == pytest.approx((8.5, -0.25), abs=0.003)
    for name in ("disc", "holonomic", "differential"):
        _, rows = timed(Planner(map_with(), ROBOTS[name]), (5, 5, 0), (5, 5, -2), limits)
        assert (rows[-1, 0], rows[:, 5].min()) == pytest.approx((6, -0.5), abs=0.003)


@every_robot
def test_bends_are_smoothed_so_that_the_robot_keeps_its_speed_and_its_clearance(name):
    world, robot = slalom(), ROBOTS[name]
    result, rows = timed(Planner(world, robot), (2, 2, 1), (14, 8, 1))
    assert halts(rows) == 0
    assert rows[-1, 0] < 1.15 * full_speed_duration(result, LIMITS)
    assert gaps(obstacles_of(world.blocked), robot, rows[:, 1:4]).min() > 0.7 * min(result.clearance, 0.25)
    assert (
        shapely.distance(shapely.LineString(result.poses(0.05)[:, :2]), shapely.points(rows[:, 1:3])).max()
        < 0.4
    )


@every_robot
def test_a_shortest_path_is_smoothed_away_from_the_walls_that_it_touches(name):
    result, rows = timed(shortest_planner(slalom(), ROBOTS[name]), (2, 2, 1), (14, 8, 1))
    assert result.clearance < 0.02
    assert halts(rows) == len(result.cusps)


@pytest.mark.parametrize("name", ["disc", "differential"])
def test_the_robot_drives_off_while_it_is_still_turning(name):
    _, rows = timed(shortest_planner(map_with(), ROBOTS[name]), (2, 5, 1.5), (8, 5, -1.5))
    # Driving takes 8 s, and each whole turn on the spot would take 1.83 s.
    assert rows[-1, 0] < 8 + 2 * 1.3


def test_without_room_to_smooth_the_robot_follows_the_path_and_stops_to_turn():
    # An L-shaped corridor that is a hair wider than the disc.
    world = map_with((0.5, 4, 0, 3.5), size=(4, 4))
    result, rows = timed(shortest_planner(world, Robot(radius=0.2499)), (0.25, 0.3), (3.5, 3.75))
    assert halts(rows) >= 1
    assert max(distance_to(rows, pose) for pose in result.waypoints) < 0.05


def test_a_car_with_no_slack_stops_to_steer_from_lock_to_lock():
    car, goal = make_robot("dubins", 1.0, radius=0.2), (4, 4, 0)
    _, rows = timed(shortest_planner(map_with(), car), (2, 2, 0), goal, Limits(curvature_rate=0.5))
    # It steers for 2 s and then for 4 s, and drives each quarter circle from rest to rest.
    assert rows[-1, 0] == pytest.approx(6 + 2 * 2 * math.sqrt(PI / 2 / 0.5), abs=0.1)


def test_a_car_stops_at_each_cusp():
    result, rows = timed(shortest_planner(map_with(), ROBOTS["reeds-shepp"]), (5, 5, 0), (5, 5.5, 0))
    gears = np.sign(rows[rows[:, 4] != 0, 4])
    assert np.count_nonzero(np.diff(gears)) == len(result.cusps) >= 2


@every_robot
def test_via_stops_are_passed_exactly(name):
    via = [(5, 7, 0.2), (9, 4)]
    _, rows = timed(Planner(map_with(size=(16, 10)), ROBOTS[name]), (2, 3, 1), (14, 6, 0), dt=0.005, via=via)
    assert max(distance_to(rows, stop) for stop in via) < 1e-5
    if name != "disc":
        assert rows[np.hypot(*(rows[:, 1:3] - via[0][:2]).T).argmin(), 3] == pytest.approx(0.2, abs=0.01)


@every_robot
def test_an_approach_stays_straight(name):
    _, rows = timed(Planner(map_with(), ROBOTS[name]), (1, 2, 0), (7, 9, PI / 2), approach=(1.0, 1.5))
    leaving, arriving = rows[rows[:, 1] < 2 - 1e-6], rows[rows[:, 2] > 7.5 + 1e-6]
    assert leaving[:, 2:4] == pytest.approx(np.tile((2, 0), (len(leaving), 1)), abs=1e-9)
    assert arriving[:, [1, 3]] == pytest.approx(np.tile((7, PI / 2), (len(arriving), 1)), abs=1e-9)


@every_robot
@pytest.mark.parametrize("start", [(2, 2, 1), (4.55, 2, PI / 2)])
def test_the_margin_gives_way_only_where_the_path_does(name, start):
    world, robot = slalom(), ROBOTS[name]
    result, rows = timed(shortest_planner(world, robot, costs=Costs(margin=0.3)), start, (14, 8, 1))
    room = gaps(obstacles_of(world.blocked), robot, rows[:, 1:4])
    assert room.min() > min(result.clearance, 0.3) - 1e-4
    assert room[rows[:, 1] > 7].min() > 0.3 - 1e-4


@every_motion
def test_an_escape_is_driven_as_it_was_planned(motion):
    robot = make_robot(motion, radius=0.2)
    result, rows = timed(Planner(wall_map(), robot), (3.85, 1, PI), WALL_GOAL, escape=0.5)
    assert result.escaped > 0
    assert rows[rows[:, 2] < 2.5][:200, 1].max() == pytest.approx(3.85)


def test_an_omnidirectional_base_strafes_with_a_speed_that_is_never_negative():
    _, rows = timed(Planner(map_with(), ROBOTS["holonomic"]), (5, 8, 0), (5, 2, 0))
    assert rows[:, 4].max() == pytest.approx(1)
    assert rows[:, [3, 7]] == pytest.approx(0)
    assert rows[:, 8] == pytest.approx(-rows[:, 4])


@pytest.mark.parametrize(
    ("options", "slow"), [({}, 0.4), ({"base": 0, "multiplier": 0.005, "unit": "m/s", "full_speed": 1}, 0.3)]
)
def test_a_speed_mask_is_obeyed_from_its_very_edge(options, slow):
    mask = SpeedMask(Map.from_occupancy(np.full((40, 7), 60), 0.3, (4.02, -1), lethal=100), **options)
    _, rows = timed(Planner(map_with(), ROBOTS["dubins"], costs=Costs(speed_mask=mask)), (1, 3, 0), (9, 6, 0))
    assert rows[(rows[:, 1] >= 4.02) & (rows[:, 1] <= 6.12), 4] == pytest.approx(slow)
    assert rows[:, 4].max() > 0.95


def test_smoothing_does_not_cut_the_corner_of_a_slow_zone():
    mask = SpeedMask(Map.from_occupancy([[95]], 6.0, (4, 0), lethal=100))
    planner = Planner(map_with(size=(14, 10)), ROBOTS["disc"], costs=Costs(speed_mask=mask))
    result, rows = timed(planner, (2, 2), (12, 2))
    assert rows[-1, 0] < 1.1 * full_speed_duration(result, LIMITS)


@every_robot
def test_a_path_that_goes_nowhere_is_one_row(name):
    _, rows = timed(Planner(map_with(), ROBOTS[name]), (5, 5, 1), (5, 5, 1))
    assert rows.tolist() == [[0, 5, 5, 1, 0, 0, 0, 0, 0]]


def test_a_failure_has_no_rows_and_is_not_saved(tmp_path):
    result = Planner(wall_map(), ROBOTS["disc"]).plan(WALL_START, (4.05, 1))
    assert result.trajectory(LIMITS).shape == (0, 9)
    with pytest.raises(InputError, match="goal_blocked"):
        save_trajectory(tmp_path / "rows.csv", result, LIMITS)


def test_a_saved_trajectory_reads_back_exactly(tmp_path):
    result = solve(Planner(wall_map(), ROBOTS["disc"]), WALL_START, WALL_GOAL)
    rows = result.trajectory(LIMITS, 0.1)
    for name in ("rows.csv", "rows.json"):
        save_trajectory(tmp_path / name, result, LIMITS, 0.1)
    table = np.genfromtxt(tmp_path / "rows.csv", delimiter=",", names=True)
    assert table.dtype.names[:6] == ("time", "x", "y", "yaw", "speed", "turn_rate")
    records = json.loads((tmp_path / "rows.json").read_text())["trajectory"]
    assert list(map(list, table.tolist())) == [list(record.values()) for record in records] == rows.tolist()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: Limits(speed=0), "speed is 0"),
        (lambda _: Limits(acceleration=None), "acceleration is None"),
        (lambda _: Limits(reverse_speed=math.nan), "reverse_speed is nan"),
        (lambda _: Limits(turn_rate=1e-300), "at least"),
        (lambda result: result.trajectory({"speed": 1}), "give a Limits"),
        (lambda result: result.trajectory(LIMITS, -1), "dt is -1"),
        (lambda result: result.trajectory(LIMITS, 1e-300), "give a larger dt"),
        (lambda result: result.trajectory(Limits(speed=1e-6)), "higher limits"),
        (lambda result: copy.deepcopy(result).trajectory(LIMITS), "pickled or copied"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call(Planner(wall_map(), ROBOTS["disc"]).plan(WALL_START, WALL_GOAL))
