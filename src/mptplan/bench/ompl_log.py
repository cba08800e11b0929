"""Trials in OMPL's benchmark log format, which `ompl_benchmark_statistics` prepares for Planner Arena."""

import math
import platform
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path

from mptplan._runtime.files import make_folder, write_text
from mptplan._runtime.version import version
from mptplan.bench.trials import Trial, grouped

# OMPL's `PlannerStatus`, in its order.
STATUSES = (
    "Unknown status",
    "Invalid start",
    "Invalid goal",
    "Unrecognized goal type",
    "Timeout",
    "Approximate solution",
    "Exact solution",
    "Crash",
    "Abort",
    "Infeasible",
)
NEAREST_STATUS = {
    "solved": "Exact solution",
    "timeout": "Timeout",
    "no_path": "Infeasible",
    "cancelled": "Abort",
    **dict.fromkeys(("start_outside", "start_blocked"), "Invalid start"),
    **dict.fromkeys(("goal_outside", "goal_blocked"), "Invalid goal"),
}
PROPERTIES: dict[str, Callable[[Trial], float]] = {
    "time REAL": lambda trial: trial.counted_seconds,
    "solved BOOLEAN": lambda trial: trial.status == "solved",
    "status ENUM": lambda trial: STATUSES.index(NEAREST_STATUS[trial.status]),
    # The peers' paths are not checked.
    "correct solution BOOLEAN": lambda trial: math.nan if trial.call == "peer" else trial.succeeded,
    "solution length REAL": lambda trial: trial.length,
    "graph states INTEGER": lambda trial: trial.vertices,
    "guide time REAL": lambda trial: trial.guide_seconds,
    "reference length REAL": lambda trial: trial.reference,
    "query number INTEGER": lambda trial: trial.query,
}


def write_ompl_logs(folder: Path, trials: Sequence[Trial], seed: int, time_limit: float) -> None:
    """Write one log a suite, as an experiment in which each query is a run."""
    make_folder(folder)
    for number, (suite, rows) in enumerate(grouped(trials, lambda trial: trial.suite).items(), start=1):
        # The reader takes an experiment's name to be one word.
        name = f"{number}-{re.sub(r'[^A-Za-z0-9]+', '-', suite[-80:]).strip('-')}"
        write_text(folder / f"{name}.log", "\n".join(_experiment(name, rows, seed, time_limit)) + "\n")


def _experiment(name: str, trials: list[Trial], seed: int, time_limit: float) -> Iterator[str]:
    planners = grouped(trials, lambda trial: trial.label)
    yield f"mptplan version {version()}"
    yield f"Experiment {name}"
    yield "0 experiment properties"
    yield f"Running on {platform.node()}"
    yield f"Starting at {datetime.now():%Y-%m-%d %H:%M:%S}"
    yield f"<<<|\nEach run is another query on a map of {trials[0].cells} cells. Lengths are in metres.\n|>>>"
    yield f"<<<|\n{platform.machine()}\n|>>>"
    yield f"{seed} is the random seed"
    yield f"{time_limit} seconds per run"
    yield "0 MB per run"
    yield f"{max(map(len, planners.values()))} runs per planner"
    yield f"{sum(trial.seconds for trial in trials)} seconds spent to collect the data"
    yield "1 enum type"
    yield "|".join(("status", *STATUSES))
    yield f"{len(planners)} planners"
    for label, runs in planners.items():
        yield " ".join(label.split())
        yield "0 common properties"
        yield f"{len(PROPERTIES)} properties for each run"
        yield from PROPERTIES
        yield f"{len(runs)} runs"
        for run in runs:
            values = (read(run) for read in PROPERTIES.values())
            yield "".join(f"{value:.9g}; " if math.isfinite(value) else "; " for value in values)
        yield "."
