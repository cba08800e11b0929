"""Buildings: offices, homes, grids of rooms, and basements."""

import numpy as np

from mptplan.worlds.canvas import BLOCKED, FREE_PIXEL, Canvas, Cells, Shape
from mptplan.worlds.clutter import add_clutter
from mptplan.worlds.floor import FloorStyle, draw_floor
from mptplan.worlds.layout import Box, subdivide
from mptplan.worlds.scalar_random import ScalarRandom
from mptplan.worlds.sensor_noise import cells_with_noise

_SMALLEST_ROOM = 30
_NARROWEST_CORRIDOR = 14
_NARROWEST_DOOR = 6
_USUAL_DOOR = 12


def rooms(rng: np.random.Generator, shape: Shape) -> Cells:
    """A floor of a building, with a blocked outside."""
    random = ScalarRandom(rng)
    (generator,) = random.choices((_office, _basement, _open_rooms, _grid_of_rooms), (11, 3, 4, 2))
    return generator(rng, random, shape)


def _office(rng: np.random.Generator, random: ScalarRandom, shape: Shape) -> Cells:
    """Rooms along corridors."""
    canvas = Canvas.indoors(random, shape, turned=0.55)
    pitch = canvas.random_pitch(random, 5, 18, least=_SMALLEST_ROOM)
    style = _random_style(random, canvas, pitch)
    corridors, blocks = _lay_corridors(random, canvas.bounds, pitch, style.wall)
    voids = _random_voids(random, canvas.bounds)
    unseen = random.uniform_or_zero(0.6, 0.05, 0.45)
    offices = [
        room
        for block in blocks
        for room in subdivide(random, block, pitch * (2.5 if random.chance(0.12) else 1.0))
        if not random.chance(unseen)
    ]
    # Corridors are cut into short pieces, so that those outside the building's outline can be dropped.
    pieces = [
        piece for corridor in corridors for piece in corridor.tiles(*corridor.count_tiles(3 * pitch)).values()
    ]
    offices = _outside(voids, offices) or blocks
    doorways = draw_floor(random, canvas, _outside(voids, pieces), offices, style)
    _furnish(random, canvas, offices, doorways, style)
    return cells_with_noise(rng, random, canvas, pitch, scanned=0.7)


def _basement(rng: np.random.Generator, random: ScalarRandom, shape: Shape) -> Cells:
    """Long corridors with few rooms, some of them cutting across at an angle."""
    canvas = Canvas.indoors(random, shape, turned=0.55)
    pitch = canvas.random_pitch(random, 8, 20, least=_SMALLEST_ROOM)
    style = _random_style(random, canvas, pitch)._replace(open_plan=random.random())
    corridors, blocks = _lay_corridors(
        random,
        canvas.bounds,
        pitch,
        style.wall,
        rooms_deep=min(random.uniform(3, 7), canvas.bounds.short_side / pitch / 2.5),
    )
    seen = random.uniform(0.0, 0.3)
    stores = [room for block in blocks for room in subdivide(random, block, pitch) if random.chance(seen)]
    draw_floor(random, canvas, corridors, stores if corridors else blocks, style)
    for _ in range(random.randint(0, 3) if corridors else 0):
        first, second = random.choices(corridors, k=2)
        ends = first.random_point(random), second.random_point(random)
        canvas.stroke(ends, first.short_side * random.uniform(0.6, 1.0), FREE_PIXEL)
    add_clutter(random, canvas, canvas.bounds, random.uniform_or_zero(0.6, 10, 120), pitch * 0.15)
    return cells_with_noise(rng, random, canvas, pitch, scanned=0.85)


def _open_rooms(rng: np.random.Generator, random: ScalarRandom, shape: Shape) -> Cells:
    """Rooms that open on one another, as in a home, a shop or a laboratory."""
    canvas = Canvas.indoors(random, shape, turned=0.55)
    pitch = canvas.random_pitch(random, 2.5, 9, least=_SMALLEST_ROOM)
    style = _random_style(random, canvas, pitch)._replace(open_plan=random.uniform(0.0, 0.6))
    spaces = list(subdivide(random, canvas.bounds, pitch))
    spaces = _outside(_random_voids(random, canvas.bounds), spaces) or spaces
    doorways = draw_floor(random, canvas, [], spaces, style)
    _furnish(random, canvas, spaces, doorways, style)
    return cells_with_noise(rng, random, canvas, pitch * 0.7, scanned=0.7)


def _grid_of_rooms(rng: np.random.Generator, random: ScalarRandom, shape: Shape) -> Cells:
    canvas = Canvas.indoors(random, shape, turned=0.15)
    pitch = canvas.random_pitch(random, 4, 20, least=20)
    style = _random_style(random, canvas, pitch)._replace(spare_doors=random.uniform(0.1, 0.9), open_plan=0.0)
    tiles = canvas.bounds.tiles(*canvas.bounds.count_tiles(pitch))
    draw_floor(random, canvas, [], list(tiles.values()), style)
    return cells_with_noise(rng, random, canvas, pitch, scanned=0.1)


def _random_style(random: ScalarRandom, canvas: Canvas, pitch: float) -> FloorStyle:
    return FloorStyle(
        wall=max(canvas.thinnest_wall, pitch * random.log_uniform(0.015, 0.16)),
        door=(_NARROWEST_DOOR if random.chance(0.15) else _USUAL_DOOR)
        + pitch * random.log_uniform(0.02, 0.2),
        spare_doors=random.log_uniform(0.02, 0.4),
        open_plan=random.uniform_or_zero(0.5, 0.0, 0.3),
    )


def _lay_corridors(
    random: ScalarRandom, bounds: Box, pitch: float, wall: float, rooms_deep: float = 2.8
) -> tuple[list[Box], list[Box]]:
    """Divide a floor into corridors and the blocks between them."""
    width = wall + _NARROWEST_CORRIDOR + pitch * random.uniform(0.05, 0.45)
    corridors, blocks, pending = [], [], [bounds]
    margin = random.choice((0.0, pitch, pitch, 1.5 * pitch))
    if random.chance(0.55) and bounds.short_side > 2 * (margin + width) + pitch:
        ring = bounds.inset(margin)
        pending = [ring.inset(width)]
        corridors += ring.surround(ring.inset(width))
        blocks += bounds.surround(ring) if margin else []
    while pending:
        block = pending.pop()
        is_deep = block.short_side > max(2.0, rooms_deep) * pitch * random.uniform(0.8, 1.3)
        if is_deep or (not corridors and block.short_side > width + pitch):
            first, corridor, second = block.cut(
                random.uniform(0.3, 0.7),
                width * random.uniform(0.9, 1.4),
                lengthwise=not is_deep or random.chance(0.3),
            )
            corridors.append(corridor)
            pending += [first, second]
        else:
            blocks.append(block)
    return corridors, blocks


def _random_voids(random: ScalarRandom, bounds: Box) -> list[Box]:
    """Return random notches and courtyards that make an outline irregular."""
    return [
        Box.around(
            bounds.at(random.choice((0.1, 0.5, 0.9)), random.choice((0.1, 0.5, 0.9))),
            bounds.width * random.uniform(0.2, 0.55),
            bounds.height * random.uniform(0.2, 0.55),
        )
        for _ in range(random.randint(0, 3))
    ]


def _outside(voids: list[Box], spaces: list[Box]) -> list[Box]:
    return [space for space in spaces if not any(void.contains(space.centre) for void in voids)]


def _furnish(
    random: ScalarRandom, canvas: Canvas, spaces: list[Box], doorways: list[Box], style: FloorStyle
) -> None:
    """Put cupboards in corners and loose furniture on floors, and keep the doorways clear."""
    pieces = min(random.uniform_or_zero(0.8, 0.5, 8), 200 / max(1, len(spaces)))
    entrances = np.array([doorway.centre for doorway in doorways])
    for space in spaces:
        floor = space.inset(style.wall / 2)
        side = floor.short_side
        corner = floor.at(random.randint(0, 1), random.randint(0, 1))
        if random.chance(pieces / 4) and np.all(abs(entrances - corner) > 0.4 * side + style.door):
            reach = side * random.uniform(0.1, 0.4), side * random.uniform(0.1, 0.4)
            canvas.box(Box.around(corner, 2 * reach[0], 2 * reach[1]).overlap(space), BLOCKED)
        if side > 2 * _USUAL_DOOR + 4:
            add_clutter(
                random,
                canvas,
                floor.inset(_USUAL_DOOR + random.uniform_or_zero(0.5, 0.0, 0.1) * (side - 2 * _USUAL_DOOR)),
                pieces * random.uniform(0, 2),
                side * 0.25,
            )
