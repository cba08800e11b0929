"""When a sampling planner stops, and when it doubts its guide. Both go by draws, so that runs repeat."""

from mptplan.planners.region import THRESHOLD
from mptplan.planners.sampling.sampler import EXPLORING, Sampler, new_sampler
from mptplan.planners.task import Task

# Without a path after this many draws, half of the draws ignore the region.
DOUBT = 20_000


class Effort:
    """A search with a path ends once it has doubled, and made `patience` more draws, since its last gain.

    A gain is a path that is cheaper by the share `worthwhile`.
    """

    def __init__(self, task: Task, patience: int, worthwhile: float) -> None:
        self._sampler, self.draws = new_sampler(task), 0
        self._task, self._patience, self._earlier_vertices = task, patience, task.vertices
        self._last_gain, self._cost_at_gain, self._worthwhile = 0, task.cost, worthwhile
        fence = None if task.explore else task.region
        self._is_hopeless = fence is not None and fence.joining_threshold(task.query) < THRESHOLD

    @property
    def sampler(self) -> Sampler:
        """The spine shortens a path sooner, but it is too thin to find the first one by."""
        if self._task.path is None:
            return self._sampler._replace(spine=len(self._sampler.anchors))
        return self._sampler

    def is_spent(self) -> bool:
        """Ask before each batch, once the paths of the last have been offered."""
        task = self._task
        if task.cost < (1 - self._worthwhile) * self._cost_at_gain:
            self._last_gain, self._cost_at_gain = self.draws, task.cost
        return self._is_hopeless or (task.satisfied and self.draws > 2 * self._last_gain + self._patience)

    def count(self, draws: int, vertices: int) -> None:
        task = self._task
        self.draws, task.vertices = self.draws + draws, self._earlier_vertices + vertices
        if self.draws > DOUBT and task.path is None and self._sampler.anywhere == EXPLORING:
            self._sampler = new_sampler(task, exploring=0.5)
