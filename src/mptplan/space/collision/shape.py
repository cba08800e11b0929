"""A robot's shape in cells, as the kernels see it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import routine
from mptplan.geometry import polygon
from mptplan.robot import Robot

# Shapes are shrunk by this many metres, so that touching is free and every contact is a collision.
ALLOWED_OVERLAP = 9.9e-9
MOST_PROBES = 48


class Shape(NamedTuple):
    """A disc about the origin when `outline` is empty, and otherwise that polygon."""

    outline: NDArray[np.float64]
    # The disc's radius, or the half-width of the polygon's outline. It is never zero, which keeps a point
    # from slipping between blocked cells.
    radius: float
    # Points on the outline, and how far the rest of the outline is from the nearest of them.
    probes: NDArray[np.float64]
    probe_radius: float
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
        return Shape(np.empty((0, 2)), radius, np.empty((0, 2)), 0.0, 0.0, 0.0, 0.0, radius, epsilon)
    outline = polygon.shrink(np.array(robot.footprint) / resolution, overlap + epsilon)
    spacing = max(1.5, polygon.perimeter(outline) / MOST_PROBES)
    circumradius = float(np.linalg.norm(outline, axis=1).max())
    incentre_x, incentre_y, inradius = polygon.largest_disc(outline)
    probes = polygon.outline_points(outline, spacing)
    return Shape(
        outline,
        epsilon,
        probes,
        spacing / 2,
        circumradius,
        incentre_x,
        incentre_y,
        max(inradius, epsilon),
        epsilon,
    )


@routine
def is_point(shape: Shape) -> bool:
    return shape.circumradius == 0.0 and shape.radius < 10 * shape.epsilon


def grown(shape: Shape, margin: float) -> Shape:
    """Return a shape that is larger all round by a margin, or smaller by one well under its inradius."""
    if margin >= 0.0 or not shape.circumradius:
        return shape._replace(radius=shape.radius + margin, inradius=shape.inradius + margin)
    outline = polygon.shrink(shape.outline, -margin)
    probes = polygon.outline_points(outline, 2 * shape.probe_radius)
    return shape._replace(outline=outline, probes=probes, inradius=shape.inradius + margin)
