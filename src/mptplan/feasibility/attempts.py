"""The series of floods that may prove an end boxed in. In each, a finer flood follows one that leaks."""

import math
from typing import NamedTuple

import numpy as np

from mptplan.feasibility.convex_cover import convex_cover
from mptplan.feasibility.floodings import DrivingLevel, driving_flooding, sliding_flooding
from mptplan.feasibility.free_boxes import MOST_HALVINGS
from mptplan.feasibility.proof import reached_points, write_proof
from mptplan.feasibility.reachability import ENCLOSED, OUT_OF_TILES, Flood
from mptplan.feasibility.rooms import RoomSet
from mptplan.feasibility.turns import Attempt, FloodRunner
from mptplan.scene.query import Query
from mptplan.space.goal_region import GoalRegion

# Each flood that allows any motion has twice the sectors and half the side of the one before.
SLIDING_LEVELS, FIRST_SECTORS = 5, 16
# Per level of a forward-only car's floods: boxes to a turning radius, sectors, and sectors in a long move.
DRIVING_LEVELS = ((16, 32, 2), (32, 48, 2), (64, 96, 4), (128, 192, 10), (256, 384, 12), (512, 768, 12))
# A level with fewer sectors than this is skipped if its short move could jump a wall one cell thick.
ALWAYS_TRIED_SECTORS = 384
# No box is smaller than this many cells, and no flood starts from a disc of more boxes' radius than this.
LEAST_BOX, WIDEST_SOURCE = 2.0**-12, 512
# Rooms are of no use if their doorways, counted in edges of tiles, times the sectors are more than this.
MOST_DOORWAY_SEEDS = 12_000


class Ends(NamedTuple):
    """A query's ends, each with a yaw. Floods from the start have the sign 1, and those from the goal -1."""

    query: Query
    by_sign: dict[float, GoalRegion]
    runner: FloodRunner


def slide(ends: Ends) -> Attempt:
    """Flood from both ends with any motion allowed, so that the end with less room finishes first."""
    query, by_sign, runner = ends
    scene = query.scene
    swing = convex_cover(scene.robot, scene.world.resolution, True).swing_radius
    # At first a box is about as wide as the robot's corners move within a sector.
    widest = _power_of_two(max(min(swing * math.tau / FIRST_SECTORS or math.inf, scene.shape.inradius), 0.25))
    for level in range(SLIDING_LEVELS):
        side, sectors = widest / 2**level, FIRST_SECTORS << level if swing else 1
        signs = {
            Flood(
                scene.obstacles.cells,
                sliding_flooding(scene, end, by_sign[-sign], side, sectors, MOST_HALVINGS),
            ): sign
            for sign, end in by_sign.items()
            if end.tolerance <= WIDEST_SOURCE * side
        }
        if (flood := (yield from runner.first_to_end(list(signs)))) is None:
            break
        if flood.state == ENCLOSED:
            return (yield from write_proof(query, flood, signs[flood] > 0))
        del signs, flood
        yield None
    return None


def drive(ends: Ends, sign: float, levels: range) -> Attempt:
    """Follow a forward-only car from one end."""
    query, by_sign, runner = ends
    for level in _driving_levels(ends, sign, levels):
        flood = Flood(
            query.scene.obstacles.cells,
            driving_flooding(query.scene, by_sign[sign], by_sign[-sign], sign, level),
        )
        if not (yield from runner.first_to_end([flood])):
            break
        if flood.state == ENCLOSED:
            return (yield from write_proof(query, flood, sign > 0))
        yield None
    return None


def drive_between_rooms(ends: Ends, sign: float, levels: range) -> Attempt:
    """Follow a forward-only car only through narrow places. Each room that it gets to counts as reached."""
    query, by_sign, runner = ends
    scene, source, target = query.scene, by_sign[sign], by_sign[-sign]
    for level in _driving_levels(ends, sign, levels):
        rooms = RoomSet(scene, target)
        wide = rooms.new_wide_pieces(np.array([source.pose[:2]]))
        while True:
            yield from rooms.add(wide)
            if rooms.holds_target:
                break
            if len((doorways := rooms.doorways())[0]) * level.sectors > MOST_DOORWAY_SEEDS:
                return None
            flood = Flood(
                scene.obstacles.cells,
                driving_flooding(scene, source, target, sign, level, rooms.rooms, doorways),
            )
            yield None

            def has_leaked(flood: Flood, rooms: RoomSet = rooms) -> bool:
                return len(rooms.new_wide_pieces(reached_points(flood))) > 0

            if not (yield from runner.first_to_end([flood], has_leaked)):
                return None
            if flood.state == ENCLOSED:
                return (yield from write_proof(query, flood, sign > 0, rooms.members))
            if flood.state != OUT_OF_TILES:
                break
            wide = rooms.new_wide_pieces(reached_points(flood))
        yield None
    return None


def _driving_levels(ends: Ends, sign: float, indices: range) -> list[DrivingLevel]:
    scene, levels = ends.query.scene, []
    for boxes, sectors, turned in (DRIVING_LEVELS[index] for index in indices):
        side = scene.space.motion.turning / boxes
        # A thin robot with a wide turn needs smaller boxes, or no thin wall would rule one out.
        side = _power_of_two(min(side, max(scene.shape.inradius / 2, 0.25, side / 4)))
        stride = scene.space.motion.turning * math.tau / sectors
        if sectors < ALWAYS_TRIED_SECTORS and stride + 4 * side > 2 * scene.shape.inradius + 1:
            continue
        if side >= LEAST_BOX and ends.by_sign[sign].tolerance <= WIDEST_SOURCE * side:
            levels.append(DrivingLevel(side, sectors, turned))
    return levels


def _power_of_two(length: float) -> float:
    return 2.0 ** round(math.log2(length))
