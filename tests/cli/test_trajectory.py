import json
import re

import numpy as np
import pytest
from PIL import Image, ImageColor

from mptplan import Costs, Limits, Planner, Robot, SpeedMask, load_map
from mptplan.cli import main
from mptplan.plot.elements import COLOURS

PLAN = ["plan", "room.yaml", "--start", "1,2", "--goal", "7,2", "--radius", "0.2"]


@pytest.fixture(autouse=True)
def room(tmp_path, monkeypatch):
    """An empty room of 8 x 4 m, and a mask in Nav2's form whose right half has an occupancy of 60."""
    monkeypatch.chdir(tmp_path)
    for name, shade in (("room", 255), ("slow", 102)):
        shades = np.full((40, 80), 255, np.uint8)
        shades[:, 40:] = shade
        Image.fromarray(shades).save(f"{name}.png")
        (tmp_path / f"{name}.yaml").write_text(
            f"image: {name}.png\nmode: scale\nresolution: 0.1\norigin: [0, 0, 0]\n"
            "occupied_thresh: 1.0\nfree_thresh: 0.0\n"
        )


def test_the_summary_shows_clearance_cusps_and_the_time_to_drive(capsys):
    assert main(PLAN) == main([*PLAN, "--trajectory"]) == 0
    summaries = re.findall(r"solved: 6.000 m .*; (.*)", capsys.readouterr().out)
    assert summaries == ["clearance 0.800 m, 0 cusps", "clearance 0.800 m, 0 cusps, 8.00 s to drive"]


def test_output_and_json_hold_what_the_library_returns(capsys):
    options = ["--speed", "2", "--dt", "0.1", "--speed-mask", "slow.yaml", "--output", "rows.csv", "--json"]
    assert main([*PLAN, *options]) == 0
    planner = Planner(
        load_map("room.yaml"), Robot(0.2), costs=Costs(speed_mask=SpeedMask(load_map("slow.yaml")))
    )
    rows = planner.plan((1, 2), (7, 2)).trajectory(Limits(speed=2), 0.1)
    assert json.loads(capsys.readouterr().out)["trajectory"] == rows.tolist()
    assert np.loadtxt("rows.csv", delimiter=",", skiprows=1).tolist() == rows.tolist()
    assert rows[rows[:, 1] > 4, 4].max() == pytest.approx(0.8)


def test_a_mask_may_hold_metres_a_second(capsys):
    mask = "--speed-mask slow.yaml --speed-mask-unit m/s --speed-mask-base 0 --speed-mask-multiplier 0.005"
    assert main([*PLAN, *mask.split(), "--speed", "0.6", "--json"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert record["cost"] == pytest.approx(3 + 3 * 2, rel=0.01)
    assert max(row[4] for row in record["trajectory"] if row[1] > 4) == pytest.approx(0.3)


def test_a_failure_leaves_no_older_trajectory_to_follow(tmp_path):
    options = ["--trajectory", "--output", "rows.csv", "--plot", "plot.png"]
    assert main([*PLAN, *options, "--goal", "9,9"]) == 1
    assert (tmp_path / "rows.csv").read_text().splitlines() == [
        "time,x,y,yaw,speed,turn_rate,curvature,forward_speed,sideways_speed"
    ]


def test_the_plot_gains_speed_and_steering_below_the_map():
    assert main([*PLAN, "--plot", "path.png"]) == main([*PLAN, "--plot", "timed.png", "--trajectory"]) == 0
    plain, timed = (np.array(Image.open(name).convert("RGB")) for name in ("path.png", "timed.png"))
    assert (timed[len(plain) :] == ImageColor.getrgb(COLOURS["trajectory"])).all(axis=-1).sum() > 500


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--speed 0", "speed is 0"),
        ("--dt nan", "--dt is nan"),
        ("--speed-mask-base 3", "needs a mask"),
        ("--speed-mask nothing.yaml", "nothing.yaml"),
        ("--speed-mask slow.yaml --plot slow.png", "holds a map"),
    ],
)
def test_bad_options_are_refused(options, message, capsys):
    assert main([*PLAN, *options.split()]) == 2
    assert message in capsys.readouterr().err
