"""What a user would rather avoid."""

from dataclasses import dataclass, field

from mptplan.errors import require_kind, require_number
from mptplan.maps.speed_mask import SpeedMask
from mptplan.maps.zones import KeepOut, Zone, read_zones

MAX_WEIGHT = 80.0


@dataclass(frozen=True, eq=False)
class Costs:
    """A metre driven costs 1. Near an obstacle, on a graded cell or in unknown space, it costs more.

    Attributes:
        clearance: Metres to keep between the robot's whole shape and obstacles, where there is room. If
            None, the planner's objective chooses it.
        clearance_weight: The extra cost of a metre at contact. It falls with the square to 0 at `clearance`.
        costmap_weight: The extra cost of a metre at a graded cost of 252, and in proportion below that.
        unknown_weight: The extra cost of a metre in unknown cells, if the planner may enter them.
        keep_out: Zones that block the robot as obstacles do: a `Map` in its own frame, whose graded cells
            only cost; a polygon in metres; a bool array shaped like the planner's first map; or a list or a
            dict by name of these.
        speed_mask: Speed limits. A metre at half speed costs two, and trajectories obey them.
        margin: Metres that the robot must keep from obstacles, except as far as a nearer start, stop or goal
            requires.
    """

    clearance: float | None = None
    clearance_weight: float = 3.0
    costmap_weight: float = 2.0
    unknown_weight: float = 0.0
    keep_out: KeepOut | None = field(default=None, repr=False)
    speed_mask: SpeedMask | None = field(default=None, repr=False)
    margin: float = 0.0
    zones: tuple[Zone, ...] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        if self.clearance is not None:
            require_number("clearance", self.clearance)
        require_number("margin", self.margin)
        for name in ("clearance_weight", "costmap_weight", "unknown_weight"):
            require_number(name, getattr(self, name), most=MAX_WEIGHT)
        if self.speed_mask is not None:
            require_kind("speed_mask", self.speed_mask, SpeedMask, "such as SpeedMask(load_map(file))")
        vars(self)["zones"] = read_zones(self.keep_out)
