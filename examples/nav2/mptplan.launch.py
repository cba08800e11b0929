"""Starts `mptplan ros`, and then Nav2 with behaviour trees that plan through it.

ros2 launch examples/nav2/mptplan.launch.py map:=/path/to/map.yaml [params_file:=...] [namespace:=...]
"""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import yaml
from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    IncludeLaunchDescription,
    LogInfo,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.event_handlers import OnProcessIO
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.logging import launch_config
from launch_ros.actions import Node

HERE = Path(__file__).resolve().parent
# Each of our arguments that names a tree, and the navigator's parameter for it.
TREE_PARAMETERS = {
    "to_pose_tree": "default_nav_to_pose_bt_xml",
    "through_poses_tree": "default_nav_through_poses_bt_xml",
}


def generate_launch_description() -> LaunchDescription:
    # Jazzy refuses a tree that names the ports which came with Kilted.
    trees = HERE if os.environ.get("ROS_DISTRO", "jazzy") == "jazzy" else HERE / "kilted"
    arguments = {
        "namespace": ("", "The namespace of Nav2 and of mptplan"),
        "use_sim_time": ("false", "Whether to use a simulator's clock"),
        "params_file": (bringup_file("params/nav2_params.yaml"), "Nav2's parameters"),
        "mptplan_params_file": (HERE / "mptplan.yaml", "mptplan's parameters"),
        "to_pose_tree": (trees / "navigate_to_pose.xml", "The tree for NavigateToPose"),
        "through_poses_tree": (trees / "navigate_through_poses.xml", "The tree for NavigateThroughPoses"),
    }
    declarations = [
        DeclareLaunchArgument(name, default_value=str(default), description=description)
        for name, (default, description) in arguments.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=start)])


def start(context: LaunchContext) -> list:
    given = context.launch_configurations
    parameters = yaml.safe_load(Path(given["params_file"]).read_text())
    notes = [*name_trees(parameters, given), *publish_every_update(parameters)]
    with tempfile.NamedTemporaryFile("w", suffix=".yaml", dir=launch_config.log_dir, delete=False) as copy:
        yaml.safe_dump(parameters, copy, sort_keys=False)

    shared = {"use_sim_time": given["use_sim_time"].lower() in ("true", "1")}
    for costmap in sections(parameters, "global_costmap"):
        if "robot_base_frame" in costmap:
            shared["robot_base_frame"] = costmap["robot_base_frame"]
    planner = Node(
        executable="mptplan",
        arguments=["ros"],
        namespace=given["namespace"],
        parameters=[shared, given["mptplan_params_file"]],
        remappings=[("/tf", "tf"), ("/tf_static", "tf_static")],
        output="screen",
        on_exit=Shutdown(reason="mptplan has ended"),
    )
    nav2 = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(bringup_file("launch/bringup_launch.py")),
        # Jazzy applies the namespace only with use_namespace.
        launch_arguments=[("params_file", copy.name), ("use_namespace", str(bool(given["namespace"])))],
    )
    # The navigator gives up on a missing action server after a second, and a first start has to compile.
    once_ready = OnProcessIO(
        target_action=planner, on_stderr=lambda output: nav2 if b"Ready to plan" in output.text else None
    )
    return [*(LogInfo(msg=note) for note in notes), RegisterEventHandler(once_ready), planner]


def name_trees(parameters: dict, given: dict) -> Iterator[str]:
    """Put our trees in place of any that Nav2's parameters name, and yield a note for each of those."""
    for argument, name in TREE_PARAMETERS.items():
        for section in sections(parameters):
            if tree := section.pop(name, None):
                yield f"Not using {tree} from params_file. To keep it, pass it as {argument}."
        navigator = parameters.setdefault("bt_navigator", {}).setdefault("ros__parameters", {})
        navigator[name] = str(Path(given[argument]).resolve(strict=True))


def publish_every_update(parameters: dict) -> Iterator[str]:
    """Nav2 publishes only once a whole period has passed, so equal frequencies skip many updates."""
    for costmap in sections(parameters, "global_costmap"):
        if (frequency := costmap.get("update_frequency")) and frequency == costmap.get("publish_frequency"):
            costmap["publish_frequency"] = 2.0 * frequency
            yield f"Raised the global costmap's publish_frequency to {2.0 * frequency} to get every update."


def sections(parameters: dict, node: str = "", path: str = "") -> Iterator[dict]:
    """Yield the parameters of each node whose name ends in `node`, however its namespace is written."""
    for key, value in parameters.items():
        if isinstance(value, dict) and key != "ros__parameters":
            yield from sections(value, node, f"{path}/{key}")
        elif isinstance(value, dict) and path.endswith(node):
            yield value


def bringup_file(name: str) -> str:
    return str(Path(get_package_share_directory("nav2_bringup")) / name)
