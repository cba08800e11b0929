from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scenes import make_robot, map_with

from mptplan import Limits
from mptplan.bench.trajectory_checker import trajectory_faults

# Round a circle of radius 2 about (5, 5), up to 1 m/s and back to rest, at 0.5 m/s².
LIMITS = Limits(1.0, 0.5, 0.5, 0.5, 1.0, turn_acceleration=0.25)
TIME = np.arange(201) * 0.02
SPEED = 0.5 * np.minimum(TIME, 4 - TIME)
ANGLE = np.where(TIME < 2, SPEED**2, 2 - SPEED**2) / 2
ROWS = np.column_stack(
    [
        TIME,
        5 + 2 * np.sin(ANGLE),
        5 - 2 * np.cos(ANGLE),
        ANGLE,
        SPEED,
        SPEED / 2,
        0 * TIME + 0.5,
        SPEED,
        0 * TIME,
    ]
)


def faults(rows=ROWS, limits=LIMITS, boxes=(), turning_radius=2.0, cusps=()):
    robot = make_robot("dubins", turning_radius, radius=0.2)
    result = SimpleNamespace(robot=robot, waypoints=ROWS[[0, -1], 1:4], cusps=cusps, escaped=0.0)
    return "; ".join(trajectory_faults(map_with(*boxes), result, limits, rows))


def test_a_motion_that_just_meets_every_limit_passes():
    assert faults() == ""


@pytest.mark.parametrize(
    "name", ["speed", "acceleration", "turn_rate", "lateral_acceleration", "turn_acceleration"]
)
def test_each_limit_is_checked(name):
    lowered = replace(LIMITS, **{name: 0.999 * getattr(LIMITS, name)})
    assert f"the {name.replace('_', ' ')} is" in faults(limits=lowered)


@pytest.mark.parametrize(
    ("index", "change", "fault"),
    [
        ((50, 0), 0.001, "apart"),
        ((0, 1), 1e-5, "does not start"),
        ((-1, 3), 1e-5, "does not end"),
        ((-1, 4), 1e-5, "not at rest"),
        ((1, 4), -0.011, "reverse speed"),
        ((50, 2), 0.001, "position does not follow"),
        ((50, 3), 0.001, "yaw does not follow"),
        ((50, 6), -0.03, "curvature rate"),
        ((50, 6), -0.001, "speed times the curvature"),
        ((50, 8), 0.001, "slips"),
        ((50, 5), np.nan, "finite"),
    ],
)
def test_a_spoilt_row_is_found(index, change, fault):
    rows = ROWS.copy()
    rows[index] += change
    assert fault in faults(rows)


def test_walls_the_turning_radius_and_cusps_are_checked():
    assert "overlaps" in faults(boxes=[(6, 6.05, 3.05, 3.1)])
    assert "the curvature is" in faults(turning_radius=2.001)
    assert "does not stop at the cusp" in faults(cusps=ROWS[100:101, 1:4])
