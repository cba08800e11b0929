import math

import numpy as np
import pytest
from scipy import ndimage

from mptplan.guides import features
from mptplan.guides.features import LINKS, MOST_VIEW_PIXELS, NEIGHBOURS, OTHERS, OWN
from mptplan.maps import Map
from mptplan.robot import Robot
from mptplan.scene.preparation import prepare
from mptplan.worlds import WORLDS


def view_from(blocked, point):
    scene = prepare(Map.from_array(blocked, 1.0), Robot(radius=0))
    piece = scene.entries(point, point)[0][0]
    return scene, features.view_component(scene.roadmap, scene.roadmap.components[0][piece])


def pixel_at(scene, view, point):
    return features.pixel_of(scene.roadmap, view, scene.entries(point, point)[0][0], (*point, 0.0))


def hops(view, start, goal):
    cols = view.tiles.shape[2]
    seen, frontier = {start}, {start}
    for count in range(view.tiles[LINKS].size):
        if goal in frontier:
            return count
        frontier = {
            pixel + y * cols + x
            for pixel in frontier
            for bit, (x, y) in enumerate(NEIGHBOURS)
            if view.tiles[LINKS].flat[pixel] >> bit & 1
        } - seen
        seen |= frontier
    return math.inf


@pytest.mark.parametrize("side", [400, 2000])
@pytest.mark.parametrize("wall", [192, 195, 205])
def test_a_wall_one_cell_thick_holds_and_its_one_cell_door_stays_open(side, wall):
    blocked = np.zeros((side, side + 100), bool)
    blocked[:, wall] = True
    blocked[side - 21, wall] = False
    scene, view = view_from(blocked, (5.5, 5.5))
    west, east = (pixel_at(scene, view, (x, 10.5)) for x in (wall - 0.5, wall + 1.5))
    assert hops(view, west, east) == pytest.approx(2 * (side - 31) / view.tile, abs=5)


@pytest.mark.parametrize("kind", ["rooms", "caves", "streets"])
@pytest.mark.parametrize("shape", [(300, 500), (1500, 1100)])
def test_the_view_covers_its_component_and_links_run_both_ways(kind, shape):
    blocked = WORLDS[kind](np.random.default_rng(3), shape)
    labels, _ = ndimage.label(~blocked)
    component = labels == np.bincount(labels[~blocked]).argmax()
    row, col = np.argwhere(component)[0]
    _, view = view_from(blocked, (col + 0.5, row + 0.5))
    _, rows, cols = view.tiles.shape
    cells = np.argwhere(component) - (view.row, view.col)
    areas = np.zeros((rows, cols))
    np.add.at(areas, tuple((cells // view.tile).T), 1)
    assert np.array_equal(view.tiles[OWN] > 0, areas > 0)
    shares = (view.tiles[OWN] + view.tiles[OTHERS].astype(float)) / 255
    np.testing.assert_allclose(shares, areas / view.tile**2, atol=0.03)
    for bit, (x, y) in enumerate(NEIGHBOURS):
        there, back = view.tiles[LINKS] >> bit & 1, view.tiles[LINKS] >> (bit + 4) % 8 & 1
        assert np.array_equal(np.roll(there, (y, x), (0, 1)), back)


@pytest.mark.parametrize("shape", [(1, 1), (9, 5000), (3000, 2500)])
def test_the_image_stays_small_whatever_the_map(shape):
    _, view = view_from(np.zeros(shape, bool), (0.5, 0.5))
    assert view.tiles[0].size <= 1.25 * MOST_VIEW_PIXELS
    assert view.tiles.shape[1] % features.IMAGE_MULTIPLE == view.tiles.shape[2] % features.IMAGE_MULTIPLE == 0


def test_blocked_margins_cost_nothing():
    blocked = np.ones((2000, 2000), bool)
    blocked[800:928, 1200:1456] = False
    _, view = view_from(blocked, (1300.5, 900.5))
    assert (view.tile, view.row, view.col, view.tiles.shape) == (8, 800, 1200, (3, 16, 32))


def test_the_query_is_in_pixels_and_shows_only_the_headings_that_bind():
    _, view = view_from(np.zeros((64, 64), bool), (1.0, 1.0))
    start, goal = (8.0, 16.0, math.pi / 2), (40.0, 4.0, math.nan)
    car = Robot(radius=0.1, motion="dubins", turning_radius=1.2)
    expected = [1, 5, 2, 0.5, 0, 0, 1, 0, 3, 1, 0, 0]
    assert features.describe_query(view, car, 0.05, start, goal) == pytest.approx(expected, abs=1e-6)
    assert not features.describe_query(view, Robot(radius=0.1), 0.05, start, goal)[4:].any()
