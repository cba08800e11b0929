"""Answers that need no search: whether the ends are free, and proofs that no path joins them."""
