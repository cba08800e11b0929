"""Hybrid A* (Dolgov, Thrun, Montemerlo and Diebel, 2008), for cars and for footprints.

Departures from the paper:
- It searches from both ends, and the analytic expansion also joins the two trees. So a tight goal is as easy
  as a tight start.
- Bins come in several sizes, each with its own open list, as in Multi-Resolution A* (Du, Islam and Likhachev,
  2020). A move whose bin is taken waits for a finer one. So the search refines itself only where it is stuck.
- A move is checked for collisions only when it is popped. A blocked one is halved, or driven until contact.
- A car that is stuck at an end also shuffles from contact to contact (see `shuffle.py`).
- Besides the fixed primitives, some steer for the next corner of the route round the obstacles.
- The estimate adds turning and penalties to that route's cost (see `estimate.py`), and is weighted.
- It goes on after the first path for as long as that is likely to pay.
- If a first path is slow to come, a greedy search takes turns with it, and later one without costs. After
  either succeeds, it starts afresh under the true costs to look for a cheaper path.
- The path is shortened by `postprocess/`, not smoothed by gradient descent.
"""

import math
from contextlib import closing
from itertools import count, islice

from mptplan.planners.hybrid_astar.bidirectional import BidirectionalSearch, SearchSettings
from mptplan.planners.hybrid_astar.routing import roomy_routing_for, routing_for
from mptplan.planners.hybrid_astar.tree import FIRST_CAPACITY
from mptplan.planners.problem import Problem, Steps
from mptplan.planners.search_mask import EVERYWHERE
from mptplan.space.cost_field import UNIFORM_COST
from mptplan.space.state_space import Space, measure_path

# The most states of one tree, and of one that has a search without costs beside it.
MOST_STATES, MOST_STATES_WITH_COSTS = 128 * FIRST_CAPACITY, 16 * FIRST_CAPACITY
# The estimate's weight: as a rule, in the greedy search, in the one without costs, and in the restart.
ESTIMATE_WEIGHT, GREEDY_WEIGHT, PLAIN_WEIGHT, RESTART_WEIGHT = 1.05, 10.0, 2.0, 2.0
# The weight on roomier routes, which leave little to find out.
ROOMY_WEIGHT = 3.0
# The greedy search counts this share of the cost for lack of clearance. The estimate misses most of that
# cost in a door, and a search would try every cheaper pose before it went through.
GREEDY_CLEARANCE_SHARE = 0.3
# The states of the first search after which the greedy one joins it.
GREEDY_AFTER = 300
# A restart is made if the path costs this many times what the first search promised.
WORTH_RESTARTING = 1.1
# The pauses that the greedy search and the one without costs have for each of the first's, and the rounds of
# such turns after which the one without costs joins.
GREEDY_TURNS, PLAIN_TURNS, PLAIN_AFTER = 4, 8, 5
# A greedy search is slow if it needs more states than this. The restart then gets a share of all work so far.
SLOW_GREEDY_STATES, RESTART_SHARE = 300, 0.5
# A search that runs out of moves or of room without a path is tried again with shorter steps.
SHORTER_STEPS = 0.6
# The search looks wherever the guide gives this probability or more, for so many states.
HYBRID_THRESHOLD, TRUSTED_STATES = 0.25, 4000


def hybrid_astar(problem: Problem) -> Steps:
    """Search the region; then beyond it, with shorter steps, on roomier routes and unweighted, as needed."""
    if (routing := routing_for(problem.query)) is None:
        return
    settings = SearchSettings(
        routing, EVERYWHERE if problem.explore else problem.mask(), ESTIMATE_WEIGHT, MOST_STATES
    )
    earlier_states = problem.tally.vertices
    if problem.region is not None:
        patience = TRUSTED_STATES if problem.explore else math.inf
        yield from _find_path(
            problem, settings._replace(mask=problem.mask(HYBRID_THRESHOLD), patience=patience)
        )
    if problem.region is None or problem.path is None or problem.may_be_misled:
        yield from _find_path(problem, settings)
    if problem.path is None:
        yield from _find_path(problem, settings._replace(step_scale=SHORTER_STEPS))
    elif problem.squeezes and (roomy := roomy_routing_for(problem.query)):
        # A way that keeps clear of walls is worth as much work again.
        states = max(settings.rival_states, problem.tally.vertices - earlier_states)
        yield from _search_once(
            problem, settings._replace(routing=roomy, weight=ROOMY_WEIGHT, rival_states=states)
        )
    if problem.path is not None and not problem.satisfied:
        yield from _search_once(
            problem, settings._replace(weight=1.0, step_scale=SHORTER_STEPS, most_extra=math.inf)
        )


def _search_once(problem: Problem, settings: SearchSettings) -> Steps:
    search = BidirectionalSearch(problem, problem.space, settings)
    yield from search.run()
    yield from _offer_best(problem, [search])


def _find_path(problem: Problem, settings: SearchSettings) -> Steps:
    """Search under the true costs. While that finds no path, let searches that heed them less take turns."""
    space, limited = problem.space, settings._replace(most_states=MOST_STATES_WITH_COSTS)
    if not _has_costs(space):
        yield from _search_once(problem, settings)
        return
    searches = [first := BidirectionalSearch(problem, space, limited)]
    with closing(first.run()) as steps:
        for _ in steps:
            yield
            if not first.has_path and first.exceeds(GREEDY_AFTER):
                break
        if not first.has_path:
            searches += _hasty_searches(problem, settings)
            yield from _take_turns(steps, *searches)
        if first.has_path:
            yield from steps
        elif (
            any(each.has_path for each in searches) and problem.cost > WORTH_RESTARTING * first.promised_cost
        ):
            searches.append(BidirectionalSearch(problem, space, _restart_settings(limited, *searches)))
            yield from searches[-1].run()
    yield from _offer_best(problem, searches)


def _hasty_searches(problem: Problem, settings: SearchSettings) -> list[BidirectionalSearch]:
    """Return the greedy search and the one without costs. Each ends at its first path."""
    space, field, settings = (
        problem.space,
        problem.space.cost_field,
        settings._replace(ends_at_first_path=True),
    )
    motion = space.motion._replace(reverse_penalty=0.0, cusp_penalty=0.0, pivot_penalty=0.0, arc_radius=0.0)
    return [
        BidirectionalSearch(
            problem,
            space._replace(cost_field=field._replace(weight=GREEDY_CLEARANCE_SHARE * field.weight)),
            settings._replace(weight=GREEDY_WEIGHT, most_states=MOST_STATES_WITH_COSTS),
        ),
        BidirectionalSearch(
            problem,
            space._replace(motion=motion, cost_field=UNIFORM_COST),
            settings._replace(weight=PLAIN_WEIGHT),
        ),
    ]


def _restart_settings(
    settings: SearchSettings,
    first: BidirectionalSearch,
    greedy: BidirectionalSearch,
    plain: BidirectionalSearch,
) -> SearchSettings:
    """Where even the greedy search was slow, a moderate weight is hopeless, but shorter steps still pay."""
    if not greedy.exceeds(SLOW_GREEDY_STATES):
        return settings._replace(weight=RESTART_WEIGHT)
    return settings._replace(
        weight=GREEDY_WEIGHT / GREEDY_CLEARANCE_SHARE,
        step_scale=SHORTER_STEPS,
        rival_states=max(
            settings.rival_states, RESTART_SHARE * (first.states + greedy.states + plain.states)
        ),
    )


def _take_turns(
    steps: Steps, first: BidirectionalSearch, greedy: BidirectionalSearch, plain: BidirectionalSearch
) -> Steps:
    """Run two more searches in turn with the first one's `steps`, until one has a path or all have ended."""
    with closing(greedy.run()) as greedy_steps, closing(plain.run()) as plain_steps:
        for number in count():
            turns = [greedy_steps] * GREEDY_TURNS + [plain_steps] * PLAIN_TURNS * (number >= PLAIN_AFTER)
            is_working = number < PLAIN_AFTER
            for turn in (*turns, steps):
                for _ in islice(turn, 1):
                    is_working = True
                    yield
                if first.has_path or greedy.has_path or plain.has_path:
                    return
            if not is_working:
                return


def _offer_best(problem: Problem, searches: list[BidirectionalSearch]) -> Steps:
    """Tighten only the best of some searches' paths, since that takes longer than most searches do."""
    found = [(search.path, search.has_path) for search in searches if search.path is not None]
    if len(found) > 1:
        found.sort(key=lambda each: (not each[1], measure_path(problem.space, each[0], problem.gears)))
    if found:
        yield from problem.offer(*found[0])


def _has_costs(space: Space) -> bool:
    motion = space.motion
    return not space.cost_field.is_uniform or any(
        (motion.reverse_penalty, motion.cusp_penalty, motion.pivot_penalty)
    )
