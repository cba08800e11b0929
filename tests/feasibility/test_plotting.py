import math

import numpy as np
import pytest
from PIL import Image, ImageColor

from mptplan import Map, Planner, Robot
from mptplan.plot import save_plot
from mptplan.plot.elements import COLOURS


def pixels_of(image, name, opacity=1.0):
    """Return the pixels above the legend that have a colour, as x + iy with y upwards."""
    colour = opacity * np.array(ImageColor.getrgb(COLOURS[name])) + (1 - opacity) * 255
    rows, cols = np.nonzero(abs(image[:-60] - colour).max(axis=2) < 6)
    return cols - 1j * rows


@pytest.mark.parametrize(("side", "has_close_up"), [(80, False), (400, True)])
def test_a_plot_shows_the_reachable_area_and_the_place_that_stops_the_robot(tmp_path, side, has_close_up):
    # A closet 2 m square, with a door that a triangle's inscribed circle passes but the triangle does not.
    blocked = np.zeros((side, side), bool)
    blocked[:41, 40] = blocked[40, :41] = True
    blocked[13:27, 40] = False
    world = Map.from_array(blocked, 0.05, origin=(5, -7, math.pi / 2))
    robot = Robot(footprint=[(0.6, 0), (-0.3, 0.52), (-0.3, -0.52)], motion="differential")
    start, goal = world.to_world([(20, 20, 0), (62, 62, 0)]).tolist()
    result = Planner(world, robot).plan(start, goal, 60)
    save_plot(tmp_path / "plot.png", world, robot, result, ends=[start, goal])
    image = np.asarray(Image.open(tmp_path / "plot.png").convert("RGB"))
    area, stopped = pixels_of(image, "reachable", 0.55), pixels_of(image, "stopped")
    assert (np.ptp(stopped.real) > 300) == has_close_up
    assert len(area) > 500
    if not has_close_up:
        at_start, at_goal = (pixels_of(image, name).mean() for name in ("start", "goal"))
        scale = (at_goal - at_start) / (complex(*goal[:2]) - complex(*start[:2]))
        assert abs((stopped.mean() - at_start) / scale + complex(*start[:2]) - (4 - 5j)) < 0.6
        assert abs((np.median(area.real) + 1j * np.median(area.imag) - at_start) / scale) < 0.4
