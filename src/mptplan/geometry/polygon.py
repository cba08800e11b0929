"""Plane geometry of footprints. A polygon is an (n, 2) array of corners that closes itself."""

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]


def _cross(first: Points, second: Points) -> Points:
    return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]


def _edges(corners: Points) -> Points:
    return np.roll(corners, -1, axis=0) - corners


def signed_area(corners: Points) -> float:
    return float(_cross(corners, _edges(corners)).sum() / 2)


def _edge_distances(points: Points, corners: Points) -> Points:
    """Return the distance from each point (rows) to each edge (columns)."""
    edges, offsets = _edges(corners), points[:, None] - corners
    along = ((offsets * edges).sum(-1) / (edges * edges).sum(-1)).clip(0, 1)
    return np.linalg.norm(offsets - along[..., None] * edges, axis=-1)


def is_simple(corners: Points) -> bool:
    """Whether no edge crosses or touches another, except its neighbours at their shared corners."""
    edges, own = _edges(corners), np.eye(len(corners), dtype=bool)
    touching = _edge_distances(corners, corners) <= 1e-9 * np.ptp(corners)
    sides = _cross(edges, corners[:, None] - corners)
    neighbours = own | np.roll(own, -1, axis=1) | np.roll(own, 1, axis=1)
    straddles = (sides * np.roll(sides, -1, axis=0) < 0) & ~neighbours
    return not (touching & ~own & ~np.roll(own, -1, axis=1)).any() and not (straddles & straddles.T).any()


def shrink(corners: Points, depth: float) -> Points:
    """Move every edge inwards by a `depth` that is small against the polygon."""
    edges = _edges(corners)
    inward = edges[:, ::-1] * (-1, 1) / np.linalg.norm(edges, axis=1, keepdims=True)
    before = np.roll(inward, 1, axis=0)
    # The floor keeps a needle's tip from retreating far.
    mitres = (inward + before) / np.maximum(1 + (inward * before).sum(1, keepdims=True), 1e-3)
    return corners + np.sign(signed_area(corners)) * depth * mitres


def outline_points(corners: Points, spacing: float) -> Points:
    """Return points on the outline that are at most `spacing` apart along it."""
    edges = _edges(corners)
    counts = np.ceil(np.linalg.norm(edges, axis=1) / spacing).astype(int)
    return np.concatenate(
        [
            np.linspace(corner, corner + edge, count, endpoint=False)
            for corner, edge, count in zip(corners, edges, counts, strict=True)
        ]
    )


def perimeter(corners: Points) -> float:
    return float(np.linalg.norm(_edges(corners), axis=1).sum())


def depths(points: Points, corners: Points) -> Points:
    """Return each point's distance from the outline, negative outside it."""
    offsets = corners - points[:, None]
    following = np.roll(offsets, -1, axis=1)
    winding = np.arctan2(_cross(offsets, following), (offsets * following).sum(-1)).sum(1)
    return np.where(np.abs(winding) > np.pi, 1, -1) * _edge_distances(points, corners).min(1)


def largest_disc(corners: Points) -> tuple[float, float, float]:
    """Return x, y and radius of the largest disc inside; of equal ones, that nearest the origin."""
    centre, span = (corners.min(0) + corners.max(0)) / 2, np.ptp(corners, axis=0) / 2
    # Points just inside each edge find the interior of an outline too thin for the grid.
    inner = shrink(corners, 1e-6 * span.max())
    points = inner + _edges(inner) / 2
    for side in (65, 17, 17, 17, 17):
        steps = np.linspace(-1, 1, side)
        grid = centre + span * np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
        points = np.concatenate([points, grid])
        depth = depths(points, corners)
        best = np.argmax(np.where(depth > 0, depth - 1e-4 * np.linalg.norm(points, axis=1), -np.inf))
        centre, points, span = points[best], points[best, None], span * 4 / (side - 1)
    return float(centre[0]), float(centre[1]), float(depth[best])
