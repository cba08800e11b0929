"""What a user would rather avoid, and the price that this puts on each cell."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from mptplan.errors import InputError, require_number
from mptplan.maps import Map
from mptplan.maps.grid import GRADED_COST, checked_flags
from mptplan.space.collision.clearance import UNITS_PER_CELL, Clearance
from mptplan.space.cost_field import PRICE_UNITS, Prices

MAX_WEIGHT = 80.0
Window = tuple[slice, slice]


@dataclass(frozen=True, eq=False)
class Costs:
    """A metre driven costs 1, plus each weight times how far its cause applies, from 0 to 1.

    Attributes:
        clearance: Metres to keep between the robot and obstacles, where there is room.
        clearance_weight: Applies in full at contact, and fades with the square to nothing at `clearance`.
        costmap_weight: Applies in proportion to the map's graded costs, in full at 252.
        unknown_weight: Applies in unknown cells, if the planner may enter them.
        keep_out: Cells, shaped like the map, that block the robot as obstacles do.
    """

    clearance: float = 0.0
    clearance_weight: float = 3.0
    costmap_weight: float = 2.0
    unknown_weight: float = 0.0
    keep_out: NDArray[np.bool_] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        require_number("clearance", self.clearance)
        for name in ("clearance_weight", "costmap_weight", "unknown_weight"):
            require_number(name, getattr(self, name), most=MAX_WEIGHT)
        if self.keep_out is not None:
            vars(self)["keep_out"] = checked_flags("keep_out", self.keep_out)

    def blocked_cells(self, world: Map, allow_unknown: bool) -> NDArray[np.bool_]:
        blocked = world.blocked & ~world.unknown if allow_unknown else world.blocked
        if self.keep_out is None:
            return blocked
        if self.keep_out.shape != world.shape:
            raise InputError(f"keep_out has shape {self.keep_out.shape}; give that of the map, {world.shape}")
        return blocked | self.keep_out

    def apply_to(self, world: Map, allow_unknown: bool) -> bool:
        """Whether any cell of a map can have a price."""
        graded = self.costmap_weight and world.costs is not None
        return bool(self.clearance * self.clearance_weight or graded or self.unknown_weight * allow_unknown)

    def prices(self, world: Map, window: Window, clearance: Clearance, radius: float) -> Prices:
        """Price a window of a map, given its clearance and the robot's inner radius in cells."""
        prices = np.zeros(clearance.shape, np.uint16)
        if self.clearance:
            room = (np.arange(clearance.max() + 1) / UNITS_PER_CELL - radius) * world.resolution
            prices += _units(self.clearance_weight * (1 - room / self.clearance).clip(0, 1) ** 2)[clearance]
        if world.costs is not None:
            prices += _units(self.costmap_weight * np.arange(256) / GRADED_COST)[world.costs[window]]
        if self.unknown_weight:
            prices += world.unknown[window] * _units(np.array(self.unknown_weight))
        return prices


def _units(weights: NDArray[np.floating]) -> Prices:
    return np.rint(weights * PRICE_UNITS).astype(np.uint16)
