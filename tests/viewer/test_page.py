"""The viewer in headless Chromium. Things are found on the canvas by their colour, as a user finds them."""

import base64
import io
import json
import re
import shlex
import shutil
import threading

import numba
import numpy as np
import pytest
from PIL import Image, ImageColor
from playwright.sync_api import expect, sync_playwright

from mptplan import Planner
from mptplan.cli import main
from mptplan.plot.elements import COLOURS

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on the PATH")
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def context():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        yield browser.new_context(has_touch=True, permissions=["clipboard-read", "clipboard-write"])


@pytest.fixture
def page(context, server):
    """The page, planning from (2, 1) to (6, 1). It must log no error and ask no other server."""
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    page.on(
        "request", lambda request: request.url.startswith((server.url, "data:")) or faults.append(request.url)
    )
    page.goto(f"{server.url}#start=2,1&goal=6,1&guide=geodesic")
    settle(page)
    yield page
    page.close()
    assert faults == []


def settle(page):
    expect(page.locator("#outcome")).to_have_attribute("aria-busy", "false")


def enter(page, **fields):
    for name, value in fields.items():
        field = page.locator(f"#query [name={name}]")
        if name in ("motion", "shape", "guide", "objective"):
            field.select_option(value)
        else:
            field.fill(value)
            field.blur()
    settle(page)


def pose(page, end):
    return [float(value) for value in page.input_value(f"[name={end}]").rstrip("°").split(",")]


def pixels_of(page, name):
    """The page coordinates of the canvas's pixels of one colour."""
    box = page.locator("canvas").bounding_box()
    url = page.evaluate("new Promise(requestAnimationFrame).then(() => canvas.toDataURL())")
    image = np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).convert("RGBA"))
    rows, cols = np.nonzero((image == ImageColor.getcolor(COLOURS[name], "RGBA")).all(axis=2))
    return np.column_stack([cols + 0.5 + box["x"], rows + 0.5 + box["y"]])


def dot(page, end):
    return np.median(pixels_of(page, end), axis=0)


def placing(page):
    """Return a function from metres to page coordinates. The ends must still be (2, 1) and (6, 1)."""
    start, goal = dot(page, "start"), dot(page, "goal")
    return lambda x, y: start + (goal[0] - start[0]) / 4 * np.array([x - 2, 1 - y])


def copy(page):
    page.click("#copy")
    expect(page.locator("#copy")).not_to_have_text("Copy")
    return page.text_content("#copy"), page.evaluate("navigator.clipboard.readText()")


def drag(page, source, target):
    page.mouse.move(*source)
    page.mouse.down()
    page.mouse.move(*target, steps=5)
    page.mouse.up()
    settle(page)


def test_dragging_panning_and_zooming(page):
    start, goal = dot(page, "start"), dot(page, "goal")
    metre = (goal[0] - start[0]) / 4
    wall = pixels_of(page, "wall")
    wall = wall[np.abs(wall[:, 0] - (start[0] + 2 * metre)) < 0.05 * metre]
    assert (start[1] - wall[:, 1].min()) / metre == pytest.approx(2, abs=0.05)
    assert pixels_of(page, "path")[:, 1].min() < wall[:, 1].min()
    assert len(pixels_of(page, "probability")) > 0
    page.uncheck("#layers [name=probability]")
    assert len(pixels_of(page, "probability")) < 200

    drag(page, goal, start + np.array([0, -3 * metre]))
    x, y = pose(page, "goal")
    assert (x, y) == pytest.approx((2, 4), abs=0.03)
    expect(page.locator("#headline")).to_have_text(f"{np.hypot(x - 2, y - 1):.2f} m")
    expect(page.locator("#command")).to_contain_text(f"--start 2.0,1.0 --goal {x},{y} --radius 0.2")

    drag(page, goal, goal + np.array([60, -20]))
    assert dot(page, "start") == pytest.approx(start + np.array([60, -20]), abs=2)
    page.mouse.move(*dot(page, "start"))
    page.mouse.wheel(0, 300)
    page.wait_for_timeout(200)
    assert dot(page, "start") == pytest.approx(start + np.array([60, -20]), abs=2)
    assert dot(page, "start")[1] - dot(page, "goal")[1] < 2 * metre
    page.click("#fit")
    assert dot(page, "start") == pytest.approx(start, abs=2)
    assert pose(page, "start") == [2, 1]


def test_changing_the_robot_turning_it_and_bad_input(page, map_name):
    expect(page.locator("#name")).to_have_text(map_name)
    start = dot(page, "start")
    enter(page, shape="footprint", goal="(6, 1, 90)")
    expect(page.locator("[name=radius]")).to_be_hidden()
    expect(page.locator("[name=goal]")).to_have_value("6, 1, 90°")
    expect(page.locator("#command")).to_contain_text(
        "--start 2.0,1.0,0.0 --goal 6.0,1.0,1.570796 --footprint"
    )
    expect(page.locator("#turn_rate")).to_be_visible()

    enter(page, motion="reeds-shepp", goal="[6 1 -1.57 rad]")
    expect(page.locator("#command")).to_contain_text("--goal 6.0,1.0,-1.57 ")
    expect(page.locator("#curvature")).to_be_visible()
    drag(page, start + np.array([34, 0]), start + np.array([0, -90]))
    assert pose(page, "start") == pytest.approx([2, 1, 90], abs=2)
    page.check("#any-heading")
    expect(page.locator("[name=reverse_penalty]")).to_have_attribute("placeholder", "2")
    enter(page, guide="none", objective="length", cusp_penalty="3")
    expect(page.locator("[name=reverse_penalty]")).to_have_attribute("placeholder", "0")
    expect(page.locator("#command")).to_contain_text("--goal 6.0,1.0 --footprint '[[0.4, 0.25],")
    expect(page.locator("#command")).to_contain_text("--cusp-penalty 3.0 --objective length")
    expect(page.locator("#guidance")).to_contain_text("No transformer")

    enter(page, footprint="<b>square</b>")
    expect(page.locator("#detail")).to_contain_text("footprint is '<b>square</b>'")
    enter(page, shape="disc", goal="4, 1")
    expect(page.locator("#headline")).to_have_text("goal_blocked")
    assert page.locator("img, b").count() == 0


def test_stops_and_zones_placed_by_hand_are_in_the_command_and_the_address(page, capsys):
    at, plain = placing(page), page.text_content("#headline")
    page.click("#add-stop")
    page.mouse.click(*at(1, 3))
    drag(page, at(1, 3), at(1, 4))
    page.click("#add-zone")
    drag(page, at(2, 3), at(3, 4.2))
    page.click("#add-zone")
    for corner in [(5, 2), (7, 2), (6, 3), (5, 2)]:
        page.mouse.click(*at(*corner))
    drag(page, at(7, 2), at(6.5, 2))
    assert pose(page, "via") == pytest.approx([1, 4], abs=0.03)
    rectangle, triangle = (json.loads(zone.input_value()) for zone in page.locator("[name=keep_out]").all())
    np.testing.assert_allclose(rectangle, [(2, 3), (3, 3), (3, 4.2), (2, 4.2)], atol=0.03)
    np.testing.assert_allclose(triangle, [(5, 2), (6.5, 2), (6, 3)], atol=0.03)

    command, headline = copy(page)[1], page.text_content("#headline")
    assert main([*shlex.split(command)[1:], "--json"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert headline == f"{record['length']:.2f} m" != plain
    expect(page.locator("#clock")).to_have_text(f"0.0 of {record['trajectory'][-1][0]:.1f} s")

    page.reload()
    expect(page.locator("#command")).to_have_text(command)
    for name in ("zone 2", "zone 1", "stop 1"):
        page.click(f"[aria-label='Remove {name}']")
    expect(page.locator("#headline")).to_have_text(plain)
    page.evaluate("history.go(-3)")
    expect(page.locator("#command")).to_have_text(command)


def test_copying_at_once_and_during_an_error(page):
    page.fill("[name=goal]", "(7, 2)")
    label, command = copy(page)
    assert label == "Copied"
    assert "--goal 7.0,2.0 " in command
    page.fill("[name=goal]", "far")
    assert copy(page) == ("Not copied", command)
    expect(page.locator("#detail")).to_contain_text("goal is 'far'")


def test_pinning_a_coordinate_and_playing_the_trajectory(page):
    at = placing(page)
    page.mouse.click(*at(2, 4))
    page.mouse.move(*at(6, 4))
    pinned = page.text_content("#pinned")
    assert json.loads(f"[{pinned}]") == pytest.approx([2, 4], abs=0.03)
    page.click("#pin-goal")
    expect(page.locator("[name=goal]")).to_have_value(pinned)

    # 3 m from rest to rest at 0.5 m/s^2 reach 0.5 m/s after 1 s and 25 cm, and take 7 s in all.
    enter(page, goal="2, 4", speed="0.5")
    expect(page.locator("#clock")).to_have_text("0.0 of 7.0 s")
    page.fill("#time", "0.5")
    expect(page.locator("#speed")).to_have_text("0.50 m/s")
    assert pixels_of(page, "trajectory")[:, 1].max() == pytest.approx(at(2, 2.5)[1], abs=25)
    page.select_option("#rate", "16")
    page.click("#play")
    expect(page.locator("#clock")).to_have_text("7.0 of 7.0 s")
    expect(page.locator("#speed")).to_have_text("0.00 m/s")
    expect(page.locator("#play")).to_have_text("Play")


def test_compiling_replaces_the_old_path_and_a_proof_is_drawn(page, monkeypatch):
    seen = threading.Event()

    def slow_planner(*arguments, **options):
        numba.njit(lambda: 0)()
        seen.wait(120)
        return Planner(*arguments, **options)

    monkeypatch.setattr("mptplan.viewer.workbench.Planner", slow_planner)
    at = placing(page)
    page.select_option("[name=motion]", "dubins")
    try:
        expect(page.locator("#headline")).to_have_text("Compiling")
        assert len(pixels_of(page, "path")) == 0
    finally:
        seen.set()

    enter(page, start="3.4, 1, 0")
    expect(page.locator("#headline")).to_have_text("no_path")
    expect(page.locator("#note")).to_contain_text("cannot leave the orange area")
    stopped = re.search(r"near \((.*), (.*)\)", page.text_content("#detail")).groups()
    assert dot(page, "stopped") == pytest.approx(at(*map(float, stopped)), abs=3)


def test_a_restart_brings_the_new_map_and_unknown_cells_show_the_whole_region(
    page, server, serve, half_known_map
):
    serve(half_known_map, server.server_port)
    page.fill("[name=goal]", "7, 1")
    page.keyboard.press("Enter")
    expect(page.locator("#name")).to_have_text("half.yaml")
    settle(page)
    assert pose(page, "goal")[0] < 4

    enter(page, start="1, 0.5", goal="7.5, 0.5")
    page.check("[name=allow_unknown]")
    settle(page)
    start, goal = dot(page, "start"), dot(page, "goal")
    assert pixels_of(page, "region")[:, 0].max() > goal[0] > start[0]


def test_a_narrow_touch_screen_and_a_goal_off_the_map(page):
    page.set_viewport_size({"width": 420, "height": 740})
    enter(page, goal="500, 1", margin="0.01")
    expect(page.locator("#note")).to_have_text("The map has x 0 to 8 m, y 0 to 5 m.")
    for shown in ("#detail", "#bring-back", "canvas"):
        expect(page.locator(shown)).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("document.documentElement.scrollWidth") == 420
    page.tap("#bring-back")
    expect(page.locator("#figures")).to_be_in_viewport(ratio=0.99)
    assert 7 < pose(page, "goal")[0] < 8

    before, (x, y) = dot(page, "goal") - dot(page, "start"), dot(page, "wall")
    touch = page.context.new_cdp_session(page)
    for kind, spread in [("touchStart", [-80, 80]), ("touchMove", [-40, 40]), ("touchEnd", [])]:
        fingers = [{"x": x + offset, "y": y - 40, "id": finger} for finger, offset in enumerate(spread)]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    assert dot(page, "goal") - dot(page, "start") == pytest.approx(before / 2, abs=3)
    expect(page.locator("#pin")).to_be_hidden()
