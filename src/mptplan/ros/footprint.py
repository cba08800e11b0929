"""The robot's shape, recovered from the polygon that Nav2 publishes at the robot's pose on the map."""

import numpy as np

from mptplan import Robot
from mptplan.ros.frames import Frames
from mptplan.ros.reading import Message

# Nav2 publishes a `robot_radius` as this many corners, which its padding moves slightly off the circle.
ROUND_CORNERS = 16
ROUNDNESS = 0.9
# Footprints within this many metres differ only by rounding and TF's interpolation.
SHAPE_TOLERANCE = 0.005


def read_footprint(message: Message, frames: Frames, known: Robot | None) -> Robot:
    """Return the robot of a PolygonStamped, or `known` if it is the same, which spares preparing again."""
    settings = frames.settings
    points = [(point.x, point.y, 0.0) for point in message.polygon.points]
    corners = frames.convert(points, message.header, settings.robot_base_frame)[:, :2]
    radii = np.hypot(*corners.T)
    is_round = len(radii) == ROUND_CORNERS and radii.min() >= ROUNDNESS * radii.max()
    if is_round:
        robot = settings.robot(radius=float(radii.max()))
    else:
        robot = settings.robot(footprint=corners.tolist())
    return known if known and _same_shape(known, robot) else robot


def _same_shape(first: Robot, second: Robot) -> bool:
    one, other = (np.array(robot.footprint or robot.radius) for robot in (first, second))
    return one.shape == other.shape and bool(np.abs(one - other).max() <= SHAPE_TOLERANCE)
