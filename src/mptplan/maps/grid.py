"""The occupancy grid."""

import reprlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mptplan.errors import InputError, require_count, require_number
from mptplan.maps.frame import Frame
from mptplan.maps.polygons import covered_cells, frame_round, frame_within, read_polygons

MAX_SIDE = 16_384
MAX_CELLS = 150_000_000
SIZE_LIMITS = f"{MAX_SIDE:,} cells a side and {MAX_CELLS:,} in all"

# Metres per cell. The overlap that counts as touching is fixed in metres, and has to stay far below a cell.
FINEST, COARSEST = 1e-6, 1e6

# The values of a ROS OccupancyGrid.
FREE = 0
OCCUPIED = 100
UNKNOWN = -1
# The occupancy from which ROS's map savers draw a cell as a wall.
LETHAL_OCCUPANCY = 65
# The values of a Nav2 costmap: the highest graded cost, then an obstacle within the robot's radius.
GRADED_COST, INSCRIBED_COST, LETHAL_COST, UNKNOWN_COST = range(252, 256)
# Nav2 publishes costs 1 to 252 as occupancy 1 to 98, and 253 as 99. This undoes that.
_COST_OF_OCCUPANCY = np.zeros(256, np.uint8)
_COST_OF_OCCUPANCY[1:OCCUPIED] = [*np.ceil(np.linspace(1, GRADED_COST, 98)), INSCRIBED_COST]


@dataclass(frozen=True, eq=False)
class Map:
    """An immutable occupancy grid. Make one with `load_map`, or with one of the `from_` methods.

    Arrays are read-only and indexed [row, col]. In the grid frame, cell [row, col] is the square
    from (col, row) to (col + 1, row + 1).

    Attributes:
        blocked: Cells that are occupied or unknown.
        unknown: Those of the blocked cells that nobody has seen.
        resolution: Metres per cell.
        origin: The world pose (x, y, yaw) of the grid frame: the outer corner of cell [0, 0].
        costs: Each passable cell's Nav2 cost, from 0 to 253, or None if all are 0.
    """

    blocked: NDArray[np.bool_] = field(repr=False)
    unknown: NDArray[np.bool_] = field(repr=False)
    resolution: float
    origin: tuple[float, float, float]
    costs: NDArray[np.uint8] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        _checked_frame(self.resolution, self.origin)
        for cells in (self.blocked, self.unknown, self.costs):
            if cells is not None:
                cells.flags.writeable = False

    def __reduce__(self) -> tuple[Any, ...]:
        # Copies go through the constructor, so that their arrays are read-only too.
        blocked, unknown = (np.packbits(cells).tobytes() for cells in (self.blocked, self.unknown))
        return _unpickled, (type(self), self.frame, blocked, unknown, self.costs)

    @classmethod
    def from_array(
        cls,
        blocked: ArrayLike,
        resolution: float,
        origin: Sequence[float] = (0.0, 0.0, 0.0),
        unknown: ArrayLike | None = None,
    ) -> Self:
        """Copy an array of booleans, or of 0 and 1. Cells set in `unknown` are blocked as well."""
        frame = _checked_frame(resolution, origin)
        blocked = checked_flags("blocked", blocked)
        if unknown is None:
            return cls(blocked, np.zeros(blocked.shape, np.bool_), *frame)
        unknown = checked_flags("unknown", unknown)
        if unknown.shape != blocked.shape:
            raise InputError(f"unknown has shape {unknown.shape}; give that of blocked, {blocked.shape}")
        blocked |= unknown
        return cls(blocked, unknown, *frame)

    @classmethod
    def from_occupancy(
        cls,
        values: ArrayLike,
        resolution: float,
        origin: Sequence[float] = (0.0, 0.0, 0.0),
        lethal: int = LETHAL_OCCUPANCY,
    ) -> Self:
        """Copy the values of a ROS OccupancyGrid: -1 is unknown, and values from `lethal` to 100 block.

        Lower values are costs, on a scale that does not depend on `lethal`. The default suits a map, whose
        walls may be below 100 if it holds probabilities. For a published Nav2 costmap give 100, because its
        values up to 99 are inflation, and the planner allows for the robot's shape itself.
        """
        frame = _checked_frame(resolution, origin)
        lethal = require_count("lethal", lethal, least=1, most=OCCUPIED)
        grid = _checked_grid("values", values)
        if grid.dtype.kind not in "iu" or grid.min() < UNKNOWN or grid.max() > OCCUPIED:
            raise InputError(
                f"the occupancy grid holds {grid.dtype} values from {grid.min()} to {grid.max()}; "
                "give whole numbers from -1 (unknown) to 100 (occupied)"
            )
        unknown = np.equal(grid, UNKNOWN, order="C")
        # Read as unsigned, unknown lies above occupied, so one comparison finds both.
        unsigned = np.ascontiguousarray(grid, np.int8).view(np.uint8)
        blocked = unsigned >= lethal
        is_graded = np.count_nonzero(unsigned) > np.count_nonzero(blocked)
        return cls(blocked, unknown, *frame, _COST_OF_OCCUPANCY[unsigned] * ~blocked if is_graded else None)

    @classmethod
    def from_costmap(
        cls, costs: ArrayLike, resolution: float, origin: Sequence[float] = (0.0, 0.0, 0.0)
    ) -> Self:
        """Copy the values of a Nav2 costmap: 255 is unknown, 254 lethal, and 0 to 253 passable.

        The planner checks the robot's own shape against lethal and unknown cells, so inflation only costs.
        """
        frame = _checked_frame(resolution, origin)
        values = _checked_grid("costs", costs)
        if values.dtype.kind not in "iu" or values.min() < 0 or values.max() > UNKNOWN_COST:
            raise InputError(
                f"costs holds {values.dtype} values from {values.min()} to {values.max()}; "
                "give whole numbers from 0 (free) to 255 (unknown)"
            )
        values = np.ascontiguousarray(values, np.uint8)
        blocked = values >= LETHAL_COST
        graded = values * ~blocked
        return cls(blocked, values == UNKNOWN_COST, *frame, graded if graded.any() else None)

    @classmethod
    def from_polygons(
        cls, polygons: Iterable[ArrayLike], resolution: float, bounds: Sequence[float] | None = None
    ) -> Self:
        """Block every cell that an obstacle overlaps, so that a path on the map also clears the polygons.

        Args:
            polygons: The obstacles, each a list of [x, y] corners in metres, in order round its outline.
            resolution: Metres per cell.
            bounds: The area to plan in, as (min_x, min_y, max_x, max_y). By default it is the polygons'
                bounding box, widened all round by a quarter of its longer side.
        """
        resolution, _ = _checked_frame(resolution, (0.0, 0.0))
        outlines = read_polygons(polygons, resolution)
        frame = frame_round(outlines, resolution) if bounds is None else frame_within(bounds, resolution)
        require_size(f"at a resolution of {resolution:g} m, the map", *frame.shape)
        return cls(covered_cells(outlines, frame), np.zeros(frame.shape, np.bool_), resolution, frame.origin)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows and of columns."""
        rows, cols = self.blocked.shape
        return rows, cols

    @cached_property
    def frame(self) -> Frame:
        return Frame(self.shape, self.resolution, self.origin)

    def to_grid(self, pose: Sequence[float]) -> tuple[float, float, float]:
        """Convert one world pose to the grid frame. A pose without a yaw gets NaN for it."""
        return self.frame.to_grid(pose)

    def to_world(self, poses: ArrayLike) -> NDArray[np.float64]:
        """Convert grid poses, shaped (..., 2) or (..., 3), to a new array. Yaws are not wrapped."""
        return self.frame.to_world(poses)


def _unpickled(
    cls: type[Map], frame: Frame, blocked: bytes, unknown: bytes, costs: NDArray[np.uint8] | None
) -> Map:
    rows, cols = frame.shape
    flags = (np.unpackbits(np.frombuffer(bits, np.uint8), count=rows * cols) for bits in (blocked, unknown))
    blocked_cells, unknown_cells = (cells.view(np.bool_).reshape(rows, cols) for cells in flags)
    return cls(blocked_cells, unknown_cells, frame.resolution, frame.origin, costs)


def require_size(name: str, rows: int, cols: int) -> None:
    """Refuse a grid that is empty or beyond the limits. Readers ask before they decode any cells."""
    if min(rows, cols) < 1:
        raise InputError(f"{name} is {cols} x {rows} cells; give at least one cell")
    if max(rows, cols) > MAX_SIDE or rows * cols > MAX_CELLS:
        raise InputError(f"{name} is {cols} x {rows} cells; crop or coarsen it to at most {SIZE_LIMITS}")


def _checked_frame(resolution: float, origin: Sequence[float]) -> tuple[float, tuple[float, float, float]]:
    resolution = require_number("resolution", resolution, positive=True)
    if not FINEST <= resolution <= COARSEST:
        raise InputError(
            f"resolution is {resolution:g}; give metres per cell from {FINEST:g} to {COARSEST:g}"
        )
    try:
        pose = np.array(origin, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        pose = np.empty(0)
    if pose.shape not in ((2,), (3,)) or not np.isfinite(pose).all():
        raise InputError(f"origin is {reprlib.repr(origin)}; give finite numbers (x, y) or (x, y, yaw)")
    return resolution, (float(pose[0]), float(pose[1]), float(pose[2]) if pose.size == 3 else 0.0)


def _checked_grid(name: str, cells: ArrayLike) -> NDArray[Any]:
    try:
        grid = np.asarray(cells)
    except ValueError as error:
        raise InputError(f"{name} has rows of unequal length; give a 2-D array") from error
    if grid.ndim != 2 or grid.dtype.kind not in "biuf":
        raise InputError(
            f"{name} has shape {grid.shape} and type {grid.dtype}; give a 2-D array of booleans or numbers"
        )
    require_size(name, *grid.shape)
    return grid


def checked_flags(name: str, cells: ArrayLike) -> NDArray[np.bool_]:
    grid = _checked_grid(name, cells)
    flags = np.not_equal(grid, False, order="C")
    # Other numbers could be shades, where high is free, or occupancy, where high is blocked.
    if grid.dtype != np.bool_ and (others := grid != flags).any():
        raise InputError(
            f"{name} holds the value {grid.flat[others.argmax()]}; give booleans, such as `image < 250`, "
            "or pass OccupancyGrid values (-1 to 100) to Map.from_occupancy"
        )
    return flags
