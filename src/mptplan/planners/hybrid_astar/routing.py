"""The roadmap on which Hybrid A* finds the routes for its estimate."""

import weakref
from typing import NamedTuple

import numpy as np

from mptplan.scene.access import Entry
from mptplan.scene.preparation import padded
from mptplan.scene.query import Query
from mptplan.scene.scene import Scene
from mptplan.scene.tiles import Indices
from mptplan.space.collision.clearance import HALF_DIAGONAL
from mptplan.space.collision.sweep import incentre_at

# A larger map takes too long to prepare again in the middle of a call.
MOST_CELLS_PREPARED_AGAIN = 4_000_000

_NARROWER: weakref.WeakKeyDictionary[Scene, Scene] = weakref.WeakKeyDictionary()
_NODES: weakref.WeakKeyDictionary[Scene, dict[int, Indices]] = weakref.WeakKeyDictionary()


class Routing(NamedTuple):
    """A scene whose roadmap joins the two ends, and where they enter it."""

    scene: Scene
    entries: tuple[Entry, Entry]


def routing_for(query: Query) -> Routing | None:
    """A gap with less than a cell to spare may hold no node. Then the roadmap of a narrower robot is used."""
    scene, entries = query.scene, (query.start_entry, query.goal_entry)
    if not scene.roadmap.joins(*entries) and scene.blocked.size <= MOST_CELLS_PREPARED_AGAIN:
        if scene not in _NARROWER:
            padding = scene.shape.radius - (scene.robot.radius or 0.0) / scene.world.resolution
            _NARROWER[scene] = padded(scene, padding - min(HALF_DIAGONAL, 0.5 * scene.shape.inradius))
        scene = _NARROWER[scene]
        entries = scene.entries(incentre_at(scene.shape, query.start), incentre_at(scene.shape, query.goal))
    return Routing(scene, entries) if scene.roadmap.joins(*entries) else None


def nodes_of_pieces(scene: Scene, level: int) -> Indices:
    """Return the node on a level of the roadmap for each piece of the finest."""
    known = _NODES.setdefault(scene, {})
    if level not in known:
        nodes = np.arange(len(scene.roadmap.pieces.boards), dtype=np.int32)
        for parents in scene.roadmap.parents[:level]:
            nodes = parents[nodes]
        known[level] = nodes
    return known[level]
