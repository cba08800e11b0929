"""NEXT's network: a convolutional LSTM in the role of value iteration, with value and policy heads."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mptplan.baselines.next import NEXT_INPUTS, NEXT_OUTPUTS, NEXT_STEP, PASSES, STATE_SHAPE
from mptplan.guides.picture import THUMBNAIL_SIDE
from mptplan.learning.presets.path_network import PathBatch, PathNetwork, Polylines, interpolate_at
from mptplan.learning.presets.trainable import Signature
from mptplan.learning.settings import Architecture, Settings

NEXT_WIDTH, SIDE = STATE_SHAPE[1] // 2, STATE_SHAPE[2]
ITERATIONS_PER_PASS = 4
# The fields have this many points along each side of a pixel of the state.
DETAIL = 2
STATES_PER_PATH = 64
# Noise on training states, as a share of the map's side, because a tree leaves the expert's path too.
NEXT_JITTER = 0.015


class NextNetwork(PathNetwork):
    terms = ("value", "policy")

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.stem_map = nn.Conv2d(1, NEXT_WIDTH, 8, stride=THUMBNAIL_SIDE // SIDE, padding=2)
        self.stem_goal = nn.Conv2d(6, NEXT_WIDTH, 1)
        self.embedding = nn.Conv2d(NEXT_WIDTH, NEXT_WIDTH, 3, padding=1)
        self.neighbours = nn.Conv2d(NEXT_WIDTH, NEXT_WIDTH, 5, padding=2)
        self.gates = nn.Conv2d(3 * NEXT_WIDTH, 4 * NEXT_WIDTH, 1)
        self.neck = nn.Conv2d(2 * NEXT_WIDTH, 2 * NEXT_WIDTH, 1)
        self.head = nn.Conv2d(2 * NEXT_WIDTH, 3 * DETAIL**2, 1)

    def forward(self, free: Tensor, goal: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Run one pass, which is short so that planning can check its time limit."""
        return self.iterate(free, goal, state, ITERATIONS_PER_PASS)

    def iterate(self, free: Tensor, goal: Tensor, state: Tensor, iterations: int) -> tuple[Tensor, Tensor]:
        """Return the fields (cost to go, then the step's x and y) and the next state."""
        problem = self.embedding((self.stem_map(2 * free - 1) + self.stem_goal(_goal_planes(goal))).relu())
        hidden, memory = state.to(problem.dtype).chunk(2, 1)
        for _ in range(iterations):
            gates = self.gates(torch.cat([problem, self.neighbours(hidden), hidden], 1))
            input_gate, forget_gate, output_gate, candidate = gates.chunk(4, 1)
            memory = (forget_gate + 1).sigmoid() * memory + input_gate.sigmoid() * candidate.tanh()
            hidden = output_gate.sigmoid() * memory.tanh()
        fields = self.head(self.neck(torch.cat([problem, hidden], 1)).relu())
        return functional.pixel_shuffle(fields, DETAIL), torch.cat([hidden, memory], 1)

    def losses(self, batch: PathBatch, settings: Settings) -> Tensor:
        paths = Polylines(batch)
        state = batch.free.new_zeros(len(batch.free), *STATE_SHAPE[1:])
        state = state.contiguous(memory_format=torch.channels_last)
        fields, _ = self.iterate(batch.free, paths.points[:, -1], state, PASSES * ITERATIONS_PER_PASS)
        distances = paths.random_distances(STATES_PER_PATH)
        here, ahead = paths.at(distances), (distances + NEXT_STEP).minimum(paths.lengths)
        here = here + NEXT_JITTER * torch.randn_like(here)
        step, predicted = paths.at(ahead) - here, interpolate_at(fields, here)
        value = functional.smooth_l1_loss(
            predicted[..., 0], step.norm(dim=2) + paths.lengths - ahead, beta=0.05
        )
        return torch.stack([value, functional.mse_loss(predicted[..., 1:], step / NEXT_STEP)])

    def signature(self, settings: Settings) -> Signature:
        examples = (
            torch.zeros(1, 1, THUMBNAIL_SIDE, THUMBNAIL_SIDE),
            torch.zeros(1, 2),
            torch.zeros(STATE_SHAPE),
        )
        return Signature(dict(zip(NEXT_INPUTS, examples, strict=True)), NEXT_OUTPUTS, None, {})


def _goal_planes(goal: Tensor) -> Tensor:
    """Place each pixel relative to the goal, and mark the pixels that attend to it."""
    centres = (torch.arange(SIDE, device=goal.device) + 0.5) / SIDE
    x, y = goal[:, 0, None, None, None], goal[:, 1, None, None, None]
    across, up = torch.broadcast_tensors(x - centres, y - centres[:, None])
    distance = (across * across + up * up).sqrt()
    softened, attention = distance + NEXT_STEP, 4 * (-((SIDE * distance) ** 2)).exp()
    return torch.cat([across, up, distance, across / softened, up / softened, attention], 1)
