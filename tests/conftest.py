import itertools

import numpy as np
import pytest
from scenes import ALGORITHMS, make_robot

from mptplan import Map, Planner


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session):
    """Fill the kernel cache before the parallel workers start, or each would compile the same code."""
    if session.config.getoption("numprocesses", None) and not hasattr(session.config, "workerinput"):
        world = Map.from_array(np.zeros((8, 8), bool), 1.0)
        for motion, algorithm in itertools.product(("holonomic", "dubins"), ALGORITHMS):
            Planner(world, make_robot(motion, radius=1.0), "geodesic", algorithm)
