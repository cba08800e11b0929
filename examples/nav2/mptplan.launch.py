"""Starts `mptplan ros`, and then Nav2 with a behaviour tree that plans through it.

ros2 launch examples/nav2/mptplan.launch.py map:=/path/to/map.yaml [params_file:=...] [use_sim_time:=true]
"""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, RegisterEventHandler
from launch.event_handlers import OnProcessIO
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node, SetParameter

HERE = Path(__file__).resolve().parent


def generate_launch_description() -> LaunchDescription:
    planner = Node(
        executable="mptplan",
        arguments=["ros"],
        parameters=[str(HERE / "mptplan.yaml"), {"use_sim_time": LaunchConfiguration("use_sim_time")}],
        output="screen",
    )
    bringup = Path(get_package_share_directory("nav2_bringup")) / "launch" / "bringup_launch.py"
    nav2 = [
        SetParameter("default_nav_to_pose_bt_xml", str(HERE / "navigate_to_pose.xml")),
        IncludeLaunchDescription(PythonLaunchDescriptionSource(str(bringup))),
    ]
    # The navigator gives up on a missing action server after a second, and a first start has to compile.
    once_ready = OnProcessIO(
        target_action=planner, on_stderr=lambda output: nav2 if b"Ready to plan" in output.text else None
    )
    return LaunchDescription(
        [
            DeclareLaunchArgument("use_sim_time", default_value="false"),
            RegisterEventHandler(once_ready),
            planner,
        ]
    )
