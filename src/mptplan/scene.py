"""A map prepared for one robot: an immutable snapshot that threads share."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mptplan.collision.capsule import pack_cells
from mptplan.collision.clearance import measure_clearance, possible_cells
from mptplan.collision.disc import Obstacles
from mptplan.collision.fence import NO_FENCE
from mptplan.collision.shape import Shape, shape_in_cells
from mptplan.errors import InputError
from mptplan.maps import Map
from mptplan.motion.models import motion_in_cells
from mptplan.prices import NO_PRICES
from mptplan.roadmap.access import Entry, Point, find_entries
from mptplan.roadmap.pyramid import Roadmap, build_roadmap
from mptplan.roadmap.tiles import pack_tiles
from mptplan.robot import Robot
from mptplan.space import Space

MAX_REACH = 500
# Clearance is measured this many cells beyond the robot. More would lengthen strides and preparation.
STRIDE = 24


@dataclass(frozen=True, eq=False)
class Scene:
    world: Map
    robot: Robot
    # The cells that block this robot.
    blocked: NDArray[np.bool_]
    space: Space
    # Where the largest disc inside the robot can certainly go.
    roadmap: Roadmap

    @classmethod
    def prepare(cls, world: Map, robot: Robot, allow_unknown: bool = False) -> "Scene":
        reach = _reach(robot) / world.resolution
        if reach > MAX_REACH:
            raise InputError(
                f"the robot reaches {reach:.0f} cells from its origin, and the limit is {MAX_REACH}; give its "
                "size in metres, or use a coarser map"
            )
        blocked = world.blocked & ~world.unknown if allow_unknown else world.blocked
        shape = shape_in_cells(robot, world.resolution)
        clearance, free = measure_clearance(blocked, math.ceil(reach) + STRIDE, shape.core_radius)
        obstacles = Obstacles(pack_cells(blocked), clearance)
        roadmap = build_roadmap(pack_tiles(free), obstacles, shape.core_radius)
        space = Space(obstacles, shape, motion_in_cells(robot, world.resolution), NO_FENCE, NO_PRICES)
        return cls(world, robot, blocked, space, roadmap)

    @property
    def shape(self) -> Shape:
        return self.space.shape

    @property
    def obstacles(self) -> Obstacles:
        return self.space.obstacles

    @cached_property
    def possible(self) -> Roadmap:
        """Where that disc can possibly go. What this roadmap parts, no path joins."""
        cells = possible_cells(self.blocked, self.shape.core_radius)
        return build_roadmap(pack_tiles(cells), self.obstacles, self.shape.core_radius)

    def entries(self, start: Point, goal: Point) -> tuple[Entry, Entry]:
        """Return where two positions of that disc join the roadmap."""
        roadmap = self.roadmap
        return find_entries(
            roadmap.pieces, roadmap.components[0], self.obstacles, self.shape.core_radius, start, goal
        )


def _reach(robot: Robot) -> float:
    return robot.radius or max((math.hypot(*corner) for corner in robot.footprint or ()), default=0.0)
