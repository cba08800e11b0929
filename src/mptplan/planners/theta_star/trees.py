"""Search trees that grow from one start in all directions, and that the routes to many goals share."""

from contextlib import ExitStack

from mptplan.planners.search_mask import EVERYWHERE
from mptplan.planners.theta_star.search import (
    IS_AIMED,
    SEARCHES,
    TARGET,
    TARGET_POINT,
    Graph,
    Search,
    start_search,
)
from mptplan.scene.access import Entry
from mptplan.scene.roadmap import Roadmap
from mptplan.space.cost_field import CostField
from mptplan.space.state_space import Space


class SharedTrees(ExitStack):
    """One tree for each level of the roadmap that some goal asks for. Leaving the block frees them."""

    def __init__(self) -> None:
        super().__init__()
        self._trees: dict[tuple[int, Entry], Search] = {}

    def towards(
        self, space: Space, roadmap: Roadmap, level: int, start: Entry, goal: Entry
    ) -> tuple[Space, Graph, Search]:
        """Return a search under way, which now ends at a goal, after the space and graph that it runs in."""
        graph, source = (
            Graph(roadmap.levels[level], roadmap.pieces, EVERYWHERE),
            roadmap.ancestor(start[0], level),
        )
        if (search := self._trees.get((level, start))) is None:
            search = self._trees[level, start] = self.enter_context(
                SEARCHES.borrow(len(roadmap.pieces.boards))
            )
            start_search(graph.level, search, (source, source), (start[1:], start[1:]))
            search.state[IS_AIMED] = False
        search.state[TARGET] = target = roadmap.ancestor(goal[0], level)
        search.points[TARGET_POINT] = graph.level.points[target]
        # The cost of clearance gives way at both ends of a leg, but a tree has only the start in common.
        field = space.cost_field
        return (
            space._replace(cost_field=CostField(*field[:-1], (field.ends[0], field.ends[0]))),
            graph,
            search,
        )
