"""What a guide is, and what it answers."""

import operator
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from mptplan.errors import InputError, require_kind, require_number
from mptplan.maps.grid import MAX_SIDE, Map
from mptplan.planners.region import REGION_THRESHOLD, Region, spread_over_cells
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

    def cell_probabilities(self, world: Map) -> NDArray[np.float32]:
        """Return each cell's probability, shaped like `world.blocked`."""
        probability, patch, row, col, _ = checked(self)
        return spread_over_cells(np.fmax(probability, 0), patch, row, col, _checked_map(world).shape)

    def cell_mask(self, world: Map, threshold: float = REGION_THRESHOLD) -> NDArray[np.bool_]:
        """Return the cells whose probability reaches a threshold, shaped like `world.blocked`."""
        return self.cell_probabilities(world) >= require_number("threshold", threshold, most=1)

    def poses(self, world: Map, threshold: float = REGION_THRESHOLD) -> NDArray[np.float64]:
        """Return the world's x, y and yaw at the centre of each anchor whose probability reaches a threshold.

        They come in the order of `probability[probability >= threshold]`. A yaw that is not proposed is NaN.
        """
        probability, patch, row, col, headings = checked(self)
        rows, cols = np.nonzero(probability >= require_number("threshold", threshold, most=1))
        cos, sin = np.zeros((2, len(rows))) if headings is None else np.asarray(headings, float)[rows, cols].T
        yaws = np.where(np.hypot(cos, sin) > 0, np.arctan2(sin, cos), np.nan)
        centres = np.column_stack([col + (cols + 0.5) * patch, row + (rows + 0.5) * patch, yaws])
        return _checked_map(world).to_world(centres)


class Guide(Protocol):
    name: str

    def propose(self, query: Query) -> Proposal: ...


def region_of(proposal: Proposal, query: Query, use_headings: bool = True) -> Region:
    """Check a guide's answer, and make it ready for search."""
    probability, patch, row, col, headings = checked(proposal)
    return Region(query, probability, patch, row, col, headings if use_headings else None)


def checked(proposal: Proposal) -> Proposal:
    """Return a guide's answer with float32 probabilities and plain integers, or refuse it."""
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
    return Proposal(probability, patch, row, col, proposal.headings)


def _checked_map(world: Map) -> Map:
    return require_kind("world", world, Map, "such as planner.world")
