"""The paper's input, labels and loss, for any module that maps an image to a grid of anchors."""

import functools
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from mptplan.errors import InputError, require_count
from mptplan.guides.features import round_up
from mptplan.guides.picture import full_picture
from mptplan.guides.segmenter import SEGMENTER_INPUTS, SEGMENTER_OUTPUTS
from mptplan.learning.path_examples import PathExamples, path_examples_in
from mptplan.learning.presets.path_network import PathBatch, PathNetwork
from mptplan.learning.presets.trainable import Signature
from mptplan.learning.settings import Architecture, Settings

END_MARK_SIDE = 32
# The paper's 0.7 m, at its 0.05 m to a cell.
POSITIVE_PIXELS = 14
# Pictures come in few sizes, so that a batch can mix many maps.
SIZE_STEP = 80


class Segmenter(PathNetwork):
    """`body` maps (batch, channels, rows, cols) to (batch, channels - 1, rows / stride, cols / stride).

    Its outputs are a logit and, with four channels, a heading. It states its `stride`, and may state a
    `multiple` that must divide the image's sides, and an `overlap`: how many pixels each anchor's patch
    reaches back into the one before.
    """

    def __init__(self, architecture: Architecture, body: nn.Module) -> None:
        super().__init__()
        self.architecture, self.body = architecture, body
        self.terms = ("region", "heading")[: architecture.channels // 2]
        self._stride = require_count("the network's stride", getattr(body, "stride", None), least=1)
        self._overlap = getattr(body, "overlap", 0)
        self._multiple = getattr(body, "multiple", self._stride)

    def forward(self, free: Tensor, ends: Tensor) -> tuple[Tensor, ...]:
        """Return each anchor's probability, and its heading if it has one, repeated over its patch."""
        anchors = self._anchors(free, ends)
        unit = math.gcd(self._stride, self._overlap)
        reach = self._overlap // unit
        anchors = functional.interpolate(anchors, scale_factor=self._stride // unit)
        anchors = functional.pad(anchors, (0, reach, 0, reach), "replicate")
        probability = anchors[:, :1].sigmoid()
        region = functional.max_pool2d(probability, reach + 1, 1)
        if self.architecture.channels == 2:
            return (region,)
        headings = functional.avg_pool2d(probability * functional.normalize(anchors[:, 1:]), reach + 1, 1)
        return region, functional.normalize(headings) * (region >= 0.5)

    def _anchors(self, free: Tensor, ends: Tensor) -> Tensor:
        anchors = self.body(paper_image(free, ends, self.architecture.channels))
        expected = self.architecture.channels - 1, *(side // self._stride for side in free.shape[2:])
        if self.training and anchors.shape[1:] != expected:
            raise InputError(
                f"the network returned shape {tuple(anchors.shape)} for sides of {free.shape[2]}; "
                f"with a stride of {self._stride}, return {(len(free), *expected)}"
            )
        return anchors.float()

    def losses(self, batch: PathBatch, settings: Settings) -> Tensor:
        anchors = self._anchors(batch.free, batch.ends).flatten(2)
        positive, headings = self.labels(batch)
        chosen = positive | as_many_negatives(positive)
        errors = functional.binary_cross_entropy_with_logits(
            anchors[:, 0], positive.float(), reduction="none"
        )
        terms = [_mean_over(chosen, errors)]
        if self.architecture.channels == 4:
            terms.append(_mean_over(positive, 1 - functional.cosine_similarity(anchors[:, 1:], headings)))
        return torch.stack(terms)

    def labels(self, batch: PathBatch) -> tuple[Tensor, Tensor]:
        """Return which anchors lie near the path, and the sum of the path's headings near each."""
        firsts = torch.arange(0, batch.free.shape[2], self._stride, device=batch.free.device)
        centres = firsts[:, None] + (self._stride - self._overlap) / 2
        across, up = ((centres - batch.poses[:, None, :, axis]).square() for axis in range(2))
        near = (up[:, :, None] <= POSITIVE_PIXELS**2 - across[:, None]).flatten(1, 2)
        headings = batch.poses[..., 2:].mT
        return near.any(2), (headings @ near.mT.float()).float() if len(self.terms) > 1 else headings

    def examples_in(self, shards: Sequence[Path], workers: int | None) -> Iterable[PathExamples]:
        draw = functools.partial(full_picture, multiple=self._multiple)
        return path_examples_in(shards, workers, draw, round_up(SIZE_STEP, self._multiple))

    def signature(self, settings: Settings) -> Signature:
        free = torch.zeros(1, 1, *(round_up(SIZE_STEP, self._multiple) * count for count in (2, 3)))
        any_size = dict.fromkeys((2, 3), torch.export.Dim.DYNAMIC)
        inputs = dict(zip(SEGMENTER_INPUTS, (free, torch.zeros(1, 2, 4)), strict=True))
        return Signature(
            inputs, SEGMENTER_OUTPUTS[: len(self.terms)], (any_size, None), {"multiple": self._multiple}
        )


def paper_image(free: Tensor, ends: Tensor, channels: int) -> Tensor:
    """Stack the map, -1 round the start and +1 round the goal, and perhaps their cosines and sines."""
    rows, cols = (torch.arange(side, device=free.device) + 0.5 for side in free.shape[2:])
    marks = torch.zeros_like(free)
    for end, sign in enumerate((-1, 1)):
        pose = ends[:, end, :, None, None]
        across, up = cols - pose[:, :1].floor(), rows[:, None] - pose[:, 1:2].floor()
        values = torch.cat([torch.full_like(pose[:, :1], sign), pose[:, 2:]], 1)[:, : channels - 1]
        marks = values.where((across.abs() < END_MARK_SIDE / 2) & (up.abs() < END_MARK_SIDE / 2), marks)
    return torch.cat([free, marks], 1)


def as_many_negatives(positive: Tensor) -> Tensor:
    """Draw, for each row, as many of its other anchors as it has positives."""
    ranks = torch.rand(positive.shape, device=positive.device).masked_fill(positive, 2).argsort().argsort()
    return (ranks < positive.sum(1, keepdim=True)) & ~positive


def _mean_over(chosen: Tensor, values: Tensor) -> Tensor:
    return ((values * chosen).sum(1) / chosen.sum(1).clamp(min=1)).mean()
