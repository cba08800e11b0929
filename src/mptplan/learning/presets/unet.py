"""The UNet baseline (Ronneberger, Fischer and Brox, 2015), which takes the transformer's place.

Like the one in Motion Planning Transformers it has four poolings, batch normalisation and skip connections.
It is narrower, and a strided stem comes first, so that each output sees over 700 cells in every
direction. At full resolution it would see about 100, which is too little to plan with.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTHS = (24, 32, 40, 48, 48)


class UNet(nn.Module):
    stride = 8
    multiple = stride * 2 ** (len(WIDTHS) - 1)

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.stem = nn.Conv2d(channels, WIDTHS[0], self.stride, self.stride)
        self.downs = nn.ModuleList(_convolutions(*pair) for pair in pairwise((WIDTHS[0], *WIDTHS)))
        self.ups = nn.ModuleList(
            _convolutions(coarse + fine, fine) for coarse, fine in pairwise(WIDTHS[::-1])
        )
        self.head = nn.Conv2d(WIDTHS[0], channels - 1, 1)

    def forward(self, image: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for down in self.downs:
            skips.append(down(functional.max_pool2d(skips[-1], 2) if skips else self.stem(image)))
        features = skips.pop()
        for up in self.ups:
            features = up(torch.cat([functional.interpolate(features, scale_factor=2), skips.pop()], 1))
        return self.head(features)


def _convolutions(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        *(nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()),
        *(nn.Conv2d(outputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()),
    )
