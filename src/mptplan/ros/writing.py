"""Building the messages that the node sends."""

import math
from array import array

import numpy as np
from geometry_msgs.msg import Pose, PoseStamped
from nav_msgs.msg import OccupancyGrid, Path
from rclpy.duration import Duration
from std_msgs.msg import Header

from mptplan import Map, Result
from mptplan.maps.grid import OCCUPIED
from mptplan.ros.actions import Outcome
from mptplan.ros.reading import Message


def result_message(action: Message, outcome: Outcome, header: Header) -> Message:
    reply = action.Result(
        path=Path(header=header),
        planning_time=Duration(seconds=outcome.seconds).to_msg(),
        error_code=getattr(action.Result, outcome.code),
    )
    for pose in outcome.poses.tolist():
        stamped = PoseStamped(header=header)
        _place(stamped.pose, *pose)
        reply.path.poses.append(stamped)
    # Not every release has these.
    if hasattr(reply, "error_msg"):
        reply.error_msg = outcome.message
    if hasattr(reply, "last_reached_index"):
        reply.last_reached_index = action.Result.ALL_GOALS
    return reply


def region_message(result: Result, world: Map, header: Header) -> OccupancyGrid:
    """Without a region the grid is one free cell, which wipes the last from the display."""
    region = np.zeros((1, 1), np.bool_) if result.region is None else result.region
    grid = OccupancyGrid(header=header, data=array("b", (region * np.int8(OCCUPIED)).tobytes()))
    grid.info.height, grid.info.width = region.shape
    grid.info.resolution = world.resolution
    _place(grid.info.origin, *world.origin)
    return grid


def _place(pose: Pose, x: float, y: float, yaw: float) -> None:
    pose.position.x, pose.position.y = x, y
    pose.orientation.z, pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
