"""Single random draws, which the standard library makes several times faster than NumPy."""

import cmath
import math
import random

import numpy as np


class ScalarRandom(random.Random):
    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__(int(rng.integers(2**63)))

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def log_uniform(self, low: float, high: float) -> float:
        return low * (high / low) ** self.random()

    def uniform_or_zero(self, probability: float, low: float, high: float) -> float:
        """Return a uniform draw with the given probability, and otherwise zero."""
        return self.uniform(low, high) if self.chance(probability) else 0.0

    def direction(self) -> complex:
        return cmath.rect(1.0, math.tau * self.random())
