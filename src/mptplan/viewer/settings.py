"""What the page can ask for, and the command that plans the same way.

The fields of a request are named as the options of `mptplan plan` are, and have the same units.
"""

import dataclasses
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mptplan.costs import Costs
from mptplan.errors import InputError, require_choice, require_number
from mptplan.guides.choice import GUIDES
from mptplan.maps.zones import read_zones
from mptplan.pipeline.algorithms import ALGORITHM_NAMES
from mptplan.pipeline.request import read_pose
from mptplan.robot import Robot
from mptplan.space.objective import OBJECTIVES
from mptplan.trajectory.limits import Limits

Corners = tuple[tuple[float, float], ...]

ROBOT_FIELDS = ("radius", "footprint", "motion", "turning_radius", "reverse_penalty", "cusp_penalty")
LIMIT_FIELDS = {member.name: member.default for member in dataclasses.fields(Limits)}
DEFAULTS: dict[str, Any] = {
    "tolerance": 0.0,
    "yaw_tolerance": 0.0,
    "motion": "holonomic",
    "objective": "drive",
    "margin": 0.0,
    "guide": "auto",
    "algorithm": "auto",
    "allow_unknown": False,
    "tighten": True,
    "trajectory": False,
    **LIMIT_FIELDS,
}


@dataclass(frozen=True)
class Settings:
    """The fields that a planner is made with."""

    robot: Robot
    objective: str
    clearance: float | None
    margin: float
    keep_out: tuple[Corners, ...]
    guide: str
    algorithm: str
    allow_unknown: bool
    tighten: bool

    @classmethod
    def read(cls, request: Mapping[str, Any]) -> Self:
        fields = _with_defaults(request)
        return cls(
            Robot(**{name: fields[name] for name in ROBOT_FIELDS if name in fields}),
            require_choice("objective", fields["objective"], OBJECTIVES),
            None if fields.get("clearance") is None else require_number("clearance", fields["clearance"]),
            require_number("margin", fields["margin"]),
            tuple(_read_zone(number, zone) for number, zone in enumerate(_list_in(fields, "keep_out"), 1)),
            require_choice("guide", fields["guide"], GUIDES),
            require_choice("algorithm", fields["algorithm"], ALGORITHM_NAMES),
            _flag_in(fields, "allow_unknown"),
            _flag_in(fields, "tighten"),
        )

    def costs(self) -> Costs:
        """Zones are named by their numbers on the page."""
        zones = {str(number): zone for number, zone in enumerate(self.keep_out, 1)}
        return Costs(self.clearance, margin=self.margin, keep_out=zones)

    def fields(self) -> dict[str, Any]:
        """Return what `read` needs to make these settings again."""
        fields = {name: getattr(self.robot, name) for name in ROBOT_FIELDS} | vars(self)
        del fields["robot"]
        fields["footprint"] = self.robot.footprint and _polygon_text(self.robot.footprint)
        fields["keep_out"] = [_polygon_text(zone) for zone in self.keep_out]
        return _without_defaults(fields)


@dataclass(frozen=True)
class Task:
    """The fields that need no new planner. Without limits, no trajectory is made."""

    # The start, the stops in order, and the goal.
    poses: tuple[tuple[float, ...], ...]
    tolerance: float
    yaw_tolerance: float
    limits: Limits | None

    @classmethod
    def read(cls, request: Mapping[str, Any]) -> Self:
        fields = _with_defaults(request)
        stops = {f"stop {number}": pose for number, pose in enumerate(_list_in(fields, "via"), 1)}
        poses = {"start": fields.get("start", ""), **stops, "goal": fields.get("goal", "")}
        return cls(
            tuple(read_pose(name, pose) for name, pose in poses.items()),
            require_number("tolerance", fields["tolerance"]),
            require_number("yaw_tolerance", fields["yaw_tolerance"]),
            Limits(**{name: fields[name] for name in LIMIT_FIELDS})
            if _flag_in(fields, "trajectory")
            else None,
        )


@dataclass(frozen=True)
class Source:
    """The files that the viewer was started on, as they were typed. The page cannot change them."""

    map: str
    resolution: float | None = None
    model: str | None = None

    def command(self, settings: Settings, task: Task) -> str:
        """Return the `mptplan plan` command for a query, quoted for a POSIX shell."""
        start, *via, goal = (",".join(map(str, pose)) for pose in task.poses)
        options = {
            "resolution": self.resolution,
            "start": start,
            "via": via,
            "goal": goal,
            "tolerance": task.tolerance,
            "yaw_tolerance": task.yaw_tolerance,
            **settings.fields(),
            "model": self.model and _as_argument(self.model),
            **({"trajectory": True} | vars(task.limits) if task.limits else {}),
        }
        words = ["mptplan", "plan", _as_argument(self.map)]
        for name, value in _without_defaults(options).items():
            option = name.replace("_", "-")
            if isinstance(value, bool):
                words.append(f"--{option}" if value else f"--no-{option}")
            else:
                for item in value if isinstance(value, list) else [value]:
                    words += [f"--{option}", str(item)]
        return shlex.join(words)


def _with_defaults(request: Mapping[str, Any]) -> dict[str, Any]:
    return DEFAULTS | {name: value for name, value in request.items() if value is not None}


def _without_defaults(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in (DEFAULTS.get(name), [])}


def _flag_in(fields: Mapping[str, Any], name: str) -> bool:
    if not isinstance(flag := fields[name], bool):
        raise InputError(f"{name} is {flag!r:.80}; give true or false")
    return flag


def _list_in(fields: Mapping[str, Any], name: str) -> list[Any]:
    if not isinstance(items := fields.get(name, []), list):
        raise InputError(f"{name} is {items!r:.80}; give a list")
    return items


def _read_zone(number: int, corners: Any) -> Corners:
    """The page draws only polygons, so the masks that `Costs` also takes are refused."""
    try:
        areas = [np.asarray(zone.area) for zone in read_zones({"zone": corners})]
    except InputError:
        areas = []
    if len(areas) != 1 or areas[0].dtype != np.float64:
        raise InputError(
            f"zone {number} is {corners!r:.80}; give three or more corners round an area, "
            "such as [[0, 0], [2, 0], [2, 1]]"
        )
    return tuple((x, y) for x, y in areas[0].tolist())


def _polygon_text(corners: Sequence[Sequence[float]]) -> str:
    return str([list(corner) for corner in corners])


def _as_argument(path: str) -> str:
    """Keep a file's name from being read as an option."""
    return f"./{path}" if path.startswith("-") else path
