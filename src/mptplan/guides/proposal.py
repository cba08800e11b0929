"""What a guide is, and what it answers."""

import operator
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from mptplan.errors import InputError, require_kind
from mptplan.maps.grid import MAX_SIDE
from mptplan.planners.region import Region
from mptplan.scene.query import Query

PROPOSAL_FORM = "give a 2-D array, a whole patch of 1 or more, and a whole row and col on the map"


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


def region_of(proposal: Proposal, query: Query, use_headings: bool = True) -> Region:
    """Check a guide's answer, and make it ready for search."""
    require_kind("the guide's answer", proposal, Proposal, "from mptplan")
    try:
        probability = np.asarray(proposal.probability, np.float32)
        patch, row, col = map(operator.index, proposal[1:4])
    except (TypeError, ValueError) as error:
        raise InputError(f"the guide's proposal is malformed ({error}); {PROPOSAL_FORM}") from error
    if probability.ndim != 2 or not 1 <= patch < 2**31 or max(abs(row), abs(col)) > MAX_SIDE:
        raise InputError(
            f"the guide proposed shape {probability.shape} and patch {patch} at {row, col}; {PROPOSAL_FORM}"
        )
    if proposal.headings is not None and np.shape(proposal.headings) != (*probability.shape, 2):
        raise InputError(
            f"the guide's headings have shape {np.shape(proposal.headings)}; give {(*probability.shape, 2)}"
        )
    return Region(query, probability, patch, row, col, proposal.headings if use_headings else None)
