"""A leg that keeps a hard margin from obstacles, which gives way only at an end that is nearer than that.

The robot is padded by the margin, and planned for as any other. If an end has less room, a first path is
planned with just that much padding and a high cost for being inside the margin. Its two ends are kept as far
as the first and the last pose that have the whole margin, and the part between them is planned again.
"""

import weakref
from dataclasses import replace

import numpy as np

from mptplan.feasibility.free_poses import check_pose, stands_free
from mptplan.feasibility.relaxed_goal import relax_goal
from mptplan.feasibility.validation import validate_ends
from mptplan.geometry.sampling import merge_segments, split_segments
from mptplan.geometry.segments import DISTANCE, Path, Pose, end_of
from mptplan.pipeline.algorithms import ALGORITHMS, graph_search_for
from mptplan.pipeline.leg import Method, plan_leg
from mptplan.pipeline.request import Request
from mptplan.planners.problem import Problem
from mptplan.scene.nearby import ANY_COMPONENT
from mptplan.scene.preparation import MAX_REACH, padded
from mptplan.scene.query import Query
from mptplan.scene.scene import Scene
from mptplan.space.collision.shape import grown
from mptplan.space.cost import Gears, first_gear
from mptplan.space.cost_field import between_ends
from mptplan.space.goal_region import GoalRegion
from mptplan.space.state_space import Space, path_is_free
from mptplan.status import Status, no_way_through

# A vehicle may have to swing nearer to a wall to get away from it. These shares of its room are tried
# in turn, each for so many vertices, and then none.
ROOM_SHARES, VERTICES_PER_SHARE = (1.0, 0.8, 0.5), 20_000
# The first path prefers a little more than the margin, with this weight.
PREFERRED_MARGINS, MARGIN_WEIGHT = 1.5, 30.0
# A vehicle keeps to the first path until it has this share of the margin to spare.
SPARE_MARGINS = 0.25

PADDED_METHODS: weakref.WeakKeyDictionary[Scene, Method] = weakref.WeakKeyDictionary()


def with_margin(method: Method) -> Method:
    """Return the method for the robot with its whole margin. Each scene prepares it once."""
    scene = method.scene
    if not scene.costs.margin:
        return method
    if (wider := PADDED_METHODS.get(scene)) is None:
        wider = PADDED_METHODS[scene] = method.remake(
            padded(scene, scene.costs.margin / scene.world.resolution)
        )
    return wider


def plan_with_margin(
    method: Method, request: Request, start: Pose, goal: GoalRegion, gears: Gears
) -> Problem | Status:
    scene = method.scene
    if isinstance(query := validate_ends(scene, start, goal, request.is_overdue), Status):
        return query
    if not stands_free(scene, goal.pose) and (roomy := _roomy_goal(method, request, start, goal)):
        leg = plan_with_margin(method, request, start, GoalRegion(roomy), gears)
        if isinstance(leg, Problem) and leg.path is not None:
            leg.goal = goal
            return leg
    margin = scene.costs.margin / scene.world.resolution
    least, most = sorted(_room(scene.space, pose, margin) for pose in (query.start, query.goal))
    if least == margin:
        return plan_leg(with_margin(method), request, start, goal, gears)
    leg = _plan_inside_margin(method, request, start, goal, gears, least)
    for padding in sorted({most, margin} - {least}):
        if isinstance(leg, Status) or leg.path is None:
            return leg
        wider = with_margin(method) if padding == margin else _inside_margin(method, padding, "auto")
        _replan_middle(wider, request, leg)
    if isinstance(leg, Problem):
        space = with_margin(method).scene.space
        leg.space = space._replace(cost_field=between_ends(space.cost_field, leg.query.start, leg.query.goal))
    return leg


def _roomy_goal(method: Method, request: Request, start: Pose, goal: GoalRegion) -> Pose | None:
    """Return a pose with the whole margin within a blocked goal's tolerances, if there is one."""
    wider = with_margin(method).scene
    if isinstance(query := validate_ends(wider, start, goal, request.is_overdue), Query):
        return query.goal
    near = relax_goal(wider, goal, ANY_COMPONENT, is_over=request.is_overdue)
    return near[0] if near else None


def _room(space: Space, pose: Pose, most: float) -> float:
    """Return by how much the robot could grow at a pose, up to `most`."""
    fits, fails, trial = 0.0, most, most
    while fails - fits > 1e-4:
        is_free = check_pose(space._replace(shape=grown(space.shape, trial)), pose)[0]
        fits, fails = (trial, fails) if is_free else (fits, trial)
        trial = (fits + fails) / 2
    return fits if most > 1e-4 else most


def _inside_margin(method: Method, padding: float, algorithm: str) -> Method:
    """Return the method for a first path. It searches a graph, as sampling seldom reaches a touching pose."""
    scene = method.scene
    preferred = max(
        PREFERRED_MARGINS * scene.costs.margin, scene.space.cost_field.preferred * scene.world.resolution
    )
    costs = replace(
        scene.costs,
        clearance=min(preferred, min(scene.cap, MAX_REACH - 1) * scene.world.resolution),
        clearance_weight=MARGIN_WEIGHT,
        keep_out=None,
    )
    scene = padded(replace(scene, costs=costs), padding)
    method = method._replace(scene=scene, guide=None) if method.explore else method.remake(scene)
    return method._replace(search=ALGORITHMS[algorithm])


def _plan_inside_margin(
    method: Method, request: Request, start: Pose, goal: GoalRegion, gears: Gears, room: float
) -> Problem | Status:
    robot = method.scene.robot
    if graph_search_for(robot) == "thetastar":
        return plan_leg(_inside_margin(method, room, "auto"), request, start, goal, gears)
    for share in ROOM_SHARES:
        nearer = _inside_margin(method, share * room, "hybrid-astar")._replace(proves=False)
        with request.capped(VERTICES_PER_SHARE) as short:
            leg = plan_leg(nearer, short, start, goal, gears)
        if isinstance(leg, Problem) and leg.path is not None:
            return leg
        if request.is_over():
            return Status.TIMEOUT
    return plan_leg(_inside_margin(method, 0.0, "auto"), request, start, goal, gears)


def _replan_middle(method: Method, request: Request, leg: Problem) -> None:
    """Plan again between the first and the last pose of a path at which a more padded robot is free."""
    if leg.path is None or not len(leg.path):
        return
    pieces, space = split_segments(leg.path, 1.0, 0.1)[0], method.scene.space
    poses: list[Pose] = [*((x, y, yaw) for x, y, yaw in pieces[:, :DISTANCE].tolist()), end_of(pieces)]
    free = (index for index, pose in enumerate(poses) if check_pose(space, pose)[0])
    if (first := next(free, None)) is None:
        return
    last = next(index for index in reversed(range(len(poses))) if check_pose(space, poses[index])[0])
    has_margin = path_is_free(space, pieces[first:last])
    if graph_search_for(method.scene.robot) != "thetastar":
        spare = SPARE_MARGINS * method.scene.costs.margin / method.scene.world.resolution
        first = _with_room_to_spare(space, pieces, poses, first, last, spare) if first else first
        last = _with_room_to_spare(space, pieces, poses, last, first, spare) if last < len(pieces) else last
    if first == last:
        return
    gears = (
        first_gear(pieces, first - 1, -1, -1, leg.gears[0]),
        first_gear(pieces, last, len(pieces), 1, leg.gears[1]),
    )
    middle = plan_leg(method, request, poses[first], GoalRegion(poses[last]), gears)
    if isinstance(middle, Problem) and middle.path is not None:
        leg.path = np.vstack([merge_segments(pieces[:first]), middle.path, merge_segments(pieces[last:])])
        leg.region = middle.region
    elif not has_margin:
        leg.path = None
        if middle is Status.NO_PATH:
            leg.proof = no_way_through(bool(method.scene.zones), has_margin=True)


def _with_room_to_spare(
    space: Space, pieces: Path, poses: list[Pose], place: int, stop: int, spare: float
) -> int:
    """Go along a path while it is free, to a pose from which a vehicle need not scrape along an obstacle."""
    roomy, step = space._replace(shape=grown(space.shape, spare)), 1 if stop > place else -1
    while place != stop and not check_pose(roomy, poses[place])[0]:
        piece = min(place, place + step)
        if not path_is_free(space, pieces[piece : piece + 1]):
            break
        place += step
    return place
