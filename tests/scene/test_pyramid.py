import numpy as np
import pytest
import shapely
from scenes import clutter, obstacles_of
from scipy import ndimage

from mptplan import Map, Planner, Robot
from mptplan.scene.tiles import piece_at


def roadmap_of(blocked, radius):
    """The roadmap, and each cell's piece or -1."""
    roadmap = Planner(Map.from_array(blocked, 1.0), Robot(radius=radius)).scene.roadmap
    pieces = [piece_at(roadmap.pieces, col, row) for row, col in np.ndindex(blocked.shape)]
    return roadmap, np.reshape(pieces, blocked.shape)


def refines(fine, coarse):
    """Whether cells with the same fine label always have the same coarse one."""
    return len({*zip(fine, coarse, strict=True)}) == len({*fine})


@pytest.mark.parametrize("shape", [(1, 50), (8, 8), (64, 64), (65, 129), (90, 23)])
@pytest.mark.parametrize("density", [0, 0.3, 0.42, 0.7])
def test_a_point_s_components_are_scipy_s(shape, density):
    blocked = np.random.default_rng(0).random(shape) < density
    roadmap, pieces = roadmap_of(blocked, 0)
    np.testing.assert_array_equal(pieces < 0, blocked)
    ours, theirs = roadmap.components[0][pieces[~blocked]], ndimage.label(~blocked)[0][~blocked]
    assert refines(ours, theirs)
    assert refines(theirs, ours)


@pytest.mark.parametrize("radius", [0.6, 1.3, 2.2, 3.1])
def test_a_disc_s_components_lie_between_four_and_eight_connectivity(radius):
    blocked = clutter(np.random.default_rng(1), (70, 110), round(300 / radius**2))
    roadmap, pieces = roadmap_of(blocked, radius)
    rows, cols = np.indices(blocked.shape)
    free = shapely.distance(obstacles_of(blocked, 1.0), shapely.points(cols + 0.5, rows + 0.5)) >= radius
    np.testing.assert_array_equal(pieces >= 0, free)
    ours = roadmap.components[0][pieces[free]]
    assert refines(ndimage.label(free)[0][free], ours)
    assert refines(ours, ndimage.label(free, np.ones((3, 3)))[0][free])


def test_every_level_s_nodes_are_the_connected_parts_of_its_tiles():
    blocked = np.random.default_rng(2).random((70, 110)) < 0.35
    roadmap, pieces = roadmap_of(blocked, 0)
    for depth, level in enumerate(roadmap.levels):
        nodes = np.array(
            [[roadmap.ancestor(piece, depth) if piece >= 0 else -1 for piece in row] for row in pieces]
        )
        corners = [(row, col) for row in range(0, 70, level.tile) for col in range(0, 110, level.tile)]
        tiles = [blocked[row : row + level.tile, col : col + level.tile] for row, col in corners]
        assert len(level.areas) == sum(ndimage.label(~tile)[1] for tile in tiles)
        np.testing.assert_array_equal(level.areas, np.bincount(nodes[~blocked]))
        cols, rows = level.points.astype(int).T
        np.testing.assert_array_equal(nodes[rows, cols], np.arange(len(level.areas)))

        sides = [(nodes[:-1], nodes[1:]), (nodes[:, :-1], nodes[:, 1:])]
        touching = {
            (a, b)
            for low, high in sides
            for a, b in zip(low.flat, high.flat, strict=True)
            if a != b and min(a, b) >= 0
        }
        links = {
            (node, other) for node, span in enumerate(level.spans) for other in level.links[slice(*span)]
        }
        assert links == touching | {(b, a) for a, b in touching}
