"""The map as a plain picture, which is what the paper's network and the learned baselines are shown."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

# The paper's position table ends here, so a longer map is shrunk by a whole factor.
LONGEST_PICTURE_SIDE = 800
THUMBNAIL_SIDE = 96


class Picture(NamedTuple):
    free: NDArray[np.uint8]  # [row, col]: each pixel's free share, out of 255. Padding is blocked.
    scale: float  # Cells along a pixel's side.

    def as_input(self) -> NDArray[np.float32]:
        return np.divide(self.free[None, None], 255, dtype=np.float32)


def full_picture(blocked: NDArray[np.bool_], multiple: int) -> Picture:
    """Return the map cell for cell if it is small enough, padded until `multiple` divides its sides."""
    scale = math.ceil(max(blocked.shape) / LONGEST_PICTURE_SIDE)
    rows, cols = (multiple * math.ceil(side / (scale * multiple)) for side in blocked.shape)
    return Picture(_resized(blocked, (scale * rows, scale * cols), (rows, cols)), scale)


def thumbnail(blocked: NDArray[np.bool_]) -> Picture:
    """Return the map padded to a square, at one size for all maps."""
    side = max(blocked.shape)
    return Picture(_resized(blocked, (side, side), (THUMBNAIL_SIDE, THUMBNAIL_SIDE)), side / THUMBNAIL_SIDE)


def _resized(
    blocked: NDArray[np.bool_], cells: tuple[int, int], pixels: tuple[int, int]
) -> NDArray[np.uint8]:
    free = np.zeros(cells, np.uint8)
    free[: blocked.shape[0], : blocked.shape[1]] = ~blocked * np.uint8(255)
    return np.array(Image.fromarray(free).resize(pixels[::-1], Image.Resampling.BOX))
