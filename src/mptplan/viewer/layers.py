"""The map and a result in the form that the page draws: world coordinates, and PNG images."""

import base64
import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mptplan.feasibility.proof import Proof
from mptplan.maps import Map
from mptplan.maps.frame import Frame
from mptplan.pipeline.request import cells_of
from mptplan.planners.region import REGION_THRESHOLD
from mptplan.plot import elements
from mptplan.plot.elements import COLOURS, Window
from mptplan.result import Result
from mptplan.robot import Robot
from mptplan.trajectory.timing import TRAJECTORY_COLUMNS

MOST_MAP_PIXELS = 4096
MOST_GUIDE_PIXELS = 800
MOST_EDGES = 20_000
MOST_HEADINGS = 5_000
MOST_PLAYED_ROWS = 3_000
# A tenth of a millimetre, which keeps replies small.
DECIMALS = 4


def map_layer(world: Map, window: Window, result: Result) -> dict[str, Any]:
    """Return the cells and their graded costs. The result must come from a planner without zones."""
    window = window.fitting(MOST_MAP_PIXELS)
    pixels = elements.map_image(world, window)
    if costs := elements.cost_layers(world, window, result):
        pixels = elements.tinted(pixels, costs)
    return _placed_image(world.frame, window, Image.fromarray(pixels))


def whole_window(shape: tuple[int, int]) -> Window:
    return Window(slice(0, shape[0]), slice(0, shape[1]))


def result_layers(world: Map, window: Window, robot: Robot, result: Result) -> dict[str, Any]:
    window, probability, region = window.fitting(MOST_GUIDE_PIXELS), None, np.empty((0, 4))
    if result.probabilities is not None:
        shares = window.sample(result.probabilities).clip(0, 1)
        probability = _placed_image(world.frame, window, _shading("probability", shares))
        corners = _edges(shares >= REGION_THRESHOLD) * window.stride + (window.cols.start, window.rows.start)
        region = world.to_world(corners).reshape(-1, 4)
    arrays = {
        "region": region,
        "tree": _at_most(MOST_EDGES, np.empty((0, 4)) if result.tree is None else result.tree),
        "headings": _off_walls(world, _at_most(MOST_HEADINGS, result.headings)),
        "path": result.poses(world.resolution * max(world.shape))[:, :2],
        "robots": elements.spaced_poses(robot, result) if robot.has_heading else np.empty((0, 3)),
        "outline": elements.outline(robot),
        "nose": elements.nose(robot),
    }
    return {
        "probability": probability,
        "proof": _proof_layer(result.message) if isinstance(result.message, Proof) else None,
        "is_disc": robot.footprint is None,
        **{name: rows.round(DECIMALS).tolist() for name, rows in arrays.items()},
    }


def trajectory_layer(robot: Robot, rows: NDArray[np.float64]) -> dict[str, Any]:
    """Return the columns that the page plays. A car steers by curvature, and others by turn rate."""
    rows = np.vstack([_at_most(MOST_PLAYED_ROWS, rows[:-1]), rows[-1:]])
    columns = dict(zip(TRAJECTORY_COLUMNS, rows.T, strict=True))
    # The page interpolates between rows, so the yaw must not jump by a whole turn.
    columns["yaw"] = np.unwrap(columns["yaw"])
    steering = "turn_rate" if robot.turning_radius is None else "curvature"
    return {
        name: columns[name].round(DECIMALS).tolist() for name in ("time", "x", "y", "yaw", "speed", steering)
    }


def _proof_layer(proof: Proof) -> dict[str, Any]:
    squares, frame = proof.area
    area = _placed_image(frame, whole_window(frame.shape), _shading("reachable", 0.55 * squares))
    return {"end": proof.end, "place": proof.place, "area": area}


def cells_under(world: Map, poses: NDArray[np.float64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the row and the column of the map's cell that is nearest each pose."""
    cols, rows = cells_of(world, poses)[:, :2].clip(0, np.subtract(world.shape[::-1], 1)).astype(np.intp).T
    return rows, cols


def _off_walls(world: Map, poses: NDArray[np.float64]) -> NDArray[np.float64]:
    cells = cells_under(world, poses)
    return poses[~world.blocked[cells] | world.unknown[cells]]


def _shading(colour: str, opacity: NDArray[np.floating]) -> Image.Image:
    image = Image.new("RGBA", (opacity.shape[1], opacity.shape[0]), COLOURS[colour])
    image.putalpha(Image.fromarray((opacity * 255).astype(np.uint8)))
    return image


def _at_most(count: int, rows: NDArray[np.float64]) -> NDArray[np.float64]:
    return rows[:: len(rows) // count + 1]


def _edges(inside: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Return the sides between pixels inside and outside, shaped (sides, 2 ends, x and y)."""
    sides = []
    for axis, along in ((0, (1, 0)), (1, (0, 1))):
        starts = np.argwhere(np.diff(inside, axis=axis, prepend=False, append=False))[:, ::-1]
        sides.append(np.stack([starts, starts + along], axis=1))
    return np.concatenate(sides)


def _placed_image(frame: Frame, window: Window, image: Image.Image) -> dict[str, Any]:
    """Return an image with the world positions of its first pixel's corner, and of the ends of both sides."""
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1)
    left, right, bottom, top = window.extent
    return {
        "url": "data:image/png;base64," + base64.b64encode(file.getvalue()).decode(),
        "corners": frame.to_world([(left, bottom), (right, bottom), (left, top)]).tolist(),
    }
