"""The inflated grid that references and peers plan on, and queries drawn from it. Lengths are in cells."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import ndimage

from mptplan.bench.overlaps import cell_lookup, disc_overlaps
from mptplan.bench.theta_star import any_angle_length
from mptplan.maps.queries import Ends

REGION_LENGTH_MARGIN = 0.05
# Draws in a row that may fail before a map counts as having no detours.
PATIENCE = 1000


class InflatedGrid:
    """The cells in which a disc's centre may lie anywhere, so that any path through them is truly free."""

    def __init__(self, blocked: np.ndarray, radius: float) -> None:
        self.blocked, self.radius = blocked, radius
        self.free = ~blocked
        if radius > 0:
            # The gap between two squares is the distance from one's centre to the other's nearest neighbour.
            grown = ndimage.binary_dilation(blocked, np.ones((3, 3), bool), border_value=True)
            self.free = ndimage.distance_transform_edt(~grown) >= radius * (1 - 1e-12)

    def line_is_blocked(self, start: Sequence[float], goal: Sequence[float]) -> bool:
        """Judge by the true shapes, as the planner does, or it could answer with that line."""
        (x, y), (goal_x, goal_y) = start[:2], goal[:2]
        line = np.array([[x, y, math.atan2(goal_y - y, goal_x - x), math.hypot(goal_x - x, goal_y - y), 0]])
        return len(disc_overlaps(cell_lookup(self.blocked), line, self.radius, 1e-6)) > 0

    def random_queries(self, rng: np.random.Generator, *, headings: bool) -> Iterator[Ends]:
        """Yield uniform pairs of connected cell centres whose straight line is blocked."""
        components, _ = ndimage.label(self.free)
        cells = np.flatnonzero(self.free)
        failures = 0
        while len(cells) and failures < PATIENCE:
            rows, cols = np.unravel_index(rng.choice(cells, 2), self.free.shape)
            poses = np.column_stack([cols + 0.5, rows + 0.5, rng.uniform(-math.pi, math.pi, 2)])
            start, goal = map(tuple, poses[:, : 3 if headings else 2].tolist())
            failures += 1
            if np.ptp(components[rows, cols]) == 0 and self.line_is_blocked(start, goal):
                failures = 0
                yield start, goal

    def inside_free_cell(self, pose: Sequence[float]) -> tuple[float, ...] | None:
        """Return a pose, moved off a cell's edge by a hair, or None if it touches no free cell."""
        rows, cols = self.free.shape
        for x in (pose[0] + 1e-6, pose[0] - 1e-6):
            for y in (pose[1] + 1e-6, pose[1] - 1e-6):
                if 0 < x < cols and 0 < y < rows and self.free[int(y), int(x)]:
                    return x, y, *pose[2:]
        return None

    def region_holds_path(self, region: np.ndarray, query: Ends, reference: float) -> bool:
        """Return whether a guide's region holds a path within 5% of the reference length."""
        return math.isfinite(
            any_angle_length(self.free & region, *query, (1 + REGION_LENGTH_MARGIN) * reference)
        )

    def region_share(self, region: np.ndarray) -> float:
        return np.count_nonzero(self.free & region) / np.count_nonzero(self.free)
