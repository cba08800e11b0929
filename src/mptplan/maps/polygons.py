"""Obstacles that are given as polygons: reading them, choosing a grid for them, and blocking its cells."""

import reprlib
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mptplan.errors import InputError
from mptplan.maps.frame import Frame
from mptplan.maps.raster import EDGE_TOLERANCE, Polygons, paint

MOST_POLYGON_CORNERS, MOST_SCENE_CORNERS = 100_000, 1_000_000
# The room left round the polygons by default, as a share of the longer side of their bounding box.
DEFAULT_PADDING = 0.25
# In cells from the world's origin. Beyond it, a float no longer resolves a thousandth of a cell.
FARTHEST_CELL = 4e12
_POLYGON_FORM = "give a list of polygons, each a list of three or more finite [x, y] corners in metres"


def read_polygons(polygons: Iterable[ArrayLike], resolution: float) -> list[NDArray[np.float64]]:
    if isinstance(polygons, (str, bytes, Mapping)) or not isinstance(polygons, Iterable):
        raise InputError(f"polygons is {reprlib.repr(polygons)}; {_POLYGON_FORM}")
    outlines, total = [], 0
    for number, polygon in enumerate(polygons, 1):
        corners = _numbers(polygon)
        if corners.ndim != 2 or corners.shape[1] != 2 or len(corners) < 3 or not np.isfinite(corners).all():
            raise InputError(f"polygon {number} is {reprlib.repr(polygon)}; {_POLYGON_FORM}")
        total += len(corners)
        if len(corners) > MOST_POLYGON_CORNERS or total > MOST_SCENE_CORNERS:
            raise InputError(
                f"polygon {number} has {len(corners):,} corners, and brings the total to {total:,}; simplify "
                f"the scene to {MOST_POLYGON_CORNERS:,} corners a polygon and {MOST_SCENE_CORNERS:,} in all"
            )
        _require_resolvable(f"polygon {number}", corners, resolution)
        outlines.append(corners)
    return outlines


def frame_within(bounds: Sequence[float], resolution: float) -> Frame:
    """Return the largest grid that starts at the lower left corner of the bounds and stays inside them."""
    box = _numbers(bounds)
    if box.shape != (4,) or not (np.isfinite(box).all() and (box[:2] < box[2:]).all()):
        raise InputError(
            f"bounds is {reprlib.repr(bounds)}; give finite numbers (min_x, min_y, max_x, max_y), "
            "with each minimum below its maximum"
        )
    _require_resolvable("bounds", box, resolution)
    # Rounding must not cost the last row or column.
    cols, rows = ((box[2:] - box[:2]) / resolution + 0.01).astype(int).tolist()
    return Frame((rows, cols), resolution, (box.item(0), box.item(1), 0.0))


def frame_round(outlines: Sequence[NDArray[np.float64]], resolution: float) -> Frame:
    """Return a grid with room round the polygons. Its lines lie on whole multiples of the resolution."""
    if not outlines:
        raise InputError("there are no polygons to take the map's size from; give bounds")
    corners = np.concatenate(outlines) / resolution
    padding = max(DEFAULT_PADDING * np.ptp(corners, axis=0).max(), 1.0)
    low, high = np.floor(corners.min(axis=0) - padding), np.ceil(corners.max(axis=0) + padding)
    (cols, rows), (x, y) = (high - low).astype(int).tolist(), (low * resolution).tolist()
    return Frame((rows, cols), resolution, (x, y, 0.0))


def covered_cells(outlines: Sequence[NDArray[np.float64]], frame: Frame) -> NDArray[np.bool_]:
    """Return the cells that any of the polygons overlaps."""
    cells = np.zeros(frame.shape, np.uint8)
    polygons = Polygons.of_outlines(outlines, 1)
    paint(cells, frame, polygons)
    # A wall with no thickness that lies on a grid line overlaps no cell. A copy just beside it does.
    shift = 10 * EDGE_TOLERANCE * frame.resolution
    if slivers := [outline + shift for outline in compress(outlines, _thicknesses(polygons) < shift)]:
        paint(cells, frame, Polygons.of_outlines(slivers, 1))
    return cells.view(np.bool_)


def _thicknesses(polygons: Polygons) -> NDArray[np.float64]:
    """Return each polygon's area over half its perimeter, which for a thin strip is its width."""
    counts = np.diff(polygons.ends, prepend=0)
    firsts = polygons.ends - counts
    # With each polygon's first corner at zero, the first corner of the next polygon closes it.
    points = (polygons.corners - polygons.corners[firsts].repeat(counts, axis=0)) @ (1, 1j)
    following = np.roll(points, -1)
    double_areas = np.add.reduceat((points.conj() * following).imag, firsts)
    perimeters = np.add.reduceat(np.abs(following - points), firsts)
    return np.abs(double_areas) / np.maximum(perimeters, np.finfo(float).tiny)


def _numbers(value: object) -> NDArray[np.float64]:
    """Return an empty array for anything that is not an array of real numbers."""
    try:
        numbers = np.asarray(value)
    except (TypeError, ValueError):
        return np.empty(0)
    return numbers.astype(np.float64) if numbers.dtype.kind in "iuf" else np.empty(0)


def _require_resolvable(name: str, coordinates: NDArray[np.float64], resolution: float) -> None:
    if (farthest := np.abs(coordinates).max()) > FARTHEST_CELL * resolution:
        raise InputError(
            f"{name} has a coordinate of {farthest:g} m, which is too large to place on cells of "
            f"{resolution:g} m; move the scene to within {FARTHEST_CELL * resolution:g} m of zero"
        )
