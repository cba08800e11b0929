"""Any-angle search of the roadmap, for a disc that can turn on the spot or need not turn."""

import numpy as np

from mptplan.motion.models import HOLONOMIC, SLIDING
from mptplan.motion.segments import YAW, Path
from mptplan.roadmap.focus import EVERYWHERE
from mptplan.roadmap.route import find_route
from mptplan.search.task import Steps, Task, path_through, tightened
from mptplan.space import measure_path

# Graph search is so cheap that it looks wherever the guide sees a fair chance.
THRESHOLD = 0.1
EFFORTS = (1, 4)


def thetastar(task: Task) -> Steps:
    """Search the region and then, while the task is not satisfied, finer tiles everywhere."""
    query, roadmap = task.query, task.query.scene.roadmap
    if not roadmap.joins(query.start_entry, query.goal_entry):
        return
    sliding = task.space._replace(motion=SLIDING) if task.space.motion.kind != HOLONOMIC else task.space
    focus = task.focus(THRESHOLD)
    for effort in EFFORTS:
        route = find_route(sliding, roadmap, focus, query.start_entry, query.goal_entry, effort)
        task.vertices, task.read_tree = task.vertices + route.expanded, route.read_tree
        poses = np.empty((len(route.points) + 2, 3))
        poses[0], poses[1:-1], poses[-1] = query.start, route.points, query.goal
        if len(route.points) and (path := path_through(sliding, poses)) is not None:
            yield from task.offer(path) if sliding is task.space else _offer_with_turns(task, path)
        if task.satisfied:
            return
        focus = EVERYWHERE if task.explore else focus
        yield


def _offer_with_turns(task: Task, lines: Path) -> Steps:
    """Tighten a differential disc's lines, and only then add the turns between them."""
    sliding = task.space._replace(motion=SLIDING)
    for tighter in (
        tightened(sliding, lines, measure_path(sliding, lines)[0], False, task.dice) if task.tighten else ()
    ):
        lines = tighter
        yield
    poses = np.vstack([lines[:, : YAW + 1], task.query.goal])
    poses[0] = task.query.start
    if (path := path_through(task.space, poses)) is not None:
        task.consider(path)
