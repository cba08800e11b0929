"""The node's parameters."""

from dataclasses import dataclass, fields
from typing import Any

from mptplan import Costs, InputError, Map, Planner, Robot
from mptplan.errors import require_count, require_number
from mptplan.maps.grid import LETHAL_OCCUPANCY, OCCUPIED

POSITIVE = ("max_time", "max_age", "max_pose_age")
SIGNED_PARAMETERS = ("reverse_penalty", "cusp_penalty", "clearance", "approach")
# These set up the node's connections, so they cannot change while it runs.
START_UP_PARAMETERS = (
    "costmap_topic",
    "costmap_service",
    "map_topic",
    "footprint_topic",
    "robot_base_frame",
    "transform_timeout",
)


@dataclass(frozen=True)
class Settings:
    """Lengths are in metres, angles in radians and times in seconds. docs/ros.md describes each."""

    costmap_topic: str = "global_costmap/costmap_raw"
    costmap_service: str = "global_costmap/get_costmap"
    map_topic: str = ""
    lethal: int = LETHAL_OCCUPANCY
    footprint_topic: str = "global_costmap/published_footprint"
    robot_base_frame: str = "base_link"
    planner_ids: tuple[str, ...] = ("GridBased",)

    max_age: float = 5.0
    max_pose_age: float = 1.0
    costmap_timeout: float = 3.0
    transform_timeout: float = 0.3

    motion: str = "differential"
    turning_radius: float = 0.0
    robot_radius: float = 0.0
    footprint: str = ""
    objective: str = "drive"
    # A negative penalty or clearance leaves the choice to the objective.
    reverse_penalty: float = -1.0
    cusp_penalty: float = -1.0

    clearance: float = -1.0
    margin: float = 0.0
    clearance_weight: float = 3.0
    costmap_weight: float = 2.0
    allow_unknown: bool = True
    unknown_weight: float = 0.0

    guide: str = "auto"
    algorithm: str = "auto"
    model: str = ""
    max_time: float = 2.0
    tolerance: float = 0.25
    yaw_tolerance: float = 0.0
    escape: float = 0.2
    corner_radius: float = 0.3
    approach: float = 0.0
    step: float = 0.0

    def __post_init__(self) -> None:
        for field in fields(self):
            name, value, kind = field.name, getattr(self, field.name), type(field.default)
            if kind is float:
                is_signed = name in SIGNED_PARAMETERS and type(value) in (int, float)
                require_number(name, abs(value) if is_signed else value, positive=name in POSITIVE)
            elif name == "lethal":
                require_count(name, value, least=1, most=OCCUPIED)
            elif kind is tuple:
                if not isinstance(value, (list, tuple)) or not all(isinstance(item, str) for item in value):
                    raise InputError(f"{name} is {value!r}; give a list of names")
            elif not isinstance(value, kind):
                raise InputError(
                    f"{name} is {value!r}; give {'true or false' if kind is bool else 'a string'}"
                )

    @property
    def drives_curves(self) -> bool:
        """Whether the robot could turn on the spot, but the planner gives it curves."""
        return self.motion == "differential" and self.objective == "drive"

    def fixed_robot(self) -> Robot | None:
        """The robot that the parameters describe, or None if its shape is to come from Nav2."""
        if self.robot_radius or self.footprint:
            return self.robot(self.robot_radius or None, self.footprint or None)
        return None

    def robot(self, radius: float | None = None, footprint: Any = None) -> Robot:
        return Robot(
            radius,
            footprint,
            self.motion,
            self.turning_radius or None,
            reverse_penalty=_unless_negative(self.reverse_penalty),
            cusp_penalty=_unless_negative(self.cusp_penalty),
        )

    def planner(self, world: Map, robot: Robot) -> Planner:
        costs = Costs(
            clearance=_unless_negative(self.clearance),
            margin=self.margin,
            clearance_weight=self.clearance_weight,
            costmap_weight=self.costmap_weight,
            unknown_weight=self.unknown_weight,
        )
        return Planner(
            world,
            robot,
            self.guide,
            self.algorithm,
            objective=self.objective,
            model=self.model or None,
            allow_unknown=self.allow_unknown,
            costs=costs,
        )

    def try_planners(self) -> None:
        """Make a planner for each kind of robot that may come, which compiles it and checks the settings."""
        if fixed := self.fixed_robot():
            robots = [fixed]
        else:
            robots = [self.robot(radius=0.2), self.robot(footprint=[(0.2, 0.0), (-0.2, 0.2), (-0.2, -0.2)])]
        world, outside = Map.from_array([[False]], 1.0), (-1.0, -1.0, 0.0)
        for robot in robots:
            # This query ends as soon as its options have been checked.
            self.planner(world, robot).plan(outside, outside, **self.plan_options())

    def plan_options(self) -> dict[str, Any]:
        names = ("max_time", "tolerance", "yaw_tolerance", "escape", "approach")
        # Rounding a path that has its curves already would only add tiny ones, which slow a controller down.
        rounding = {"corner_radius": 0.0 if self.drives_curves else self.corner_radius}
        return {name: getattr(self, name) for name in names} | rounding


def _unless_negative(value: float) -> float | None:
    return None if value < 0 else value
