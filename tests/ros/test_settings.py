import dataclasses
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from mptplan import InputError
from mptplan.cli import main
from mptplan.ros.settings import Settings

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "nav2"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"clearance": "wide"}, "clearance"),
        ({"margin": -1}, "margin"),
        ({"objective": "comfort"}, "objective"),
        ({"approach": -1, "motion": "dubins", "turning_radius": 1}, "approach"),
        ({"max_time": 0}, "max_time"),
        ({"step": "fine"}, "step"),
        ({"allow_unknown": "yes"}, "allow_unknown"),
        ({"lethal": 0.65}, "lethal"),
        ({"map_topic": 3}, "map_topic"),
        ({"planner_ids": "GridBased"}, "planner_ids"),
        ({"motion": "hover"}, "motion"),
        ({"motion": "dubins"}, "turning_radius"),
        ({"footprint": "[[0, 0]]"}, "footprint"),
        ({"footprint": "[[1, 0], [0, 1], [0, -1]]", "robot_radius": 0.2}, "exactly one"),
        ({"algorithm": "sst", "motion": "dubins", "turning_radius": 1}, "yaw_tolerance"),
        ({"guide": "oracle"}, "guide"),
        ({"model": "missing.onnx"}, "missing.onnx"),
    ],
)
def test_bad_settings_fail_at_start_up(settings, cause):
    with pytest.raises(InputError, match=cause):
        Settings(**settings).try_planners()


AFTER_START_UP = """
import numpy as np
from numba.core.event import install_recorder
from mptplan.ros.validity import fill_response
from ros.fakes import *

rig = Rig()
rig.cache.settings.try_planners()
with install_recorder("numba:compiler_lock") as compilations:
    for corners in BOX, [(0.2 * np.cos(turn), 0.2 * np.sin(turn)) for turn in np.arange(16) * np.pi / 8]:
        rig.cache.on_footprint(footprint(corners))
        rig.cache.on_costmap(costmap(two_rooms()))
        for change in update(9, 9, np.full((4, 4), 90)), update(99, 9, np.full((4, 4), 255)), shut_door():
            rig.cache.on_update(change)
            rig.ask(to_pose(start=(3.75, 1.0, 3.1)))
            rig.ask(to_pose((0.5, 3.0, 3.1), (3.0, 3.0, 0.0)))
            rig.ask(to_pose(goal=(3.8, 1.0, 0.0)))
            rig.ask(through_poses([stamped((1.0, 5.0, 0.0)), stamped(GOAL)]))
            fill_response(rig.cache, Fields(path=Fields(header=header(), poses=[stamped(GOAL)])), Fields())
    assert rig.ask().code == "NO_VALID_PATH"
assert not compilations.buffer
"""


def test_after_start_up_no_goal_compiles_or_loads_a_kernel():
    subprocess.run([sys.executable, "-c", AFTER_START_UP], cwd=ROOT / "tests", check=True)


def test_without_ros_the_command_says_what_it_needs(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    assert main(["ros", "--ros-args", "-p", "clearance:=0.3"]) == 2
    assert "needs ROS 2 and Nav2" in capsys.readouterr().err


def test_the_example_parameters_are_the_defaults():
    parameters = yaml.safe_load((EXAMPLE / "mptplan.yaml").read_text())["/**/mptplan"]["ros__parameters"]
    assert Settings(**parameters) == Settings()


def test_the_manual_lists_every_parameter():
    named = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "ros.md").read_text()))
    assert {field.name for field in dataclasses.fields(Settings)} <= named
