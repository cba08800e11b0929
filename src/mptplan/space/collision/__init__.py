"""Whether a shape is free at a pose or along a motion. Lengths are in cells."""
