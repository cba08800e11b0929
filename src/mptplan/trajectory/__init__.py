"""From a path to a trajectory: smoothing its curvature, checking it again, and timing it."""
