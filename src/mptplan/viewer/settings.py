"""What the page can change about a planner, and the command that plans the same way."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from mptplan.errors import InputError, require_choice
from mptplan.guides.choice import GUIDES
from mptplan.pipeline.algorithms import ALGORITHM_NAMES
from mptplan.robot import Robot
from mptplan.space.objective import OBJECTIVES

ROBOT_FIELDS = ("radius", "footprint", "motion", "turning_radius", "reverse_penalty", "cusp_penalty")
DEFAULTS: dict[str, Any] = {
    "motion": "holonomic",
    "objective": "drive",
    "guide": "auto",
    "algorithm": "auto",
    "allow_unknown": False,
    "tighten": True,
}


@dataclass(frozen=True)
class Settings:
    robot: Robot
    objective: str
    guide: str
    algorithm: str
    allow_unknown: bool
    tighten: bool

    @classmethod
    def read(cls, fields: Mapping[str, Any]) -> Self:
        """Check the fields of a request, which are named as the options of `mptplan plan` are."""
        fields = DEFAULTS | {name: value for name, value in fields.items() if value is not None}
        for name in ("allow_unknown", "tighten"):
            if not isinstance(fields[name], bool):
                raise InputError(f"{name} is {fields[name]!r}; give true or false")
        return cls(
            Robot(**{name: fields[name] for name in ROBOT_FIELDS if name in fields}),
            require_choice("objective", fields["objective"], OBJECTIVES),
            require_choice("guide", fields["guide"], GUIDES),
            require_choice("algorithm", fields["algorithm"], ALGORITHM_NAMES),
            fields["allow_unknown"],
            fields["tighten"],
        )

    def fields(self) -> dict[str, Any]:
        """Return what `read` needs to make these settings again: those that differ from their defaults."""
        robot = self.robot
        values = {
            name: getattr(robot if name in ROBOT_FIELDS else self, name)
            for name in (*ROBOT_FIELDS, *DEFAULTS)
        }
        values["footprint"] = robot.footprint and str([list(corner) for corner in robot.footprint])
        return {name: value for name, value in values.items() if value != DEFAULTS.get(name)}


@dataclass(frozen=True)
class Source:
    """The files that the viewer was started on, as they were typed. The page cannot change them."""

    map: str
    resolution: float | None = None
    model: str | None = None

    def command(
        self,
        settings: Settings,
        start: Sequence[float],
        goal: Sequence[float],
        tolerances: Mapping[str, float],
    ) -> str:
        """Return the `mptplan plan` command for a query, quoted for a POSIX shell."""
        options = {
            "resolution": self.resolution,
            "start": ",".join(str(float(value)) for value in start),
            "goal": ",".join(str(float(value)) for value in goal),
            **{name: value or None for name, value in tolerances.items()},
            **settings.fields(),
            "model": self.model and _as_argument(self.model),
        }
        words = ["mptplan", "plan", _as_argument(self.map)]
        for name, value in options.items():
            option = name.replace("_", "-")
            if isinstance(value, bool):
                words.append(f"--{option}" if value else f"--no-{option}")
            elif value is not None:
                words += [f"--{option}", str(value)]
        return shlex.join(words)


def _as_argument(path: str) -> str:
    """Keep a file's name from being read as an option."""
    return f"./{path}" if path.startswith("-") else path
