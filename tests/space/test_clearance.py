import numpy as np
import pytest
import shapely
from scenes import clutter, obstacles_of

from mptplan.space.collision.clearance import UNITS_PER_CELL, measure_clearance, possible_cells

SHAPES = [(1, 1), (1, 40), (37, 2), (41, 67)]


def distances(blocked, across, up):
    """From one point in each cell to the nearest blocked square or the map's edge."""
    rows, cols = np.indices(blocked.shape)
    return shapely.distance(obstacles_of(blocked, 1.0), shapely.points(cols + across, rows + up))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("boxes", [0, 3, 60])
@pytest.mark.parametrize("cap", [3, 30])
def test_clearance_is_the_distance_rounded_down_and_capped(shape, boxes, cap):
    blocked = clutter(np.random.default_rng(boxes), shape, boxes)
    exact = distances(blocked, 0.5, 0.5)
    clearance, fits = measure_clearance(blocked, cap, 1.7)
    shortfall = np.minimum(exact, cap - 0.5) - clearance / UNITS_PER_CELL
    assert shortfall.min() >= -1e-12
    assert shortfall.max() < 1 / UNITS_PER_CELL
    np.testing.assert_array_equal(fits, exact >= 1.7)


@pytest.mark.parametrize("radius", [1e-6, 0.4, 1.0, 2.3, 5.0])
def test_possible_cells_hold_every_free_position(radius):
    rng = np.random.default_rng(0)
    blocked = clutter(rng, (41, 67), 15)
    possible = possible_cells(blocked, radius)
    for offset in [(1e-9, 1e-9), (1 - 1e-9, 1e-9), (0.5, 1 - 1e-9), *rng.random((4, 2))]:
        assert possible[distances(blocked, *offset) >= radius].all()
    assert not possible[distances(blocked, 0.5, 0.5) < radius - 0.71].any()
