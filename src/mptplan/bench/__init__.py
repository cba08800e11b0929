"""Measuring the planner: an independent path checker, references, peers, suites and reports."""
