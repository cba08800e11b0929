"""A robot's shape and motion model, in metres."""

import ast
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mptplan.errors import InputError, require_choice, require_number
from mptplan.geometry import polygon

MOTIONS = ("holonomic", "differential", "dubins", "reeds-shepp")
CARS = ("dubins", "reeds-shepp")
MAX_CORNERS = 256
TURN_PENALTY = 0.2
# Beyond these, sums of costs overflow and the inside of an outline is lost in rounding.
MAX_PENALTY, MAX_EXTENT, THINNEST = 1e6, 1e9, 1e-5


@dataclass(frozen=True, init=False)
class Robot:
    """A disc of `radius`, or a polygon `footprint` in the robot's frame (x forward, y left).

    A holonomic footprint is an omnidirectional base.

    A path's cost is its length, plus `reverse_penalty` for each metre driven backwards, `cusp_penalty`
    metres for each change of driving direction, and `turn_penalty` metres for each radian that a
    differential or omnidirectional robot turns. The planner's objective chooses the first two if they are
    None. The last is then 0.2, or twice an omnidirectional robot's reach.
    """

    radius: float | None
    footprint: tuple[tuple[float, float], ...] | None
    motion: str
    turning_radius: float | None
    reverse_penalty: float | None
    cusp_penalty: float | None
    turn_penalty: float

    def __init__(
        self,
        radius: float | None = None,
        footprint: Sequence[Sequence[float]] | ArrayLike | str | None = None,
        motion: str = "holonomic",
        turning_radius: float | None = None,
        *,
        reverse_penalty: float | None = None,
        cusp_penalty: float | None = None,
        turn_penalty: float | None = None,
    ) -> None:
        require_choice("motion", motion, MOTIONS)
        if (radius is None) == (footprint is None):
            raise InputError("a robot needs a radius or a footprint; give exactly one of them")
        if motion in CARS:
            turning_radius = require_number("turning_radius", turning_radius, positive=True)
        elif turning_radius is not None:
            raise InputError(
                f"a {motion} robot has no turning_radius; leave it out, or choose the motion dubins or "
                "reeds-shepp"
            )
        vars(self).update(
            radius=None if radius is None else require_number("radius", radius),
            footprint=None if footprint is None else _read_footprint(footprint),
            motion=motion,
            turning_radius=turning_radius,
            reverse_penalty=_read_penalty("reverse_penalty", reverse_penalty),
            cusp_penalty=_read_penalty("cusp_penalty", cusp_penalty),
        )
        if turn_penalty is None:
            # Turning cannot shorten an omnidirectional path by this much, so it turns only where it must.
            is_omnidirectional = motion == "holonomic" and footprint is not None
            turn_penalty = min(2 * self.reach, MAX_PENALTY) if is_omnidirectional else TURN_PENALTY
        vars(self)["turn_penalty"] = require_number(
            "turn_penalty", turn_penalty, positive=True, most=MAX_PENALTY
        )

    @property
    def has_heading(self) -> bool:
        """Whether it matters which way the robot faces. Only for a holonomic disc does it not."""
        return self.motion != "holonomic" or self.footprint is not None

    @property
    def reach(self) -> float:
        """The greatest distance from the robot's origin to its outline."""
        return self.radius or max((math.hypot(*corner) for corner in self.footprint or ()), default=0.0)


def _read_penalty(name: str, value: float | None) -> float | None:
    return None if value is None else require_number(name, value, most=MAX_PENALTY)


def _read_footprint(footprint: object) -> tuple[tuple[float, float], ...]:
    def refuse(remedy: str) -> InputError:
        return InputError(f"footprint is {footprint!r:.120}; {remedy}")

    form = "give three or more finite [x, y] corners, such as [[0.4, 0.3], [-0.3, 0.3], [-0.3, -0.3]]"
    try:
        listed = ast.literal_eval(footprint.strip()) if isinstance(footprint, str) else footprint
        corners = np.array(listed, dtype=np.float64)
    except (ValueError, TypeError, SyntaxError, OverflowError, RecursionError, MemoryError):
        raise refuse(form) from None  # The parser's MemoryError means deep nesting, not a lack of memory.
    if corners.ndim != 2 or corners.shape[1] != 2 or not (np.abs(corners) < MAX_EXTENT).all():
        raise refuse(form)
    # Many tools close a polygon by repeating its first corner.
    corners = corners[(corners != np.roll(corners, -1, axis=0)).any(axis=1)]
    if len(corners) < 3:
        raise refuse(form)
    if len(corners) > MAX_CORNERS:
        raise refuse(f"simplify it to at most {MAX_CORNERS} corners")
    perimeter = polygon.perimeter(corners)
    is_flat = abs(polygon.signed_area(corners)) <= THINNEST * perimeter * max(perimeter, 1.0)
    if is_flat or not polygon.is_simple(corners):
        raise refuse("list the corners in order round an outline that has area and does not cross itself")
    return tuple((x, y) for x, y in corners.tolist())
