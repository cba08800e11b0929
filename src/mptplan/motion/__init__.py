"""How robots move: path segments, and the shortest curves that join two poses."""
