"""Where a grid lies in the world. This is the one place that converts poses between metres and cells."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Frame(NamedTuple):
    """Two maps with the same frame agree on where each cell is."""

    shape: tuple[int, int]
    resolution: float
    origin: tuple[float, float, float]

    def to_grid(self, pose: Sequence[float]) -> tuple[float, float, float]:
        """Convert one world pose to the grid frame. A pose without a yaw gets NaN for it."""
        origin_x, origin_y, origin_yaw = self.origin
        x, y = float(pose[0]) - origin_x, float(pose[1]) - origin_y
        if origin_yaw:
            cos, sin = math.cos(origin_yaw), math.sin(origin_yaw)
            x, y = cos * x + sin * y, cos * y - sin * x
        yaw = float(pose[2]) - origin_yaw if len(pose) > 2 else math.nan
        return x / self.resolution, y / self.resolution, yaw

    def to_world(self, poses: ArrayLike) -> NDArray[np.float64]:
        """Convert grid poses, shaped (..., 2) or (..., 3), to a new array. Yaws are not wrapped."""
        origin_x, origin_y, origin_yaw = self.origin
        converted = np.array(poses, dtype=np.float64)
        x, y = converted[..., 0] * self.resolution, converted[..., 1] * self.resolution
        if origin_yaw:
            cos, sin = math.cos(origin_yaw), math.sin(origin_yaw)
            x, y = cos * x - sin * y, sin * x + cos * y
            converted[..., 2:3] += origin_yaw
        converted[..., 0] = x + origin_x
        converted[..., 1] = y + origin_y
        return converted

    def window(self, rows: slice, cols: slice) -> "Frame":
        """Return the frame of a rectangle of these cells."""
        x, y = self.to_world((cols.start, rows.start)).tolist()
        return Frame(
            (rows.stop - rows.start, cols.stop - cols.start), self.resolution, (x, y, self.origin[2])
        )

    def cells_near(self, points: NDArray[np.float64], reach: float) -> tuple[slice, slice]:
        """Return the rows and columns within reach of the box round some (x, y) of the grid frame."""
        low = np.floor(points.min(axis=0) - reach).clip(0, np.subtract(self.shape[::-1], 1)).astype(int)
        high = np.ceil(points.max(axis=0) + reach).clip(low + 1, self.shape[::-1]).astype(int)
        return slice(low.item(1), high.item(1)), slice(low.item(0), high.item(0))
