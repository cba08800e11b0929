"""Motion Planning Transformers: a fast, exact global planner for occupancy maps."""

from mptplan.errors import InputError
from mptplan.maps import Map, load_map

__all__ = ["InputError", "Map", "load_map"]
