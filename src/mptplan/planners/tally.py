"""The size of a call's searches, and its ceiling."""

import sys
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

UNLIMITED = sys.maxsize // 2


@dataclass(slots=True)
class Tally:
    """Every search of a call adds to one tally as it goes, whether or not its path is kept."""

    ceiling: int = UNLIMITED
    vertices: int = 0
    # The edges of each search, as rows of x, y, x, y. None if the caller does not want them.
    trees: list[NDArray[np.float64]] | None = None

    @property
    def room(self) -> int:
        """How many more vertices the searches may add."""
        return self.ceiling - self.vertices
