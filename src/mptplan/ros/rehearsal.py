"""Planning once on a toy map, so that no goal waits for compilation and bad settings fail at start-up."""

import numpy as np

from mptplan import Map
from mptplan.ros.settings import Settings

CELLS = 48


def rehearse(settings: Settings) -> None:
    if fixed := settings.fixed_robot():
        robots = [fixed]
    else:
        # Nav2 may publish either kind of shape.
        robots = [settings.robot(radius=0.2)]
        if settings.motion != "holonomic":
            robots.append(settings.robot(footprint=[(0.2, 0.0), (-0.2, 0.2), (-0.2, -0.2)]))
    costs = np.zeros((CELLS, CELLS), np.uint8)
    empty = Map.from_costmap(costs, 1.0, (0.0, 0.0, 0.0))
    costs[:30, 22:25] = 100, 254, 100
    walled = Map.from_costmap(costs, 1.0, (0.0, 0.0, 0.0))
    for robot in robots:
        planner = settings.planner(empty, robot)
        planner.update(walled)
        result = planner.plan((10.0, 10.0, 0.0), (38.0, 10.0, 0.0), **settings.plan_options())
        planner.blocked_poses(result.samples(1.0)[:, :3])
