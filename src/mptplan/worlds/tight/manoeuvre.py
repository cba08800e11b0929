"""A path that is laid out move by move, and the ground that a robot covers on it.

Lengths are in metres, and points are complex numbers.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mptplan.errors import require_number
from mptplan.geometry import polygon
from mptplan.geometry.sampling import poses_along
from mptplan.geometry.segments import COURSE, NEGLIGIBLE, Path, Pose, advance, along_heading
from mptplan.robot import Robot

ComplexPoints = NDArray[np.complexfloating[Any, Any]]

# In cells: the room on each side of the robot, and how far a chord may stray from the arc that it stands for.
SPARE_CELLS, CHORD_ERROR = 1.0, 0.01
# How many sampled points span the robot's width, where a scene is fitted round the manoeuvre.
_POINTS_ACROSS = 30


@dataclass(frozen=True, eq=False)
class Manoeuvre:
    """An immutable path: each move returns a longer one. Begin with `Manoeuvre.at`.

    Attributes:
        body: The corners of the robot's outline, widened by the room to spare.
    """

    robot: Robot
    resolution: float
    body: ComplexPoints
    end: Pose
    path: Path

    @classmethod
    def at(cls, pose: Pose, robot: Robot, resolution: float) -> Self:
        resolution = require_number("resolution", resolution, positive=True)
        spare = (SPARE_CELLS + 3 * CHORD_ERROR) * resolution
        if robot.footprint is not None:
            body = polygon.shrink(np.array(robot.footprint), -spare) @ (1, 1j)
        else:
            radius = robot.reach + spare
            sides = 4 * math.ceil(math.pi / 2 / _chord_angle(radius, resolution))
            body = radius * np.exp(1j * np.linspace(0, math.tau, sides, endpoint=False))
        return cls(robot, resolution, body, pose, np.empty((0, COURSE)))

    @property
    def length(self) -> float:
        """The length of the body."""
        return float(np.ptp(self.body.real))

    @property
    def width(self) -> float:
        """The width of the body."""
        return float(np.ptp(self.body.imag))

    @property
    def middle(self) -> float:
        """How far the middle of the body lies ahead of the robot's origin."""
        return float(self.body.real.max()) - self.length / 2

    @property
    def turning_radius(self) -> float:
        return self.robot.turning_radius or 0.0

    def drive(self, distance: float, turn: float = 0.0) -> Self:
        """Add a segment. A negative distance is driven in reverse."""
        if max(abs(distance), abs(turn)) < NEGLIGIBLE:
            return self
        path = np.vstack([self.path, (*self.end, distance, turn)])
        return replace(self, end=advance(self.end, distance, turn), path=path)

    def turn(self, angle: float, gear: int = 1) -> Self:
        """Add the robot's tightest turn, forwards (1) or in reverse (-1). It may be a turn on the spot."""
        return self.drive(gear * abs(angle) * self.turning_radius, angle)

    def continuation(self) -> Self:
        """Return an empty manoeuvre that begins where this one ends."""
        return replace(self, path=self.path[:0])

    def backwards(self) -> Self:
        """Return the same path, driven from its end to its start."""
        reverse = self.continuation()
        for *_, distance, turn in self.path[::-1].tolist():
            reverse = reverse.drive(-distance, -turn)
        return reverse

    def outline_points(self) -> ComplexPoints:
        """Return points on the body's outline, with one row for each of many closely spaced poses."""
        spacing = self.width / _POINTS_ACROSS
        outline = polygon.outline_points(as_corners(self.body), spacing) @ (1, 1j)
        return self._placed(
            outline, poses_along(along_heading(self.path), spacing, spacing / np.abs(self.body).max())
        )

    def swept_polygons(self) -> Iterator[ComplexPoints]:
        """Yield polygons that together cover the ground swept by the body, to within the chord error."""
        for segment in self.path:
            *_, distance, turn = segment.tolist()
            radius = np.abs(self.body).max() + (abs(distance / turn) if turn else 0.0)
            poses = poses_along(along_heading([segment]), math.inf, _chord_angle(radius, self.resolution))
            bodies = self._placed(self.body, poses, advance(tuple(poses[0]), distance, turn))
            yield from bodies[[0, -1]]
            # Whatever the body newly covers in a step, one of its edges has passed over.
            following = np.roll(bodies, -1, axis=1)
            yield from np.stack([bodies[:-1], following[:-1], following[1:], bodies[1:]], -1).reshape(-1, 4)

    def _placed(
        self, points: ComplexPoints, poses: NDArray[np.float64], last: Pose | None = None
    ) -> ComplexPoints:
        x, y, yaw = np.vstack([poses, last or self.end]).T[..., None]
        return x + 1j * y + points * np.exp(1j * yaw)


def as_corners(points: ComplexPoints) -> NDArray[np.float64]:
    return np.column_stack([points.real, points.imag])


def rectangle(left: float, bottom: float, right: float, top: float) -> ComplexPoints:
    return np.array([left, right, right, left]) + 1j * np.array([bottom, bottom, top, top])


def bounding_box(points: ComplexPoints) -> ComplexPoints:
    return rectangle(points.real.min(), points.imag.min(), points.real.max(), points.imag.max())


def _chord_angle(radius: float, resolution: float) -> float:
    """Return the angle of an arc that strays from its chord by the chord error."""
    return math.sqrt(8 * CHORD_ERROR * resolution / radius)
