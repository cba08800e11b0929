"""The occupancy grid, its frame, and the readers of map and query files."""

from mptplan.maps.grid import Map
from mptplan.maps.loading import load_map
from mptplan.maps.tpcap import load_tpcap

__all__ = ["Map", "load_map", "load_tpcap"]
