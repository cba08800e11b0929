"""What makes a drawing look lived in and scanned: clutter, stray rays, shadows and ragged walls."""

import cmath

import numpy as np

from mptplan.worlds.canvas import BLOCKED, FREE, Canvas, Cells
from mptplan.worlds.dice import Dice
from mptplan.worlds.layout import Box


def add_clutter(dice: Dice, canvas: Canvas, area: Box, count: float, size: float) -> None:
    """Scatter about `count` crates, pillars and tables, up to `size` cells across."""
    for _ in range(int(count + dice.random())):
        centre, length = area.random_point(dice), size * dice.log_uniform(0.25, 1.0)
        kind = dice.random()
        if kind < 0.4:
            canvas.box(Box.around(centre, length, size * dice.uniform(0.2, 1.0)), BLOCKED)
        elif kind < 0.65:
            canvas.rectangle(centre, length, length * dice.uniform(0.1, 1.0), dice.direction(), BLOCKED)
        elif kind < 0.85:
            canvas.disc(centre, length / 2, BLOCKED)
        else:
            # A laser sees only a table's legs.
            leg = dice.direction() * length / 2
            for quarter in (1, 1j, -1, -1j):
                canvas.disc(centre + leg * quarter, 0.7, BLOCKED)


def finish(rng: np.random.Generator, dice: Dice, canvas: Canvas, pitch: float, *, scanned: float) -> Cells:
    """Return the canvas's cells, which with probability `scanned` bear the flaws of a laser scan."""
    if not dice.chance(scanned):
        return canvas.cells()
    features = canvas.bounds.area / pitch**2
    _add_stray_rays(dice, canvas, min(40, int(features * dice.sometimes(0.6, 0.1, 1.0))), pitch)
    _add_shadows(dice, canvas, min(60, int(features * dice.sometimes(0.5, 0.1, 1.0))), pitch)
    cells = canvas.cells()
    _roughen_walls(rng, cells, dice.log_uniform(0.02, 0.4))
    add_speckle(rng, cells, dice.sometimes(0.6, 0, 1) * min(1e-3, 3 * features / cells.size))
    return cells


def add_speckle(rng: np.random.Generator, cells: Cells, share: float) -> None:
    """Block about `share` of the cells, one by one."""
    cells.reshape(-1)[rng.integers(cells.size, size=int(share * cells.size), dtype=np.int32)] = True


def _add_stray_rays(dice: Dice, canvas: Canvas, attempts: int, pitch: float) -> None:
    """Carve the fans of free cells that beams leave beyond windows and half-open doors."""
    for _ in range(attempts):
        source, direction = canvas.bounds.random_point(dice), dice.direction()
        if not canvas.is_free(source) or canvas.is_free(source + direction * pitch * 0.7):
            continue
        reach, spread = pitch * dice.uniform(0.8, 2.2), dice.uniform(0.1, 0.6)
        for _ in range(dice.randint(2, 9)):
            ray = direction * cmath.rect(reach * dice.uniform(0.5, 1.0), dice.uniform(-spread, spread))
            _draw_wedge(canvas, source, ray, dice.log_uniform(0.005, 0.1), FREE)


def _add_shadows(dice: Dice, canvas: Canvas, count: int, pitch: float) -> None:
    """Block the slivers behind small things, which no beam reached."""
    for _ in range(count):
        ray = dice.direction() * pitch * dice.uniform(0.1, 0.4)
        _draw_wedge(canvas, canvas.bounds.random_point(dice), ray, dice.uniform(0.03, 0.4), BLOCKED)


def _draw_wedge(canvas: Canvas, apex: complex, ray: complex, opening: float, ink: int) -> None:
    canvas.polygon((apex, apex + ray, apex + ray * complex(1, opening)), ink)


def _roughen_walls(rng: np.random.Generator, cells: Cells, share: float) -> None:
    """Block about `share` of the cells that touch a wall."""
    flat = cells.reshape(-1)
    edges = [(step, np.flatnonzero(flat[step:] != flat[:-step])) for step in (1, cells.shape[1])]
    for step, before_edge in edges:
        chosen = rng.choice(before_edge, int(share * before_edge.size))
        flat[chosen] = flat[chosen + step] = True
