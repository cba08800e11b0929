"""Whether a start and a goal are free and can be joined, and where to aim if the goal is not."""
