"""MPNet (Qureshi, Simeonov, Bency and Yip, "Motion Planning Networks", 2019), with neural replanning.

A dropout network walks from both ends until they see each other. States that can be skipped are dropped,
and each broken edge is replanned the same way. Departures from the paper:

- The encoder is convolutional and is trained with the planning network. That network reads the encoder's
  features at both of its states as well as the code of the whole map, and it is narrower, with less dropout.
- A predicted state that collides is drawn again, rather than being dropped later.
- Where the paper gives up, or hands a broken edge to RRT*, this starts afresh until time runs out, with
  a dropout rate that varies.
"""

import itertools
import math
from collections.abc import Generator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import kernel, routine
from mptplan._runtime.rng import Rng, uniform
from mptplan.baselines.interpolation import read_between
from mptplan.geometry.segments import Pose, start_of
from mptplan.guides.model_file import Floats, ModelSource, open_or_shipped
from mptplan.guides.picture import thumbnail
from mptplan.planners.problem import Problem, Steps
from mptplan.scene.scene import Scene
from mptplan.space.collision.sweep import pose_is_free
from mptplan.space.state_space import Space, line_of_sight, path_through

MPNET_INPUTS, MPNET_OUTPUTS = ["free"], ["code", "features", "weights", "biases", "readout"]
# The network's unit of displacement, as a share of the map's longer side.
MPNET_STEP = 1 / 12
MPNET_DROPOUT = 0.3
# Fresh starts take these in turn. At the training's rate alone, they would repeat the same mistake.
RATES = (MPNET_DROPOUT, 0.6, 0.8, 0.9, 0.95)
# Both positions, the offset between them, and its direction.
GEOMETRY = 8
# The authors' limits on the states of one walk and on the rounds of replanning.
MOST_PREDICTIONS, REPLANNINGS = 80, 10

States = NDArray[np.float64]


class Network(NamedTuple):
    """The encoded map, and the planning network's parameters."""

    code: Floats
    features: Floats  # [channel, row, col]
    weights: Floats  # [layer, input, output]
    biases: Floats  # [layer, output]
    readout: Floats  # [input, (x, y)]
    side: float  # The cells that the network's unit length spans.
    dropout: float = MPNET_DROPOUT


class MPNet:
    def __init__(self, scene: Scene, model: ModelSource | None) -> None:
        file = open_or_shipped("mpnet", model)
        with file.checking():
            outputs = file.run(MPNET_INPUTS, thumbnail(scene.blocked).as_input())
            code, features, weights, biases, readout = outputs
            (layers, width), (channels, side, _) = biases.shape, features.shape
            code_size = width - 2 * channels - GEOMETRY
            expected = (
                (code_size,),
                (channels, side, max(side, 2)),
                (layers, width, width),
                (layers, width),
                (width, 2),
            )
            if tuple(output.shape for output in outputs) != expected:
                raise ValueError("the outputs disagree in size")
        self._network = Network(code, features, weights, biases, readout, float(max(scene.world.shape)))

    def __call__(self, problem: Problem) -> Steps:
        ends = np.array([(*pose[:2], 0.0) for pose in (problem.query.start, problem.query.goal)])
        rates = itertools.cycle(RATES)
        while not problem.satisfied and problem.tally.room > 0:
            states, network = ends, self._network._replace(dropout=next(rates))
            for _ in range(1 + REPLANNINGS):
                states, joined = yield from _replan(problem, network, states)
                states = states[: _contract(problem.space, states)]
                if (path := path_through(problem.space, states)) is not None:
                    yield from problem.offer(path)
                if path is not None or not joined:
                    break


def _replan(problem: Problem, network: Network, states: States) -> Generator[None, None, tuple[States, bool]]:
    """Walk across each broken edge. Return the new states, and whether every walk met in the middle."""
    layers = np.empty((2, len(network.readout)), np.float32)
    replanned = [states[:1]]
    for index in range(len(states) - 1):
        walks = np.empty((2, MOST_PREDICTIONS + 1, 3))
        walks[:, 0] = states[index : index + 2]
        forward, backward, met = _walk(
            problem.space, network, walks, layers, min(MOST_PREDICTIONS, problem.tally.room), problem.rng
        )
        problem.tally.vertices += forward + backward
        yield
        if not met:
            return states, False
        replanned += [walks[0, 1 : forward + 1], walks[1, backward::-1]]
    return np.concatenate(replanned), True


@kernel
def _walk(
    space: Space, network: Network, walks: States, layers: Floats, predictions: int, rng: Rng
) -> tuple[int, int, bool]:
    """Extend two walks by turns until their tips see each other. Return both tips, and whether they do."""
    turn, tip, other_tip = 0, 0, 0
    met = _sees(space, walks[0, 0], walks[1, 0])
    for _ in range(predictions):
        if met:
            break
        here, there = start_of(walks[turn], tip), start_of(walks[1 - turn], other_tip)
        pose = _predict(network, here, there, layers, rng)
        if math.isfinite(pose[0] + pose[1]) and pose_is_free(space.obstacles, space.shape, pose):
            tip += 1
            walks[turn, tip, 0], walks[turn, tip, 1], walks[turn, tip, 2] = pose
            met = _sees(space, walks[turn, tip], walks[1 - turn, other_tip])
        turn, tip, other_tip = 1 - turn, other_tip, tip
    return (other_tip, tip, met) if turn else (tip, other_tip, met)


@kernel
def _contract(space: Space, states: States) -> int:
    """Lazy states contraction: skip to the last state in sight. Return how many states are left."""
    kept, index = 1, 0
    while index < len(states) - 1:
        farthest = len(states) - 1
        while farthest > index + 1 and not _sees(space, states[index], states[farthest]):
            farthest -= 1
        states[kept, 0], states[kept, 1] = states[farthest, 0], states[farthest, 1]
        kept, index = kept + 1, farthest
    return kept


@routine
def _sees(space: Space, state: States, other: States) -> bool:
    return line_of_sight(space, state[0], state[1], other[0], other[1])


@routine
def _predict(network: Network, here: Pose, there: Pose, layers: Floats, rng: Rng) -> Pose:
    """Run the planning network with its dropout on, which is all of MPNet's randomness."""
    active, sums = layers[0], layers[1]
    _describe(network, here, there, active)
    for layer in range(len(network.weights)):
        for output in range(len(sums)):
            sums[output] = network.biases[layer, output]
        for unit in range(len(active)):
            activation = active[unit]
            if activation != 0.0:
                for output in range(len(sums)):
                    sums[output] += activation * network.weights[layer, unit, output]
        for unit in range(len(active)):
            kept = sums[unit] > 0.0 and uniform(rng) >= network.dropout
            active[unit] = sums[unit] / (1.0 - network.dropout) if kept else 0.0
    x, y, _ = here
    for unit in range(len(active)):
        x += MPNET_STEP * network.side * active[unit] * network.readout[unit, 0]
        y += MPNET_STEP * network.side * active[unit] * network.readout[unit, 1]
    return x, y, 0.0


@routine
def _describe(network: Network, here: Pose, there: Pose, inputs: Floats) -> None:
    x, y = here[0] / network.side, here[1] / network.side
    goal_x, goal_y = there[0] / network.side, there[1] / network.side
    dx, dy = goal_x - x, goal_y - y
    softened = math.hypot(dx, dy) + MPNET_STEP
    geometry = x - 0.5, y - 0.5, goal_x - 0.5, goal_y - 0.5, dx, dy, dx / softened, dy / softened
    for index in range(GEOMETRY):
        inputs[index] = 2.0 * geometry[index]
    channels = len(network.features)
    for channel in range(channels):
        inputs[GEOMETRY + channel] = read_between(network.features, channel, x, y)
        inputs[GEOMETRY + channels + channel] = read_between(network.features, channel, goal_x, goal_y)
    for index in range(len(network.code)):
        inputs[GEOMETRY + 2 * channels + index] = network.code[index]
