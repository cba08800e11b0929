"""Buildings: offices, homes, grids of rooms, and basements."""

import numpy as np

from mptplan.worlds.canvas import BLOCKED, FREE, Canvas, Cells, Shape
from mptplan.worlds.dice import Dice
from mptplan.worlds.floor import Joinery, draw_floor
from mptplan.worlds.layout import Box, subdivide
from mptplan.worlds.wear import add_clutter, finish

_SMALLEST_ROOM = 30
_NARROWEST_CORRIDOR = 14
_NARROWEST_DOOR = 6
_USUAL_DOOR = 12


def rooms(rng: np.random.Generator, shape: Shape) -> Cells:
    """A floor of a building, with a blocked outside."""
    dice = Dice(rng)
    (style,) = dice.choices((_office, _basement, _open_rooms, _grid_of_rooms), (11, 3, 4, 2))
    return style(rng, dice, shape)


def _office(rng: np.random.Generator, dice: Dice, shape: Shape) -> Cells:
    """Rooms along corridors."""
    canvas = Canvas.indoors(dice, shape, turned=0.55)
    pitch = canvas.random_pitch(dice, 5, 18, least=_SMALLEST_ROOM)
    joinery = _random_joinery(dice, canvas, pitch)
    corridors, blocks = _lay_corridors(dice, canvas.bounds, pitch, joinery.wall)
    voids = _random_voids(dice, canvas.bounds)
    unseen = dice.sometimes(0.6, 0.05, 0.45)
    offices = [
        room
        for block in blocks
        for room in subdivide(dice, block, pitch * (2.5 if dice.chance(0.12) else 1.0))
        if not dice.chance(unseen)
    ]
    # Corridors in short pieces can end at the outline.
    pieces = [
        piece for corridor in corridors for piece in corridor.tiles(*corridor.count_tiles(3 * pitch)).values()
    ]
    offices = _outside(voids, offices) or blocks
    doorways = draw_floor(dice, canvas, _outside(voids, pieces), offices, joinery)
    _furnish(dice, canvas, offices, doorways, joinery)
    return finish(rng, dice, canvas, pitch, scanned=0.7)


def _basement(rng: np.random.Generator, dice: Dice, shape: Shape) -> Cells:
    """Long corridors with few rooms, some of them cutting across at an angle."""
    canvas = Canvas.indoors(dice, shape, turned=0.55)
    pitch = canvas.random_pitch(dice, 8, 20, least=_SMALLEST_ROOM)
    joinery = _random_joinery(dice, canvas, pitch)._replace(open_plan=dice.random())
    corridors, blocks = _lay_corridors(
        dice,
        canvas.bounds,
        pitch,
        joinery.wall,
        rooms_deep=min(dice.uniform(3, 7), canvas.bounds.short_side / pitch / 2.5),
    )
    seen = dice.uniform(0.0, 0.3)
    stores = [room for block in blocks for room in subdivide(dice, block, pitch) if dice.chance(seen)]
    draw_floor(dice, canvas, corridors, stores if corridors else blocks, joinery)
    for _ in range(dice.randint(0, 3) if corridors else 0):
        first, second = dice.choices(corridors, k=2)
        ends = first.random_point(dice), second.random_point(dice)
        canvas.stroke(ends, first.short_side * dice.uniform(0.6, 1.0), FREE)
    add_clutter(dice, canvas, canvas.bounds, dice.sometimes(0.6, 10, 120), pitch * 0.15)
    return finish(rng, dice, canvas, pitch, scanned=0.85)


def _open_rooms(rng: np.random.Generator, dice: Dice, shape: Shape) -> Cells:
    """Rooms that open on one another, as in a home, a shop or a laboratory."""
    canvas = Canvas.indoors(dice, shape, turned=0.55)
    pitch = canvas.random_pitch(dice, 2.5, 9, least=_SMALLEST_ROOM)
    joinery = _random_joinery(dice, canvas, pitch)._replace(open_plan=dice.uniform(0.0, 0.6))
    spaces = list(subdivide(dice, canvas.bounds, pitch))
    spaces = _outside(_random_voids(dice, canvas.bounds), spaces) or spaces
    doorways = draw_floor(dice, canvas, [], spaces, joinery)
    _furnish(dice, canvas, spaces, doorways, joinery)
    return finish(rng, dice, canvas, pitch * 0.7, scanned=0.7)


def _grid_of_rooms(rng: np.random.Generator, dice: Dice, shape: Shape) -> Cells:
    canvas = Canvas.indoors(dice, shape, turned=0.15)
    pitch = canvas.random_pitch(dice, 4, 20, least=20)
    joinery = _random_joinery(dice, canvas, pitch)._replace(spare_doors=dice.uniform(0.1, 0.9), open_plan=0.0)
    tiles = canvas.bounds.tiles(*canvas.bounds.count_tiles(pitch))
    draw_floor(dice, canvas, [], list(tiles.values()), joinery)
    return finish(rng, dice, canvas, pitch, scanned=0.1)


def _random_joinery(dice: Dice, canvas: Canvas, pitch: float) -> Joinery:
    return Joinery(
        wall=max(canvas.thinnest_wall, pitch * dice.log_uniform(0.015, 0.16)),
        door=(_NARROWEST_DOOR if dice.chance(0.15) else _USUAL_DOOR) + pitch * dice.log_uniform(0.02, 0.2),
        spare_doors=dice.log_uniform(0.02, 0.4),
        open_plan=dice.sometimes(0.5, 0.0, 0.3),
    )


def _lay_corridors(
    dice: Dice, bounds: Box, pitch: float, wall: float, rooms_deep: float = 2.8
) -> tuple[list[Box], list[Box]]:
    """Divide a floor into corridors and the blocks between them."""
    width = wall + _NARROWEST_CORRIDOR + pitch * dice.uniform(0.05, 0.45)
    corridors, blocks, pending = [], [], [bounds]
    margin = dice.choice((0.0, pitch, pitch, 1.5 * pitch))
    if dice.chance(0.55) and bounds.short_side > 2 * (margin + width) + pitch:
        ring = bounds.inset(margin)
        pending = [ring.inset(width)]
        corridors += ring.surround(ring.inset(width))
        blocks += bounds.surround(ring) if margin else []
    while pending:
        block = pending.pop()
        is_deep = block.short_side > max(2.0, rooms_deep) * pitch * dice.uniform(0.8, 1.3)
        if is_deep or (not corridors and block.short_side > width + pitch):
            first, corridor, second = block.cut(
                dice.uniform(0.3, 0.7),
                width * dice.uniform(0.9, 1.4),
                lengthwise=not is_deep or dice.chance(0.3),
            )
            corridors.append(corridor)
            pending += [first, second]
        else:
            blocks.append(block)
    return corridors, blocks


def _random_voids(dice: Dice, bounds: Box) -> list[Box]:
    """Draw the notches and courtyards that make an outline irregular."""
    return [
        Box.around(
            bounds.at(dice.choice((0.1, 0.5, 0.9)), dice.choice((0.1, 0.5, 0.9))),
            bounds.width * dice.uniform(0.2, 0.55),
            bounds.height * dice.uniform(0.2, 0.55),
        )
        for _ in range(dice.randint(0, 3))
    ]


def _outside(voids: list[Box], spaces: list[Box]) -> list[Box]:
    return [space for space in spaces if not any(void.contains(space.centre) for void in voids)]


def _furnish(dice: Dice, canvas: Canvas, spaces: list[Box], doorways: list[Box], joinery: Joinery) -> None:
    """Put cupboards in corners and loose furniture on floors, and keep the doorways clear."""
    pieces = min(dice.sometimes(0.8, 0.5, 8), 200 / max(1, len(spaces)))
    entrances = np.array([doorway.centre for doorway in doorways])
    for space in spaces:
        floor = space.inset(joinery.wall / 2)
        side = floor.short_side
        corner = floor.at(dice.randint(0, 1), dice.randint(0, 1))
        if dice.chance(pieces / 4) and np.all(abs(entrances - corner) > 0.4 * side + joinery.door):
            reach = side * dice.uniform(0.1, 0.4), side * dice.uniform(0.1, 0.4)
            canvas.box(Box.around(corner, 2 * reach[0], 2 * reach[1]).overlap(space), BLOCKED)
        if side > 2 * _USUAL_DOOR + 4:
            add_clutter(
                dice,
                canvas,
                floor.inset(_USUAL_DOOR + dice.sometimes(0.5, 0.0, 0.1) * (side - 2 * _USUAL_DOOR)),
                pieces * dice.uniform(0, 2),
                side * 0.25,
            )
