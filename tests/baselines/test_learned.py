import subprocess
import sys
import threading

import numpy as np
import onnx
import pytest

from mptplan import InputError, Map, Planner, Robot
from mptplan.bench.checker import path_faults
from mptplan.guides.model_file import SHIPPED
from mptplan.guides.picture import full_picture, thumbnail
from mptplan.worlds import paper_forest, paper_maze

DISC = Robot(radius=0.1)
BASELINES = {
    "unet": {"guide": "unet", "algorithm": "rrtstar"},
    "mpnet": {"algorithm": "mpnet"},
    "next": {"algorithm": "next"},
}
each_baseline = pytest.mark.parametrize("name", BASELINES)


def detours(world, count):
    """Return solvable queries whose straight line is blocked, with their shortest lengths."""
    rng, planner, queries = np.random.default_rng(1), Planner(world, DISC), []
    while len(queries) < count:
        start, goal = rng.random((2, 2)) * world.shape[::-1] * world.resolution
        if (result := planner.plan(start, goal)).status == "solved" and result.vertices:
            queries.append((start, goal, result.length))
    return queries


def walled(rows, cols):
    blocked = np.zeros((rows, cols), bool)
    blocked[: rows // 2, cols // 2] = True
    return Map.from_array(blocked, 10 / cols), (4, 3 * rows / cols), (6, 3 * rows / cols)


@each_baseline
def test_forests_are_solved_by_free_paths_that_a_seed_repeats(name):
    world = Map.from_array(paper_forest(np.random.default_rng(77)), 0.05)
    planner, excess = Planner(world, DISC, tighten=False, **BASELINES[name]), []
    for start, goal, shortest in detours(world, 6):
        result, again = (planner.plan(start, goal, 60, seed=3) for _ in range(2))
        assert not path_faults(world, DISC, result, start, goal)
        assert result.guide == ("unet" if name == "unet" else "none")
        np.testing.assert_array_equal(result.waypoints, again.waypoints)
        excess.append(result.length / shortest)
    assert np.median(excess) < 1.25


def test_the_unets_region_is_small_and_holds_paths():
    world = Map.from_array(paper_forest(np.random.default_rng(78)), 0.05)
    planner = Planner(world, DISC, "unet", explore=False)
    results = [planner.plan(start, goal, 60, max_vertices=5000) for start, goal, _ in detours(world, 10)]
    assert sum(result.status == "solved" for result in results) >= 8
    assert np.mean([result.region.mean() for result in results]) < 0.3


@each_baseline
@pytest.mark.parametrize("shape", [(21, 37), (1700, 900)])
def test_any_map_size_works(name, shape):
    world, start, goal = walled(*shape)
    result = Planner(world, DISC, **BASELINES[name]).plan(start, goal, 60, max_vertices=300_000)
    assert not path_faults(world, DISC, result, start, goal)


@pytest.mark.parametrize("name", ["mpnet", "next"])
def test_a_hopeless_target_ends_with_the_clock_or_a_cancel(name):
    world = Map.from_array(paper_maze(np.random.default_rng(0)), 0.05)
    planner, ((start, goal, _),) = Planner(world, DISC, algorithm=name), detours(world, 1)
    assert planner.plan(start, goal, 0.05, target_length=0.0).status in ("solved", "timeout")
    threading.Timer(0.05, (cancel := threading.Event()).set).start()
    assert planner.plan(start, goal, 1e6, target_length=0.0, cancel=cancel).status == "cancelled"


@each_baseline
def test_a_users_model_of_nans_never_gives_a_bad_path(name, tmp_path):
    model = onnx.load(SHIPPED / f"{name}.onnx")
    for tensor in model.graph.initializer:
        if (values := onnx.numpy_helper.to_array(tensor)).dtype == np.float32 and values.size > 100:
            tensor.CopyFrom(onnx.numpy_helper.from_array(values * np.nan, tensor.name))
    onnx.save(model, tmp_path / "nan.onnx")
    world, start, goal = walled(40, 60)
    result = Planner(world, DISC, model=tmp_path / "nan.onnx", **BASELINES[name]).plan(start, goal, 0.3)
    assert result.status == "timeout" or not path_faults(world, DISC, result, start, goal)
    # Nothing but its network moves MPNet, so no other planner can have stepped in.
    assert name != "mpnet" or result.status == "timeout"


@each_baseline
def test_cars_and_other_presets_models_are_refused(name):
    world, *_ = walled(40, 60)
    with pytest.raises(InputError, match=r"holonomic.*(not for dubins|has a heading)"):
        Planner(world, Robot(radius=0.1, motion="dubins", turning_radius=1.0), **BASELINES[name])
    other = "next" if name == "mpnet" else "mpnet"
    with pytest.raises(InputError, match=f"use it with algorithm {other}"):
        Planner(world, DISC, model=SHIPPED / f"{other}.onnx", **BASELINES[name])


def test_pictures_average_the_cells_and_pad_with_obstacles():
    blocked = np.random.default_rng(0).random((960, 480)) < 0.5
    for picture, scale in ((full_picture(blocked, 20), 2), (thumbnail(blocked), 10)):
        expected = 255 * (~blocked).reshape(960 // scale, scale, -1, scale).mean((1, 3))
        assert picture.scale == scale
        np.testing.assert_allclose(picture.free[:, : 480 // scale], expected, atol=1.01)
        assert not picture.free[:, 480 // scale :].any()


def test_baselines_load_only_when_asked_for_and_need_no_pytorch():
    script = """
import sys, mptplan
world, robot = mptplan.Map.from_array([[False] * 9] * 9, 1.0), mptplan.Robot(radius=0.1)
mptplan.Planner(world, robot, "geodesic", "rrtstar")
assert "mptplan.baselines" not in sys.modules
mptplan.Planner(world, robot, "unet", "mpnet"), mptplan.Planner(world, robot, algorithm="next")
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
