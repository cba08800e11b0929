"""Random numbers for kernels: SplitMix64, whose whole state is one word."""

import math

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import routine

Rng = NDArray[np.uint64]


def new_rng(seed: int) -> Rng:
    return np.array([seed % 2**64], np.uint64)


@routine
def uniform(rng: Rng) -> float:
    """Return a number in [0, 1)."""
    rng[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = (rng[0] ^ rng[0] >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(11)) * 2.0**-53


@routine
def normal(rng: Rng) -> float:
    """Return a roughly normal number of mean 0 and deviation 1, from the sum of three uniform ones."""
    return 2.0 * (uniform(rng) + uniform(rng) + uniform(rng) - 1.5)


@routine
def log_uniform(rng: Rng, low: float, high: float) -> float:
    return low * math.exp(uniform(rng) * math.log(high / low))
