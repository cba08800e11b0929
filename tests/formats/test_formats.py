"""Files that releases wrote. They are never written again: every later release must open them.

`compact-2.onnx` is a model of version 2. The rest are of version 1, from release 0.1.0.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from scenes import WALL_GOAL, WALL_START, gaps, make_robot, map_with, obstacles_of, solve, wall_map

from mptplan import InputError, Planner
from mptplan.cli import main
from mptplan.guides.features import IMAGE_CHANNELS, QUERY_SIZE
from mptplan.guides.model import load_model
from mptplan.learning import training
from mptplan.learning.checkpoint import load_checkpoint
from mptplan.learning.dataset import find_shards, read_shard
from mptplan.learning.presets.choice import build
from mptplan.learning.settings import Architecture

HERE = Path(__file__).parent


def test_the_data_set_holds_paths_that_are_free_on_their_maps():
    maps = read_shard(*find_shards(HERE / "data"))
    assert [shown.world.shape for shown in maps] == [(96, 96)] * 6
    assert any(shown.paths for shown in maps)
    for shown in maps:
        obstacles = obstacles_of(shown.world.blocked)
        for (start, _), segments in zip(shown.ends, shown.paths, strict=True):
            np.testing.assert_allclose(segments[0, :2], start[:2], atol=1e-6)
            assert gaps(obstacles, shown.robot, segments[:, :3]).min() > -1e-6


def test_any_damage_to_a_data_set_is_harmless_or_gets_a_message(tmp_path):
    whole, path = find_shards(HERE / "data")[0].read_bytes(), tmp_path / "shard-00000.npz"
    # The archive's directory comes last.
    for place in (*range(0, len(whole), 61), *range(len(whole) - 330, len(whole))):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :])
        try:
            assert len(read_shard(path)) == 6
        except InputError as error:
            assert str(path) in str(error)


def test_the_checkpoint_holds_the_model_s_network():
    checkpoint, rng = load_checkpoint(HERE / "compact.safetensors"), np.random.default_rng(0)
    assert checkpoint.step == 20
    image, query = rng.random((IMAGE_CHANNELS, 8, 16), np.float32), rng.random(QUERY_SIZE, np.float32)
    inputs = torch.tensor(image[None]), torch.tensor(query[None]), torch.zeros(1, 16, 2, 4)
    probability, _ = next(load_model(HERE / "compact.onnx").passes(image, query))
    np.testing.assert_allclose(probability, checkpoint.network.eval()(*inputs)[0][0, 0].detach(), atol=1e-3)


@pytest.mark.parametrize("name", ["compact", "compact-2", "custom"])
def test_each_kind_of_model_guides(name):
    planner = Planner(wall_map(), make_robot("holonomic", radius=0.2), model=HERE / f"{name}.onnx")
    assert solve(planner, WALL_START, WALL_GOAL).guide == "mpt"


@pytest.mark.parametrize("name", ["mpnet", "next"])
def test_each_learned_planner_s_model_plans(name):
    world, robot = map_with((4, 6, 4, 6)), make_robot("holonomic", radius=0.1)
    assert solve(Planner(world, robot, algorithm=name, model=HERE / f"{name}.onnx"), (1, 5), (9, 5)).vertices


def test_an_unfinished_run_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "export", lambda *_: None)
    path = Path(shutil.copy(HERE / "unfinished.safetensors", tmp_path))
    assert load_checkpoint(path).step == 3
    assert main(["train", str(HERE / "data"), "--resume", "--output", str(path.with_suffix(".onnx"))]) == 0
    assert load_checkpoint(path).step == 5


def test_a_finished_run_exports_the_model_that_it_did(tmp_path):
    output = Path(shutil.copy(HERE / "compact.safetensors", tmp_path)).with_suffix(".onnx")
    assert main(["train", str(HERE / "data"), "--resume", "--output", str(output)]) == 0
    again, stored = (
        Planner(wall_map(), make_robot("holonomic", radius=0.2), model=model).propose(WALL_START, WALL_GOAL)
        for model in (output, HERE / "compact.onnx")
    )
    np.testing.assert_allclose(again.probability, stored.probability, atol=0.01)


@pytest.mark.parametrize("preset", ["paper", "unet", "mpnet", "next"])
def test_checkpoints_too_large_to_keep_here_still_fit_their_networks(preset):
    stored = json.loads((HERE / "layouts.json").read_text())[preset]
    with torch.device("meta"):
        weights = build(Architecture(preset=preset)).state_dict()
    assert {name: list(tensor.shape) for name, tensor in weights.items()} == stored
