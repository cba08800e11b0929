"""Which free cells are connected, without the graphs that a search needs."""

from typing import NamedTuple

import numpy as np

from mptplan.scene.roadmap import group_nodes
from mptplan.scene.tiles import Boards, Indices, Pieces, linked_pieces
from mptplan.space.collision.disc import Obstacles


class Components(NamedTuple):
    pieces: Pieces
    labels: Indices


def label_components(free: Boards, obstacles: Obstacles, radius: float) -> Components:
    pieces, pairs = linked_pieces(free, obstacles, radius)
    labels = np.empty(len(pieces.boards), np.int32)
    # With every piece in one tile, the groups are the components.
    group_nodes(np.zeros((len(labels), 2), np.int32), pairs, labels)
    return Components(pieces, labels)
