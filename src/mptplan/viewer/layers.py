"""The map and a result in the form that the page draws: world coordinates, and PNG images."""

import base64
import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from mptplan.maps import Map
from mptplan.planners.region import REGION_THRESHOLD
from mptplan.plot import elements
from mptplan.plot.elements import COLOURS, Window
from mptplan.result import Result
from mptplan.robot import Robot

MOST_MAP_PIXELS = 4096
MOST_GUIDE_PIXELS = 800
MOST_EDGES = 20_000
MOST_HEADINGS = 2_000
# A tenth of a millimetre, which keeps replies small.
DECIMALS = 4


def map_layer(world: Map, window: Window) -> dict[str, Any]:
    """Free cells are transparent, so that the guide's probabilities show through them alone."""
    window = window.fitting(MOST_MAP_PIXELS)
    image = Image.fromarray(elements.map_image(world, window))
    return _placed_image(world, window, image, transparency=ImageColor.getrgb(COLOURS["free"]))


def result_layers(world: Map, window: Window, robot: Robot, result: Result) -> dict[str, Any]:
    window, probability, region = window.fitting(MOST_GUIDE_PIXELS), None, np.empty((0, 4))
    if result.probabilities is not None:
        shares = window.sample(result.probabilities).clip(0, 1)
        image = Image.new("RGBA", window.size, COLOURS["probability"])
        image.putalpha(Image.fromarray((shares * 255).astype(np.uint8)))
        probability = _placed_image(world, window, image)
        corners = _edges(shares >= REGION_THRESHOLD) * window.stride + (window.cols.start, window.rows.start)
        region = world.to_world(corners).reshape(-1, 4)
    arrays = {
        "region": region,
        "tree": _at_most(MOST_EDGES, np.empty((0, 4)) if result.tree is None else result.tree),
        "headings": _at_most(MOST_HEADINGS, result.headings),
        "path": result.poses(world.resolution * max(world.shape))[:, :2],
        "robots": elements.spaced_poses(robot, result) if robot.has_heading else np.empty((0, 3)),
        "outline": elements.outline(robot),
        "nose": elements.nose(robot) if robot.has_heading else np.empty((0, 2)),
    }
    return {"probability": probability} | {
        name: rows.round(DECIMALS).tolist() for name, rows in arrays.items()
    }


def _at_most(count: int, rows: NDArray[np.float64]) -> NDArray[np.float64]:
    return rows[:: len(rows) // count + 1]


def _edges(inside: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Return the sides between pixels inside and outside, shaped (sides, 2 ends, x and y)."""
    sides = []
    for axis, along in ((0, (1, 0)), (1, (0, 1))):
        starts = np.argwhere(np.diff(inside, axis=axis, prepend=False, append=False))[:, ::-1]
        sides.append(np.stack([starts, starts + along], axis=1))
    return np.concatenate(sides)


def _placed_image(world: Map, window: Window, image: Image.Image, **options: Any) -> dict[str, Any]:
    """Return an image with the world positions of its first pixel's corner, and of the ends of both sides."""
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1, **options)
    left, right, bottom, top = window.extent
    return {
        "url": "data:image/png;base64," + base64.b64encode(file.getvalue()).decode(),
        "corners": world.to_world([(left, bottom), (right, bottom), (left, top)]).tolist(),
    }
