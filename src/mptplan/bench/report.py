"""Summing up trials as Markdown."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from mptplan.bench.peers import OPTIMAL_PLANNERS
from mptplan.bench.trials import Trial, grouped

LARGE_MAP = 1_000_000
# The name of a row with a learned guide, which may be followed by an algorithm and a model.
LEARNED_GUIDE_ROW = re.compile(r"(mpt|unet)(?P<algorithm>( [\w-]+)?)( \(.*\))?")
# The trials of each planner and call.
Rows = dict[tuple[str, str], list[Trial]]


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]], names: int = 1) -> str:
    """Lay out a table that also lines up in a terminal, leaving out columns that are empty.

    The first `names` columns are aligned left.
    """
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    padded = []
    for number, (title, *cells) in enumerate(columns):
        width = max(map(len, (title, *cells, "---")))
        align = str.rjust if number >= names else str.ljust
        rule = "-" * (width - 1) + (":" if number >= names else "-")
        padded.append([align(cell, width) for cell in (title, rule, *cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*padded, strict=True))


def figure(value: float) -> str:
    """Write three significant digits, with no exponent."""
    if math.isnan(value):
        return ""
    return (
        f"{value:.0f}" if value >= 100 else np.format_float_positional(value, 3, fractional=False, trim="-")
    )


def suite_report(title: str, trials: Sequence[Trial]) -> str:
    rows = grouped(trials, lambda trial: (trial.planner, trial.call))
    references = " or ".join(sorted({trial.reference_kind for trial in trials}))
    margins = " or ".join(sorted({f"{trial.margin:.0%}" for trial in trials}))
    count = len(next(iter(rows.values())))
    return "\n\n".join(
        [
            f"## {escaped(title)}",
            f"{count} queries. Margin: {margins} over {escaped(references)}. Times are in milliseconds.",
            _outcomes(rows),
            _times(rows),
            *_regions(rows),
            *_guide_comparisons(rows),
        ]
    )


def pooled_reports(trials: Sequence[Trial]) -> Iterator[str]:
    """Yield one report over all the given maps, and one over those above a million cells."""
    large = [trial for trial in trials if trial.cells > LARGE_MAP]
    if len({trial.suite for trial in trials}) > 1 and len(large) < len(trials):
        yield suite_report("All maps", trials)
    if len({trial.suite for trial in large}) > 1:
        yield suite_report("Maps over a million cells", large)


def escaped(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else "?" for letter in text)
    return re.sub(r"([\\`*_<>\[\]|&#~$])", r"\\\1", printable)


def percentile(values: Iterable[float], percent: float) -> float:
    finite = [value for value in values if math.isfinite(value)]
    return float(np.percentile(finite, percent)) if finite else math.nan


def share(values: Iterable[float]) -> str:
    known = [value for value in values if not math.isnan(value)]
    return f"{np.mean(known):.1%}" if known else ""


def _time(trials: list[Trial], percent: float) -> float:
    return 1e3 * percentile((trial.counted_seconds for trial in trials), percent)


def _mean_time(trials: list[Trial]) -> float:
    return 1e3 * float(np.mean([trial.counted_seconds for trial in trials]))


def _vertices(trials: list[Trial]) -> float:
    return percentile((trial.vertices for trial in trials), 50)


def _outcomes(rows: Rows) -> str:
    lines = []
    for (_, call), trials in rows.items():
        ratios = [trial.length / trial.reference if trial.succeeded else math.inf for trial in trials]
        lengths = [percentile(ratios, percent) for percent in (50, 95)]
        lines.append(
            [
                escaped(trials[0].label),
                f"{sum(trial.succeeded for trial in trials)}/{len(trials)}",
                "" if call == "peer" else str(sum(bool(trial.faults) for trial in trials)),
                *("" if math.isnan(length) else f"{length:.4f}" for length in lengths),
                share(ratio <= 1 + trial.margin + 1e-12 for ratio, trial in zip(ratios, trials, strict=True)),
                figure(_vertices(trials)),
            ]
        )
    return markdown_table(["Planner", "Solved", "Faulty", "Length", "p95", "In margin", "Vertices"], lines)


def _times(rows: Rows) -> str:
    peers = [trials for (_, call), trials in rows.items() if call == "peer"]
    optimal = [trials for trials in peers if trials[0].planner in OPTIMAL_PLANNERS]

    def speed_up(trials: list[Trial], rivals: list[list[Trial]], percent: float) -> str:
        if not rivals or trials[0].call == "peer":
            return ""
        return f"{figure(min(_time(rival, percent) for rival in rivals) / _time(trials, percent))}x"

    header = ["Planner", "Median", "Mean", "p90", "p95", "Guide"]
    header += ["vs optimal OMPL", "at p90", "vs any peer", "at p90"]
    lines = [
        [
            escaped(trials[0].label),
            *map(figure, (_time(trials, 50), _mean_time(trials), _time(trials, 90), _time(trials, 95))),
            figure(1e3 * percentile((trial.guide_seconds for trial in trials), 50)),
            *(speed_up(trials, rivals, percent) for rivals in (optimal, peers) for percent in (50, 90)),
        ]
        for trials in rows.values()
    ]
    return markdown_table(header, lines)


def _regions(rows: Rows) -> Iterator[str]:
    lines = [
        [
            escaped(trials[0].label),
            f"{consulted}/{len(trials)}",
            share(trial.region_holds_path for trial in trials),
            share(trial.region_share for trial in trials),
            share(trial.explored for trial in trials),
        ]
        for trials in rows.values()
        if (consulted := sum(not math.isnan(trial.region_share) for trial in trials))
    ]
    if lines:
        yield markdown_table(
            ["Planner", "Regions", "Holds a path within 5%", "Of free space", "Explored"], lines
        )


def _guide_comparisons(rows: Rows) -> Iterator[str]:
    lines = []
    for (planner, call), trials in rows.items():
        if call != "race" or not (learned := LEARNED_GUIDE_ROW.fullmatch(planner)):
            continue
        algorithm = learned["algorithm"]
        for rival in (f"geodesic{algorithm}", f"none{algorithm}", f"{planner}, no headings"):
            if theirs := rows.get((rival, call)):
                measures: list[Callable[[list[Trial]], float]] = [_mean_time, _vertices]
                ratios = (measure(theirs) / max(measure(trials), 1e-9) for measure in measures)
                lines.append([escaped(f"{rival} over {planner}"), *(f"{figure(ratio)}x" for ratio in ratios)])
    if lines:
        yield markdown_table(["Race", "Mean time", "Median vertices"], lines)
