"""The noise of a map made with a laser scanner: stray rays, shadows, ragged walls and speckle."""

import cmath

import numpy as np

from mptplan.worlds.canvas import BLOCKED, FREE_PIXEL, Canvas, Cells
from mptplan.worlds.scalar_random import ScalarRandom


def cells_with_noise(
    rng: np.random.Generator, random: ScalarRandom, canvas: Canvas, pitch: float, *, scanned: float
) -> Cells:
    """Return the canvas's cells, with sensor noise added with probability `scanned`."""
    if not random.chance(scanned):
        return canvas.cells()
    features = canvas.bounds.area / pitch**2
    _add_stray_rays(random, canvas, min(40, int(features * random.uniform_or_zero(0.6, 0.1, 1.0))), pitch)
    _add_shadows(random, canvas, min(60, int(features * random.uniform_or_zero(0.5, 0.1, 1.0))), pitch)
    cells = canvas.cells()
    _roughen_walls(rng, cells, random.log_uniform(0.02, 0.4))
    add_speckle(rng, cells, random.uniform_or_zero(0.6, 0, 1) * min(1e-3, 3 * features / cells.size))
    return cells


def add_speckle(rng: np.random.Generator, cells: Cells, share: float) -> None:
    """Block about `share` of the cells, one by one."""
    cells.reshape(-1)[rng.integers(cells.size, size=int(share * cells.size), dtype=np.int32)] = True


def _add_stray_rays(random: ScalarRandom, canvas: Canvas, attempts: int, pitch: float) -> None:
    """Carve the fans of free cells that beams leave beyond windows and half-open doors."""
    for _ in range(attempts):
        source, direction = canvas.bounds.random_point(random), random.direction()
        if not canvas.is_free(source) or canvas.is_free(source + direction * pitch * 0.7):
            continue
        reach, spread = pitch * random.uniform(0.8, 2.2), random.uniform(0.1, 0.6)
        for _ in range(random.randint(2, 9)):
            ray = direction * cmath.rect(reach * random.uniform(0.5, 1.0), random.uniform(-spread, spread))
            _draw_wedge(canvas, source, ray, random.log_uniform(0.005, 0.1), FREE_PIXEL)


def _add_shadows(random: ScalarRandom, canvas: Canvas, count: int, pitch: float) -> None:
    """Block the slivers behind small things, which no beam reached."""
    for _ in range(count):
        ray = random.direction() * pitch * random.uniform(0.1, 0.4)
        _draw_wedge(canvas, canvas.bounds.random_point(random), ray, random.uniform(0.03, 0.4), BLOCKED)


def _draw_wedge(canvas: Canvas, apex: complex, ray: complex, opening: float, fill: int) -> None:
    canvas.polygon((apex, apex + ray, apex + ray * complex(1, opening)), fill)


def _roughen_walls(rng: np.random.Generator, cells: Cells, share: float) -> None:
    """Block about `share` of the cells that touch a wall."""
    flat = cells.reshape(-1)
    edges = [(step, np.flatnonzero(flat[step:] != flat[:-step])) for step in (1, cells.shape[1])]
    for step, before_edge in edges:
        chosen = rng.choice(before_edge, int(share * before_edge.size))
        flat[chosen] = flat[chosen + step] = True
