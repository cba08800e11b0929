import itertools
import math

import numpy as np
import pytest
import shapely
from scipy import ndimage
from scipy.sparse.csgraph import dijkstra

from mptplan.bench.inflated import InflatedGrid
from mptplan.bench.theta_star import any_angle_length


def squares(cells):
    rows, cols = np.nonzero(cells)
    return shapely.box(cols, rows, cols + 1, rows + 1)


def shortest_length(free, start, goal):
    """Search the visibility graph. The free space is shrunk by a hair, which closes diagonal gaps."""
    space = shapely.union_all(squares(free))
    points = np.vstack([start, goal, shapely.get_coordinates(space.buffer(-2e-7, join_style="mitre"))])
    lines = shapely.linestrings(np.stack(np.broadcast_arrays(points[:, None], points), axis=2))
    space = space.buffer(-1e-7, join_style="mitre")
    shapely.prepare(space)
    return dijkstra(shapely.length(lines) * shapely.covers(space, lines), indices=0)[1]


def test_theta_star_is_never_shorter_than_the_optimum_and_barely_longer():
    rng = np.random.default_rng(0)
    ratios = []
    for _ in range(60):
        free = rng.random((12, 17)) > rng.uniform(0.1, 0.4)
        start, goal = rng.choice(np.argwhere(free)[:, ::-1] + 0.5, 2, replace=False)
        optimum, length = shortest_length(free, start, goal), any_angle_length(free, start, goal)
        assert math.isinf(length) == math.isinf(optimum)
        if math.isfinite(optimum):
            ratios.append(length / optimum)
            assert any_angle_length(free, start, goal, limit=length + 1e-9) == length
            assert any_angle_length(free, start, goal, limit=length - 1e-3) == math.inf
    assert min(ratios) > 1 - 1e-5
    assert np.mean(ratios) < 1.002


def test_theta_star_runs_along_walls_between_corners():
    free = np.ones((4, 6), bool)
    free[:3, 2:4] = False
    assert any_angle_length(free, (2, 0), (4, 0)) == 8
    assert any_angle_length(free, (0, 0), (0, 0)) == 0


@pytest.mark.parametrize("radius", [0.0, 0.3, 2.0, 0.15 / 0.05, 3.7])
def test_a_cell_is_free_when_all_of_it_is_clear_of_the_walls(radius):
    blocked = np.random.default_rng(1).random((30, 45)) < 0.006
    walls = shapely.union_all([*squares(blocked), shapely.box(0, 0, 45, 30).boundary])
    gaps = shapely.distance(squares(np.ones_like(blocked)), walls).reshape(blocked.shape)
    assert (InflatedGrid(blocked, radius).free == (gaps >= radius - 1e-9) & ~blocked).all()


def test_queries_are_connected_and_have_their_straight_line_blocked():
    blocked = ndimage.binary_dilation(np.random.default_rng(2).random((60, 80)) < 0.002, iterations=2)
    blocked[:, 50] = True
    grid, walls = InflatedGrid(blocked, 1.5), shapely.union_all(squares(blocked))
    for query in itertools.islice(grid.random_queries(np.random.default_rng(3), headings=False), 30):
        assert shapely.LineString(query).distance(walls) < 1.5
        assert math.isfinite(any_angle_length(grid.free, *query))


def test_a_region_must_hold_a_short_path():
    grid, query = InflatedGrid(np.zeros((20, 40), bool), 0.0), ((0.5, 0.5), (39.5, 0.5))
    for wall, holds in [(5, True), (9, False), (20, False)]:
        region = np.ones((20, 40), bool)
        region[:wall, 20] = False
        assert grid.region_holds_path(region, query, 39.0) == holds
        assert grid.region_share(region) == pytest.approx(1 - wall / 800)
