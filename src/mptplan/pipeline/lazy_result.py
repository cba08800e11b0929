"""Results of the exact search, whose paths are built when they are first read."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan.planners.polylines import path_along
from mptplan.result import Result
from mptplan.scene.scene import Scene
from mptplan.space.state_space import measure_path
from mptplan.status import MESSAGES, Status

Ends = tuple[tuple[float, ...], tuple[float, ...]]


class Answers(NamedTuple):
    """What the results of one job share."""

    scene: Scene
    # The caller's start and goal of a query, by its number.
    ends_of: Callable[[int], Ends]
    # The job's answers and polylines.
    records: NDArray[Any]
    vertices: NDArray[np.float64]
    # The seconds that a query took on average.
    seconds: float
    # Plans between two poses by the whole pipeline.
    plan_fully: Callable[[tuple[float, ...], tuple[float, ...]], Result]


class LazyResult(Result):
    """It has only `status` and `length`. Reading another member fills it in as a plain `Result`."""

    def __init__(self, status: Status, length: float, answers: Answers, number: int) -> None:
        self.status, self.length, self._source = status, length, (answers, number)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        members = vars(self)
        if source := members.get("_source"):
            if name == "cost" and not source[0].scene.robot.has_heading:
                return self.length
            for key, value in vars(_built(self.status, self.length, *source)).items():
                members.setdefault(key, value)
            self.__class__ = Result  # type: ignore[assignment]
            members.pop("_source", None)
        return object.__getattribute__(self, name)

    def __repr__(self) -> str:
        return repr(self._filled_in())

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self._filled_in().__reduce_ex__(protocol)

    def _filled_in(self) -> Result:
        _ = self._legs
        return self


def _built(status: Status, length: float, answers: Answers, number: int) -> Result:
    scene, (start, goal) = answers.scene, answers.ends_of(number)
    world, (_, _, expansions, first, stop) = scene.world, answers.records.item(number)
    path = None
    if status is Status.SOLVED:
        corners = answers.vertices[first + 1 : stop - 1]
        path = path_along(scene.space, world.to_grid(start), corners, world.to_grid(goal))
    if path is None:
        return answers.plan_fully(start, goal)
    return Result(
        status,
        MESSAGES[status],
        length,
        measure_path(scene.space, path)[0] * world.resolution if scene.robot.has_heading else length,
        0.0,
        expansions,
        "none",
        {"guide": 0.0, "search": answers.seconds, "total": answers.seconds},
        None,
        scene.robot,
        world.frame,
        scene,
        [path],
        (start, goal),
        None,
    )
