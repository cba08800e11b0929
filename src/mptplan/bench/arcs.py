"""Exact geometry of many short arcs at once, for the checker. Points and vectors are complex numbers."""

from typing import Any, NamedTuple

import numpy as np


class Arcs(NamedTuple):
    """Points that move at a steady speed and turn rate while a share runs from 0 to 1. Lines have no turn."""

    start: np.ndarray
    velocity: np.ndarray
    turn: np.ndarray

    def take(self, index: Any) -> "Arcs":
        return Arcs(*(column[index] for column in self))

    def at(self, share: np.ndarray | float) -> np.ndarray:
        half = self.turn * share / 2
        return self.start + self.velocity * share * np.sinc(half / np.pi) * np.exp(1j * half)

    def nearest_share(self, point: np.ndarray) -> np.ndarray:
        """Return where each arc comes nearest to a point."""
        offset = (point - self.at(0.5)) * (self.velocity * np.exp(0.5j * self.turn)).conj()
        speed_squared = abs(self.velocity) ** 2
        with np.errstate(all="ignore"):
            swept = np.arctan2(self.turn * offset.real, speed_squared - self.turn * offset.imag)
            share = np.where(self.turn == 0, offset.real / speed_squared, swept / self.turn)
        return np.nan_to_num(0.5 + share).clip(0, 1)

    def distance_to(self, point: np.ndarray) -> np.ndarray:
        return abs(self.at(self.nearest_share(point)) - point)

    def crosses(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return whether each arc, of under half a turn, meets the line segment between two points."""
        edge = second - first
        offset, velocity = (self.start - first) / edge, self.velocity / edge
        # In the tangent of half the angle swept, the height above the edge is a ratio of quadratics.
        # Unlike the circle's centre, that stays accurate as the turn vanishes.
        half = self.turn / 2
        a, b, c = half * (half * offset.imag + velocity.real), velocity.imag, offset.imag
        crossed = np.zeros(offset.shape, bool)
        with np.errstate(all="ignore"):
            pivot = -(b + np.copysign(np.sqrt(b * b - 4 * a * c), b)) / 2
            last = np.where(half == 0, 1.0, np.tan(half) / half)
            for root in (pivot / a, c / pivot):
                along = (offset + velocity * root / (1 - 1j * half * root)).real
                crossed |= _within(root / last) & _within(along)
        return crossed


def _within(share: np.ndarray) -> np.ndarray:
    # Rounding must not let a crossing slip between two arcs or two edges.
    return abs(share - 0.5) <= 0.5 + 1e-12


class Sweeps(NamedTuple):
    """Motions of a rigid body: its origin follows `arcs` while its yaw changes evenly by `turn`."""

    arcs: Arcs
    yaw: np.ndarray
    turn: np.ndarray

    @classmethod
    def of(cls, segments: np.ndarray) -> "Sweeps":
        """Read rows of (x, y, yaw, distance, turn). With a course after those, the origin goes straight."""
        x, y, yaw, distance, turn = segments.T[:5]
        course = segments[:, 5] if segments.shape[1] > 5 else np.full(len(segments), np.nan)
        steered = np.isnan(course)
        velocity = distance * np.exp(1j * np.where(steered, yaw, course))
        return cls(Arcs(x + 1j * y, velocity, turn * steered), yaw, turn)

    def take(self, index: Any) -> "Sweeps":
        return Sweeps(self.arcs.take(index), self.yaw[index], self.turn[index])

    def poses_at(self, share: np.ndarray | float) -> np.ndarray:
        points = self.arcs.at(share)
        return np.stack([points.real, points.imag, self.yaw + self.turn * share], axis=-1)

    def split(self, longest: float = np.inf, least: int = 1) -> "Sweeps":
        """Cut each into at least `least` pieces, none of which is over `longest` or turns over a radian."""
        needed = np.maximum(abs(self.arcs.velocity) / longest, abs(self.turn))
        counts = np.ceil(needed).clip(least).astype(int)
        owner = np.repeat(np.arange(len(counts)), counts)
        (arcs, yaw, turn), parts = self.take(owner), counts[owner]
        share = (np.arange(len(owner)) - (counts.cumsum() - counts)[owner]) / parts
        velocity = arcs.velocity * np.exp(1j * arcs.turn * share) / parts
        return Sweeps(Arcs(arcs.at(share), velocity, arcs.turn / parts), yaw + turn * share, turn / parts)
