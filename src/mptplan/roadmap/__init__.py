"""The robot's free space as a pyramid of small graphs that keep every door and thin wall."""
