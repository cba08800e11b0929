"""What the network is shown: a small image of the robot's free space, and a vector for the query.

A pixel is one tile of the roadmap, at the finest level that keeps the image small. It stands for the
tile's largest piece of free space, and has that piece's exact links to its neighbours. Every other piece
joins the nearest pixel that it is connected to. So no wall leaks and doors stay open, however coarse the
tiles. Only one connected component is drawn, cropped to its bounding box.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import kernel
from mptplan.geometry.segments import Pose
from mptplan.robot import CARS, Robot
from mptplan.scene.roadmap import Level, Roadmap
from mptplan.scene.tiles import Indices

MOST_VIEW_PIXELS, LONGEST_VIEW_SIDE = 96 * 96, 160
TOKEN_SIDE = 4
IMAGE_MULTIPLE = 2 * TOKEN_SIDE

# The planes of `View.tiles`: the pixel's own piece and the tile's other pieces, as shares of 255, and links.
OWN, OTHERS, LINKS = range(3)
# The steps (x, y) behind the bits of a pixel's links. The last four reverse the first four.
NEIGHBOURS = ((1, 0), (0, 1), (1, 1), (-1, 1), (-1, 0), (0, -1), (-1, -1), (1, -1))
# The image holds the two shares, the first four links, and a mark at the start and at the goal.
IMAGE_CHANNELS = 8
EAST_CHANNEL, NORTH_CHANNEL, START_CHANNEL, GOAL_CHANNEL = 2, 3, 6, 7
LINK_CHANNELS = (np.arange(256)[:, None] >> np.arange(4) & 1).astype(np.float32)

# The query holds both x then both y, both cosines then both sines, and the robot's and the view's traits.
END_POSITIONS, END_HEADINGS, TURNING_RADIUS_INDEX = slice(0, 4), slice(4, 8), 8
QUERY_SIZE = 12

# The network predicts whether the shortest path comes this near to an anchor's centre: so many sides of an
# anchor, plus for a car so many turning radii. On the paper's maps the first is its 0.7 m.
REACH_SIDES, REACH_RADII = 1.75, {"dubins": 1.0, "reeds-shepp": 0.25}


class View(NamedTuple):
    """One component of a roadmap, as pixels. Flat pixel numbers count along the rows."""

    level: int
    tile: int  # Cells along a pixel's side.
    row: int  # The first cell of pixel (0, 0).
    col: int
    tiles: NDArray[np.uint8]  # (3, rows, cols)
    pixels: Indices  # The flat pixel of each node of the level, or -1 outside the component.
    # Flat pixels (the one a minor piece lies in, the one it has joined).
    merged_pieces: Indices


def view_component(roadmap: Roadmap, component: int) -> View:
    """Draw a component. This depends on the map and the robot alone, so callers keep the result."""
    for index in reversed(range(len(roadmap.levels))):
        level = roadmap.levels[index]
        members = np.flatnonzero(roadmap.components[index] == component)
        tile_cols, tile_rows = level.tiles[members, 0], level.tiles[members, 1]
        row, col = int(tile_rows.min()), int(tile_cols.min())
        rows, cols = int(tile_rows.max()) + 1 - row, int(tile_cols.max()) + 1 - col
        if index == 0 or 4 * rows * cols > MOST_VIEW_PIXELS or 2 * max(rows, cols) > LONGEST_VIEW_SIDE:
            break
    rows, cols = round_up(rows, IMAGE_MULTIPLE), round_up(cols, IMAGE_MULTIPLE)
    homes = np.full(len(level.areas), -1, np.int32)
    homes[members] = (tile_rows - row) * cols + tile_cols - col
    tiles, pixels = np.zeros((3, rows, cols), np.uint8), np.full_like(homes, -1)
    _draw(level, members, homes, np.full(rows * cols, -1), np.empty_like(members), pixels, tiles)
    minor = pixels != homes
    merged_pieces = np.column_stack([homes[minor], pixels[minor]])
    return View(index, level.tile, row * level.tile, col * level.tile, tiles, pixels, merged_pieces)


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def image_of(view: View) -> NDArray[np.float32]:
    """Return the network's image, with neither end marked yet."""
    image = np.zeros((IMAGE_CHANNELS, *view.tiles.shape[1:]), np.float32)
    image[:LINKS] = view.tiles[:LINKS] / 255
    image[EAST_CHANNEL:START_CHANNEL] = LINK_CHANNELS[view.tiles[LINKS]].transpose(2, 0, 1)
    return image


def pixel_of(roadmap: Roadmap, view: View, piece: int, pose: Pose) -> int:
    """Return the flat pixel of a piece, or if the view lacks it, the pixel nearest to the pose."""
    if piece >= 0 and (pixel := view.pixels.item(roadmap.ancestor(piece, view.level))) >= 0:
        return pixel
    _, rows, cols = view.tiles.shape
    row, col = int(pose[1] - view.row) // view.tile, int(pose[0] - view.col) // view.tile
    return min(max(row, 0), rows - 1) * cols + min(max(col, 0), cols - 1)


def describe_query(
    view: View, robot: Robot, resolution: float, start: Pose, goal: Pose
) -> NDArray[np.float32]:
    """Return the network's query for poses in cells. Only a car's headings shape its route."""
    start_cos, start_sin = _direction(start[2]) if robot.motion in CARS else (0.0, 0.0)
    goal_cos, goal_sin = _direction(goal[2]) if robot.motion in CARS else (0.0, 0.0)
    xs = (start[0] - view.col) / view.tile, (goal[0] - view.col) / view.tile
    ys = (start[1] - view.row) / view.tile, (goal[1] - view.row) / view.tile
    radius = (robot.turning_radius or 0.0) / (resolution * view.tile)
    traits = radius, robot.motion == "dubins", robot.motion == "reeds-shepp", view.level
    return np.array([*xs, *ys, start_cos, goal_cos, start_sin, goal_sin, *traits], np.float32)


def corridor_reach(robot: Robot, resolution: float, patch: int) -> float:
    """Return how near, in cells, the path must come to the centre of an anchor of `patch` cells a side."""
    turning = REACH_RADII.get(robot.motion, 0.0) * (robot.turning_radius or 0.0)
    return REACH_SIDES * patch + turning / resolution


def _direction(yaw: float) -> tuple[float, float]:
    return (0.0, 0.0) if math.isnan(yaw) else (math.cos(yaw), math.sin(yaw))


@kernel
def _draw(
    level: Level,
    members: NDArray[np.int64],
    homes: Indices,
    owners: NDArray[np.int64],
    queue: NDArray[np.int64],
    pixels: Indices,
    tiles: NDArray[np.uint8],
) -> None:
    """Fill `pixels` and `tiles`, given the flat pixel that each member lies in."""
    areas, spans, links, cols = level.areas, level.spans, level.links, tiles.shape[2]
    for node in members:
        if owners[homes[node]] < 0 or areas[node] > areas[owners[homes[node]]]:
            owners[homes[node]] = node
    queued = 0
    for node in members:
        row, col = divmod(homes[node], cols)
        share = 255 * areas[node] / level.tile**2
        if owners[homes[node]] == node:
            tiles[OWN, row, col] = math.ceil(share)
            pixels[node], queue[queued] = homes[node], node
            queued += 1
        else:
            tiles[OTHERS, row, col] += int(share)
    # A breadth-first search from all the owners at once hands each minor piece to the nearest.
    for index in range(len(members)):
        node = queue[index]
        row, col = divmod(pixels[node], cols)
        for link in range(spans[node, 0], spans[node, 1]):
            other = links[link]
            if pixels[other] < 0:
                pixels[other], queue[queued] = pixels[node], other
                queued += 1
            other_row, other_col = divmod(pixels[other], cols)
            for bit in range(len(NEIGHBOURS)):
                if NEIGHBOURS[bit] == (other_col - col, other_row - row):
                    tiles[LINKS, row, col] |= 1 << bit
