"""Plane geometry of footprints. A polygon is an (n, 2) array of corners that closes itself."""

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]

MOST_COVERING_DISCS, MOST_FITTING_DISCS = 8, 32
OUTLINE_POINTS = 128
# How far the outline may lie from the nearest fitting disc, in radii of the largest.
FITTING_ERROR = 0.15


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


def edge_table(corners: Points) -> Points:
    """Return the edges anticlockwise, as rows of a first corner, a unit direction and a length."""
    corners = corners if signed_area(corners) > 0 else corners[::-1]
    edges = _edges(corners)
    lengths = np.linalg.norm(edges, axis=1, keepdims=True)
    return np.hstack([corners, edges / lengths, lengths])


def covering_discs(corners: Points) -> Points:
    """Return rows of x, y and radius of a few discs that together cover the polygon's bounding box."""
    low, size = corners.min(0), np.ptp(corners, axis=0)
    slices = np.ones(2)
    slices[size.argmax()] = count = min(round(2 * size.max() / size.min()), MOST_COVERING_DISCS)
    centres = low + size / slices * (np.minimum(np.arange(count)[:, None], slices - 1) + 0.5)
    return np.column_stack([centres, np.full(count, np.linalg.norm(size / slices) / 2)])


def fitting_discs(corners: Points) -> Points:
    """Return rows of x, y and radius of a few discs inside the polygon that come near all of its outline.

    The candidates are the corners, and the largest disc that touches the outline at each of many points.
    """
    edges, spacing = edge_table(corners), perimeter(corners) / OUTLINE_POINTS
    counts = np.ceil(edges[:, 4] / spacing).astype(int)
    rows = edges.repeat(counts, axis=0)
    shares = np.concatenate([(np.arange(count) + 0.5) / count for count in counts])
    points, inward = rows[:, :2] + rows[:, 2:4] * (shares * rows[:, 4])[:, None], rows[:, [3, 2]] * (-1, 1)
    outline = np.vstack([corners, points])
    offsets = outline - points[:, None]
    heights = (offsets * inward[:, None]).sum(-1)
    radii = np.where(heights > 1e-6 * spacing, (offsets**2).sum(-1) / (2 * heights.clip(1e-300)), np.inf).min(
        1
    )
    discs = np.vstack(
        [np.pad(corners, ((0, 0), (0, 1))), np.column_stack([points + inward * radii[:, None], radii])]
    )
    gaps = np.linalg.norm(discs[:, None, :2] - outline, axis=-1) - discs[:, 2:]
    chosen = [*range(len(corners))] if len(corners) <= MOST_FITTING_DISCS // 4 else [discs[:, 2].argmax()]
    allowed = max(FITTING_ERROR * radii.max(), spacing)
    while len(chosen) < MOST_FITTING_DISCS and (left := gaps[chosen].min(0)).max() > allowed:
        chosen.append(
            ((np.minimum(gaps, left) - allowed).clip(0) ** 2 + 1e-6 * np.minimum(gaps, left) ** 2)
            .sum(1)
            .argmin()
        )
    return discs[chosen]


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
