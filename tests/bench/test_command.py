import csv
import math
import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from mptplan.bench import race, scale
from mptplan.bench.outcomes import query_sets
from mptplan.cli import main
from mptplan.guides.model import SHIPPED_MODEL

QUICK = ["--no-ompl", "--guide", "geodesic", "--queries", "3"]
FORMATS, DEPOT = Path(__file__).parents[1] / "formats", Path(__file__).parents[2] / "examples" / "depot.yaml"
OMPL_PREFIX = os.environ.get("MPTPLAN_TEST_OMPL_PREFIX")


@pytest.fixture
def bench(tmp_path):
    def run(*arguments, status=0):
        assert main(["bench", *map(str, arguments), "--csv", str(tmp_path / "rows.csv")]) == status
        return list(csv.DictReader((tmp_path / "rows.csv").read_text().splitlines()))

    return run


@pytest.fixture
def wall(tmp_path):
    """A Moving AI map, 9 wide and 6 high, with a wall from (4, 0) to (5, 4)."""
    path = tmp_path / "wall.map"
    path.write_text("type octile\nheight 6\nwidth 9\nmap\n" + "....@....\n" * 4 + ".........\n" * 2)
    return path


@pytest.mark.parametrize("suite", ["forest", "maze", "reeds-shepp", "differential", "footprint"])
def test_suites_are_solved_without_faults(bench, suite, capsys):
    rows = bench(suite, *QUICK, "--time-limit", 5)
    assert {(row["status"], row["faults"]) for row in rows} == {("solved", "")}
    assert {row["call"] for row in rows} == {"race", "default", *["peer"] * (suite in ("forest", "maze"))}
    for row in rows:
        start, goal = ([float(row[f"{end}_{axis}"]) for axis in "xy"] for end in ("start", "goal"))
        assert math.dist(start, goal) < min(float(row["reference"]), float(row["length"]))
    assert "| geodesic: race " in capsys.readouterr().out


def test_the_seed_alone_fixes_the_queries(bench):
    def queries(*arguments):
        return {(row["start_x"], row["reference"]) for row in bench("forest", *QUICK, *arguments)}

    assert queries() == queries("--guide", "none") != queries("--seed", 1)


@pytest.mark.parametrize(
    ("option", "shortest"),
    [("--any-angle-scenario", 11.0), ("--scenario", math.hypot(2.5, 3.5) + 1 + math.hypot(3.5, 3.5))],
)
def test_scenarios_name_corners_or_centres(bench, wall, tmp_path, option, shortest):
    scenario = tmp_path / "wall.scen"
    scenario.write_text("version 1\n0 wall.map 9 6 1 0 8 0 11\n0 wall.map 9 6 0 0 2 0 2\n")
    rows = bench("--map", wall, option, scenario, *QUICK)
    assert {(row["query"], row["reference"]) for row in rows} == {("0", "11.0")}
    (default,) = (row for row in rows if row["call"] == "default")
    assert shortest - 1e-6 < float(default["length"]) < 1.02 * shortest


def test_a_missed_race_counts_as_the_whole_limit(bench, wall, tmp_path):
    scenario = tmp_path / "wall.scen"
    scenario.write_text("version 1\n0 wall.map 9 6 1 0 8 0 8\n")
    rows = bench("--map", wall, "--scenario", scenario, *QUICK, "--time-limit", 0.1)
    assert [row["counted_seconds"] for row in rows if row["call"] == "race"] == ["0.1"]


def test_a_faulty_path_is_a_miss_and_fails_the_run(bench, wall, monkeypatch):
    monkeypatch.setattr(race, "path_faults", lambda *_: ["planted"])
    rows = bench("--map", wall, "--radius", 0, *QUICK, "--peer", "none", status=1)
    assert {(row["faults"], row["counted_seconds"]) for row in rows} == {("planted", "1.0")}


@pytest.mark.skipif(not OMPL_PREFIX, reason="set MPTPLAN_TEST_OMPL_PREFIX to an OMPL installation")
def test_native_ompl_goes_round_a_wall(bench, tmp_path):
    shades = np.full((60, 90), 254, np.uint8)
    shades[:40, 40:50] = 0
    Image.fromarray(shades).save(tmp_path / "wall.png")
    options = ["--map", tmp_path / "wall.png", "--resolution", 0.1, "--radius", 0.2, "--queries", 3]
    rows = bench(*options, "--guide", "none", "--ompl-prefix", OMPL_PREFIX)
    ratios = [
        float(row["length"]) / float(row["reference"]) for row in rows if row["planner"] == "rrtconnect"
    ]
    assert len(ratios) == 3
    assert all(0.97 < ratio < 1.1 for ratio in ratios)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("jungle", "choose one of forest"),
        ("--queries 0", "--queries is 0"),
        ("--time-limit nan", "--time-limit is nan"),
        ("--peer astar", "choose one of rrtstar"),
        ("scale --side 99999", "--side is 99999"),
        ("forest --radius 1", "add --map"),
        ("--scenario a.scen", "give one --map"),
        ("--map {wall} --radius 9 --no-ompl", "give a smaller robot"),
        ("forest --ompl-prefix {wall}", "--no-ompl"),
    ],
)
def test_bad_input_gets_one_message(arguments, words, wall, capsys):
    assert main(["bench", *(word.format(wall=wall) for word in arguments.split())]) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert words in message


@pytest.mark.parametrize("compiler", ["no-such-compiler", sys.executable])
def test_a_failed_build_names_the_way_out(compiler, tmp_path, monkeypatch, capsys):
    (tmp_path / "include" / "ompl-1.7").mkdir(parents=True)
    monkeypatch.setenv("CXX", compiler)
    assert main(["bench", "--ompl-prefix", str(tmp_path)]) == 2
    assert "--no-ompl" in capsys.readouterr().err


def test_scale_measures_growth_and_the_command(monkeypatch, capsys):
    # Timing a first run would compile everything afresh.
    monkeypatch.setattr(scale._Survey, "start_up", lambda _: iter(()))
    monkeypatch.setattr(scale, "REPEATS", 1)
    assert main(["bench", "scale", "--side", "1000", "--guide", "geodesic"]) == 0
    report = capsys.readouterr().out
    assert "rooms 316 x 316: preparing" in report
    assert 30 < float(re.search(r"peak memory +\| +(\d+) MB", report)[1]) < 5000


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--csv", "site.map"], ".csv"),
        (["--guide", "none", "--guide", "mtp"], "mtp"),
        (["--guide", "geodesic", "--guide", "mptplan.guides.geodesic:GeodesicGuide"], "2 rows"),
        (["--guide", "geodesic", "--model", str(SHIPPED_MODEL)], "no row would use"),
        (["--model", "shipped", "--model", str(FORMATS / "mpnet.onnx")], "add --algorithm mpnet"),
        (["--model", "shipped", "--model", "shipped"], "2 rows"),
        (["scale", "--model", "shipped", "--model", str(FORMATS / "compact.onnx")], "--model once"),
        (["--peer", "bitstar", "--no-ompl"], "contradicts"),
        (["driving", "--radius", "0.6"], "--radius"),
    ],
)
def test_a_mistake_is_found_before_anything_is_measured(arguments, named, monkeypatch, capsys):
    monkeypatch.setattr(race, "run_suite", pytest.fail)
    assert main(["bench", *arguments]) == 2
    assert named in capsys.readouterr().err


def test_several_models_are_compared_beside_the_guides_without_learning(bench, tmp_path, capsys):
    # A name that two files share, and that Markdown would read as emphasis.
    other, copy = tmp_path / "a" / "*mpt*.onnx", tmp_path / "b" / "*mpt*.onnx"
    for path, source in ((other, FORMATS / "compact.onnx"), (copy, SHIPPED_MODEL)):
        path.parent.mkdir()
        shutil.copy(source, path)
    models = ["--model", "shipped", "--model", other, "--model", copy]
    rows = bench("--map", DEPOT, "--radius", 0.2, *models, "--queries", 2, "--peer", "none", "--no-ompl")
    shares = {row["planner"]: row["region_share"] for row in rows if row["call"] == "default"}
    assert [*shares] == ["mpt (shipped)", f"mpt ({other})", f"mpt ({copy})", "geodesic", "none"]
    assert shares["mpt (shipped)"] == shares[f"mpt ({copy})"] != shares[f"mpt ({other})"]
    report = capsys.readouterr().out
    assert report.count("| geodesic over mpt (") == report.count("| none over mpt (") == 3
    assert "*mpt*" not in report


def test_models_are_compared_in_tight_places_whichever_guide_is_named(bench, tmp_path, monkeypatch):
    monkeypatch.setattr(query_sets, "TIGHT_PROBLEMS", dict([*query_sets.TIGHT_PROBLEMS.items()][:1]))
    models = ["--model", "shipped", "--model", shutil.copy(SHIPPED_MODEL, tmp_path / "site.onnx")]
    rows = bench("tight", *models, "--guide", "auto", "--queries", 1, "--resolution", 0.05)
    assert [row["planner"] for row in rows] == [
        "mpt (shipped)",
        "mpt (site.onnx)",
        "auto",
        "geodesic",
        "none",
    ]
