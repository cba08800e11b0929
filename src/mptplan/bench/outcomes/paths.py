"""Judging a path that is only a list of poses, as a peer's is. Poses are in the grid frame, in cells."""

import numpy as np

from mptplan import Map, Robot
from mptplan.bench.overlaps import cell_lookup, diagonal_leaks, disc_overlaps, footprint_overlaps
from mptplan.geometry.sampling import wrap_angles

# In cells. A peer's numbers may be rounded, and the line between two of its poses cuts the arc that it means.
PEER_OVERLAP = 0.02
# How far from the start and the goal a path may end: metres or cells, whichever is more, and radians.
END_METRES, END_CELLS, END_ANGLE = 0.25, 2.0, 0.5
# A footprint is tested at poses between which none of its points moves further than this many cells.
_TESTED_STEP = 0.5
_POSES_AT_ONCE = 200


def pose_overlaps(world: Map, robot: Robot, poses: np.ndarray, allowed: float) -> np.ndarray:
    """Return the cells that a footprint overlaps at any of the poses."""
    standing = np.column_stack([poses, np.zeros((len(poses), 2))])
    footprint = np.array(robot.footprint) / world.resolution
    return footprint_overlaps(cell_lookup(world.blocked), standing, footprint, allowed)


def overlap_fault(world: Map, robot: Robot, poses: np.ndarray) -> str:
    """Say where the robot overlaps an obstacle as it moves straight from pose to pose, if it does."""
    if not ((poses[:, :2] > -1) & (poses[:, :2] < np.add(world.shape[::-1], 1))).all():
        return "the path leaves the map"
    steps = np.diff(poses, axis=0, append=poses[-1:])
    steps[:, 2] = wrap_angles(steps[:, 2])
    lengths, reach = np.hypot(steps[:, 0], steps[:, 1]), robot.reach / world.resolution
    if robot.footprint is not None:
        travel = np.r_[0, np.ceil((lengths + reach * np.abs(steps[:, 2])) / _TESTED_STEP).clip(1).cumsum()]
        for first in range(0, int(travel[-1]), _POSES_AT_ONCE):
            marks = np.arange(first, min(first + _POSES_AT_ONCE, travel[-1]))
            index = np.searchsorted(travel, marks, side="right") - 1
            shares = (marks - travel[index]) / (travel[index + 1] - travel[index])
            if len(
                cells := pose_overlaps(
                    world, robot, poses[index] + shares[:, None] * steps[index], PEER_OVERLAP
                )
            ):
                return _overlap_at(cells[0])
        return ""
    is_blocked = cell_lookup(world.blocked)
    lines = np.column_stack(
        [poses[:, :2], np.arctan2(steps[:, 1], steps[:, 0]), lengths, np.zeros(len(poses))]
    )
    if len(cells := disc_overlaps(is_blocked, lines, reach, PEER_OVERLAP)):
        return _overlap_at(cells[0])
    if reach == 0 and len(diagonal_leaks(is_blocked, lines, 1e-7)):
        return "the path slips between two diagonal cells"
    return ""


def joins_ends(world: Map, robot: Robot, poses: np.ndarray, ends: np.ndarray) -> bool:
    """Whether the path begins near the start and ends near the goal. A holonomic disc may face any way."""
    gaps = poses[[0, -1]] - ends
    is_near = np.hypot(gaps[:, 0], gaps[:, 1]) <= max(END_METRES / world.resolution, END_CELLS)
    if robot.has_heading:
        is_near &= np.abs(wrap_angles(gaps[:, 2])) <= END_ANGLE
    return bool(is_near.all())


def count_cusps(robot: Robot, poses: np.ndarray) -> int:
    if robot.motion == "holonomic":
        return 0
    steps, yaws = np.diff(poses[:, :2], axis=0), poses[:-1, 2]
    ahead = steps[:, 0] * np.cos(yaws) + steps[:, 1] * np.sin(yaws)
    return int(np.count_nonzero(np.diff(np.sign(ahead[np.abs(ahead) > 1e-3]))))


def _overlap_at(cell: complex) -> str:
    return f"the robot overlaps the blocked cell at row {cell.imag:.0f}, column {cell.real:.0f}"
