import csv
import math
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
import shapely

from mptplan import Map, Planner, Robot, Status
from mptplan.bench.outcomes import own_run
from mptplan.bench.outcomes.outcome import Outcome
from mptplan.bench.outcomes.paths import count_cusps, overlap_fault
from mptplan.bench.outcomes.peer_run import Peer, peer_outcomes
from mptplan.bench.outcomes.query_sets import FLEET, QuerySet, fleet_sets
from mptplan.bench.outcomes.shared_maps import Inflation, on_shared_map
from mptplan.bench.outcomes.tables import outcome_report
from mptplan.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"
POINT, BOX = Robot(radius=0.0), FLEET["differential"]
# 9 x 6 m, with a wall from (4, 0) to (5, 4).
WALL = Map.from_polygons([[[4, 0], [5, 0], [5, 4], [4, 4]]], 0.1, (0, 0, 9, 6))
ROUND_THE_WALL = "solved 0.5 1 0 0 4 4 0 5 4 0 8 0 0"


@pytest.fixture
def bench(tmp_path):
    def run(*arguments, status=0):
        assert main(["bench", *map(str, arguments), "--csv", str(tmp_path / "rows.csv")]) == status
        return list(csv.DictReader((tmp_path / "rows.csv").read_text().splitlines()))

    return run


def scripted(on_plan, on_prepare="say('ready 2')", on_line="pass"):
    """The command of a peer that runs one Python statement for each request."""
    script = (
        "import sys, time\n"
        "def say(text): print(text, flush=True)\n"
        "for line in sys.stdin:\n"
        f"    {on_line}\n"
        f"    if line == 'prepare\\n': {on_prepare}\n"
        f"    if line.startswith('plan'): {on_plan}\n"
    )
    return [sys.executable, "-S", "-c", script]


def race(command, queries=(((1, 0), (8, 0)),), world=WALL, patience=30.0):
    query_set = QuerySet("wall", "wall", world, POINT, list(queries))
    return peer_outcomes("test", query_set, Inflation(), Peer(command, "plain", patience), 0.01)


def test_fleet_poses_are_free_and_not_only_the_connected_ones():
    wall = [[3, 0], [3.2, 0], [3.2, 4], [3, 4]]
    world = Map.from_polygons([wall], 0.1, (0, 0, 6.2, 4))
    for query_set in fleet_sets({Path("two rooms"): world}, 20, seed=0):
        for x, y, yaw in (pose for query in query_set.queries for pose in query):
            corners = complex(x, y) + np.array(query_set.robot.footprint) @ (1, 1j) * np.exp(1j * yaw)
            body = shapely.Polygon(np.column_stack([corners.real, corners.imag]))
            assert body.within(shapely.box(0, 0, 6.2, 4)) and body.disjoint(shapely.Polygon(wall))
        assert {(start[0] < 3) == (goal[0] < 3) for start, goal in query_set.queries} == {True, False}


def test_the_fleet_reports_each_robot_and_its_best_costs(bench, capsys):
    options = "--queries", 1, "--time-limit", 0.2, "--reference-time", 0.02
    rows = bench("fleet", "--map", EXAMPLES / "depot.yaml", *options)
    assert [(row["group"], row["faults"]) for row in rows] == [(name, "") for name in FLEET]
    solved = [row for row in rows if row["status"] == "solved"]
    assert solved and all(0 < float(row["best_cost"]) <= float(row["cost"]) for row in solved)
    assert "Within 3%" in capsys.readouterr().out


def test_a_false_no_path_on_a_tight_problem_fails_the_run(bench, monkeypatch):
    plan = Planner.plan

    def deny(planner, start, _, **options):
        result = plan(planner, start, start, **options)
        result.status = Status.NO_PATH
        return result

    monkeypatch.setattr(Planner, "plan", deny)
    rows = bench("tight", "--queries", 1, "--resolution", 0.2, status=1)
    assert len(rows) == 13 and all("no_path is false" in row["faults"] for row in rows)


def test_tpcap_runs_at_both_resolutions_and_checks_a_distant_case(bench, tmp_path, monkeypatch, capsys):
    far = 7_008_600_719.3
    (tmp_path / "cases").mkdir()
    (tmp_path / "cases" / "Case1.csv").write_text(f"{far},0,0,{far + 7},0,0,1,3,{far},5,{far + 1},5,{far},6")
    rows = bench("tpcap", "--cases", tmp_path / "cases")
    assert [(row["resolution"], row["faults"]) for row in rows] == [("0.05", ""), ("0.02", "")]
    assert [float(row["length"]) for row in rows] == pytest.approx([7, 7])
    assert "Time at 0.02 m over time at 0.05 m" in capsys.readouterr().out
    monkeypatch.setattr(own_run, "path_faults", lambda *_: ["planted"])
    bench("tpcap", "--cases", tmp_path / "cases", "--resolution", 0.2, status=1)


def test_the_example_peer_finds_our_own_paths_on_the_inflated_grid(bench):
    command = shlex.join([sys.executable, str(EXAMPLES / "peer.py")])
    options = "--radius", 0.3, "--queries", 3, "--peer-map", "inflated", "--peer-command", command
    rows = bench("--map", EXAMPLES / "depot.yaml", *options)
    assert {(row["status"], row["faults"]) for row in rows} == {("solved", "")}
    ours, theirs = (
        [float(row["length"]) for row in rows if row["planner"] == name] for name in ("auto", "peer")
    )
    assert len(ours) == 3 and theirs == pytest.approx(ours, rel=1e-3)
    assert all(bool(row["batch_seconds"]) == (row["planner"] == "auto") for row in rows)


def test_the_peer_is_told_the_map_robot_and_query_from_the_lower_left_corner(tmp_path):
    world = Map.from_costmap([[0, 100, 254], [255, 0, 0]], 0.5, (10, 20, math.pi / 2))
    log = tmp_path / "heard"
    command = scripted("say('no_path 0')", on_line=f"open({str(log)!r}, 'a').write(line)")
    (outcome,) = race(command, [((9.75, 20.25, math.pi / 2), (9.25, 21.25))], world)
    *lines, plan = log.read_text().splitlines()
    assert lines == [
        *("map 3 2 0.5", "0064fe", "ff0000"),
        *("inflation 0.0 0.0 0.0", "motion holonomic 0.0", "radius 0.0", "prepare"),
    ]
    assert [float(word) for word in plan.split()[1:]] == pytest.approx([0.25, 0.25, 0, 1.25, 0.75, 0, 0.01])
    assert outcome.status == "no_path"


def test_a_peer_states_its_times_and_we_measure_its_path():
    (outcome,) = race(scripted(f"say('{ROUND_THE_WALL}')"))
    assert (outcome.status, outcome.faults, outcome.preparing_seconds, outcome.seconds) == (
        "solved",
        "",
        2,
        0.5,
    )
    assert outcome.length == pytest.approx(11)


@pytest.mark.parametrize(
    ("on_plan", "status", "fault"),
    [
        ("say('solved 0 1 0 0 1 1 0 8 1 0 8 0 0')", "solved", "overlaps the blocked cell"),
        ("say('solved 0 1 0 0 4 9999 0 8 0 0')", "solved", "leaves the map"),
        ("say('solved 0 1 0 0')", "wrong_ends", "does not join"),
        ("say('timeout 0.1')", "timeout", ""),
        ("sys.exit(3)", "died", ""),
        ("say('Planning...')", "nonsense", ""),
        ("say('solved 0 1 0')", "nonsense", ""),
        ("say('solved 0 1 nan 0')", "nonsense", ""),
        ("say('no_path -1')", "nonsense", ""),
        ("sys.stdout.buffer.write(b'\\xff\\n'); sys.stdout.flush()", "nonsense", ""),
        ("[sys.stdout.write('1' * 100_000) for _ in iter(int, 1)]", "nonsense", ""),
    ],
)
def test_each_misbehaviour_has_its_outcome(on_plan, status, fault):
    (outcome,) = race(scripted(on_plan))
    assert outcome.status == status and fault in outcome.faults and bool(fault) == bool(outcome.faults)


def test_a_peer_that_never_reads_a_large_map_has_hung(caplog):
    world = Map.from_array(np.zeros((600, 600), bool), 0.1)
    outcomes = race([sys.executable, "-c", "import time; time.sleep(60)"], [((1, 1), (2, 2))] * 2, world, 0.2)
    assert [outcome.status for outcome in outcomes] == ["hung", "hung"]
    assert "while preparing" in caplog.text


def test_a_peer_is_started_again_after_a_failure_but_not_for_ever():
    command = scripted(f"say('{ROUND_THE_WALL}') if line.split()[1] == '1.0' else sys.exit()")
    good, fatal = ((1, 0), (8, 0)), ((2, 0), (8, 0))
    statuses = [outcome.status for outcome in race(command, [fatal, good, fatal, good, fatal, good])]
    assert statuses == ["died", "solved", "died", "solved", "died", "died"]
    assert race(scripted("pass", "say('unsupported')")) == []


def test_a_footprint_is_checked_between_the_peers_poses():
    # In cells. The box stands 0.4 m from the wall, and its corners reach 0.58 m.
    assert overlap_fault(WALL, BOX, np.array([[36, 20, math.pi / 2], [36, 30, math.pi / 2]])) == ""
    assert "overlaps" in overlap_fault(WALL, BOX, np.array([[36, 20, 1.6], [36, 20, -1.6]]))
    assert "overlaps" in overlap_fault(WALL, BOX, np.array([[10.0, 20, 0], [80, 20, 0]]))
    assert count_cusps(BOX, np.array([[0.0, 0, 0], [2, 0, 0], [2, 0, 0], [1, 0, 0], [3, 0, 0]])) == 2


def test_the_shared_costmap_is_inflated_past_the_robots_corners():
    query_set, inflation = on_shared_map(QuerySet("", "", WALL, FLEET["forklift"], []), "costmap")
    assert inflation == pytest.approx((0.4, math.hypot(1.5, 0.4) + 0.1, 3))
    assert (query_set.world.blocked == WALL.blocked).all()
    assert query_set.world.costs[10, [37, 30, 22]].tolist() == [253, int(252 * math.exp(-3 * 0.6)), 0]


def test_the_tables_count_failures_and_compare_only_shared_solutions():
    def outcomes(planner, answers):
        blanks = Outcome.blanks("", QuerySet("site", "", WALL, POINT, [((0, 0), (1, 1))] * 4), planner)
        return [
            blank._replace(status=status, seconds=seconds, length=length)
            for blank, (status, seconds, length) in zip(blanks, answers, strict=True)
        ]

    ours = [("solved", 0.001, 11), ("solved", 0.003, 9), ("no_path", 0.1, math.nan), ("timeout", 1, math.nan)]
    theirs = [("solved", 0.02, 10), ("died", math.nan, math.nan), *[("timeout", 1, math.nan)] * 2]
    report = " ".join(outcome_report("", "", outcomes("auto", ours) + outcomes("peer", theirs)).split())
    assert "| site | auto | 4 | 2 | 1 | 25.0% | 1 timeout | 0 |" in report
    assert "| site | peer | 4 | 1 | 0 | 75.0% | 2 timeout, 1 died | 0 |" in report
    assert "| site | auto | 2 | 2 | 2.8 | 2.98 |" in report
    assert "| site | auto | 1 | 20x | 20x | 20x | 20x | 1.1000 |" in report


def test_the_command_is_not_given_to_a_shell(tmp_path, capsys):
    marker = tmp_path / "made"
    command = f"{shlex.quote(sys.executable)} -S -c pass > {marker}"
    assert main(["bench", "forest", "--queries", "1", "--peer-command", command]) == 2
    assert "answered no query" in capsys.readouterr().err and not marker.exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("fleet", "give --map"),
        ("fleet --map {depot} --radius 0", "--radius does not apply to fleet"),
        ("tight --cases .", "only to tpcap"),
        ("tight --reference-time -1", "--reference-time is -1"),
        ("tight forest --csv rows.csv", "one at a time"),
        ("tpcap", "give --cases"),
        ("tpcap --cases {depot}", "not a TPCAP case"),
        ("forest --objective drive", "only to fleet, tight, tpcap"),
        ("forest --peer-map costmap", "only with --peer-command"),
        ("forest --peer-command no-such-planner", "a program that can be run"),
        ("forest --peer-command '", "check its quotes"),
        ("footprint --peer-command {python} --peer-map inflated", "is for discs"),
    ],
)
def test_bad_input_gets_one_message(arguments, words, capsys):
    names = {"depot": EXAMPLES / "depot.yaml", "python": sys.executable}
    assert main(["bench", *(word.format(**names) for word in arguments.split())]) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert words in message


def test_guides_are_compared_on_the_slowest_tenth_with_failures_counted():
    blanks = Outcome.blanks("test", QuerySet("wall", "wall", WALL, POINT, [((1, 0), (8, 0))] * 21), "none")
    seconds = [0.001] * 18 + [0.03, 0.05, 1.0]
    unguided = [
        blank._replace(status="solved" if time < 1 else "timeout", seconds=time, cost=10.0)
        for blank, time in zip(blanks, seconds, strict=True)
    ]
    guided = [outcome._replace(planner="mpt", seconds=0.004, cost=11.0) for outcome in unguided]
    guided[18] = guided[18]._replace(status="timeout", seconds=0.036, cost=np.nan)
    rows = [line.replace(" ", "") for line in outcome_report("test", "", unguided + guided).splitlines()]
    assert "|mpt|Slowesttenth|2|1|2x|2x|1.100|" in rows
    assert "|mpt|Therest|18|0|0.25x|0.25x|1.100|" in rows
