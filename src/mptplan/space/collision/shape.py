"""A robot's shape in cells, as the kernels see it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import routine
from mptplan.geometry import polygon
from mptplan.robot import Robot

# Shapes are shrunk by this many metres, so that touching is free and every contact is a collision.
SLACK = 9.9e-9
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
    # The outline's greatest distance from the origin: how fast turning moves it. Zero for a disc.
    swing: float
    # The largest disc inside the shape.
    core_x: float
    core_y: float
    core_radius: float
    # A length too small to matter.
    hairline: float


def shape_in_cells(robot: Robot, resolution: float) -> Shape:
    slack = SLACK / resolution
    hairline = max(slack / 10, 1e-10)
    if robot.radius is not None:
        radius = max(robot.radius / resolution - slack, hairline)
        return Shape(np.empty((0, 2)), radius, np.empty((0, 2)), 0.0, 0.0, 0.0, 0.0, radius, hairline)
    outline = polygon.shrink(np.array(robot.footprint) / resolution, slack + hairline)
    spacing = max(1.5, polygon.perimeter(outline) / MOST_PROBES)
    swing = float(np.linalg.norm(outline, axis=1).max())
    core_x, core_y, core_radius = polygon.largest_disc(outline)
    probes = polygon.outline_points(outline, spacing)
    return Shape(
        outline, hairline, probes, spacing / 2, swing, core_x, core_y, max(core_radius, hairline), hairline
    )


@routine
def is_point(shape: Shape) -> bool:
    return shape.swing == 0.0 and shape.radius < 10 * shape.hairline


def grown(shape: Shape, margin: float) -> Shape:
    """Return a shape that is larger all round by a margin, or smaller by one well within its core."""
    if margin >= 0.0 or not shape.swing:
        return shape._replace(radius=shape.radius + margin, core_radius=shape.core_radius + margin)
    outline = polygon.shrink(shape.outline, -margin)
    probes = polygon.outline_points(outline, 2 * shape.probe_radius)
    return shape._replace(outline=outline, probes=probes, core_radius=shape.core_radius + margin)
