"""Shaping paths so that Nav2's controllers, MPPI above all, can follow them."""

import math

import numpy as np
from numpy.typing import NDArray

from mptplan import Planner, Result
from mptplan.geometry.sampling import poses_along, wrap_angles
from mptplan.geometry.segments import DISTANCE, TURN
from mptplan.ros.reading import Pose
from mptplan.space.motion import DUBINS, Motion
from mptplan.space.objective import ERROR_ALLOWANCE
from mptplan.space.state_space import path_through

Poses = NDArray[np.float64]

# MPPI makes a first turn of up to this many radians without backing up.
EASY_TURN = 1.0
# The places at which a first curve may join the path, in radii of the curve along the path.
JOINING_PLACES = (2.0, 3.0, 4.0, 6.0)
# A car within this many metres and radians of its path is still following it.
TRACKING_DISTANCE, TRACKING_ANGLE = 0.25, 0.4


def with_first_turn_driven(
    planner: Planner, result: Result, samples: Poses, radius: float, within: float
) -> Poses:
    """Return a differential robot's poses, with a forward curve in place of a first turn on the spot.

    MPPI drops every pose before the last of those nearest the robot, and so the whole turn. It then sees a
    path that starts behind the robot, and backs up. The curve joins the path `within` so many metres, and is
    used only if it has room.
    """
    poses, scene, world = samples[:, :3], planner.scene, planner.world
    first = result.segments[:1]
    if not len(first) or first[0, DISTANCE] or abs(first[0, TURN]) <= EASY_TURN:
        return poses
    room = max(scene.costs.margin, min(result.clearance, ERROR_ALLOWANCE)) / world.resolution
    space = scene.space._replace(motion=Motion(DUBINS, radius / world.resolution, 0.0, 0.0))
    step = np.diff(samples[:, 3]).max() / world.resolution
    best, least = poses, math.tau * radius
    for place in np.searchsorted(samples[:, 3], [n * radius for n in JOINING_PLACES if n * radius < within]):
        if (samples[: place + 1, 5] < 0).any():
            break
        curve = path_through(space, np.array([world.to_grid(poses[0]), world.to_grid(poses[place])]))
        if curve is None:
            continue
        detour = curve[:, DISTANCE].sum() * world.resolution - samples[place, 3]
        if detour < least and scene.clearance_along(curve) >= room - 1e-6:
            driven = world.to_world(poses_along(curve, step, math.pi))
            best, least = np.vstack([poses[0], driven[1:], poses[place:]]), detour
    return best


def place_on_path(samples: Poses, robot: Pose) -> Pose:
    """Return the pose of its last path from which to replan for a car, or its own if it has left that path.

    From a pose slightly off the path, a car needs a new manoeuvre to rejoin it exactly, though the
    controller would correct such an error by itself. MPPI also changes direction a little before each cusp.
    A path from there would send it back to the cusp, so a cusp that is near counts as reached.
    """
    distances = np.hypot(*(samples[:, :2] - robot[:2]).T) / TRACKING_DISTANCE
    angles = np.abs(wrap_angles(samples[:, 2] - robot[2])) / TRACKING_ANGLE
    errors = np.hypot(distances, angles)
    place = errors.argmin()
    if errors[place] > 1:
        return robot
    cusps = 1 + np.flatnonzero(samples[1:, 5] * samples[:-1, 5] < 0)
    if len(ahead := cusps[cusps > place]) and max(distances[ahead[0]], angles[ahead[0]]) <= 1:
        place = ahead[0]
    x, y, yaw = samples[place, :3].tolist()
    return x, y, yaw
