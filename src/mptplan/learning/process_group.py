"""The processes that torchrun starts for data-parallel training. Without torchrun there is one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, distributed


class ProcessGroup:
    def __init__(self, cuda: bool) -> None:
        self.rank, self.size = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
        self.device = torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if cuda else "cpu")
        if cuda:
            torch.cuda.set_device(self.device)

    @property
    def is_main(self) -> bool:
        """Whether this is the one process that reports and writes."""
        return self.rank == 0

    @contextmanager
    def initialised(self) -> Iterator[None]:
        if self.size > 1:
            distributed.init_process_group("nccl" if self.device.type == "cuda" else "gloo")
        try:
            yield
        finally:
            if self.size > 1:
                distributed.destroy_process_group()

    def local_batch(self, draws: Tensor) -> Tensor:
        """Return this process's columns of a batch's examples and symmetries."""
        return draws[:, self.rank :: self.size]

    def mean(self, values: Tensor) -> Tensor:
        if self.size > 1:
            values = values / self.size
            distributed.all_reduce(values)
        return values

    def mean_seconds(self, seconds: float) -> float:
        """Average the processes' clocks, so that a timed run stops on the same step in all of them."""
        return self.mean(torch.tensor(seconds, device=self.device)).item() if self.size > 1 else seconds
