"""The robot's shape, recovered from the outline that Nav2 publishes at the robot's pose on the map."""

import numpy as np

from mptplan import Robot
from mptplan.ros.frames import Frames
from mptplan.ros.reading import Message

# Nav2 publishes a `robot_radius` as this many corners, which its padding moves slightly off the circle.
ROUND_CORNERS = 16
ROUNDNESS = 0.9
# Outlines within this many metres differ only by rounding and TF's interpolation.
NOISE = 0.005


def read_footprint(message: Message, frames: Frames, known: Robot | None) -> Robot:
    """Return the robot of a PolygonStamped, or `known` if it is the same: a new one costs a preparation."""
    settings = frames.settings
    points = [(point.x, point.y, 0.0) for point in message.polygon.points]
    corners = frames.convert(points, message.header, settings.robot_base_frame)[:, :2]
    reach = np.hypot(*corners.T)
    is_round = len(reach) == ROUND_CORNERS and reach.min() >= ROUNDNESS * reach.max()
    if is_round or (settings.motion == "holonomic" and len(reach)):
        robot = settings.robot(radius=float(reach.max()))
    else:
        robot = settings.robot(footprint=corners.tolist())
    return known if known and _alike(known, robot) else robot


def _alike(first: Robot, second: Robot) -> bool:
    one, other = (np.array(robot.footprint or robot.radius) for robot in (first, second))
    return one.shape == other.shape and bool(np.abs(one - other).max() <= NOISE)
