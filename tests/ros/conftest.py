import os

import pytest
from ros import fakes

# These need the environment that scripts/test-ros makes.
collect_ignore = [] if "MPTPLAN_ROS_RELEASE" in os.environ else ["test_node.py"]


@pytest.fixture
def make_rig():
    rigs = []

    def make(**settings):
        rigs.append(fakes.Rig(**settings))
        return rigs[-1]

    yield make
    for rig in rigs:
        rig.worker.close()
        rig.cache.close()


@pytest.fixture
def rig(make_rig):
    """A round robot in two rooms."""
    rig = make_rig(robot_radius=0.2)
    rig.cache.on_costmap(fakes.costmap(fakes.two_rooms()))
    return rig
