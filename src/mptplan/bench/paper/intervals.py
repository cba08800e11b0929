"""Confidence intervals at 95% that assume no distribution."""

import math
from collections.abc import Sequence

from scipy import stats


def share_interval(successes: int, count: int) -> tuple[float, float]:
    """Wilson's score interval, which stays honest at 100%."""
    low, high = stats.binomtest(successes, count).proportion_ci(method="wilson")
    return low, high


def median_interval(values: Sequence[float]) -> tuple[float, float]:
    """The order statistics that enclose the median. Fewer than six values have none, and give NaN."""
    rank = int(stats.binom.ppf(0.025, len(values), 0.5))
    ordered = sorted(values)
    return (ordered[rank - 1], ordered[-rank]) if rank > 0 else (math.nan, math.nan)
