"""Summing up outcomes as Markdown."""

import itertools
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from mptplan.bench.outcomes.outcome import PEER_NAME, Outcome
from mptplan.bench.report import escaped, figure, markdown_table, percentile, share
from mptplan.bench.trials import grouped

ALL_GROUPS = "All"
# Shares by which a cost may exceed the best that is known.
COST_MARGINS = (0.03, 0.15)

# The group's and the planner's name, and their outcomes.
OutcomeRow = tuple[list[str], list[Outcome]]
Pair = tuple[Outcome, Outcome]


def outcome_report(title: str, conditions: str, outcomes: Sequence[Outcome]) -> str:
    rows = list(_rows(outcomes))
    return "\n\n".join(
        [
            f"## {escaped(title)}",
            f"{conditions} Times are processor milliseconds, of solved queries only.",
            _table(rows, _answers),
            _table(rows, _times_and_paths),
            *_against_no_guide(outcomes),
            *_against_peer(rows),
        ]
    )


def resolution_report(coarse: Sequence[Outcome], fine: Sequence[Outcome]) -> str:
    """Compare the times of the same problems on two sizes of cell."""
    lines = []
    for planner, outcomes in grouped(fine, lambda outcome: outcome.planner).items():
        if pairs := _both_solved(outcomes, [outcome for outcome in coarse if outcome.planner == planner]):
            lines.append([escaped(planner), str(len(pairs)), *_time_ratios(pairs)])
    header = ["Planner", "Solved at both", "Mean", "Median", "p90", "p99"]
    title = f"Time at {fine[0].resolution:g} m over time at {coarse[0].resolution:g} m"
    return (
        f"{title}:\n\n{markdown_table(header, lines)}" if lines else f"{title}: nothing was solved at both."
    )


def _rows(outcomes: Sequence[Outcome]) -> Iterator[OutcomeRow]:
    groups = list(grouped(outcomes, lambda outcome: outcome.group).items())
    planners = {outcome.planner for outcome in outcomes}
    for group, members in [*groups, (ALL_GROUPS, list(outcomes))] if len(groups) > 1 else groups:
        for planner, row in grouped(members, lambda outcome: outcome.planner).items():
            yield [escaped(group), escaped(planner) if len(planners) > 1 else ""], row


def _table(rows: Sequence[OutcomeRow], columns: Callable[[list[Outcome]], dict[str, str]]) -> str:
    cells = [columns(outcomes) for _, outcomes in rows]
    lines = [[*names, *values.values()] for (names, _), values in zip(rows, cells, strict=True)]
    return markdown_table(
        ["Group", "Planner", *cells[0]], lines, names=1 + any(names[1] for names, _ in rows)
    )


def _answers(outcomes: list[Outcome]) -> dict[str, str]:
    statuses = Counter(outcome.status for outcome in outcomes)
    solved, disproved = statuses.pop("solved", 0), statuses.pop("no_path", 0)
    firsts = [outcome for outcome in outcomes if outcome.query == 0]
    return {
        "Queries": str(len(outcomes)),
        "Solved": str(solved),
        "No path": str(disproved),
        "Neither": f"{statuses.total() / len(outcomes):.1%}",
        "Why": ", ".join(f"{count} {escaped(status)}" for status, count in statuses.most_common()),
        "Faulty": str(sum(bool(outcome.faults) for outcome in outcomes)),
        "Preparing": figure(1e3 * percentile((first.preparing_seconds for first in firsts), 50)),
        "First answer": figure(
            1e3
            * percentile((first.preparing_seconds + first.seconds for first in firsts if first.is_solved), 50)
        ),
    }


def _times_and_paths(outcomes: list[Outcome]) -> dict[str, str]:
    solved = [outcome for outcome in outcomes if outcome.is_solved]
    times, cusps = [1e3 * outcome.seconds for outcome in solved], [outcome.cusps for outcome in solved]
    # One query has no spread worth printing.
    spread, cusp_spread = (times, cusps) if len(outcomes) > 1 else ([], [])
    has_reference = [outcome for outcome in solved if not math.isnan(outcome.best_cost)]
    return {
        "Mean": figure(_mean(times)),
        "Median": figure(percentile(spread, 50)),
        "p90": figure(percentile(spread, 90)),
        "p99": figure(percentile(spread, 99)),
        "In a batch": figure(1e3 * _mean(outcome.batch_seconds for outcome in outcomes)),
        "Cusps": figure(_mean(cusps)),
        "Most cusps": figure(percentile(cusp_spread, 100)),
        "Length": figure(_mean(outcome.length for outcome in solved)),
        "Cost": figure(_mean(outcome.cost for outcome in solved)),
        **{
            f"Within {margin:.0%}": share(
                outcome.cost <= (1 + margin) * outcome.best_cost for outcome in has_reference
            )
            for margin in COST_MARGINS
        },
    }


def _against_no_guide(outcomes: Sequence[Outcome]) -> Iterator[str]:
    """A guide is needed most where the search alone is slow, so those queries are reported apart."""
    planners = grouped(outcomes, lambda outcome: outcome.planner)
    unguided, lines = planners.pop("none", []), []
    solved = [number for number, outcome in enumerate(unguided) if outcome.is_solved]
    solved.sort(key=lambda number: -unguided[number].seconds)
    tenth = math.ceil(len(solved) / 10)
    for (planner, ours), (part, numbers) in itertools.product(
        planners.items(), (("Slowest tenth", solved[:tenth]), ("The rest", solved[tenth:]))
    ):
        if planner != PEER_NAME and (pairs := [(unguided[number], ours[number]) for number in numbers]):
            cost = _mean(own.cost / none.cost for none, own in pairs if own.is_solved and none.cost)
            lines.append(
                [
                    escaped(planner),
                    part,
                    str(len(pairs)),
                    str(sum(not own.is_solved for _, own in pairs)),
                    *_time_ratios(pairs)[:2],
                    "" if math.isnan(cost) else f"{cost:.3f}",
                ]
            )
    if lines:
        yield (
            "The time with no guide over each planner's, and that planner's cost over the unguided one, "
            "on the queries that were solved with no guide. A failure counts with the time that it took:"
        )
        header = ["Planner", "Queries", "Count", "Not solved", "Mean", "Median", "Cost"]
        yield markdown_table(header, lines, names=2)


def _against_peer(rows: Sequence[OutcomeRow]) -> Iterator[str]:
    peers = {group: outcomes for (group, _), outcomes in rows if outcomes[0].planner == PEER_NAME}
    lines, mean_ratios = [], defaultdict(list)
    for names, ours in rows:
        if ours[0].planner != PEER_NAME and (pairs := _both_solved(peers.get(names[0], []), ours)):
            # A batch holds every query, solved or not.
            batch = _mean(peer.seconds for peer in peers[names[0]]) / _mean(own.batch_seconds for own in ours)
            if names[0] != ALL_GROUPS:
                mean_ratios[names[1]].append(
                    _mean(peer.seconds for peer, _ in pairs) / _mean(own.seconds for _, own in pairs)
                )
            lengths = [own.length / peer.length for peer, own in pairs if peer.length]
            ratios = (percentile(lengths, percent) for percent in (50, 99, 100))
            lines.append(
                [
                    *names,
                    str(len(pairs)),
                    *_time_ratios(pairs),
                    _times_as(batch),
                    *("" if math.isnan(ratio) else f"{ratio:.4f}" for ratio in ratios),
                ]
            )
    if lines:
        header = ["Group", "Planner", "Both solved", "Mean", "Median", "p90", "p99", "In a batch"]
        yield "The peer's time over ours, and our length over the peer's, on the queries that both solved:"
        yield markdown_table([*header, "Length: median", "p99", "worst"], lines, names=2)
    for planner, means in mean_ratios.items():
        if len(means) > 1 and min(means) > 0:
            overall = _times_as(statistics.geometric_mean(means))
            yield f"Geometric mean of the groups' ratios of mean time, for {planner}: {overall}."


def _both_solved(first: Iterable[Outcome], second: Iterable[Outcome]) -> list[Pair]:
    """Pair the outcomes of the same queries. Both must list those that they share in the same order."""
    firsts, seconds = (
        grouped(outcomes, lambda outcome: (outcome.group, outcome.source)) for outcomes in (first, second)
    )
    return [
        (one, other)
        for key, outcomes in firsts.items()
        for one, other in zip(outcomes, seconds.get(key, ()), strict=False)
        if one.is_solved and other.is_solved
    ]


def _time_ratios(pairs: Sequence[Pair]) -> list[str]:
    """Return the first of each pair over the second, at the mean, the median, p90 and p99."""
    over, under = (
        [_mean(times), *(percentile(times, percent) for percent in (50, 90, 99))]
        for times in ([pair[side].seconds for pair in pairs] for side in (0, 1))
    )
    return [_times_as(top / bottom if bottom else math.nan) for top, bottom in zip(over, under, strict=True)]


def _times_as(ratio: float) -> str:
    return "" if math.isnan(ratio) else f"{figure(ratio)}x"


def _mean(values: Iterable[float]) -> float:
    known = [value for value in values if not math.isnan(value)]
    return statistics.fmean(known) if known else math.nan
