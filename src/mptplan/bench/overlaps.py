"""Where a moving robot overlaps blocked cells, by brute force over every cell near its path.

Lengths are in cells. The shape is shrunk by the overlap allowed, and must then touch nothing.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import shapely

from mptplan.bench.arcs import Arcs, Sweeps

# Says which cells, each named by its lowest corner as a complex number, are blocked.
IsBlocked = Callable[[np.ndarray], np.ndarray]

CORNERS = np.array([0, 1, 1 + 1j, 1j])
CENTRE = 0.5 + 0.5j
# A piece of a motion that may overlap a cell is cut into this many.
PARTS = 4


def cell_lookup(blocked: np.ndarray, excused: np.ndarray | None = None) -> IsBlocked:
    """Count as blocked everything outside a map, and its blocked cells that are not `excused`."""
    rows, cols = blocked.shape

    def is_blocked(cells: np.ndarray) -> np.ndarray:
        row, col = cells.imag.astype(int), cells.real.astype(int)
        inside = (row >= 0) & (row < rows) & (col >= 0) & (col < cols)
        index = row * inside, col * inside
        return ~inside | (blocked[index] if excused is None else blocked[index] & ~excused[index])

    return is_blocked


def disc_overlaps(is_blocked: IsBlocked, segments: np.ndarray, radius: float, allowed: float) -> np.ndarray:
    """Return the cells that a disc overlaps along a path."""
    (arcs, _, _), cells = _pieces_beside_cells(is_blocked, segments, radius)
    if radius <= allowed:
        return _point_overlaps(is_blocked, arcs, cells, allowed)
    radius -= allowed
    # The centre must stay out of the cell grown by the radius: two crossed boxes and four round corners.
    hit = _enters_box(arcs, cells - radius, cells + 1 + 1j + radius)
    hit |= _enters_box(arcs, cells - 1j * radius, cells + 1 + 1j + 1j * radius)
    for corner in cells + CORNERS[:, None]:
        hit |= arcs.distance_to(corner) < radius
    return cells[hit]


def _point_overlaps(is_blocked: IsBlocked, arcs: Arcs, cells: np.ndarray, allowed: float) -> np.ndarray:
    hit = np.zeros(len(cells), bool)
    margin = allowed * (1 + 1j)
    # Neighbouring cells are merged before they are shrunk, so that no seam opens between them.
    for block in ([0], [0, 1], [0, 1j], [0, 1, 1j, 1 + 1j]):
        solid = is_blocked(cells[:, None] + block).all(axis=1)
        hit |= solid & _enters_box(arcs, cells + margin, cells + block[-1] + 1 + 1j - margin)
    return cells[hit]


def diagonal_leaks(is_blocked: IsBlocked, segments: np.ndarray, allowed: float) -> np.ndarray:
    """Return the points where a path passes between two cells that meet diagonally. Turning back is legal."""
    path = Sweeps.of(segments).split().arcs
    travelled = np.concatenate([[0], np.cumsum(abs(path.velocity))])
    (arcs, _, _), cells = _pieces_beside_cells(is_blocked, segments, 0.0)
    leaks = set()
    for diagonal in (1 + 1j, -1 + 1j):
        points = cells + CENTRE + diagonal / 2
        touched = arcs.distance_to(points) < 2 * allowed
        for point in set(points[touched & is_blocked(cells + diagonal)]):
            shares = path.nearest_share(point)
            for visit in np.flatnonzero(path.distance_to(point) < 2 * allowed):
                around = (
                    travelled[visit] + shares[visit] * abs(path.velocity[visit]) + np.array([-1e-3, 1e-3])
                )
                place = np.interp(around, travelled, np.arange(len(travelled)))
                index = np.minimum(place.astype(int), len(shares) - 1)
                sides = ((path.take(index).at(place - index) - point) / diagonal).imag
                if sides.min() < -2 * allowed and sides.max() > 2 * allowed:
                    leaks.add(point)
    return np.array(list(leaks))


def footprint_overlaps(
    is_blocked: IsBlocked, segments: np.ndarray, footprint: np.ndarray, allowed: float
) -> np.ndarray:
    """Return cells that a polygon overlaps along a path; none only if it overlaps none.

    Only a rotation about a fixed centre can be tested exactly. A body that turns while its origin goes
    straight stays within a sagitta of the rotation between the same two poses. So that rotation is tested
    with a shape grown by the sagitta, and the pieces that fail are cut up until the sagitta is negligible.
    """
    outline = shapely.Polygon(footprint)
    shape = outline.buffer(-allowed, join_style="mitre")
    pieces, cells = _pieces_beside_cells(is_blocked, segments, np.linalg.norm(footprint, axis=1).max())
    while len(cells):
        arcs, yaw, turn = pieces
        if (covered := _covers(shape, pieces, cells)).any():
            return cells[covered]
        sagitta = (abs(arcs.velocity * (turn - arcs.turn)) / 4).max()
        chord = arcs.at(1.0) - arcs.start
        rotation = Arcs(arcs.start, chord * np.exp(-0.5j * turn) / np.sinc(turn / (2 * np.pi)), turn)
        if sagitta < allowed / 100:
            return cells[_outline_crosses(shape, rotation, yaw, cells)]
        grown = outline.buffer(sagitta - allowed, join_style="mitre")
        doubtful = _covers(grown, pieces, cells) | _outline_crosses(grown, rotation, yaw, cells)
        pieces, cells = pieces.take(doubtful).split(least=PARTS), cells[doubtful].repeat(PARTS)
    return cells


def _corners_seen(starts: np.ndarray, yaws: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Return the corners of each cell in the robot's frame."""
    return ((cells - starts)[:, None] + CORNERS) * np.exp(-1j * yaws)[:, None]


def _covers(shape: shapely.Polygon, pieces: Sweeps, cells: np.ndarray) -> np.ndarray:
    """Return whether the shape meets each cell at the start of its piece."""
    corners = _corners_seen(pieces.arcs.start, pieces.yaw, cells)
    left, bottom, right, top = shape.bounds
    x, y = corners.real, corners.imag
    near = (x.max(1) >= left) & (x.min(1) <= right) & (y.max(1) >= bottom) & (y.min(1) <= top)
    near[near] = shapely.intersects(shape, shapely.polygons(np.stack([x[near], y[near]], axis=-1)))
    return near


def _outline_crosses(shape: shapely.Polygon, arcs: Arcs, yaws: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """An overlap begins with a vertex crossing a cell's edge, or a cell's corner crossing the outline."""
    facing, body = np.exp(1j * yaws)[:, None], arcs.take(np.s_[:, None])
    corners, corners_seen = cells[:, None] + CORNERS, _corners_seen(arcs.start, yaws, cells)
    corner_arcs = Arcs(corners_seen, -body.velocity / facing - 1j * body.turn * corners_seen, -body.turn)
    hit = np.zeros(len(cells), bool)
    for vertex, following in pairwise(shapely.get_coordinates(shape) @ [1, 1j]):
        arm = vertex * facing
        vertex_arcs = Arcs(body.start + arm, body.velocity + 1j * body.turn * arm, body.turn)
        hit |= vertex_arcs.crosses(corners, np.roll(corners, 1, axis=1)).any(axis=1)
        hit |= corner_arcs.crosses(vertex, following).any(axis=1)
    return hit


def _pieces_beside_cells(
    is_blocked: IsBlocked, segments: np.ndarray, reach: float
) -> tuple[Sweeps, np.ndarray]:
    """Pair each short piece of the path with every blocked cell within reach."""
    longest = max(4.0, reach / 2)
    pieces = Sweeps.of(segments).split(longest)
    window = reach + longest / 2 + 1.5
    steps = np.arange(-int(window), int(window) + 1)
    offsets = (steps + 1j * steps[:, None]).ravel()
    middles = pieces.arcs.at(0.5)
    cells = (np.floor(middles.real) + 1j * np.floor(middles.imag))[:, None] + offsets[abs(offsets) <= window]
    piece, place = np.nonzero(is_blocked(cells))
    near = pieces.arcs.take(piece).distance_to(cells[piece, place] + CENTRE) < reach + 0.75
    return pieces.take(piece[near]), cells[piece, place][near]


def _enters_box(arcs: Arcs, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    x, y = arcs.start.real, arcs.start.imag
    inside = (low.real <= x) & (x <= high.real) & (low.imag <= y) & (y <= high.imag)
    corners = np.array([low, high.real + 1j * low.imag, high, low.real + 1j * high.imag])
    return inside | arcs.crosses(corners, np.roll(corners, 1, axis=0)).any(axis=0)
