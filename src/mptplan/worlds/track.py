"""Closed race tracks."""

import math

import numpy as np
from numpy.typing import NDArray

from mptplan.worlds.canvas import BLOCKED, FREE_PIXEL, Canvas, Cells, Shape
from mptplan.worlds.clutter import add_clutter
from mptplan.worlds.layout import Box, LatticeNode, lattice_links
from mptplan.worlds.scalar_random import ScalarRandom
from mptplan.worlds.sensor_noise import cells_with_noise

_NARROWEST_TRACK = 16


def track(rng: np.random.Generator, shape: Shape) -> Cells:
    """One lap with straights and hairpins, cut out of blocked ground or fenced off on open ground."""
    random = ScalarRandom(rng)
    canvas = Canvas.indoors(random, shape, turned=0.6)
    cols, rows = canvas.bounds.count_tiles(canvas.random_pitch(random, 1.3, 5, least=5 * _NARROWEST_TRACK))
    lane = min(canvas.bounds.width / cols, canvas.bounds.height / rows) / 2
    width = max(_NARROWEST_TRACK, lane * random.uniform(0.2, 0.8))
    corners = _lap_corners(random, canvas.bounds, cols, rows)
    corners += [random.direction() * max(0.0, lane - width) * random.uniform(0.0, 0.4) for _ in corners]
    lap = _round_corners(corners, random.choice((0, 2, 2, 2, 2))).tolist()
    lap.append(lap[0])
    if random.chance(0.1):
        canvas.image.paste(FREE_PIXEL, (0, 0, *canvas.image.size))
        canvas.stroke(lap, width + random.uniform(5, 9), BLOCKED)
    canvas.stroke(lap, width, FREE_PIXEL)
    for _ in range(int(random.uniform_or_zero(0.5, 1, 12))):
        canvas.disc(random.choice(lap), width * random.uniform(0.5, 0.7), FREE_PIXEL)
    for _ in range(int(random.uniform_or_zero(0.4, 2, 15))):
        add_clutter(random, canvas, Box.around(random.choice(lap), width, width), 1, (width - 12) * 0.35)
    return cells_with_noise(rng, random, canvas, width * 1.2, scanned=0.5)


def _lap_corners(random: ScalarRandom, bounds: Box, cols: int, rows: int) -> NDArray[np.complex128]:
    """Walk round a random tree, which gives a loop that never crosses itself.

    Each node of the tree starts as a loop through its four quarters. A link joins two loops by
    swapping the successors of the two quarters that start along their shared side.
    """
    links = lattice_links(random, cols, rows, branching=random.random())
    links = links[: math.ceil(len(links) * random.uniform(0.55, 1.0))]
    successors: dict[LatticeNode, LatticeNode] = {}
    for col, row in sorted({node for link in links for node in link} or {(0, 0)}):
        x, y = 2 * col, 2 * row
        quarters = [(x, y), (x + 1, y), (x + 1, y + 1), (x, y + 1)]
        successors.update(zip(quarters, quarters[1:] + quarters[:1], strict=True))
    for link in links:
        (col, row), (next_col, _) = sorted(link)
        x, y = 2 * col + 1, 2 * row + 1
        first, second = ((x, y - 1), (x + 1, y)) if next_col > col else ((x, y), (x - 1, y + 1))
        successors[first], successors[second] = successors[second], successors[first]
    lap = [min(successors)]
    while len(lap) < len(successors):
        lap.append(successors[lap[-1]])
    points = np.array([bounds.at((x + 0.5) / (2 * cols), (y + 0.5) / (2 * rows)) for x, y in lap])
    turns = np.abs(np.roll(points, 1) + np.roll(points, -1) - 2 * points) > 1
    return points[turns | [random.chance(0.4) for _ in lap]]


def _round_corners(loop: NDArray[np.complex128], passes: int) -> NDArray[np.complex128]:
    """Chaikin's corner cutting."""
    for _ in range(passes):
        step = np.roll(loop, -1) - loop
        loop = np.column_stack([loop + step / 4, loop + step * 3 / 4]).ravel()
    return loop
