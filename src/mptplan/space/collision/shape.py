"""A robot's shape in cells, as the kernels see it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import routine
from mptplan.geometry import polygon
from mptplan.robot import Robot

# Shapes are shrunk by this many metres, so that touching is free and every contact is a collision.
ALLOWED_OVERLAP = 9.9e-9


class Shape(NamedTuple):
    """A disc about the origin when `outline` is empty, and otherwise that polygon."""

    # The polygon's edges, anticlockwise, as rows of a first corner, a unit direction and a length.
    outline: NDArray[np.float64]
    # The disc's radius, or the half-width of the polygon's outline. It is never zero, which keeps a point
    # from slipping between blocked cells.
    radius: float
    # Discs that together cover the polygon, as rows of x, y and radius.
    cover: NDArray[np.float64]
    # The outline's greatest distance from the origin, which bounds how far a turn moves it. Zero for a disc.
    circumradius: float
    # The inscribed circle: the largest disc inside the shape.
    incentre_x: float
    incentre_y: float
    inradius: float
    # A length too small to matter.
    epsilon: float


def shape_in_cells(robot: Robot, resolution: float) -> Shape:
    overlap = ALLOWED_OVERLAP / resolution
    epsilon = max(overlap / 10, 1e-10)
    if robot.radius is not None:
        radius = max(robot.radius / resolution - overlap, epsilon)
        return Shape(np.empty((0, 5)), radius, np.empty((0, 3)), 0.0, 0.0, 0.0, radius, epsilon)
    corners = polygon.shrink(np.array(robot.footprint) / resolution, overlap + epsilon)
    circumradius = float(np.linalg.norm(corners, axis=1).max())
    x, y, inradius = polygon.largest_disc(corners)
    outline, cover = polygon.edge_table(corners), polygon.covering_discs(corners)
    return Shape(outline, epsilon, cover, circumradius, x, y, max(inradius, epsilon), epsilon)


@routine
def is_point(shape: Shape) -> bool:
    return shape.circumradius == 0.0 and shape.radius < 10 * shape.epsilon


def grown(shape: Shape, margin: float) -> Shape:
    """Return a shape that is larger all round by a margin, or smaller by one well under its inradius."""
    if margin >= 0.0 or not shape.circumradius:
        return shape._replace(radius=shape.radius + margin, inradius=shape.inradius + margin)
    corners = polygon.shrink(shape.outline[:, :2], -margin)
    outline, cover = polygon.edge_table(corners), polygon.covering_discs(corners)
    return shape._replace(outline=outline, cover=cover, inradius=shape.inradius + margin)
