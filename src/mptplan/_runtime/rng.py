"""Random numbers for kernels: SplitMix64, whose whole state is one word."""

import math

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import routine

Dice = NDArray[np.uint64]


def new_dice(seed: int) -> Dice:
    return np.array([seed % 2**64], np.uint64)


@routine
def uniform(dice: Dice) -> float:
    """Return a number in [0, 1)."""
    dice[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = (dice[0] ^ dice[0] >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(11)) * 2.0**-53


@routine
def bell(dice: Dice) -> float:
    """Return a roughly normal number of mean 0 and deviation 1."""
    return 2.0 * (uniform(dice) + uniform(dice) + uniform(dice) - 1.5)


@routine
def log_uniform(dice: Dice, low: float, high: float) -> float:
    return low * math.exp(uniform(dice) * math.log(high / low))
