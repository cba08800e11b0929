"""Running one suite: each contender, and then the peer, on each set of queries in turn."""

from collections.abc import Iterable

from tqdm import tqdm

from mptplan.bench.outcomes.outcome import Outcome
from mptplan.bench.outcomes.own_run import own_outcomes, with_best_costs
from mptplan.bench.outcomes.peer_run import Peer, peer_outcomes
from mptplan.bench.outcomes.query_sets import QuerySet
from mptplan.bench.outcomes.shared_maps import on_shared_map
from mptplan.bench.race import Rules


def suite_outcomes(
    suite: str,
    query_sets: Iterable[QuerySet],
    rules: Rules,
    peer: Peer | None = None,
    reference_seconds: float | None = None,
) -> list[Outcome]:
    outcomes = []
    for given in tqdm(query_sets, desc=suite, unit=" maps", leave=False, disable=None):
        query_set, inflation = on_shared_map(given, peer.map_kind if peer else "plain")
        # A batch saves only a fixed cost, which matters only where queries take microseconds.
        with_batch = peer is not None and not query_set.robot.has_heading
        ours = [
            outcome
            for contender in rules.contenders(is_car=False)
            for outcome in own_outcomes(suite, query_set, contender, rules, with_batch=with_batch)
        ]
        outcomes += with_best_costs(ours, query_set, rules, reference_seconds) if reference_seconds else ours
        if peer:
            outcomes += peer_outcomes(suite, query_set, inflation, peer, rules.time_limit)
    return outcomes
