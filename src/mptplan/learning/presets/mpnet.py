"""MPNet's encoder and planning network, which learn the next state of an expert's path by squared error."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mptplan.baselines.mpnet import GEOMETRY, MPNET_DROPOUT, MPNET_INPUTS, MPNET_OUTPUTS, MPNET_STEP
from mptplan.guides.picture import THUMBNAIL_SIDE
from mptplan.learning.network import Convolutions
from mptplan.learning.presets.path_network import PathBatch, PathNetwork, Polylines, interpolate_at
from mptplan.learning.presets.trainable import Signature
from mptplan.learning.settings import Architecture, Settings

CHANNELS, MPNET_WIDTH, MPNET_LAYERS = 32, 192, 4
PAIRS_PER_PATH = 32
# Noise on training states, as a share of the map's side, because a rollout leaves the expert's path too.
MPNET_JITTER = 0.01


class MPNetNetwork(PathNetwork):
    terms = ("state",)

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.stem = nn.Conv2d(1, CHANNELS, 8, stride=4, padding=2)
        self.local = nn.Sequential(nn.ReLU(), Convolutions(CHANNELS), Convolutions(CHANNELS))
        self.whole = nn.Sequential(
            *(nn.Conv2d(CHANNELS, CHANNELS, 3, stride=3), nn.ReLU()),
            *(nn.Conv2d(CHANNELS, CHANNELS // 2, 2, stride=2), nn.ReLU(), nn.Flatten()),
            nn.Linear(CHANNELS // 2 * (THUMBNAIL_SIDE // 24) ** 2, MPNET_WIDTH - 2 * CHANNELS - GEOMETRY),
        )
        self.layers = nn.ModuleList(nn.Linear(MPNET_WIDTH, MPNET_WIDTH) for _ in range(MPNET_LAYERS))
        self.head = nn.Linear(MPNET_WIDTH, 2, bias=False)

    def forward(self, free: Tensor) -> tuple[Tensor, ...]:
        """Encode one map. The planning network's parameters go with it, for a kernel to run."""
        code, features = self.encode(free)
        parameters: list[Tensor] = list(self.layers.parameters())
        weights, biases = torch.stack(parameters[::2]).transpose(1, 2), torch.stack(parameters[1::2])
        return code[0], features[0], weights, biases, self.head.weight.transpose(0, 1)

    def encode(self, free: Tensor) -> tuple[Tensor, Tensor]:
        features = self.local(self.stem(2 * free - 1))
        return self.whole(features), features

    def predict(self, free: Tensor, here: Tensor, there: Tensor) -> Tensor:
        """Return the displacement, in steps, from each point towards its goal."""
        code, features = self.encode(free)
        offset = there - here
        direction = offset / (offset.norm(dim=2, keepdim=True) + MPNET_STEP)
        geometry = 2 * torch.cat([here - 0.5, there - 0.5, offset, direction], 2)
        codes = code[:, None].expand(-1, here.shape[1], -1)
        active = torch.cat(
            [geometry, interpolate_at(features, here), interpolate_at(features, there), codes], 2
        )
        for layer in self.layers:
            active = functional.dropout(layer(active).relu(), MPNET_DROPOUT, self.training)
        return self.head(active).float()

    def losses(self, batch: PathBatch, settings: Settings) -> Tensor:
        """Each stretch of a shortest path is a shortest path, so any two of its points make a query."""
        paths = Polylines(batch)
        first, last = paths.random_distances(PAIRS_PER_PATH), paths.random_distances(PAIRS_PER_PATH)
        here, there = (
            point + MPNET_JITTER * torch.randn_like(point) for point in (paths.at(first), paths.at(last))
        )
        following = paths.at(first + ((last - first) / 2).clamp(-MPNET_STEP, MPNET_STEP))
        return functional.mse_loss(self.predict(batch.free, here, there), (following - here) / MPNET_STEP)[
            None
        ]

    def signature(self, settings: Settings) -> Signature:
        return Signature(
            {MPNET_INPUTS[0]: torch.zeros(1, 1, THUMBNAIL_SIDE, THUMBNAIL_SIDE)}, MPNET_OUTPUTS, None, {}
        )
