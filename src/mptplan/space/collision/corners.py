"""The exact test of whether a moving polygon's edges hit a convex corner of the blocked cells.

Seen from a robot that moves at constant speed and turn rate, a corner moves on a circle. Let w be its first
velocity, J a quarter turn, k half its rate of turning, and u = tan(k t) / k. At time t it has then moved by

    (u w + k u^2 J w) / (1 + k^2 u^2).

So it crosses an edge's line at the root of a quadratic in u. That is accurate even if k is 0.
"""

import math

import numpy as np

from mptplan._runtime.intrinsics import trailing_zeros
from mptplan._runtime.jit import large_routine, routine
from mptplan.geometry.placement import Placement
from mptplan.space.collision.capsule import BitGrid, low_bits
from mptplan.space.collision.shape import Shape

# The robot's velocity in its own frame: forwards, to the left, and its turn rate. A motion lasts for time 1.
Twist = tuple[float, float, float]
# Left, right, bottom, top.
Box = tuple[float, float, float, float]


@large_routine
def misses_corners(
    cells: BitGrid, shape: Shape, start: Placement, twist: Twist, box: Box, widening: float
) -> bool:
    """Whether no edge, moved outwards by `widening`, hits a corner in a box. The turn must be below pi."""
    first, last = max(math.ceil(box[0]), 1), min(math.floor(box[1]), cells.cols - 1)
    rate = -0.5 * twist[2]
    end = math.tan(rate) / rate if rate != 0.0 else 1.0
    for row in range(max(math.ceil(box[2]), 1), min(math.floor(box[3]) + 1, len(cells.words))):
        mask = -1 << (first & 63)
        for word in range(first >> 6, (last >> 6) + 1):
            corners = _convex_corners(cells, row, word) & mask
            corners, mask = corners & low_bits(last & 63) if word == last >> 6 else corners, -1
            while corners:
                dx, dy = 64 * word + trailing_zeros(corners) - start[0], row - start[1]
                corners &= corners - 1
                x, y = start[2] * dx + start[3] * dy, start[2] * dy - start[3] * dx
                if _hits_an_edge(shape, x, y, twist, end, widening):
                    return False
    return True


@routine
def _convex_corners(cells: BitGrid, row: int, word: int) -> int:
    """Return a bit for each cell at whose lower left corner exactly one of the four cells is blocked."""
    words, upper, lower = cells.words, np.uint32(row), np.uint32(row - 1)
    above, below = words[upper, np.uint32(word)], words[lower, np.uint32(word)]
    odd, both = above ^ below, above & below
    left_odd, left_both = odd << 1, both << 1
    if word:
        above, below = words[upper, np.uint32(word - 1)], words[lower, np.uint32(word - 1)]
        left_odd, left_both = left_odd | (above ^ below) >> 63 & 1, left_both | (above & below) >> 63 & 1
    return (odd ^ left_odd) & ~(both | left_both)


@routine
def _hits_an_edge(shape: Shape, x: float, y: float, twist: Twist, end: float, widening: float) -> bool:
    """Whether a point of the robot's frame enters through an edge before u reaches `end`."""
    edges, slack, k = shape.outline, shape.epsilon, -0.5 * twist[2]
    wx, wy = twist[2] * y - twist[0], -twist[2] * x - twist[1]
    for edge in range(len(edges)):
        dx, dy, along_x, along_y = x - edges[edge, 0], y - edges[edge, 1], edges[edge, 2], edges[edge, 3]
        along, height = dx * along_x + dy * along_y, dx * along_y - dy * along_x - shape.radius - widening
        if -widening - slack < height <= 0.0:
            if widening > 0.0 and 0.0 <= along <= edges[edge, 4]:
                return True
            # Rounding can leave a point that touches the edge just behind it.
            height = height if widening > 0.0 else 0.0
        outwards, forwards = wx * along_y - wy * along_x, wx * along_x + wy * along_y
        bend = k * (k * height - forwards)
        if abs(height) > end * (abs(outwards) + end * abs(bend)):
            continue
        discriminant = outwards * outwards - 4.0 * bend * height
        if discriminant < 0.0:
            continue
        # This is the root at which the height falls, in the form that loses no digits.
        root = math.sqrt(discriminant)
        u = 2.0 * height / (root - outwards) if outwards < 0.0 else -0.5 * (root + outwards) / bend
        if 0.0 <= u <= end and (outwards < 0.0 or bend < 0.0):
            along += u * (forwards + k * u * outwards) / (1.0 + k * k * u * u)
            if -slack <= along <= edges[edge, 4] + slack:
                return True
    return False
