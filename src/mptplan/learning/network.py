"""The network: a convolutional stem, a transformer encoder and a sigmoid for each anchor.

It follows Johnson et al., "Motion Planning Transformers" (2022), made small enough for one CPU thread.
Unlike the paper's, it is recurrent: one call is one pass, which hands its state to the next. An open map
needs a single pass, and a maze with long corridors gets more.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from mptplan.guides.features import (
    END_HEADINGS,
    END_POSITIONS,
    IMAGE_CHANNELS,
    QUERY_SIZE,
    TOKEN_SIDE,
    TURNING_RADIUS_INDEX,
)
from mptplan.learning.settings import Architecture

ANCHOR_OUTPUTS = 3  # A logit and a heading.
FIELD_OUTPUTS = 7  # Read only in training: see `objective`.
LANDMARK_FEATURES = 25
HEAD_WIDTH = 32
LARGEST_POSITION_OFFSET = 32
STATE_LIMIT = 16.0


class Convolutions(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=1)
        self.second = nn.Conv2d(width, width, 3, padding=1)
        nn.init.zeros_(self.second.weight)

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens + self.second(self.first(tokens).relu())


class Transformer(nn.Module):
    """A pre-norm encoder layer in which every token attends to every other."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = 2 ** int(math.log2(max(1, width // HEAD_WIDTH)))
        self.attention_norm, self.feed_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.project = nn.Linear(width, 3 * width)
        self.merge = nn.Linear(width, width)
        self.expand = nn.Linear(width, 2 * width)
        self.contract = nn.Linear(2 * width, width)
        nn.init.zeros_(self.merge.weight)
        nn.init.zeros_(self.contract.weight)

    def forward(self, tokens: Tensor) -> Tensor:
        sequence = tokens.flatten(2).transpose(-1, -2)
        projected = self.project(self.attention_norm(sequence)).unflatten(2, (3 * self.heads, -1))
        queries, keys, values = projected.transpose(1, 2).chunk(3, dim=1)
        # With so few tokens, plain products are as fast as fused attention, and export to a smaller graph.
        attended = (queries * queries.shape[-1] ** -0.5 @ keys.transpose(-1, -2)).softmax(-1) @ values
        sequence = sequence + self.merge(attended.transpose(1, 2).flatten(2))
        sequence = sequence + self.contract(self.expand(self.feed_norm(sequence)).relu())
        return sequence.transpose(-1, -2).unflatten(2, tokens.shape[2:])


def _layers(letters: str, width: int) -> nn.Sequential:
    return nn.Sequential(
        *(Transformer(width) if letter == "t" else Convolutions(width) for letter in letters)
    )


class Network(nn.Module):
    """Planning runs `forward`. Training calls `embed` once, then `advance` and `read` for each pass."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        width, encoder_width = architecture.width, architecture.encoder_width
        self.stem_image = nn.Conv2d(IMAGE_CHANNELS, width, TOKEN_SIDE, stride=TOKEN_SIDE)
        self.stem_landmarks = nn.Conv2d(LANDMARK_FEATURES, width, 1, bias=False)
        self.stem_traits = nn.Linear(QUERY_SIZE - END_HEADINGS.start, width, bias=False)
        self.carry = nn.Conv2d(width, width, 1, bias=False)
        self.before = _layers(architecture.before, width)
        self.down = nn.Conv2d(width, encoder_width, 2, stride=2)
        self.encoder = _layers(architecture.encoder, encoder_width)
        self.up = nn.Conv2d(encoder_width, 4 * width, 1)
        self.after = _layers(architecture.after, width)
        self.neck = nn.Conv2d(width, 2 * width, 1)
        self.head_anchors = nn.Conv2d(2 * width, ANCHOR_OUTPUTS * TOKEN_SIDE**2, 1)
        self.head_fields = nn.Conv2d(2 * width, FIELD_OUTPUTS * TOKEN_SIDE**2, 1)
        with torch.no_grad():
            nn.init.dirac_(self.carry.weight).mul_(0.5)
            # The start and goal are marked by single pixels, so their channels start with larger weights.
            self.stem_image.weight[:, -2:] *= 8

    def embed(self, image: Tensor, query: Tensor) -> Tensor:
        """Turn images (batch, channels, rows, cols) and their queries into tokens."""
        tokens = self.stem_image(image)
        rows, cols = (torch.arange(size, device=image.device).float() for size in tokens.shape[2:])
        landmarks = _landmark_features(query, rows, cols)
        traits = torch.cat(
            [
                query[:, END_HEADINGS.start : TURNING_RADIUS_INDEX],
                (1 + query[:, TURNING_RADIUS_INDEX:]).log(),
            ],
            1,
        )
        tokens = tokens + self.stem_landmarks(landmarks) + self.stem_traits(traits)[:, :, None, None]
        if self.architecture.position_codes == "none":
            return tokens
        offsets = query.new_zeros(query.shape[0], 2)
        if self.training and self.architecture.position_codes == "random":
            offsets = offsets.uniform_(0, LARGEST_POSITION_OFFSET).floor()
        return tokens + position_codes(rows, cols, offsets, self.architecture.width).to(tokens.dtype)

    def advance(self, embedded: Tensor, state: Tensor) -> Tensor:
        tokens = self.before(embedded + self.carry(state))
        tokens = tokens + functional.pixel_shuffle(self.up(self.encoder(self.down(tokens))), 2)
        return functional.hardtanh(self.after(tokens), -STATE_LIMIT, STATE_LIMIT)

    def read(self, state: Tensor) -> tuple[Tensor, Tensor]:
        """Return the anchors' outputs and the fields, both still packed by token."""
        hidden = self.neck(state).relu()
        return self.head_anchors(hidden), self.head_fields(hidden)

    def forward(self, image: Tensor, query: Tensor, state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Run one pass. Return each pixel's probability and heading, and the next state."""
        state = self.advance(self.embed(image, query), state)
        anchors = functional.pixel_shuffle(self.read(state)[0], TOKEN_SIDE)
        return anchors[:, :1].sigmoid(), anchors[:, 1:], state


def position_codes(rows: Tensor, cols: Tensor, offsets: Tensor, width: int) -> Tensor:
    """Return sinusoidal codes of each token's row and column, shifted by `offsets` (batch, 2)."""
    frequencies = 1000.0 ** -torch.linspace(0, 1, width // 4, device=rows.device)[:, None, None]
    row_angles = (offsets[:, 0, None, None, None] + rows[:, None]) * frequencies
    col_angles = (offsets[:, 1, None, None, None] + cols) * frequencies
    angles = torch.cat(torch.broadcast_tensors(row_angles, col_angles), 1)
    return torch.cat([angles.sin(), angles.cos()], 1)


def _landmark_features(query: Tensor, rows: Tensor, cols: Tensor) -> Tensor:
    """Place each token relative to both ends and to the centres of their four turning circles."""
    query = query[:, :, None, None] / TOKEN_SIDE
    ends, radius = query[:, END_POSITIONS], query[:, TURNING_RADIUS_INDEX : TURNING_RADIUS_INDEX + 1]
    reach = query[:, END_HEADINGS] * (radius * TOKEN_SIDE)
    x, y, ahead_x, ahead_y = ends[:, :2], ends[:, 2:], reach[:, :2], reach[:, 2:]
    across = torch.cat([x, x - ahead_y, x + ahead_y], 1) - (cols + 0.5)
    along = torch.cat([y, y + ahead_x, y - ahead_x], 1) - (rows[:, None] + 0.5)
    distance = (across * across + along * along).sqrt()
    softened = distance + 0.5
    straight = ((x[:, :1] - x[:, 1:]) ** 2 + (y[:, :1] - y[:, 1:]) ** 2).sqrt()
    detour = distance[:, :1] + distance[:, 1:2] - (straight - 0.1)
    outside_circle = (distance - radius).tanh()
    return torch.cat(
        [across / softened, along / softened, softened.log() - 1.5, outside_circle, detour.log()], 1
    )
