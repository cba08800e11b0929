import math
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import shapely
import torch

from mptplan import InputError, Map, Planner, Robot
from mptplan.baselines import mpnet
from mptplan.baselines.interpolation import read_between
from mptplan.bench.checker import path_faults
from mptplan.cli import main
from mptplan.guides.model_file import open_model
from mptplan.learning import training
from mptplan.learning.checkpoint import Checkpoint, load_checkpoint
from mptplan.learning.dataset import find_shards, read_shard
from mptplan.learning.export import export
from mptplan.learning.own_paths import write_paths
from mptplan.learning.paper_data import PaperRecipe
from mptplan.learning.presets import paper, path_network, segmenter
from mptplan.learning.presets.choice import build
from mptplan.learning.settings import PRESETS, Architecture, Settings

DISC, CAR = Robot(radius=0.1), Robot(radius=0.1, motion="reeds-shepp", turning_radius=0.5)
CORNERS = [(0.6, 0.5), (4.0, 3.2), (7.3, 1.1)]
CPU = torch.device("cpu")


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    torch.set_num_threads(1)


@pytest.fixture(scope="module")
def world():
    blocked = np.zeros((80, 160), bool)
    blocked[:50, 78:82] = blocked[60:, :30] = True
    return Map.from_array(blocked, 0.05)


@pytest.fixture(scope="module")
def data(world, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    write_paths(folder, 0, world, DISC, [CORNERS, CORNERS[:2]])
    return folder


@pytest.fixture(scope="module")
def paper_network():
    return build(Architecture(preset="paper", position_codes="random"))


def batch_of(network, data, symmetries):
    (bucket,) = network.buckets(network.examples_in(find_shards(data), 1), CPU)
    return bucket.batch(torch.zeros(len(symmetries), dtype=torch.int64), torch.tensor(symmetries))


def test_the_papers_network_has_its_published_size(paper_network):
    assert round(sum(weights.numel() for weights in paper_network.parameters()) / 1e6, 1) == 20.7
    image = torch.rand(1, 2, 480, 360, requires_grad=True)
    tokens = paper_network.body.stem(image)
    assert tokens.shape == (1, 512, 24, 18)
    tokens[0, :, 3, 5].sum().backward()
    rows, cols = image.grad[0].any(0).nonzero().T
    assert [rows.min(), rows.max(), cols.min(), cols.max()] == pytest.approx([48, 79, 88, 119], abs=1)


def test_only_randomised_codes_in_training_reach_the_whole_table(paper_network):
    torch.manual_seed(0)
    tokens, corner = torch.empty(3000, 0, 24, 24), [40 * row + col for row in range(24) for col in range(24)]
    assert paper_network.train().body.positions(tokens).unique().tolist() == list(range(1600))
    assert paper_network.eval().body.positions(tokens).tolist() == [corner]
    assert paper.PaperNetwork(2, "fixed").positions(tokens).tolist() == [corner]


def test_the_schedule_is_the_original_transformers():
    for step in (1, 100, 3200, 50_000):
        expected = 512**-0.5 * min(step**-0.5, step * 3200**-1.5)
        assert training.learning_rate(PRESETS["paper"], step - 1, 0.5) == pytest.approx(expected)


def test_labels_lie_within_70_cm_and_have_as_many_negatives(paper_network, data):
    positive, _ = paper_network.labels(batch_of(paper_network, data, [0]))
    y, x = 0.05 * (4 + 20 * np.indices((8, 8)).reshape(2, -1))
    distances = shapely.distance(shapely.points(x, y), shapely.LineString(CORNERS))
    assert positive[0].tolist() == (distances <= 0.7).tolist()
    negative = segmenter.as_many_negatives(positive)
    assert negative.sum() == positive.sum() > 0
    assert not (negative & positive).any()


def test_symmetries_turn_map_and_path_together(paper_network, data):
    batch = batch_of(paper_network, data, list(range(8)))
    assert len(batch.free.flatten(1).unique(dim=0)) == 8
    for free, ends, poses in zip(*batch, strict=True):
        assert free[0, poses[:, 1].long(), poses[:, 0].long()].all()
        torch.testing.assert_close(poses[[0, -1], :2], ends[:, :2], atol=1e-3, rtol=0)
        assert torch.cosine_similarity(poses[1, :2] - poses[0, :2], poses[0, 2:], 0) > 0.999


def test_the_input_marks_both_ends_and_their_headings():
    ends = torch.tensor([[[20.3, 30.9, 0.6, 0.8], [70.0, 5.0, -1.0, 0.0]]])
    expected = torch.zeros(4, 60, 100)
    expected[0] = 1
    expected[1:, 14:46, 4:36] = torch.tensor([-1, 0.6, 0.8])[:, None, None]
    expected[1:, :21, 54:86] = torch.tensor([1, -1, 0])[:, None, None]
    for channels in (2, 4):
        assert segmenter.paper_image(torch.ones(1, 1, 60, 100), ends, channels)[0].equal(expected[:channels])


def test_the_papers_network_trains_on_cars_and_guides_on_any_shape(world, tmp_path, monkeypatch):
    monkeypatch.setattr(paper, "ENCODER_LAYERS", 1)
    write_paths(tmp_path, 0, world, CAR, [[(1, 3, 0), (6, 3, 0), (7, 2, -math.pi / 2)]])
    model = tmp_path / "paper.onnx"
    options = ["--preset", "paper", "--steps", "2", "--batch-size", "2", "--output", str(model)]
    assert main(["train", str(tmp_path), *options]) == 0
    network = load_checkpoint(model.with_suffix(".safetensors")).network.eval()
    for shape in ((20, 20), (60, 140)):
        inputs = torch.rand(1, 1, *shape), torch.tensor([[[5.0, 5, 1, 0], [15, 12, 0, 1]]])
        probability, heading = open_model(model, "guide mpt").run(["free", "ends"], *inputs)
        np.testing.assert_allclose(probability, network(*inputs)[0].detach(), atol=1e-4)
        assert heading.shape == (1, 2, shape[0] // 4, shape[1] // 4)
    result = Planner(world, CAR, "mpt", model=model).plan((1, 1, 0), (7, 1, 0))
    assert result.guide == "mpt"
    assert not path_faults(world, CAR, result, (1, 1, 0), (7, 1, 0))
    with pytest.raises(InputError, match="trained for reeds-shepp"):
        Planner(world, DISC, "mpt", model=model)


def test_planning_interpolates_as_training_does():
    grid, points = torch.rand(1, 2, 6, 6), 1.4 * torch.rand(1, 50, 2) - 0.2
    ours = [
        [read_between(grid[0].numpy(), channel, *point) for channel in (0, 1)] for point in points[0].tolist()
    ]
    np.testing.assert_allclose(ours, path_network.interpolate_at(grid, points)[0], atol=1e-5)


def test_mpnets_kernel_runs_the_exported_network(tmp_path, monkeypatch):
    torch.manual_seed(0)
    network, free = build(Architecture(preset="mpnet")).eval(), torch.rand(1, 1, 96, 96)
    export(Checkpoint(network, ["holonomic"], Settings()), tmp_path / "mpnet.onnx")
    exported = mpnet.Network(
        *open_model(tmp_path / "mpnet.onnx", "algorithm mpnet").run(["free"], free), 200.0, 0.0
    )
    monkeypatch.setattr(mpnet, "uniform", lambda _: 0.5)
    layers = np.empty((2, len(exported.readout)), np.float32)
    pose = mpnet._predict(exported, (20.0, 150.0, 0.0), (120.0, 60.0, 0.0), layers, None)
    step = network.predict(free, torch.tensor([[[0.1, 0.75]]]), torch.tensor([[[0.6, 0.3]]]))[0, 0].detach()
    np.testing.assert_allclose(np.subtract(pose[:2], (20, 150)), 200 * mpnet.MPNET_STEP * step, atol=1e-3)


@pytest.mark.parametrize("preset", ["unet", "mpnet", "next"])
def test_each_baseline_learns(preset, data, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "export", lambda *_: None)
    monkeypatch.setattr("mptplan.learning.presets.next.PASSES", 1)
    steps = "200" if preset == "mpnet" else "25"
    options = [
        "--preset",
        preset,
        "--steps",
        steps,
        "--batch-size",
        "2",
        "--output",
        str(tmp_path / "a.onnx"),
    ]
    assert main(["train", str(data), *options]) == 0
    before, after = build(Architecture(preset=preset)), load_checkpoint(tmp_path / "a.safetensors").network
    batch = batch_of(after, data, list(range(8)))
    assert after.losses(batch, Settings()).sum() < 0.9 * before.losses(batch, Settings()).sum()


def test_the_manuals_example_runs(tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[2] / "docs" / "baselines.md").read_text().partition("## Your own")[2]
    module, script, command = re.findall(r"```\w+\n(.*?)```", manual, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    Path("my_guide.py").write_text(module)
    exec(script, names := {})
    assert main(command.replace("--minutes 1", "--steps 20").split()[1:]) == 0
    result = Planner(names["world"], DISC, guide="mpt", model="mine.onnx").plan((1, 1), (7, 1))
    assert (result.status, result.guide) == ("solved", "mpt")
    assert main(["train", "my-data", "--resume", "--output", "mine.onnx"]) == 2
    assert "name its class again" in capsys.readouterr().err


def test_two_processes_learn_what_one_does(data, tmp_path):
    """The script leaves out the export, which is slow and has its own tests."""
    script = tmp_path / "train.py"
    script.write_text(
        "from mptplan.cli import main\nfrom mptplan.learning import learner, training\n"
        "training.export = lambda *_: None\nlearner._fastest_precision = lambda _: training.torch.float32\n"
        "raise SystemExit(main())\n"
    )
    options = ["train", str(data), "--width", "16", "--encoder", "t", "--passes", "2", "--steps", "4"]
    options += ["--batch-size", "4", "--device", "cpu"]
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    torchrun += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    for name, launcher in (("one", []), ("two", torchrun)):
        output = ["--output", tmp_path / f"{name}.onnx"]
        subprocess.run([sys.executable, *launcher, script, *options, *output], check=True, timeout=600)
    one, two = (load_checkpoint(tmp_path / f"{name}.safetensors").network for name in ("one", "two"))
    torch.testing.assert_close(one.state_dict(), two.state_dict(), atol=1e-3, rtol=0)


@pytest.mark.parametrize("preset", ["paper", "paper-dubins"])
def test_the_papers_data_has_near_optimal_paths(preset):
    demos = PaperRecipe(preset, queries=4).demonstrations(1)
    assert (demos.world.shape, len(demos.paths)) == ((480, 480), 4)
    planner = Planner(demos.world, demos.robot)
    for (start, goal), segments in zip(demos.ends, demos.paths, strict=True):
        shortest = planner.plan(start, goal[: 2 if math.isnan(goal[2]) else 3]).length
        assert np.abs(segments[:, 3]).sum() == pytest.approx(shortest, rel=0.1)


def test_own_paths_move_into_the_maps_frame(tmp_path):
    turned = Map.from_array(np.zeros((4, 6), bool), 1.0, origin=(10, 0, math.pi / 2))
    write_paths(tmp_path, 0, turned, CAR, [[(9, 1, math.pi / 2), (8, 2, math.pi), (9, 2, math.pi)]])
    (demos,) = read_shard(*find_shards(tmp_path))
    expected = [(1, 1, 0, math.pi / 2, math.pi / 2), (2, 2, math.pi / 2, -1, 0)]
    np.testing.assert_allclose(demos.paths[0], expected, atol=1e-12)
    for path, complaint in (([(9, 1), (8, 2)], "x, y, yaw"), ([(9, 1, 0), (0, 0, 0)], "leaves the map")):
        with pytest.raises(InputError, match=complaint):
            write_paths(tmp_path, 1, turned, CAR, [path])


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--preset", "unet", "--width", "32"], "--width does not apply"),
        (["--network", "missing.py:Guide"], "give a Python file"),
        (["--network", f"{paper.__file__}:Guide"], "defines no class Guide"),
    ],
)
def test_bad_options_are_refused(data, options, complaint, capsys):
    assert main(["train", str(data), *options]) == 2
    assert complaint in capsys.readouterr().err


def test_own_paths_never_replace_others(world, tmp_path):
    for _ in range(2):
        write_paths(tmp_path, 0, world, DISC, [CORNERS])
    with pytest.raises(InputError, match="its own number"):
        write_paths(tmp_path, 0, world, DISC, [CORNERS[:2]])
    assert len(read_shard(*find_shards(tmp_path))[0].paths[0]) == len(CORNERS) - 1
