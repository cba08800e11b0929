"""Warehouses."""

import numpy as np

from mptplan.worlds.canvas import BLOCKED, FREE_PIXEL, Canvas, Cells, Shape
from mptplan.worlds.clutter import add_clutter
from mptplan.worlds.layout import Box, subdivide
from mptplan.worlds.scalar_random import ScalarRandom
from mptplan.worlds.sensor_noise import cells_with_noise

_NARROWEST_AISLE = 13


def warehouse(rng: np.random.Generator, shape: Shape) -> Cells:
    """A hall divided into zones of racks, pallets, pillars, walled bays and open floor."""
    random = ScalarRandom(rng)
    canvas = Canvas.indoors(random, shape, turned=0.4)
    hall = canvas.bounds.inset(2)
    canvas.box(hall, FREE_PIXEL)
    pitch = canvas.random_pitch(random, 6, 25, least=_NARROWEST_AISLE + 9)
    aisle = max(_NARROWEST_AISLE, pitch * random.uniform(0.35, 0.85))
    floor = hall.inset(aisle * random.choice((0.5, 0.5, 0.7, 1.5)))
    if random.chance(0.35):
        # The racks on one side reach the wall, which makes their aisles dead ends.
        floor = floor._replace(
            **random.choice(({"left": hall.left - aisle / 2}, {"top": hall.top + aisle / 2}))
        )
    zones = list(subdivide(random, floor, max(3 * pitch, hall.short_side * random.log_uniform(0.22, 0.8))))
    random.shuffle(zones)
    for index, zone in enumerate(zones):
        (fill,) = random.choices((_racks, _pallets, _pillars, _bay, _loose_goods), (7, 3, 2, 2, 4))
        if zone.short_side > aisle + 4:
            (fill if index else _racks)(random, canvas, zone.inset(aisle / 2), pitch, aisle)
    add_clutter(
        random, canvas, hall, hall.area / pitch**2 * random.uniform_or_zero(0.6, 0.02, 0.3), aisle * 0.55
    )
    return cells_with_noise(rng, random, canvas, pitch, scanned=0.55)


def _racks(random: ScalarRandom, canvas: Canvas, zone: Box, pitch: float, aisle: float) -> None:
    length = pitch * random.log_uniform(2, 14)
    spacing = (pitch, length) if random.chance(0.5) else (length, pitch)
    _draw_array(random, canvas, zone, spacing, aisle, missing=random.uniform_or_zero(0.4, 0.0, 0.2))


def _pallets(random: ScalarRandom, canvas: Canvas, zone: Box, pitch: float, aisle: float) -> None:
    spacing = pitch * random.uniform(1.0, 1.6), pitch * random.uniform(1.0, 1.6)
    _draw_array(
        random, canvas, zone, spacing, aisle * random.uniform(0.5, 1.0), missing=random.uniform(0.0, 0.45)
    )


def _pillars(random: ScalarRandom, canvas: Canvas, zone: Box, pitch: float, aisle: float) -> None:
    """Pillars, or racks of which a laser sees only the legs."""
    radius = aisle * random.uniform(0.02, 0.2)
    for tile in zone.tiles(*zone.count_tiles(pitch * random.uniform(0.9, 2.0))).values():
        canvas.disc(tile.centre, radius, BLOCKED)


def _bay(random: ScalarRandom, canvas: Canvas, zone: Box, pitch: float, aisle: float) -> None:
    """An enclosure with gates, or a solid one."""
    canvas.box(zone, BLOCKED)
    wall = max(canvas.thinnest_wall, pitch * random.uniform(0.03, 0.2))
    if random.chance(0.25) or zone.short_side < 2 * (aisle + wall):
        return
    canvas.box(zone.inset(wall), FREE_PIXEL)
    _loose_goods(random, canvas, zone.inset(aisle), pitch, aisle)
    for _ in range(random.randint(2, 3)):
        along, side = random.uniform(0.25, 0.75), random.randint(0, 1)
        gate = zone.at(along, side) if random.chance(0.5) else zone.at(side, along)
        canvas.box(Box.around(gate, aisle + 2 * wall, aisle + 2 * wall), FREE_PIXEL)


def _loose_goods(random: ScalarRandom, canvas: Canvas, zone: Box, pitch: float, aisle: float) -> None:
    add_clutter(random, canvas, zone, zone.area / pitch**2 * random.uniform(0.0, 0.6), aisle * 1.3)


def _draw_array(
    random: ScalarRandom,
    canvas: Canvas,
    zone: Box,
    spacing: tuple[float, float],
    gap: float,
    *,
    missing: float,
) -> None:
    """Fill a zone to its edges with equal boxes that are `gap` apart."""
    padded = zone.inset(-gap / 2)
    cols, rows = max(1, int(padded.width / spacing[0])), max(1, int(padded.height / spacing[1]))
    for tile in padded.tiles(cols, rows).values():
        if not random.chance(missing):
            canvas.box(tile.inset(gap / 2), BLOCKED)
