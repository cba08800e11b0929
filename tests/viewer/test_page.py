"""The viewer in headless Chromium. Things are found on the canvas by their colour, as a user finds them."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image, ImageColor
from playwright.sync_api import expect, sync_playwright

from mptplan.plot.elements import COLOURS

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on the PATH")
expect.set_options(timeout=120_000)


@pytest.fixture
def page(server):
    """The page, planning from (2, 1) to (6, 1). It must log no error and ask no other server."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on(
            "request",
            lambda request: request.url.startswith((server.url, "data:")) or faults.append(request.url),
        )
        page.goto(server.url)
        settle(page)
        enter(page, start="2, 1", goal="6, 1")
        yield page
        assert faults == []


def settle(page):
    expect(page.locator("#outcome")).to_have_attribute("aria-busy", "false")


def enter(page, **fields):
    for name, value in fields.items():
        field = page.locator(f"#query [name={name}]")
        if name in ("motion", "shape", "guide"):
            field.select_option(value)
        else:
            field.fill(value)
            field.blur()
    settle(page)


def pose(page, end):
    return [float(value) for value in page.input_value(f"[name={end}]").split(",")]


def pixels_of(page, name):
    """The page coordinates of the canvas's pixels of one colour."""
    box = page.locator("canvas").bounding_box()
    page.evaluate("new Promise(requestAnimationFrame)")
    image = np.asarray(Image.open(io.BytesIO(page.screenshot(clip=box))).convert("RGB"))
    return np.argwhere((image == ImageColor.getrgb(COLOURS[name])).all(axis=2))[:, ::-1] + (
        box["x"],
        box["y"],
    )


def dot(page, end):
    return np.median(pixels_of(page, end), axis=0)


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
    enter(page, motion="reeds-shepp", shape="footprint", start="2, 1, 0")
    expect(page.locator("[name=radius]")).to_be_hidden()
    drag(page, start + np.array([34, 0]), start + np.array([0, -90]))
    assert pose(page, "start") == pytest.approx([2, 1, np.pi / 2], abs=0.04)
    page.check("[name=any_heading]")
    enter(page, guide="none")
    expect(page.locator("#command")).to_contain_text("--goal 6.0,1.0 --footprint '[[0.4, 0.25],")
    expect(page.locator("#detail")).to_contain_text("guide none")

    enter(page, footprint="<b>square</b>")
    expect(page.locator("#detail")).to_contain_text("footprint is '<b>square</b>'")
    enter(page, shape="disc", goal="4, 1")
    expect(page.locator("#headline")).to_have_text("goal_blocked")
    assert page.locator("img, b").count() == 0
