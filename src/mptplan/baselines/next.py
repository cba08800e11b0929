"""NEXT-KS (Chen, Dai, Lin, Ye, Liu and Song, "Learning to Plan in High Dimensions via Neural
Exploration-Exploitation Trees", 2020).

The vertex with the best upper confidence bound is expanded: its learned value, plus a bonus that falls with
a kernel estimate of how often its surroundings have been tried. The learned policy draws candidates from
it, and the same bound picks one. Now and then a step is RRT's instead, and each new vertex is rewired as in
RRT*. As in the authors' implementation, the kernel smooths the counts and not the values. Departures:

- The network learns from expert paths, as the other baselines do, rather than from its own successes.
- States and the goal attend to the grid by interpolation, which suffices in two dimensions.
- The grid is finer and has more iterations, and the step and the bonus's weight are tuned to these maps.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.heap import pop
from mptplan._runtime.jit import kernel, routine
from mptplan._runtime.rng import Rng, normal, uniform
from mptplan.baselines.interpolation import read_between
from mptplan.geometry.segments import Pose, start_of
from mptplan.guides.model_file import Floats, ModelSource, open_or_shipped
from mptplan.guides.picture import thumbnail
from mptplan.planners.problem import Problem, Steps
from mptplan.planners.sampling.rrt_star import insert, steer
from mptplan.planners.sampling.sampler import Sampler, draw_pose, new_sampler
from mptplan.planners.sampling.tree import find_nearest
from mptplan.planners.sampling.workspace import (
    TreeSettings,
    Workspace,
    best_solution,
    edge_from,
    empty_workspace,
    init_tree,
    offer_solution,
)
from mptplan.scene.scene import Scene
from mptplan.space.goal_region import GoalRegion
from mptplan.space.state_space import Space

NEXT_INPUTS, NEXT_OUTPUTS = ["free", "goal", "state"], ["fields", "next_state"]
STATE_SHAPE, PASSES = (1, 96, 24, 24), 8
COST_TO_GO, STEP_X, STEP_Y = range(3)
# A step, as a share of the map's longer side.
NEXT_STEP = 1 / 20
# In steps: the policy's deviation, the kernel's width, and the reach of rewiring.
SPREAD, BANDWIDTH, REWIRING = 0.5, 0.5, 3.0
# The bonus's weight, against costs in which the map's side is 1.
EXPLORATION_WEIGHT = 1.0
EXPANSION_CANDIDATES, GOAL_BIAS, RRT_SHARE = 10, 0.05, 0.1
MOST_SAMPLES = 100_000
# A batch ends after about this many evaluations of the kernel.
BATCH_WORK = 500_000


class Bandit(NamedTuple):
    fields: Floats  # [COST_TO_GO or STEP_X or STEP_Y, row, col]
    side: float  # The cells that the network's unit length spans.
    # How many samples there are, blocked ones included, and the sum of the kernel over all their pairs.
    totals: NDArray[np.float64]
    samples: NDArray[np.float64]
    # Per vertex: its learned value, and the sum of its kernel with every sample.
    values: NDArray[np.float64]
    counts: NDArray[np.float64]


class Next:
    def __init__(self, scene: Scene, model: ModelSource | None) -> None:
        self._model, self._free = open_or_shipped("next", model), thumbnail(scene.blocked).as_input()
        self._side = float(max(scene.world.shape))

    def __call__(self, problem: Problem) -> Steps:
        goal, state = np.array([problem.query.goal[:2]]) / self._side, np.zeros(STATE_SHAPE, np.float32)
        for _ in range(PASSES):
            with self._model.checking():
                fields, state = self._model.run(NEXT_INPUTS, self._free, goal, state)
                side = max(2, fields.shape[-1])
                fields = np.nan_to_num(fields.reshape(3, side, side))
            yield
        values, counts = np.empty((2, MOST_SAMPLES))
        bandit = Bandit(fields, self._side, np.zeros(2), np.empty((MOST_SAMPLES, 2)), values, counts)
        # With no tolerance, every path ends on the goal.
        settings = TreeSettings(
            GoalRegion(problem.goal.pose), REWIRING * NEXT_STEP * self._side, problem.tally.room
        )
        sampler, earlier, offered = new_sampler(problem), problem.tally.vertices, math.inf
        with empty_workspace(problem) as workspace:
            while not problem.satisfied and bandit.totals[0] < MOST_SAMPLES and problem.tally.room > 0:
                vertex, cost = _grow(
                    problem.space, sampler, settings, workspace, bandit, offered, problem.rng
                )
                problem.tally.vertices = earlier + workspace.tree.size.item()
                if cost < offered:
                    offered = cost
                    yield from offer_solution(problem, workspace, vertex)
                yield


@kernel
def _grow(
    space: Space,
    sampler: Sampler,
    settings: TreeSettings,
    workspace: Workspace,
    bandit: Bandit,
    offered: float,
    rng: Rng,
) -> tuple[int, float]:
    """Return the last vertex and the cost of the best path. One cheaper than `offered` ends the batch."""
    tree, step, work = workspace.tree, NEXT_STEP * bandit.side, 0.0
    if bandit.totals[0] == 0:
        init_tree(space, sampler, settings, workspace)
        _record(bandit, workspace, sampler.start, True)
    while work < BATCH_WORK and bandit.totals[0] < MOST_SAMPLES and tree.size[0] < settings.ceiling:
        if best_solution(space.motion, workspace)[1] < offered:
            break
        work += (EXPANSION_CANDIDATES + 2) * bandit.totals[0] + 1000
        toss = uniform(rng)
        if toss < GOAL_BIAS + RRT_SHARE:
            pose = sampler.goal if toss < GOAL_BIAS else draw_pose(space, sampler, math.inf, rng)
            if math.isnan(pose[0]):
                continue
            find_nearest(tree, pose, 0.0, 1, math.inf, workspace.near)
            parent = pop(workspace.near)
            pose = steer(
                space, start_of(tree.poses, parent), (pose[0], pose[1], 0.0), step, workspace.segments
            )
        else:
            parent = _select(bandit, tree.size[0])
            pose = _expand(bandit, start_of(tree.poses, parent), rng)
        edge = edge_from(space, workspace, parent, pose, math.inf)
        if edge[0] < math.inf:
            insert(space, sampler.goal, settings, workspace, pose, parent, edge)
        _record(bandit, workspace, pose, edge[0] < math.inf)
    return best_solution(space.motion, workspace)


@routine
def _select(bandit: Bandit, vertices: int) -> int:
    best, best_bound, total = 0, -math.inf, math.log(bandit.totals[1])
    for vertex in range(vertices):
        bound = bandit.values[vertex] + EXPLORATION_WEIGHT * math.sqrt(total / bandit.counts[vertex])
        if bound > best_bound:
            best, best_bound = vertex, bound
    return best


@routine
def _expand(bandit: Bandit, origin: Pose, rng: Rng) -> Pose:
    """Draw candidates from the policy, each at most a step away, and return the one with the best bound."""
    x, y, step = origin[0] / bandit.side, origin[1] / bandit.side, NEXT_STEP * bandit.side
    mean_x, mean_y = read_between(bandit.fields, STEP_X, x, y), read_between(bandit.fields, STEP_Y, x, y)
    best, best_bound, total = origin, -math.inf, math.log(bandit.totals[1])
    for _ in range(EXPANSION_CANDIDATES):
        dx, dy = mean_x + SPREAD * normal(rng), mean_y + SPREAD * normal(rng)
        scale = step / max(1.0, math.hypot(dx, dy))
        pose = origin[0] + scale * dx, origin[1] + scale * dy, 0.0
        bound = _value(bandit, pose) + EXPLORATION_WEIGHT * math.sqrt(total / _count(bandit, pose))
        if bound > best_bound:
            best, best_bound = pose, bound
    return best


@routine
def _record(bandit: Bandit, workspace: Workspace, pose: Pose, is_vertex: bool) -> None:
    """Count a sample. A blocked one counts too, which is what turns the search away from a wall."""
    tree, count, samples = workspace.tree, _count(bandit, pose), int(bandit.totals[0])
    for vertex in range(tree.size[0] - is_vertex):
        bandit.counts[vertex] += _kernel(bandit, pose, tree.poses[vertex, 0], tree.poses[vertex, 1])
    if is_vertex:
        bandit.values[tree.size[0] - 1], bandit.counts[tree.size[0] - 1] = _value(bandit, pose), count + 1.0
    bandit.samples[samples, 0], bandit.samples[samples, 1] = pose[0], pose[1]
    bandit.totals[0] += 1.0
    bandit.totals[1] += 2.0 * count + 1.0


@routine
def _value(bandit: Bandit, pose: Pose) -> float:
    return -read_between(bandit.fields, COST_TO_GO, pose[0] / bandit.side, pose[1] / bandit.side)


@routine
def _count(bandit: Bandit, pose: Pose) -> float:
    count = 0.0
    for sample in range(int(bandit.totals[0])):
        count += _kernel(bandit, pose, bandit.samples[sample, 0], bandit.samples[sample, 1])
    return count


@routine
def _kernel(bandit: Bandit, pose: Pose, x: float, y: float) -> float:
    """A Gaussian, cut off where it is negligible."""
    squared, width = (pose[0] - x) ** 2 + (pose[1] - y) ** 2, BANDWIDTH * NEXT_STEP * bandit.side
    return math.exp(-squared / width**2) if squared < 9.0 * width**2 else 0.0
