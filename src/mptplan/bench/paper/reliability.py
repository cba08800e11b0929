"""A reliability table: whether the transformer's chances come true as often as they say."""

from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from os import PathLike
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from mptplan import Planner, Proposal, Result, Status
from mptplan.bench.suites import Suite
from mptplan.errors import require_count
from mptplan.guides.features import corridor_reach
from mptplan.guides.transformer import chances_of

BAND_EDGES = (0.0, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0)


class Band(NamedTuple):
    """The anchors whose chance is at least `low` and below `high`. A chance of 1 is in the last band."""

    low: float
    high: float
    anchors: int
    predicted: float  # Their mean chance.
    observed: float  # The share of them that the shortest path came within reach of.


def reliability(
    suites: Iterable[Suite], queries: int, model: str | PathLike[str] | None = None
) -> list[Band]:
    """Return the bands that hold any anchor, over the first `queries` solved queries of each suite.

    Only anchors that have a free cell are counted.
    """
    require_count("queries", queries, least=1)
    totals = np.zeros((3, len(BAND_EDGES) - 1))
    for suite in suites:
        for values, outcomes in islice(_forecasts(suite, model), queries):
            totals += [np.histogram(values, BAND_EDGES, weights=each)[0] for each in (None, values, outcomes)]
    return [
        Band(low, high, int(count), predicted / count, observed / count)
        for (low, high), (count, predicted, observed) in zip(
            pairwise(BAND_EDGES), totals.T.tolist(), strict=True
        )
        if count
    ]


def _forecasts(suite: Suite, model: str | PathLike[str] | None) -> Iterator[NDArray[np.float64]]:
    for course in suite.courses:
        guided = Planner(course.world, suite.robot, "mpt", objective="length", model=model)
        unguided = Planner(course.world, suite.robot, "none", objective="length")
        for query, _ in course.queries:
            start, goal = course.world.to_world(query).tolist()
            if (shortest := unguided.plan(start, goal)).status == Status.SOLVED:
                yield _forecast(guided, guided.propose(start, goal), shortest)


def _forecast(planner: Planner, proposal: Proposal, shortest: Result) -> NDArray[np.float64]:
    """Return two rows: each anchor's chance, and 1 if its event happened."""
    world, (probability, patch, row, col, _) = planner.world, proposal
    rows, cols = probability.shape
    window = planner.scene.blocked[row : row + rows * patch, col : col + cols * patch]
    free = np.zeros((rows * patch, cols * patch), np.bool_)
    free[: window.shape[0], : window.shape[1]] = ~window
    counted = free.reshape(rows, patch, cols, patch).any(axis=(1, 3))
    centres = proposal._replace(probability=np.asarray(counted, np.float32)).poses(world)[:, :2]
    reach = corridor_reach(planner.robot, world.resolution, patch) * world.resolution
    distances, _ = KDTree(shortest.poses(world.resolution)[:, :2]).query(centres, distance_upper_bound=reach)
    return np.array([chances_of(probability[counted]), np.isfinite(distances)], np.float64)
