"""The map that both sides of a race with a peer are given."""

from typing import NamedTuple

import numpy as np

from mptplan import InputError, Map, Robot
from mptplan.bench.costmaps import COST_SCALING, INFLATION_RADIUS, inflate
from mptplan.bench.inflated import InflatedGrid
from mptplan.bench.outcomes.query_sets import QuerySet
from mptplan.geometry import polygon


class Inflation(NamedTuple):
    """The settings of Nav2's inflation layer: two radii in metres, and the decay of the cost per metre."""

    inscribed_radius: float = 0.0
    inflation_radius: float = 0.0
    cost_scaling_factor: float = 0.0


def on_shared_map(query_set: QuerySet, kind: str) -> tuple[QuerySet, Inflation]:
    """Put the queries on the "plain" map, on Nav2's "costmap", or for a point on the "inflated" grid."""
    world, robot = query_set.world, query_set.robot
    if kind == "costmap":
        inscribed = robot.reach
        if robot.footprint is not None:
            inscribed = max(polygon.depths(np.zeros((1, 2)), np.array(robot.footprint)).item(), 0.0)
        # Nav2's planners check a footprint much more slowly unless the inflation reaches beyond its corners.
        inflation = Inflation(inscribed, max(INFLATION_RADIUS, robot.reach + world.resolution), COST_SCALING)
        costs = inflate(world.blocked, world.resolution, inscribed, inflation.inflation_radius)
        return query_set._replace(world=Map.from_costmap(costs, world.resolution, world.origin)), inflation
    if kind == "inflated":
        if robot.footprint is not None:
            raise InputError("--peer-map inflated is for discs; for a footprint choose plain or costmap")
        free = InflatedGrid(world.blocked, robot.reach / world.resolution).free
        point = Robot(radius=0.0, motion=robot.motion, turning_radius=robot.turning_radius)
        query_set = query_set._replace(
            world=Map.from_array(~free, world.resolution, world.origin), robot=point
        )
    return query_set, Inflation()
