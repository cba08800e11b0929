"""Which free cells are connected, without the graphs that a search needs."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from mptplan.scene.roadmap import group_nodes
from mptplan.scene.tiles import Boards, Indices, Pieces, linked_pieces, spliced_pieces, widened
from mptplan.space.collision.disc import Obstacles


class Components(NamedTuple):
    pieces: Pieces
    labels: Indices


def label_components(
    free: Boards, obstacles: Obstacles, radius: float, earlier: tuple[Pieces, Indices, range] | None = None
) -> tuple[Components, Indices]:
    """Return the components, and the pairs of pieces that join them.

    `earlier` holds the pieces and pairs of a map that differs only in a range of tile rows.
    """
    rows = range(len(free)) if earlier is None else widened(earlier[2], 1, len(free))
    pieces, pairs = linked_pieces(free, obstacles, radius, rows)
    if earlier is not None:
        old, old_pairs, cols = earlier[0], earlier[1], free.shape[1]
        pieces = spliced_pieces(old, free, pieces, rows)
        # Pairs are in order of their first piece's row, and the last of the rows has none yet.
        first, stop = (
            bisect_left(old_pairs, old.first[row * cols], key=lambda pair: pair[0])
            for row in (rows[0], rows[-1])
        )
        added = len(pieces.boards) - len(old.boards)
        pairs = np.concatenate([old_pairs[:first], pairs + old.first[rows[0] * cols], old_pairs[stop:]])
        pairs[len(pairs) - len(old_pairs[stop:]) :] += added
    labels = np.empty(len(pieces.boards), np.int32)
    # With every piece in one tile, the groups are the components.
    group_nodes(np.zeros((len(labels), 2), np.int32), pairs, labels)
    return Components(pieces, labels), pairs
