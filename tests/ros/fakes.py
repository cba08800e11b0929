"""Plain objects with the fields of ROS messages, and a cache with a clock and a TF that tests control."""

import math
import queue
from array import array
from types import SimpleNamespace as Fields

import numpy as np

from mptplan.ros.actions import ActionWorker
from mptplan.ros.costmap_cache import CostmapCache
from mptplan.ros.error_codes import PlanningError
from mptplan.ros.frames import Frames
from mptplan.ros.settings import Settings

RESOLUTION = 0.05
NOW = 100.0
START, GOAL = (1.0, 1.0, 0.0), (7.0, 1.0, 0.5)
BOX = [(0.3, 0.2), (-0.2, 0.2), (-0.2, -0.2), (0.3, -0.2)]
# The doorway's rows and columns.
DOOR = np.s_[80:110, 78:82]


def two_rooms():
    """8 x 6 m, with a wall from x = 3.9 to 4.1 and a door in it from y = 4 to 5.5."""
    cells = np.zeros((120, 160), np.uint8)
    cells[:, 78:82] = 254
    cells[DOOR] = 0
    return cells


def least_gap(poses, cells):
    """The least distance from any pose to a lethal square, by brute force."""
    centres = (np.argwhere(cells == 254)[:, ::-1] + 0.5) * RESOLUTION
    offsets = np.abs(np.asarray(poses)[:, None, :2] - centres) - RESOLUTION / 2
    return np.linalg.norm(offsets.clip(0), axis=2).min()


def placed(corners, x, y, yaw):
    turned = [complex(*corner) * complex(math.cos(yaw), math.sin(yaw)) for corner in corners]
    return [(x + corner.real, y + corner.imag) for corner in turned]


def inverse(x, y, yaw):
    return *placed([(-x, -y)], 0, 0, -yaw)[0], -yaw


def header(frame="map", stamp=NOW):
    return Fields(frame_id=frame, stamp=Fields(sec=int(stamp), nanosec=round(stamp % 1 * 1e9)))


def pose(x, y, yaw):
    orientation = Fields(x=0.0, y=0.0, z=math.sin(yaw / 2), w=math.cos(yaw / 2))
    return Fields(position=Fields(x=x, y=y), orientation=orientation)


def stamped(at, frame="map"):
    return Fields(header=header(frame), pose=pose(*at))


def costmap(cells, stamp=NOW, origin=(0.0, 0.0, 0.0), resolution=RESOLUTION, frame="map"):
    rows, cols = cells.shape
    metadata = Fields(
        resolution=float(np.float32(resolution)), size_x=cols, size_y=rows, origin=pose(*origin)
    )
    return Fields(header=header(frame, stamp), metadata=metadata, data=array("B", cells.tobytes()))


def update(x, y, cells, stamp=NOW):
    rows, cols = cells.shape
    data = array("B", cells.astype(np.uint8).tobytes())
    return Fields(header=header(stamp=stamp), x=x, y=y, size_x=cols, size_y=rows, data=data)


def shut_door(stamp=NOW):
    return update(78, 80, np.full((30, 4), 254), stamp)


def occupancy(cells):
    rows, cols = cells.shape
    info = Fields(resolution=RESOLUTION, width=cols, height=rows, origin=pose(0.0, 0.0, 0.0))
    return Fields(header=header(stamp=0), info=info, data=array("b", cells.astype(np.int8).tobytes()))


def footprint(corners, at=START, stamp=NOW):
    points = [Fields(x=x, y=y) for x, y in np.float32(placed(corners, *at)).tolist()]
    return Fields(header=header(stamp=stamp), polygon=Fields(points=points))


def to_pose(goal=GOAL, start=START, frame="map", planner_id=""):
    return Fields(
        goal=stamped(goal, frame), start=stamped(start or START), use_start=bool(start), planner_id=planner_id
    )


def through_poses(goals):
    return Fields(goals=goals, start=stamped(START), use_start=True, planner_id="")


class Rig:
    def __init__(self, **settings):
        self.now, self.pose_stamp = NOW, NOW
        # Where each frame lies on the map.
        self.transforms = {"base_link": START}
        self.cache = CostmapCache(
            Frames(Settings(**{"costmap_timeout": 0.0, **settings}), self._lookup, lambda: self.now)
        )
        self.worker = ActionWorker(self.cache)

    def _lookup(self, target, source, stamp):
        if (frame := source if target == "map" else target) not in self.transforms:
            raise PlanningError("TF_ERROR", f"no transform to {frame}")
        found = pose(*(self.transforms[frame] if target == "map" else inverse(*self.transforms[frame])))
        transform = Fields(translation=found.position, rotation=found.orientation)
        return Fields(header=header(target, self.pose_stamp), transform=transform)

    def send(self, request):
        """Return a function that waits for the answer, and the event that cancels the goal."""
        answers = queue.SimpleQueue()
        return lambda: answers.get(timeout=300), self.worker.submit(request, answers.put)

    def ask(self, request=None):
        return self.send(request or to_pose())[0]()
