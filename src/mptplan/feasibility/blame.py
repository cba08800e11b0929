"""Finding the keep-out zone that blocks a pose."""

from dataclasses import replace

import numpy as np

from mptplan.feasibility.free_poses import free_versions
from mptplan.geometry.segments import Pose
from mptplan.maps.grid import LETHAL_COST
from mptplan.maps.zones import Zone, zone_costs
from mptplan.scene.preparation import map_obstacles
from mptplan.scene.scene import Scene
from mptplan.space.collision.disc import obstacles_of


def blocking_zone(scene: Scene, pose: Pose) -> Zone | None:
    """Return a zone that blocks a pose at which the map alone leaves the robot free."""
    if not scene.zones:
        return None
    reach = scene.robot.reach / scene.world.resolution + 2
    rows, cols = window = scene.world.frame.cells_near(np.array([pose[:2]]), reach)
    moved, frame = (pose[0] - cols.start, pose[1] - rows.start, pose[2]), scene.world.frame.window(rows, cols)

    def is_free_among(blocked: np.ndarray) -> bool:
        space = scene.space._replace(obstacles=obstacles_of(blocked, scene.cap))
        return any(free_versions(replace(scene, space=space), moved))

    if not is_free_among(blocked := map_obstacles(scene.world, scene.allow_unknown, window)):
        return None
    for zone in scene.zones:
        cells = zone_costs([zone], frame) == LETHAL_COST
        if cells.any() and not is_free_among(blocked := blocked | cells):
            return zone
    return None
