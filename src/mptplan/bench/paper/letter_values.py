"""Letter-value plots (Hofmann, Wickham and Kafadar, 2017) of each planner's time and vertices."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from mptplan.bench.paper.tables import Rows
from mptplan.plot.elements import COLOURS


def letter_value_figure(title: str, rows: Rows) -> Figure:
    figure = Figure((11, 1.2 + 0.32 * len(rows)), layout="constrained")
    figure.suptitle(title, fontweight="bold")
    times, vertices = figure.subplots(1, 2, sharey=True)
    for place, (entry, trials) in enumerate(rows):
        solved = [trial for trial in trials if trial.succeeded]
        colour = COLOURS["path" if entry.method.guide == "mpt" else "tree"]
        _draw_boxes(times, place, [1e3 * trial.counted_seconds for trial in solved], colour)
        _draw_boxes(vertices, place, [max(trial.vertices, 1) for trial in solved], colour)
    times.set_yticks(range(len(rows)), [entry.label for entry, _ in rows], parse_math=False)
    times.set_ylim(len(rows) - 0.4, -0.6)
    for axes, name in ((times, "CPU time in milliseconds, inference included"), (vertices, "Vertices")):
        axes.set(xscale="log", xlabel=name, axisbelow=True)
        axes.xaxis.set_major_formatter("{x:,.10g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.tick_params("y", length=0)
        axes.grid(axis="x", color=COLOURS["unknown"])
        axes.spines[["left", "right", "top"]].set_visible(False)
    return figure


def letter_values(values: Sequence[float]) -> np.ndarray:
    """Return the quartiles, the eighths and so on as rows of (low, high), by Tukey's rule for the depth."""
    tails = 0.5 ** np.arange(2, max(int(math.log2(len(values))) - 3, 1) + 2)
    return np.quantile(values, np.column_stack([tails, 1 - tails]))


def _draw_boxes(axes: Axes, place: int, values: list[float], colour: str) -> None:
    if not values:
        return
    boxes = letter_values(values)
    for depth, (low, high) in enumerate(boxes):
        axes.barh(place, high - low, 0.8 * 0.68**depth, low, color=colour, alpha=0.4, linewidth=0)
    beyond = [value for value in values if not boxes[-1, 0] <= value <= boxes[-1, 1]]
    axes.plot(beyond, [place] * len(beyond), ".", color=colour, markersize=2)
    axes.vlines(np.median(values), place - 0.4, place + 0.4, color=COLOURS["wall"])
    axes.use_sticky_edges = False
