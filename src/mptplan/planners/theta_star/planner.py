"""Any-angle search of the roadmap, for a disc that can turn on the spot or need not turn."""

import numpy as np

from mptplan.geometry.segments import YAW
from mptplan.planners.search_mask import EVERYWHERE, Focus
from mptplan.planners.task import Steps, Task
from mptplan.planners.theta_star.hierarchy import Route, RouteSearch, find_route, refine_route
from mptplan.space.motion import HOLONOMIC, SLIDING
from mptplan.space.state_space import path_through

# Graph search is so cheap that it looks wherever the guide sees a fair chance.
FAIR_CHANCE = 0.1
# With fewer cells of path than this for each snag, the tiles were too coarse to be trusted.
CLUTTERED = 60
PRICED_EFFORT, FINE_EFFORT = 2, 4


def thetastar(task: Task) -> Steps:
    """Search the region; then beyond it, on finer tiles, and on single cells, where that may pay."""
    query, roadmap = task.query, task.query.scene.roadmap
    if not roadmap.joins(query.start_entry, query.goal_entry):
        return
    focus, effort = task.focus(FAIR_CHANCE), PRICED_EFFORT if task.space.prices.size else 1
    route = yield from _find(task, focus, effort)
    yield from _offer(task, route)
    if task.may_be_misled:
        other = yield from _find(task, EVERYWHERE, effort)
        if other.points.tolist() != route.points.tolist():
            yield from _offer(task, route := other)
    if not task.satisfied:
        route = yield from _find(task, EVERYWHERE if task.explore else focus, FINE_EFFORT)
        yield from _offer(task, route)
    if len(route.points) and (not task.satisfied or task.length < CLUTTERED * route.snags):
        yield from _offer(task, (yield from refine_route(task.space, roadmap, route.points)))


def _find(task: Task, focus: Focus, effort: int) -> RouteSearch:
    # This overwrites the last search's tree, and the clock may end it before it has its own.
    query, task.read_tree = task.query, None
    ends = query.start_entry, query.goal_entry
    route = yield from find_route(task.space, query.scene.roadmap, focus, *ends, effort)
    task.read_tree = route.read_tree
    return route


def _offer(task: Task, route: Route) -> Steps:
    task.vertices += route.expanded
    if not len(route.points):
        return
    poses = np.empty((len(route.points) + 2, 3))
    poses[0], poses[1:-1, :2], poses[-1] = task.query.start, route.points, task.query.goal
    sliding = task.space if task.space.motion.kind == HOLONOMIC else task.space._replace(motion=SLIDING)
    if (lines := path_through(sliding, poses)) is None:
        return
    if sliding is task.space:
        yield from task.offer(lines)
        return
    # A differential disc's lines are tightened first, and only then joined by turns.
    for tighter, _, _ in task.versions(sliding, lines):
        lines = tighter
        yield
    poses = np.vstack([task.query.start, lines[1:, : YAW + 1], task.query.goal])
    if (turns := path_through(task.space, poses)) is not None:
        task.consider(turns)
