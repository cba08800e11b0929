"""Nothing is sent anywhere, and nothing is left in the home folder."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mptplan._runtime.kernel_cache import cache_root
from mptplan.guides import model_file

ROOT = Path(__file__).parents[1]
WITHOUT_NETWORK = ["unshare", "--map-root-user", "--net"]


def python(home, *arguments, launcher=(), **environment):
    """Run with few variables, because ONNX Runtime sends nothing if it sees those of a CI service."""
    home.mkdir(exist_ok=True)
    environment |= {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    environment |= {"HOME": str(home), "MPTPLAN_CACHE_DIR": str(cache_root())}
    command = [*launcher, sys.executable, *arguments]
    finished = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def test_a_guided_plan_and_its_plot_need_no_network_and_leave_the_home_folder_empty(tmp_path):
    if not shutil.which("unshare") or subprocess.run([*WITHOUT_NETWORK, "true"]).returncode:
        pytest.skip("a failure would send telemetry, and there is no network namespace to contain it")
    home, plot = tmp_path / "home", tmp_path / "plan.png"
    command = ["-m", "mptplan", "plan", ROOT / "examples" / "depot.yaml", "--radius", "0.2", "--plot", plot]
    command += ["--start", "3,3", "--goal", "27,10", "--guide", "mpt"]
    assert "mpt" in python(home, *command, launcher=WITHOUT_NETWORK, ORT_DISABLE_TELEMETRY="0")
    assert plot.exists()
    assert list(home.rglob("*")) == []


def test_importing_turns_telemetry_off_in_time_and_leaves_matplotlib_alone(tmp_path):
    script = """
import os, sys, mptplan
print(os.environ["ORT_DISABLE_TELEMETRY"], "onnxruntime" in sys.modules, "MPLCONFIGDIR" in os.environ)
"""
    assert python(tmp_path, "-c", script, ORT_DISABLE_TELEMETRY="0").split() == ["1", "False", "False"]


def test_our_sessions_are_left_out_of_telemetry_that_the_program_started_itself(monkeypatch):
    runtime, calls = model_file.onnxruntime, []
    session = runtime.InferenceSession
    monkeypatch.setattr(runtime, "disable_telemetry_events", lambda: calls.append("disable"))
    monkeypatch.setattr(runtime, "InferenceSession", lambda *a, **k: calls.append("open") or session(*a, **k))
    model_file.ModelFile(path := model_file.SHIPPED / "mpt.onnx", path.read_bytes())
    assert calls == ["disable", "open"]
