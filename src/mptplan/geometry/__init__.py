"""Plane geometry: polygons, path segments, and the shortest curves between two poses."""
