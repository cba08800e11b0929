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
# Beyond these, sums of costs overflow and the inside of an outline is lost in rounding.
MAX_PENALTY, MAX_EXTENT, THINNEST = 1e6, 1e9, 1e-5
# A differential robot backs up only where turning round is impossible or absurdly long.
DIFFERENTIAL_REVERSE_PENALTY = 9.0


@dataclass(frozen=True, init=False)
class Robot:
    """A disc of `radius`, or a polygon `footprint` in the robot's frame (x forward, y left).

    A path's cost is its length, plus `reverse_penalty` for each metre driven backwards, `cusp_penalty`
    metres for each change of driving direction, and `turn_penalty` metres for each radian that a
    differential robot turns.
    """

    radius: float | None
    footprint: tuple[tuple[float, float], ...] | None
    motion: str
    turning_radius: float | None
    reverse_penalty: float
    cusp_penalty: float
    turn_penalty: float

    def __init__(
        self,
        radius: float | None = None,
        footprint: Sequence[Sequence[float]] | ArrayLike | str | None = None,
        motion: str = "holonomic",
        turning_radius: float | None = None,
        *,
        reverse_penalty: float | None = None,
        cusp_penalty: float = 0.0,
        turn_penalty: float = 0.2,
    ) -> None:
        require_choice("motion", motion, MOTIONS)
        if (radius is None) == (footprint is None):
            raise InputError("a robot needs a radius or a footprint; give exactly one of them")
        if footprint is not None and motion == "holonomic":
            raise InputError(
                "a holonomic robot is a disc; give a radius, or for a footprint choose the motion "
                "differential, dubins or reeds-shepp"
            )
        if motion in CARS:
            turning_radius = require_number("turning_radius", turning_radius, positive=True)
        elif turning_radius is not None:
            raise InputError(
                f"a {motion} robot has no turning_radius; leave it out, or choose the motion dubins or "
                "reeds-shepp"
            )
        if reverse_penalty is None:
            reverse_penalty = DIFFERENTIAL_REVERSE_PENALTY if motion == "differential" else 0.0
        vars(self).update(
            radius=None if radius is None else require_number("radius", radius),
            footprint=None if footprint is None else _read_footprint(footprint),
            motion=motion,
            turning_radius=turning_radius,
            reverse_penalty=require_number("reverse_penalty", reverse_penalty, most=MAX_PENALTY),
            cusp_penalty=require_number("cusp_penalty", cusp_penalty, most=MAX_PENALTY),
            turn_penalty=require_number("turn_penalty", turn_penalty, positive=True, most=MAX_PENALTY),
        )

    @property
    def reach(self) -> float:
        """The greatest distance from the robot's origin to its outline."""
        return self.radius or max((math.hypot(*corner) for corner in self.footprint or ()), default=0.0)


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
