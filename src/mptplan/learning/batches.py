"""Examples kept on the training device, and the batches drawn from them under the eight symmetries."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mptplan.guides.features import END_HEADINGS, END_POSITIONS, LINK_CHANNELS, NEIGHBOURS
from mptplan.learning.examples import FIELD_SCALE, HEADING_STEPS, UNREACHED, Examples, by_shape, renumbered

# Each maps (x, y) about the image's centre. The first is the identity.
SYMMETRIES = np.array(
    [np.diag([x_sign, y_sign])[::order] for order in (1, -1) for y_sign in (1, -1) for x_sign in (1, -1)]
)


class Batch(NamedTuple):
    image: Tensor  # (batch, channels, rows, cols)
    query: Tensor  # (batch, QUERY_SIZE)
    distances: Tensor  # (batch, 2, rows, cols): pixels from the start and from the goal.
    reached: Tensor  # (batch, 1, rows, cols): where both distances are known.
    headings: Tensor  # (batch, 2, rows, cols): unit vectors on the expert's path, and zero off it.
    corridor: Tensor  # (batch, 1, rows, cols): whether the path comes within reach of the pixel.


class ImageBucket:
    """All the examples of one image shape. Only square images may be rotated."""

    def __init__(self, parts: list[Examples], device: torch.device) -> None:
        def joined(arrays: Iterable[np.ndarray]) -> Tensor:
            return torch.cat([torch.from_numpy(array).to(device) for array in arrays])

        self.shape = parts[0].paths.shape[1:]
        self.tiles = joined(part.tiles for part in parts).flatten(2)
        self.fields = joined(part.fields for part in parts).flatten(1)
        self.paths = joined(part.paths for part in parts).flatten(1)
        self.corridors = joined(part.corridors for part in parts).flatten(1)
        self.queries = joined(part.queries for part in parts)
        self.indices = joined(part.indices for part in renumbered(parts))

        self._matrices = torch.tensor(SYMMETRIES, dtype=torch.float32, device=device)
        self._centre = torch.tensor(self.shape[::-1], device=device)[:, None] / 2
        self._sources = joined(_source_pixels(matrix, self.shape)[None] for matrix in SYMMETRIES)
        self._links = joined(LINK_CHANNELS[_transformed_links(matrix)] for matrix in SYMMETRIES)
        self._headings = joined(_transformed_headings(matrix) for matrix in SYMMETRIES)

    def __len__(self) -> int:
        return len(self.queries)

    def batch(self, examples: Tensor, symmetries: Tensor) -> Batch:
        indices, sources = self.indices[examples], self._sources[symmetries]
        tables = 256 * symmetries[:, None]

        def transformed(planes: Tensor) -> Tensor:
            return planes.gather(2, sources[:, None].expand_as(planes))

        def as_image(planes: Tensor) -> Tensor:
            return planes.unflatten(2, self.shape)

        tiles, fields = transformed(self.tiles[indices[:, 0]]), transformed(self.fields[indices[:, 1:]])
        links = self._links[tables + tiles[:, 2]].transpose(1, 2)
        image = torch.cat([tiles[:, :2] / 255, links, fields == 0], 1)
        headings = self._headings[tables + self.paths[examples].gather(1, sources)].transpose(1, 2)

        query, matrices = self.queries[examples], self._matrices[symmetries]
        query[:, END_POSITIONS] = (
            matrices @ (query[:, END_POSITIONS].view(-1, 2, 2) - self._centre) + self._centre
        ).flatten(1)
        query[:, END_HEADINGS] = (matrices @ query[:, END_HEADINGS].view(-1, 2, 2)).flatten(1)
        return Batch(
            as_image(image).contiguous(memory_format=torch.channels_last),
            query,
            as_image(fields / FIELD_SCALE),
            as_image((fields != UNREACHED).all(1, keepdim=True)),
            as_image(headings).contiguous(),
            as_image(transformed(self.corridors[examples, None])),
        )


def image_buckets(parts: Iterable[Examples], device: torch.device) -> list[ImageBucket]:
    return [ImageBucket(group, device) for group in by_shape(parts)]


def _source_pixels(matrix: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return, for each pixel of the transformed image, the index of its source pixel."""
    pixels = np.arange(math.prod(shape)).reshape(shape)
    if matrix[0, 0] == 0:
        pixels = pixels.T
    x_sign, y_sign = matrix.sum(axis=1)
    return pixels[::y_sign, ::x_sign].ravel()


def _transformed_links(matrix: np.ndarray) -> np.ndarray:
    links = np.arange(256)
    transformed = np.zeros_like(links)
    for bit, step in enumerate(NEIGHBOURS):
        transformed |= (links >> bit & 1) << NEIGHBOURS.index(tuple(matrix @ step))
    return transformed


def _transformed_headings(matrix: np.ndarray) -> np.ndarray:
    angles = np.arange(HEADING_STEPS) * math.tau / HEADING_STEPS
    vectors = np.column_stack([np.cos(angles), np.sin(angles)]) @ matrix.T
    return np.vstack([np.zeros(2), vectors]).astype(np.float32)
