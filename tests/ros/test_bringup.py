"""The example trees and launch file. ROS's launch packages have no wheels, so mocks record the calls."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock
from xml.etree import ElementTree

import pytest
import yaml

EXAMPLE = Path(__file__).parents[2].resolve() / "examples" / "nav2"
TREES = {
    "navigate_to_pose.xml": ("ComputePathToPose", "mptplan/compute_path_to_pose"),
    "navigate_through_poses.xml": ("ComputePathThroughPoses", "mptplan/compute_path_through_poses"),
}
GLOBAL_CLEARING = "global_costmap/clear_entirely_global_costmap"
NAV2_PARAMETERS = """
/**/bt_navigator:
  ros__parameters:
    default_nav_to_pose_bt_xml: theirs.xml
    bt_loop_duration: 10
global_costmap:
  global_costmap:
    ros__parameters: {update_frequency: 1.0, publish_frequency: 1.0, robot_base_frame: chassis}
local_costmap:
  local_costmap:
    ros__parameters: {update_frequency: 5.0, publish_frequency: 5.0, robot_base_frame: other}
"""


@pytest.mark.parametrize("name", TREES)
def test_a_tree_plans_with_this_node_and_has_the_stock_recoveries(name):
    tree, (tag, server) = ElementTree.parse(EXAMPLE / "kilted" / name), TREES[name]
    (planning,) = tree.iter(tag)
    assert planning.get("server_name") == server
    assert int(planning.get("server_timeout")) > 20
    assert planning.get("error_msg") == "{compute_path_error_msg}"
    asked = {node.get("error_code") for node in tree.iter("WouldAPlannerRecoveryHelp")}
    assert asked == {planning.get("error_code_id")}
    assert [node.tag for node in tree.find(".//RoundRobin")] == ["Sequence", "Spin", "Wait", "BackUp"]
    services = [node.get("service_name") for node in tree.iter("ClearEntireCostmap")]
    following = [services[index + 1] for index, service in enumerate(services) if service == GLOBAL_CLEARING]
    assert following == ["mptplan/discard_costmap"] * 2


@pytest.mark.parametrize("name", TREES)
def test_jazzys_tree_differs_only_by_the_ports_that_jazzy_lacks(name):
    jazzy, kilted = (ElementTree.parse(folder / name).iter() for folder in (EXAMPLE, EXAMPLE / "kilted"))
    for old, new in zip(jazzy, kilted, strict=True):
        lacking = {"error_msg", "input_waypoint_statuses", "output_waypoint_statuses"}
        lacking |= {"error_code_id"} if new.tag == "Wait" else set()
        assert old.tag == new.tag
        assert old.attrib == {port: value for port, value in new.items() if port not in lacking}


@pytest.mark.parametrize(("release", "trees"), [("jazzy", EXAMPLE), ("lyrical", EXAMPLE / "kilted")])
def test_the_launch_file_points_nav2_at_the_node(monkeypatch, tmp_path, release, trees):
    ros = MagicMock()
    ros.launch_config.log_dir = ros.get_package_share_directory.return_value = tmp_path
    parts = "actions", "event_handlers", "launch_description_sources", "logging"
    for module in (
        "ament_index_python.packages",
        "launch_ros.actions",
        "launch",
        *(f"launch.{p}" for p in parts),
    ):
        monkeypatch.setitem(sys.modules, module, ros)
    monkeypatch.setenv("ROS_DISTRO", release)
    (tmp_path / "mine.yaml").write_text(NAV2_PARAMETERS)

    runpy.run_path(EXAMPLE / "mptplan.launch.py")["generate_launch_description"]()
    given = {call.args[0]: call.kwargs["default_value"] for call in ros.DeclareLaunchArgument.call_args_list}
    given |= {"namespace": "robot", "params_file": str(tmp_path / "mine.yaml")}
    ros.OpaqueFunction.call_args.kwargs["function"](SimpleNamespace(launch_configurations=given))

    node, nav2 = (
        ros.Node.call_args.kwargs,
        dict(ros.IncludeLaunchDescription.call_args.kwargs["launch_arguments"]),
    )
    assert (node["namespace"], nav2["use_namespace"]) == ("robot", "True")
    assert node["remappings"] == [("/tf", "tf"), ("/tf_static", "tf_static")]
    assert node["parameters"][0] == {"use_sim_time": False, "robot_base_frame": "chassis"}
    expected = yaml.safe_load(NAV2_PARAMETERS)
    del expected["/**/bt_navigator"]["ros__parameters"]["default_nav_to_pose_bt_xml"]
    expected["global_costmap"]["global_costmap"]["ros__parameters"]["publish_frequency"] = 2.0
    expected["bt_navigator"] = {
        "ros__parameters": {
            "default_nav_to_pose_bt_xml": str(trees / "navigate_to_pose.xml"),
            "default_nav_through_poses_bt_xml": str(trees / "navigate_through_poses.xml"),
        }
    }
    assert yaml.safe_load(Path(nav2["params_file"]).read_text()) == expected
    assert "theirs.xml" in ros.LogInfo.call_args_list[0].kwargs["msg"]
    assert (tmp_path / "mine.yaml").read_text() == NAV2_PARAMETERS
