import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import time
from unittest.mock import MagicMock

import pytest

from mptplan import InputError
from mptplan._runtime.kernel_cache import cache_root
from mptplan._runtime.workers import parallel_map
from mptplan.cli import main
from mptplan.learning.dataset import find_shards, read_shard


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Two nodes on loopback."""
    with pytest.MonkeyPatch.context() as patch:
        # A new cluster writes its access token to the home folder.
        patch.setenv("MPTPLAN_CACHE_DIR", str(cache_root()))
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        node = pytest.importorskip("ray._private.node")
        from ray.cluster_utils import Cluster

        # Even with statistics off, the API server asks cloud metadata services where it is running.
        patch.setattr(node.Node, "start_api_server", lambda *_, **__: None)
        nodes = Cluster()
        try:
            for _ in range(2):
                nodes.add_node(node_ip_address="127.0.0.1", include_dashboard=False, no_monitor=True)
            yield nodes.address
        finally:
            nodes.shutdown()


@pytest.fixture
def client_address(cluster):
    """The cluster's server for Ray Client, on loopback."""
    pytest.importorskip("grpc")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    options = ["--mode=legacy", "--host=127.0.0.1", f"--port={port}", f"--address={cluster}"]
    with subprocess.Popen([sys.executable, "-m", "ray.util.client.server", *options]) as server:
        try:
            while True:
                assert server.poll() is None
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.1)
            yield f"ray://127.0.0.1:{port}"
        finally:
            server.kill()


def test_outcomes_keep_the_order_of_their_jobs():
    assert list(parallel_map(abs, range(0, -9, -1), 2, "Testing")) == list(range(9))


NAPPING_GENERATE = """
import os, signal, time
from mptplan._runtime.files import replacing
from mptplan.cli import command
from mptplan.learning import generation

def nap(*_):
    os.write(1, b"asleep\\n")
    time.sleep(3600)

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    generation._make_shard, generate = nap, generation.generate

    def generate_with_a_draft(folder, *arguments):
        with replacing(folder / "notes.txt") as draft:
            draft.touch()
            generate(folder, *arguments)

    generation.generate = generate_with_a_draft
    command()
"""


@pytest.mark.parametrize(
    ("send", "number", "status"),
    [(os.killpg, signal.SIGINT, 130), (os.kill, signal.SIGTERM, 143), (os.kill, signal.SIGKILL, -9)],
)
def test_workers_end_with_their_command(tmp_path, send, number, status):
    script, data = tmp_path / "generate.py", tmp_path / "data"
    script.write_text(NAPPING_GENERATE)
    data.mkdir()
    command = [sys.executable, script, "generate", data, "--workers", "2"]
    with subprocess.Popen(
        command, process_group=0, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert process.stdout.readline() == process.stdout.readline() == b"asleep\n"
        assert any(data.iterdir())
        send(process.pid, number)
        try:
            # The workers share these pipes, which close only when all of them have ended.
            complaints = process.communicate(timeout=60)[1]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    assert process.returncode == status
    assert b"Traceback" not in complaints
    assert number == signal.SIGKILL or not any(data.iterdir())


def test_a_job_s_error_is_passed_on_and_stops_the_other_jobs():
    with pytest.raises(ValueError, match="non-negative"):
        list(parallel_map(time.sleep, [-1, 3600], 2, "Testing"))
    assert not multiprocessing.active_children()


def test_a_cluster_uses_both_nodes_and_passes_errors_on(cluster, tmp_path):
    def meet(job):
        """Finish only while another job is running, which one node of one core cannot arrange."""
        import ray

        (tmp_path / str(job)).touch()
        for _ in range(1200):
            if len(list(tmp_path.iterdir())) < 2:
                time.sleep(0.1)
        if job == 2:
            raise InputError("job 2 is bad")
        return job, ray.get_runtime_context().get_node_id()

    on_termination = signal.getsignal(signal.SIGTERM)
    outcomes = parallel_map(meet, range(3), None, "Testing", cluster=cluster)
    jobs, nodes = zip(next(outcomes), next(outcomes), strict=True)
    assert jobs == (0, 1)
    assert nodes[0] != nodes[1]
    assert signal.getsignal(signal.SIGTERM) == on_termination
    with pytest.raises(InputError, match=r"^job 2 is bad$"):
        next(outcomes)


def test_a_cluster_makes_the_same_data_as_one_process(cluster, tmp_path):
    options = ["--preset", "paper", "--maps", "2", "--queries", "3"]
    assert main(["generate", str(tmp_path / "here"), *options, "--workers", "1"]) == 0
    assert main(["generate", str(tmp_path / "there"), *options, "--ray", cluster]) == 0
    here, there = (
        [path.tolist() for shown in read_shard(*find_shards(tmp_path / name)) for path in shown.paths]
        for name in ("here", "there")
    )
    assert len(here) == 6
    assert here == there


def test_a_machine_outside_a_cluster_gets_outcomes_and_errors(client_address):
    outcomes = parallel_map(int, ["7", "8", "nine"], None, "Testing", cluster=client_address)
    assert (next(outcomes), next(outcomes)) == (7, 8)
    with pytest.raises(ValueError, match=r"^invalid literal"):
        next(outcomes)


def test_a_client_that_cannot_connect_gets_a_message(monkeypatch):
    ray = MagicMock()
    ray.init.side_effect = RuntimeError("Version mismatch")
    monkeypatch.setitem(sys.modules, "ray", ray)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"ray://127.0.0.1:{listener.getsockname()[1]}"
        for grpc, cause in (None, r"ray\[client\]"), (ray, "Version mismatch"):
            monkeypatch.setattr("mptplan._runtime.workers.find_spec", lambda _, grpc=grpc: grpc)
            with pytest.raises(InputError, match=cause):
                list(parallel_map(abs, [1], None, "Testing", cluster=address))
    assert ray.init.call_args.args == (address,)


def test_an_address_with_no_cluster_is_refused():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        closed = f"127.0.0.1:{silent.getsockname()[1]}"
        for address in (closed, f"ray://{closed}", "127.0.0.1", "ray://127.0.0.1", "127.0.0.1:99999"):
            with pytest.raises(InputError, match="no Ray cluster answers"):
                list(parallel_map(abs, [1], None, "Testing", cluster=address))


def test_a_worker_that_dies_gets_a_message():
    with pytest.raises(InputError, match="ended abruptly"):
        list(parallel_map(os._exit, [1, 1], 2, "Dying"))
