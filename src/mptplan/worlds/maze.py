"""Mazes."""

import numpy as np

from mptplan.worlds.canvas import FREE, Canvas, Cells, Shape
from mptplan.worlds.dice import Dice
from mptplan.worlds.layout import Box, lattice_links
from mptplan.worlds.wear import add_clutter, finish

_NARROWEST_PASSAGE = 12


def maze(rng: np.random.Generator, shape: Shape) -> Cells:
    """A maze with thin or thick walls, even or uneven passages, and perhaps loops and clutter."""
    dice = Dice(rng)
    canvas = Canvas.indoors(dice, shape, turned=0.25)
    pitch = canvas.random_pitch(dice, 4, 20, least=_NARROWEST_PASSAGE + 5)
    wall = pitch * (dice.log_uniform(0.01, 0.2) if dice.chance(0.5) else dice.uniform(0.2, 0.6))
    wall = max(canvas.thinnest_wall, min(wall, pitch - _NARROWEST_PASSAGE))
    # The outer wall is anything from whole to absent.
    bounds = canvas.bounds.inset(wall * dice.choice((0.5, 0.5, -0.5, dice.uniform(-0.5, 1.0))))
    cols, rows = bounds.count_tiles(pitch, least=2)
    unevenness = dice.sometimes(0.35, 0.1, 0.4) * (pitch - wall - _NARROWEST_PASSAGE)
    xs = _wall_positions(dice, bounds.left, bounds.right, cols, unevenness)
    ys = _wall_positions(dice, bounds.bottom, bounds.top, rows, unevenness)
    links = lattice_links(
        dice, cols, rows, branching=dice.sometimes(0.35, 0.05, 0.7), loops=dice.sometimes(0.5, 0.02, 0.3)
    )
    for link in links:
        (first_col, first_row), (last_col, last_row) = sorted(link)
        canvas.box(
            Box(xs[first_col], ys[first_row], xs[last_col + 1], ys[last_row + 1]).inset(wall / 2), FREE
        )
    spare = pitch - wall - _NARROWEST_PASSAGE
    add_clutter(dice, canvas, bounds, cols * rows * dice.sometimes(0.25, 0.1, 0.7), max(1.0, spare * 0.4))
    return finish(rng, dice, canvas, pitch - wall, scanned=0.15)


def _wall_positions(dice: Dice, low: float, high: float, passages: int, unevenness: float) -> list[float]:
    inner = np.linspace(low, high, passages + 1)[1:-1].tolist()
    return [low, *(position + dice.uniform(-unevenness, unevenness) for position in inner), high]
