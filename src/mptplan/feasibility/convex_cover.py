"""Convex polygons that lie inside a robot and fill most of it. If one of them collides, the robot does."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan.geometry import polygon
from mptplan.geometry.polygon import Points
from mptplan.robot import Robot

MOST_CONVEX_PARTS = 8
DISC_CORNERS = 64
# The pairs of a seed and an edge that are measured to choose where parts grow. More would delay a query.
SEED_TESTS = 30_000
# Parts are shrunk by this many metres, which is far more than the overlap that a path is allowed.
PART_SHRINKAGE = 1e-6


class ConvexCover(NamedTuple):
    """Lengths are in cells, in the robot's frame, from the point whose positions a proof follows."""

    corners: Points
    # A row a part: the range of its corners, then x, y and radius of a disc inside it.
    parts: NDArray[np.float64]
    # The followed point, from the robot's origin.
    pivot_x: float
    pivot_y: float
    # The farthest corner's distance, which bounds how far a turn moves the robot. It is zero for a disc.
    swing_radius: float


@functools.lru_cache(maxsize=64)
def convex_cover(robot: Robot, resolution: float, centred: bool) -> ConvexCover:
    """Follow the robot's origin or, if `centred`, its middle, about which a turn moves it least."""
    if robot.radius is not None:
        angles = math.tau * np.arange(DISC_CORNERS) / DISC_CORNERS
        radius = max(robot.radius - PART_SHRINKAGE, 0.0) / resolution
        corners = radius * np.column_stack([np.cos(angles), np.sin(angles)])
        return ConvexCover(corners, np.array([[0, DISC_CORNERS, 0, 0, math.inf]]), 0.0, 0.0, 0.0)
    outline = np.array(robot.footprint)
    pivot = (outline.min(0) + outline.max(0)) / 2 * centred
    corners, parts = np.empty((0, 2)), []
    for part in _convex_parts(outline - pivot):
        x, y = centre = _centroid(part)
        radius = polygon.depths(centre[None], part).item()
        if radius > 2 * PART_SHRINKAGE:
            inner = radius - PART_SHRINKAGE
            parts.append([len(corners), len(corners) + len(part), *np.divide((x, y, inner), resolution)])
            corners = np.vstack([corners, ((part - (x, y)) * inner / radius + (x, y)) / resolution])
    x, y = (pivot / resolution).tolist()
    swing_radius = float(np.linalg.norm(outline - pivot, axis=1).max()) / resolution
    return ConvexCover(corners, np.array(parts).reshape(-1, 5), x, y, swing_radius)


def _centroid(corners: Points) -> Points:
    """A convex polygon's centroid is at least two thirds as deep inside it as any point."""
    own = (corners - corners[0]) @ (1, 1j)
    weights = (own[:-1].conj() * own[1:]).imag
    centroid = weights @ (own[:-1] + own[1:]) / (3 * weights.sum())
    return corners[0] + np.array([centroid.real, centroid.imag])


def _convex_parts(outline: Points) -> list[Points]:
    """Grow each part from the deepest point that no earlier part holds."""
    edges = (np.roll(outline, -1, axis=0) - outline) @ (1, 1j)
    bends = np.angle(edges / np.roll(edges, 1))
    if (bends >= -1e-12).all() or (bends <= 1e-12).all():
        return [outline]
    axes = np.linspace(outline.min(0), outline.max(0), min(math.isqrt(SEED_TESTS // len(outline)), 41)).T
    # Points just inside the edges find the arms that are too thin for the grid.
    inner = polygon.shrink(outline, 1e-3 * np.ptp(outline, axis=0).max())
    beside = (inner + np.roll(inner, -1, axis=0))[:: len(outline) // 32 + 1] / 2
    seeds = np.vstack([np.stack(np.meshgrid(*axes), -1).reshape(-1, 2), beside])
    depths = polygon.depths(seeds, outline)
    depths[depths < 1e-4 * np.ptp(outline, axis=0).max()] = 0.0
    parts: list[Points] = []
    while len(parts) < MOST_CONVEX_PARTS and depths.max() > 0:
        parts.append(_grow_part(outline, seeds[depths.argmax()]))
        depths[polygon.depths(seeds, parts[-1]) >= 0] = 0.0
    return parts


def _grow_part(outline: Points, seed: Points) -> Points:
    """Cut the outline's edges, nearest first, out of its bounding box, each with a line square to the seed.

    What is left is convex, holds the seed and has no edge inside it, so it lies inside the outline.
    """
    (left, bottom), (right, top) = outline.min(0) - seed, outline.max(0) - seed
    part = np.array([(left, bottom), (right, bottom), (right, top), (left, top)])
    starts, edges = outline - seed, np.roll(outline, -1, axis=0) - outline
    along = (-(starts * edges).sum(1) / (edges * edges).sum(1)).clip(0, 1)
    nearest = starts + along[:, None] * edges
    remains = np.ones(len(outline), np.bool_)
    for index in np.linalg.norm(nearest, axis=1).argsort():
        if remains[index]:
            normal, limit = nearest[index], nearest[index] @ nearest[index]
            part = _clipped(part, part @ normal - limit)
            remains &= np.minimum(starts @ normal, (starts + edges) @ normal) < limit * (1 - 1e-12)
    return part + seed


def _clipped(corners: Points, heights: NDArray[np.float64]) -> Points:
    """Return the part of a convex polygon where a linear function, given at its corners, is not positive."""
    kept = []
    for index in range(len(corners)):
        before, after = heights[index - 1], heights[index]
        if before * after < 0:
            kept.append(
                corners[index - 1] + (corners[index] - corners[index - 1]) * before / (before - after)
            )
        if after <= 0:
            kept.append(corners[index])
    part = np.array(kept)
    return part[np.linalg.norm(part - np.roll(part, 1, axis=0), axis=1) > 1e-9 * np.ptp(part)]
