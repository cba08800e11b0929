"""A free pose within a goal's tolerances, for when the goal itself is blocked or cut off."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from mptplan.feasibility.free_poses import HEADINGS, first_free, free_core
from mptplan.geometry.segments import Pose
from mptplan.maps.grid import MAX_SIDE
from mptplan.scene.access import Point
from mptplan.scene.nearby import ANY_COMPONENT, rings_of_cells
from mptplan.scene.scene import Scene
from mptplan.space.collision.sweep import core_centre

Positions = NDArray[np.float64]

# How many headings a footprint tries to either side of a goal's own, within the yaw tolerance.
TURNS = 16
CENTRE = np.array([[0.5, 0.5]])
# A tight place may hold no cell's centre. These are tried in the nearest cells that could hold the robot.
QUARTERS, MOST_TIGHT_POSES = np.mgrid[0:1:0.25, 0:1:0.25].reshape(2, -1).T, 100_000
# Circles round the goal, for an origin that lies in no free cell: shares of the tolerance, and points.
CIRCLES = ((0.25, 8), (0.5, 16), (0.75, 24), (1.0, 64))
# The poses that are checked between two looks at the clock.
BATCH = 2000


def find_stand_in(
    scene: Scene,
    wish: Pose,
    tolerance: float,
    yaw_tolerance: float,
    component: int,
    is_over: Callable[[], bool],
) -> tuple[Pose, Point] | None:
    """Return a free pose of a component and its core's centre, turned from `wish` as little as may be."""
    turns = [0.0]
    if scene.shape.swing and yaw_tolerance and not math.isnan(wish[2]):
        sizes = np.linspace(0, min(yaw_tolerance * (1 - 1e-9), math.pi), TURNS + 1)[1:].tolist()
        turns += [side * size for size in sizes for side in (1, -1)]
    elif not tolerance:
        return None
    headings = HEADINGS if scene.shape.swing and math.isnan(wish[2]) else 1
    most_tight = MOST_TIGHT_POSES // (headings * len(turns))
    for yaw in (wish[2] + turn for turn in turns):
        for positions in _positions(
            scene, (wish[0], wish[1], yaw), tolerance * (1 - 1e-9), component, most_tight
        ):
            while len(positions):
                if is_over():
                    return None
                batch = positions[: BATCH // headings]
                if (index := first_free(scene.space, batch, yaw)) < len(batch):
                    pose = batch.item(index, 0), batch.item(index, 1), yaw
                    core = free_core(scene.space, pose)[1:]
                    if component in (ANY_COMPONENT, component_at(scene, core)):
                        return pose, core
                positions = positions[min(index + 1, len(batch)) :]
    return None


def component_at(scene: Scene, core: Point) -> int:
    """Return ANY_COMPONENT for a place too tight for the roadmap."""
    piece = scene.entries(core, core)[0][0]
    return scene.roadmap.components[0].item(piece) if piece >= 0 else ANY_COMPONENT


def _positions(
    scene: Scene, wish: Pose, tolerance: float, component: int, most_tight: int
) -> Iterator[Positions]:
    """Yield places for the origin: by free cells' centres, on circles, and then in tight places."""
    core, roadmap, possible = core_centre(scene.shape, wish), scene.roadmap, scene.possible

    def within_tolerance(cells: Positions, points: Positions) -> Positions:
        offsets = (cells[:, None] + points).reshape(-1, 2) - core
        lengths = np.hypot(*offsets.T)
        offsets *= (np.minimum(lengths, tolerance) / np.maximum(lengths, 1e-300))[:, None]
        return wish[:2] + offsets[lengths.argsort(kind="stable")]

    yield np.array([wish[:2]])
    if not tolerance:
        return
    for cells in rings_of_cells(roadmap.pieces, roadmap.components[0], component, core, tolerance + 2):
        yield within_tolerance(cells, CENTRE)
    for share, count in CIRCLES if tolerance < MAX_SIDE else ():
        angles = math.tau * np.arange(count) / count
        yield wish[:2] + share * tolerance * np.column_stack([np.cos(angles), np.sin(angles)])
    if component == ANY_COMPONENT:
        for cells in rings_of_cells(possible.pieces, possible.labels, component, core, tolerance):
            yield within_tolerance(cells, QUARTERS)[:most_tight]
            if (most_tight := most_tight - len(cells) * len(QUARTERS)) <= 0:
                return
