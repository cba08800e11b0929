import itertools
import math

import numpy as np
import pytest
import shapely

from mptplan import InputError, Map, load_map
from mptplan.maps import load_tpcap

SQUARE = [[1, 1], [2, 1], [2, 2], [1, 2]]


def star(rng):
    angles = np.linspace(0, math.tau, rng.integers(3, 12), endpoint=False) + rng.uniform(0, 1)
    points = rng.uniform(0.05, 1.5, len(angles)) * np.exp(1j * angles)
    return np.column_stack([points.real, points.imag]) + rng.uniform(0, 4, 2)


@pytest.mark.parametrize("offset", [0.0, 2.0**32])
def test_the_blocked_cells_are_those_that_shapely_finds_overlapped(offset):
    rng = np.random.default_rng(0)
    rows, cols = np.indices((30, 40))
    for _ in range(10):
        outlines = [star(rng) for _ in range(3)]
        bounds = np.add((0, 0, 4, 3), offset)
        world = Map.from_polygons([outline + offset for outline in outlines], 0.1, bounds)
        obstacles = shapely.union_all([shapely.Polygon(outline) for outline in outlines])
        surely, possibly = (
            shapely.intersects(
                obstacles,
                shapely.box(*np.array([cols + gap, rows + gap, cols + 1 - gap, rows + 1 - gap]) / 10),
            )
            for gap in (2e-4, 0)
        )
        assert world.origin == (offset, offset, 0)
        assert (surely <= world.blocked).all() and (world.blocked <= possibly).all()


def test_default_bounds_leave_room_and_round_coordinates_fall_on_cell_edges():
    world = Map.from_polygons([SQUARE], 0.05)
    assert world.shape == (30, 30) and world.origin == pytest.approx((0.75, 0.75, 0))
    assert world.blocked.sum() == world.blocked[5:25, 5:25].sum() == 400


def test_the_map_stays_inside_its_bounds_and_may_be_empty():
    world = Map.from_polygons([], 0.3, (-1, 0, 0, 0.9))
    assert world.shape == (3, 3) and not world.blocked.any()


@pytest.mark.parametrize("width", [0.0, 1e-7])
def test_a_wall_without_thickness_on_a_grid_line_still_blocks(width):
    wall = [[1, 0], [1, 2], [1 + width, 2], [1 + width, 0]]
    assert Map.from_polygons([wall], 0.1, (0, 0, 2, 2)).blocked[:, 10].all()


@pytest.mark.parametrize(
    ("polygons", "resolution", "bounds", "words"),
    [
        (SQUARE, 0.1, None, "polygon 1 is .* a list of polygons"),
        ([SQUARE, SQUARE[:2]], 0.1, None, "polygon 2 is"),
        ([[[0, 0], [1], [1, 1]]], 0.1, None, "polygon 1 is"),
        ([[[0, 0], [1, math.nan], [1, 1]]], 0.1, None, "finite"),
        ("walls.dxf", 0.1, None, "polygons is"),
        (None, 0.1, None, "polygons is"),
        ([], 0.1, None, "give bounds"),
        ([SQUARE], 0, None, "resolution"),
        ([SQUARE], 1e-5, None, "crop or coarsen"),
        ([SQUARE], 0.1, (0, 5, 0, 5), "min_x, min_y, max_x, max_y"),
        ([SQUARE], 0.1, (0, 0, 0.01, 5), "at least one cell"),
        ([SQUARE], 0.1, (0, 0, 1e300, 5), "too large"),
        ([np.multiply(SQUARE, 1e15)], 0.1, None, "too large"),
        (itertools.repeat(np.zeros((100_000, 2))), 0.1, None, "simplify"),
    ],
)
def test_bad_polygons_are_refused(polygons, resolution, bounds, words):
    with pytest.raises(InputError, match=words):
        Map.from_polygons(polygons, resolution, bounds)


@pytest.mark.parametrize("offset", [0, 4_484_378_800])
def test_a_tpcap_case_gives_its_map_car_and_ends(tmp_path, offset):
    corners = np.add([*SQUARE, [5, 5], [7, 5], [5, 7]], (offset, 0))
    numbers = [offset, -3, 0.5, offset + 6, 1, -4, 2, 4, 3, *corners.ravel()]
    path = tmp_path / "Case1.csv"
    path.write_bytes(",".join(map(str, numbers)).encode() + b",,\r\n")
    world, car, start, goal = load_tpcap(path, 0.5)
    assert (start, goal) == ((offset, -3, 0.5), (offset + 6, 1, -4))
    assert world.origin == (offset - 12, -15, 0) and world.shape == (56, 60)
    # The square covers 2 x 2 cells, and the triangle 4 + 3 + 2 + 1.
    assert world.blocked.sum() == 14 and world.blocked[32:34, 26:28].all() and world.blocked[40, 34:38].all()
    assert shapely.Polygon(car.footprint).bounds == pytest.approx((-0.929, -0.971, 3.76, 0.971))
    assert (car.motion, car.turning_radius) == ("reeds-shepp", pytest.approx(3.006, abs=1e-3))
    assert (load_map(path, 0.5).blocked == world.blocked).all()
    assert load_map(path).resolution == 0.05


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "not a TPCAP case"),
        ("start_x,start_y,goal_x,goal_y\n1,2,3,4\n5,6,7,8", "not a TPCAP case"),
        ("0,0,0,1,1,nan,0", "value 6"),
        ("0,0,0,1,1,0,1e18,4", "obstacles"),
        ("0,0,0,1,1,0,1,2,0,0,1,1", "three or more"),
        ("0,0,0,1,1,0,1,3,0,0,1,1,2", "3 corners but holds 5"),
        ("0,0,0,1e6,1,0,0", "crop or coarsen"),
    ],
)
def test_a_bad_tpcap_case_is_refused(tmp_path, text, words):
    (tmp_path / "case.csv").write_text(text)
    with pytest.raises(InputError, match=words):
        load_tpcap(tmp_path / "case.csv")
