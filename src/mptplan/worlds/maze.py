"""Mazes."""

import numpy as np

from mptplan.worlds.canvas import FREE_PIXEL, Canvas, Cells, Shape
from mptplan.worlds.clutter import add_clutter
from mptplan.worlds.layout import Box, lattice_links
from mptplan.worlds.scalar_random import ScalarRandom
from mptplan.worlds.sensor_noise import cells_with_noise

_NARROWEST_PASSAGE = 12


def maze(rng: np.random.Generator, shape: Shape) -> Cells:
    """A maze with thin or thick walls, even or uneven passages, and perhaps loops and clutter."""
    random = ScalarRandom(rng)
    canvas = Canvas.indoors(random, shape, turned=0.25)
    pitch = canvas.random_pitch(random, 4, 20, least=_NARROWEST_PASSAGE + 5)
    wall = pitch * (random.log_uniform(0.01, 0.2) if random.chance(0.5) else random.uniform(0.2, 0.6))
    wall = max(canvas.thinnest_wall, min(wall, pitch - _NARROWEST_PASSAGE))
    # The outer wall may have its full thickness, be thinner, or be absent.
    bounds = canvas.bounds.inset(wall * random.choice((0.5, 0.5, -0.5, random.uniform(-0.5, 1.0))))
    cols, rows = bounds.count_tiles(pitch, least=2)
    unevenness = random.uniform_or_zero(0.35, 0.1, 0.4) * (pitch - wall - _NARROWEST_PASSAGE)
    xs = _wall_positions(random, bounds.left, bounds.right, cols, unevenness)
    ys = _wall_positions(random, bounds.bottom, bounds.top, rows, unevenness)
    links = lattice_links(
        random,
        cols,
        rows,
        branching=random.uniform_or_zero(0.35, 0.05, 0.7),
        loops=random.uniform_or_zero(0.5, 0.02, 0.3),
    )
    for link in links:
        (first_col, first_row), (last_col, last_row) = sorted(link)
        canvas.box(
            Box(xs[first_col], ys[first_row], xs[last_col + 1], ys[last_row + 1]).inset(wall / 2), FREE_PIXEL
        )
    spare = pitch - wall - _NARROWEST_PASSAGE
    add_clutter(
        random, canvas, bounds, cols * rows * random.uniform_or_zero(0.25, 0.1, 0.7), max(1.0, spare * 0.4)
    )
    return cells_with_noise(rng, random, canvas, pitch - wall, scanned=0.15)


def _wall_positions(
    random: ScalarRandom, low: float, high: float, passages: int, unevenness: float
) -> list[float]:
    inner = np.linspace(low, high, passages + 1)[1:-1].tolist()
    return [low, *(position + random.uniform(-unevenness, unevenness) for position in inner), high]
