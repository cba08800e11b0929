import dataclasses
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from mptplan import InputError
from mptplan.cli import main
from mptplan.ros.rehearsal import rehearse
from mptplan.ros.settings import Settings

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "nav2"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"clearance": -1}, "clearance"),
        ({"max_time": 0}, "max_time"),
        ({"step": "fine"}, "step"),
        ({"allow_unknown": "yes"}, "allow_unknown"),
        ({"map_topic": 3}, "map_topic"),
        ({"planner_ids": "GridBased"}, "planner_ids"),
        ({"motion": "hover"}, "motion"),
        ({"motion": "dubins"}, "turning_radius"),
        ({"footprint": "[[0, 0]]"}, "footprint"),
        ({"footprint": "[[1, 0], [0, 1], [0, -1]]", "robot_radius": 0.2}, "exactly one"),
        ({"guide": "oracle"}, "guide"),
        ({"model": "missing.onnx"}, "missing.onnx"),
    ],
)
def test_bad_settings_fail_at_start_up(settings, cause):
    with pytest.raises(InputError, match=cause):
        rehearse(Settings(**settings))


def test_without_ros_the_command_says_what_it_needs(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    assert main(["ros", "--ros-args", "-p", "clearance:=0.3"]) == 2
    assert "needs ROS 2 and Nav2" in capsys.readouterr().err


def test_the_example_parameters_are_accepted():
    parameters = yaml.safe_load((EXAMPLE / "mptplan.yaml").read_text())["/**/mptplan"]["ros__parameters"]
    rehearse(Settings(**parameters))


def test_the_example_tree_asks_this_node():
    (planning,) = ElementTree.parse(EXAMPLE / "navigate_to_pose.xml").iter("ComputePathToPose")
    assert planning.get("server_name") == "mptplan/compute_path_to_pose"


def test_the_manual_lists_every_parameter():
    named = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "ros.md").read_text()))
    assert {field.name for field in dataclasses.fields(Settings)} <= named
