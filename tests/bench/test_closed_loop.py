import math
from types import SimpleNamespace

import numpy as np
import pytest
from scenes import gaps, map_with, obstacles_of

from mptplan import Planner
from mptplan.bench import closed_loop, closed_loop_robot
from mptplan.bench.closed_loop import DRIVEN_LIMITS, DRIVEN_ROBOTS, closed_loop_report, full_speed_duration
from mptplan.bench.closed_loop_robot import follow_trajectory
from mptplan.bench.site import Site

HALL = map_with((6, 8, 4, 6), size=(14, 10))


@pytest.mark.parametrize("name", DRIVEN_ROBOTS)
def test_docks_are_near_walls_and_gaps_are_measured_from_the_whole_shape(name):
    site, robot, rng = Site(HALL), DRIVEN_ROBOTS[name], np.random.default_rng(0)
    docks = np.array([site.dock(robot, rng) for _ in range(20)])
    room = gaps(obstacles_of(HALL.blocked), robot, docks)
    assert room.min() > 0.249
    assert room.max() < 0.6
    assert site.near_walls(robot, docks, 0.37).tolist() == np.flatnonzero(room <= 0.37).tolist()


@pytest.mark.parametrize("name", DRIVEN_ROBOTS)
def test_the_robot_lags_and_errs_but_follows(name, monkeypatch):
    robot = DRIVEN_ROBOTS[name]
    rows = Planner(HALL, robot).plan((2, 5, 0), (11, 5, 0)).trajectory(DRIVEN_LIMITS)

    def errors():
        poses = follow_trajectory(rows, robot, 1.0, np.random.default_rng(0))
        return np.hypot(*(poses[: len(rows), :2] - rows[:, 1:3]).T)

    noisy = errors()
    monkeypatch.setattr(closed_loop_robot, "POSITION_ERROR", 0.0)
    monkeypatch.setattr(closed_loop_robot, "YAW_ERROR", 0.0)
    assert 0.01 < errors().max() < 0.07
    assert errors().mean() < noisy.mean() < 0.07


def test_full_speed_stops_only_at_cusps():
    segments = np.zeros((4, 5))
    segments[:, 3] = 2, 0, 4, -0.5
    assert full_speed_duration(SimpleNamespace(segments=segments), DRIVEN_LIMITS) == pytest.approx(8 + 2)


def test_the_report_counts_the_runs_that_touch_a_wall(monkeypatch):
    report, touched = closed_loop_report({"hall": HALL}, 1, 0)
    assert not touched
    assert next(line for line in report.splitlines() if "touch anything" in line).count("0 of 1") == len(
        DRIVEN_ROBOTS
    )
    monkeypatch.setattr(closed_loop, "follow_trajectory", lambda *_: np.array([(6.0, 5.0, math.pi)]))
    report, touched = closed_loop_report({"a*b": HALL}, 1, 0)
    assert touched
    assert report.count(r"touched a wall on a\*b") == len(DRIVEN_ROBOTS)


def test_a_map_without_room_for_a_dock_gives_no_trips():
    report, touched = closed_loop_report({"cupboard": map_with(size=(0.4, 0.4))}, 1, 0)
    assert "0 of 0" in report
    assert not touched
