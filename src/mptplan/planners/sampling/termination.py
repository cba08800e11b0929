"""When a sampling planner stops, and when it gives up on its guide. Both go by draws, so that runs repeat."""

from mptplan.planners.problem import Problem
from mptplan.planners.region import REGION_THRESHOLD
from mptplan.planners.sampling.sampler import EXPLORING, Sampler, new_sampler

# Without a path after this many draws, half of the draws ignore the region.
TRUSTED_DRAWS = 20_000


class Termination:
    """A search with a path ends once it has doubled, and made `patience` more draws, since its last gain.

    A gain is a path that is cheaper by the share `worthwhile`. Any search ends at the call's vertex ceiling.
    """

    def __init__(self, problem: Problem, patience: int, worthwhile: float) -> None:
        self._sampler, self.draws = new_sampler(problem), 0
        self._problem, self._patience, self._earlier_vertices = problem, patience, problem.tally.vertices
        self._last_gain, self._cost_at_gain, self._worthwhile = 0, problem.cost, worthwhile
        # The most vertices that this search may hold.
        self.ceiling = problem.tally.room
        confined = None if problem.explore else problem.region
        self._is_hopeless = (
            confined is not None and confined.joining_threshold(problem.query) < REGION_THRESHOLD
        )

    @property
    def sampler(self) -> Sampler:
        """The likeliest corridor shortens a path sooner, but it is too thin to find the first one by."""
        if self._problem.path is None:
            return self._sampler._replace(corridor=len(self._sampler.anchors))
        return self._sampler

    def is_met(self) -> bool:
        """Ask before each batch, once the paths of the last have been offered."""
        problem = self._problem
        if problem.cost < (1 - self._worthwhile) * self._cost_at_gain:
            self._last_gain, self._cost_at_gain = self.draws, problem.cost
        has_settled = problem.satisfied and self.draws > 2 * self._last_gain + self._patience
        return self._is_hopeless or has_settled or problem.tally.room <= 0

    def count(self, draws: int, vertices: int) -> None:
        problem = self._problem
        self.draws, problem.tally.vertices = self.draws + draws, self._earlier_vertices + vertices
        if self.draws > TRUSTED_DRAWS and problem.path is None and self._sampler.anywhere == EXPLORING:
            self._sampler = new_sampler(problem, exploring=0.5)
