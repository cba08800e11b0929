import math

import numpy as np
import pytest
import shapely

from mptplan import InputError
from mptplan.bench.overlaps import cell_lookup, disc_overlaps, footprint_overlaps
from mptplan.worlds.tight import TIGHT_PROBLEMS


def end_of(x, y, yaw, distance, turn):
    if turn == 0:
        return x + distance * math.cos(yaw), y + distance * math.sin(yaw), yaw
    radius, last = distance / turn, yaw + turn
    return x + radius * (math.sin(last) - math.sin(yaw)), y - radius * (math.cos(last) - math.cos(yaw)), last


def overlaps(problem, spare):
    """The cells that the robot overlaps on the known path, when it is wider by `spare` cells all round."""
    world, robot, *_, path = problem
    size, is_blocked = world.resolution, cell_lookup(world.blocked)
    path = path / (size, size, 1, size, 1)
    if robot.footprint is None:
        return disc_overlaps(is_blocked, path, robot.radius / size + spare, 1e-6)
    body = shapely.Polygon(np.divide(robot.footprint, size)).buffer(spare, join_style="mitre")
    return footprint_overlaps(is_blocked, path, np.array(body.exterior.coords[:-1]), 1e-6)


@pytest.mark.parametrize("name", TIGHT_PROBLEMS)
@pytest.mark.parametrize(("seed", "resolution"), [(0, 0.09), (2, 1.0)])
def test_the_known_path_is_drivable_with_a_cell_to_spare(name, seed, resolution):
    problem = world, robot, start, goal, path = TIGHT_PROBLEMS[name](np.random.default_rng(seed), resolution)
    assert world.resolution == resolution and robot.motion in name + " reeds-shepp"
    gaps = np.array([start, *(end_of(*segment) for segment in path)]) - np.vstack([path[:, :3], goal])
    assert np.abs(gaps[:, :2]).max() < 1e-9 and np.abs(np.sin(gaps[:, 2] / 2)).max() < 1e-9
    assert (np.abs(path[:, 4]) * (robot.turning_radius or 0) <= np.abs(path[:, 3]) + 1e-12).all()
    assert robot.motion != "dubins" or (path[:, 3] > 0).all()
    assert not len(overlaps(problem, 1))
    assert resolution == 1 or len(overlaps(problem, 4))


@pytest.mark.parametrize("name", TIGHT_PROBLEMS)
def test_a_seed_gives_one_problem_and_the_same_robot_at_any_resolution(name):
    first, again, finer, other = (
        TIGHT_PROBLEMS[name](np.random.default_rng(seed), resolution)
        for seed, resolution in ((3, 0.2), (3, 0.2), (3, 0.1), (4, 0.2))
    )
    assert np.array_equal(first.world.blocked, again.world.blocked) and first[1:4] == again[1:4]
    assert first.robot == finer.robot != other.robot


@pytest.mark.parametrize(("resolution", "words"), [(0, "above 0"), (1e-4, "crop or coarsen")])
def test_a_bad_resolution_is_refused(resolution, words):
    with pytest.raises(InputError, match=words):
        TIGHT_PROBLEMS["bay-dubins"](np.random.default_rng(0), resolution)
