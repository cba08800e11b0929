"""What the training loop, the checkpoints and the export need from any network."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor, nn

from mptplan.learning.settings import Architecture, Settings


class Bucket(Protocol):
    """Examples of one shape, kept on the training device."""

    def __len__(self) -> int: ...

    def batch(self, examples: Tensor, symmetries: Tensor) -> Any: ...


class Signature(NamedTuple):
    """How `forward` is exported."""

    inputs: dict[str, Tensor]  # An example of each.
    outputs: list[str]
    dynamic_shapes: tuple[Any, ...] | None
    record: dict[str, object]  # Extra entries for the model file's record.


class TrainableNetwork(nn.Module, ABC):
    architecture: Architecture
    terms: tuple[str, ...]  # The names of the loss's terms.

    @abstractmethod
    def examples_in(self, shards: Sequence[Path], workers: int | None) -> Iterable[Any]: ...

    @abstractmethod
    def buckets(self, examples: Iterable[Any], device: torch.device) -> Sequence[Bucket]: ...

    @abstractmethod
    def losses(self, batch: Any, settings: Settings) -> Tensor:
        """Return one mean for each of `terms`."""

    @abstractmethod
    def signature(self, settings: Settings) -> Signature: ...
