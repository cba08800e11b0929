"""The space that planners search: how the robot moves, where it collides, and what a motion costs."""
