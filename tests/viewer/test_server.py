import http.client
import json
import shlex
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import numpy as np
import pytest
import shapely

from mptplan import Planner, Robot, load_map
from mptplan.cli import main

QUERY = {"start": [2, 1], "goal": [6, 1], "radius": 0.2}
CAR = {
    "start": [2, 1, -0.5],
    "goal": [6, 1, 1e-05],
    "footprint": "[[0.3, 0.2], [-0.2, 0.2], [-0.2, -0.2], [0.3, -0.2]]",
    "motion": "reeds-shepp",
    "turning_radius": 0.5,
    "reverse_penalty": 2,
    "guide": "geodesic",
    "tighten": False,
    "allow_unknown": True,
}


def fetch(url, path, body=None, **headers):
    assert url.startswith("http://127.0.0.1:")
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=300)
    connection.request("GET" if body is None else "POST", path, body, headers)
    with connection.getresponse() as response:
        return response.status, response.read(), response.headers


def plan(server, query):
    status, body, _ = fetch(server.url, "/plan", json.dumps(query))
    return status, json.loads(body, parse_constant=pytest.fail)


@pytest.mark.parametrize(
    "query", [QUERY, CAR, QUERY | {"goal": [4, 1], "tolerance": 0.5, "algorithm": "rrtstar"}]
)
def test_the_command_shown_plans_the_same_path(server, capsys, query):
    status, reply = plan(server, query)
    assert (status, reply["status"]) == (200, "solved")
    program, *arguments = shlex.split(reply["command"])
    assert (program, main([*arguments, "--json"])) == ("mptplan", 0)
    record = json.loads(capsys.readouterr().out)
    assert (record["length"], record["vertices"]) == (reply["length"], reply["vertices"])


def test_the_region_s_outline_encloses_the_region(server, map_name):
    layers = plan(server, QUERY | {"guide": "geodesic"})[1]["layers"]
    result = Planner(load_map(map_name, 0.05), Robot(radius=0.2), "geodesic").plan((2, 1), (6, 1))
    enclosed = shapely.build_area(shapely.multilinestrings(np.reshape(layers["region"], (-1, 2, 2))))
    rows, cols = (np.indices(result.region.shape) + 0.5) * 0.05
    np.testing.assert_array_equal(shapely.contains_xy(enclosed, cols, rows), result.region)


def test_the_page_opens_on_a_query_that_can_be_solved(server):
    opening = json.loads(fetch(server.url, "/opening")[1])
    assert plan(server, opening["query"])[1]["length"] > 4


def test_a_failure_is_an_ordinary_reply(server):
    status, reply = plan(server, QUERY | {"goal": [4, 1]})
    assert (status, reply["status"], reply["length"], reply["layers"]["path"]) == (
        200,
        "goal_blocked",
        None,
        [],
    )


def test_bad_requests_are_named_and_the_server_goes_on(server):
    for fields, named in [
        ({"start": "here"}, "start"),
        ({"goal": None}, "goal"),
        ({"goal": {"1": 0, "2": [3]}, "tolerance": "far"}, "tolerance"),
        ({"radius": [1]}, "radius"),
        ({"radius": float("nan")}, "radius"),
        ({"guide": ["mpt"]}, "guide"),
        ({"tighten": "yes"}, "tighten"),
        ({"algorithm": "hybrid-astar"}, "thetastar"),
    ]:
        status, reply = plan(server, QUERY | fields)
        assert status == 400
        assert named in reply["error"]
    for body in (b"", b"{", b"[]", b"\xff\xfe\x00", b"[" * 50_000):
        assert fetch(server.url, "/plan", body)[0] == 400
    for size in ("-1", "many", "999999999"):
        assert fetch(server.url, "/plan", b"", **{"Content-Length": size})[0] == 400
    assert plan(server, QUERY)[0] == 200


def test_only_the_viewer_s_own_page_is_served(server):
    assert server.socket.getsockname()[0] == "127.0.0.1"
    status, _, headers = fetch(server.url, "/", Host="localhost:8000")
    assert status == 200
    assert "default-src 'self'" in headers["Content-Security-Policy"]
    for host in ("other.invalid", "localhost.other.invalid", ""):
        assert fetch(server.url, "/opening", Host=host)[0] == 403
    for origin in ("http://other.invalid", "null"):
        assert fetch(server.url, "/plan", json.dumps(QUERY), Origin=origin)[0] == 403
    for path in ("/../server.py", "/static/app.js", "/plan"):
        assert fetch(server.url, path)[0] == 404


def test_bad_options_are_refused_before_serving(server, map_name, capsys):
    command = ["view", f"./{map_name}", "--resolution", "0.05", "--guide", "none"]
    for options, named in [
        (["--port", str(server.server_port)], "port"),
        (["--port", "70000"], "port"),
        (["--motion", "dubins"], "turning_radius"),
    ]:
        assert main([*command, *options]) == 2
        assert named in capsys.readouterr().err


def test_the_command_prints_its_address_and_stops_on_ctrl_c(server, map_name):
    command = [sys.executable, "-m", "mptplan", "view", f"./{map_name}", "--resolution", "0.05"]
    # A test run in the background would otherwise pass on an ignored SIGINT.
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert fetch(process.stdout.readline().strip(), "/")[0] == 200
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait() == 0
