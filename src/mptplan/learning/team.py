"""The processes that torchrun starts, which share every batch. Alone, a process is a team of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, distributed, nn


class Team:
    def __init__(self, cuda: bool) -> None:
        self.rank, self.size = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
        self.device = torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if cuda else "cpu")
        if cuda:
            torch.cuda.set_device(self.device)

    @property
    def leads(self) -> bool:
        """Whether this is the one process that reports and writes."""
        return self.rank == 0

    @contextmanager
    def assembled(self) -> Iterator[None]:
        if self.size > 1:
            distributed.init_process_group("nccl" if self.device.type == "cuda" else "gloo")
        try:
            yield
        finally:
            if self.size > 1:
                distributed.destroy_process_group()

    def share(self, draws: Tensor) -> Tensor:
        return draws[:, self.rank :: self.size]

    def mean(self, values: Tensor) -> Tensor:
        if self.size > 1:
            values = values / self.size
            distributed.all_reduce(values)
        return values

    def agree(self, seconds: float) -> float:
        """Return one reading of the clock for all, so that all stop on the same step."""
        return self.mean(torch.tensor(seconds, device=self.device)).item() if self.size > 1 else seconds

    def average_gradients(self, network: nn.Module) -> None:
        if self.size > 1:
            gradients = [each.grad for each in network.parameters() if each.grad is not None]
            means = self.mean(torch.cat([gradient.flatten() for gradient in gradients]))
            for gradient, mean in zip(
                gradients, means.split([each.numel() for each in gradients]), strict=True
            ):
                gradient.copy_(mean.view(gradient.shape))
