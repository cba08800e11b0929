"""A short way out for a start that slightly overlaps an obstacle."""

import math
from collections.abc import Iterator

import numpy as np

from mptplan import polygon
from mptplan.collision.shape import grown
from mptplan.collision.sweep import pose_is_free
from mptplan.motion.models import DUBINS, REEDS_SHEPP
from mptplan.motion.segments import Path, Pose, advance, end_of
from mptplan.space import Space, measure_path, path_through

# The deepest overlap that is escaped, as a share of half the width of the robot's thinnest part.
DEEPEST = 0.75
LENGTHS, DIRECTIONS = 24, 24


def find_escape(space: Space, start: Pose, limit: float) -> Path | None:
    """Return a short path of at most `limit` to a free pose, along which the overlap never grows deeper.

    It is a free path for the robot shrunk by just the depth of the overlap.
    """
    start = start[0], start[1], 0.0 if math.isnan(start[2]) else start[2]
    # Shrinking by more would turn a thin part, such as a fork's tine, inside out.
    thinnest = polygon.least_width(space.shape.outline) if space.shape.swing else math.inf
    shallow, deep = 0.0, DEEPEST * min(space.shape.core_radius, thinnest / 2)
    if not pose_is_free(space.obstacles, grown(space.shape, -deep), start):
        return None
    while deep - shallow > space.shape.hairline:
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
    if space.motion.kind in (DUBINS, REEDS_SHEPP):
        for distance in (length,) if space.motion.kind == DUBINS else (length, -length):
            for lock in (0.0, 0.5, -0.5, 0.99, -0.99):
                yield advance(start, distance, lock * length / space.motion.turning)
    else:
        for index in range(DIRECTIONS):
            yield advance((start[0], start[1], start[2] + math.tau * index / DIRECTIONS), length, 0.0)
