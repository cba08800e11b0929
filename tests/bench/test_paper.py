import csv
import importlib
import math
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from test_workers import cluster  # noqa: F401

from mptplan import InputError, Planner
from mptplan.bench.paper import ceiling, reproduce, shards
from mptplan.bench.paper.intervals import median_interval, share_interval
from mptplan.bench.paper.letter_values import letter_values
from mptplan.bench.paper.scenarios import FOREST, SCENARIOS, draw_cases
from mptplan.bench.suites import RESOLUTION
from mptplan.bench.theta_star import any_angle_length
from mptplan.cli import main
from mptplan.guides.model import SHIPPED_MODEL

SMALL = {"tables": ["forest"], "planners": ["Geodesic-RRT*"], "workers": 1}


@pytest.fixture
def own_guides(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    return importlib.import_module("own_guides")


def untimed(report):
    return [repr(trial._replace(seconds=0, counted_seconds=0, guide_seconds=0)) for trial in report.trials]


def read_rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def cells(markdown, label):
    """Return the first row that starts with `label`, by column."""
    lines = [[cell.strip() for cell in line.split("|")[1:-1]] for line in markdown.splitlines()]
    header = next(line for line in lines if line)
    return dict(zip(header, next(line for line in lines if line[:1] == [label]), strict=True))


def test_the_command_writes_every_table_and_figure(tmp_path, capsys):
    planners = [f"--planner={name}" for name in ("RRT*", "MPT-RRT*-EE", "MPT-RRT*")]
    assert main(["bench", "paper", "--queries=3", "--workers=1", f"--output={tmp_path}", *planners]) == 0
    rows, page = read_rows(tmp_path / "rows.csv"), (tmp_path / "report.html").read_text()
    assert {row["suite"] for row in rows} == {scenario.name for scenario in SCENARIOS}
    assert {row["status"] for row in rows if "EE" in row["planner"]} == {"solved"}
    for title in ("Table I:", "Table II:", "Table III:", "Table IV:", "fixed position codes", "Car paths"):
        assert title in page
    assert page.count('src="data:image/png') == page.count("src=") == 6

    printed = cells(capsys.readouterr().out, r"RRT\*")
    unguided = [row for row in rows if (row["suite"], row["planner"]) == ("forest", "RRT*")]
    assert int(printed["Vertices"]) == sorted(int(row["vertices"]) for row in unguided)[1]
    assert printed["Published: % / s / vertices"] == "100 / 5.44 / 3228"
    for row in unguided:
        assert float(row["length"]) <= float(row["reference"]) + 1e-9 or int(row["vertices"]) > 20_000


def test_experts_are_near_the_shortest_path_but_not_on_it():
    ratios = []
    for case in draw_cases(FOREST, 0, range(10), 30.0):
        # A point's path is a little shorter than the disc's.
        ends = (np.floor(np.divide(pose, RESOLUTION)) + 0.5 for pose in (case.start, case.goal))
        shortest = RESOLUTION * any_angle_length(~FOREST.world(0, case.world_number).blocked, *ends)
        ratios.append(case.expert_length / shortest)
    assert min(ratios) > 1
    assert np.median(ratios) < 1.06


def test_a_search_that_never_reaches_its_ceiling_ends_and_keeps_its_path(monkeypatch):
    (case,) = draw_cases(FOREST, 0, range(1), 30.0)
    planner = Planner(FOREST.world(0, 0), FOREST.robot, "none", "rrtstar", tighten=False)
    monkeypatch.setattr(ceiling, "MOST_BATCHES", 30)
    result, _ = ceiling.plan_within(10**9, planner, case.start, case.goal, target_length=0.0, max_time=600)
    assert result.status == "solved"
    assert result.vertices < 20_000


def test_rows_depend_on_the_seed_and_not_on_the_workers(tmp_path, monkeypatch):
    alone = untimed(reproduce(tmp_path / "alone", 7, **SMALL))
    monkeypatch.setattr(shards, "QUERIES_PER_SHARD", 5)
    assert untimed(reproduce(tmp_path / "shared", 7, **SMALL | {"workers": 2})) == alone
    assert untimed(reproduce(tmp_path / "alone", 1, seed=1, **SMALL)) != alone[:1]


def test_a_cluster_gives_the_same_rows(tmp_path, cluster):  # noqa: F811
    there = reproduce(tmp_path / "there", 3, cluster=cluster, **SMALL)
    assert untimed(there) == untimed(reproduce(tmp_path / "here", 3, **SMALL))


def test_a_killed_run_loses_only_the_shard_in_progress(tmp_path, monkeypatch):
    measure, begun = shards.measure_cases, []

    def killed_once(entry, scenario, seed, cases, time_limit):
        begun.append(cases[0].number)
        if begun == [0, 5]:
            raise KeyboardInterrupt
        return measure(entry, scenario, seed, cases, time_limit)

    monkeypatch.setattr(shards, "QUERIES_PER_SHARD", 5)
    monkeypatch.setattr(shards, "measure_cases", killed_once)
    with pytest.raises(KeyboardInterrupt):
        reproduce(tmp_path, 11, **SMALL)
    assert [trial.query for trial in reproduce(tmp_path, 11, **SMALL).trials] == list(range(11))
    assert begun == [0, 5, 5, 10]

    next((tmp_path / "shards").iterdir()).write_text("{")
    with pytest.raises(InputError, match="delete it"):
        reproduce(tmp_path, 11, **SMALL)


def test_models_get_their_own_rows_and_are_measured_again_when_they_change(tmp_path):
    def save(name, codes):
        model = onnx.load(SHIPPED_MODEL)
        (record,) = model.metadata_props
        record.value = f'{record.value[:-1]}, "position_codes": "{codes}"}}'
        onnx.save(model, tmp_path / name)
        return tmp_path / name

    options = {"tables": ["sizes"], "planners": ["MPT-RRT*"], "workers": 1}
    models = [save("a.onnx", "random"), save("b.onnx", "fixed")]
    first = reproduce(tmp_path, 1, models=models, **options)
    ablation = first.markdown.partition("fixed position codes")[2]
    assert ablation.count("(compact, a.onnx)") == ablation.count("| fixed ") == 3
    assert "(compact)" in first.markdown
    assert "(compact)" not in ablation

    second = reproduce(tmp_path, 1, models=[models[0], save("b.onnx", "none")], **options)
    for before, after in zip(first.trials, second.trials, strict=True):
        assert (before.seconds == after.seconds) == ("b.onnx" not in before.planner)


def test_own_guides_get_strict_and_exploring_rows(tmp_path, own_guides):
    guides = [own_guides.Everywhere(), "own_guides:nowhere"]
    report = reproduce(tmp_path, 2, guides=guides, **SMALL)
    solved = {trial.planner for trial in report.trials if trial.succeeded}
    assert {"<b>=all|-RRT*", "<b>=all|-IRRT*", "Nowhere-RRT*-EE"} < solved
    assert cells(report.markdown, r"Nowhere-RRT\*")["Success %"].startswith("0.0 ")
    assert "<b>" not in report.page.read_text()
    with pytest.raises(InputError, match="module:attribute"):
        reproduce(tmp_path, 2, guides=[own_guides.nowhere], **SMALL | {"workers": 2})


def test_a_race_finds_a_guide_in_the_working_folder_and_ompl_reads_its_log(tmp_path, monkeypatch):
    shutil.copy(Path(__file__).parent / "own_guides.py", tmp_path / "mine.py")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    options = "--guide mine:Everywhere --no-ompl --queries 3 --csv rows.csv --ompl-log logs"
    assert main(["bench", "forest", *options.split()]) == 0

    pytest.importorskip("ompl")
    script = [sys.executable, "-m", "ompl.ompl_benchmark_statistics", "logs/1-forest.log"]
    subprocess.run(script, check=True, capture_output=True)
    runs = sqlite3.connect("benchmark.db").execute(
        "SELECT p.name, e.description, solution_length, time FROM runs "
        "JOIN plannerConfigs p ON p.id = plannerid JOIN enums e ON e.value = status ORDER BY runs.id"
    )
    for run, row in zip(runs, read_rows(tmp_path / "rows.csv"), strict=True):
        label = row["planner"] if row["call"] == "peer" else f"<b>=all|: {row['call']}"
        figures = (pytest.approx(float(row[name])) for name in ("length", "counted_seconds"))
        assert run == (label, "Exact solution", *figures)


def test_intervals_match_published_tables():
    assert share_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)  # Newcombe, 1998.
    assert median_interval(range(100, 0, -1)) == (40, 61)
    assert median_interval(range(1, 7)) == (1, 6)
    assert all(map(math.isnan, (*median_interval(range(5)), *median_interval([]))))


def test_each_letter_value_halves_the_tail():
    assert letter_values(range(65)).tolist() == [[16, 48], [8, 56], [4, 60]]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("paper forest", "no other suite"),
        ("paper --map a.yaml", "--map does not apply"),
        ("paper --full --queries 3", "contradicts --full"),
        ("paper --queries 1000000000", "at most 100,000"),
        ("paper --time-limit 0.001", "1 s or more"),
        ("paper --workers 0", "workers is 0"),
        ("paper --planner PRM", "choose one of RRT*"),
        ("paper --planner SST --table maze", "none of these planners"),
        ("paper --model missing.onnx", "cannot read the model"),
        (f"paper --model {SHIPPED_MODEL} --model {SHIPPED_MODEL}", "its own name"),
        ("paper --guide geodesic", "have rows already"),
        ("paper --guide no_such_module:guide", "cannot import the guide"),
        ("paper --guide math:pi", "has no propose"),
        (f"paper --output {__file__}", "cannot make the folder"),
        ("forest --workers 2", "does not apply to forest"),
        ("forest --model a.onnx --model b.onnx", "cannot read the model a.onnx"),
    ],
)
def test_bad_input_gets_one_message(arguments, words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["bench", *arguments.split()]) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert words in message
