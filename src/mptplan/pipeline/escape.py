"""A short way out for a start that slightly overlaps an obstacle, or that hangs over the map's edge."""

import math
from collections.abc import Iterator

import numpy as np

from mptplan.geometry.segments import DISTANCE, YAW, Path, Pose, advance, end_of
from mptplan.pipeline.approach import straight
from mptplan.scene.scene import Scene
from mptplan.space.collision.disc import Obstacles, obstacles_of
from mptplan.space.collision.shape import grown
from mptplan.space.collision.sweep import pose_is_free
from mptplan.space.motion import DUBINS, is_car
from mptplan.space.state_space import Space, path_is_free, path_through

# The deepest overlap that is escaped, as a share of the radius of the largest disc inside the robot.
DEEPEST = 0.75
OVERLAP_DEPTHS, LENGTHS, DIRECTIONS = 24, 24, 24
# The most cells that an escape may be long if unknown space is allowed, which bounds the cells copied for it.
LONGEST_IN_UNKNOWN = 200


def find_escape(scene: Scene, start: Pose, limit: float, leave: float) -> Path | None:
    """Return a short path of at most `limit` to a free pose, along which the overlap never grows deeper.

    Unless `leave` is 0, the path is straight, forwards or backwards as its sign says.
    """
    start = start[0], start[1], 0.0 if math.isnan(start[2]) else start[2]
    if scene.allow_unknown:
        limit = min(limit, LONGEST_IN_UNKNOWN)
        return _way_out(scene.space, *_without_the_edge(scene, start, limit), start, limit, leave)
    return _way_out(scene.space, scene.obstacles, (0, 0), start, limit, leave)


def _without_the_edge(scene: Scene, start: Pose, limit: float) -> tuple[Obstacles, tuple[int, int]]:
    """Return the obstacles round a start, and their first cell.

    What lies beyond the map's edge is unknown, so it is no obstacle here. Walls that meet the edge go on.
    """
    reach = math.ceil(limit + scene.shape.circumradius + scene.shape.radius) + 1
    cols, rows = (np.arange(int(centre) - reach, int(centre) + reach + 2) for centre in start[:2])
    height, width = scene.blocked.shape
    nearby = scene.blocked[np.ix_(rows.clip(0, height - 1), cols.clip(0, width - 1))]
    return obstacles_of(nearby, scene.cap), (int(cols[0]), int(rows[0]))


def _way_out(
    space: Space, obstacles: Obstacles, corner: tuple[int, int], start: Pose, limit: float, leave: float
) -> Path | None:
    """Return a path that is free of some obstacles for the robot shrunk by just the depth of its overlap.

    `corner` is where the obstacles' first cell lies on the map. The path ends free on the map itself.
    """
    start = start[0] - corner[0], start[1] - corner[1], start[2]
    shrunk = space._replace(
        obstacles=obstacles, motion=space.motion._replace(reverse_penalty=0.0, cusp_penalty=0.0)
    )
    if (depth := _overlap(shrunk, start)) is None:
        return None
    shrunk = shrunk._replace(shape=grown(space.shape, -depth))
    # Short ways are tried more finely than long ones.
    for length in np.geomspace(min(depth + 0.25, limit), limit, LENGTHS).tolist():
        for way in _ways(shrunk, start, length * (1 - 1e-9), leave):
            if way is None or not len(way) or np.abs(way[:, DISTANCE]).sum() > limit:
                continue
            way[:, :YAW] += corner
            if pose_is_free(space.obstacles, space.shape, end_of(way)):
                return way
    return None


def _overlap(space: Space, pose: Pose) -> float | None:
    """Return by how much the robot must shrink to be free, or None if that is too much."""
    # Shrinking far turns a thin part, such as a fork's tine, inside out. So the least depth that fits is
    # sought from below.
    shallow = 0.0
    for deep in (DEEPEST * space.shape.inradius * np.geomspace(1 / 256, 1, OVERLAP_DEPTHS)).tolist():
        if pose_is_free(space.obstacles, grown(space.shape, -deep), pose):
            break
        shallow = deep
    else:
        return None
    while deep - shallow > space.shape.epsilon:
        middle = (shallow + deep) / 2
        fits = pose_is_free(space.obstacles, grown(space.shape, -middle), pose)
        shallow, deep = (shallow, middle) if fits else (middle, deep)
    return float(deep)


def _ways(space: Space, start: Pose, length: float, leave: float) -> Iterator[Path | None]:
    """Yield the paths to poses that are `length` away, with None for each that is blocked."""
    if leave:
        line = straight(space.motion, start, math.copysign(length, leave))
        yield line if path_is_free(space, line) else None
        return
    for x, y, _ in _targets(space, start, length):
        yield path_through(space, np.array([start, (x, y, math.nan)]))


def _targets(space: Space, start: Pose, length: float) -> Iterator[Pose]:
    if is_car(space.motion):
        for distance in (length,) if space.motion.kind == DUBINS else (length, -length):
            for lock in (0.0, 0.5, -0.5, 0.99, -0.99):
                yield advance(start, distance, lock * length / space.motion.turning)
    else:
        for index in range(DIRECTIONS):
            yield advance((start[0], start[1], start[2] + math.tau * index / DIRECTIONS), length, 0.0)
