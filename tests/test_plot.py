import math

import numpy as np
import pytest
from PIL import Image, ImageColor

from mptplan import Costs, InputError, Map, Planner, Robot
from mptplan.plot import elements, save_plot

DISC = Robot(radius=0.1)


def walled(origin=(0, 0, 0)):
    blocked = np.zeros((40, 80), bool)
    blocked[:30, 38:42] = True
    return Map.from_array(blocked, 0.1, origin)


def centre_of(file, name):
    """The median (x, y) of the pixels of one colour, with y upwards; titles and keys are too few to count."""
    pixels = np.asarray(Image.open(file).convert("RGB"))[::-1]
    rows, cols = np.nonzero((pixels == ImageColor.getrgb(elements.COLOURS[name])).all(axis=2))
    return np.median(cols), np.median(rows)


@pytest.mark.parametrize("yaw", [0, math.pi / 2, 2.5])
def test_the_map_and_the_ends_share_the_world_frame(tmp_path, yaw):
    world = walled((5, -7, yaw))
    start, goal, wall = world.to_world([(10, 10), (70, 10), (40, 15)])
    result = Planner(world, DISC).plan(start, goal)
    save_plot(tmp_path / "plot.png", world, DISC, result)
    drawn = {name: complex(*centre_of(tmp_path / "plot.png", name)) for name in ("start", "goal", "wall")}
    scale = (drawn["goal"] - drawn["start"]) / complex(*(goal - start))
    assert abs(np.angle(scale)) < 0.03
    assert abs((drawn["wall"] - drawn["start"]) / scale - complex(*(wall - start))) < 0.3


@pytest.mark.parametrize("suffix", ["png", "JPG", "svg", "pdf"])
def test_paths_and_failures_of_a_car_are_drawn(tmp_path, suffix):
    car = Robot(footprint=[(0.4, 0), (-0.2, 0.2), (-0.2, -0.2)], motion="reeds-shepp", turning_radius=0.5)
    planner = Planner(walled(), car, "geodesic", keep_tree=True)
    results = [planner.plan((1, 1, 0), goal) for goal in [(7, 1, 0), (4, 1), (1, 1, 0)]]
    save_plot(tmp_path / f"plot.{suffix}", planner.world, car, results, titles=["$\\oops{$", "b", "c"])
    assert [file.name for file in tmp_path.iterdir()] == [f"plot.{suffix}"]


@pytest.mark.parametrize("goal", [(7, 1), (5.5, 2.5)], ids=["solved", "blocked"])
def test_zones_and_graded_costs_are_drawn_where_they_lie(tmp_path, goal):
    graded = Map.from_costmap(np.full((5, 5), 252), 0.2, (1.5, 2.5))
    costs = Costs(keep_out=[graded, [(5, 2), (6, 2), (6, 3), (5, 3)]])
    result = Planner(walled(), DISC, costs=costs).plan((1, 1), goal)
    save_plot(tmp_path / "plot.png", walled(), DISC, result, ends=[(1, 1), goal])
    start, end, zone, cost = (
        complex(*centre_of(tmp_path / "plot.png", name))
        for name in ("start", "goal", "keep-out", "graded cost")
    )
    scale = (end - start) / (complex(*goal) - (1 + 1j))
    assert abs((zone - start) / scale - (4.5 + 1.5j)) < 0.3
    assert abs((cost - start) / scale - (1 + 2j)) < 0.3


def test_a_map_that_is_all_unknown_is_drawn(tmp_path):
    world = Map.from_array(np.ones((1, 50), bool), 1.0, unknown=np.ones((1, 50), bool))
    result = Planner(world, DISC, allow_unknown=True).plan((0.5, 0.5), (40, 0.5))
    save_plot(tmp_path / "plot.png", world, DISC, result, ends=[(0.5, 0.5), (1e300, 0)])


def test_the_window_holds_the_known_cells_and_a_thin_wall_survives_shrinking():
    unknown, blocked = np.ones((900, 1200), bool), np.zeros((900, 1200), bool)
    unknown[100:500, 300:1100] = False
    blocked[100:500, 701] = True
    world = Map.from_array(blocked, 0.05, unknown=unknown)
    window = elements.known_window(world).fitting(200)
    assert (window.extent, window.size) == ((300, 1100, 100, 500), (200, 100))
    assert elements.map_image(world, window)[:, 100].max() < 180


def test_nothing_to_draw_is_refused(tmp_path):
    with pytest.raises(InputError, match="0 results"):
        save_plot(tmp_path / "plot.png", walled(), DISC, [])


def test_an_omnidirectional_robot_is_drawn_at_its_own_heading(tmp_path):
    base = Robot(footprint=[(0.4, 0.2), (-0.4, 0.2), (-0.4, -0.2), (0.4, -0.2)])
    result = Planner(walled(), base).plan((1, 1, 0.5), (1, 3.2))
    poses = elements.spaced_poses(base, result)
    assert len(poses) and poses[:, 2] == pytest.approx(0.5)
    save_plot(tmp_path / "plot.png", walled(), base, result)
    assert centre_of(tmp_path / "plot.png", "goal")[1] > centre_of(tmp_path / "plot.png", "start")[1]
