import numpy as np
import pytest
from ros import fakes

from mptplan.ros.costmap import Costmap
from mptplan.ros.costmap_assembler import CostmapAssembler

SIDE = 8
CYCLES = 40


def simulate(rng):
    """Return what a node that subscribes late receives from Nav2, and the cells published at each stamp.

    Each cycle erases a window, repaints it with values above 0, and publishes it. The service copies each
    row at a moment of its own, without the lock.
    """
    cells = np.ones((SIDE, SIDE), np.uint8)
    states, published, messages = [(0, cells)], {0: cells}, []
    subscribed, arrival = rng.uniform(6, 10), 0.0
    messages.append((subscribed, "add_full", Costmap.from_costmap(fakes.costmap(cells, 0))))
    for stamp in range(1, CYCLES):
        x, y = rng.integers(SIDE, size=2).tolist()
        window = np.s_[y : y + rng.integers(1, SIDE), x : x + rng.integers(1, SIDE)]
        erased, cells = cells.copy(), cells.copy()
        erased[window], cells[window] = 0, stamp
        states += [(stamp - rng.uniform(0.5, 1), erased), (stamp - 0.1, cells)]
        published[stamp] = cells
        if stamp > subscribed:
            arrival = max(arrival + 0.01, stamp + rng.uniform(0, 1.5))
            messages.append((arrival, "add_update", fakes.update(x, y, cells[window], stamp)))
    for stamp in rng.uniform(1, CYCLES - 4, 30):
        moments = stamp + np.sort(rng.uniform(0, 0.8, SIDE))
        rows = [[seen for time, seen in states if time <= at][-1][row] for row, at in enumerate(moments)]
        response = Costmap.from_costmap(fakes.costmap(np.array(rows), stamp))
        messages.append((moments[-1] + rng.uniform(0, 2), "add_response", response))
    return sorted(messages, key=lambda message: message[0]), published


@pytest.mark.parametrize("seed", range(20))
def test_the_costmap_is_always_one_that_nav2_published(seed):
    messages, published = simulate(np.random.default_rng(seed))
    assembler = CostmapAssembler(max_age=5)
    for arrival, method, message in messages:
        getattr(assembler, method)(message, arrival)
        if held := assembler.costmap:
            assert np.array_equal(held.cells, published[held.stamp])
    assert assembler.costmap.stamp == CYCLES - 1
