"""Muon for the network's inner matrices, and AdamW for its stem, its heads and its vectors.

Muon (Jordan et al., 2024) steps along the orthogonalised momentum. PyTorch's own takes neither
convolution kernels nor a learning rate held on the device, which a CUDA graph needs.
"""

from collections import defaultdict
from typing import Any, cast

import torch
from torch import Tensor, nn

from mptplan.errors import InputError

MOMENTUM = 0.95
WEIGHT_DECAY = 0.02
ADAM_RATE_RATIO = 0.3
PLAIN_ADAM = {"betas": (0.9, 0.98), "eps": 1e-9, "weight_decay": 0.0}
# The quintic Newton-Schulz iteration of the Muon write-up.
NEWTON_SCHULZ_STEPS, NEWTON_SCHULZ_COEFFICIENTS = 5, (3.4445, -4.7750, 2.0315)


class Optimiser:
    """Without `muon` it is the original transformer's Adam throughout."""

    def __init__(
        self, network: nn.Module, device: torch.device, precision: torch.dtype, muon: bool = True
    ) -> None:
        self._precision, self._adam_ratio = precision, ADAM_RATE_RATIO if muon else 1.0
        self._matrices = defaultdict(list)  # Those of one shape are orthogonalised together.
        self._others = []
        for name, weights in network.named_parameters():
            if muon and weights.ndim > 1 and not name.removeprefix("body.").startswith(("stem", "head")):
                self._matrices[len(weights), weights[0].numel()].append(weights)
            else:
                self._others.append(weights)
        self._momenta = {
            shape: torch.zeros(len(group), *shape, device=device) for shape, group in self._matrices.items()
        }
        self._rate, self._adam_rate = torch.zeros((), device=device), torch.zeros((), device=device)
        options: dict[str, Any] = {"betas": (0.9, 0.99)} if muon else PLAIN_ADAM
        self._adam = torch.optim.AdamW(
            self._others, self._adam_rate, fused=True, capturable=device.type == "cuda", **options
        )
        # A step at rate zero makes AdamW allocate its state, so that a checkpoint can be copied into it.
        for weights in self._others:
            weights.grad = torch.zeros_like(weights)
        self._adam.step()

    def set_rate(self, rate: float) -> None:
        self._rate.fill_(rate)
        self._adam_rate.fill_(rate * self._adam_ratio)

    def state(self) -> dict[str, Tensor]:
        """Return the live tensors that a checkpoint saves and restores."""
        muon = {f"muon.{rows}x{cols}": momentum for (rows, cols), momentum in self._momenta.items()}
        return muon | {
            f"adam.{index}.{name}": tensor
            for index, weights in enumerate(self._others)
            for name, tensor in self._adam.state[weights].items()
        }

    def restore(self, saved: dict[str, Tensor]) -> None:
        for name, tensor in self.state().items():
            if name not in saved or saved[name].shape != tensor.shape:
                raise InputError(
                    "the checkpoint's optimiser does not fit its network; use --from, not --resume"
                )
            tensor.copy_(saved[name])

    @torch.no_grad()
    def step(self) -> None:
        self._adam.step()
        decay = 1 - WEIGHT_DECAY * self._rate
        for (rows, cols), group in self._matrices.items():
            gradients = torch.stack([cast(Tensor, weights.grad).reshape(rows, cols) for weights in group])
            momentum = self._momenta[rows, cols].lerp_(gradients, 1 - MOMENTUM)
            directions = orthogonalised(gradients.lerp(momentum, MOMENTUM), self._precision)
            updates = directions * (self._rate * max(1, rows / cols) ** 0.5)
            for weights, update in zip(group, updates, strict=True):
                weights.mul_(decay).sub_(update.reshape(weights.shape))


def orthogonalised(matrices: Tensor, precision: torch.dtype) -> Tensor:
    """Return the same matrices with every singular value moved near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT, precision).mT
    linear, cubic, quintic = NEWTON_SCHULZ_COEFFICIENTS
    matrices = (matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)).to(precision)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(
            gram.baddbmm(gram, gram, beta=cubic, alpha=quintic), matrices, beta=linear
        )
    return matrices.float()
