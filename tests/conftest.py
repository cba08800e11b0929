import numpy as np
import pytest

from mptplan import Map, Planner, Robot


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session):
    """Fill the kernel cache before the parallel workers start, or each would compile the same code."""
    if session.config.getoption("numprocesses", None) and not hasattr(session.config, "workerinput"):
        world = Map.from_array(np.zeros((8, 8), bool), 1.0)
        Planner(world, Robot(radius=1.0), "geodesic")
        Planner(world, Robot(radius=1.0, motion="dubins", turning_radius=1.0), "geodesic")
