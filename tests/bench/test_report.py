import csv
import math

from mptplan.bench.report import pooled_reports, suite_report
from mptplan.bench.trials import Trial, write_csv


def trial(planner, call, milliseconds, **fields):
    known = {"suite": "site", "cells": 100, "reference_kind": "Theta*", "reference": 10.0, "margin": 0.02}
    known |= {"planner": planner, "call": call, "status": "solved", "length": 10.0}
    blank = dict.fromkeys(Trial._fields, math.nan) | {"faults": ""}
    return Trial(**blank | known | {"counted_seconds": milliseconds / 1e3} | fields)


def rows(report, label):
    cells = ([cell.strip() for cell in line.split("|")[1:-1]] for line in report.splitlines())
    return [row[1:] for row in cells if row[:1] == [label]]


def test_ratios_are_against_the_best_peer_at_each_statistic():
    times = {
        "rrtstar": [8, 8, 1000],
        "bitstar": [20, 20, 20],
        "rrtconnect": [3, 3, 1000],
        "pyastar2d": [5] * 3,
    }
    trials = [trial(peer, "peer", time) for peer in times for time in times[peer]]
    trials += [trial("mpt", "race", 2)] * 3 + [trial("geodesic", "race", time) for time in (1, 1, 16)]
    report = suite_report("site", trials)
    assert rows(report, "mpt: race")[1] == ["2", "2", "2", "2", "4x", "10x", "1.5x", "2.5x"]
    assert rows(report, "geodesic over mpt")[0][0] == "3x"


def test_failures_count_against_the_share_within_the_margin():
    trials = [trial("auto", "default", 1, length=length) for length in (10.0, 10.1, 10.5)]
    trials.append(trial("auto", "default", 1000, status="timeout", length=math.inf))
    assert rows(suite_report("site", trials), "auto: default")[0] == ["3/4", "0", "1.0100", "1.0460", "50.0%"]


def test_large_maps_are_pooled_apart():
    sizes = {"small": 10**6, "hall": 10**6 + 1, "campus": 10**7}
    trials = [trial("auto", "race", 1, suite=name, cells=cells) for name, cells in sizes.items()]
    assert [rows(report, "auto: race")[0][0] for report in pooled_reports(trials)] == ["3/3", "2/2"]


def test_a_map_name_stays_text(tmp_path):
    name = "=SUM(1,2)<b>|.yaml"
    trials = [trial("auto", "race", 1, suite=name, start_x=-1.5)]
    write_csv(tmp_path / "rows.csv", trials)
    (row,) = csv.DictReader((tmp_path / "rows.csv").read_text().splitlines())
    assert (row["suite"], row["start_x"], row["explored"]) == (f"'{name}", "-1.5", "")
    assert suite_report(name, trials).startswith(r"## =SUM(1,2)\<b\>\|.yaml")
