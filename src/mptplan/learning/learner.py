"""One step of learning, as fast as the device allows."""

from collections.abc import Callable

import torch
from torch import Tensor

from mptplan.learning.checkpoint import Checkpoint
from mptplan.learning.optimiser import Optimiser
from mptplan.learning.presets.trainee import Stock
from mptplan.learning.team import Team


class Learner:
    def __init__(self, checkpoint: Checkpoint, team: Team) -> None:
        settings, device = checkpoint.settings, team.device
        self._settings, self._device, self._team = settings, device, team
        # A CUDA graph holds neither a team's exchanges nor whatever a custom network may do.
        is_plain = team.size == 1 and checkpoint.network.architecture.preset != "custom"
        self._records = is_plain and device.type == "cuda"
        self._precision = _fastest_precision(device)
        self._network = checkpoint.network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self.optimiser = Optimiser(self._network, device, self._precision, settings.optimiser == "muon")
        if checkpoint.optimiser:
            self.optimiser.restore(checkpoint.optimiser)
        self._draws = torch.zeros(2, settings.batch_size, dtype=torch.int64, device=device)
        self._replays: dict[Stock, Callable[[], Tensor]] = {}
        torch.manual_seed((settings.seed + checkpoint.step) * team.size + team.rank)

    def step(self, shelf: Stock, draws: Tensor, rate: float) -> Tensor:
        """Learn from the examples and symmetries in `draws`, and return the terms of the loss."""
        self._draws.copy_(draws)
        self.optimiser.set_rate(rate)
        if not self._records:
            return self._learn(shelf)
        if shelf in self._replays:
            return self._replays[shelf]()
        return self._learn_and_record(shelf)

    def _learn(self, shelf: Stock) -> Tensor:
        batch = shelf.batch(*self._team.share(self._draws))
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._precision == torch.bfloat16):
            terms = self._network.losses(batch, self._settings)
        self._network.zero_grad()
        terms.sum().backward()
        self._team.average_gradients(self._network)
        if self._settings.optimiser == "muon":
            torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1.0)
        self.optimiser.step()
        return self._team.mean(terms.detach())

    def _learn_and_record(self, shelf: Stock) -> Tensor:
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
