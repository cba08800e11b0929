"""A short way out for a start that slightly overlaps an obstacle."""

import math
from collections.abc import Iterator

import numpy as np

from mptplan.geometry.segments import Path, Pose, advance, end_of
from mptplan.space.collision.shape import grown
from mptplan.space.collision.sweep import pose_is_free
from mptplan.space.motion import DUBINS, is_car
from mptplan.space.state_space import Space, measure_path, path_through

# The deepest overlap that is escaped, as a share of the radius of the largest disc inside the robot.
DEEPEST = 0.75
DEPTHS, LENGTHS, DIRECTIONS = 24, 24, 24


def find_escape(space: Space, start: Pose, limit: float) -> Path | None:
    """Return a short path of at most `limit` to a free pose, along which the overlap never grows deeper.

    It is a free path for the robot shrunk by just the depth of the overlap.
    """
    start = start[0], start[1], 0.0 if math.isnan(start[2]) else start[2]
    # Shrinking far turns a thin part, such as a fork's tine, inside out. So the least depth that fits is
    # sought from below.
    shallow = 0.0
    for deep in (DEEPEST * space.shape.inradius * np.geomspace(1 / 256, 1, DEPTHS)).tolist():
        if pose_is_free(space.obstacles, grown(space.shape, -deep), start):
            break
        shallow = deep
    else:
        return None
    while deep - shallow > space.shape.epsilon:
        middle = (shallow + deep) / 2
        fits = pose_is_free(space.obstacles, grown(space.shape, -middle), start)
        shallow, deep = (shallow, middle) if fits else (middle, deep)
    shrunk = space._replace(
        shape=grown(space.shape, -deep), motion=space.motion._replace(reverse_penalty=0.0, cusp_penalty=0.0)
    )
    # Short ways are tried more finely than long ones.
    for length in np.geomspace(min(deep + 0.25, limit), limit, LENGTHS).tolist():
        for x, y, _ in _targets(space, start, length * (1 - 1e-9)):
            way = path_through(shrunk, np.array([start, (x, y, math.nan)]))
            if (
                way is not None
                and len(way)
                and measure_path(space, way)[1] <= limit
                and pose_is_free(space.obstacles, space.shape, end_of(way))
            ):
                return way
    return None


def _targets(space: Space, start: Pose, length: float) -> Iterator[Pose]:
    if is_car(space.motion):
        for distance in (length,) if space.motion.kind == DUBINS else (length, -length):
            for lock in (0.0, 0.5, -0.5, 0.99, -0.99):
                yield advance(start, distance, lock * length / space.motion.turning)
    else:
        for index in range(DIRECTIONS):
            yield advance((start[0], start[1], start[2] + math.tau * index / DIRECTIONS), length, 0.0)
