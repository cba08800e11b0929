"""Reading a network's square grid of outputs at any point."""

import math

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import routine


@routine
def read_between(grid: NDArray[np.float32], channel: int, x: float, y: float) -> float:
    """Interpolate `grid[channel]`, which spans the unit square. Beyond its outer centres it is constant."""
    side = grid.shape[1]
    across, up = min(max(x * side - 0.5, 0.0), side - 1.0), min(max(y * side - 0.5, 0.0), side - 1.0)
    col, row = min(math.floor(across), side - 2), min(math.floor(up), side - 2)
    across, up = across - col, up - row
    low = (1.0 - across) * grid[channel, row, col] + across * grid[channel, row, col + 1]
    high = (1.0 - across) * grid[channel, row + 1, col] + across * grid[channel, row + 1, col + 1]
    return (1.0 - up) * low + up * high
