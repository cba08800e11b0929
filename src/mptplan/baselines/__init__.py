"""The planners that the paper compares against. Planning imports one only when it is asked for."""
