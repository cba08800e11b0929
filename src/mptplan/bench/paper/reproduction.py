"""The whole run: experts, planners, then the report."""

import logging
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from mptplan import Guide, InputError
from mptplan._runtime.files import make_folder, write_text
from mptplan.bench.ompl_log import write_ompl_logs
from mptplan.bench.paper.entries import choose_entries
from mptplan.bench.paper.figures import paper_figures
from mptplan.bench.paper.page import markdown, web_page
from mptplan.bench.paper.scenarios import SCENARIOS, TABLES
from mptplan.bench.paper.shards import Workshop
from mptplan.bench.paper.tables import paper_tables, rows_by_scenario
from mptplan.bench.trials import Trial, write_csv
from mptplan.errors import require_choice, require_count, require_number

QUICK_QUERIES, FULL_QUERIES, MOST_PAPER_QUERIES = 250, 2500, 100_000
# The paper's. The clock is only a backstop, so a limit that cut the experts short is refused.
TIME_LIMIT, LEAST_TIME_LIMIT = 30.0, 1.0

logger = logging.getLogger("mptplan")


class Report(NamedTuple):
    page: Path
    markdown: str
    trials: list[Trial]


def reproduce(
    folder: str | PathLike[str],
    queries: int = QUICK_QUERIES,
    *,
    models: Sequence[str | PathLike[str]] = (),
    guides: Sequence[str | Guide] = (),
    planners: Sequence[str] | None = None,
    tables: Sequence[str] | None = None,
    seed: int = 0,
    time_limit: float = TIME_LIMIT,
    workers: int | None = None,
    cluster: str | None = None,
) -> Report:
    """Write the paper's tables and figures into `folder`, reusing whatever it holds of the same run.

    Args:
        queries: For each of Tables I and II. Other map sizes get a fifth as many, and the car a tenth.
        models: Model files, each of which gets rows beside the shipped model of its kind.
        guides: Objects with `propose(query)`, or their `module:attribute`. Each gets the rows that MPT has.
        planners: Only these built-in rows, such as "MPT-RRT*".
        tables: Only some of "forest", "maze", "sizes" and "cars".
        workers: By default one process for each core.
        cluster: The HOST:PORT of a Ray cluster to work on.
    """
    folder, seed = Path(folder), require_count("seed", seed)
    require_count("queries", queries, least=1, most=MOST_PAPER_QUERIES)
    if (time_limit := require_number("the time limit", time_limit)) < LEAST_TIME_LIMIT:
        raise InputError(f"the time limit is {time_limit}; give the experts {LEAST_TIME_LIMIT:g} s or more")
    chosen = [require_choice("the table", table, TABLES) for table in tables or TABLES]
    entries = choose_entries(models, guides, planners)
    scenarios = [
        scenario
        for scenario in SCENARIOS
        if scenario.table in chosen and any(entry.runs_in(scenario) for entry in entries)
    ]
    if not scenarios:
        raise InputError(f"none of these planners is in the table {' or '.join(chosen)}; choose others")
    workshop = Workshop(folder / "shards", workers, cluster)
    workshop.require_portable(entries)
    drawn = workshop.cases(scenarios, queries, seed, time_limit)
    trials = workshop.trials(entries, drawn)

    write_csv(folder / "rows.csv", trials)
    write_ompl_logs(folder / "ompl", trials, seed, time_limit)
    rows = rows_by_scenario(entries, trials)
    results = list(paper_tables(rows))
    report = Report(folder / "report.html", markdown(results), trials)
    write_text(folder / "tables.md", report.markdown + "\n")
    make_folder(folder / "figures")
    pictures = list(paper_figures(folder / "figures", drawn, rows))
    write_text(report.page, web_page(_summary(trials, seed, time_limit), results, pictures))
    logger.info("%s\nOpen %s", _summary(trials, seed, time_limit), report.page)
    return report


def _summary(trials: list[Trial], seed: int, time_limit: float) -> str:
    faulty, cut = sum(bool(trial.faults) for trial in trials), sum(t.seconds >= time_limit for t in trials)
    return (
        f"{len(trials):,} runs with seed {seed}, each a row of rows.csv. An independent checker rejected "
        f"{faulty} of their paths. The limit of {time_limit:g} s cut {cut} short."
    )
