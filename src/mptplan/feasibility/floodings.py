"""Setting up a flood: its grid, its moves, and the boxes that hold either end.

Boxes line up with the cells, because a thin robot's box is ruled out only within one row of cells.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan.feasibility.box_tiles import FIRST_LAYER, REACHED
from mptplan.feasibility.convex_cover import ConvexCover, convex_cover
from mptplan.feasibility.free_boxes import BoxGrid
from mptplan.feasibility.reachability import Flooding
from mptplan.feasibility.rooms import NO_ROOMS, Rooms
from mptplan.feasibility.stencils import BOX_SLACK, Moves, dubins_moves, neighbour_moves, rectangle_moves
from mptplan.scene.scene import Scene
from mptplan.space.goal_region import GoalRegion

# The disc of a goal's tolerance is covered with at most this many rectangles.
SEED_BANDS = 12


class DrivingLevel(NamedTuple):
    # The side of a box, in cells.
    side: float
    sectors: int
    # The sectors by which a long move can turn.
    turned: int


def sliding_flooding(
    scene: Scene, source: GoalRegion, target: GoalRegion, side: float, sectors: int, halvings: int
) -> Flooding:
    """Allow any continuous motion. Such a flood holds for every robot, in either direction of time."""
    cover = convex_cover(scene.robot, scene.world.resolution, True)
    x, y, yaw = source.pose
    centre = complex(x, y) + complex(cover.pivot_x, cover.pivot_y) * complex(math.cos(yaw), math.sin(yaw))
    grid = BoxGrid(
        float(math.floor(centre.real)), float(math.floor(centre.imag)), 0.0, side, sectors, halvings
    )
    seeds = _seeds(_discs(cover, grid, source), 0)
    return _flooding(cover, grid, neighbour_moves(sectors), seeds, True, _discs(cover, grid, target))


def driving_flooding(
    scene: Scene,
    source: GoalRegion,
    target: GoalRegion,
    sign: float,
    level: DrivingLevel,
    rooms: Rooms = NO_ROOMS,
    doorways: tuple[NDArray[np.complex128], NDArray[np.complex128]] | None = None,
) -> Flooding:
    """Follow a forward-only car, into the past if `sign` is -1.

    A short move, which marks layer 0, can turn by one sector. A long one marks layer 1 and can turn by
    `turned`. The flood holds the poses after each whole number of short moves. Until the car has driven a
    long move, seeds mark layer 1.
    """
    cover, turning = convex_cover(scene.robot, scene.world.resolution, False), scene.space.motion.turning
    (x, y, yaw), (side, sectors, turned) = source.pose, level
    grid, sector = BoxGrid(x - x % side, y - y % side, yaw, side, sectors, 0), math.tau / sectors
    drive = functools.partial(dubins_moves, sectors, grid.yaw, sign * turning / side)
    # A path ends at most a short move after a pose that the flood holds.
    near = GoalRegion(target.pose, target.tolerance + sector * turning, target.yaw_tolerance + sector)
    targets = _discs(cover, grid, near)
    if source.tolerance or source.yaw_tolerance:
        discs = _discs(cover, grid, source)
        squares = _seeds(discs, 1, 1)
        seeds = [_seeds(discs, 0), squares]
        for length in range(1, turned):
            onward = drive(length, 1)[squares[:, 0]]
            onward[..., 2:] += squares[:, None, 2:]
            seeds.append(onward.reshape(-1, 6))
    else:
        # The first moves are made from the exact pose, which spares them the width of a box and a sector.
        inside = complex(x - grid.x, y - grid.y) / side
        seeds = [drive(1, 0, inside)[0], *(drive(length, 1, inside)[0] for length in range(1, turned + 1))]
        if targets[0, 2] >= abs(complex(*targets[0, :2]) - inside):
            # A path may be shorter than one move. Reaching the source's own box then ends the flood.
            seeds.append(np.array([(0, 0, 0, 0, 0, 0), (0, 1, 0, 0, 0, 0)]))
    if doorways is not None:
        # Until it has driven a long move, the car is within that length of the doorway.
        seeds += [
            _doorway_seeds(grid, rooms, *doorways, layer, layer * (turned - 1) * sector * turning)
            for layer in (0, 1)
        ]
    moves = np.concatenate([drive(1, 0), drive(turned, 1)], axis=1)
    return _flooding(cover, grid, moves, np.concatenate(seeds), False, targets, rooms)


def _doorway_seeds(
    grid: BoxGrid,
    rooms: Rooms,
    low: NDArray[np.complex128],
    high: NDArray[np.complex128],
    layer: int,
    margin: float,
) -> Moves:
    """Return moves from box (0, 0) to all poses within a margin of having their incentre in a doorway."""
    sectors, incentre = np.arange(grid.sectors)[:, None], complex(rooms.incentre_x, rooms.incentre_y)
    offsets = complex(grid.x, grid.y) + incentre * np.exp(
        1j * (grid.yaw + (sectors + 0.5) * math.tau / grid.sectors)
    )
    slack = (margin + abs(incentre) * math.pi / grid.sectors) * (1 + 1j)
    low, high = (low - slack - offsets) / grid.side, (high + slack - offsets) / grid.side
    return rectangle_moves(np.broadcast_to(sectors, low.shape), layer, low, high, 0).reshape(-1, 6)


def _flooding(
    cover: ConvexCover,
    grid: BoxGrid,
    moves: Moves,
    seeds: Moves,
    slides: bool,
    targets: NDArray[np.float64],
    rooms: Rooms = NO_ROOMS,
) -> Flooding:
    """Give each sector one more move, which records the positions that are reached."""
    sectors, count, _ = moves.shape
    table = np.empty((sectors * (count + 1) + len(seeds), 6), np.int64)
    by_sector = table[: sectors * (count + 1)].reshape(sectors, -1, 6)
    by_sector[:, :-1], by_sector[:, -1] = moves, (sectors, REACHED - FIRST_LAYER, 0, 0, 0, 0)
    table[sectors * (count + 1) :] = seeds
    return Flooding(cover, grid, table, count + 1, slides, targets, rooms)


def _discs(cover: ConvexCover, grid: BoxGrid, end: GoalRegion) -> NDArray[np.float64]:
    """Return, per sector, a disc that holds the pivot at all of an end's poses: column, row and radius.

    The headings that the end allows in a sector lie within some angle of their middle, and turning by that
    angle moves the pivot by no more than the angle times its distance from the origin.
    """
    x, y, yaw = end.pose
    width, pivot = math.tau / grid.sectors, complex(cover.pivot_x, cover.pivot_y)
    middles = (grid.yaw + (np.arange(grid.sectors) + 0.5) * width - yaw + math.pi) % math.tau - math.pi
    # A sector may hold both limits of a range that is nearly the whole turn.
    allowed = end.yaw_tolerance + 1e-6 if end.yaw_tolerance + width < math.pi else math.tau
    low, high = np.maximum(middles - width / 2, -allowed), np.minimum(middles + width / 2, allowed)
    centres = (complex(x - grid.x, y - grid.y) + pivot * np.exp(1j * (yaw + (low + high) / 2))) / grid.side
    discs = np.empty((grid.sectors, 3))
    discs[:, 0], discs[:, 1] = centres.real, centres.imag
    discs[:, 2] = (end.tolerance + abs(pivot) * (high - low) / 2) / grid.side + BOX_SLACK
    discs[high < low, 2] = -1.0
    return discs


def _seeds(discs: NDArray[np.float64], layer: int, bands: int = SEED_BANDS) -> Moves:
    """Return moves from box (0, 0) that cover each sector's disc with bands."""
    sectors = np.flatnonzero(discs[:, 2] >= 0)
    centres, radii = discs[sectors, :1] + 1j * discs[sectors, 1:2], discs[sectors, 2:]
    borders = np.linspace(-1, 1, min(math.ceil(radii.max()), bands) + 1)
    halves = np.sqrt(1 - np.clip(0.0, borders[:-1], borders[1:]) ** 2)
    low, high = centres + radii * (1j * borders[:-1] - halves), centres + radii * (1j * borders[1:] + halves)
    return rectangle_moves(np.broadcast_to(sectors[:, None], low.shape), layer, low, high, 0).reshape(-1, 6)
