"""Turning a disc's free polyline into a path for its motion."""

import numpy as np
from numpy.typing import NDArray

from mptplan.geometry.segments import YAW, Path, Pose
from mptplan.planners.problem import Problem, Steps
from mptplan.space.motion import HOLONOMIC, STRAIGHT_LINES
from mptplan.space.state_space import Space, path_through


def path_along(space: Space, start: Pose, corners: NDArray[np.float64], goal: Pose) -> Path | None:
    """Return the path by way of some (x, y), or None if it is not free. Turns are made on the spot."""
    poses = np.empty((len(corners) + 2, 3))
    poses[0], poses[1:-1, :2], poses[-1] = start, corners, goal
    if space.motion.kind != HOLONOMIC:
        dx, dy = (poses[2:, :2] - corners).T
        poses[1:-1, YAW] = np.arctan2(dy, dx)
    return path_through(space, poses)


def offer_polyline(problem: Problem, corners: NDArray[np.float64]) -> Steps:
    """Tighten the way from the start through some (x, y) to the goal, and keep it if it is the best."""
    space, query = problem.space, problem.query
    holonomic = space if space.motion.kind == HOLONOMIC else space._replace(motion=STRAIGHT_LINES)
    if (lines := path_along(holonomic, query.start, corners, query.goal)) is None:
        return
    if holonomic is space:
        yield from problem.offer(lines)
        return
    # A differential disc's lines are tightened first, and only then joined by turns.
    for tighter, _, _ in problem.versions(holonomic, lines):
        lines = tighter
        yield
    if (turns := path_along(space, query.start, lines[1:, :YAW], query.goal)) is not None:
        if space.motion.arc_radius:
            yield from problem.offer(turns)
        else:
            problem.consider(turns)
