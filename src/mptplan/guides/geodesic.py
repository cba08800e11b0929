"""The non-learned guide: a corridor along a coarse shortest route, with the route's direction as heading."""

import math

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import kernel
from mptplan.guides.proposal import Proposal
from mptplan.planners.search_mask import EVERYWHERE
from mptplan.planners.tally import Tally
from mptplan.planners.theta_star.hierarchy import choose_level, find_route, finish
from mptplan.scene.query import Query

# The corridor's half-width in anchors, and what a car adds to it and to its ends, in turning radii.
HALF_WIDTH, CAR_WIDTH, CAR_ENDS = 1.5, 0.7, 2.2


class GeodesicGuide:
    name = "geodesic"

    def propose(self, query: Query) -> Proposal:
        scene, start, goal = query.scene, query.start_entry, query.goal_entry
        search = find_route(scene.space, scene.roadmap, EVERYWHERE, start, goal, Tally())
        if not scene.roadmap.joins(start, goal) or (route := finish(search, query.is_over)) is None:
            return Proposal(np.zeros((0, 0), np.float32), scene.roadmap.levels[0].tile)
        points = route.points
        patch = scene.roadmap.levels[choose_level(scene.roadmap, start, goal)].tile
        turning = scene.space.motion.turning if scene.robot.turning_radius else 0.0
        width, ends = (HALF_WIDTH * patch + share * turning for share in (CAR_WIDTH, CAR_ENDS))
        # The probability fades to zero at twice the width.
        low = np.maximum(points.min(0) - 2 * ends, 0) // patch
        high = np.minimum(points.max(0) + 2 * ends, scene.world.shape[::-1]) // patch
        (col, row), (cols, rows) = low.astype(int).tolist(), (high - low + 1).astype(int).tolist()
        probability, headings = np.zeros((rows, cols), np.float32), np.zeros((rows, cols, 2), np.float32)
        _paint(points / patch - low, width / patch, ends / patch, probability, headings)
        steered = scene.robot.motion != "holonomic"
        return Proposal(probability, patch, row * patch, col * patch, headings if steered else None)


@kernel
def _paint(
    points: NDArray[np.float64],
    width: float,
    ends: float,
    probability: NDArray[np.float32],
    headings: NDArray[np.float32],
) -> None:
    """Paint each leg of the route, then a disc at either end. Lengths are in anchors."""
    rows, cols = probability.shape
    last = len(points) - 1
    for leg in range(last + 2):
        first, second, reach = (
            (leg, leg + 1, width) if leg < last else ((leg - last) * last, (leg - last) * last, ends)
        )
        ax, ay = points[first, 0], points[first, 1]
        dx, dy = points[second, 0] - ax, points[second, 1] - ay
        length = max(math.hypot(dx, dy), 1e-9)
        for row in range(
            max(int(ay + min(dy, 0.0) - 2 * reach), 0), min(int(ay + max(dy, 0.0) + 2 * reach) + 1, rows)
        ):
            for col in range(
                max(int(ax + min(dx, 0.0) - 2 * reach), 0), min(int(ax + max(dx, 0.0) + 2 * reach) + 1, cols)
            ):
                x, y = col + 0.5 - ax, row + 0.5 - ay
                along = min(max((x * dx + y * dy) / length**2, 0.0), 1.0)
                nearness = 1.0 - math.sqrt((x - along * dx) ** 2 + (y - along * dy) ** 2) / (2.0 * reach)
                if nearness > probability[row, col]:
                    probability[row, col] = nearness
                    # A disc has no direction, which leaves the heading open where a car manoeuvres.
                    headings[row, col, 0], headings[row, col, 1] = 0.9 * dx / length, 0.9 * dy / length
