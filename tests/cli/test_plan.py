import csv
import errno
import json
import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageColor

from mptplan import Planner, Robot, load_map
from mptplan.cli import main
from mptplan.plot.elements import COLOURS

ENDS = ["--start", "-1.5,-1", "--goal", "1.5,-1"]
DISC = [*ENDS, "--radius", "0.1"]


@pytest.fixture
def room(tmp_path, monkeypatch):
    """6 x 4 m about the origin, with a wall rising from the bottom and unknown space in a corner."""
    shades = np.full((40, 60), 254, np.uint8)
    shades[10:, 30] = 0
    shades[:8, :8] = 205
    Image.fromarray(shades).save(tmp_path / "room.png")
    (tmp_path / "room.yaml").write_text(
        "image: room.png\nresolution: 0.1\norigin: [-3, -2, 0]\nnegate: 0\n"
        "occupied_thresh: 0.65\nfree_thresh: 0.196\n"
    )
    monkeypatch.chdir(tmp_path)
    return "room.yaml"


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_json_holds_what_the_library_returns(room, capsys):
    assert main(["plan", room, *DISC, "--json", "--step", "0.25", "--guide", "geodesic", "--seed", "3"]) == 0
    record = strict_json(capsys.readouterr().out)
    result = Planner(load_map(room), Robot(radius=0.1), "geodesic").plan((-1.5, -1), (1.5, -1), seed=3)
    assert (record["status"], record["guide"], record["explored"]) == ("solved", "geodesic", result.explored)
    assert (record["length"], record["vertices"]) == (result.length, result.vertices)
    assert record["waypoints"] == result.waypoints.tolist()
    assert record["poses"] == result.poses(0.25).tolist()
    assert {"guide", "search", "total"} <= record["timings"].keys()
    assert "region" not in record


def test_a_failure_is_strict_json_and_exit_status_1(room, capsys):
    assert main(["plan", room, *ENDS, "--radius", "0.7", "--json"]) == 1
    record = strict_json(capsys.readouterr().out)
    assert (record["status"], record["length"], record["poses"]) == ("no_path", None, [])


def test_an_end_outside_is_told_the_bounds(room, capsys):
    assert main(["plan", room, "--start", "0,-9", "--goal", "1,1", "--radius", "0.1"]) == 1
    assert "x -3 to 3 and y -2 to 2" in capsys.readouterr().out


def test_a_car_with_a_footprint(room, capsys):
    car = ["--footprint", "[[0.3, 0.15], [-0.2, 0.15], [-0.2, -0.15], [0.3, -0.15]]"]
    car += ["--motion", "reeds-shepp", "--turning-radius", "0.4"]
    assert main(["plan", room, "--start", "-1.5,-1,1.5", "--goal", "1.5,-1,-1.5", *car, "--json"]) == 0
    poses = strict_json(capsys.readouterr().out)["poses"]
    assert (poses[0], poses[-1]) == ([-1.5, -1, 1.5], [1.5, -1, -1.5])


@pytest.mark.parametrize(("option", "status"), [([], 1), (["--allow-unknown"], 0), (["--tolerance", "1"], 0)])
def test_options_reach_the_planner(room, option, status):
    assert main(["plan", room, "--start", "1,1", "--goal", "-2.6,1.6", "--radius", "0.1", *option]) == status


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (ENDS, "--radius"),
        (["--radius", "0.1", "--start", "1,1"], "--goal"),
        ([*DISC, "--start", "1;1"], "1;1"),
        ([*DISC, "--start", "1,2,3,4"], "1,2,3,4"),
        ([*DISC, "--goal", "nan,1"], "nan"),
        ([*ENDS, "--radius", "-1"], "radius"),
        ([*ENDS, "--footprint", "[[0, 0]]", "--motion", "differential"], "footprint"),
        ([*DISC, "--motion", "dubins"], "turning_radius"),
        ([*DISC, "--motion", "differential"], "yaw"),
        ([*DISC, "--guide", "oracle"], "geodesic"),
        ([*DISC, "--max-time", "0"], "max_time"),
        ([*DISC, "--seed", "-1"], "seed"),
        ([*DISC, "--step", "0"], "--step"),
        ([*DISC, "--step", "1e-12", "--json"], "step"),
        ([*DISC, "--plot", "out.bmpx"], ".png"),
        ([*DISC, "--plot", "missing/out.png"], "missing"),
        ([*DISC, "--queries", "queries.csv"], "--queries"),
        (["--radius", "0.1", "--queries", "absent.csv"], "absent.csv"),
    ],
)
def test_bad_input_gets_one_line_and_exit_status_2(room, capsys, arguments, named):
    assert main(["plan", room, *arguments]) == 2
    output = capsys.readouterr()
    (message,) = (line for line in output.err.splitlines() if not line.startswith("Compiling"))
    assert named in message
    assert not output.out


def test_a_bad_plot_file_is_refused_before_the_map_is_read(capsys):
    assert main(["plan", "absent.yaml", *DISC, "--plot", "out.txt"]) == 2
    assert "out.txt" in capsys.readouterr().err


def test_a_batch_gives_a_row_or_a_line_for_each_query(room, tmp_path, capsys):
    (tmp_path / "queries.csv").write_text("-1.5,-1,1.5,-1\n1,1,2,0\n1,1,0.05,-1\n")
    command = ["plan", room, "--radius", "0.1", "--queries", "queries.csv", "--threads", "2"]
    assert main(command) == 1
    output = capsys.readouterr()
    rows = list(csv.DictReader(output.out.splitlines()))
    assert [row["status"] for row in rows] == ["solved", "solved", "goal_blocked"]
    assert float(rows[1]["length"]) == pytest.approx(math.sqrt(2))
    assert "2 solved, 1 goal_blocked" in output.err

    (tmp_path / "queries.csv").write_text(output.out)
    assert main([*command, "--json"]) == 1
    records = [strict_json(line) for line in capsys.readouterr().out.splitlines()]
    assert [str(record["length"] or "") for record in records] == [row["length"] for row in rows]


def test_a_process_prints_only_json_on_standard_output(room, tmp_path):
    command = [sys.executable, "-m", "mptplan", "plan", room, *DISC, "--json", "--plot", "out.png"]
    finished = subprocess.run(command, capture_output=True, text=True, check=True)
    assert strict_json(finished.stdout)["status"] == "solved"
    assert Image.open(tmp_path / "out.png").width > 500


def test_a_lap_with_clearance_is_written_for_a_controller(room, capsys):
    lap = ["--start", "-1.5,-1", "--via", "1.5,-1", "--goal", "-1.5,-1", "--radius", "0.1"]
    options = ["--clearance", "0.3", "--corner-radius", "0.4", "--output", "lap.csv", "--json"]
    assert main(["plan", room, *lap, *options]) == 0
    record, table = strict_json(capsys.readouterr().out), np.genfromtxt("lap.csv", delimiter=",", names=True)
    assert record["clearance"] > 0.15
    assert table["distance"][-1] == record["length"] > 10
    assert np.hypot(table["x"] - 1.5, table["y"] + 1).min() < 0.05


def test_a_keep_out_mask_lies_where_its_own_frame_says(room, capsys, tmp_path):
    shades = np.full((40, 60), 254, np.uint8)
    shades[:10, 30] = 0
    Image.fromarray(shades).save("mask.png")
    text = (tmp_path / room).read_text().replace("room.png", "mask.png")
    (tmp_path / "mask.yaml").write_text(text)
    (tmp_path / "moved.yaml").write_text(text.replace("-3", "-4"))
    assert main(["plan", room, *DISC, "--keep-out", "mask.yaml"]) == 1
    assert capsys.readouterr().out.startswith("no_path")
    assert main(["plan", room, *DISC, "--keep-out", "moved.yaml"]) == 0
    assert capsys.readouterr().out.startswith("solved")


@pytest.mark.parametrize("name", ["path.csv", "path.json"])
def test_a_failed_query_leaves_no_older_path_to_follow(room, name):
    assert main(["plan", room, *DISC, "--output", name]) == 0
    assert main(["plan", room, *DISC, "--goal", "0.05,-1", "--output", name]) == 1
    text = Path(name).read_text()
    if name == "path.csv":
        assert text == "x,y,yaw,distance,curvature,direction\n"
    else:
        assert strict_json(text) == {"status": "goal_blocked", "length": None, "cost": None, "poses": []}


def test_the_plot_of_a_failed_query_shows_the_zone_that_its_message_names(room, capsys):
    zone = "[[1, -1.5], [2, -1.5], [2, -0.5], [1, -0.5]]"
    assert main(["plan", room, *DISC, "--keep-out", zone, "--plot", "plot.png"]) == 1
    assert zone in capsys.readouterr().out
    pixels = np.asarray(Image.open("plot.png").convert("RGB"))
    assert (pixels == ImageColor.getrgb(COLOURS["keep-out"])).all(axis=2).mean() > 0.01


def test_a_closed_pipe_ends_the_command_quietly(room):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "mptplan", "plan", room, *DISC]
    with os.fdopen(writer, "w") as output:
        finished = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True)
    assert finished.returncode == 141
    assert "Error" not in finished.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_under_standard_output_gets_one_line(room):
    command = [sys.executable, "-m", "mptplan", "plan", room, *DISC]
    with Path("/dev/full").open("w") as output:
        finished = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True)
    assert finished.returncode == 2
    assert finished.stderr.endswith("free some space\n")


def test_a_failed_write_keeps_the_good_file(room, tmp_path, monkeypatch, capsys):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "path.csv").write_text("good")
    before = set(tmp_path.iterdir())
    monkeypatch.setattr(os, "fsync", full)
    assert main(["plan", room, *DISC, "--output", "path.csv"]) == 2
    assert "No space left" in capsys.readouterr().err
    assert ((tmp_path / "path.csv").read_text(), set(tmp_path.iterdir())) == ("good", before)


def test_a_plot_never_replaces_the_map(room, capsys):
    image = Path("room.png").read_bytes()
    assert main(["plan", room, *DISC, "--plot", "./room.png"]) == 2
    assert "holds a map" in capsys.readouterr().err
    assert Path("room.png").read_bytes() == image


def test_the_objective_and_the_margin_reach_the_planner(room, capsys):
    def clearance(*options):
        assert main(["plan", room, *DISC, "--json", *options]) == 0
        return strict_json(capsys.readouterr().out)["clearance"]

    assert clearance("--objective", "length") < 0.02 < 0.1 < clearance()
    assert clearance("--clearance", "0") < 0.02
    assert 0.3 - 1e-3 < clearance("--objective", "length", "--margin", "0.3") < 0.32


@pytest.mark.parametrize(
    ("approach", "first", "last"),
    [("0.5", None, 1.0), ("-0.5", None, 2.0), ("-0.4,0.3", -1.9, 1.2), ("-.4,-.3", -1.9, 1.8)],
)
def test_an_approach_may_be_negative_or_a_pair(room, capsys, approach, first, last):
    ends = ["--start", "-1.5,-1,0", "--goal", "1.5,-1,0"]
    assert main(["plan", room, *ends, "--radius", "0.1", "--approach", approach, "--json"]) == 0
    waypoints = strict_json(capsys.readouterr().out)["waypoints"]
    assert waypoints[-2][:2] == pytest.approx([last, -1])
    assert first is None or waypoints[1][:2] == pytest.approx([first, -1])


@pytest.mark.parametrize(
    ("option", "value"),
    [
        *(("approach", text) for text in ("", "far", "1,", "1,2,3", "nan", "1")),
        ("margin", "-1"),
        ("objective", "fast"),
    ],
)
def test_a_bad_driving_option_is_named(room, capsys, option, value):
    assert main(["plan", room, *DISC, f"--{option}", value]) == 2
    assert option in capsys.readouterr().err
