"""Organic terrain, as in games: caverns, ridges and chokepoints."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mptplan.worlds.canvas import BLOCKED, FREE_PIXEL, Canvas, Cells, Shape
from mptplan.worlds.layout import lattice_links
from mptplan.worlds.scalar_random import ScalarRandom

_NARROWEST_TUNNEL = 11
_MOST_TERRAIN_TILES = 400**2


def caves(rng: np.random.Generator, shape: Shape) -> Cells:
    """Chambers in rock, or open land with outcrops or ridges, joined by winding tunnels."""
    random = ScalarRandom(rng)
    canvas = Canvas(shape, BLOCKED)
    pitch = canvas.random_pitch(random, 2.5, 9, least=50)
    has_chambers = random.chance(0.4)
    if not has_chambers:
        canvas.image.paste(_terrain(rng, random, shape, pitch))

    cols, rows = canvas.bounds.count_tiles(pitch)
    hubs = {
        node: tile.at(random.uniform(0.2, 0.8), random.uniform(0.2, 0.8))
        for node, tile in canvas.bounds.tiles(cols, rows).items()
    }
    links = lattice_links(
        random, cols, rows, branching=random.random(), loops=random.uniform_or_zero(0.8, 0.05, 0.5)
    )
    if has_chambers:
        # Any prefix of the tree's links is connected. Dropping the rest leaves part of the map as rock.
        links = links[: math.ceil(len(links) * min(1.0, random.uniform(0.7, 1.8)))]
        size = pitch * random.uniform(0.35, 0.8)
        for node in sorted({node for link in links for node in link} or hubs):
            _chamber(random, canvas, hubs[node], size * random.uniform(0.4, 1.2))
    width = pitch * random.log_uniform(0.03, 0.25 if has_chambers else 0.12)
    for first, second in links:
        tunnel = _winding_line(random, hubs[first], hubs[second])
        canvas.stroke(tunnel, _NARROWEST_TUNNEL + width * random.random(), FREE_PIXEL)
    return canvas.cells()


def _chamber(random: ScalarRandom, canvas: Canvas, centre: complex, radius: float) -> None:
    canvas.blob(random, centre, radius, FREE_PIXEL, corners=random.choice((8, 20, 32)))
    if random.chance(0.5):
        canvas.blob(
            random, centre + random.direction() * radius * 0.5, radius * random.uniform(0.1, 0.35), BLOCKED
        )


def _winding_line(random: ScalarRandom, start: complex, end: complex) -> list[complex]:
    bends = [start + (end - start) * (share + random.direction() * 0.12) for share in (1 / 3, 2 / 3)]
    return [start, *bends, end]


def _terrain(rng: np.random.Generator, random: ScalarRandom, shape: Shape, pitch: float) -> Image.Image:
    """Block the high ground of a random landscape, or the cliffs along one contour."""
    rows, cols = shape
    tile = max(2.0, math.sqrt(rows * cols / _MOST_TERRAIN_TILES)) * random.uniform(1.0, 2.0)
    heights = _landscape(
        rng, math.ceil(rows / tile), math.ceil(cols / tile), pitch / tile, random.uniform(0.2, 0.5)
    )
    if random.chance(0.55):
        blocked = heights > random.uniform(-0.2, 0.7)
    else:
        blocked = (np.abs(heights + 0.3) < random.uniform(0.12, 0.3)) | (heights > random.uniform(0.6, 2.5))
    return Image.fromarray(blocked.view(np.uint8)).resize((cols, rows), Image.Resampling.NEAREST)


def _landscape(
    rng: np.random.Generator, rows: int, cols: int, wavelength: float, roughness: float
) -> NDArray[np.float32]:
    """Return fractal noise of zero mean and unit variance, built from coarse to fine."""
    heights, amplitude, step = np.zeros((1, 1), np.float32), 1.0, wavelength * 0.75
    while step > 2:
        heights = _resample(heights, math.ceil(rows / step) + 1, math.ceil(cols / step) + 1)
        heights = heights + amplitude * rng.standard_normal(heights.shape, np.float32)
        amplitude, step = amplitude * roughness, step / 2
    heights = _resample(heights, rows, cols)
    return (heights - heights.mean()) / heights.std()


def _resample(heights: NDArray[np.float32], rows: int, cols: int) -> NDArray[np.float32]:
    return np.asarray(Image.fromarray(heights).resize((cols, rows), Image.Resampling.BILINEAR))
