"""The work in pieces that any worker can do, each kept in a file so that a killed run can go on."""

import hashlib
import logging
import math
import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from mptplan import InputError
from mptplan._runtime.files import make_folder, write_text
from mptplan._runtime.records import read_record, write_record
from mptplan._runtime.version import version
from mptplan._runtime.workers import parallel_map
from mptplan.bench.paper.entries import Entry
from mptplan.bench.paper.protocol import measure_cases
from mptplan.bench.paper.scenarios import Case, Scenario, draw_cases
from mptplan.bench.trials import Trial

TRIAL_SHARD_KIND, TRIAL_SHARD_VERSION = "benchmark shard", 1
QUERIES_PER_SHARD = 25

logger = logging.getLogger("mptplan")


class Shard(NamedTuple):
    """Without an entry it draws queries and runs the expert. With one it runs that entry on `cases`."""

    scenario: Scenario
    seed: int
    numbers: range
    time_limit: float
    entry: Entry | None = None
    cases: Sequence[Case] = ()

    @property
    def file_name(self) -> str:
        """Whatever decides the rows decides the name, so that rows of other settings are never reused."""
        entry = self.entry and (self.entry.label, self.entry.digest, self.entry.method._replace(guide=""))
        settings = version(), self.scenario, self.seed, self.numbers, self.time_limit, entry, self.cases
        digest = hashlib.sha256(ascii(settings).encode()).hexdigest()[:16]
        return f"{self.scenario.name}-{self.numbers.start}-{digest}.json"


def _work(shard: Shard) -> Sequence[Case | Trial]:
    if shard.entry is None:
        return draw_cases(shard.scenario, shard.seed, shard.numbers, shard.time_limit)
    return measure_cases(shard.entry, shard.scenario, shard.seed, shard.cases, shard.time_limit)


@dataclass(frozen=True)
class Workshop:
    folder: Path
    workers: int | None
    cluster: str | None

    def cases(self, scenarios: Sequence[Scenario], queries: int, seed: int, time_limit: float) -> list[Shard]:
        """Return the shards of queries, each with its cases."""
        shards = [
            Shard(scenario, seed, numbers[first : first + QUERIES_PER_SHARD], time_limit)
            for scenario in scenarios
            for numbers in [range(math.ceil(queries / scenario.thinning))]
            for first in numbers[::QUERIES_PER_SHARD]
        ]
        self._complete(shards, "Experts")
        return [shard._replace(cases=self._read(shard)) for shard in shards]

    def trials(self, entries: Sequence[Entry], drawn: Sequence[Shard]) -> list[Trial]:
        shards = [
            shard._replace(entry=entry)
            for entry in entries
            for shard in drawn
            if entry.runs_in(shard.scenario)
        ]
        self._complete(shards, "Planners")
        return [trial for shard in shards for trial in self._read(shard)]

    def require_portable(self, entries: Sequence[Entry]) -> None:
        if self.workers == 1 and self.cluster is None:
            return
        try:
            pickle.dumps(entries)
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise InputError(
                f"the guide cannot be sent to other processes ({error}); name it as 'module:attribute', "
                "or give workers=1"
            ) from error

    def _complete(self, shards: list[Shard], title: str) -> None:
        make_folder(self.folder)
        missing = [shard for shard in shards if not (self.folder / shard.file_name).exists()]
        if kept := len(shards) - len(missing):
            logger.info("%s: %d of %d shards are in %s already", title, kept, len(shards), self.folder)
        if missing:
            outcomes = parallel_map(_work, missing, self.workers, title, cluster=self.cluster)
            for shard, rows in zip(missing, outcomes, strict=True):
                write_text(
                    self.folder / shard.file_name,
                    write_record(TRIAL_SHARD_KIND, TRIAL_SHARD_VERSION, rows=rows),
                )

    def _read(self, shard: Shard) -> list[Any]:
        path, remedy = self.folder / shard.file_name, "delete it, and it is measured again"
        record = read_record(path.read_bytes(), TRIAL_SHARD_KIND, TRIAL_SHARD_VERSION, path, remedy)
        try:
            if shard.entry:
                return [Trial(*row) for row in record["rows"]]
            return [Case(n, tuple(start), tuple(goal), length) for n, start, goal, length in record["rows"]]
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is damaged; {remedy}") from error
