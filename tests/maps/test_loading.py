import math

import numpy as np
import pytest
from PIL import Image

from mptplan import InputError, load_map

SHADES = np.array([[0, 205, 254], [254, 254, 0]], np.uint8)
DRAWING = ["#?.", "..#"]
FIELDS = {
    "image": "map.png",
    "resolution": "0.05",
    "origin": "[0, 0, 0]",
    "negate": "0",
    "occupied_thresh": "0.65",
    "free_thresh": "0.25",
}


def draw(world):
    """Show a map as its image does, top row first."""
    return ["".join(row) for row in np.select([world.unknown, world.blocked], ["?", "#"], ".")[::-1]]


def write_map(folder, shades=SHADES, **changes):
    Image.fromarray(np.array(shades, np.uint8)).save(folder / "map.png")
    path = folder / "map.yaml"
    lines = [f"{key}: {value}\n" for key, value in (FIELDS | changes).items() if value is not None]
    path.write_text("".join(lines), encoding="utf-8")
    return path


def test_the_origins_yaw_is_honoured(tmp_path):
    shades = [[254] * 4, [254, 254, 254, 0]]
    world = load_map(write_map(tmp_path, shades, resolution=1, origin=[0, 0, math.pi / 2]))

    def cell(*point):
        x, y, _ = world.to_grid(point)
        return math.floor(y), math.floor(x)

    assert world.blocked[cell(-0.5, 3.5)]
    assert not world.blocked[cell(-1.5, 3.5)]
    assert cell(3.5, 0.5)[0] < 0


def test_unexplored_space_stays_unknown_under_a_lax_threshold(tmp_path):
    assert draw(load_map(write_map(tmp_path, [[0, 205, 254]], free_thresh=0.25))) == ["#?."]


@pytest.mark.parametrize(
    ("changes", "shades", "expected"),
    [
        ({}, [89, 90, 191, 192, 204, 206], "#??..."),
        ({"negate": None, "occupied_thresh": None, "free_thresh": None}, [89, 90, 204, 206], "#??."),
        ({"occupied_thresh": 0.1, "free_thresh": None}, [220, 240], "#."),
        ({"model": "B2"}, [0, 128, 255], "#?."),
        ({"negate": "1"}, [0, 128, 205], ".?#"),
        ({"negate": "True"}, [0, 128, 205], ".?#"),
        ({"negate": "false"}, [0, 128, 255], "#?."),
        ({"occupied_thresh": 1, "free_thresh": 0}, [0, 1, 254, 255], "#??."),
        ({"occupied_thresh": 0.3, "free_thresh": 0.7}, [0, 128, 255], "#.."),
        ({"mode": "Scale"}, [0, 128, 205], "#.."),
        ({"mode": "raw", "negate": 1}, [0, 99, 100, 101, 255], "..#??"),
    ],
)
def test_shades_follow_nav2(tmp_path, changes, shades, expected):
    assert draw(load_map(write_map(tmp_path, [shades], **changes))) == [expected]


def test_scale_mode_grades_the_shades_between_the_thresholds(tmp_path):
    path = write_map(tmp_path, [[0, 102, 153, 255]], mode="scale", occupied_thresh=0.8, free_thresh=0.2)
    world = load_map(path)
    assert world.blocked.tolist() == [[True, False, False, False]]
    # Nav2 publishes cost c as occupancy 1 + 97 (c - 1) // 251.
    assert (1 + 97 * (world.costs[0, 1:3].astype(int) - 1) // 251).tolist() == [67, 33]


@pytest.mark.parametrize(("mode", "expected"), [("trinary", "#??"), ("scale", "#??"), ("raw", "...")])
def test_transparency_is_unknown_except_in_raw_mode(tmp_path, mode, expected):
    assert draw(load_map(write_map(tmp_path, [[[0, 255], [0, 254], [0, 0]]], mode=mode))) == [expected]


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *[("a.png", mode) for mode in ("L", "LA", "P", "RGB", "RGBA")],
        *[(name, "L") for name in ("a.pgm", "a.bmp", "a.gif", "a.tif")],
        ("a.ppm", "RGB"),
    ],
)
def test_every_kind_of_image_gives_the_same_map(tmp_path, name, mode):
    Image.fromarray(SHADES).convert(mode).save(tmp_path / name)
    assert draw(load_map(tmp_path / name, resolution=0.1)) == DRAWING


@pytest.mark.parametrize(
    "content",
    [
        b"P2\r\n# made by hand\r\n3 2\r\n255\r\n0 205 254\r\n254 254 0\r\n",
        b"P2 3 2 1023 0 822 1019 1019 1019 0",
        b"P5\n3 2\n65535\n" + (SHADES * np.uint16(257)).astype(">u2").tobytes(),
    ],
)
def test_pgm_dialects(tmp_path, content):
    (tmp_path / "a.pgm").write_bytes(content)
    assert draw(load_map(tmp_path / "a.pgm", 1)) == DRAWING


def indexed_image():
    image = Image.fromarray(np.array([[2, 0, 1]], np.uint8))
    image.putpalette([205] * 3 + [254] * 3 + [0] * 3)
    return image


@pytest.mark.parametrize(
    ("image", "options", "expected"),
    [
        (Image.fromarray(SHADES > 0), {}, ["#..", "..#"]),
        (Image.fromarray(SHADES * np.uint16(257)), {}, DRAWING),
        (Image.fromarray(SHADES * np.uint16(257)), {"transparency": 0}, ["??.", "..?"]),
        (Image.fromarray(SHADES), {"transparency": 254}, ["#??", "??#"]),
        (indexed_image(), {}, ["#?."]),
        (indexed_image(), {"transparency": 1}, ["#??"]),
        # By the mean of their channels, both would be occupied.
        (Image.fromarray(np.array([[[255, 0, 0], [0, 255, 0]]], np.uint8)), {}, ["#?"]),
    ],
)
def test_png_depths_palettes_and_colours(tmp_path, image, options, expected):
    image.save(tmp_path / "a.png", **options)
    assert draw(load_map(tmp_path / "a.png", 1)) == expected


def test_a_file_saved_on_windows(tmp_path):
    path = write_map(tmp_path, image="étage 1.png", resolution="5e-2", origin="[-1, 2.5e1, 0]")
    (tmp_path / "map.png").rename(tmp_path / "étage 1.png")
    path.write_text(path.read_text("utf-8"), "utf-8-sig", newline="\r\n")
    world = load_map(str(path.rename(tmp_path / "Étage 1.YML")))
    assert (draw(world), world.resolution, world.origin) == (DRAWING, 0.05, (-1, 25, 0))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"origin": None}, "lacks origin"),
        ({"free_thresh": None, "free_threshold": 0.1}, "free_threshold but no free_thresh"),
        ({"negate": None, "Negate": 1}, "Negate but no negate"),
        ({"negate": "maybe"}, "negate is 'maybe'"),
        ({"negate": "0\nnegate: 1"}, "negate is given twice"),
        ({"image": ""}, "image is ''"),
        ({"image": "gone.pgm"}, "map.yaml: image is gone.pgm, which cannot be found; copy gone.pgm"),
        ({"image": "map.yaml"}, "not a readable image"),
        ({"resolution": ".nan"}, "resolution is '.nan'"),
        ({"resolution": "0,05"}, "resolution is '0,05'"),
        ({"resolution": "-1"}, "resolution is -1"),
        ({"origin": "[0, 0]"}, "three numbers"),
        ({"origin": "[0, 0, nan]"}, "yaw is 'nan'"),
        ({"origin": "[0, 0"}, "not valid YAML"),
        ({"origin": "[" * 600}, "not valid YAML"),
        ({"free_thresh": 25}, "from 0 to 1"),
        ({"mode": "binary"}, "trinary, scale, raw"),
    ],
)
def test_bad_yaml_gets_one_line_with_the_cause(tmp_path, changes, cause):
    with pytest.raises(InputError, match=cause) as error:
        load_map(write_map(tmp_path, **changes))
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("image", ["/home/ann/maps/map.png", r"C:\maps\map.png", "~/map.png"])
def test_an_image_path_from_another_machine_points_to_the_file_beside_the_yaml(tmp_path, image):
    path = write_map(tmp_path, image=image)
    with pytest.raises(InputError) as error:
        load_map(path)
    for part in (f"{path}: image is {image}", str(tmp_path / "map.png"), "`image: map.png`"):
        assert part in str(error.value)


def test_only_an_image_needs_a_resolution_and_yaml_takes_none(tmp_path):
    with pytest.raises(InputError, match="states its own resolution"):
        load_map(write_map(tmp_path), resolution=0.05)
    with pytest.raises(InputError, match="give its resolution"):
        load_map(tmp_path / "map.png")


@pytest.mark.parametrize("name", ["a.yaml", "a.map", "a.png"])
def test_a_missing_file(tmp_path, name):
    with pytest.raises(InputError, match="cannot read"):
        load_map(tmp_path / name)


@pytest.mark.parametrize("name", ["a.png", "a.pgm", "a.bmp"])
def test_a_truncated_image(tmp_path, name):
    path = tmp_path / name
    Image.fromarray(np.random.default_rng(0).integers(256, size=(64, 64), dtype=np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(InputError, match="cut short"):
        load_map(path, 1)


def test_float_pixels_are_refused(tmp_path):
    Image.fromarray(np.ones((2, 2), np.float32)).save(tmp_path / "a.tif")
    with pytest.raises(InputError, match="32-bit"):
        load_map(tmp_path / "a.tif", 1)


@pytest.mark.parametrize("size", ["16385 1", "13000 13000", "100000 100000"])
def test_an_oversized_image_is_refused_from_its_header(tmp_path, size):
    (tmp_path / "a.pgm").write_text(f"P5 {size} 255 ")
    with pytest.raises(InputError, match="16,384 cells a side"):
        load_map(tmp_path / "a.pgm", 1)


@pytest.mark.filterwarnings("error")
def test_ten_thousand_cells_a_side_load_without_a_warning(tmp_path):
    Image.new("1", (10_000, 10_000), 1).save(tmp_path / "a.png")
    assert load_map(tmp_path / "a.png", 0.05).shape == (10_000, 10_000)
