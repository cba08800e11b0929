"""Warehouses."""

import numpy as np

from mptplan.worlds.canvas import BLOCKED, FREE, Canvas, Cells, Shape
from mptplan.worlds.dice import Dice
from mptplan.worlds.layout import Box, subdivide
from mptplan.worlds.wear import add_clutter, finish

_NARROWEST_AISLE = 13


def warehouse(rng: np.random.Generator, shape: Shape) -> Cells:
    """A hall divided into zones of racks, pallets, pillars, walled bays and open floor."""
    dice = Dice(rng)
    canvas = Canvas.indoors(dice, shape, turned=0.4)
    hall = canvas.bounds.inset(2)
    canvas.box(hall, FREE)
    pitch = canvas.random_pitch(dice, 6, 25, least=_NARROWEST_AISLE + 9)
    aisle = max(_NARROWEST_AISLE, pitch * dice.uniform(0.35, 0.85))
    floor = hall.inset(aisle * dice.choice((0.5, 0.5, 0.7, 1.5)))
    if dice.chance(0.35):
        # The racks on one side reach the wall, which makes their aisles dead ends.
        floor = floor._replace(
            **dice.choice(({"left": hall.left - aisle / 2}, {"top": hall.top + aisle / 2}))
        )
    zones = list(subdivide(dice, floor, max(3 * pitch, hall.short_side * dice.log_uniform(0.22, 0.8))))
    dice.shuffle(zones)
    for index, zone in enumerate(zones):
        (fill,) = dice.choices((_racks, _pallets, _pillars, _bay, _loose_goods), (7, 3, 2, 2, 4))
        if zone.short_side > aisle + 4:
            (fill if index else _racks)(dice, canvas, zone.inset(aisle / 2), pitch, aisle)
    add_clutter(dice, canvas, hall, hall.area / pitch**2 * dice.sometimes(0.6, 0.02, 0.3), aisle * 0.55)
    return finish(rng, dice, canvas, pitch, scanned=0.55)


def _racks(dice: Dice, canvas: Canvas, zone: Box, pitch: float, aisle: float) -> None:
    length = pitch * dice.log_uniform(2, 14)
    spacing = (pitch, length) if dice.chance(0.5) else (length, pitch)
    _draw_array(dice, canvas, zone, spacing, aisle, missing=dice.sometimes(0.4, 0.0, 0.2))


def _pallets(dice: Dice, canvas: Canvas, zone: Box, pitch: float, aisle: float) -> None:
    spacing = pitch * dice.uniform(1.0, 1.6), pitch * dice.uniform(1.0, 1.6)
    _draw_array(dice, canvas, zone, spacing, aisle * dice.uniform(0.5, 1.0), missing=dice.uniform(0.0, 0.45))


def _pillars(dice: Dice, canvas: Canvas, zone: Box, pitch: float, aisle: float) -> None:
    """Pillars, or racks of which a laser sees only the legs."""
    radius = aisle * dice.uniform(0.02, 0.2)
    for tile in zone.tiles(*zone.count_tiles(pitch * dice.uniform(0.9, 2.0))).values():
        canvas.disc(tile.centre, radius, BLOCKED)


def _bay(dice: Dice, canvas: Canvas, zone: Box, pitch: float, aisle: float) -> None:
    """An enclosure with gates, or a solid one."""
    canvas.box(zone, BLOCKED)
    wall = max(canvas.thinnest_wall, pitch * dice.uniform(0.03, 0.2))
    if dice.chance(0.25) or zone.short_side < 2 * (aisle + wall):
        return
    canvas.box(zone.inset(wall), FREE)
    _loose_goods(dice, canvas, zone.inset(aisle), pitch, aisle)
    for _ in range(dice.randint(2, 3)):
        along, side = dice.uniform(0.25, 0.75), dice.randint(0, 1)
        gate = zone.at(along, side) if dice.chance(0.5) else zone.at(side, along)
        canvas.box(Box.around(gate, aisle + 2 * wall, aisle + 2 * wall), FREE)


def _loose_goods(dice: Dice, canvas: Canvas, zone: Box, pitch: float, aisle: float) -> None:
    add_clutter(dice, canvas, zone, zone.area / pitch**2 * dice.uniform(0.0, 0.6), aisle * 1.3)


def _draw_array(
    dice: Dice, canvas: Canvas, zone: Box, spacing: tuple[float, float], gap: float, *, missing: float
) -> None:
    """Fill a zone to its edges with equal boxes that are `gap` apart."""
    padded = zone.inset(-gap / 2)
    cols, rows = max(1, int(padded.width / spacing[0])), max(1, int(padded.height / spacing[1]))
    for tile in padded.tiles(cols, rows).values():
        if not dice.chance(missing):
            canvas.box(tile.inset(gap / 2), BLOCKED)
