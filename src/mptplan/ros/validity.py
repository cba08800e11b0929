"""Whether the part of a path that lies ahead of the robot is still free."""

import logging
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from mptplan import InputError
from mptplan.maps.grid import LETHAL_COST, UNKNOWN_COST
from mptplan.ros.costmap_cache import CostmapCache
from mptplan.ros.error_codes import PlanningError, describe
from mptplan.ros.reading import Message, planar

logger = logging.getLogger("mptplan")


def fill_response(cache: CostmapCache, request: Message, response: Message) -> None:
    """Fill in an IsPathValid response. A path that cannot be checked is not valid."""
    try:
        invalid = _invalid_poses(cache, request)
    except Exception as error:
        logger.warning("The path cannot be checked: %s", describe(error))
        return
    # Jazzy's request has only the path, so the later fields are read with defaults.
    if getattr(request, "stop_at_first_collision", False):
        invalid = invalid[:1]
    response.is_valid, response.invalid_pose_indices = not invalid, invalid
    if hasattr(response, "success"):
        response.success = True


def _invalid_poses(cache: CostmapCache, request: Message) -> list[int]:
    if getattr(request, "layer_name", "") or getattr(request, "footprint", ""):
        raise InputError("layer_name and footprint are not supported; ask planner_server for those")
    if not (path := request.path).poses:
        raise InputError("it is empty")
    planner, costmap, _ = cache.prepared()
    given = [planar("a pose", stamped.pose.position, stamped.pose.orientation) for stamped in path.poses]
    poses = cache.frames.convert(given, path.header, costmap.frame_id)

    # Poses behind the robot are skipped. If TF cannot find the robot, every pose is checked.
    first = 0
    with suppress(PlanningError):
        first = int(np.hypot(*(poses - cache.frames.robot_pose(costmap.frame_id)).T[:2]).argmin())
    ahead = _within(poses[first:], getattr(request, "max_lookahead_distance", 0.0))

    costs = costmap.costs_under(ahead)
    invalid = np.where(
        costs == UNKNOWN_COST,
        getattr(request, "consider_unknown_as_obstacle", False),
        costs >= getattr(request, "max_cost", LETHAL_COST),
    )
    invalid[planner.blocked_poses(ahead)] = True
    return (first + np.flatnonzero(invalid)).tolist()


def _within(poses: NDArray[np.float64], lookahead: float) -> NDArray[np.float64]:
    if not lookahead > 0:
        return poses
    along = np.hypot(*np.diff(poses, axis=0).T[:2]).cumsum()
    return poses[: 1 + np.searchsorted(along, lookahead, side="right")]
