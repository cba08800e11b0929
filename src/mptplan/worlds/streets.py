"""City streets."""

import cmath
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from mptplan.worlds.canvas import BLOCKED, FREE, Canvas, Cells, Shape
from mptplan.worlds.dice import Dice
from mptplan.worlds.layout import Box, subdivide
from mptplan.worlds.wear import add_clutter, finish

_NARROWEST_STREET = 10


def streets(rng: np.random.Generator, shape: Shape) -> Cells:
    """Uneven city blocks, crossed by avenues and perhaps by a river with bridges."""
    dice = Dice(rng)
    canvas = Canvas.outdoors(dice, shape, FREE, turned=0.85)
    pitch = canvas.random_pitch(dice, 4, 16, least=42)
    street = max(_NARROWEST_STREET, pitch * dice.uniform(0.1, 0.35))
    styles = (_solid_block, _courtyard, _houses, _terraces, _campus, _park)
    weights = [dice.random() ** 2 * weight for weight in (3, 2, 2, 2, 2, 1)]
    for block in _blocks(dice, canvas.bounds, pitch, street):
        if block.short_side > 4 and canvas.shows(block.centre, pitch):
            dice.choices(styles, weights)[0](dice, canvas, block, street)
    span = abs(complex(canvas.bounds.width, canvas.bounds.height))
    for _ in range(dice.randint(0, 3)):
        canvas.rectangle(
            canvas.bounds.random_point(dice), span, street * dice.uniform(1, 2), dice.direction(), FREE
        )
    if dice.chance(0.3):
        _river(dice, canvas, span, street)
    return finish(rng, dice, canvas, pitch * 0.5, scanned=0.1)


def _blocks(dice: Dice, bounds: Box, pitch: float, street: float) -> Iterator[Box]:
    for district in subdivide(dice, bounds, pitch * 3.5):
        size = pitch * dice.uniform(0.75, 1.4)
        is_regular = dice.chance(0.3)
        plots = (
            district.tiles(*district.count_tiles(size)).values()
            if is_regular
            else subdivide(dice, district, size)
        )
        for plot in plots:
            yield plot.inset(street / 2 * dice.uniform(1.0, 1.3))


def _solid_block(dice: Dice, canvas: Canvas, block: Box, street: float) -> None:
    """One building, out of square, and perhaps with a notch."""
    slack = dice.sometimes(0.6, 0.0, 0.3)
    corners = [
        block.at(abs(across - slack * dice.random()), abs(up - slack * dice.random()))
        for across, up in ((0, 0), (1, 0), (1, 1), (0, 1))
    ]
    canvas.polygon(corners, BLOCKED)
    if dice.chance(0.5):
        canvas.box(Box.around(dice.choice(corners), block.width * 0.7, block.height * 0.7), FREE)


def _courtyard(dice: Dice, canvas: Canvas, block: Box, street: float) -> None:
    """Wings round a yard, some of them missing or short."""
    wings = block.surround(block.inset(block.short_side * dice.uniform(0.12, 0.28)))
    dice.shuffle(wings)
    for wing in wings[: dice.randint(2, 3)]:
        canvas.box(wing, BLOCKED)
    if dice.chance(0.5):
        canvas.box(wings[-1].cut(dice.uniform(0.3, 0.8), street)[0], BLOCKED)


def _houses(dice: Dice, canvas: Canvas, block: Box, street: float) -> None:
    garden = street * dice.uniform(0.0, 0.4)
    for plot in subdivide(dice, block, block.short_side * 0.5 + 4):
        if dice.chance(0.75):
            canvas.box(plot.inset(min(garden, plot.short_side / 3)), BLOCKED)


def _terraces(dice: Dice, canvas: Canvas, block: Box, street: float) -> None:
    """Two long buildings with a lane between."""
    lane = block.short_side * dice.uniform(0.3, 0.6)
    first, _, second = block.cut(dice.uniform(0.35, 0.65), lane, lengthwise=True)
    canvas.box(first, BLOCKED)
    canvas.box(second.cut(dice.uniform(0.6, 1.0))[0], BLOCKED)


def _campus(dice: Dice, canvas: Canvas, block: Box, street: float) -> None:
    """A chain of wings at right angles, set askew to the street."""
    direction = dice.direction() if dice.chance(0.5) else 1 + 0j
    joint, depth = block.centre, block.short_side * dice.uniform(0.12, 0.3)
    for _ in range(dice.randint(2, 5)):
        length = block.short_side * dice.uniform(0.3, 0.7)
        canvas.rectangle(joint + direction * length / 2, length + depth, depth, direction, BLOCKED)
        joint += direction * length
        direction *= dice.choice((1j, -1j))


def _park(dice: Dice, canvas: Canvas, block: Box, street: float) -> None:
    add_clutter(dice, canvas, block, dice.uniform(0, 5), block.short_side * 0.3)


def _river(dice: Dice, canvas: Canvas, span: float, street: float) -> None:
    """A long barrier between two quays, which only its bridges cross."""
    steps, width = 14, street * dice.uniform(0.8, 2.5)
    flow = dice.direction() * span / steps
    course = [canvas.bounds.random_point(dice) / 2 - flow * steps / 2]
    for _ in range(steps):
        course.append(course[-1] + flow * cmath.rect(1.0, dice.uniform(-0.7, 0.7)))
    canvas.stroke(course, width + 2 * street, FREE)
    canvas.stroke(course, width, BLOCKED)
    reaches = [(start, end) for start, end in pairwise(course) if canvas.shows((start + end) / 2, -street)]
    for start, end in dice.sample(reaches, min(len(reaches), dice.randint(1, 4))):
        canvas.rectangle((start + end) / 2, street, width + street, (end - start) / abs(end - start), FREE)
