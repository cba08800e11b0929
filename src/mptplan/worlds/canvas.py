"""A drawing surface that rotates and bends what is drawn on it, so that generators draw along the axes."""

import cmath
import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from mptplan.errors import require_count
from mptplan.maps.grid import require_size
from mptplan.worlds.layout import Box
from mptplan.worlds.scalar_random import ScalarRandom

Cells = NDArray[np.bool_]
Shape = tuple[int, int]

FREE_PIXEL = 0
BLOCKED = 1

_SMALLEST_SIDE = 32
_WIDEST_MARGIN = 0.45


def checked_shape(shape: Shape) -> Shape:
    rows, cols = (require_count("a world's side", side, least=_SMALLEST_SIDE) for side in shape)
    require_size("the world", rows, cols)
    return rows, cols


class Canvas:
    """Points are complex numbers in cells, measured from the middle of the map.

    Attributes:
        bounds: Where to draw.
        thinnest_wall: The least thickness at which a wall has no holes.
    """

    def __init__(self, shape: Shape, background: int, angle: float = 0.0, bend: complex = 0j) -> None:
        rows, cols = checked_shape(shape)
        self.image = Image.new("L", (cols, rows), background)
        self.bounds = Box.around(0j, cols, rows)
        self.thinnest_wall = 2.5 if angle or bend else 1.05
        self._draw = ImageDraw.Draw(self.image)
        self._middle = complex(cols, rows) / 2
        self._turn = cmath.rect(1.0, angle)
        self._bend = bend

    @classmethod
    def outdoors(cls, random: ScalarRandom, shape: Shape, background: int, *, turned: float) -> "Canvas":
        """Make a canvas whose bounds cover the map, turned with probability `turned`."""
        rows, cols = checked_shape(shape)
        angle = random.uniform_or_zero(turned, -1, 1) * _largest_turn(rows, cols, 3.0)
        canvas = cls(shape, background, angle, _random_bend(random, rows, cols, 0.12) if angle else 0j)
        canvas.bounds = Box.around(0j, *_turned_extent(cols, rows, angle))
        return canvas

    @classmethod
    def indoors(cls, random: ScalarRandom, shape: Shape, *, turned: float) -> "Canvas":
        """Make a blocked canvas whose bounds lie within the map, turned with probability `turned`."""
        rows, cols = checked_shape(shape)
        # Many real maps are rotated only a little.
        angle = random.uniform_or_zero(turned, -1, 1) * _largest_turn(
            rows, cols, random.choice((0.1, 1.0, 1.0))
        )
        bend = _random_bend(random, rows, cols, 0.2) if angle else 0j
        canvas = cls(shape, BLOCKED, angle, bend)
        width, height = (
            side * (1 - random.uniform_or_zero(0.15, 0, _WIDEST_MARGIN)) for side in (cols, rows)
        )
        turned_width, turned_height = _turned_extent(width, height, angle)
        bulge = abs(bend) * (width**2 + height**2) / 4
        scale = min(1.0, cols / (turned_width + bulge), rows / (turned_height + bulge))
        canvas.bounds = Box.around(0j, width * scale, height * scale)
        return canvas

    def random_pitch(self, random: ScalarRandom, fewest: float, most: float, *, least: float) -> float:
        """Return a random size, of `least` cells or more, that fits `fewest` to `most` times across."""
        span = math.sqrt(self.bounds.area)
        most = min(most, span / least)
        pitch = span / random.log_uniform(min(fewest, most), most)
        return max(least, min(pitch, self.bounds.short_side / 2))

    def shows(self, point: complex, margin: float) -> bool:
        """Whether a point falls on the map, or within `margin` of it."""
        x, y = self._place(point)
        return -margin <= x < self.image.width + margin and -margin <= y < self.image.height + margin

    def is_free(self, point: complex) -> bool:
        return self.shows(point, 0) and self.image.getpixel(self._place(point)) == FREE_PIXEL

    def polygon(self, corners: Sequence[complex], fill: int) -> None:
        if self._bend:
            corners = self._with_short_edges([*corners, corners[0]])
        self._draw.polygon([self._place(corner) for corner in corners], fill)

    def box(self, box: Box, fill: int) -> None:
        # Pillow fills the cells under the outline too, which would add a cell to each dimension.
        left, bottom, right, top = box
        right, top = max(left, right - 1), max(bottom, top - 1)
        if self._turn == 1 and not self._bend:
            x, y = self._middle.real, self._middle.imag
            self._draw.rectangle((left + x, bottom + y, right + x, top + y), fill)
        else:
            self.polygon(
                (complex(left, bottom), complex(right, bottom), complex(right, top), complex(left, top)), fill
            )

    def rectangle(self, centre: complex, length: float, width: float, direction: complex, fill: int) -> None:
        along, across = direction * length / 2, direction * 1j * width / 2
        ahead, behind = centre + along, centre - along
        self.polygon((ahead + across, ahead - across, behind - across, behind + across), fill)

    def disc(self, centre: complex, radius: float, fill: int) -> None:
        x, y = self._place(centre)
        self._draw.ellipse((x - radius, y - radius, x + radius, y + radius), fill)

    def blob(
        self, random: ScalarRandom, centre: complex, radius: float, fill: int, *, corners: int = 9
    ) -> None:
        """Draw an irregular, stretched polygon."""
        direction, squash = random.direction(), random.uniform(0.55, 1.0)
        reach, roughness = 1.0, 0.9 / math.sqrt(corners)
        outline = []
        for corner in range(corners):
            reach += 0.3 * (1 - reach) + random.uniform(-roughness, roughness)
            spoke = cmath.rect(radius * reach, math.tau * corner / corners)
            outline.append(centre + direction * complex(spoke.real, spoke.imag * squash))
        self.polygon(outline, fill)

    def stroke(self, points: Sequence[complex], width: float, fill: int) -> None:
        """Draw a line with round joints and ends."""
        if self._bend:
            points = self._with_short_edges(points)
        self._draw.line([self._place(point) for point in points], fill, max(1, round(width)))
        if width > 3:
            for point in points:
                self.disc(point, width / 2 - 0.5, fill)

    def cells(self) -> Cells:
        return np.array(self.image).view(np.bool_)

    def _place(self, point: complex) -> tuple[int, int]:
        # The bend is conformal, so corners stay square and doors stay open.
        placed = self._middle + self._turn * point * (1 + self._bend * point)
        return math.floor(placed.real), math.floor(placed.imag)

    def _with_short_edges(self, points: Sequence[complex]) -> list[complex]:
        """Add points until each bent edge deviates at most half a cell from its chord."""
        longest = math.sqrt(2 / abs(self._bend))
        result = [points[0]]
        for start, end in pairwise(points):
            if (pieces := math.ceil(abs(end - start) / longest)) > 1:
                result += [start + (end - start) * piece / pieces for piece in range(1, pieces)]
            result.append(end)
        return result


def _largest_turn(rows: int, cols: int, freedom: float) -> float:
    """Rotate a long, thin map less. Otherwise most of the drawing would fall outside it, or shrink."""
    return math.pi / 4 * min(1.0, freedom * min(rows, cols) / max(rows, cols))


def _random_bend(random: ScalarRandom, rows: int, cols: int, strongest: float) -> complex:
    squareness = min(rows, cols) / max(rows, cols)
    return (
        random.direction()
        * random.uniform_or_zero(0.35, 0, strongest)
        * squareness
        / (math.hypot(rows, cols) / 2)
    )


def _turned_extent(width: float, height: float, angle: float) -> tuple[float, float]:
    cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
    return width * cos + height * sin, width * sin + height * cos
