"""An independent check of a planned path. It shares no code with the collision or motion packages."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from mptplan.bench.arcs import Sweeps
from mptplan.bench.overlaps import cell_lookup, diagonal_leaks, disc_overlaps, footprint_overlaps

if TYPE_CHECKING:
    from mptplan import Map, Result, Robot

CHECKED_OVERLAP = 1e-8
# In metres and radians.
ROUNDING = 1e-7
POSES_CHECKED = 100


def path_faults(
    world: Map,
    robot: Robot,
    result: Result,
    start: Sequence[float],
    goal: Sequence[float],
    *,
    allow_unknown: bool = False,
    tolerance: float = 0.0,
    yaw_tolerance: float = 0.0,
) -> list[str]:
    """Return one sentence for each way in which a result's path is wrong; none if it is right."""
    waypoints, segments = np.asarray(result.waypoints), np.asarray(result.segments)
    if not len(waypoints):
        return ["there is no path"]
    if not (
        np.isfinite(waypoints).all() and np.isfinite(segments[:, :5]).all() and np.isfinite(result.length)
    ):
        return ["the path holds a number that is not finite"]
    if not len(segments):
        segments = np.array([[*waypoints[0], 0.0, 0.0]])
    # A holonomic disc may face any way, so only its positions are compared.
    width = 2 if robot.motion == "holonomic" and robot.footprint is None else 3
    ends = Sweeps.of(segments).poses_at(1.0)

    faults = [*_driving_faults(robot, segments), *collision_faults(world, robot, segments, allow_unknown)]
    if not _same(segments[0, :width], np.array(start)):
        faults.append(f"the path starts at {segments[0, :3]}, not at {start}")
    if not _same(ends[-1, :width], np.array(goal), tolerance, yaw_tolerance):
        faults.append(f"the path ends at {ends[-1]}, not at {goal}")
    if not (joined := _same(ends[:-1, :width], segments[1:, :3])).all():
        faults.append(f"the path jumps after segment {joined.argmin()}")
    length = abs(segments[:, 3]).sum()
    if abs(result.length - length) > ROUNDING:
        faults.append(f"the length is given as {result.length}, but the segments add up to {length}")

    step = max(world.resolution, length / POSES_CHECKED)
    poses = np.asarray(result.poses(step))
    if (_gaps(poses) > step + ROUNDING).any():
        faults.append(f"the poses are more than {step} apart")
    for name, samples in (("waypoints", waypoints), ("poses", poses)):
        faults += [f"the {name} {fault}" for fault in _sampling_faults(samples[:, :width], segments)]
    return faults


def wrapped(angle: np.ndarray) -> np.ndarray:
    return (angle + np.pi) % (2 * np.pi) - np.pi


def _gaps(poses: np.ndarray) -> np.ndarray:
    return np.hypot(*np.diff(poses[:, :2], axis=0).T)


def _same(first: np.ndarray, second: np.ndarray, distance: float = 0.0, angle: float = 0.0) -> np.ndarray:
    """Compare poses, by their yaws too where both have one."""
    same = np.linalg.norm(first[..., :2] - second[..., :2], axis=-1) <= distance + ROUNDING
    if first.shape[-1] == second.shape[-1] == 3:
        same &= abs(wrapped(first[..., 2] - second[..., 2])) <= angle + ROUNDING
    return same


def _driving_faults(robot: Robot, segments: np.ndarray) -> Iterator[str]:
    distance, turn = segments[:, 3], segments[:, 4]
    if (sideways := ~np.isnan(segments[:, 5:]).all(axis=1)).any():
        if robot.motion != "holonomic":
            yield f"segment {sideways.argmax()} has a course, but the robot can only move along its heading"
        if (distance[sideways] < 0).any():
            yield "a segment with a course has a negative distance"
    if robot.motion == "dubins" and (distance < 0).any():
        yield f"the forward-only car reverses in segment {distance.argmin()}"
    if robot.turning_radius is not None:
        excess = abs(turn) * robot.turning_radius - abs(distance) * (1 + 1e-9)
        if excess.max() > 1e-9:
            yield f"segment {excess.argmax()} turns more tightly than the car can"


def _sampling_faults(samples: np.ndarray, segments: np.ndarray) -> Iterator[str]:
    """Check that positions, or poses, describe the same path as the segments do."""
    path = Sweeps.of(segments)
    if not (_same(samples[0], segments[0, :3]) and _same(samples[-1], path.poses_at(1.0)[-1])):
        yield "do not run from the path's start to its end"
    if _gaps(samples).sum() > abs(segments[:, 3]).sum() + ROUNDING:
        yield "step backwards"

    pieces = path.split()
    shares = pieces.arcs.nearest_share((samples[:, :2] @ [1, 1j])[:, None])
    if samples.shape[1] == 3:
        # Where the robot mostly turns, its yaw says better than its position how far it has come.
        by_yaw = abs(pieces.arcs.velocity) < abs(pieces.turn)
        turned = wrapped(samples[:, 2:] - pieces.yaw[by_yaw])
        shares[:, by_yaw] = (turned / pieces.turn[by_yaw]).clip(0, 1)
    if not _same(samples[:, None], pieces.poses_at(shares)).any(axis=1).all():
        yield "leave the path or its heading"

    moves = segments[:, 3] != 0
    _, leaving, bend = path.arcs.take(moves)
    gears, arriving = np.sign(segments[moves, 3]), leaving * np.exp(1j * bend)
    sharp = (gears[1:] != gears[:-1]) | (abs(np.angle(leaving[1:] * arriving[:-1].conj())) > 1e-6)
    if not _same(segments[moves][1:][sharp, None, :2], samples).any(axis=1).all():
        yield "miss a corner or a cusp"


def collision_faults(
    world: Map, robot: Robot, segments: np.ndarray, allow_unknown: bool, overlap: float = CHECKED_OVERLAP
) -> Iterator[str]:
    """Yield a sentence if a motion in the world frame goes more than `overlap` metres into an obstacle."""
    is_blocked = cell_lookup(world.blocked, world.unknown if allow_unknown else None)
    origin, origin_yaw, size = complex(*world.origin[:2]), world.origin[2], world.resolution
    cell = size * np.exp(1j * origin_yaw)
    x, y, yaw, distance, turn = segments.T[:5]
    points, course = (x + 1j * y - origin) / cell, segments[:, 5:] - origin_yaw
    path = np.column_stack([points.real, points.imag, yaw - origin_yaw, distance / size, turn, course])
    allowed = overlap / size
    if robot.footprint is not None:
        cells = footprint_overlaps(is_blocked, path, np.array(robot.footprint) / size, allowed)
    else:
        radius = robot.radius or 0.0
        cells = disc_overlaps(is_blocked, path, radius / size, allowed)
        if radius <= CHECKED_OVERLAP and len(leaks := diagonal_leaks(is_blocked, path, allowed)):
            where = origin + leaks[0] * cell
            yield f"the path slips between two diagonal cells at ({where.real:.4f}, {where.imag:.4f})"
    if len(cells):
        yield f"the robot overlaps the blocked cell at row {cells[0].imag:.0f}, column {cells[0].real:.0f}"
