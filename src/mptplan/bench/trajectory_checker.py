"""An independent check of a trajectory, by finite differences. It shares no code with its maker."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from mptplan.bench.checker import CHECKED_OVERLAP, ROUNDING, collision_faults, wrapped
from mptplan.bench.site import Site

if TYPE_CHECKING:
    from mptplan import Limits, Map, Result, Robot

# A limit may be exceeded by this share of itself.
EXCESS = 1e-6


def trajectory_faults(
    world: Map,
    result: Result,
    limits: Limits,
    rows: np.ndarray,
    dt: float = 0.02,
    *,
    allow_unknown: bool = False,
) -> list[str]:
    """Return one sentence for each way in which a result's trajectory is wrong; none if it is right.

    Collisions are not looked for in the metres by which the result escapes from an overlap.
    """
    if rows.ndim != 2 or rows.shape[1] != 9 or not len(rows) or not np.isfinite(rows).all():
        return ["the rows are not nine finite numbers each"]
    robot, faults = result.robot, list(_end_faults(result, rows, dt))
    if len(rows) > 1 and (np.diff(rows[:, 0]) > 0).all():
        faults += [*_limit_faults(robot, limits, rows), *_integration_faults(robot, limits, rows)]
        faults += _motion_collisions(world, result, limits, rows, allow_unknown)
    return faults


def _positions(rows: np.ndarray) -> np.ndarray:
    return rows[:, 1] + 1j * rows[:, 2]


def _is_omnidirectional(robot: Robot) -> bool:
    return robot.motion == "holonomic" and robot.footprint is not None


def _turn_acceleration(limits: Limits) -> float:
    return limits.turn_acceleration or 3 * limits.turn_rate


def _end_faults(result: Result, rows: np.ndarray, dt: float) -> Iterator[str]:
    steps = np.diff(rows[:, 0])
    if rows[0, 0] or (abs(steps[:-1] - dt) > 1e-9).any() or not ((steps > 0) & (steps < dt + 1e-9)).all():
        yield f"the rows do not start at time 0 and follow {dt} s apart"
    for name, row, pose in (("start", rows[0], result.waypoints[0]), ("end", rows[-1], result.waypoints[-1])):
        # A disc that only turns has one waypoint, with the goal's yaw.
        has_yaw = len(result.waypoints) > 1 or name == "end"
        if np.hypot(*(row[1:3] - pose[:2])) > ROUNDING or abs(wrapped(row[3] - pose[2])) * has_yaw > ROUNDING:
            yield f"the trajectory does not {name} on the path's {name}"
        if row[[4, 5, 7, 8]].any():
            yield f"the robot is not at rest at the {name}"
    resting = _positions(rows)[rows[:, 4] == 0]
    for x, y, _ in result.cusps:
        if not (abs(resting - complex(x, y)) < ROUNDING).any():
            yield f"the robot does not stop at the cusp at ({x:.3f}, {y:.3f})"


def _limit_faults(robot: Robot, limits: Limits, rows: np.ndarray) -> Iterator[str]:
    time, _, _, yaw, speed, turn_rate, curvature, forward, sideways = rows.T
    steps, radius = np.diff(time), robot.turning_radius
    may_reverse = robot.motion in ("differential", "reeds-shepp")
    steering = limits.curvature_rate or (1 / radius if radius else np.inf)
    # Only a car has wheels to steer while it stands.
    steers = np.full(len(steps), True) if radius else (speed[1:] != 0) & (speed[:-1] != 0)
    bounds = {
        "speed": (abs(speed), limits.speed),
        "speed between rows": (abs(np.diff(_positions(rows))) / steps, limits.speed),
        "reverse speed": (-speed, (limits.reverse_speed or limits.speed) * may_reverse),
        "acceleration": (abs(np.diff(speed)) / steps, limits.acceleration),
        "turn rate": (abs(turn_rate), limits.turn_rate),
        "turn rate between rows": (abs(wrapped(np.diff(yaw))) / steps, limits.turn_rate),
        "turn acceleration": (abs(np.diff(turn_rate)) / steps, _turn_acceleration(limits)),
        "lateral acceleration": (
            np.maximum(abs(speed * turn_rate), abs(curvature) * speed**2),
            limits.lateral_acceleration,
        ),
        "curvature": (abs(curvature), 1 / radius if radius else np.inf),
        "curvature rate": (
            abs(np.diff(curvature)) / steps * steers,
            np.inf if _is_omnidirectional(robot) else steering,
        ),
    }
    for name, (values, most) in bounds.items():
        if values.max() > most * (1 + EXCESS) + ROUNDING / steps.min() * name.endswith("rows"):
            yield f"the {name} is {values.max():.7g} at {time[values.argmax()]:.3f} s, not at most {most:g}"
    if (abs(np.hypot(forward, sideways) - abs(speed)) > ROUNDING).any():
        yield "the forward and sideways speeds do not add up to the speed"
    if not _is_omnidirectional(robot):
        if (abs(forward - speed) > ROUNDING).any() or sideways.any():
            yield "the robot slips sideways"
        if (abs(turn_rate - curvature * speed)[(speed != 0) | bool(radius)] > ROUNDING).any():
            yield "the turn rate is not the speed times the curvature"


def _integration_faults(robot: Robot, limits: Limits, rows: np.ndarray) -> Iterator[str]:
    """Over a step h, the trapezoid rule is within a h² / 4 if the rate's slope is at most a."""
    time, _, _, yaw, _, turn_rate, _, forward, sideways = rows.T
    steps, velocity = np.diff(time), (forward + 1j * sideways) * np.exp(1j * yaw)
    most = np.hypot(limits.acceleration, limits.lateral_acceleration)
    if (excess := abs(np.diff(velocity)) / steps - most * (1 + EXCESS) - ROUNDING / steps).max() > 0:
        yield f"the velocity jumps at {time[excess.argmax()]:.3f} s"
    for name, changes, rates, slope in (
        ("position", np.diff(_positions(rows)), velocity, most),
        ("yaw", wrapped(np.diff(yaw)), turn_rate, _turn_acceleration(limits)),
    ):
        errors = changes - (rates[1:] + rates[:-1]) / 2 * steps
        if (excess := abs(errors) - slope * steps**2 / 4 - 3 * ROUNDING).max() > 0:
            yield f"the {name} does not follow from its rate at {time[excess.argmax()]:.3f} s"
        # Single errors that are all of one sign would add up to far more than this.
        elif abs(errors.cumsum()).max() > slope * steps.max() ** 2 * np.sqrt(len(steps)) + ROUNDING:
            yield f"the {name} drifts from the integral of its rate"


def _motion_collisions(
    world: Map, result: Result, limits: Limits, rows: np.ndarray, allow_unknown: bool
) -> Iterator[str]:
    """Check each row's pose exactly, and the chord between rows as closely as it follows the curve."""
    robot, moves, turns = result.robot, np.diff(_positions(rows)), wrapped(np.diff(rows[:, 3]))
    first = int(np.searchsorted(abs(moves).cumsum(), result.escaped * 1.001)) + 1 if result.escaped else 0
    segments = np.column_stack([rows[:-1, 1:4], abs(moves), turns, np.angle(moves)])[first:]
    reach = robot.reach if robot.footprint else 0.0
    longest = (abs(moves) + reach * abs(turns)).max()
    segments = segments[Site(world, allow_unknown).near_walls(robot, segments[:, :3], longest + ROUNDING)]
    if not len(segments):
        return
    most = np.hypot(limits.acceleration, limits.lateral_acceleration) + _turn_acceleration(limits) * reach
    stray = CHECKED_OVERLAP + most * np.diff(rows[:, 0]).max() ** 2 / 8
    yield from collision_faults(world, robot, segments * (1, 1, 1, 0, 0, 0), allow_unknown)
    for fault in (
        collision_faults(world, robot, segments, allow_unknown, stray) if stray < world.resolution / 4 else ()
    ):
        if "slips" not in fault:
            yield f"between two rows, {fault}"
