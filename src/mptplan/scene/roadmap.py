"""Graphs of free space with tiles of 8, 16, 32, ... cells, up to one tile for the whole map.

A node is a connected piece of free space inside one tile, so pooling never joins what a wall parts. The
nodes of the last level are the map's connected components.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import kernel, routine
from mptplan.scene.access import Entry
from mptplan.scene.tiles import TILE, Boards, Indices, Pieces, describe_pieces, linked_pieces
from mptplan.space.collision.clearance import centre_clearance
from mptplan.space.collision.disc import Obstacles

# Room beyond the robot's radius, in tiles, past which a node's point gains nothing from being clearer.
ROOMY = 0.25


class Level(NamedTuple):
    tile: int
    # Per node: its tile's (col, row), a free cell centre (x, y) in it, and its area in cells.
    tiles: Indices
    points: NDArray[np.float32]
    areas: Indices
    # Node n touches the nodes links[spans[n, 0] : spans[n, 1]].
    spans: Indices
    links: Indices


@dataclass(frozen=True)
class Roadmap:
    pieces: Pieces
    levels: tuple[Level, ...]
    # parents[k] maps the nodes of level k to those of level k + 1.
    parents: tuple[Indices, ...]
    # components[k] labels the nodes of level k.
    components: tuple[Indices, ...]

    def ancestor(self, piece: int, level: int) -> int:
        """Return the node of a level that holds a piece, which is a node of level 0."""
        for parents in self.parents[:level]:
            piece = parents.item(piece)
        return piece

    def joins(self, start: Entry, goal: Entry) -> bool:
        labels = self.components[0]
        return min(start[0], goal[0]) >= 0 and labels.item(start[0]) == labels.item(goal[0])


def build_roadmap(free: Boards, obstacles: Obstacles, radius: float) -> Roadmap:
    pieces, pairs = linked_pieces(free, obstacles, radius)
    count = len(pairs)
    levels, parents = [_empty_level(TILE, len(pieces.boards), count)], []
    describe_pieces(pieces, obstacles.clearance, radius + ROOMY * TILE, *levels[0][1:4])
    count = _link(levels[0], pairs[:count], np.arange(len(pieces.boards), dtype=np.int32))
    while levels[-1].tile < max(obstacles.clearance.shape):
        fine, parent = levels[-1], np.empty(len(levels[-1].areas), np.int32)
        coarse = _empty_level(2 * fine.tile, group_nodes(fine.tiles, pairs[:count], parent), count)
        _describe_groups(fine, parent, obstacles, radius, coarse, np.zeros((len(coarse.areas), 3)))
        count = _link(coarse, pairs[:count], parent)
        levels.append(coarse)
        parents.append(parent)
    components = [np.arange(len(levels[-1].areas), dtype=np.int32)]
    for parent in reversed(parents):
        components.insert(0, components[0][parent])
    return Roadmap(pieces, tuple(levels), tuple(parents), tuple(components))


def _empty_level(tile: int, nodes: int, pairs: int) -> Level:
    return Level(
        tile,
        tiles=np.empty((nodes, 2), np.int32),
        points=np.empty((nodes, 2), np.float32),
        areas=np.zeros(nodes, np.int32),
        spans=np.zeros((nodes, 2), np.int32),
        links=np.empty(2 * pairs, np.int32),
    )


@kernel
def _link(level: Level, pairs: Indices, node_of: Indices) -> int:
    """Link the nodes that the pairs map to. The distinct links replace the pairs; return their count."""
    spans, links = level.spans, level.links
    for index in range(len(pairs)):
        node, other = node_of[pairs[index, 0]], node_of[pairs[index, 1]]
        if node != other:
            spans[node, 1] += 1
            spans[other, 1] += 1
    total = 0
    for node in range(len(spans)):
        spans[node, 0], spans[node, 1], total = total, total, total + spans[node, 1]
    count = 0
    for index in range(len(pairs)):
        node, other = node_of[pairs[index, 0]], node_of[pairs[index, 1]]
        known = node == other
        for link in range(spans[node, 0], spans[node, 1]):
            known |= links[link] == other
        if not known:
            links[spans[node, 1]], links[spans[other, 1]] = other, node
            spans[node, 1] += 1
            spans[other, 1] += 1
            pairs[count, 0], pairs[count, 1] = node, other
            count += 1
    return count


@kernel
def group_nodes(tiles: Indices, pairs: Indices, parent: Indices) -> int:
    """Number the groups of nodes that are linked inside a tile of twice the size, by union-find."""
    for node in range(len(parent)):
        parent[node] = node
    for index in range(len(pairs)):
        node, other = pairs[index, 0], pairs[index, 1]
        if (tiles[node, 0] ^ tiles[other, 0]) | (tiles[node, 1] ^ tiles[other, 1]) < 2:
            node, other = _root(parent, node), _root(parent, other)
            parent[max(node, other)] = min(node, other)
    count = 0
    for node in range(len(parent)):
        # Every node points at an earlier one, which by now holds the group's number.
        if parent[node] == node:
            parent[node] = count
            count += 1
        else:
            parent[node] = parent[parent[node]]
    return count


@routine
def _root(parent: Indices, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@kernel
def _describe_groups(
    fine: Level,
    parent: Indices,
    obstacles: Obstacles,
    radius: float,
    coarse: Level,
    sums: NDArray[np.float64],
) -> None:
    """Give each group its tile, its area, and the member's point that is clear and near the centroid."""
    for node in range(len(parent)):
        group = parent[node]
        coarse.areas[group] += fine.areas[node]
        sums[group, 2] = -np.inf
        for axis in range(2):
            coarse.tiles[group, axis] = fine.tiles[node, axis] >> 1
            sums[group, axis] += fine.areas[node] * np.float64(fine.points[node, axis])
    for node in range(len(parent)):
        group, x, y = parent[node], np.float64(fine.points[node, 0]), np.float64(fine.points[node, 1])
        dx, dy = x - sums[group, 0] / coarse.areas[group], y - sums[group, 1] / coarse.areas[group]
        room = min(centre_clearance(obstacles.clearance, x, y), radius + ROOMY * coarse.tile)
        score = room - (dx * dx + dy * dy) / coarse.tile
        if score > sums[group, 2]:
            sums[group, 2], coarse.points[group, 0], coarse.points[group, 1] = score, x, y
