"""The training loss.

Cross-entropy teaches the region, and cosine similarity the headings, as in the paper. Unlike there, positive
and negative anchors are not balanced, so the best answer is each anchor's true chance. The network also
regresses its distance from each end, the slopes of those two fields, and the detour through each pixel.
Planning never reads these, but as auxiliary targets they reward each pass for carrying information
further along a corridor.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from mptplan.guides.features import EAST_CHANNEL, NORTH_CHANNEL, TOKEN_SIDE
from mptplan.learning.batches import Batch
from mptplan.learning.network import Network

TERMS = ("region", "heading", "fields")
HEADING_WEIGHT = 0.15


class Targets(NamedTuple):
    """Labels and their weights, packed by token as the network's outputs are."""

    region: Tensor
    region_weights: Tensor
    headings: Tensor
    heading_weights: Tensor
    fields: Tensor
    field_weights: Tensor


def losses(network: Network, batch: Batch, passes: int, path_weight: float) -> Tensor:
    """Return each term of `TERMS`, summed over the passes and averaged over the batch.

    Planning runs later passes only while the network is unsure, so training does the same: whenever
    the number of passes doubles, the more certain half of the batch drops out.
    """
    targets = _targets(batch, path_weight)
    embedded = network.embed(batch.image, batch.query)
    state = torch.zeros_like(embedded)
    terms = []
    for done in range(1, passes + 1):
        state = network.advance(embedded, state)
        anchors, fields = (output.float().unflatten(1, (-1, TOKEN_SIDE**2)) for output in network.read(state))
        terms.append(_terms(anchors, fields, targets))
        if 1 < done < passes and done.bit_count() == 1:
            probability = anchors[:, :1].detach().sigmoid()
            uncertainty = (probability * (1 - probability) * (targets.region_weights > 0)).sum((1, 2, 3, 4))
            kept = uncertainty.topk(max(1, len(uncertainty) // 2)).indices
            embedded, state, targets = embedded[kept], state[kept], Targets(*(part[kept] for part in targets))
    return torch.stack(terms).sum(0) / len(batch.query)


def _terms(anchors: Tensor, fields: Tensor, targets: Targets) -> Tensor:
    logits, cos, sin = anchors.split(1, dim=1)
    region = functional.binary_cross_entropy_with_logits(
        logits, targets.region, targets.region_weights, reduction="sum"
    )
    square = cos * cos + sin * sin
    agreement = cos * targets.headings[:, :1] + sin * targets.headings[:, 1:]
    # The squared error does not change the best direction. It makes a vector's length show confidence.
    dissimilarity, error = 1 - agreement * (square + 0.01).rsqrt(), (square + 1) / 2 - agreement
    heading = ((dissimilarity + error) * targets.heading_weights).sum()
    errors = functional.smooth_l1_loss(fields, targets.fields, beta=0.25, reduction="none")
    return torch.stack([region, heading, (errors * targets.field_weights).sum()])


def _targets(batch: Batch, path_weight: float) -> Targets:
    def total(planes: Tensor) -> Tensor:
        return planes.sum((2, 3), keepdim=True).clamp(min=1)

    free = (batch.image[:, :1] > 0).float()
    on_path = ((batch.headings[:, :1] != 0) | (batch.headings[:, 1:] != 0)).float()
    near_path = _summed_nearby(on_path).clamp(max=1) * free
    region = batch.corridor.float()
    # A path's length grows with the side of its map, so this weighs maps of all sizes alike.
    region_weights = free * (1 + (path_weight - 1) * region) / (16 * total(free).sqrt())

    headings = _summed_nearby(batch.headings)
    headings = headings * (headings[:, :1].square() + headings[:, 1:].square() + 1e-6).rsqrt()
    heading_weights = HEADING_WEIGHT * (near_path + 2 * on_path) / total(near_path + 2 * on_path)

    through = batch.distances.sum(1, keepdim=True)
    detour = through - through.amin((2, 3), keepdim=True)
    slopes = [
        (batch.distances.roll(-1, axis) - batch.distances) * batch.image[:, channel, None]
        for axis, channel in ((3, EAST_CHANNEL), (2, NORTH_CHANNEL))
    ]
    fields = torch.cat([(detour / 2).log1p() - 2, 2 * (batch.distances / 12).log1p() - 3, *slopes], 1)
    field_weights = batch.reached / (4 * total(batch.reached))
    planes = (region, region_weights, headings, heading_weights, fields, field_weights)
    return Targets(
        *(functional.pixel_unshuffle(part, TOKEN_SIDE).unflatten(1, (-1, TOKEN_SIDE**2)) for part in planes)
    )


def _summed_nearby(planes: Tensor) -> Tensor:
    """Sum each 3 x 3 neighbourhood. Pooling layers are several times slower on so few channels."""
    padded = functional.pad(planes, (1, 1, 1, 1))
    across = padded[..., :-2] + padded[..., 1:-1] + padded[..., 2:]
    return across[:, :, :-2] + across[:, :, 1:-1] + across[:, :, 2:]
