"""The quick answers: whether start and goal are free and can be joined, and where to aim if not."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from mptplan.collision.shape import is_point
from mptplan.collision.sweep import core_centre, pose_is_free
from mptplan.guides.proposal import Query
from mptplan.jit import brief_kernel, kernel, large_routine, routine
from mptplan.maps.grid import MAX_SIDE
from mptplan.motion.segments import Pose
from mptplan.roadmap.access import Point
from mptplan.roadmap.components import Components
from mptplan.roadmap.tiles import TILE, Indices, Pieces, piece_at
from mptplan.scene import Scene
from mptplan.space import Space
from mptplan.status import Status

# How many headings a footprint tries at a goal that leaves its heading open.
HEADINGS = 360
# How many headings it tries to either side of a goal's own, within the yaw tolerance.
STAND_IN_TURNS = 16
ANY_COMPONENT = -1
# Rings of positions round a goal: each one's share of the tolerance, and its number of points.
RINGS = ((0.25, 8), (0.5, 16), (0.75, 24), (1.0, 64))


def settle_ends(
    scene: Scene, start: Pose, wish: Pose, tolerance: float, yaw_tolerance: float
) -> Query | Status:
    """Return a query whose goal is `wish` or, failing that, a free pose within tolerance; or why not."""
    if not _on_map(scene, start):
        return Status.START_OUTSIDE
    if not (starts := list(_free_versions(scene, start))):
        return Status.START_BLOCKED
    goals = list(_free_versions(scene, wish)) if _on_map(scene, wish) else []
    queries = []
    for free_start, start_core in starts:
        for goal, goal_core in goals:
            query = Query(scene, free_start, goal, *scene.entries(start_core, goal_core))
            if scene.roadmap.joins(query.start_entry, query.goal_entry):
                return query
            queries.append(query)
    start, start_core = starts[0]
    piece = scene.entries(start_core, start_core)[0][0]
    component = scene.roadmap.components[0].item(piece) if piece >= 0 else ANY_COMPONENT
    if piece >= 0 and (near := _stand_in(scene, wish, tolerance, yaw_tolerance, component)):
        return Query(scene, start, near[0], *scene.entries(start_core, near[1]))
    if not goals:
        if not (near := _stand_in(scene, wish, tolerance, yaw_tolerance, ANY_COMPONENT)):
            return Status.GOAL_BLOCKED if _on_map(scene, wish) else Status.GOAL_OUTSIDE
        queries.append(Query(scene, start, near[0], *scene.entries(start_core, near[1])))
    # Unless the last heading is fixed, the core can end anywhere round the origin.
    fixed = goals and not math.isnan(wish[2]) and not yaw_tolerance
    centre = goals[0][1] if fixed else wish[:2]
    reach = tolerance + (0.0 if fixed else math.hypot(scene.shape.core_x, scene.shape.core_y))
    for _, start_core in starts:
        for point in [centre, *(core for _, core in goals[1:])]:
            if _may_reach(scene.possible, scene.space, start_core, point, reach + 4 * scene.shape.hairline):
                return queries[0]
    return Status.NO_PATH


def stands_free(scene: Scene, pose: Pose) -> bool:
    return _on_map(scene, pose) and any(_free_versions(scene, pose))


def _on_map(scene: Scene, pose: Pose) -> bool:
    """A footprint's origin may lie outside its outline, and so off the map."""
    rows, cols = scene.blocked.shape
    margin = 11 * scene.shape.hairline
    if -margin <= pose[0] <= cols + margin and -margin <= pose[1] <= rows + margin:
        return True
    return abs(pose[0]) + abs(pose[1]) < 1e6 and _free_core(scene.space, pose)[0]


def _free_versions(scene: Scene, pose: Pose) -> Iterator[tuple[Pose, Point]]:
    """Yield the pose, with its core's centre, if it is free.

    A point has a hairline's radius, so one that touches a wall is moved off it by less than the allowed
    overlap. Where two blocked cells meet diagonally it has two sides to choose from.
    """
    free, x, y = _free_core(scene.space, pose)
    if free:
        yield pose, (x, y)
    elif is_point(scene.shape):
        for hairlines in (2, 11):
            nudge = scene.shape.radius + hairlines * scene.shape.hairline
            moves = (nudge, nudge), (-nudge, -nudge), (nudge, -nudge), (-nudge, nudge)
            poses = [(pose[0] + dx, pose[1] + dy, pose[2]) for dx, dy in moves]
            if sides := [moved for moved in poses if _free_core(scene.space, moved)[0]]:
                yield from ((moved, moved[:2]) for moved in sides)
                return


def _stand_in(
    scene: Scene, wish: Pose, tolerance: float, yaw_tolerance: float, component: int
) -> tuple[Pose, Point] | None:
    """Return a free pose of a component within the tolerances, turned from `wish` as little as may be."""
    turns = [0.0]
    if scene.shape.swing and yaw_tolerance and not math.isnan(wish[2]):
        sizes = np.linspace(0, min(yaw_tolerance * (1 - 1e-9), math.pi), STAND_IN_TURNS + 1)[1:].tolist()
        turns += [side * size for size in sizes for side in (1, -1)]
    elif not tolerance:
        return None
    poses = (_nearest_pose(scene, (wish[0], wish[1], wish[2] + turn), tolerance, component) for turn in turns)
    return next(filter(None, poses), None)


def _nearest_pose(scene: Scene, wish: Pose, tolerance: float, component: int) -> tuple[Pose, Point] | None:
    for x, y in _positions_near(scene, wish, tolerance * (1 - 1e-9), component):
        free, core_x, core_y = _free_core(scene.space, (x, y, wish[2]))
        if not free:
            continue
        piece = scene.entries((core_x, core_y), (core_x, core_y))[0][0]
        if component == ANY_COMPONENT or (
            piece >= 0 and scene.roadmap.components[0].item(piece) == component
        ):
            return (x, y, wish[2]), (core_x, core_y)
    return None


def _positions_near(scene: Scene, wish: Pose, tolerance: float, component: int) -> Iterator[Point]:
    """Yield the nearest free cell centre, drawn in to the tolerance, then points that centres would miss."""
    roadmap, found, (wish_x, wish_y, _) = scene.roadmap, np.empty(2), wish
    labels = roadmap.components[0]
    if _nearest_cell(roadmap.pieces, labels, component, scene.space, wish, tolerance + 2, True, found):
        x, y = found.tolist()
        share = min(tolerance / (math.hypot(x - wish_x, y - wish_y) or 1), 1.0)
        yield wish_x + (x - wish_x) * share, wish_y + (y - wish_y) * share
    yield wish_x, wish_y
    for share, count in RINGS if 0 < tolerance < MAX_SIDE else ():
        for angle in (math.tau * index / count for index in range(count)):
            yield wish_x + share * tolerance * math.cos(angle), wish_y + share * tolerance * math.sin(angle)


def _may_reach(possible: Components, space: Space, start: Point, goal: Point, reach: float) -> bool:
    piece = piece_at(possible.pieces, int(start[0]), int(start[1]))
    labels = possible.labels
    return piece < 0 or _nearest_cell(
        possible.pieces, labels, labels.item(piece), space, (*goal, 0.0), reach, False, np.empty(2)
    )


@large_routine
def _stand(space: Space, pose: Pose) -> tuple[bool, float, float]:
    """Return whether a pose is free, at some heading if it has none, and then where its core is."""
    open_heading = math.isnan(pose[2])
    for index in range(HEADINGS if open_heading and space.shape.swing else 1):
        # Stepping by a prime spreads the first tries round the circle.
        turned = pose[0], pose[1], (index * 47 % HEADINGS) * math.tau / HEADINGS if open_heading else pose[2]
        if pose_is_free(space.obstacles, space.shape, turned):
            x, y = core_centre(space.shape, turned)
            return True, x, y
    return False, pose[0], pose[1]


@brief_kernel
def _free_core(space: Space, pose: Pose) -> tuple[bool, float, float]:
    return _stand(space, pose)


@kernel
def _nearest_cell(
    pieces: Pieces,
    labels: Indices,
    component: int,
    space: Space,
    wish: Pose,
    reach: float,
    standing: bool,
    found: NDArray[np.float64],
) -> bool:
    """Find the cell of a component whose square comes nearest `wish` within reach.

    With `standing` the robot must be free with its core on the cell's centre, and its origin is found.
    """
    x, y = core_centre(space.shape, wish) if standing else (wish[0], wish[1])
    rows, cols = pieces.free.shape
    any_found = False
    for tile_row in range(_tile(y - reach - 1, rows), _tile(y + reach, rows) + 1):
        for tile_col in range(_tile(x - reach - 1, cols), _tile(x + reach, cols) + 1):
            if _gap(x, y, tile_col * TILE, tile_row * TILE, TILE) > reach:
                continue
            tile = tile_row * cols + tile_col
            for piece in range(pieces.first[tile], pieces.first[tile + 1]):
                for bit in range(
                    TILE * TILE if component == ANY_COMPONENT or component == labels[piece] else 0
                ):
                    col, row = tile_col * TILE + bit % TILE, tile_row * TILE + bit // TILE
                    gap = _gap(x, y, col, row, 1)
                    if not (pieces.boards[piece] >> bit) & 1 or gap > reach:
                        continue
                    pose = col + 0.5 + wish[0] - x, row + 0.5 + wish[1] - y, wish[2]
                    if not standing or _stand(space, pose)[0]:
                        any_found, reach, found[0], found[1] = True, gap, pose[0], pose[1]
    return any_found


@routine
def _tile(at: float, tiles: int) -> int:
    """Return the tile nearest a coordinate, which may be too large for an integer."""
    return int(min(at / TILE, tiles - 1.0)) if at > 0.0 else 0


@routine
def _gap(x: float, y: float, col: int, row: int, side: int) -> float:
    return math.hypot(max(col - x, x - col - side, 0.0), max(row - y, y - row - side, 0.0))
