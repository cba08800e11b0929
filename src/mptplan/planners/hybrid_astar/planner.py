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
- If costs make a first path slow to find, a greedy search takes turns with it, and later one without costs.
- The path is shortened by `postprocess/`, not smoothed by gradient descent.
"""

import math
from contextlib import ExitStack, closing
from itertools import count, islice

from mptplan.planners.hybrid_astar.bidirectional import BidirectionalSearch, SearchSettings
from mptplan.planners.hybrid_astar.routing import roomy_routing_for, routing_for
from mptplan.planners.hybrid_astar.tree import FIRST_CAPACITY
from mptplan.planners.problem import Problem, Steps
from mptplan.planners.search_mask import EVERYWHERE
from mptplan.space.cost_field import UNIFORM_COST

# The most states of one tree, and of one that has a search without costs beside it.
MOST_STATES, MOST_STATES_WITH_COSTS = 128 * FIRST_CAPACITY, 16 * FIRST_CAPACITY
# The estimate's weight: as a rule, in the greedy search, and in the one without costs.
ESTIMATE_WEIGHT, GREEDY_WEIGHT, PLAIN_WEIGHT = 1.05, 5.0, 1.2
# The weight on roomier routes, which leave little to find out.
ROOMY_WEIGHT = 2.0
# The pauses of the first search after which the greedy one joins it, and the one without costs.
GREEDY_AFTER, PLAIN_AFTER = 8, 16
# The pauses that the search without costs has for each of the first's. The greedy one has two.
PLAIN_TURNS = 8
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
    if problem.region is not None:
        patience = TRUSTED_STATES if problem.explore else math.inf
        yield from _round(problem, settings._replace(mask=problem.mask(HYBRID_THRESHOLD), patience=patience))
    if problem.region is None or problem.path is None or problem.may_be_misled:
        yield from _round(problem, settings)
    if problem.path is None:
        yield from _round(problem, settings._replace(step_scale=SHORTER_STEPS))
    elif problem.squeezes and (roomy := roomy_routing_for(problem.query)):
        yield from _round(problem, settings._replace(routing=roomy, weight=ROOMY_WEIGHT))
    if problem.path is not None and not problem.satisfied:
        yield from _round(problem, settings._replace(weight=1.0, step_scale=SHORTER_STEPS))


def _round(problem: Problem, settings: SearchSettings) -> Steps:
    """Search under the true costs. While that finds no path, let searches that heed them less take turns."""
    space, motion = problem.space, problem.space.motion
    if space.cost_field.is_uniform and not (
        motion.reverse_penalty or motion.cusp_penalty or motion.pivot_penalty
    ):
        yield from BidirectionalSearch(problem, space, settings).run()
        return
    with closing(
        BidirectionalSearch(problem, space, settings._replace(most_states=MOST_STATES_WITH_COSTS)).run()
    ) as search:
        yield from islice(search, GREEDY_AFTER)
        if problem.path is None:
            yield from _find_any_path(problem, settings._replace(ends_at_first_path=True), search)
        yield from search


def _find_any_path(problem: Problem, settings: SearchSettings, search: Steps) -> Steps:
    space, motion = problem.space, problem.space.motion
    motion = motion._replace(reverse_penalty=0.0, cusp_penalty=0.0, pivot_penalty=0.0, arc_radius=0.0)
    greedy = BidirectionalSearch(
        problem, space, settings._replace(weight=GREEDY_WEIGHT, most_states=MOST_STATES_WITH_COSTS)
    )
    plain = BidirectionalSearch(
        problem,
        space._replace(motion=motion, cost_field=UNIFORM_COST),
        settings._replace(weight=PLAIN_WEIGHT),
    )
    with ExitStack() as stack:
        greedy_steps, plain_steps = (stack.enter_context(closing(other.run())) for other in (greedy, plain))
        for turn in count(GREEDY_AFTER):
            turns = [search, greedy_steps, greedy_steps] + [plain_steps] * (
                PLAIN_TURNS if turn >= PLAIN_AFTER else 0
            )
            is_working = turn < PLAIN_AFTER
            for steps in turns:
                for _ in islice(steps, 1):
                    is_working = True
                    yield
                if greedy.has_path or plain.has_path:
                    yield from steps
                    return
                if problem.path is not None and problem.exact:
                    return
            if not is_working:
                return
