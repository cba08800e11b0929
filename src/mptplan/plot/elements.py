"""What plots and the viewer both show, as plain arrays and text."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from mptplan.maps import Map
from mptplan.maps.grid import GRADED_COST, LETHAL_COST
from mptplan.maps.zones import zone_costs
from mptplan.result import Result
from mptplan.robot import Robot
from mptplan.status import Status

COLOURS = {
    "free": "#ffffff",
    "unknown": "#e3e6eb",
    "wall": "#2b3240",
    "keep-out": "#f5a99a",
    "graded cost": "#8fbfc2",
    "speed limit": "#c9b8f0",
    "text": "#667085",
    "probability": "#ffd978",
    "region": "#d99100",
    "heading": "#7a5200",
    "tree": "#2b74cf",
    "reachable": "#f0883e",
    "stopped": "#c4161c",
    "path": "#e0245e",
    "trajectory": "#1c4fa3",
    "start": "#0a9b6c",
    "goal": "#6d3fe0",
}
MOST_ROBOTS = 60


class Window(NamedTuple):
    """A rectangle of cells, shown with `stride` of them along each pixel's side."""

    rows: slice
    cols: slice
    stride: int = 1

    @property
    def size(self) -> tuple[int, int]:
        """The width and height in pixels."""
        width, height = (math.ceil((span.stop - span.start) / self.stride) for span in (self.cols, self.rows))
        return width, height

    @property
    def extent(self) -> tuple[int, int, int, int]:
        """The pixels' left, right, bottom and top in the grid frame."""
        (width, height), left, bottom = self.size, self.cols.start, self.rows.start
        return left, left + width * self.stride, bottom, bottom + height * self.stride

    def fitting(self, pixels: int) -> Self:
        return self._replace(stride=self.stride * math.ceil(max(self.size) / pixels))

    def sample(self, cells: NDArray[Any]) -> NDArray[Any]:
        return cells[self.rows, self.cols][:: self.stride, :: self.stride]


def known_window(world: Map) -> Window:
    """Return the rectangle round the cells that are not unknown, or the whole map if there are none."""
    spans = []
    for axis in (1, 0):
        known = np.flatnonzero(~world.unknown.all(axis=axis))
        first, last = known[[0, -1]].tolist() if known.size else (0, world.shape[1 - axis] - 1)
        spans.append(slice(first, last + 1))
    return Window(spans[0], spans[1])


def map_image(world: Map, window: Window) -> NDArray[np.uint8]:
    """Return RGB pixels, row 0 lowest."""
    blocked, unknown = world.blocked[window.rows, window.cols], world.unknown[window.rows, window.cols]
    image = Image.new("RGB", window.size, COLOURS["free"])
    # Walls count double, so that a thin one stays visible when many cells share a pixel.
    for name, cells, weight in (("unknown", unknown, 1), ("wall", blocked & ~unknown, 2)):
        share = Image.fromarray(cells.view(np.uint8) * 255).reduce(window.stride)
        image.paste(COLOURS[name], mask=share.point([min(level * weight, 255) for level in range(256)]))
    return np.asarray(image)


def cost_layers(world: Map, window: Window, result: Result) -> dict[str, NDArray[np.float32]]:
    """Return each pixel's graded cost, keep-out zone and speed limit, from 0 to 1, for those that show."""
    cells = window.rows, window.cols
    costs = np.zeros(world.blocked[cells].shape, np.uint8) if world.costs is None else world.costs[cells]
    if result._scene is not None and result._scene.zones:
        costs = np.maximum(costs, zone_costs(result._scene.zones, world.frame)[cells])
    layers: dict[str, NDArray[np.float32]] = {}
    is_zone = costs == LETHAL_COST
    # A zone counts double, as a wall does.
    for name, values, full in (
        ("graded cost", costs * ~is_zone, GRADED_COST),
        ("keep-out", is_zone * np.uint8(254), 127),
    ):
        if values.any():
            layers[name] = np.asarray(Image.fromarray(values).reduce(window.stride), np.float32) / np.float32(
                full
            )
    if result._scene is not None and (mask := result._scene.costs.speed_mask):
        loss = (1 - 1 / mask.slowness).astype(np.float32)[window.sample(mask.levels_on(world.frame))]
        layers |= {"speed limit": loss} if loss.any() else {}
    return layers


def tinted(image: NDArray[np.uint8], layers: Mapping[str, NDArray[np.float32]]) -> NDArray[np.uint8]:
    """Shade all pixels but the walls towards each layer's colour, by that layer's strength from 0 to 1."""
    shaded, is_open = image.astype(np.float32), image[..., :1] >= ImageColor.getrgb(COLOURS["unknown"])[0]
    for name, strength in layers.items():
        absorbed = 1 - np.array(ImageColor.getrgb(COLOURS[name]), np.float32) / 255
        shaded *= 1 - strength.clip(0, 1)[..., None] * is_open * absorbed
    return shaded.round().astype(np.uint8)


def outline(robot: Robot) -> NDArray[np.float64]:
    """Return the robot's corners in its own frame."""
    if robot.footprint is not None:
        return np.array(robot.footprint)
    angles = np.linspace(0, math.tau, 32, endpoint=False)
    return (robot.radius or 0.0) * np.column_stack([np.cos(angles), np.sin(angles)])


def nose(robot: Robot) -> NDArray[np.float64]:
    """Return a triangle in the robot's frame that points the way it faces."""
    corners = outline(robot)
    return corners.mean(axis=0) + np.ptp(corners, axis=0).min() * np.array(
        [(0.3, 0), (-0.15, 0.2), (-0.15, -0.2)]
    )


def spaced_poses(robot: Robot, result: Result) -> NDArray[np.float64]:
    """Return poses along a path, far enough apart to draw the robot at each, and its cusps."""
    if not 0 < result.length < math.inf:
        return np.empty((0, 3))
    spacing = max(1.6 * np.ptp(outline(robot), axis=0).max(), result.length / MOST_ROBOTS)
    poses = result.poses(spacing / 8)
    driven = np.append(0.0, np.hypot(*np.diff(poses[:, :2], axis=0).T).cumsum())
    marks = np.linspace(0, driven[-1], max(round(driven[-1] / spacing), 1) + 1)[1:-1]
    return np.vstack([poses[driven.searchsorted(marks)], result.cusps])


def placed(corners: NDArray[np.float64], poses: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return corners of the robot's frame at each pose, shaped (poses, corners, 2)."""
    x, y, yaw = poses.T[..., None]
    points = x + 1j * y + np.exp(1j * yaw) * (corners @ (1, 1j))
    return np.stack([points.real, points.imag], axis=-1)


def summary(result: Result) -> str:
    outcome = f"{result.length:.2f} m" if result.status is Status.SOLVED else str(result.status)
    return f"{outcome}, {result.vertices:,} vertices, {result.timings['total'] * 1000:.2f} ms"
