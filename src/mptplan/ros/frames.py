"""Converting poses between frames. TF is passed in as a function, so that tests can replace it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mptplan.ros.error_codes import require_fresh
from mptplan.ros.reading import Message, Pose, planar, seconds
from mptplan.ros.settings import Settings

# From the target frame, the source frame, and a stamp or None for the latest, to a TransformStamped.
# It raises a PlanningError if there is none.
Lookup = Callable[[str, str, Message | None], Message]


@dataclass(frozen=True)
class Frames:
    settings: Settings
    lookup: Lookup
    # The node's clock in seconds, which may be a simulator's.
    now: Callable[[], float]

    def robot_pose(self, frame: str) -> Pose:
        found = self.lookup(frame, self.settings.robot_base_frame, None)
        # A chain of static transforms has no stamp.
        if stamp := seconds(found.header.stamp):
            require_fresh("the robot's pose", self.now() - stamp, self.settings.max_pose_age, "TF_ERROR")
        return _planar_transform(found)

    def convert(self, poses: ArrayLike, header: Message, frame: str) -> NDArray[np.float64]:
        """Express rows of x, y and yaw, given in a header's frame at its time, in another frame."""
        poses = np.array(poses, np.float64).reshape(-1, 3)
        if header.frame_id == frame:
            return poses
        x, y, yaw = _planar_transform(self.lookup(frame, header.frame_id, header.stamp))
        cos, sin = np.cos(yaw), np.sin(yaw)
        return poses @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) + (x, y, yaw)

    def read_pose(self, name: str, stamped: Message, frame: str) -> Pose:
        pose = planar(name, stamped.pose.position, stamped.pose.orientation)
        x, y, yaw = self.convert(pose, stamped.header, frame)[0].tolist()
        return x, y, yaw


def _planar_transform(found: Message) -> Pose:
    return planar("the transform", found.transform.translation, found.transform.rotation)
