"""Speed limits painted on a map, read as Nav2's speed filter reads them."""

import math
from dataclasses import KW_ONLY, dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mptplan.errors import InputError, require_choice, require_kind, require_number
from mptplan.maps.frame import Frame
from mptplan.maps.grid import OCCUPIED, Map
from mptplan.maps.raster import Polygons, Values, paint

SPEED_UNITS = ("percent", "m/s")


@dataclass(frozen=True, eq=False)
class SpeedMask:
    """Where the mask's occupancy is from 1 to 100, the speed limit is `base + multiplier * occupancy`.

    As in Nav2, the limit holds at the robot's origin. Free and unknown cells set none, and nor does a cell
    whose limit comes to 0 or less. The mask stays where it is in the world.

    Attributes:
        mask: A map file in `scale` or `raw` mode, or `Map.from_occupancy(values, ..., lethal=100)`.
        unit: "percent" of the robot's full speed, or "m/s".
        full_speed: The robot's full speed, against which the route's cost weighs limits in m/s.
    """

    mask: Map
    base: float = 100.0
    multiplier: float = -1.0
    _: KW_ONLY
    unit: str = "percent"
    full_speed: float | None = None
    # A cell's level is its place among the limits, from 0 for none to the slowest. These are each level's
    # limit in `unit`, and each of the mask's cells' level.
    limits: NDArray[np.float64] = field(init=False, repr=False)
    _levels: Values = field(init=False, repr=False)
    # The last grid that the mask was laid on, and the level of each of its cells.
    _laid: list[tuple[Frame, Values]] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        require_kind("mask", self.mask, Map, "from load_map()")
        for name, value in (("base", self.base), ("multiplier", self.multiplier)):
            if not (isinstance(value, Real) and abs(value) < 1e300):
                raise InputError(f"{name} is {value!r:.80}; give a finite number")
        if require_choice("unit", self.unit, SPEED_UNITS) == "m/s":
            require_number("full_speed", self.full_speed, positive=True)
        elif self.full_speed is not None:
            raise InputError('full_speed is for limits in m/s; leave it out, or give unit="m/s"')
        values, occupancy = np.arange(OCCUPIED + 1), _occupancy(self.mask)
        # A limit that is meant to be 0 must not become a tiny one through rounding.
        limits = (self.base + self.multiplier * values.astype(np.float64)).round(9)
        is_limit = (values > 0) & (limits > 0) & ((limits <= 100) | (self.unit != "percent"))
        negated, level_of_value = np.unique(np.where(is_limit, -limits, -math.inf), return_inverse=True)
        levels = level_of_value.astype(np.uint8)[occupancy]
        if occupancy.any() and not levels.any():
            raise InputError(
                f"with base {self.base:g} and multiplier {self.multiplier:g}, none of the speed mask's "
                "marked cells sets a limit; give those of its CostmapFilterInfo, and save it in scale mode"
            )
        vars(self).update(limits=-negated, _levels=levels, _laid=[(self.mask.frame, levels)])

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_laid": [(self.mask.frame, self._levels)]}

    @property
    def slowness(self) -> NDArray[np.float64]:
        """How many times longer a metre takes at each level than at full speed."""
        return np.maximum((self.full_speed or 100.0) / self.limits, 1.0)

    def levels_on(self, frame: Frame) -> Values:
        """Return, for each cell of a grid, the level of the slowest limit that overlaps it."""
        known, levels = self._laid[0]
        if known != frame:
            levels = np.zeros(frame.shape, np.uint8)
            paint(levels, frame, Polygons.of_cells(self._levels, self.mask.frame))
            self._laid[0] = frame, levels
        return levels


def _occupancy(mask: Map) -> Values:
    """Return the OccupancyGrid values that a map was made from, with 0 for unknown cells."""
    occupancy = (mask.blocked & ~mask.unknown) * np.uint8(OCCUPIED)
    if mask.costs is None:
        return occupancy
    cost_of_value = Map.from_occupancy([range(OCCUPIED)], 1.0, lethal=OCCUPIED).costs
    assert cost_of_value is not None
    value_of_cost = np.searchsorted(cost_of_value[0], range(256)).astype(np.uint8)
    return np.maximum(occupancy, value_of_cost[mask.costs])
