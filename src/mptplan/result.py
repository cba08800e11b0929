"""What a call to `plan` gives back. Large members are built when they are read."""

import math
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mptplan.errors import InputError, require_kind, require_number
from mptplan.geometry.sampling import even_samples, merge_segments, poses_along, wrap_angles
from mptplan.geometry.segments import COLUMNS, COURSE, DISTANCE, YAW, Path, along_heading, end_of
from mptplan.maps.frame import Frame
from mptplan.planners.region import REGION_THRESHOLD, Region
from mptplan.robot import Robot
from mptplan.scene.scene import Scene
from mptplan.space.bicycle import bicycle_controls, usual_wheelbase
from mptplan.space.state_space import path_is_inside
from mptplan.status import Status
from mptplan.trajectory.limits import DEFAULT_DT, Limits
from mptplan.trajectory.making import make_trajectory, unsmoothed_ends
from mptplan.trajectory.timing import TRAJECTORY_COLUMNS


@dataclass(eq=False)
class Result:
    """Poses are (x, y, yaw) in the world frame. Without a path, lengths are infinite and arrays empty."""

    status: Status
    message: str
    # Metres driven, and those plus all extra costs and penalties.
    length: float
    cost: float
    # The metres at the path's beginning that lead out of an overlap.
    escaped: float
    # The vertices of all the call's searches, whether or not their path was kept.
    vertices: int
    # The guide that was consulted, or "none".
    guide: str
    # Seconds by stage.
    timings: dict[str, float]
    # The search's edges as rows of x, y, x, y, if the planner was made with `keep_tree`.
    tree: NDArray[np.float64] | None = field(repr=False)

    robot: Robot = field(repr=False)
    _frame: Frame = field(repr=False)
    # None in a copy that was pickled.
    _scene: Scene | None = field(repr=False)
    # The path from each stop to the next, in cells. There are none unless it is solved.
    _legs: list[Path] = field(repr=False)
    # The caller's own start and goal, so that converting them loses nothing. NaN where the path's own holds.
    _ends: tuple[tuple[float, ...], tuple[float, ...]] = field(repr=False)
    _region: Region | None = field(repr=False)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the prepared map, and whatever can be built again without it."""
        state = {member.name: getattr(self, member.name) for member in fields(self)}
        return state | {"_scene": None, "clearance": self.clearance}

    @cached_property
    def _merged_legs(self) -> list[Path]:
        return [merge_segments(leg) for leg in self._legs]

    @cached_property
    def segments(self) -> NDArray[np.float64]:
        """One row a line, arc or turn on the spot: its start pose, signed metres driven, and turn.

        An omnidirectional robot goes straight while it turns, and a sixth column holds its course.
        """
        is_omnidirectional = self.robot.motion == "holonomic" and self.robot.has_heading
        return self._path if is_omnidirectional else self._path[:, :COURSE].copy()

    @cached_property
    def _path(self) -> Path:
        segments = np.vstack([np.empty((0, COLUMNS)), *self._merged_legs])
        segments[:, :DISTANCE] = self._frame.to_world(segments[:, :DISTANCE])
        segments[:, YAW] = wrap_angles(segments[:, YAW])
        segments[:, DISTANCE] *= self._frame.resolution
        segments[:, COURSE] = wrap_angles(segments[:, COURSE] + self._frame.origin[2])
        return segments

    @cached_property
    def waypoints(self) -> NDArray[np.float64]:
        """The start, the corners or the joints between curves, and the end."""
        if not self._legs:
            return np.empty((0, 3))
        start, goal = self._ends
        poses = np.zeros((len(self.segments) + 1, 3))
        poses[:-1] = self.segments[:, :DISTANCE]
        if len(self.segments):
            poses[-1] = end_of(self._path)
            poses[-1, YAW] = wrap_angles(poses[-1, YAW])
        poses[0, : len(start)] = start
        np.copyto(poses[-1, : len(goal)], goal, where=~np.isnan(goal))
        return poses

    @property
    def directions(self) -> NDArray[np.int8]:
        """Per segment: 1 forwards, -1 backwards, 0 turning on the spot."""
        return np.sign(self.segments[:, DISTANCE]).astype(np.int8)

    @property
    def cusps(self) -> NDArray[np.float64]:
        """The waypoints at which the robot changes its driving direction."""
        driven = np.flatnonzero(self.directions)
        return self.waypoints[driven[1:][np.diff(self.directions[driven]) != 0]]

    def poses(self, step: float, angle_step: float = math.radians(5)) -> NDArray[np.float64]:
        """Return poses at most `step` metres and `angle_step` radians apart, every waypoint among them.

        A holonomic disc's yaw is its direction of travel, which jumps at corners.
        """
        step, angle_step = (
            require_number("step", step, positive=True),
            require_number("angle_step", angle_step, positive=True),
        )
        poses = np.vstack([poses_along(self._path, step, angle_step), self.waypoints[-1:]])
        poses[:1] = self.waypoints[:1]
        return poses

    def controls(self, speed: float = 1.0, wheelbase: float | None = None) -> NDArray[np.float64]:
        """Return, per segment, the signed speed, steering angle and seconds with which a bicycle drives it.

        The default wheelbase, in metres, is that of a car whose full lock is 0.5 radians.
        """
        if not self._legs:
            return np.empty((0, 3))
        if self.robot.turning_radius is None:
            raise InputError("only a car has speed and steering controls; read this robot's segments instead")
        wheelbase = usual_wheelbase(self.robot.turning_radius) if wheelbase is None else wheelbase
        return bicycle_controls(
            self.segments,
            require_number("speed", speed, positive=True),
            require_number("wheelbase", wheelbase, positive=True),
        )

    def samples(self, step: float, angle_step: float = math.radians(5)) -> NDArray[np.float64]:
        """Return rows of x, y, yaw, metres along, curvature and direction, for a controller to follow.

        They are evenly spaced, at most `step` apart, between the stops, sharp corners, cusps and turns on
        the spot. Rows are added where a straight line between two would stray from the path by half a
        millimetre or turn by more than `angle_step`. Curvature and direction are those on leaving a row.
        """
        step = require_number("step", step, positive=True)
        angle_step = require_number("angle_step", angle_step, positive=True)
        stops = np.cumsum([len(leg) for leg in self._merged_legs[:-1]], dtype=np.intp)
        reach = self.robot.reach if self.robot.footprint else 0.0
        samples = even_samples(self._path, stops, step, angle_step, reach)
        if not self._legs:
            return samples
        samples = np.vstack([samples, (*self.waypoints[-1], self.length, 0.0, 0.0)])
        samples[0, :DISTANCE] = self.waypoints[0]
        return samples

    def trajectory(self, limits: Limits, dt: float = DEFAULT_DT) -> NDArray[np.float64]:
        """Return the path, smoothed and timed within the limits, from rest to rest.

        The columns are time, x, y, yaw, signed speed, turn rate, curvature, forward speed and sideways
        speed. Rows are `dt` seconds apart, except the last. A holonomic disc faces the way that it goes. An
        omnidirectional base keeps its own yaw, and its speed is never negative.
        """
        require_kind("limits", limits, Limits, "such as Limits(speed=1.0, acceleration=0.5)")
        dt = require_number("dt", dt, positive=True)
        if not self._legs:
            return np.empty((0, len(TRAJECTORY_COLUMNS)))
        if self._scene is None:
            raise InputError(
                "a result that was pickled or copied has no map to check a trajectory against; "
                "make the trajectory first, and send its rows"
            )
        ends = self.waypoints[[0, -1]]
        ends[0, : len(self._ends[0])] = self._ends[0]
        yaws = (self._frame.to_grid(end)[YAW] if end else math.nan for end in self._ends)
        kept = unsmoothed_ends(self._legs, self.escaped / self._frame.resolution, *yaws)
        return make_trajectory(self._scene, self._merged_legs, ends, kept, limits, dt)

    @cached_property
    def clearance(self) -> float:
        """The least distance in metres between the robot and a blocked cell, anywhere along the path."""
        if not self._legs or self._scene is None:
            return math.nan
        if not len(path := np.vstack(self._legs)):
            path = along_heading([(*self._frame.to_grid(self.waypoints[0]), 0.0, 0.0)])
        return self._scene.clearance_along(path) * self._frame.resolution

    @cached_property
    def probabilities(self) -> NDArray[np.float32] | None:
        """The guide's probability at each cell."""
        if self._region is None:
            return None
        return self._region.spread_over_cells(self._region.mask.probability, self._frame.shape)

    @cached_property
    def region(self) -> NDArray[np.bool_] | None:
        """The cells that the guide proposed, with the start and goal patches, before any widening."""
        if self._region is None:
            return None
        return self._region.spread_over_cells(
            self._region.mask.probability >= REGION_THRESHOLD, self._frame.shape
        )

    @cached_property
    def headings(self) -> NDArray[np.float64]:
        """The poses that the guide proposed, one for each anchor of the region that has a heading."""
        return self._frame.to_world(self._region.proposed_poses() if self._region else np.empty((0, 3)))

    @cached_property
    def explored(self) -> bool:
        """Whether the search had to leave the region."""
        if self._region is None or self._region.confines:
            return False
        if not self._legs:
            return self._region.widened
        return not path_is_inside(self._region.constraint, np.vstack(self._legs))
