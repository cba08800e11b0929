"""Turning a map image into occupancy values, as Nav2's map server does."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from mptplan.errors import InputError
from mptplan.maps.grid import FREE, OCCUPIED, SIZE_LIMITS, UNKNOWN, require_size

MODES = ("trinary", "scale", "raw")

_FORMATS = ("PNG", "PPM", "BMP", "JPEG", "GIF", "TIFF")
_UNEXPLORED_SHADE = 205


@dataclass(frozen=True)
class Shading:
    """How shades of grey stand for occupancy. The defaults are those that ROS's map savers write."""

    mode: str = "trinary"
    negate: bool = False
    occupied_thresh: float = 0.65
    free_thresh: float = 0.196

    def table(self) -> NDArray[np.int8]:
        """Return the occupancy of each of the 256 shades."""
        shades = np.arange(256)
        if self.mode == "raw":
            return np.where(shades <= OCCUPIED, shades, UNKNOWN).astype(np.int8)
        # Nav2 works in float32, which decides the shades that lie on a threshold.
        brightness = shades.astype(np.float32) / np.float32(255)
        probability = brightness if self.negate else 1 - brightness
        occupied = probability >= np.float32(self.occupied_thresh)
        free = probability <= np.float32(self.free_thresh)
        if self.mode == "trinary" and not self.negate:
            # Map savers write this shade for unexplored space, often with a threshold that frees it.
            free[_UNEXPLORED_SHADE] = False
        table = np.select([free, occupied], [FREE, OCCUPIED], UNKNOWN).astype(np.int8)
        if self.mode == "scale":
            between = ~(free | occupied)
            share = (probability[between] - self.free_thresh) / (self.occupied_thresh - self.free_thresh)
            table[between] = np.floor(OCCUPIED * share + 0.5)
        return table


def read_occupancy(path: Path, shading: Shading) -> NDArray[np.int8]:
    """Return an image's occupancy values, with the image's bottom row as row 0."""
    shades, opacity = _decode(path)
    shades = shades.point(shading.table().view(np.uint8).tolist())
    occupancy = np.asarray(shades).view(np.int8)
    if opacity is not None and shading.mode != "raw":
        occupancy = np.where(np.asarray(opacity) < 255, np.int8(UNKNOWN), occupancy)
    return occupancy[::-1]


def _decode(path: Path) -> tuple[Image.Image, Image.Image | None]:
    """Return an image's 8-bit shades, and its opacity if it has any."""
    try:
        # Pillow warns of sizes that are within our own limits.
        with (
            warnings.catch_warnings(action="ignore"),
            path.open("rb") as file,
            Image.open(file, formats=_FORMATS) as image,
        ):
            require_size(str(path), image.height, image.width)
            if image.mode == "F" or (image.mode == "I" and image.format == "TIFF"):
                raise InputError(f"{path} has 32-bit or signed pixels; save it with 8 or 16 unsigned bits")
            return _split_channels(image)
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} is too large; crop or coarsen it to at most {SIZE_LIMITS}") from error
    except UnidentifiedImageError as error:
        raise InputError(
            f"{path} is not a readable image; give a PGM, PNG, BMP, JPEG, GIF or TIFF file"
        ) from error
    except (OSError, SyntaxError, TypeError, ValueError) as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"cannot read {path}: {error.strerror}; check the path") from error
        raise InputError(f"{path} is damaged or cut short ({error}); save or copy it again") from error


def _split_channels(image: Image.Image) -> tuple[Image.Image, Image.Image | None]:
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit shades at 255, which would turn grey into white.
        levels = np.asarray(image)
        shades = Image.fromarray((levels >> 8).astype(np.uint8))
        if "transparency" not in image.info:
            return shades, None
        return shades, Image.fromarray((levels != image.info["transparency"]) * np.uint8(255))
    if not image.has_transparency_data:
        return image.convert("L"), None
    if image.mode not in ("LA", "RGBA"):
        image = image.convert("RGBA")
    return image.convert("L"), image.getchannel("A")
