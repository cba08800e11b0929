"""A map prepared for one robot: an immutable snapshot that threads share."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mptplan.costs import Costs
from mptplan.geometry.segments import DISTANCE, TURN, Path, end_of
from mptplan.maps import Map
from mptplan.maps.raster import Values
from mptplan.maps.zones import Zone
from mptplan.robot import Robot
from mptplan.scene.access import Entry, Point, find_entries
from mptplan.scene.components import Components
from mptplan.scene.roadmap import Roadmap
from mptplan.scene.tiles import Indices
from mptplan.space.collision.disc import Obstacles, obstacles_of
from mptplan.space.collision.shape import Shape
from mptplan.space.state_space import Space, least_clearance

# The clearance field's 16 bits hold no more cells than this.
MAX_CAP = 1000


@dataclass(frozen=True, eq=False)
class Scene:
    """`preparation.prepare` makes one."""

    world: Map
    robot: Robot
    allow_unknown: bool
    costs: Costs
    objective: str
    # The keep-out zones, placed in the world, and their Nav2 cost in each cell if there are any.
    zones: tuple[Zone, ...]
    zone_costs: Values | None
    # The cells that block this robot.
    blocked: NDArray[np.bool_]
    # The distance in cells up to which clearance is measured.
    cap: int
    space: Space
    # Where the robot's inscribed circle can certainly go.
    roadmap: Roadmap
    # Where it can possibly go. No path joins two of these components.
    possible: Components
    # The pairs of pieces that join those components, which an update starts from.
    possible_pairs: Indices
    # What planners have learned of these obstacles and this shape, each under the class that holds it.
    caches: dict[type, Any] = field(default_factory=dict)

    @property
    def shape(self) -> Shape:
        return self.space.shape

    @property
    def obstacles(self) -> Obstacles:
        return self.space.obstacles

    def clearance_along(self, path: Path) -> float:
        """Return the least distance between the robot and a blocked cell, up to about 1,000 cells."""
        space, cap, moved = self.space, self.cap, path
        # An answer near the cap may be due to the cap, so the cells round the path are measured farther out.
        while (least := least_clearance(space, moved)) > cap - self.shape.inradius - 2 and cap < MAX_CAP:
            cap = min(3 * cap, MAX_CAP)
            bulge = np.abs(path[:, DISTANCE] * np.minimum(np.abs(path[:, TURN]), 1)).max()
            reach = cap + math.ceil(self.shape.circumradius + bulge) + 2
            rows, cols = self.world.frame.cells_near(np.vstack([path[:, :2], end_of(path)[:2]]), reach)
            space = space._replace(obstacles=obstacles_of(self.blocked[rows, cols], cap))
            moved = path.copy()
            moved[:, :2] -= cols.start, rows.start
        return least

    def entries(self, start: Point, goal: Point) -> tuple[Entry, Entry]:
        """Return where two positions of the inscribed circle join the roadmap."""
        roadmap = self.roadmap
        return find_entries(
            roadmap.pieces, roadmap.components[0], self.obstacles, self.shape.inradius, start, goal
        )
