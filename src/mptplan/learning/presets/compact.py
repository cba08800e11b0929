"""The shipped guide's network, with its examples, its loss and its exported form."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import torch
from torch import Tensor

from mptplan.guides.features import IMAGE_CHANNELS, IMAGE_MULTIPLE, QUERY_SIZE, TOKEN_SIDE
from mptplan.guides.model import TRANSFORMER_INPUTS, TRANSFORMER_OUTPUTS
from mptplan.learning.batches import Batch, ImageBucket, image_buckets
from mptplan.learning.examples import Examples, examples_in
from mptplan.learning.network import Network
from mptplan.learning.objective import TERMS, losses
from mptplan.learning.presets.trainable import Signature, TrainableNetwork
from mptplan.learning.settings import Settings


class Compact(Network, TrainableNetwork):
    terms = TERMS

    def examples_in(self, shards: Sequence[Path], workers: int | None) -> Iterable[Examples]:
        return examples_in(shards, workers)

    def buckets(self, examples: Iterable[Examples], device: torch.device) -> list[ImageBucket]:
        return image_buckets(examples, device)

    def losses(self, batch: Batch, settings: Settings) -> Tensor:
        return losses(self, batch, settings.passes, settings.path_weight)

    def signature(self, settings: Settings) -> Signature:
        """One pass of the network, for an image of any shape."""
        width = self.architecture.width
        image = torch.zeros(1, IMAGE_CHANNELS, 3 * IMAGE_MULTIPLE, 5 * IMAGE_MULTIPLE)
        state = torch.zeros(1, width, image.shape[2] // TOKEN_SIDE, image.shape[3] // TOKEN_SIDE)
        rows, cols, tokens = torch.export.Dim("rows"), torch.export.Dim("cols"), IMAGE_MULTIPLE // TOKEN_SIDE
        return Signature(
            dict(zip(TRANSFORMER_INPUTS, (image, torch.zeros(1, QUERY_SIZE), state), strict=True)),
            TRANSFORMER_OUTPUTS,
            (
                {2: IMAGE_MULTIPLE * rows, 3: IMAGE_MULTIPLE * cols},
                None,
                {2: tokens * rows, 3: tokens * cols},
            ),
            {"state_width": width, "passes": settings.passes},
        )
