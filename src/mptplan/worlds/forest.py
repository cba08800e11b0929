"""Forests: obstacles strewn over open ground."""

import math

import numpy as np

from mptplan.worlds.canvas import BLOCKED, FREE_PIXEL, Canvas, Cells, Shape
from mptplan.worlds.scalar_random import ScalarRandom
from mptplan.worlds.sensor_noise import add_speckle, cells_with_noise

_KINDS = ("disc", "square", "slab", "fence", "rock", "bush")


def forest(rng: np.random.Generator, shape: Shape) -> Cells:
    """Round, square and irregular obstacles of any size and density, down to single cells."""
    random = ScalarRandom(rng)
    canvas = Canvas(shape, FREE_PIXEL)
    if random.chance(0.1):
        cells = canvas.cells()
        add_speckle(
            rng, cells, random.log_uniform(0.001, 0.012) if random.chance(0.7) else random.uniform(0.02, 0.2)
        )
        return cells

    pitch = canvas.random_pitch(random, 5, 22, least=20)
    if random.chance(0.3):
        # Evenly spaced obstacles, as in an orchard or a hall of pillars.
        disorder = random.uniform(0.0, 0.45)
        tiles = canvas.bounds.tiles(*canvas.bounds.count_tiles(pitch)).values()
        centres = [tile.centre + random.direction() * disorder * pitch * random.random() for tile in tiles]
    else:
        centres = [canvas.bounds.random_point(random) for _ in range(round(canvas.bounds.area / pitch**2))]
    size = pitch * math.sqrt(random.uniform(0.08, 0.6)) * pitch / (pitch + 5)
    spread = 1 + random.uniform_or_zero(0.65, 0.1, 1.5)
    kinds = random.choices(_KINDS, (4, 4, 2, 1, 1, 1), k=random.randint(1, 3))
    aligned = random.chance(0.25)
    for centre in centres:
        direction = random.choice((1, 1j)) if aligned else random.direction()
        _draw_obstacle(
            random,
            canvas,
            random.choice(kinds),
            centre,
            size * random.log_uniform(spread**-1.5, spread**0.7),
            direction,
        )
    return cells_with_noise(rng, random, canvas, pitch, scanned=0.2)


def _draw_obstacle(
    random: ScalarRandom, canvas: Canvas, kind: str, centre: complex, size: float, direction: complex
) -> None:
    if kind == "disc":
        canvas.disc(centre, size * 0.55, BLOCKED)
    elif kind == "square":
        canvas.rectangle(centre, size, size, direction, BLOCKED)
    elif kind == "slab":
        stretch = random.uniform(1.1, 2.0)
        canvas.rectangle(centre, size * stretch, size / stretch**1.5, direction, BLOCKED)
    elif kind == "fence":
        canvas.rectangle(centre, size * random.uniform(1.0, 3.0), size * 0.08, direction, BLOCKED)
    elif kind == "rock":
        canvas.blob(random, centre, size * 0.65, BLOCKED, corners=7)
    else:
        for _ in range(3):
            canvas.disc(centre + random.direction() * size * 0.3, size * 0.33, BLOCKED)
