"""The planners and the tightening. Each planner is a generator that pauses for the clock."""
