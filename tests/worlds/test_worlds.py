import math

import numpy as np
import pytest
from scipy import ndimage

from mptplan import InputError
from mptplan.worlds import WORLDS, paper_forest, paper_maze
from mptplan.worlds.canvas import BLOCKED, FREE_PIXEL, Canvas
from mptplan.worlds.layout import Box

GENERATORS = WORLDS | {"paper forest": paper_forest, "paper maze": paper_maze}


@pytest.mark.parametrize("name", GENERATORS)
def test_the_seed_alone_decides_the_world(name):
    first, again, other = (GENERATORS[name](np.random.default_rng(seed), (200, 300)) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("name", WORLDS)
@pytest.mark.parametrize("shape", [(32, 32), (128, 128), (131, 1500), (701, 129)])
def test_any_shape_gives_a_plain_bool_array_with_free_space(name, shape):
    for seed in range(25):
        blocked = WORLDS[name](np.random.default_rng(seed), shape)
        assert (blocked.shape, blocked.dtype) == (shape, bool)
        assert blocked.flags.c_contiguous
        assert blocked.flags.writeable
        assert blocked.view(np.uint8).max() <= 1
        assert not blocked.all()


@pytest.mark.parametrize("name", WORLDS)
def test_most_free_space_is_connected_for_a_small_disc(name):
    shares = []
    for seed in range(20):
        blocked = WORLDS[name](np.random.default_rng(seed), (256, 320))
        fits = ndimage.distance_transform_edt(np.pad(~blocked, 1)) > 3.5
        sizes = np.bincount(ndimage.label(fits)[0].ravel())[1:]
        shares.append(sizes.max() / sizes.sum() if sizes.size else 0)
    assert np.mean(shares) > 0.8


@pytest.mark.parametrize("name", GENERATORS)
@pytest.mark.parametrize("shape", [(0, 480), (480, 20_000)])
def test_impossible_shapes_are_refused(name, shape):
    with pytest.raises(InputError):
        GENERATORS[name](np.random.default_rng(0), shape)


@pytest.mark.parametrize(("angle", "bend"), [(0, 0), (0.03, 0), (0.4, 0), (math.pi / 4, 0), (0.3, 0.001j)])
def test_the_thinnest_wall_parts_two_rooms(angle, bend):
    for x in np.linspace(-3, 3, 25):
        canvas = Canvas((200, 200), BLOCKED, angle, bend)
        canvas.box(Box(-50, -50, x - canvas.thinnest_wall / 2, 50), FREE_PIXEL)
        canvas.box(Box(x + canvas.thinnest_wall / 2, -50, 50, 50), FREE_PIXEL)
        assert ndimage.label(~canvas.cells())[1] == 2


@pytest.mark.parametrize(("dense", "circles", "squares"), [(False, 70, 30), (True, 100, 100)])
def test_the_papers_forest_covers_what_its_obstacles_should(dense, circles, squares):
    rng = np.random.default_rng(0)
    cover = np.mean([paper_forest(rng, (960, 720), dense)[25:-25, 25:-25].mean() for _ in range(30)])
    obstacle_area = circles * math.pi * 0.75**2 + squares * 1.5**2
    assert cover == pytest.approx(1 - math.exp(-obstacle_area / 24**2), abs=0.006)


def test_the_papers_maze_is_a_tree_of_eight_by_eight_rooms():
    blocked = paper_maze(np.random.default_rng(0))
    # Alternate samples fall on the middles of walls and of rooms.
    samples = ((0.5 + np.arange(17) * (1 + 1.875) / 2) / 0.05).astype(int)
    free = ~blocked[np.ix_(samples, samples)]
    assert free[1::2, 1::2].all()
    assert free.sum() == 64 + 63
    assert ndimage.label(~blocked)[1] == 1
    assert (~blocked).sum() * 0.05**2 == pytest.approx(64 * 1.875**2 + 63 * 1.875, rel=0.005)
