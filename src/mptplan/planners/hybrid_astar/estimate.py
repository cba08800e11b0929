"""The estimate of the cost from a pose to the far end of a search.

Theta* from the far end gives the cost round the obstacles for the robot's inscribed circle, and the next
corner on that route. To it is added what turning towards that corner, and into the far end's heading, costs
in the better gear, with the penalties for reversing and for stops. A robot that faces the wrong way pays for
reversing as far as the first place that is wide enough for its footprint to turn. The sum is no lower bound.
"""

import math
from typing import NamedTuple

from mptplan._runtime.jit import routine
from mptplan.geometry.placement import Placement, place
from mptplan.geometry.segments import Pose
from mptplan.planners.theta_star.search import SOURCE, Graph, Search, expand, is_closed, position, separation
from mptplan.scene.access import Point
from mptplan.scene.tiles import Indices, piece_at
from mptplan.space.collision.clearance import centre_clearance
from mptplan.space.collision.shape import Shape
from mptplan.space.cost import stop_cost
from mptplan.space.motion import DIFFERENTIAL, DUBINS, OMNIDIRECTIONAL, Motion
from mptplan.space.state_space import Space

# The most roadmap nodes that one estimate may expand.
ESTIMATE_BUDGET = 2000
# The most hops of a route that are searched for a place to turn round.
MOST_HOPS = 16


class Routes(NamedTuple):
    """Theta* from the far end, on a level of the roadmap whose tiles are about as large as a step."""

    search: Search
    graph: Graph
    # The node of that level that holds each piece of the finest.
    nodes: Indices


@routine
def node_at(space: Space, routes: Routes, placement: Placement, fallback: int) -> int:
    """Return the closed node that holds the robot's inscribed circle, or else `fallback`."""
    x, y = place(placement, space.shape.incentre_x, space.shape.incentre_y)
    piece = piece_at(routes.graph.pieces, int(x), int(y))
    if piece < 0:
        return fallback
    node = int(routes.nodes[piece])
    is_known = is_closed(routes.search, node) or expand(
        space, routes.graph, routes.search, node, ESTIMATE_BUDGET
    )
    return node if is_known else fallback


@routine
def next_corner(routes: Routes, node: int) -> Point:
    return position(routes.graph.level, routes.search, routes.search.parents[node])


@routine
def arrival_alignment(routes: Routes, node: int, far_end: Pose, sign: float) -> float:
    """Return the cosine between the far end's heading, which may be NaN, and the last hop of a route."""
    search, level = routes.search, routes.graph.level
    while search.parents[node] != search.state[SOURCE]:
        node = search.parents[node]
    (ax, ay), (bx, by) = position(level, search, node), next_corner(routes, node)
    along = (bx - ax) * math.cos(far_end[2]) + (by - ay) * math.sin(far_end[2])
    return sign * along / separation((ax, ay), (bx, by))


@routine
def first_turning_place(space: Space, routes: Routes, node: int, placement: Placement, sign: float) -> float:
    """Return the route's cost from the first place on it that is wide enough for the robot to turn round.

    It is infinite if the robot can turn where it is, or has no need to.
    """
    shape, search, level = space.shape, routes.search, routes.graph.level
    (x, y), there = place(placement, shape.incentre_x, shape.incentre_y), next_corner(routes, node)
    if sign * ((there[0] - x) * placement[2] + (there[1] - y) * placement[3]) > 0.0:
        return math.inf
    # A robot that pivots needs the circle round its origin, and a car a little more than that round its body.
    needed = max(shape.circumradius, shape.inradius)
    if space.motion.kind != DIFFERENTIAL:
        needed = max(_half_diagonal(shape), shape.inradius) + 0.1 * space.motion.turning
    if centre_clearance(space.obstacles.clearance, x, y) >= needed:
        return math.inf
    for _ in range(MOST_HOPS):
        corner, there = search.parents[node], next_corner(routes, node)
        length, hop = separation((x, y), there), separation(position(level, search, node), there)
        rate = (search.costs[node] - search.costs[corner]) / hop if hop > 0.0 else 1.0
        dx, dy = (there[0] - x) / max(length, 1e-9), (there[1] - y) / max(length, 1e-9)
        for sample in range(1 + int(length / needed)):
            if _is_wide(space, x + sample * needed * dx, y + sample * needed * dy, dx, dy, needed):
                return search.costs[corner] + rate * (length - sample * needed)
        (x, y), node = there, corner
        if node == search.state[SOURCE]:
            break
    return float(search.costs[node])


@routine
def _half_diagonal(shape: Shape) -> float:
    cover = shape.cover
    if len(cover) == 0:
        return 0.0
    return 0.5 * separation((cover[0, 0], cover[0, 1]), (cover[-1, 0], cover[-1, 1])) + 0.7 * cover[0, 2]


@routine
def _is_wide(space: Space, x: float, y: float, dx: float, dy: float, needed: float) -> bool:
    """A route runs close to walls, so the room is also measured to either side of it."""
    clearance = space.obstacles.clearance
    aside = needed - centre_clearance(clearance, x, y)
    left, right = (
        centre_clearance(clearance, x - aside * dy, y + aside * dx),
        centre_clearance(clearance, x + aside * dy, y - aside * dx),
    )
    return aside <= 0.0 or max(left, right) >= 0.9 * needed


@routine
def estimate(
    space: Space,
    routes: Routes,
    node: int,
    placement: Placement,
    gear: float,
    sign: float,
    arrival: float,
    turning_place: float,
) -> float:
    """`arrival` is the `arrival_alignment`, `turning_place` the `first_turning_place`, and `sign` is -1 in
    the search from the goal.
    """
    search, motion, corner = routes.search, space.motion, routes.search.parents[node]
    here, there = place(placement, space.shape.incentre_x, space.shape.incentre_y), next_corner(routes, node)
    gap, hop = separation(here, there), separation(position(routes.graph.level, search, node), there)
    rate = (search.costs[node] - search.costs[corner]) / hop if hop > 0.0 else 1.0
    remaining = search.costs[corner] + rate * gap
    if motion.kind == OMNIDIRECTIONAL or gap == 0.0:
        return remaining
    alignment = sign * ((there[0] - here[0]) * placement[2] + (there[1] - here[1]) * placement[3]) / gap
    # Next to the far end, the direction to it says little about the turns that are left.
    trust = min(remaining / (2.0 * max(motion.turning, motion.arc_radius)), 1.0)
    forwards = trust * _turning_cost(motion, alignment) + stop_cost(motion, gear, 1.0)
    # A robot that faces away from its route has to reverse until it has room to turn round.
    reversing = motion.reverse_penalty * max(remaining - turning_place, 0.0) if alignment < 0.0 else 0.0
    if reversing > 0.0:
        forwards += (
            reversing + stop_cost(motion, gear, -1.0) - stop_cost(motion, gear, 1.0) + motion.cusp_penalty
        )
    if motion.kind == DIFFERENTIAL:
        if gear == 1.0 and motion.arc_radius > 0.0:
            forwards += trust * min(motion.arc_radius * _detour(alignment), motion.pivot_penalty)
        return remaining + forwards
    last_forwards, last_backwards = (
        trust * _turning_cost(motion, arrival),
        trust * _turning_cost(motion, -arrival),
    )
    if motion.kind == DUBINS:
        return remaining + forwards + last_forwards
    backwards = trust * _turning_cost(motion, -alignment) + stop_cost(motion, gear, -1.0)
    # Turning round takes two quarter circles, one of them in reverse, which advance the car by two radii.
    turning_round = (
        trust * motion.turning * (math.pi - 2.0 + 0.5 * math.pi * motion.reverse_penalty)
        + motion.cusp_penalty
    )
    ending_forwards = min(forwards, backwards + reversing + turning_round) + min(
        last_forwards, last_backwards + turning_round
    )
    return remaining + min(ending_forwards, backwards + last_backwards + motion.reverse_penalty * remaining)


@routine
def _turning_cost(motion: Motion, cosine: float) -> float:
    if math.isnan(cosine):
        return 0.0
    if motion.kind == DIFFERENTIAL:
        versine = max(1.0 - cosine, 0.0)
        return motion.turning * (math.sqrt(2.0 * versine) + 0.14 * versine**3)
    return motion.turning * _detour(cosine)


@routine
def _detour(cosine: float) -> float:
    """Return about a - sin(a): what a turn by the angle a on a unit circle adds to a long straight line."""
    versine = max(1.0 - cosine, 0.0)
    return 0.47 * versine * math.sqrt(versine) + 0.11 * versine**4
