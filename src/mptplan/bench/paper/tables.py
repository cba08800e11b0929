"""The paper's tables, with the published figures beside ours."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mptplan.bench.paper.entries import Entry
from mptplan.bench.paper.intervals import median_interval, share_interval
from mptplan.bench.paper.scenarios import CAR_SCENARIO, FOREST, MAZE, SIZES, Scenario
from mptplan.bench.report import figure, percentile, share
from mptplan.bench.trials import Trial, grouped

# Success in %, median seconds without inference, and median vertices, from the authors' README.
PUBLISHED = {
    ("forest", "RRT*"): (100, 5.44, 3228),
    ("forest", "IRRT*"): (100, 0.42, 267),
    ("forest", "UNet-RRT*"): (30.3, 0.13, 168),
    ("forest", "MPNet"): (92.4, 0.29, 634),
    ("forest", "MPT-RRT*"): (99.4, 0.19, 233),
    ("forest", "MPT-RRT*-even"): (99.4, 0.19, 233),
    ("forest", "MPT-IRRT*"): (99.4, 0.08, 136),
    ("forest", "MPT-RRT*-EE"): (100, 0.20, 247),
    ("maze", "RRT*"): (100, 5.36, 2042),
    ("maze", "IRRT*"): (100, 3.13, 1394),
    ("maze", "UNet-RRT*"): (21.4, 0.31, 276),
    ("maze", "MPNet"): (71.8, 1.72, 1409),
    ("maze", "MPT-RRT*"): (99.2, 0.84, 626),
    ("maze", "MPT-RRT*-even"): (99.2, 0.84, 626),
    ("maze", "MPT-IRRT*"): (99.2, 0.73, 566),
    ("maze", "MPT-RRT*-EE"): (100, 0.82, 585),
}
BY_AREA = sorted((FOREST, *SIZES), key=lambda scenario: math.prod(scenario.shape))
NO_ABLATION = (
    "Not run. Train two models alike but for --position-codes random and --position-codes fixed, "
    "and give each as --model."
)

Rows = list[tuple[Entry, list[Trial]]]


class Table(NamedTuple):
    title: str
    note: str
    lines: list[dict[str, str]]

    @property
    def header(self) -> list[str]:
        """The columns that hold anything."""
        names = dict.fromkeys(name for line in self.lines for name in line)
        return [name for name in names if any(line.get(name) for line in self.lines)]

    @property
    def cells(self) -> list[list[str]]:
        return [[line.get(name, "") for name in self.header] for line in self.lines]


def rows_by_scenario(entries: Sequence[Entry], trials: Sequence[Trial]) -> dict[str, Rows]:
    labelled = {entry.label: entry for entry in entries}
    return {
        name: [(labelled[label], runs) for label, runs in grouped(rows, lambda trial: trial.planner).items()]
        for name, rows in grouped(trials, lambda trial: trial.suite).items()
    }


def paper_tables(rows: dict[str, Rows]) -> Iterator[Table]:
    for title, scenario in (("Table I: forests", FOREST), ("Table II: mazes", MAZE)):
        if scenario.name in rows:
            yield _table(title, scenario, rows[scenario.name])
    if any(scenario.name in rows for scenario in SIZES):
        sizes = [(scenario, rows[scenario.name]) for scenario in BY_AREA if scenario.name in rows]
        yield _sizes(sizes)
        yield _ablation(sizes)
    if CAR_SCENARIO.name in rows:
        yield _table("Table IV: a Dubins car in forests", CAR_SCENARIO, rows[CAR_SCENARIO.name])


def size_name(scenario: Scenario) -> str:
    rows, cols = scenario.shape
    return f"{cols} x {rows}"


def _table(title: str, scenario: Scenario, rows: Rows) -> Table:
    lines = [_measures(*row, rows) | _published(scenario, row[0]) for row in rows]
    return Table(title, f"{len(rows[0][1]):,} queries on maps of {size_name(scenario)} cells.", lines)


def _sizes(sizes: list[tuple[Scenario, Rows]]) -> Table:
    lines = [
        {"Map": size_name(scenario)} | _measures(entry, trials, rows)
        for scenario, rows in sizes
        for entry, trials in rows
        if "sizes" in entry.method.tables
    ]
    counts = ", ".join(f"{len(rows[0][1]):,} at {size_name(scenario)}" for scenario, rows in sizes)
    return Table(
        "Table III: forests of other sizes", f"Obstacles are equally dense. Queries: {counts}.", lines
    )


def _ablation(sizes: list[tuple[Scenario, Rows]]) -> Table:
    lines = [
        {"Map": size_name(scenario), "Position codes": entry.position_codes} | _measures(entry, trials, rows)
        for scenario, rows in sizes
        for entry, trials in rows
        if entry.position_codes in ("random", "fixed") and entry.method.name == "MPT-RRT*"
    ]
    note = "The search is confined to the region, so a wrong one is a failure." if lines else NO_ABLATION
    return Table("Randomised against fixed position codes", note, lines)


def _measures(entry: Entry, trials: list[Trial], rows: Rows) -> dict[str, str]:
    solved = [trial for trial in trials if trial.succeeded]
    vertices = [trial.vertices for trial in solved]
    times = [1e3 * trial.counted_seconds for trial in solved]
    low, high = share_interval(len(solved), len(trials))
    # A strict guide fails on the harder queries, so RRT* is judged without them too.
    unguided = [
        theirs.vertices
        for other, runs in rows
        for theirs, ours in zip(runs, trials, strict=True)
        if other.label == "RRT*" and theirs.succeeded and ours.succeeded
    ]
    saving = percentile(unguided, 50) / max(percentile(vertices, 50), 1)
    length = percentile((trial.length / trial.reference for trial in solved), 50)
    return {
        "Planner": entry.label,
        "Success %": f"{_percent(len(solved) / len(trials))} ({_percent(low)}-{_percent(high)})",
        "Vertices": _median(vertices),
        "Vertices p95": figure(percentile(vertices, 95)),
        "RRT* over this": f"{figure(saving)}x" if entry.method.has_target and saving > 0 else "",
        "Time ms": _median(times),
        "Time p95": figure(percentile(times, 95)),
        "Guide ms": figure(1e3 * percentile((trial.guide_seconds for trial in solved), 50)),
        "Region": share(trial.region_share for trial in trials),
        "Matched": share(trial.succeeded and trial.length <= trial.reference + 1e-9 for trial in trials),
        "Length": f"{length:.3f}" if solved else "",
    }


def _published(scenario: Scenario, entry: Entry) -> dict[str, str]:
    figures = PUBLISHED.get((scenario.name, entry.method.name))
    return {"Published: % / s / vertices": "{} / {:.2f} / {}".format(*figures) if figures else ""}


def _median(values: list[float]) -> str:
    low, high = map(figure, median_interval(values))
    return figure(percentile(values, 50)) + (f" ({low}-{high})" if low else "")


def _percent(fraction: float) -> str:
    """Never round a failure away."""
    if fraction > 1 - 1e-9:
        return "100"
    return f"{min(100 * fraction, 99.99):.2f}" if fraction > 0.999 else f"{100 * fraction:.1f}"
