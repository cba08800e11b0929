"""One start and goal on a prepared map, as guides and planners are given them."""

from collections.abc import Callable
from typing import NamedTuple

from mptplan.geometry.segments import Pose
from mptplan.scene.access import Entry
from mptplan.scene.scene import Scene


class Query(NamedTuple):
    """Poses are in cells, in the grid's frame. The goal's yaw is NaN when any heading will do."""

    scene: Scene
    start: Pose
    goal: Pose
    # Where each end joins `scene.roadmap`. A piece can be -1, and the two can lie in different components.
    start_entry: Entry
    goal_entry: Entry
    # Whether the call is out of time or cancelled. A guide that can take long asks now and then.
    is_over: Callable[[], bool] = bool
