"""One step of learning, as fast as the device allows."""

from collections.abc import Callable

import torch
from torch import Tensor

from mptplan.learning.batches import Shelf
from mptplan.learning.checkpoint import Checkpoint
from mptplan.learning.objective import losses
from mptplan.learning.optimiser import Optimiser


class Learner:
    def __init__(self, checkpoint: Checkpoint, device: torch.device) -> None:
        settings = checkpoint.settings
        self._settings, self._device = settings, device
        self._precision = _fastest_precision(device)
        self._network = checkpoint.network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self.optimiser = Optimiser(self._network, device, self._precision)
        if checkpoint.optimiser:
            self.optimiser.restore(checkpoint.optimiser)
        self._draws = torch.zeros(2, settings.batch_size, dtype=torch.int64, device=device)
        self._replays: dict[Shelf, Callable[[], Tensor]] = {}
        torch.manual_seed(settings.seed + checkpoint.step)

    def step(self, shelf: Shelf, draws: Tensor, rate: float) -> Tensor:
        """Learn from the examples and symmetries in `draws`, and return the terms of the loss."""
        self._draws.copy_(draws)
        self.optimiser.set_rate(rate)
        if self._device.type != "cuda":
            return self._learn(shelf)
        if shelf in self._replays:
            return self._replays[shelf]()
        return self._learn_and_record(shelf)

    def _learn(self, shelf: Shelf) -> Tensor:
        batch = shelf.batch(*self._draws)
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._precision == torch.bfloat16):
            terms = losses(self._network, batch, self._settings.passes, self._settings.path_weight)
        self._network.zero_grad()
        terms.sum().backward()
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1.0)
        self.optimiser.step()
        return terms.detach()

    def _learn_and_record(self, shelf: Shelf) -> Tensor:
        """Record the step as a CUDA graph, because its small kernels take longer to launch than to run."""
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            terms = self._learn(shelf)
        torch.cuda.synchronize()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            replayed_terms = self._learn(shelf)

        def replay() -> Tensor:
            graph.replay()
            return replayed_terms.clone()

        self._replays[shelf] = replay
        return terms


def _fastest_precision(device: torch.device) -> torch.dtype:
    """Choose bfloat16 only where the hardware has it, because emulating it is slower than float32."""
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if is_native else torch.float32
