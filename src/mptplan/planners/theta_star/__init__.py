"""Lazy Theta*, from coarse tiles to single cells, for a disc that need not steer."""
