"""Running out of threads, memory or open files gives one message and exit status 2."""

import errno
import multiprocessing.util
import os
import subprocess
import sys
import threading
from pathlib import Path

import onnx
import pytest
import torch

from mptplan.cli import main
from mptplan.guides.model import SHIPPED_MODEL, load_model

EXAMPLES = Path(__file__).parents[1] / "examples"
PLAN = ["plan", str(EXAMPLES / "depot.yaml"), "--radius", "0.2"]
QUERY = ["--start", "3,3", "--goal", "27,10"]


def assert_one_message(status, complaints, resource):
    assert status == 2
    (line,) = complaints.splitlines()
    assert line.startswith(f"mptplan: the system ran out of {resource}")


@pytest.mark.parametrize("threads", [0, 1])
def test_too_few_threads_to_load_a_map_or_to_plan_a_batch(threads, monkeypatch, capsys):
    start, permits = threading.Thread.start, [None] * threads

    def start_if_permitted(thread):
        if not permits:
            raise RuntimeError("can't start new thread")
        permits.pop()
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", start_if_permitted)
    status = main([*PLAN, "--queries", str(EXAMPLES / "queries.csv")])
    assert_one_message(status, capsys.readouterr().err.splitlines()[-1], "threads")


@pytest.mark.parametrize(("number", "resource"), [(errno.EAGAIN, "threads"), (errno.EMFILE, "open files")])
def test_a_worker_that_cannot_start(number, resource, tmp_path, monkeypatch, capsys):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(multiprocessing.util, "spawnv_passfds", refuse)
    status = main(["generate", str(tmp_path), "--workers", "2"])
    assert_one_message(status, capsys.readouterr().err.splitlines()[-1], resource)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_too_little_address_space_to_load_a_library(tmp_path):
    script = """
import resource
from mptplan.cli import command

with open("/proc/self/statm") as sizes:
    limit = int(sizes.read().split()[0]) * resource.getpagesize() + 2**24
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
command()
"""
    finished = subprocess.run(
        [sys.executable, "-c", script, "train", tmp_path], capture_output=True, text=True
    )
    assert_one_message(finished.returncode, finished.stderr, "memory")


def test_onnx_runtime_s_lack_of_memory_is_not_blamed_on_the_model(tmp_path):
    """This model also computes a tensor that is larger than any address space."""
    model, node = onnx.load(SHIPPED_MODEL), onnx.helper.make_node
    graph = model.graph
    for each in graph.node:
        each.input[:] = ["own" if name == "heading" else name for name in each.input]
        each.output[:] = ["own" if name == "heading" else name for name in each.output]
    graph.node.append(node("RandomUniform", [], ["huge"], shape=[2**55]))
    graph.node.append(node("ReduceMax", ["huge"], ["largest"]))
    graph.node.append(node("Add", ["own", "largest"], ["heading"]))
    onnx.save(model, tmp_path / "guide.onnx")
    with pytest.raises(MemoryError, match="not enough memory"):
        load_model(tmp_path / "guide.onnx")


def test_pytorch_s_lack_of_memory_is_not_blamed_on_the_checkpoint(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("mptplan.learning.checkpoint.build", lambda *_: torch.empty(2**55, device="cpu"))
    data = Path(__file__).parent / "formats" / "data"
    status = main(["train", str(data), "--from", "shipped", "--output", str(tmp_path / "guide.onnx")])
    assert_one_message(status, capsys.readouterr().err, "memory")


def test_bad_input_is_not_mistaken_for_a_lack_of_memory(capsys):
    assert main(["plan", "out of memory.yaml", "--radius", "0.2", *QUERY]) == 2
    assert (
        main([*PLAN[:2], "--motion", "differential", "--footprint", "[" + "-" * 10_000 + "1]", *QUERY]) == 2
    )
    assert "ran out" not in capsys.readouterr().err


def test_a_bug_still_gives_its_traceback(monkeypatch):
    monkeypatch.setattr("mptplan.cli.plan.run", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        main([*PLAN, *QUERY])
