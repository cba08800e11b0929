"""Getting from an exact position on to the roadmap."""

import math

from mptplan._runtime.jit import brief_kernel, large_routine
from mptplan.scene.tiles import Indices, Pieces, piece_at
from mptplan.space.collision.disc import Obstacles, line_is_free

# How many cells away to look for a free centre. Only the tip of a sharp wedge is farther from one.
ENTRY_RANGE = 4

Point = tuple[float, float]
# A piece, and the centre of one of its cells. The piece is -1 where there is none.
Entry = tuple[int, float, float]


@large_routine
def _entry(
    pieces: Pieces, labels: Indices, obstacles: Obstacles, radius: float, point: Point, wanted: int
) -> Entry:
    """Return a near free centre in sight of the point, in the wanted component if that is not -1."""
    x, y = point
    col, row = math.floor(x), math.floor(y)
    for ring in range(ENTRY_RANGE + 1):
        for up in range(-ring, ring + 1):
            for across in range(-ring, ring + 1, 1 if abs(up) == ring else 2 * ring):
                piece = piece_at(pieces, col + across, row + up)
                centre_x, centre_y = col + across + 0.5, row + up + 0.5
                usable = piece >= 0 and (wanted < 0 or labels[piece] == wanted)
                if usable and line_is_free(obstacles, x, y, centre_x, centre_y, radius):
                    return piece, centre_x, centre_y
    return -1, x, y


@brief_kernel
def find_entries(
    pieces: Pieces, labels: Indices, obstacles: Obstacles, radius: float, start: Point, goal: Point
) -> tuple[Entry, Entry]:
    """Return an entry for either end, both in one component if a choice of entries allows it."""
    first = _entry(pieces, labels, obstacles, radius, start, -1)
    last = _entry(pieces, labels, obstacles, radius, goal, -1)
    if first[0] >= 0 and last[0] >= 0 and labels[first[0]] != labels[last[0]]:
        other = _entry(pieces, labels, obstacles, radius, goal, int(labels[first[0]]))
        if other[0] >= 0:
            return first, other
        other = _entry(pieces, labels, obstacles, radius, start, int(labels[last[0]]))
        if other[0] >= 0:
            return other, last
    return first, last
