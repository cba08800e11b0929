"""Shuffling out of a tight slot: drive until contact, change direction, and repeat.

This is a breadth-first search from a tree's root over moves that end at an obstacle, so it needs few cusps.
A move is one arc at full lock, a line, or an arc to one side and then to the other, which shifts the car
sideways. The search hands over to the ordinary one wherever a move of a whole step is free.
"""

import math

from mptplan._runtime.heap import least_priority, pop, push
from mptplan._runtime.jit import large_routine, routine
from mptplan.geometry.placement import placement_of
from mptplan.geometry.segments import ALONG_HEADING, Pose, follow, start_of, wrap_angle
from mptplan.planners.hybrid_astar.bins import find_slot
from mptplan.planners.hybrid_astar.primitives import Lattice, reversed_move
from mptplan.planners.hybrid_astar.tree import (
    COST_SO_FAR,
    GEAR,
    ROADMAP_NODE,
    SHUFFLE_LIST,
    STATE_COUNT,
    StateTree,
    add_state,
)
from mptplan.space.collision.sweep import free_share
from mptplan.space.cost import segment_cost, shift
from mptplan.space.region_constraint import segment_is_inside
from mptplan.space.state_space import Space

# The shares of its way to contact after which an arc changes sides.
SWITCHES = (1.0, 0.25, 0.5, 0.75)
# How near to an obstacle a move ends, in steps.
CONTACT_PRECISION = 1 / 128
# With a slack s, a move turns the car by up to s / R, or shifts it by a quarter of s^2 / R. These are the
# numbers of bins in s / R and in s^2 / R.
TURN_BINS, ASIDE_BINS = 3.0, 4.0
# The most states that one call adds.
SHUFFLE_STATES = 2 * 3 * 2 * len(SWITCHES)


@large_routine
def shuffle(space: Space, lattice: Lattice, tree: StateTree, sign: float) -> int:
    """Add the moves from the next state. Return a state that is out of the slot, or else -1."""
    queue, escaped = tree.open_lists[SHUFFLE_LIST], -1
    moves, parent = least_priority(queue), pop(queue)
    root = start_of(tree.states, 0)
    slack = _room(space, lattice, root, 1.0, 0.0) - _room(space, lattice, root, -1.0, 0.0)
    slack = min(max(slack, lattice.step / 16), lattice.step)
    for gear in (1.0, -1.0):
        # A state at contact cannot go on in the same direction.
        for lock in range(-1, 2 if moves == 0.0 or gear * sign != tree.states[parent, GEAR] else -1):
            curvature = lock / space.motion.turning
            room = _room(space, lattice, start_of(tree.states, parent), gear, curvature)
            for index in range(
                0 if room == 0.0 else len(SWITCHES) if lock and abs(room) < lattice.step else 1
            ):
                before, length = tree.counts[STATE_COUNT], abs(SWITCHES[index] * room)
                state = _drive(space, tree, sign, parent, gear * length, curvature)
                if index and state >= 0:
                    rest = _room(space, lattice, start_of(tree.states, state), gear, -curvature)
                    state, length = (
                        _drive(space, tree, sign, state, rest, -curvature) if rest else -1,
                        length + abs(rest),
                    )
                tree.counts[SHUFFLE_LIST] += 2
                if state >= 0 and length >= lattice.step and escaped < 0:
                    escaped = state
                elif state >= 0 and length < lattice.step and _claim_bin(space, lattice, tree, state, slack):
                    push(queue, moves + 1.0, state)
                else:
                    tree.counts[STATE_COUNT] = before
    return escaped


@routine
def _room(space: Space, lattice: Lattice, start: Pose, gear: float, curvature: float) -> float:
    """Return the signed distance to contact, up to a step."""
    move = gear * lattice.step, gear * lattice.step * curvature, ALONG_HEADING
    return move[0] * free_share(
        space.obstacles, space.shape, placement_of(start), move, CONTACT_PRECISION * lattice.step
    )


@large_routine
def _drive(space: Space, tree: StateTree, sign: float, parent: int, distance: float, curvature: float) -> int:
    start, move, gear = (
        start_of(tree.states, parent),
        (distance, distance * curvature, ALONG_HEADING),
        tree.states[parent, GEAR],
    )
    if not segment_is_inside(space.constraint, start, move):
        return -1
    end, driven = follow(start, move), move if sign > 0.0 else reversed_move(move)
    cost = segment_cost(space.motion, space.cost_field, gear, start if sign > 0.0 else end, driven)
    state = add_state(
        tree, end, parent, move, tree.states[parent, COST_SO_FAR] + cost, shift(gear, driven[0])
    )
    tree.links[state, ROADMAP_NODE] = tree.links[parent, ROADMAP_NODE]
    return state


@routine
def _claim_bin(space: Space, lattice: Lattice, tree: StateTree, state: int, slack: float) -> bool:
    """Whether a state is the first in its bin. Bins are about as large as what one move gains.

    Contact fixes how far ahead the car is, so they only tell apart how far aside and how turned it is.
    """
    root, pose = start_of(tree.states, 0), start_of(tree.states, state)
    turn = slack / space.motion.turning
    aside = (pose[1] - root[1]) * math.cos(root[2]) - (pose[0] - root[0]) * math.sin(root[2])
    place = math.floor(ASIDE_BINS * aside / (slack * turn)) * 4096 + math.floor(
        TURN_BINS * wrap_angle(pose[2] - root[2]) / turn
    )
    # The low three bits of an ordinary bin's key are never all 0.
    key = (place * 4 + 2 + (tree.states[state, GEAR] < 0.0)) * 8
    slot = find_slot(tree.bins, key)
    if tree.bins[slot, 0]:
        return False
    tree.bins[slot, 0], tree.bins[slot, 1] = key, state
    return True
