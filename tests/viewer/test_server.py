import dataclasses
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

from mptplan import Planner, Proposal, Robot, load_map
from mptplan.cli import main
from mptplan.viewer.guidance import explain_guidance
from mptplan.viewer.settings import Settings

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
TOUR = QUERY | {
    "via": [[1, 4], [7, 4, -1.5]],
    "keep_out": [[[2.5, 2], [3, 2], [3, 4.2], [2.5, 4.2]], "[(6, 2), (7, 2), (7, 3)]"],
    "clearance": 0.4,
    "margin": 0.05,
    "trajectory": True,
    "speed": 0.7,
    "turn_acceleration": 1,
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
    "query",
    [
        QUERY,
        CAR,
        TOUR,
        QUERY | {"objective": "length"},
        QUERY | {"goal": [4, 1], "tolerance": 0.5, "algorithm": "rrtstar"},
    ],
)
def test_the_command_shown_plans_the_same_path(server, capsys, query):
    status, reply = plan(server, query)
    assert (status, reply["status"]) == (200, "solved")
    program, *arguments = shlex.split(reply["command"])
    assert (program, main([*arguments, "--json"])) == ("mptplan", 0)
    record = json.loads(capsys.readouterr().out)
    for name in ("length", "cost", "clearance"):
        assert record[name] == pytest.approx(reply[name], abs=1e-9)
    if "trajectory" in query:
        played = np.transpose([reply["trajectory"][name] for name in ("time", "x", "y", "speed")])
        np.testing.assert_allclose(played, np.array(record["trajectory"])[:, [0, 1, 2, 4]], atol=1e-4)
        assert played[:, 3].max() == pytest.approx(0.7)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"guide": "mpt"}, "The transformer proposed the outlined region. The search "),
        ({"guide": "mpt", "goal": [2, 3]}, "The transformer was skipped: a direct connection"),
        ({"guide": "mpt", "goal": [4, 1]}, "The transformer was skipped: the query ended before any search"),
        ({"guide": "auto"}, "The transformer was skipped: auto uses no guide for a graph search"),
        ({"guide": "auto", "algorithm": "rrtstar"}, "Auto chose no transformer. The geodesic guide proposed"),
        ({"guide": "geodesic", "via": [[1, 1]]}, "The geodesic guide proposed a region for each leg"),
        ({"guide": "none"}, "No transformer or other guide was used"),
    ],
)
def test_the_reply_says_what_the_guide_did(server, fields, words):
    assert plan(server, QUERY | fields)[1]["guidance"].startswith(words)


def test_the_reply_says_whether_the_search_left_the_region(server, map_name):
    class Patch:
        def __init__(self, probability):
            self.propose = lambda query: Proposal(np.full((100, 160), probability, np.float32))

    world, settings = load_map(map_name, 0.05), Settings.read(QUERY)
    for probability, words in [(1, "kept to it. The path stays inside"), (0, "edges. The path goes outside")]:
        result = Planner(world, settings.robot, Patch(probability), keep_tree=True).plan((2, 1), (6, 1))
        assert words in explain_guidance(world, settings, dataclasses.replace(result, guide="mpt"))


def test_a_pose_off_the_map_is_offered_a_free_place_near_it(server):
    reply = plan(server, QUERY | {"via": [[-1e300, 1e300]], "goal": [20, 1]})[1]
    start, stop, goal = reply["returns"]
    assert start is None
    assert goal == pytest.approx([7.8, 1], abs=0.7)
    assert plan(server, QUERY | {"via": [stop], "goal": goal})[1]["status"] == "solved"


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
        ({"via": "here"}, "via"),
        ({"via": [[1, 1], [2]]}, "stop 2"),
        ({"keep_out": [[[0, 0], [1, 1], [2, 2]]]}, "zone 1"),
        ({"keep_out": [[[0, 1, 0], [1, 0, 0]]]}, "zone 1"),
        ({"keep_out": ["mask.png"]}, "zone 1"),
        ({"clearance": [1]}, "clearance"),
        ({"margin": -1}, "margin"),
        ({"trajectory": True, "speed": 0}, "speed"),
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
