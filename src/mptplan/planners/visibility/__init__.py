"""Exact shortest paths for a point or a disc, by A* on a visibility graph that is found as it is needed."""
