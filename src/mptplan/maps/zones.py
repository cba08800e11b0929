"""Keep-out zones: masks and polygons that stay where they are in the world, whatever map they are laid on."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mptplan.errors import InputError
from mptplan.maps.frame import Frame
from mptplan.maps.grid import LETHAL_COST, Map, checked_flags
from mptplan.maps.raster import Polygons, Values, paint

ZoneSource = Map | ArrayLike
KeepOut = ZoneSource | Sequence[ZoneSource] | Mapping[str, ZoneSource]

MOST_ZONE_CORNERS, FARTHEST_CORNER = 100_000, 1e12
ZONE_FORMS = (
    "give a Map, a polygon of three or more finite [x, y] corners in metres, a bool array shaped like the "
    "map, or a list of these"
)


@dataclass(frozen=True, eq=False)
class Zone:
    # How a message names it.
    name: str
    # A mask in its own frame, a polygon's corners in metres, or flags that have yet to be placed on a map.
    area: Map | NDArray[Any]

    def __reduce__(self) -> tuple[Any, ...]:
        return Zone, (self.name, self.area)

    def placed_on(self, world: Map) -> "Zone":
        if isinstance(self.area, Map) or self.area.dtype != np.bool_:
            return self
        if self.area.shape != world.shape:
            raise InputError(
                f"keep_out has shape {self.area.shape}; give that of the map, {world.shape}, "
                "or a Map in its own frame"
            )
        return Zone(self.name, Map.from_array(self.area, world.resolution, world.origin))

    def paint_on(self, costs: Values, frame: Frame) -> None:
        """Raise each cell that the zone overlaps to the zone's Nav2 cost."""
        if isinstance(self.area, Map) and self.area.frame == frame:
            np.maximum(costs, _mask_costs(self.area), out=costs)
        else:
            paint(costs, frame, self._polygons)

    @cached_property
    def _polygons(self) -> Polygons:
        if isinstance(self.area, Map):
            return Polygons.of_cells(_mask_costs(self.area), self.area.frame)
        return Polygons.of_outlines([self.area], LETHAL_COST)


def read_zones(keep_out: KeepOut | None) -> tuple[Zone, ...]:
    if keep_out is None:
        return ()
    if isinstance(keep_out, Mapping):
        return tuple(
            Zone(f"the keep-out zone {name}", area)
            for name, source in keep_out.items()
            for area in _areas(source)
        )
    areas = list(_areas(keep_out))
    if len(areas) == 1:
        return (Zone("the keep-out zone", areas[0]),)
    return tuple(
        Zone(f"keep-out zone {number} of {len(areas)}", area) for number, area in enumerate(areas, 1)
    )


def zone_costs(zones: Sequence[Zone], frame: Frame) -> Values:
    """Return each cell's highest Nav2 cost among the zones. Lethal cells block, and the others only cost."""
    costs = np.zeros(frame.shape, np.uint8)
    for zone in zones:
        zone.paint_on(costs, frame)
    return costs


def _mask_costs(mask: Map) -> Values:
    """As in Nav2's keep-out filter, a mask's unknown cells change nothing."""
    lethal = (mask.blocked & ~mask.unknown) * np.uint8(LETHAL_COST)
    return lethal if mask.costs is None else np.maximum(lethal, mask.costs)


def _areas(source: Any, may_be_list: bool = True) -> Iterator[Map | NDArray[Any]]:
    if isinstance(source, Map):
        yield source
        return
    try:
        source = ast.literal_eval(source.strip()) if isinstance(source, str) else source
        numbers = np.asarray(source)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        numbers = np.empty(0, object)
    if numbers.ndim == 2 and numbers.dtype.kind in "biuf":
        yield (
            _polygon(numbers)
            if numbers.shape[1] == 2 and numbers.dtype != np.bool_
            else checked_flags("keep_out", numbers)
        )
    elif may_be_list and (isinstance(source, (list, tuple)) or numbers.ndim == 3):
        for item in source:
            yield from _areas(item, may_be_list=False)
    else:
        raise InputError(f"keep_out holds {source!r:.80}; {ZONE_FORMS}")


def _polygon(corners: NDArray[Any]) -> NDArray[np.float64]:
    if len(corners) > MOST_ZONE_CORNERS:
        raise InputError(
            f"a keep-out polygon has {len(corners):,} corners; give at most {MOST_ZONE_CORNERS:,}"
        )
    if (
        len(corners) < 3
        or not (np.abs(corners) < FARTHEST_CORNER).all()
        or np.linalg.matrix_rank(corners - corners[0]) < 2
    ):
        raise InputError(
            f"keep_out holds {corners.tolist()!r:.80}, which is no polygon with an area; {ZONE_FORMS}"
        )
    return corners.astype(np.float64)
