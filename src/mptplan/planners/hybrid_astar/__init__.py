"""Hybrid A*, for cars and for footprints."""
