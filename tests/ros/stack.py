"""What `mptplan ros` sees of Nav2, played by a real rclpy node: a costmap, TF, and a navigator's clients."""

import math
import os
import signal
import subprocess
import sys
import time
from array import array
from pathlib import Path

import rclpy
from geometry_msgs.msg import Point32, PolygonStamped, PoseStamped, TransformStamped
from nav2_msgs.action import ComputePathThroughPoses, ComputePathToPose
from nav2_msgs.msg import Costmap, CostmapUpdate
from nav2_msgs.srv import ClearEntireCostmap, GetCostmap, IsPathValid
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from ros import fakes
from std_msgs.msg import Header

LATCHED_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
TIMEOUT = 30
COMMAND = [sys.executable, "-m", "mptplan", "ros", "--ros-args"]
IMPORT_PATH = str(Path(__file__).parent / "fake_tf2"), os.environ.get("PYTHONPATH")
ENVIRONMENT = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, IMPORT_PATH))}


class Stack:
    def __init__(self, namespace, *arguments):
        self.server = subprocess.Popen([*COMMAND, "-r", f"__ns:={namespace}", *arguments], env=ENVIRONMENT)
        self.node = node = rclpy.create_node("nav2", namespace=namespace)
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(node)
        self.cells, self.robot = fakes.two_rooms(), fakes.START
        self.costmaps = node.create_publisher(Costmap, "global_costmap/costmap_raw", LATCHED_QOS)
        self.updates = node.create_publisher(CostmapUpdate, "global_costmap/costmap_raw_updates", LATCHED_QOS)
        self.footprints = node.create_publisher(PolygonStamped, "global_costmap/published_footprint", 1)
        self.transforms = node.create_publisher(TransformStamped, "/transforms", 100)
        self.to_pose = ActionClient(node, ComputePathToPose, "mptplan/compute_path_to_pose")
        self.through_poses = ActionClient(node, ComputePathThroughPoses, "mptplan/compute_path_through_poses")
        self.discarding = node.create_client(ClearEntireCostmap, "mptplan/discard_costmap")
        self.setting = node.create_client(SetParametersAtomically, "mptplan/set_parameters_atomically")
        self.validity = node.create_client(IsPathValid, "mptplan/is_path_valid")
        self.robot_timer = node.create_timer(0.1, self._publish_robot)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.send_signal(signal.SIGINT)
        try:
            assert self.server.wait(TIMEOUT) == 0
        finally:
            self.server.kill()
            self.executor.shutdown()
            self.node.destroy_node()

    def await_server(self):
        ready = (
            self.to_pose.server_is_ready,
            self.through_poses.server_is_ready,
            self.validity.service_is_ready,
        )
        # The first start compiles.
        self.until(lambda: all(is_ready() for is_ready in ready), timeout=600)
        # Fast DDS drops replies until the server has discovered the clients in turn. This one was made last.
        asked = []
        while not any(future.done() for future in asked):
            asked.append(self.validity.call_async(IsPathValid.Request()))
            self.pause(0.3)

    def until(self, condition, timeout=TIMEOUT):
        deadline = time.monotonic() + timeout
        while not condition():
            assert self.server.poll() is None, "the server has ended"
            assert time.monotonic() < deadline
            self.executor.spin_once(timeout_sec=0.01)

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def wait(self, future):
        self.until(future.done)
        return future.result()

    def header(self, frame="map"):
        return Header(stamp=self.node.get_clock().now().to_msg(), frame_id=frame)

    def stamped(self, pose, frame="map"):
        message = PoseStamped(header=self.header(frame))
        _place(message.pose.position, message.pose.orientation, *pose)
        return message

    def costmap(self):
        message = Costmap(header=self.header(), data=array("B", self.cells.tobytes()))
        message.metadata.size_y, message.metadata.size_x = self.cells.shape
        message.metadata.resolution = fakes.RESOLUTION
        return message

    def serve_costmap(self):
        return self.node.create_service(
            GetCostmap, "global_costmap/get_costmap", lambda *_: GetCostmap.Response(map=self.costmap())
        )

    def goal(self, goal=fakes.GOAL, start=None, frame="map", **fields):
        if start:
            fields.update(start=self.stamped(start), use_start=True)
        return ComputePathToPose.Goal(goal=self.stamped(goal, frame), **fields)

    def send(self, goal):
        client = self.to_pose if isinstance(goal, ComputePathToPose.Goal) else self.through_poses
        handle = self.wait(client.send_goal_async(goal))
        assert handle.accepted
        return handle

    def outcome(self, handle):
        return self.wait(handle.get_result_async())

    def plan(self, goal=None):
        return self.outcome(self.send(goal or self.goal()))

    def plan_until(self, code):
        """Topics and actions are not ordered, so a change may take a few goals to show."""
        self.until(lambda: self.plan().result.error_code == code)
        return self.plan()

    def check(self, path):
        return self.wait(self.validity.call_async(IsPathValid.Request(path=path)))

    def set(self, **values):
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        return self.wait(
            self.setting.call_async(SetParametersAtomically.Request(parameters=parameters))
        ).result

    def _publish_robot(self):
        transform = TransformStamped(header=self.header(), child_frame_id="base_link")
        _place(transform.transform.translation, transform.transform.rotation, *self.robot)
        self.transforms.publish(transform)
        footprint = PolygonStamped(header=transform.header)
        footprint.polygon.points = [Point32(x=x, y=y) for x, y in fakes.placed(fakes.BOX, *self.robot)]
        self.footprints.publish(footprint)


def poses_of(path):
    return [
        (pose.position.x, pose.position.y, 2 * math.atan2(pose.orientation.z, pose.orientation.w))
        for pose in (stamped.pose for stamped in path.poses)
    ]


def _place(position, orientation, x, y, yaw):
    position.x, position.y = x, y
    orientation.z, orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
