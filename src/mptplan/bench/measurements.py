"""Reports that are a list of named figures."""

import sys
from collections.abc import Iterable

from mptplan.bench.report import figure, markdown_table

# Bytes in a unit of `ru_maxrss`.
PEAK_UNIT = 1 if sys.platform == "darwin" else 1024

# A name, a value and its unit.
Measurement = tuple[str, float, str]


def measurement_report(title: str, measurements: Iterable[Measurement]) -> str:
    rows = [[name, f"{figure(value)}{unit}"] for name, value, unit in measurements]
    return f"## {title}\n\n{markdown_table(['Measurement', 'Result'], rows)}"
