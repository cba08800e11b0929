"""A relaxed goal: a free pose within a goal's tolerances, for when the goal itself is blocked or cut off."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from mptplan.feasibility.free_poses import OPEN_HEADINGS, check_pose, first_free
from mptplan.geometry.segments import Pose
from mptplan.maps.grid import MAX_SIDE
from mptplan.scene.access import Point
from mptplan.scene.nearby import ANY_COMPONENT, rings_of_cells
from mptplan.scene.scene import Scene
from mptplan.space.collision.sweep import incentre_at
from mptplan.space.goal_region import GoalRegion

Positions = NDArray[np.float64]

# How many headings a footprint tries to either side of a goal's own, within the yaw tolerance.
TURNS = 16
CELL_CENTRE = np.array([[0.5, 0.5]])
# A tight place may hold no cell's centre. These are tried in the nearest cells that could hold the robot.
QUARTERS, MOST_TIGHT_POSES = np.mgrid[0:1:0.25, 0:1:0.25].reshape(2, -1).T, 100_000
# Circles round the goal, for an origin that lies in no free cell: shares of the tolerance, and points.
CIRCLES = ((0.25, 8), (0.5, 16), (0.75, 24), (1.0, 64))
# The poses that are checked between two looks at the clock.
POSE_BATCH = 2000


def relax_goal(
    scene: Scene,
    region: GoalRegion,
    component: int,
    is_over: Callable[[], bool],
) -> tuple[Pose, Point] | None:
    """Return a free pose of a component and its incentre, turned from the goal's as little as may be."""
    asked, tolerance, yaw_tolerance = region
    turns = [0.0]
    if scene.shape.circumradius and yaw_tolerance and not math.isnan(asked[2]):
        sizes = np.linspace(0, min(yaw_tolerance * (1 - 1e-9), math.pi), TURNS + 1)[1:].tolist()
        turns += [side * size for size in sizes for side in (1, -1)]
    elif not tolerance:
        return None
    headings = OPEN_HEADINGS if scene.shape.circumradius and math.isnan(asked[2]) else 1
    most_tight = MOST_TIGHT_POSES // (headings * len(turns))
    for yaw in (asked[2] + turn for turn in turns):
        for positions in _positions(
            scene, (asked[0], asked[1], yaw), tolerance * (1 - 1e-9), component, most_tight
        ):
            while len(positions):
                if is_over():
                    return None
                batch = positions[: POSE_BATCH // headings]
                if (index := first_free(scene.space, batch, yaw)) < len(batch):
                    pose = batch.item(index, 0), batch.item(index, 1), yaw
                    centre = check_pose(scene.space, pose)[1:]
                    if component in (ANY_COMPONENT, component_at(scene, centre)):
                        return pose, centre
                positions = positions[min(index + 1, len(batch)) :]
    return None


def component_at(scene: Scene, centre: Point) -> int:
    """Return ANY_COMPONENT for a place too tight for the roadmap."""
    piece = scene.entries(centre, centre)[0][0]
    return scene.roadmap.components[0].item(piece) if piece >= 0 else ANY_COMPONENT


def _positions(
    scene: Scene, asked: Pose, tolerance: float, component: int, most_tight: int
) -> Iterator[Positions]:
    """Yield places for the origin: by free cells' centres, on circles, and then in tight places."""
    centre, roadmap, possible = incentre_at(scene.shape, asked), scene.roadmap, scene.possible

    def within_tolerance(cells: Positions, points: Positions) -> Positions:
        offsets = (cells[:, None] + points).reshape(-1, 2) - centre
        lengths = np.hypot(*offsets.T)
        offsets *= (np.minimum(lengths, tolerance) / np.maximum(lengths, 1e-300))[:, None]
        return asked[:2] + offsets[lengths.argsort(kind="stable")]

    yield np.array([asked[:2]])
    if not tolerance:
        return
    for cells in rings_of_cells(roadmap.pieces, roadmap.components[0], component, centre, tolerance + 2):
        yield within_tolerance(cells, CELL_CENTRE)
    for share, count in CIRCLES if tolerance < MAX_SIDE else ():
        angles = math.tau * np.arange(count) / count
        yield asked[:2] + share * tolerance * np.column_stack([np.cos(angles), np.sin(angles)])
    if component == ANY_COMPONENT:
        for cells in rings_of_cells(possible.pieces, possible.labels, component, centre, tolerance):
            yield within_tolerance(cells, QUARTERS)[:most_tight]
            if (most_tight := most_tight - len(cells) * len(QUARTERS)) <= 0:
                return
