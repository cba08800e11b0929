"""Nav2-style costmaps, and independent costs of paths on them. A rate is the cost of a cell's length."""

import math

import numpy as np
from scipy import ndimage, sparse

from mptplan.maps.grid import GRADED_COST, INSCRIBED_COST, LETHAL_COST

# The inflation of Nav2's stock global costmap: metres, and decay per metre.
INFLATION_RADIUS, COST_SCALING = 0.7, 3.0


def inflate(
    blocked: np.ndarray, resolution: float, radius: float, reach: float = INFLATION_RADIUS
) -> np.ndarray:
    """Return the costs of Nav2's inflation layer for a robot's inscribed radius, out to `reach` metres."""
    if not blocked.any():
        return np.zeros(blocked.shape, np.uint8)
    metres = ndimage.distance_transform_edt(~blocked) * resolution
    graded = GRADED_COST * np.exp(-COST_SCALING * (metres - radius).clip(0))
    bands = [blocked, metres <= radius, metres <= reach]
    return np.select(bands, [LETHAL_COST, INSCRIBED_COST, graded]).astype(np.uint8)


def path_cost(rates: np.ndarray, points: np.ndarray) -> float:
    """Integrate the rates along closely spaced (x, y) points."""
    cols, rows = ((points[1:] + points[:-1]) / 2).astype(int).T
    return float((np.hypot(*np.diff(points, axis=0).T) * rates[rows, cols]).sum())


def grid_graph(rates: np.ndarray) -> sparse.csr_array:
    """Return the 8-connected graph of the cells with a finite rate. No move cuts a blocked corner."""
    rows, cols = rates.shape
    numbers, moves = np.arange(rates.size, dtype=np.int32).reshape(rates.shape), []
    for up, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
        low, high = slice(0, rows - up), slice(up, rows)
        here, there = (slice(max(-side, 0), cols - max(side, 0)) for side in (right, -right))
        costs = (rates[low, here] + rates[high, there]) * math.hypot(up, right) / 2
        open_ = np.isfinite(costs + rates[low, there] + rates[high, here])
        moves.append((costs[open_], numbers[low, here][open_], numbers[high, there][open_]))
    costs, sources, targets = map(np.concatenate, zip(*moves, strict=True))
    return sparse.csr_array((costs, (sources, targets)), shape=(rates.size, rates.size))


def cheapest_cost(graph: sparse.csr_array, start: int, goal: int) -> float:
    """Return Dijkstra's optimum between the centres of two cells, given by their flat indices."""
    return float(sparse.csgraph.dijkstra(graph, directed=False, indices=start)[goal])
