"""Proofs that an end is boxed in: that the robot's steering or shape keeps it from the other end."""
