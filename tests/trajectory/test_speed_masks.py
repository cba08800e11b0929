import math
import pickle

import numpy as np
import pytest
from scenes import map_with, shortest_planner, solve

from mptplan import Costs, InputError, Map, Robot, SpeedMask

DISC = Robot(radius=0.2)


def band(value, top=10):
    """A mask in a frame of its own, which is marked from x 4 to 6 and from y 0 to `top`."""
    return Map.from_occupancy(np.full((2 * top, 4), value), 0.5, (4, 0), lethal=100)


def planner_with(mask):
    return shortest_planner(map_with(), DISC, costs=Costs(speed_mask=mask))


@pytest.mark.parametrize(
    ("mask", "slowness"),
    [
        (SpeedMask(band(50)), 2),
        (SpeedMask(band(75)), 4),
        (SpeedMask(band(99)), 100),
        (SpeedMask(band(20), base=0, multiplier=1), 5),
        (SpeedMask(band(100), base=0, multiplier=0.005, unit="m/s", full_speed=1.5), 3),
        (SpeedMask(band(100), base=0, multiplier=0.02, unit="m/s", full_speed=1.5), 1),
        (SpeedMask(band(-1)), 1),
    ],
)
def test_a_metre_costs_the_time_that_it_takes(mask, slowness):
    result = solve(planner_with(pickle.loads(pickle.dumps(mask))), (1, 5), (9, 5))
    assert result.cost == pytest.approx(6 + 2 * slowness, rel=0.015)


def test_the_route_goes_round_a_slow_zone_that_stays_where_it_is():
    planner = planner_with(SpeedMask(band(90, top=6)))
    for world in (map_with(), Map.from_array(np.zeros((100, 100), bool), 0.1, (0.3, 2))):
        planner.update(world)
        result = solve(planner, (1, 5), (9, 5))
        assert result.cost == pytest.approx(result.length)
        assert 0.995 < result.length / (2 + 2 * math.hypot(3, 1)) < 1.05


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: SpeedMask("mask.yaml"), "give a Map"),
        (lambda: SpeedMask(band(50), base=math.nan), "base is nan"),
        (lambda: SpeedMask(band(50), unit="mph"), "percent, m/s"),
        (lambda: SpeedMask(band(50), unit="m/s"), "full_speed is None"),
        (lambda: SpeedMask(band(50), full_speed=1), "for limits in m/s"),
        (lambda: SpeedMask(band(100)), "none of the speed mask's marked cells"),
        (lambda: Costs(speed_mask=band(50)), "give a SpeedMask"),
    ],
)
def test_bad_masks_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()
