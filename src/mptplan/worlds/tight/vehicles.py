"""Robots of random but realistic sizes, in metres."""

import numpy as np

from mptplan.errors import require_choice
from mptplan.robot import CARS, Robot


def passenger_car(rng: np.random.Generator) -> Robot:
    length = rng.uniform(3.8, 5.0)
    footprint = _box(length, rng.uniform(1.65, 2.0), length * rng.uniform(0.17, 0.22))
    return Robot(footprint=footprint, motion="reeds-shepp", turning_radius=length * rng.uniform(0.62, 0.95))


def industrial_vehicle(rng: np.random.Generator, motion: str, *, is_round: bool = False) -> Robot:
    """Return a vehicle between a small cart and a forklift. A differential one turns near its middle."""
    require_choice("motion", motion, ("differential", *CARS))
    width = rng.uniform(0.45, 1.0)
    length = width * rng.uniform(1.4, 2.5)
    turning_radius = length * rng.uniform(0.55, 1.0) if motion in CARS else None
    overhang = length * (rng.uniform(0.15, 0.5) if motion in CARS else rng.uniform(0.35, 0.5))
    if is_round:
        return Robot(radius=width / 2, motion=motion, turning_radius=turning_radius)
    return Robot(footprint=_box(length, width, overhang), motion=motion, turning_radius=turning_radius)


def _box(length: float, width: float, rear_overhang: float) -> list[tuple[float, float]]:
    front, back, side = length - rear_overhang, -rear_overhang, width / 2
    return [(front, side), (back, side), (back, -side), (front, -side)]
