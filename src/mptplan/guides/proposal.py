"""What a guide is asked, and what it answers."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from mptplan.motion.segments import Pose
from mptplan.roadmap.access import Entry
from mptplan.scene import Scene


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


class Proposal(NamedTuple):
    """A window of square anchors over the map. Those with a probability of 0.5 or more are the region."""

    # [anchor row, anchor col]
    probability: NDArray[np.float32]
    # Cells along an anchor's side.
    patch: int = 1
    # The first cell of anchor (0, 0).
    row: int = 0
    col: int = 0
    # [anchor row, anchor col, (cos, sin)] of the robot's yaw. A vector shorter than 1 is less sure.
    headings: NDArray[np.float32] | None = None


class Guide(Protocol):
    name: str

    def propose(self, query: Query) -> Proposal: ...
