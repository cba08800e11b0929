"""Guides propose where to search. Safety and `no_path` never depend on them."""
