"""Motion Planning Transformers: a fast, exact global planner for occupancy maps."""

from mptplan._runtime.privacy import disable_telemetry as _disable_telemetry
from mptplan.costs import Costs
from mptplan.errors import InputError
from mptplan.guides.proposal import Guide, Proposal
from mptplan.maps import Map, load_map
from mptplan.maps.speed_mask import SpeedMask
from mptplan.output import save_path, save_trajectory
from mptplan.planner import Planner
from mptplan.result import Result
from mptplan.robot import Robot
from mptplan.scene.query import Query
from mptplan.status import Status
from mptplan.trajectory.limits import Limits

__all__ = [
    "Costs",
    "Guide",
    "InputError",
    "Limits",
    "Map",
    "Planner",
    "Proposal",
    "Query",
    "Result",
    "Robot",
    "SpeedMask",
    "Status",
    "load_map",
    "save_path",
    "save_trajectory",
]

# Nothing above imports ONNX Runtime, so this comes before any import of it by mptplan.
_disable_telemetry()
