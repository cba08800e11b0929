"""City streets."""

import cmath
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from mptplan.worlds.canvas import BLOCKED, FREE_PIXEL, Canvas, Cells, Shape
from mptplan.worlds.clutter import add_clutter
from mptplan.worlds.layout import Box, subdivide
from mptplan.worlds.scalar_random import ScalarRandom
from mptplan.worlds.sensor_noise import cells_with_noise

_NARROWEST_STREET = 10


def streets(rng: np.random.Generator, shape: Shape) -> Cells:
    """Uneven city blocks, crossed by avenues and perhaps by a river with bridges."""
    random = ScalarRandom(rng)
    canvas = Canvas.outdoors(random, shape, FREE_PIXEL, turned=0.85)
    pitch = canvas.random_pitch(random, 4, 16, least=42)
    street = max(_NARROWEST_STREET, pitch * random.uniform(0.1, 0.35))
    styles = (_solid_block, _courtyard, _houses, _terraces, _campus, _park)
    weights = [random.random() ** 2 * weight for weight in (3, 2, 2, 2, 2, 1)]
    for block in _blocks(random, canvas.bounds, pitch, street):
        if block.short_side > 4 and canvas.shows(block.centre, pitch):
            random.choices(styles, weights)[0](random, canvas, block, street)
    span = abs(complex(canvas.bounds.width, canvas.bounds.height))
    for _ in range(random.randint(0, 3)):
        canvas.rectangle(
            canvas.bounds.random_point(random),
            span,
            street * random.uniform(1, 2),
            random.direction(),
            FREE_PIXEL,
        )
    if random.chance(0.3):
        _river(random, canvas, span, street)
    return cells_with_noise(rng, random, canvas, pitch * 0.5, scanned=0.1)


def _blocks(random: ScalarRandom, bounds: Box, pitch: float, street: float) -> Iterator[Box]:
    for district in subdivide(random, bounds, pitch * 3.5):
        size = pitch * random.uniform(0.75, 1.4)
        is_regular = random.chance(0.3)
        plots = (
            district.tiles(*district.count_tiles(size)).values()
            if is_regular
            else subdivide(random, district, size)
        )
        for plot in plots:
            yield plot.inset(street / 2 * random.uniform(1.0, 1.3))


def _solid_block(random: ScalarRandom, canvas: Canvas, block: Box, street: float) -> None:
    """One building with skewed corners, and perhaps with a notch."""
    slack = random.uniform_or_zero(0.6, 0.0, 0.3)
    corners = [
        block.at(abs(across - slack * random.random()), abs(up - slack * random.random()))
        for across, up in ((0, 0), (1, 0), (1, 1), (0, 1))
    ]
    canvas.polygon(corners, BLOCKED)
    if random.chance(0.5):
        canvas.box(Box.around(random.choice(corners), block.width * 0.7, block.height * 0.7), FREE_PIXEL)


def _courtyard(random: ScalarRandom, canvas: Canvas, block: Box, street: float) -> None:
    """Wings round a yard, some of them missing or short."""
    wings = block.surround(block.inset(block.short_side * random.uniform(0.12, 0.28)))
    random.shuffle(wings)
    for wing in wings[: random.randint(2, 3)]:
        canvas.box(wing, BLOCKED)
    if random.chance(0.5):
        canvas.box(wings[-1].cut(random.uniform(0.3, 0.8), street)[0], BLOCKED)


def _houses(random: ScalarRandom, canvas: Canvas, block: Box, street: float) -> None:
    garden = street * random.uniform(0.0, 0.4)
    for plot in subdivide(random, block, block.short_side * 0.5 + 4):
        if random.chance(0.75):
            canvas.box(plot.inset(min(garden, plot.short_side / 3)), BLOCKED)


def _terraces(random: ScalarRandom, canvas: Canvas, block: Box, street: float) -> None:
    """Two long buildings with a lane between."""
    lane = block.short_side * random.uniform(0.3, 0.6)
    first, _, second = block.cut(random.uniform(0.35, 0.65), lane, lengthwise=True)
    canvas.box(first, BLOCKED)
    canvas.box(second.cut(random.uniform(0.6, 1.0))[0], BLOCKED)


def _campus(random: ScalarRandom, canvas: Canvas, block: Box, street: float) -> None:
    """A chain of wings at right angles, set askew to the street."""
    direction = random.direction() if random.chance(0.5) else 1 + 0j
    joint, depth = block.centre, block.short_side * random.uniform(0.12, 0.3)
    for _ in range(random.randint(2, 5)):
        length = block.short_side * random.uniform(0.3, 0.7)
        canvas.rectangle(joint + direction * length / 2, length + depth, depth, direction, BLOCKED)
        joint += direction * length
        direction *= random.choice((1j, -1j))


def _park(random: ScalarRandom, canvas: Canvas, block: Box, street: float) -> None:
    add_clutter(random, canvas, block, random.uniform(0, 5), block.short_side * 0.3)


def _river(random: ScalarRandom, canvas: Canvas, span: float, street: float) -> None:
    """A long barrier between two quays, which only its bridges cross."""
    steps, width = 14, street * random.uniform(0.8, 2.5)
    flow = random.direction() * span / steps
    course = [canvas.bounds.random_point(random) / 2 - flow * steps / 2]
    for _ in range(steps):
        course.append(course[-1] + flow * cmath.rect(1.0, random.uniform(-0.7, 0.7)))
    canvas.stroke(course, width + 2 * street, FREE_PIXEL)
    canvas.stroke(course, width, BLOCKED)
    reaches = [(start, end) for start, end in pairwise(course) if canvas.shows((start + end) / 2, -street)]
    for start, end in random.sample(reaches, min(len(reaches), random.randint(1, 4))):
        canvas.rectangle(
            (start + end) / 2, street, width + street, (end - start) / abs(end - start), FREE_PIXEL
        )
