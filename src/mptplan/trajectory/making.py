"""The whole way from a path in cells to a trajectory in metres."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mptplan.geometry.sampling import wrap_angles
from mptplan.geometry.segments import DISTANCE, YAW, Path, end_of, wrap_angle
from mptplan.scene.scene import Scene
from mptplan.space.motion import OMNIDIRECTIONAL
from mptplan.trajectory.corridor import Surroundings, probes_of
from mptplan.trajectory.limits import WITHIN_ROUNDING, CellLimits, Limits, limits_in_cells
from mptplan.trajectory.pieces import NO_BEND, Piece, pieces_of, turn_on_the_spot
from mptplan.trajectory.smoothing import smooth
from mptplan.trajectory.timing import NO_SPEED_ZONES, TRAJECTORY_COLUMNS, SpeedZones, timed_rows
from mptplan.trajectory.window import Smoother

# The curve's scale is at least this many cells. It is at most the larger of so many cells and so many times
# the robot's reach, because the room that a map offers seldom grows with the robot's speed.
SMALLEST_SCALE, LARGEST_SCALE, SCALE_IN_REACHES = 3.0, 24.0, 4.0
# Whatever the costs prefer, up to this many cells of a path's clearance are worth keeping.
LEAST_PREFERRED = 2.0


def make_trajectory(
    scene: Scene,
    legs: Sequence[Path],
    ends: NDArray[np.float64],
    kept: tuple[float, float],
    limits: Limits,
    dt: float,
) -> NDArray[np.float64]:
    """Return rows of `TRAJECTORY_COLUMNS` from the world pose `ends[0]` to `ends[1]`.

    `kept` are the cells at the path's beginning and at its end that must not be smoothed.
    """
    robot, frame, cell = scene.robot, scene.world.frame, scene.world.resolution
    path = pieces_of(legs, is_disc=not robot.has_heading)
    if not robot.has_heading:
        path = _facing(path, *(frame.to_grid(end) for end in ends.tolist()))
    if not any(piece.extent for piece in path):
        return np.pad(ends[1:], ((0, 0), (1, len(TRAJECTORY_COLUMNS) - 4)))
    in_cells, length = limits_in_cells(limits, robot, cell), sum(piece.distance for piece in path)
    zones = _speed_zones(scene, in_cells)
    spans = (0.0, kept[0]), (length - kept[1], length)
    curve = smooth(_smoother(scene, in_cells, zones), path, [span for span in spans if span[1] > span[0]])
    rows = timed_rows(curve, in_cells, zones, robot.turning_radius is not None, dt)
    rows[:, 1:4] = frame.to_world(rows[:, 1:4])
    rows[:, 3] = wrap_angles(rows[:, 3])
    rows[:, 4:] *= cell, 1.0, 1 / cell, cell, cell
    rows[0, 1:4], rows[-1, 1:4] = ends
    # Adding zero turns -0.0 into 0.0.
    rows += 0.0
    return rows


def unsmoothed_ends(
    legs: Sequence[Path], escaped: float, start_yaw: float, goal_yaw: float
) -> tuple[float, float]:
    """Return the cells at each end of a path that are driven as they are: an escape, and the approaches.

    An approach is a first or last segment that runs straight along a yaw which the caller gave.
    """
    first, last = legs[0], legs[-1]
    if escaped:
        rows = int(np.searchsorted(np.abs(first[:, DISTANCE]).cumsum(), escaped * (1 - 1e-9))) + 1
        first, start_yaw = first[rows:], end_of(first[:rows])[YAW]

    def approach(segments: Path, along: float) -> float:
        for _, _, yaw, distance, turn, course in segments.tolist():
            if not turn and abs(math.sin((yaw if math.isnan(course) else course) - along)) < 1e-12:
                return float(abs(distance))
        return 0.0

    return escaped + approach(first[:1], start_yaw), approach(last[-1:], goal_yaw)


def _facing(path: list[Piece], start: Sequence[float], goal: Sequence[float]) -> list[Piece]:
    """Return a disc's path, whose first and last joints now turn from the start's yaw and to the goal's."""

    def angle(before: float, after: float) -> float:
        turn = wrap_angle(after - before)
        return turn if abs(turn) > NO_BEND else 0.0

    if not path:
        return [turn_on_the_spot(start[0], start[1], start[2], 0.0, angle(start[2], goal[2]))]
    first, *middle, last = path
    leaving = angle(start[2], first.yaw)
    return [
        turn_on_the_spot(first.x, first.y, first.yaw - leaving, first.course, leaving),
        *middle,
        turn_on_the_spot(last.x, last.y, last.yaw, last.course, angle(last.yaw, goal[2])),
    ]


def _speed_zones(scene: Scene, limits: CellLimits) -> SpeedZones:
    if (mask := scene.costs.speed_mask) is None:
        return NO_SPEED_ZONES
    units = np.array([[limits.speed], [limits.reverse_speed]]) / 100
    if mask.unit != "percent":
        units[:] = WITHIN_ROUNDING / scene.world.resolution
    return SpeedZones(mask.levels_on(scene.world.frame), units * mask.limits)


def _smoother(scene: Scene, limits: CellLimits, zones: SpeedZones) -> Smoother:
    robot, cell, speed = scene.robot, scene.world.resolution, limits.speed
    scale = max(
        speed / limits.turn_rate,
        speed**2 / limits.lateral_acceleration,
        math.sqrt(speed / limits.curvature_rate),
    )
    scale = min(max(scale, SMALLEST_SCALE), max(LARGEST_SCALE, SCALE_IN_REACHES * robot.reach / cell))
    if robot.turning_radius is not None:
        scale, tightest = max(scale, robot.turning_radius / cell), cell / robot.turning_radius
    else:
        # Steering in and out again should take no longer than stopping and turning round.
        tightest = limits.curvature_rate * (speed / limits.acceleration + math.pi / limits.turn_rate) / 2
    margin = scene.costs.margin / cell
    around = Surroundings(
        scene.obstacles.clearance,
        zones.levels,
        probes_of(robot, cell),
        (robot.radius or 0.0) / cell,
        max(scene.space.cost_field.preferred, margin, LEAST_PREFERRED),
        margin,
        scene.space.motion.kind != OMNIDIRECTIONAL,
    )
    return Smoother(scene.space, around, limits, scale, tightest, robot.motion != "holonomic")
