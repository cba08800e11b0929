"""Where a boxed-in robot comes nearest to getting out, which is where its inscribed circle can go on."""

import heapq
import math
from collections.abc import Generator

import numpy as np
from numpy.typing import NDArray

from mptplan.feasibility.piece_graph import TILE_EDGES, pieces_at, tiles_of
from mptplan.geometry.segments import Pose
from mptplan.scene.tiles import TILE, Pieces

# The pieces that are expanded between two pauses, and in all.
WAY_OUT_BATCH, MOST_WAY_OUT_PIECES = 60, 1500
# The search trusts the straight line this much more than the way so far, which keeps it short.
WAY_OUT_GREED = 2.0


def nearest_way_out(pieces: Pieces, points: NDArray[np.float64], target: Pose) -> Generator[None, None, int]:
    """Return the index of the point from which free pieces lead to a target, or -1 if none lies in a piece.

    This is weighted A* from all the points at once. If it is cut short, the longest way so far counts.
    """
    rows, cols = pieces.free.shape
    holders, indices = pieces_at(pieces, points)
    sources = list(zip(holders.tolist(), tiles_of(pieces, holders).tolist(), indices.tolist(), strict=True))
    seen = {piece for piece, _, _ in sources}
    goal = target[0] / TILE - 0.5, target[1] / TILE - 0.5
    queue = [
        (WAY_OUT_GREED * math.dist(divmod(tile, cols)[::-1], goal), 0, piece, tile, point)
        for piece, tile, point in sources
    ]
    heapq.heapify(queue)
    longest, expanded = (-1, -1), 0
    while queue and expanded < MOST_WAY_OUT_PIECES + len(sources):
        if not (expanded := expanded + 1) % WAY_OUT_BATCH:
            yield
        _, steps, piece, tile, point = heapq.heappop(queue)
        (row, col), board = divmod(tile, cols), pieces.boards.item(piece)
        if math.dist((col, row), goal) < 1:
            return point
        longest = max(longest, (steps, point))
        for across, up, own_shift, other_shift, edge in TILE_EDGES:
            if (facing := board >> own_shift & edge) and 0 <= col + across < cols and 0 <= row + up < rows:
                beside = tile + up * cols + across
                for other in range(pieces.first.item(beside), pieces.first.item(beside + 1)):
                    if other not in seen and pieces.boards.item(other) >> other_shift & facing:
                        seen.add(other)
                        estimate = steps + 1 + WAY_OUT_GREED * math.dist((col + across, row + up), goal)
                        heapq.heappush(queue, (estimate, steps + 1, other, beside, point))
    return longest[1]
