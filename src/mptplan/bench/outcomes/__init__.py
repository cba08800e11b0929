"""Suites that ask what becomes of every query, hard and unsolvable ones included, and races with any program.

Unlike the races against OMPL, they need no reference length: each planner is called once, with its defaults.
"""
