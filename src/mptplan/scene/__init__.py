"""A map prepared for one robot: its clearance, its cost field, and graphs of its free space."""
