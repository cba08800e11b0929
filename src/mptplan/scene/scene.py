"""A map prepared for one robot: an immutable snapshot that threads share."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan.costs import Costs, Window
from mptplan.errors import InputError, require_number
from mptplan.geometry.segments import Path
from mptplan.maps import Map
from mptplan.robot import Robot
from mptplan.scene.access import Entry, Point, find_entries
from mptplan.scene.components import Components, label_components
from mptplan.scene.roadmap import Roadmap, build_roadmap
from mptplan.scene.tiles import TILE, Boards, pack_tiles
from mptplan.space.collision.capsule import pack_cells
from mptplan.space.collision.clearance import Clearance, measure_clearance, possible_cells
from mptplan.space.collision.disc import Obstacles
from mptplan.space.collision.shape import Shape, shape_in_cells
from mptplan.space.cost_field import NO_PRICES, Prices
from mptplan.space.motion import motion_in_cells
from mptplan.space.region_constraint import NO_FENCE
from mptplan.space.state_space import Space, least_clearance

# The most cells that a robot may reach from its origin, and that a preferred clearance may add.
MAX_REACH = 480
# The radii of arcs, in cells, between which curves are computed accurately.
MIN_TURNING, MAX_TURNING = 1e-6, 100_000
# Clearance is measured this many cells beyond the robot. More would lengthen strides and preparation.
STRIDE = 24
# The clearance field's 16 bits hold no more cells than this.
MAX_CAP = 1000
NO_COSTS = Costs()


class Layers(NamedTuple):
    """What is known of each cell. It depends only on the cells near by, so a window can be redone alone."""

    clearance: Clearance
    prices: Prices
    # The tiles of cells whose centre certainly holds the robot's core, and of those that possibly hold it.
    free: Boards
    possible: Boards


@dataclass(frozen=True, eq=False)
class Scene:
    world: Map
    robot: Robot
    allow_unknown: bool
    costs: Costs
    # The cells that block this robot.
    blocked: NDArray[np.bool_]
    space: Space
    # Where the robot's core, the largest disc inside it, can certainly go.
    roadmap: Roadmap
    # Where it can possibly go. What these components part, no path joins.
    possible: Components

    @classmethod
    def prepare(
        cls, world: Map, robot: Robot, allow_unknown: bool = False, costs: Costs = NO_COSTS
    ) -> "Scene":
        for name, metres in (("the robot's reach", robot.reach), ("clearance", costs.clearance)):
            if metres > MAX_REACH * world.resolution:
                raise InputError(
                    f"{name} is {metres / world.resolution:.6g} cells, and the limit is {MAX_REACH}; "
                    "give it in metres, or use a coarser map"
                )
        arc_radius_in_cells("turning_radius", robot.turning_radius or 0.0, world)
        shape, blocked = shape_in_cells(robot, world.resolution), costs.blocked_cells(world, allow_unknown)
        survey = _Survey(world, robot, allow_unknown, costs, blocked, shape)
        return survey.scene(survey.layers(np.s_[0 : world.shape[0], 0 : world.shape[1]]))

    def updated(self, world: Map) -> "Scene":
        """Return what `prepare` would for another map, measuring only round what differs."""
        old, costs = self.world, self.costs
        if world.frame != old.frame or (world.costs is None) != (old.costs is None):
            return Scene.prepare(world, self.robot, self.allow_unknown, costs)
        blocked = costs.blocked_cells(world, self.allow_unknown)
        changed = blocked != self.blocked
        if world.costs is not None:
            changed |= world.costs != old.costs
        if costs.unknown_weight:
            changed |= world.unknown != old.unknown
        if not len(rows := np.flatnonzero(changed.any(axis=1))):
            return replace(self, world=world, blocked=blocked)
        cols = np.flatnonzero(changed[rows[0] : rows[-1] + 1].any(axis=0))
        survey = _Survey(world, self.robot, self.allow_unknown, costs, blocked, self.shape)
        window = survey.around((slice(rows[0], rows[-1] + 1), slice(cols[0], cols[-1] + 1)))
        tiles = tuple(slice(part.start // TILE, -(-part.stop // TILE)) for part in window)
        layers = Layers(
            self.obstacles.clearance.copy(),
            self.space.prices.copy(),
            self.roadmap.pieces.free.copy(),
            self.possible.pieces.free.copy(),
        )
        fresh = survey.layers(window)
        layers.clearance[window], layers.prices[window] = fresh.clearance, fresh.prices
        layers.free[tiles], layers.possible[tiles] = fresh.free[:-1, :-1], fresh.possible[:-1, :-1]
        return survey.scene(layers)

    @property
    def shape(self) -> Shape:
        return self.space.shape

    @property
    def obstacles(self) -> Obstacles:
        return self.space.obstacles

    def clearance_along(self, path: Path) -> float:
        """Return the least distance between the robot and a blocked cell, up to about 1,000 cells."""
        space, cap = self.space, math.ceil(self.robot.reach / self.world.resolution) + STRIDE
        # An answer near the field's cap may be the cap's doing, so the field is measured farther out.
        while (least := least_clearance(space, path)) > cap - self.shape.core_radius - 2 and cap < MAX_CAP:
            cap = min(3 * cap, MAX_CAP)
            clearance = measure_clearance(self.blocked, cap, self.shape.core_radius)[0]
            space = space._replace(obstacles=Obstacles(self.obstacles.cells, clearance))
        return least

    def entries(self, start: Point, goal: Point) -> tuple[Entry, Entry]:
        """Return where two positions of the core join the roadmap."""
        roadmap = self.roadmap
        return find_entries(
            roadmap.pieces, roadmap.components[0], self.obstacles, self.shape.core_radius, start, goal
        )


@dataclass(frozen=True)
class _Survey:
    """The steps of preparing a map, which a fresh scene and an updated one share."""

    world: Map
    robot: Robot
    allow_unknown: bool
    costs: Costs
    blocked: NDArray[np.bool_]
    shape: Shape

    @property
    def cap(self) -> int:
        preferred = math.ceil(self.costs.clearance / self.world.resolution) + 1
        return math.ceil(self.robot.reach / self.world.resolution) + max(STRIDE, preferred)

    def around(self, window: Window) -> Window:
        """Return the whole tiles within reach of a window."""
        rows, cols = (
            slice(
                max(part.start - self.cap, 0) // TILE * TILE,
                min(-(-(part.stop + self.cap) // TILE) * TILE, side),
            )
            for part, side in zip(window, self.world.shape, strict=True)
        )
        return rows, cols

    def layers(self, window: Window) -> Layers:
        outer, radius = self.around(window), self.shape.core_radius
        inner = tuple(
            slice(part.start - rim.start, part.stop - rim.start)
            for part, rim in zip(window, outer, strict=True)
        )
        clearance, free = measure_clearance(self.blocked[outer], self.cap, radius)
        clearance, free = clearance[inner], free[inner]
        priced = self.costs.apply_to(self.world, self.allow_unknown)
        return Layers(
            clearance,
            self.costs.prices(self.world, window, clearance, radius) if priced else NO_PRICES,
            pack_tiles(free),
            pack_tiles(possible_cells(self.blocked[outer], radius)[inner]),
        )

    def scene(self, layers: Layers) -> Scene:
        obstacles, radius = Obstacles(pack_cells(self.blocked), layers.clearance), self.shape.core_radius
        motion = motion_in_cells(self.robot, self.world.resolution)
        return Scene(
            self.world,
            self.robot,
            self.allow_unknown,
            self.costs,
            self.blocked,
            Space(obstacles, self.shape, motion, NO_FENCE, layers.prices),
            build_roadmap(layers.free, obstacles, radius),
            label_components(layers.possible, obstacles, radius),
        )


def arc_radius_in_cells(name: str, metres: float, world: Map) -> float:
    """Convert a radius, of which 0 stands for no arcs, or refuse it."""
    cells = require_number(name, metres) / world.resolution
    if metres and not MIN_TURNING <= cells <= MAX_TURNING:
        raise InputError(f"{name} is {metres}; give between {MIN_TURNING:g} and {MAX_TURNING:,} cells' worth")
    return cells
