"""A costmap as the messages so far describe it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mptplan import InputError, Map
from mptplan.maps.grid import LETHAL_COST, OCCUPIED, UNKNOWN_COST
from mptplan.ros.reading import Message, Pose, planar, seconds


@dataclass(frozen=True, eq=False)
class Costmap:
    # Unsigned for Nav2's costs, and signed for an OccupancyGrid's values.
    cells: NDArray[np.uint8 | np.int8]
    resolution: float
    origin: Pose
    frame_id: str
    # The stamp of the newest message, and that of the last one that held every cell.
    stamp: float
    full_stamp: float
    # The value from which the cells of an OccupancyGrid block.
    lethal: int = OCCUPIED

    @classmethod
    def from_costmap(cls, message: Message) -> Self:
        """Read a nav2_msgs/Costmap."""
        info = message.metadata
        return cls._from_cells(_cells(message.data, np.uint8, info.size_y, info.size_x), message.header, info)

    @classmethod
    def from_occupancy(cls, message: Message, lethal: int) -> Self:
        """Read a nav_msgs/OccupancyGrid, without its origin's yaw.

        AMCL ignores that yaw, so the robot's pose in TF is a pose on the map as it lies unturned.
        """
        info = message.info
        cells = _cells(message.data, np.int8, info.height, info.width)
        costmap = cls._from_cells(cells, message.header, info)
        return replace(costmap, origin=(*costmap.origin[:2], 0.0), lethal=lethal)

    @classmethod
    def _from_cells(cls, cells: NDArray[np.uint8 | np.int8], header: Message, info: Message) -> Self:
        if not header.frame_id:
            raise InputError("it names no frame; set header.frame_id")
        origin, stamp = (
            planar("its origin", info.origin.position, info.origin.orientation),
            seconds(header.stamp),
        )
        # The message's float32 turns 0.05 into 0.0500000007. Its shortest decimal is what was meant.
        return cls(cells, float(str(np.float32(info.resolution))), origin, header.frame_id, stamp, stamp)

    def patched(self, update: Message) -> Self:
        """Return this costmap with a nav2_msgs/CostmapUpdate applied."""
        patch = _cells(update.data, np.uint8, update.size_y, update.size_x)
        window = np.s_[update.y : update.y + update.size_y, update.x : update.x + update.size_x]
        if self.cells[window].shape != patch.shape or update.header.frame_id != self.frame_id:
            rows, cols = self.cells.shape
            raise InputError(
                f"an update of {update.size_x} x {update.size_y} cells at ({update.x}, {update.y}) in frame "
                f"{update.header.frame_id!r} does not fit its {cols} x {rows} cells "
                f"in frame {self.frame_id!r}"
            )
        cells = self.cells.copy()
        cells[window] = patch
        return replace(self, cells=cells, stamp=seconds(update.header.stamp))

    def is_all_unknown(self) -> bool:
        return bool(self.cells.size and self.cells.min() == UNKNOWN_COST)

    @cached_property
    def world(self) -> Map:
        if self.cells.dtype == np.uint8:
            return Map.from_costmap(self.cells, self.resolution, self.origin)
        return Map.from_occupancy(self.cells, self.resolution, self.origin, self.lethal)

    def costs_under(self, poses: NDArray[np.float64]) -> NDArray[np.uint8]:
        """Return the Nav2 cost, from 0 to 255, of the cell under each pose, or of the nearest cell."""
        indices = np.array([self.world.to_grid(pose)[1::-1] for pose in poses.tolist()])
        world, under = self.world, tuple(indices.clip(0, np.array(self.cells.shape) - 1).astype(int).T)
        graded = 0 if world.costs is None else world.costs[under]
        costs = np.where(world.blocked[under], LETHAL_COST, graded)
        return np.where(world.unknown[under], UNKNOWN_COST, costs).astype(np.uint8)


def _cells(data: Message, kind: type, rows: int, cols: int) -> NDArray[np.uint8 | np.int8]:
    if len(data) != rows * cols:
        raise InputError(f"a message holds {len(data)} values for {cols} x {rows} cells")
    return np.frombuffer(data, kind).reshape(rows, cols)
