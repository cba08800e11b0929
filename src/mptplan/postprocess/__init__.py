"""Improving a free path that a planner has found."""
