"""An independent check of a planned path. It shares no code with the collision or motion packages."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from mptplan.bench.arcs import Arcs, split_segments
from mptplan.bench.overlaps import cell_lookup, diagonal_leaks, disc_overlaps, footprint_overlaps

if TYPE_CHECKING:
    from mptplan import Map, Result, Robot

ALLOWED_OVERLAP = 1e-8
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
    if not (np.isfinite(waypoints).all() and np.isfinite(segments).all() and np.isfinite(result.length)):
        return ["the path holds a number that is not finite"]
    if not len(segments):
        segments = np.array([[*waypoints[0], 0.0, 0.0]])
    # A holonomic disc may face any way, so only its positions are compared.
    width = 2 if robot.motion == "holonomic" else 3
    ends = _ends(segments)

    faults = [*_driving_faults(robot, segments), *_collisions(world, robot, segments, allow_unknown)]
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


def _ends(segments: np.ndarray) -> np.ndarray:
    x, y, yaw, distance, turn = segments.T
    points = Arcs(x + 1j * y, distance * np.exp(1j * yaw), turn).at(1.0)
    return np.column_stack([points.real, points.imag, yaw + turn])


def _wrapped(angle: np.ndarray) -> np.ndarray:
    return (angle + np.pi) % (2 * np.pi) - np.pi


def _gaps(poses: np.ndarray) -> np.ndarray:
    return np.hypot(*np.diff(poses[:, :2], axis=0).T)


def _same(first: np.ndarray, second: np.ndarray, distance: float = 0.0, angle: float = 0.0) -> np.ndarray:
    """Compare poses, by their yaws too where both have one."""
    same = np.linalg.norm(first[..., :2] - second[..., :2], axis=-1) <= distance + ROUNDING
    if first.shape[-1] == second.shape[-1] == 3:
        same &= abs(_wrapped(first[..., 2] - second[..., 2])) <= angle + ROUNDING
    return same


def _driving_faults(robot: Robot, segments: np.ndarray) -> Iterator[str]:
    distance, turn = segments[:, 3], segments[:, 4]
    if robot.motion == "dubins" and (distance < 0).any():
        yield f"the forward-only car reverses in segment {distance.argmin()}"
    if robot.turning_radius is not None:
        excess = abs(turn) * robot.turning_radius - abs(distance) * (1 + 1e-9)
        if excess.max() > 1e-9:
            yield f"segment {excess.argmax()} turns more tightly than the car can"


def _sampling_faults(samples: np.ndarray, segments: np.ndarray) -> Iterator[str]:
    """Check that positions, or poses, describe the same path as the segments do."""
    ends = _ends(segments)
    if not (_same(samples[0], segments[0, :3]) and _same(samples[-1], ends[-1])):
        yield "do not run from the path's start to its end"
    if _gaps(samples).sum() > abs(segments[:, 3]).sum() + ROUNDING:
        yield "step backwards"

    arcs, yaws = split_segments(segments)
    shares = arcs.nearest_share((samples[:, :2] @ [1, 1j])[:, None])
    if samples.shape[1] == 3:
        on_the_spot = (abs(arcs.velocity) < ROUNDING) & (arcs.turn != 0)
        turned = _wrapped(samples[:, 2:] - yaws[on_the_spot])
        shares[:, on_the_spot] = (turned / arcs.turn[on_the_spot]).clip(0, 1)
    points = arcs.at(shares)
    nearest = np.stack([points.real, points.imag, yaws + arcs.turn * shares], axis=-1)
    if not _same(samples[:, None], nearest).any(axis=1).all():
        yield "leave the path or its heading"

    moves = segments[:, 3] != 0
    gears, leaving, arriving = np.sign(segments[moves, 3]), segments[moves][1:], ends[moves][:-1]
    sharp = (gears[1:] != gears[:-1]) | (abs(_wrapped(leaving[:, 2] - arriving[:, 2])) > 1e-6)
    if not _same(leaving[sharp, None, :2], samples).any(axis=1).all():
        yield "miss a corner or a cusp"


def _collisions(world: Map, robot: Robot, segments: np.ndarray, allow_unknown: bool) -> Iterator[str]:
    is_blocked = cell_lookup(world.blocked, world.unknown if allow_unknown else None)
    origin, origin_yaw, size = complex(*world.origin[:2]), world.origin[2], world.resolution
    cell = size * np.exp(1j * origin_yaw)
    x, y, yaw, distance, turn = segments.T
    points = (x + 1j * y - origin) / cell
    path = np.column_stack([points.real, points.imag, yaw - origin_yaw, distance / size, turn])
    allowed = ALLOWED_OVERLAP / size
    if robot.footprint is not None:
        cells = footprint_overlaps(is_blocked, path, np.array(robot.footprint) / size, allowed)
    else:
        radius = robot.radius or 0.0
        cells = disc_overlaps(is_blocked, path, radius / size, allowed)
        if radius <= ALLOWED_OVERLAP and len(leaks := diagonal_leaks(is_blocked, path, allowed)):
            where = origin + leaks[0] * cell
            yield f"the path slips between two diagonal cells at ({where.real:.4f}, {where.imag:.4f})"
    if len(cells):
        yield f"the robot overlaps the blocked cell at row {cells[0].imag:.0f}, column {cells[0].real:.0f}"
