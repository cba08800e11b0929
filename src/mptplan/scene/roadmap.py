"""Graphs of free space with tiles of 8, 16, 32, ... cells, up to one tile for the whole map.

A node is a connected piece of free space inside one tile, so pooling never joins what a wall parts. The
nodes of the last level are the map's connected components.
"""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import hot_kernel, kernel, routine
from mptplan.scene.access import Entry
from mptplan.scene.tiles import (
    TILE,
    Boards,
    Indices,
    Pieces,
    describe_pieces,
    linked_pieces,
    spliced_pieces,
    widened,
)
from mptplan.space.collision.clearance import centre_clearance
from mptplan.space.collision.disc import Obstacles

# Room beyond the robot's radius, in tiles, past which a node's point gains nothing from being clearer.
ROOMY = 0.25
# From fewer nodes than this, building the whole of the next level is faster than splicing a part into it.
LEAST_SPLICED = 2000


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

    def ancestors(self, level: int) -> Indices:
        """Return the `ancestor` of every piece."""
        nodes = np.arange(len(self.pieces.boards), dtype=np.int32)
        for parents in self.parents[:level]:
            nodes = parents[nodes]
        return nodes

    def joins(self, start: Entry, goal: Entry) -> bool:
        labels = self.components[0]
        return min(start[0], goal[0]) >= 0 and labels.item(start[0]) == labels.item(goal[0])


def build_roadmap(
    free: Boards, obstacles: Obstacles, radius: float, earlier: tuple[Roadmap, range] | None = None
) -> Roadmap:
    """`earlier` is the roadmap of a map that differs only in a range of tile rows. The result is the same.

    Each level is then built for a band of rows alone. The rows next to the changed ones get new links, and
    the band is one row wider again, so that those links are complete.
    """
    old, changed = earlier or (None, range(len(free)))
    band = widened(changed, 2, len(free))
    pieces, pairs = linked_pieces(free, obstacles, radius, band)
    level = _empty_level(TILE, len(pieces.boards), len(pairs))
    describe_pieces(pieces, band.start, obstacles.clearance, radius + ROOMY * TILE, *level[1:4])
    _link(level, pairs, np.arange(len(pieces.boards), dtype=np.int32))
    if old:
        pieces, level = (
            spliced_pieces(old.pieces, free, pieces, band),
            _spliced(old.levels[0], level, changed),
        )
    levels = [level]
    parents: list[Indices] = []
    while levels[-1].tile < max(obstacles.clearance.shape):
        fine, changed = levels[-1], range(changed.start // 2, (changed.stop + 1) // 2)
        if not old or len(fine.areas) < LEAST_SPLICED:
            level, parent = _coarser(fine, slice(0, len(fine.areas)), obstacles, radius)
        else:
            band, was = range(2 * (changed.start - 2), 2 * (changed.stop + 2)), old.levels[len(levels)]
            part, parent = _coarser(fine, _nodes_in(fine, band), obstacles, radius)
            level, kept = _spliced(was, part, changed), _nodes_in(old.levels[len(parents)], band)
            known, offset = old.parents[len(parents)], _nodes_in(was, range(band.start // 2, 0)).start
            later = known[kept.stop :] + (len(level.areas) - len(was.areas))
            parent = np.concatenate([known[: kept.start], parent + offset, later])
        levels.append(level)
        parents.append(parent)
    components = [np.arange(len(levels[-1].areas), dtype=np.int32)]
    for parent in reversed(parents):
        components.insert(0, components[0].take(parent))
    return Roadmap(pieces, tuple(levels), tuple(parents), tuple(components))


def _coarser(fine: Level, nodes: slice, obstacles: Obstacles, radius: float) -> tuple[Level, Indices]:
    """Return the next level for the nodes of some rows, and their parents in it. All are numbered from 0."""
    part = Level(
        fine.tile, fine.tiles[nodes], fine.points[nodes], fine.areas[nodes], fine.spans[nodes], fine.links
    )
    pairs, parent = np.empty((len(fine.links) // 2, 2), np.int32), np.empty(len(part.areas), np.int32)
    pairs = pairs[: _list_pairs(part, nodes.start, pairs)]
    coarse = _empty_level(2 * fine.tile, group_nodes(part.tiles, pairs, parent), len(pairs))
    _describe_groups(part, parent, obstacles, radius, coarse, np.zeros((len(coarse.areas), 3)))
    return coarse._replace(links=coarse.links[: _link(coarse, pairs, parent)]), parent


def _nodes_in(level: Level, rows: range) -> slice:
    """Nodes are in order of their tiles' rows."""
    return slice(*(bisect_left(level.tiles[:, 1], row) for row in (rows.start, rows.stop)))


def _spliced(old: Level, part: Level, changed: range) -> Level:
    """Return an earlier level with the nodes of the changed rows, and of those next to them, replaced."""
    rows = range(changed.start - 1, changed.stop + 1)
    gone, new = _nodes_in(old, rows), _nodes_in(part, rows)
    gone_links, new_links = (
        slice(
            *(
                level.spans.item(node, 0) if node < len(level.spans) else len(level.links)
                for node in (nodes.start, nodes.stop)
            )
        )
        for level, nodes in ((old, gone), (part, new))
    )
    return Level(
        old.tile,
        _replaced(old.tiles, gone, part.tiles[new]),
        _replaced(old.points, gone, part.points[new]),
        _replaced(old.areas, gone, part.areas[new]),
        _renumbered(old.spans, gone, part.spans[new], gone_links, new_links),
        _renumbered(old.links, gone_links, part.links[new_links], gone, new),
    )


def _replaced(old: NDArray[Any], places: slice, part: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([old[: places.start], part, old[places.stop :]])


def _renumbered(old: Indices, places: slice, part: Indices, gone: slice, new: slice) -> Indices:
    """Put a part in some places of an array of numbers, among which the `new` ones replace those `gone`."""
    moved = gone.start - new.start
    numbers = _replaced(old, places, part + moved)
    numbers[places.start + len(part) :] += new.stop + moved - gone.stop
    return numbers


def _empty_level(tile: int, nodes: int, pairs: int) -> Level:
    return Level(
        tile,
        tiles=np.empty((nodes, 2), np.int32),
        points=np.empty((nodes, 2), np.float32),
        areas=np.zeros(nodes, np.int32),
        spans=np.zeros((nodes, 2), np.int32),
        links=np.empty(2 * pairs, np.int32),
    )


@hot_kernel
def _list_pairs(part: Level, first: int, pairs: Indices) -> int:
    """List each link among a level's nodes from `first` on, numbered from there. Return their count."""
    count = 0
    for node in range(len(part.spans)):
        for link in range(part.spans[node, 0], part.spans[node, 1]):
            other = part.links[link] - first
            if node < other < len(part.spans):
                pairs[count, 0], pairs[count, 1] = node, other
                count += 1
    return count


@hot_kernel
def _link(level: Level, pairs: Indices, node_of: Indices) -> int:
    """Link the nodes that the pairs map to, and return how much of `links` that takes."""
    spans, links = level.spans, level.links
    for index in range(len(pairs)):
        node, other = node_of[pairs[index, 0]], node_of[pairs[index, 1]]
        if node != other:
            spans[node, 1] += 1
            spans[other, 1] += 1
    total = 0
    for node in range(len(spans)):
        spans[node, 0], spans[node, 1], total = total, total, total + spans[node, 1]
    for index in range(len(pairs)):
        node, other = node_of[pairs[index, 0]], node_of[pairs[index, 1]]
        known = node == other
        for link in range(spans[node, 0], spans[node, 1]):
            known |= links[link] == other
        if not known:
            links[spans[node, 1]], links[spans[other, 1]] = other, node
            spans[node, 1] += 1
            spans[other, 1] += 1
    return total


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


@hot_kernel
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
