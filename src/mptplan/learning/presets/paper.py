"""The network of Johnson et al., "Motion Planning Transformers" (2022), at its published size."""

import math

import torch
from torch import Tensor, nn

ENCODER_WIDTH, ENCODER_LAYERS, HEADS, KEY_SIZE, VALUE_SIZE, FEED_FORWARD = 512, 6, 3, 512, 256, 1024
ENCODER_DROPOUT, NORM_EPSILON = 0.1, 1e-6
TABLE_SIDE = 40


class PaperNetwork(nn.Module):
    # One anchor every 20 cells, covering 32.
    stride, overlap = 20, 12

    def __init__(self, channels: int, position_codes: str) -> None:
        super().__init__()
        self._position_codes = position_codes
        self.stem = nn.Sequential(
            *(nn.Conv2d(channels, 6, 5), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Conv2d(6, 16, 5), nn.MaxPool2d(2), nn.ReLU()),
            nn.Conv2d(16, ENCODER_WIDTH, 5, stride=5, padding=3),
        )
        self.encoder = nn.Sequential(
            nn.Dropout(ENCODER_DROPOUT),
            nn.LayerNorm(ENCODER_WIDTH, NORM_EPSILON),
            *(EncoderLayer() for _ in range(ENCODER_LAYERS)),
        )
        self.head = nn.Conv2d(ENCODER_WIDTH, channels - 1, 1)

    def forward(self, image: Tensor) -> Tensor:
        tokens = self.stem(image)
        sequence = tokens.flatten(2).transpose(1, 2)
        if self._position_codes != "none":
            sequence = sequence + sinusoids(self.positions(tokens))
        return self.head(self.encoder(sequence).transpose(1, 2).unflatten(2, tokens.shape[2:]))

    def positions(self, tokens: Tensor) -> Tensor:
        """Number the tokens along the rows of the table. Randomised codes shift each map within it."""
        lines = []
        for side in tokens.shape[2:]:
            line = torch.arange(side, device=tokens.device)[None]
            if self.training and self._position_codes == "random":
                line = line + torch.randint(TABLE_SIDE - side + 1, (len(tokens), 1), device=tokens.device)
            lines.append(line)
        rows, cols = lines
        return (TABLE_SIDE * rows[:, :, None] + cols[:, None]).flatten(1)


def sinusoids(positions: Tensor) -> Tensor:
    """The position codes of Vaswani et al. (2017)."""
    exponents = torch.arange(0, ENCODER_WIDTH, 2, device=positions.device) / ENCODER_WIDTH
    angles = positions[..., None] * (-math.log(10_000) * exponents).exp()
    return torch.stack([angles.sin(), angles.cos()], 3).flatten(2)


class EncoderLayer(nn.Module):
    """A post-norm layer. PyTorch's own ties the sizes of keys and values to the width."""

    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Linear(ENCODER_WIDTH, HEADS * (2 * KEY_SIZE + VALUE_SIZE), bias=False)
        self.merge = nn.Linear(HEADS * VALUE_SIZE, ENCODER_WIDTH, bias=False)
        self.feed = nn.Sequential(
            nn.Linear(ENCODER_WIDTH, FEED_FORWARD), nn.ReLU(), nn.Linear(FEED_FORWARD, ENCODER_WIDTH)
        )
        self.attention_norm, self.feed_norm = (nn.LayerNorm(ENCODER_WIDTH, NORM_EPSILON) for _ in range(2))
        self.dropout = nn.Dropout(ENCODER_DROPOUT)

    def forward(self, sequence: Tensor) -> Tensor:
        projected = self.project(sequence).unflatten(2, (HEADS, -1)).transpose(1, 2)
        queries, keys, values = projected.split([KEY_SIZE, KEY_SIZE, VALUE_SIZE], 3)
        attention = self.dropout((queries @ keys.transpose(2, 3) * KEY_SIZE**-0.5).softmax(3))
        attended = self.merge((attention @ values).transpose(1, 2).flatten(2))
        sequence = self.attention_norm(sequence + self.dropout(attended))
        return self.feed_norm(sequence + self.dropout(self.feed(sequence)))
