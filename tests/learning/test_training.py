import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

from mptplan import InputError, Map, Planner, Robot
from mptplan.cli import main
from mptplan.guides.features import IMAGE_CHANNELS, QUERY_SIZE, TOKEN_SIDE
from mptplan.guides.model import SHIPPED_MODEL, load_model
from mptplan.learning import checkpoint, fine_tuning, training
from mptplan.learning.batches import image_buckets
from mptplan.learning.checkpoint import Checkpoint, checkpoint_path, load_checkpoint, save_checkpoint
from mptplan.learning.dataset import find_shards
from mptplan.learning.examples import examples_in
from mptplan.learning.export import export
from mptplan.learning.generation import Recipe, generate
from mptplan.learning.learner import Learner
from mptplan.learning.network import Network
from mptplan.learning.objective import losses
from mptplan.learning.optimiser import orthogonalised
from mptplan.learning.presets.choice import build
from mptplan.learning.settings import Architecture, Settings
from mptplan.worlds import paper_maze

TINY = ["--width", "16", "--encoder-width", "16", "--encoder", "t", "--passes", "3", "--device", "cpu"]


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    torch.set_num_threads(1)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    generate(folder, Recipe(("paper-forest",), Robot(radius=0.1), side=200), maps=12, workers=1)
    return folder


@pytest.fixture
def no_export(monkeypatch):
    monkeypatch.setattr(training, "export", lambda *_: None)


def assert_same_passes(model, network):
    rng = np.random.default_rng(0)
    for shape in ((8, 8), (24, 72), (64, 16)):
        image = (rng.random((IMAGE_CHANNELS, *shape)) < 0.3).astype(np.float32)
        query = rng.random(QUERY_SIZE, np.float32)
        state = torch.zeros(1, network.architecture.width, *(side // TOKEN_SIDE for side in shape))
        for _, (probability, heading) in zip(range(2), model.passes(image, query), strict=False):
            with torch.no_grad():
                *expected, state = network.eval()(torch.tensor(image[None]), torch.tensor(query[None]), state)
            np.testing.assert_allclose(probability, expected[0][0, 0], atol=2e-3)
            np.testing.assert_allclose(heading, expected[1][0], atol=2e-3)


def test_the_export_agrees_with_pytorch_on_any_shape(tmp_path):
    torch.manual_seed(0)
    network = build(Architecture(16, 64, "c", "tc", "", "random"))
    for weights in network.parameters():
        torch.nn.init.normal_(weights, std=0.1)
    export(Checkpoint(network, ["dubins"], Settings()), tmp_path / "guide.onnx")
    assert_same_passes(load_model(tmp_path / "guide.onnx"), network)
    assert b".py" not in (tmp_path / "guide.onnx").read_bytes()


def test_the_shipped_checkpoint_holds_the_shipped_model():
    assert_same_passes(load_model(), load_checkpoint(checkpoint_path(SHIPPED_MODEL)).network)
    assert sum(path.stat().st_size for path in SHIPPED_MODEL.parent.glob("mpt.*")) < 5e6


@pytest.mark.parametrize(("codes", "varies"), [("fixed", False), ("random", True)])
def test_position_codes_shift_only_when_random_and_training(codes, varies):
    torch.manual_seed(0)
    network = Network(Architecture(position_codes=codes))
    inputs = torch.zeros(1, IMAGE_CHANNELS, 8, 16), torch.zeros(1, QUERY_SIZE)
    assert torch.equal(network.embed(*inputs), network.embed(*inputs)) != varies
    assert torch.equal(network.eval().embed(*inputs), network.embed(*inputs))


@pytest.mark.parametrize("shape", [(8, 40), (40, 8)])
def test_muon_steps_along_the_polar_factor(shape):
    matrices = torch.randn(3, *shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    error = orthogonalised(matrices, torch.float32) - left @ right
    assert torch.linalg.matrix_norm(error, ord=2).max() < 0.35


def test_training_lowers_the_loss_and_its_model_plans(data, tmp_path):
    output = tmp_path / "guide.onnx"
    assert main(["train", str(data), "--output", str(output), "--steps", "80", *TINY]) == 0
    trained = load_checkpoint(checkpoint_path(output)).network
    (bucket,) = image_buckets(examples_in(find_shards(data), 1), torch.device("cpu"))
    batch = bucket.batch(torch.arange(64), torch.arange(64) % 8)
    before, after = (losses(network, batch, 3, 1) for network in (Network(trained.architecture), trained))
    assert (after < 0.7 * before).all()

    world = Map.from_array(paper_maze(np.random.default_rng(0)), 0.05)
    result = Planner(world, Robot(radius=0.1), guide="mpt", model=output).plan((2, 2), (22, 22))
    assert (result.status, result.guide) == ("solved", "mpt")
    with pytest.raises(InputError, match="not for dubins"):
        Planner(world, Robot(radius=0.1, motion="dubins", turning_radius=1), guide="mpt", model=output)


def test_a_resumed_run_ends_where_an_unbroken_one_does(data, tmp_path, monkeypatch, no_export):
    def train(name, *options):
        return main(["train", str(data), "--output", str(tmp_path / f"{name}.onnx"), *options])

    assert train("whole", "--steps", "6", *TINY) == 0
    step, taken = Learner.step, []

    def interrupted(*arguments):
        taken.append(None)
        if len(taken) == 4:
            raise KeyboardInterrupt
        return step(*arguments)

    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(Learner, "step", interrupted)
    assert train("broken", "--steps", "6", *TINY) == 130
    assert train("broken", "--resume", "--device", "cpu") == 0
    assert len(taken) == 7
    whole, broken = (
        safetensors.torch.load_file(tmp_path / f"{name}.safetensors") for name in ("whole", "broken")
    )
    torch.testing.assert_close(whole, broken, rtol=0, atol=0)


def test_fine_tuning_reports_before_and_after(tmp_path, monkeypatch, capsys):
    rows = [
        "".join("@" if cell else "." for cell in row)
        for row in paper_maze(np.random.default_rng(0), (200, 260))
    ]
    (tmp_path / "site.map").write_text("type octile\nheight 200\nwidth 260\nmap\n" + "\n".join(rows))
    monkeypatch.setattr(fine_tuning, "TEST_QUERIES", 20)
    monkeypatch.setattr(fine_tuning, "MOST_ROUNDS", 1)
    output = tmp_path / "site.onnx"
    options = ["--radius", "2", "--steps", "3", "--output", str(output)]
    assert main(["train", "--map", str(tmp_path / "site.map"), *options]) == 0
    report = capsys.readouterr().out
    assert "before" in report and "after" in report
    assert report.count("on 100.0% of them") == 2
    assert load_model(output).motions == ["holonomic", "differential"]


def test_damaged_foreign_and_newer_checkpoints_are_refused(tmp_path, monkeypatch):
    path = tmp_path / "guide.safetensors"
    with pytest.raises(InputError, match="cannot read"):
        load_checkpoint(path)
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "CHECKPOINT_VERSION", checkpoint.CHECKPOINT_VERSION + 1)
        save_checkpoint(Checkpoint(build(Architecture()), ["dubins"], Settings()), path)
    with pytest.raises(InputError, match="upgrade"):
        load_checkpoint(path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="cannot read"):
        load_checkpoint(path)
    safetensors.torch.save_file({"other": torch.zeros(1)}, path)
    with pytest.raises(InputError, match="not an mptplan checkpoint"):
        load_checkpoint(path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--map", "site.yaml"], "either"),
        (["--output", "guide.pt"], ".onnx"),
        (["--output", "missing/guide.onnx"], "cannot write missing/guide.onnx"),
        (["--minutes", "nan"], "minutes is nan"),
        (["--batch-size", "1000000"], "at most"),
        (["--encoder", "xyz"], "c or t"),
        (["--radius", "0.2"], "its own robots"),
        (["--resume"], "cannot read the checkpoint"),
        (["elsewhere"], "holds no data set"),
    ],
)
def test_bad_options_get_one_message(data, tmp_path, monkeypatch, capsys, options, message):
    monkeypatch.chdir(tmp_path)
    assert main(["train", str(data), *options]) == 2
    assert message in capsys.readouterr().err


def test_no_earlier_run_is_lost_by_accident(data, tmp_path, monkeypatch, capsys, no_export):
    monkeypatch.chdir(tmp_path)
    train = ["train", str(data), *TINY, "--workers", "1", "--steps", "2"]
    network, path = build(Architecture()), tmp_path / "guide.safetensors"
    save_checkpoint(
        Checkpoint(network, ["holonomic", "differential"], Settings(), 5, 1.0, {"muon.1x1": torch.ones(1)}),
        path,
    )
    unfinished = path.read_bytes()
    assert main(train) == 2 and "--resume" in capsys.readouterr().err
    assert main([*train, "--resume"]) == 2 and "did not begin with --steps 2" in capsys.readouterr().err
    assert main([*train[:2], "--resume", "--width", "32"]) == 2
    assert "did not begin with --width 32" in capsys.readouterr().err
    assert path.read_bytes() == unfinished
    path.write_text("Another program's weights.")
    assert main(train) == 2 and "choose another --output" in capsys.readouterr().err
    path.unlink()
    (tmp_path / "guide.onnx").touch()
    assert main(train) == 2 and "guide.onnx exists" in capsys.readouterr().err
    assert main([*train, "--output", "guide.onnx"]) == 0
    finished = path.read_bytes()
    (tmp_path / "guide.onnx").rename("deployed.onnx")
    for options in ([], ["--output", "guide.onnx"]):
        assert main([*train, "--seed", "1", *options]) == 2 and "finished run" in capsys.readouterr().err
    assert path.read_bytes() == finished


def test_two_runs_at_once_do_not_share_an_output(data, tmp_path, monkeypatch, capsys):
    step, path = Learner.step, tmp_path / "guide.safetensors"
    monkeypatch.setattr(Learner, "step", lambda *given: path.write_text("The other run's.") and step(*given))
    assert main(["train", str(data), *TINY, "--steps", "1", "--output", str(tmp_path / "guide.onnx")]) == 2
    assert "its own --output" in capsys.readouterr().err
    assert path.read_text() == "The other run's."


@pytest.fixture
def interrupt(tmp_path, monkeypatch):
    """Return a function that trains in `tmp_path`, and is interrupted after the first checkpoint."""

    def save_and_stop(*arguments):
        save_checkpoint(*arguments)
        raise KeyboardInterrupt

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(training, "save_checkpoint", save_and_stop)
    return lambda *options: main(["train", *map(str, options), "--steps", "9", "--batch-size", "2"])


def test_a_run_resumes_only_on_its_own_data_wherever_that_has_moved(data, interrupt, capsys):
    generate(Path("other"), Recipe(("paper-forest",), Robot(radius=0.1), side=200, seed=1), maps=1, workers=1)
    assert interrupt(data, *TINY) == 130
    for folders in (["other"], [data, "other"]):
        assert interrupt(*folders, "--resume") == 2 and "other data" in capsys.readouterr().err
    assert interrupt(shutil.copytree(data, "moved"), "--resume") == 130
    assert load_checkpoint(Path("guide.safetensors")).step == 2


def test_fine_tuning_resumes_only_on_its_own_map_and_robot(interrupt, monkeypatch, capsys):
    monkeypatch.setattr(fine_tuning, "TEST_QUERIES", 3)
    monkeypatch.setattr(fine_tuning, "ROUND_QUERIES", 20)
    for name, row in (("first.map", "..@@@@.."), ("second.map", "@@@@....")):
        Path(name).write_text(f"type octile\nheight 3\nwidth 8\nmap\n........\n{row}\n........\n")
    assert interrupt("--map", "first.map", "--radius", 0.1) == 130
    for name, radius in (("second.map", 0.1), ("first.map", 0.2)):
        assert interrupt("--map", name, "--radius", radius, "--resume") == 2
        assert "other data" in capsys.readouterr().err
    assert interrupt("--map", "first.map", "--radius", 0.1, "--resume") == 130


def test_a_checkpoint_without_a_record_of_its_data_still_refuses_other_motions(data, interrupt, capsys):
    unfinished = Checkpoint(
        build(Architecture()), ["dubins"], Settings(), 5, 1.0, {"muon.1x1": torch.ones(1)}
    )
    save_checkpoint(unfinished, Path("guide.safetensors"))
    assert interrupt(data, "--resume") == 2 and "other data" in capsys.readouterr().err
