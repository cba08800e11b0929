"""One training step: the loss, its gradients and the update."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from mptplan.learning.checkpoint import Checkpoint
from mptplan.learning.optimiser import Optimiser
from mptplan.learning.presets.trainable import Bucket, TrainableNetwork
from mptplan.learning.process_group import ProcessGroup
from mptplan.learning.settings import Settings


class _Loss(nn.Module):
    """DistributedDataParallel wraps `forward`, and a network's own `forward` is its exported form."""

    def __init__(self, network: TrainableNetwork, settings: Settings) -> None:
        super().__init__()
        self.network, self._settings = network, settings

    def forward(self, batch: Any) -> Tensor:
        return self.network.losses(batch, self._settings)


class Learner:
    def __init__(self, checkpoint: Checkpoint, group: ProcessGroup) -> None:
        settings, device = checkpoint.settings, group.device
        self._settings, self._device, self._group = settings, device, group
        is_custom = checkpoint.network.architecture.preset == "custom"
        # Communication between processes and a custom network's code may not be recordable.
        self._uses_cuda_graph = device.type == "cuda" and group.size == 1 and not is_custom
        self._precision = _fastest_precision(device)
        self._network = checkpoint.network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self._loss: nn.Module = _Loss(self._network, settings)
        if group.size > 1:
            self._loss = DistributedDataParallel(self._loss, find_unused_parameters=is_custom)
        self.optimiser = Optimiser(self._network, device, self._precision, settings.optimiser == "muon")
        if checkpoint.optimiser:
            self.optimiser.restore(checkpoint.optimiser)
        self._draws = torch.zeros(2, settings.batch_size, dtype=torch.int64, device=device)
        self._replays: dict[Bucket, Callable[[], Tensor]] = {}
        torch.manual_seed((settings.seed + checkpoint.step) * group.size + group.rank)

    def step(self, bucket: Bucket, draws: Tensor, rate: float) -> Tensor:
        """Learn from the examples and symmetries in `draws`, and return the terms of the loss."""
        self._draws.copy_(draws)
        self.optimiser.set_rate(rate)
        if not self._uses_cuda_graph:
            return self._learn(bucket)
        if bucket in self._replays:
            return self._replays[bucket]()
        return self._learn_and_record(bucket)

    def _learn(self, bucket: Bucket) -> Tensor:
        batch = bucket.batch(*self._group.local_batch(self._draws))
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._precision == torch.bfloat16):
            terms = self._loss(batch)
        self._network.zero_grad()
        terms.sum().backward()
        if self._settings.optimiser == "muon":
            torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1.0)
        self.optimiser.step()
        return self._group.mean(terms.detach())

    def _learn_and_record(self, bucket: Bucket) -> Tensor:
        """Record the step as a CUDA graph, because its small kernels take longer to launch than to run."""
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            terms = self._learn(bucket)
        torch.cuda.synchronize()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            replayed_terms = self._learn(bucket)

        def replay() -> Tensor:
            graph.replay()
            return replayed_terms.clone()

        self._replays[bucket] = replay
        return terms


def _fastest_precision(device: torch.device) -> torch.dtype:
    """Choose bfloat16 only where the hardware has it, because emulating it is slower than float32."""
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if is_native else torch.float32
