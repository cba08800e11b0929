import copy
import math

import numpy as np
import pytest

from mptplan import InputError, Map, Planner, Robot

CELLS = np.array([[True, False, False], [False, False, True]])


def test_a_map_shares_nothing_with_its_caller():
    cells = CELLS.copy()
    world = Map.from_array(cells, 0.5)
    cells[:] = False
    assert world.blocked.tolist() == CELLS.tolist()
    assert world.shape == (2, 3)


@pytest.mark.parametrize("duplicate", [lambda world: world, copy.deepcopy])
def test_a_map_cannot_be_changed(duplicate):
    world = duplicate(Map.from_occupancy([[0, 50, 100]], 0.5))
    assert not any(cells.flags.writeable for cells in (world.blocked, world.unknown, world.costs))
    with pytest.raises(AttributeError):
        world.resolution = 1


@pytest.mark.parametrize("cells", [CELLS.tolist(), CELLS * 1, CELLS * 1.0, np.asfortranarray(CELLS)])
def test_any_array_of_flags_gives_contiguous_booleans(cells):
    blocked = Map.from_array(cells, 1).blocked
    assert blocked.dtype == bool
    assert blocked.flags.c_contiguous
    assert blocked.tolist() == CELLS.tolist()


def test_unknown_cells_are_blocked():
    world = Map.from_array([[True, False, False]], 1, unknown=[[False, True, False]])
    assert world.blocked.tolist() == [[True, True, False]]
    assert world.unknown.tolist() == [[False, True, False]]


def test_occupancy_blocks_from_lethal_up_and_costs_below_it():
    values = np.arange(-1, 101)[None]
    world = Map.from_occupancy(values=values, resolution=1)
    assert values[world.blocked].tolist() == [-1, *range(65, 101)]
    assert not world.costs[world.blocked].any()
    # Nav2 publishes cost c as occupancy 1 + 97 (c - 1) // 251.
    assert (1 + 97 * (world.costs[0, 2:66].astype(int) - 1) // 251).tolist() == list(range(1, 65))
    assert Map.from_occupancy([[0, 90]], 1).costs is None


@pytest.mark.parametrize("lethal", [0, 101, 0.65, True, None])
def test_a_lethal_value_that_is_no_occupancy_is_refused(lethal):
    with pytest.raises(InputError, match="lethal is"):
        Map.from_occupancy([[0]], 1, lethal=lethal)


def test_a_path_goes_round_the_wall_of_a_probability_grid():
    values = np.zeros((100, 200), np.int8)
    values[:80, 99:102] = 90
    planner = Planner(Map.from_occupancy(values, 0.05), Robot(radius=0.2), objective="length")
    result = planner.plan((3, 1), (7, 1))
    assert result.length == pytest.approx(7.7, abs=0.1)


def test_costs_are_kept_only_when_graded():
    graded = Map.from_occupancy([[-1, 0, 1, 99, 100]], 1, lethal=100)
    assert graded.blocked.tolist() == [[True, False, False, False, True]]
    assert graded.unknown.tolist() == [[True, False, False, False, False]]
    assert graded.costs.tolist() == [[0, 0, 1, 253, 0]]
    assert Map.from_occupancy([[-1, 0, 100]], 1).costs is None


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"blocked": [[0, -1, 100]]}, "value -1.*from_occupancy"),
        ({"blocked": [[0, 255]]}, "value 255"),
        ({"blocked": [[0, math.nan]]}, "value nan"),
        ({"blocked": [True]}, "2-D"),
        ({"blocked": [["@"]]}, "2-D"),
        ({"blocked": [[0], [0, 1]]}, "unequal"),
        ({"blocked": np.zeros((0, 4), bool)}, "at least one cell"),
        ({"blocked": np.broadcast_to(False, (1, 16_385))}, "16,384"),
        ({"blocked": np.broadcast_to(False, (13_000, 13_000))}, "150,000,000"),
        ({"unknown": CELLS.T}, "shape"),
        ({"resolution": 0}, "resolution"),
        ({"resolution": math.nan}, "resolution"),
        ({"origin": (0, math.inf, 0)}, "origin"),
        ({"origin": (0, 0, 0, 1)}, "origin"),
        ({"origin": "here"}, "origin"),
    ],
)
def test_bad_arrays_are_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        Map.from_array(**{"blocked": CELLS, "resolution": 1} | change)


@pytest.mark.parametrize("values", [[[0, 254]], [[-2, 0]], [[0.0, 0.9]], [[False, True]]])
def test_values_that_are_not_occupancy_are_refused(values):
    with pytest.raises(InputError, match="whole numbers"):
        Map.from_occupancy(values, 1)


def test_frames_agree_with_complex_arithmetic():
    world = Map.from_array(CELLS, 0.25, origin=(3, -2, 0.7))
    grid = np.random.default_rng(0).uniform(-9, 9, (20, 3))
    points = 3 - 2j + np.exp(0.7j) * 0.25 * (grid[:, 0] + 1j * grid[:, 1])
    expected = np.column_stack([points.real, points.imag, grid[:, 2] + 0.7])
    assert np.allclose(world.to_world(grid), expected)
    assert np.allclose(world.to_world(grid[:, :2]), expected[:, :2])
    assert np.allclose([world.to_grid(pose) for pose in expected], grid)


def test_a_pose_without_a_yaw_has_nan_for_it():
    x, y, yaw = Map.from_array(CELLS, 0.5, origin=(1, 2)).to_grid((2, 4))
    assert (x, y) == (2, 4)
    assert math.isnan(yaw)
