"""Turning the options of `mptplan bench` into a run of each kind of suite.

The benchmarks are imported inside the functions, so that --help works without the `bench` extra.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mptplan.cli.options import optional_robot_from, robot_from
from mptplan.errors import InputError, require_choice, require_count, require_number
from mptplan.guides.choice import GUIDES
from mptplan.maps import Map, load_map, load_tpcap

if TYPE_CHECKING:
    from mptplan.bench.outcomes.peer_run import Peer
    from mptplan.bench.outcomes.query_sets import QuerySet
    from mptplan.bench.race import Rules
    from mptplan.bench.suites import Suite

RACE_GUIDES = ("mpt", "geodesic", "none", "auto")
# Models are always compared beside these, which need no learning.
CONTROL_GUIDES = ("geodesic", "none")
SCALE_SIDES = range(1000, 10_001)
# Metres per cell, for the suites whose scenes can be drawn at any.
COARSE_AND_FINE = (0.05, 0.02)
PEER_WAIT = 60.0


class Report(NamedTuple):
    markdown: str
    has_faults: bool = False


def races(arguments: argparse.Namespace) -> Iterator[Report]:
    from mptplan.bench.outcomes.query_sets import race_sets
    from mptplan.bench.suites import generated_suite

    peer = _peer(arguments)
    rules = _rules(arguments, ["auto"] if peer else RACE_GUIDES)
    generated, own = [generated_suite(name, rules.seed) for name in arguments.suites], _own_suites(arguments)
    if peer is None:
        return _race_reports(generated, own, rules, arguments)
    _refuse(arguments, ("peer", "ompl_log", "ompl_prefix"), "does not apply to a race with --peer-command")
    query_sets = (query_set for suite in generated + own for query_set in race_sets(suite, rules.queries))
    return _outcome_reports({"race": query_sets}, rules, arguments)


def fleet(arguments: argparse.Namespace) -> Iterator[Report]:
    from mptplan.bench.outcomes.query_sets import fleet_sets

    if not arguments.map:
        raise InputError("fleet plans on your maps; give --map once or more, such as examples/depot.yaml")
    rules = _outcome_rules(arguments)
    maps = {path: load_map(path, arguments.resolution) for path in arguments.map}
    return _outcome_reports({"fleet": fleet_sets(maps, rules.queries, rules.seed)}, rules, arguments)


def tight(arguments: argparse.Namespace) -> Iterator[Report]:
    from mptplan.bench.outcomes.query_sets import tight_sets

    rules = _outcome_rules(arguments)
    runs = {
        f"tight at {size:g} m": tight_sets(size, rules.queries, rules.seed)
        for size in _resolutions(arguments)
    }
    return _outcome_reports(runs, rules, arguments)


def tpcap(arguments: argparse.Namespace) -> Iterator[Report]:
    from mptplan.bench.outcomes.query_sets import tpcap_files, tpcap_sets

    if not arguments.cases:
        raise InputError(
            "TPCAP's cases do not come with mptplan; give --cases a .csv file, or a folder of them"
        )
    rules, sizes, cases = _outcome_rules(arguments), _resolutions(arguments), tpcap_files(arguments.cases)
    # A file that does not load is refused before any is measured.
    for case in cases:
        load_tpcap(case, min(sizes))
    return _outcome_reports(
        {f"tpcap at {size:g} m": tpcap_sets(cases, size) for size in sizes}, rules, arguments
    )


def driving(arguments: argparse.Namespace) -> Iterator[Report]:
    from mptplan.bench.driving import driving_report

    _refuse_several_models(arguments, "driving")
    return _on_maps(arguments, driving_report)


def closed_loop(arguments: argparse.Namespace) -> Iterator[Report]:
    from mptplan.bench.closed_loop import closed_loop_report

    _refuse_several_models(arguments, "closed-loop")
    return _on_maps(arguments, closed_loop_report)


def _on_maps(
    arguments: argparse.Namespace, measure: Callable[[dict[str, Map], int, int], tuple[str, bool]]
) -> Iterator[Report]:
    rules = _rules(arguments, RACE_GUIDES)
    maps = {str(path): load_map(path, arguments.resolution) for path in arguments.map}

    def reports() -> Iterator[Report]:
        yield Report(*measure(maps, rules.queries, rules.seed))

    return reports()


def scale(arguments: argparse.Namespace) -> Iterator[Report]:
    from mptplan.bench.scale import scale_report

    _refuse_several_models(arguments, "scale")
    rules, guides = _rules(arguments, RACE_GUIDES), arguments.guide or ["mpt"]
    if arguments.side not in SCALE_SIDES:
        raise InputError(f"--side is {arguments.side}; give {SCALE_SIDES[0]} to {SCALE_SIDES[-1]} cells")
    if any(":" in guide for guide in guides):
        raise InputError("scale times the plan command, which takes only built-in guides; leave out your own")
    model = next(iter(rules.models), None)
    return (Report(scale_report(arguments.side, guide, model, rules.seed)) for guide in guides)


def paper(arguments: argparse.Namespace) -> Iterator[Report]:
    from mptplan.bench.paper import FULL_QUERIES, reproduce

    if arguments.full:
        _refuse(arguments, ("queries",), "contradicts --full")
        arguments.queries = FULL_QUERIES
    report = reproduce(
        arguments.output or "paper-report",
        models=_models(arguments),
        guides=arguments.guide or (),
        planners=arguments.planner,
        tables=arguments.table,
        workers=arguments.workers,
        cluster=arguments.ray,
        **_given(arguments),
    )
    yield Report(report.markdown, any(trial.faults for trial in report.trials))


def _refuse(arguments: argparse.Namespace, options: tuple[str, ...], reason: str) -> None:
    for option in options:
        if getattr(arguments, option) is not None:
            raise InputError(f"--{option.replace('_', '-')} {reason}; leave it out")


def _refuse_several_models(arguments: argparse.Namespace, suite: str) -> None:
    if len(arguments.model) > 1:
        raise InputError(f"{suite} does not compare models; give --model once, or choose another suite")


def _given(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the limits that the user set. Their defaults depend on the kind of run."""
    limits: dict[str, Any] = {"seed": require_count("--seed", arguments.seed)}
    if arguments.queries is not None:
        limits["queries"] = require_count("--queries", arguments.queries, least=1)
    if arguments.time_limit is not None:
        limits["time_limit"] = require_number("--time-limit", arguments.time_limit, positive=True)
    return limits


def _models(arguments: argparse.Namespace) -> list[Path]:
    from mptplan.guides.model import SHIPPED_MODEL

    return [SHIPPED_MODEL if name == "shipped" else Path(name) for name in arguments.model]


def _rules(arguments: argparse.Namespace, guides: Sequence[str], objective: str = "length") -> Rules:
    from mptplan.bench.peers import GRID_PEER, OMPL_PLANNERS
    from mptplan.bench.race import Rules
    from mptplan.guides.model_file import open_model

    models, guides = _models(arguments), arguments.guide or guides
    if len(models) > 1:
        uses = {open_model(model).use for model in models}
        learned = [guide for guide in GUIDES if f"guide {guide}" in uses]
        guides = [*learned, *(arguments.guide or ()), *CONTROL_GUIDES]
    peers = [*OMPL_PLANNERS, GRID_PEER]
    chosen = [require_choice("--peer", peer, [*peers, "none"]) for peer in arguments.peer or peers]
    if arguments.no_ompl and set(arguments.peer or ()) & set(OMPL_PLANNERS):
        raise InputError("--no-ompl contradicts a --peer of OMPL's; leave one out")
    return Rules(
        guides=list(dict.fromkeys(guides)),
        algorithms=list(dict.fromkeys(arguments.algorithm or ["auto"])),
        peers=[peer for peer in peers if peer in chosen],
        models=models,
        tighten=not arguments.no_tighten,
        objective=objective,
        **_given(arguments),
    )


def _outcome_rules(arguments: argparse.Namespace) -> Rules:
    """A peer knows nothing of our preferences, so by default it is raced for the shortest path."""
    if arguments.reference_time is not None:
        require_number("--reference-time", arguments.reference_time, positive=True)
    usual = "length" if _peer(arguments) else "drive"
    return _rules(arguments, ["auto"], arguments.objective or usual)


def _resolutions(arguments: argparse.Namespace) -> Sequence[float]:
    if arguments.resolution is None:
        return COARSE_AND_FINE
    return [require_number("--resolution", arguments.resolution, positive=True)]


def _peer(arguments: argparse.Namespace) -> Peer | None:
    from mptplan.bench.outcomes.peer_program import split_command
    from mptplan.bench.outcomes.peer_run import Peer

    if arguments.peer_command is None:
        _refuse(arguments, ("peer_map", "peer_wait"), "applies only with --peer-command")
        return None
    wait = PEER_WAIT if arguments.peer_wait is None else arguments.peer_wait
    patience = require_number("--peer-wait", wait, positive=True)
    return Peer(split_command(arguments.peer_command), arguments.peer_map or "plain", patience)


def _own_suites(arguments: argparse.Namespace) -> list[Suite]:
    from mptplan.bench.suites import map_suite, scenario_suite

    if arguments.reverse_penalty or arguments.cusp_penalty:
        raise InputError("the benchmark compares plain lengths; leave out the penalties")
    has_robot = optional_robot_from(arguments) is not None or arguments.resolution is not None
    if scenario := arguments.scenario or arguments.any_angle_scenario:
        if len(arguments.map) != 1 or has_robot:
            raise InputError(
                f"{scenario} holds lengths for a point on one map; give one --map, and no robot or resolution"
            )
        return [scenario_suite(arguments.map[0], scenario, arguments.seed, any_angle=not arguments.scenario)]
    if not arguments.map:
        if has_robot:
            raise InputError(
                "each suite has its own robot and resolution; add --map, or leave those options out"
            )
        return []
    robot = robot_from(arguments)
    return [
        map_suite(path, robot, arguments.seed, arguments.resolution) for path in dict.fromkeys(arguments.map)
    ]


def _race_reports(
    generated: list[Suite], own: list[Suite], rules: Rules, arguments: argparse.Namespace
) -> Iterator[Report]:
    from mptplan.bench.ompl_build import peer_program
    from mptplan.bench.ompl_log import write_ompl_logs
    from mptplan.bench.peers import running_ompl
    from mptplan.bench.race import needs_ompl, run_suite
    from mptplan.bench.report import pooled_reports, suite_report
    from mptplan.bench.trials import Trial, write_csv

    suites = generated + own
    trials: list[Trial] = []
    uses_ompl = not arguments.no_ompl and any(needs_ompl(suite.robot, rules) for suite in suites)
    with (
        running_ompl(peer_program(arguments.ompl_prefix), rules.seed) if uses_ompl else nullcontext() as ompl
    ):
        for suite in suites:
            rows = run_suite(suite, rules, ompl)
            trials += rows
            # Written after each suite, so that an interrupted run keeps what it measured.
            if arguments.csv:
                write_csv(arguments.csv, trials)
            if arguments.ompl_log:
                write_ompl_logs(arguments.ompl_log, trials, rules.seed, rules.time_limit)
            yield Report(suite_report(suite.name, rows), any(trial.faults for trial in rows))
    names = {suite.name for suite in own}
    yield from map(Report, pooled_reports([trial for trial in trials if trial.suite in names]))


def _outcome_reports(
    runs: Mapping[str, Iterable[QuerySet]], rules: Rules, arguments: argparse.Namespace
) -> Iterator[Report]:
    """`runs` holds one suite by its title, or the same suite on coarse and then on fine cells."""
    from mptplan.bench.outcomes.outcome import PEER_NAME, Outcome
    from mptplan.bench.outcomes.suite_run import suite_outcomes
    from mptplan.bench.outcomes.tables import outcome_report, resolution_report
    from mptplan.bench.trials import write_csv

    peer = _peer(arguments)
    conditions = f"Objective: {rules.objective}. Time limit: {rules.time_limit:g} s."
    conditions += f" Map: {peer.map_kind}." if peer else ""
    measured: list[list[Outcome]] = []
    for title, query_sets in runs.items():
        measured.append(rows := suite_outcomes(title, query_sets, rules, peer, arguments.reference_time))
        if arguments.csv:
            write_csv(arguments.csv, (row for rows in measured for row in rows), Outcome._fields)
        has_faults = any(row.faults for row in rows if row.planner != PEER_NAME)
        yield Report(outcome_report(title, conditions, rows), has_faults)
        if peer and not any(row.planner == PEER_NAME and row.seconds >= 0 for row in rows):
            raise InputError(
                "the peer answered no query; check that it speaks the protocol, and supports these robots"
            )
    if len(measured) == 2:
        yield Report(resolution_report(*measured))
