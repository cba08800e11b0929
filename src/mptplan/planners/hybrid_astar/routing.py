"""The roadmap on which Hybrid A* finds the routes for its estimate."""

import weakref
from typing import NamedTuple

from mptplan.scene.access import Entry, find_entries
from mptplan.scene.preparation import padded
from mptplan.scene.query import Query
from mptplan.scene.scene import Scene
from mptplan.scene.tiles import Indices
from mptplan.space.collision.clearance import HALF_DIAGONAL
from mptplan.space.collision.sweep import incentre_at

# A larger map takes too long to prepare again in the middle of a call.
MOST_CELLS_PREPARED_AGAIN = 4_000_000
# The wider robot has this share of the barrier's width on each side.
ROOMY_BARRIER_SHARE = 0.55

_RESIZED: weakref.WeakKeyDictionary[Scene, dict[float, Scene]] = weakref.WeakKeyDictionary()
_NODES: weakref.WeakKeyDictionary[Scene, dict[int, Indices]] = weakref.WeakKeyDictionary()


class Routing(NamedTuple):
    """A scene whose roadmap joins the two ends, and where they enter it."""

    scene: Scene
    entries: tuple[Entry, Entry]


def routing_for(query: Query) -> Routing | None:
    """A gap with less than a cell to spare may hold no node. Then the roadmap of a narrower robot is used."""
    scene, entries = query.scene, (query.start_entry, query.goal_entry)
    if scene.roadmap.joins(*entries):
        return Routing(scene, entries)
    return _routing_with(query, -min(HALF_DIAGONAL, 0.5 * scene.shape.inradius))


def roomy_routing_for(query: Query) -> Routing | None:
    """Return the roadmap of a wider robot, whose routes keep out of gaps that would cost much clearance."""
    return _routing_with(query, ROOMY_BARRIER_SHARE * query.scene.space.cost_field.barrier)


def _routing_with(query: Query, growth: float) -> Routing | None:
    scene, shape = query.scene, query.scene.shape
    if scene.blocked.size > MOST_CELLS_PREPARED_AGAIN:
        return None
    if growth not in (known := _RESIZED.setdefault(scene, {})):
        padding = shape.radius - (scene.robot.radius or 0.0) / scene.world.resolution
        known[growth] = padded(scene, padding + growth)
    other, ends = known[growth], (incentre_at(shape, query.start), incentre_at(shape, query.goal))
    radius = min(shape.inradius, other.shape.inradius)
    entries = find_entries(other.roadmap.pieces, other.roadmap.components[0], other.obstacles, radius, *ends)
    return Routing(other, entries) if other.roadmap.joins(*entries) else None


def nodes_of_pieces(scene: Scene, level: int) -> Indices:
    """Return the node on a level of the roadmap for each piece of the finest."""
    known = _NODES.setdefault(scene, {})
    if level not in known:
        known[level] = scene.roadmap.ancestors(level)
    return known[level]
