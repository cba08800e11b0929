"""What a guide is, and what it answers."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from mptplan.scene.query import Query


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
