"""Motion Planning Transformers: a fast, exact global planner for occupancy maps."""

from mptplan.errors import InputError

__all__ = ["InputError"]
