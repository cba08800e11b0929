import pytest

from mptplan import InputError, load_map
from mptplan.maps.movingai import read_scenario

MAP = "type octile\nheight 2\nwidth 4\nmap\n.GS@\nOTW.\n"
SCENARIO = "version 1\n0\tmy maps/a.map\t4\t2\t0\t1\t3\t0\t3.41421356\n"


@pytest.mark.parametrize("text", [MAP, MAP.rstrip(), "\ufeff" + MAP.replace("\n", "\r\n") + "\r\n"])
def test_the_first_row_of_letters_is_row_zero(tmp_path, text):
    (tmp_path / "a.map").write_bytes(text.encode())
    world = load_map(tmp_path / "a.map")
    assert world.blocked.tolist() == [[False, False, False, True], [True, True, True, False]]
    assert not world.unknown.any()
    assert (world.resolution, world.origin) == (1, (0, 0, 0))
    assert load_map(tmp_path / "a.map", resolution=0.1).resolution == 0.1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "lacks a Moving AI header"),
        (MAP[:-3], "row 2 has 2 letters"),
        (MAP[:-5], "has 1 rows"),
        (MAP + "....\n", "over 2 rows"),
        (MAP.replace("width 4", "width 99999"), "16,384"),
        (MAP.replace("@", "é"), "not UTF-8"),
    ],
)
def test_bad_maps(tmp_path, text, cause):
    (tmp_path / "a.map").write_text(text, "latin-1")
    with pytest.raises(InputError, match=cause):
        load_map(tmp_path / "a.map")


def test_a_scenario(tmp_path):
    (tmp_path / "a.scen").write_text(SCENARIO)
    scenario = read_scenario(tmp_path / "a.scen")
    assert scenario.shape == (2, 4)
    assert (scenario.starts.tolist(), scenario.goals.tolist()) == ([[0, 1]], [[3, 0]])
    assert scenario.lengths.tolist() == [3.41421356]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (MAP, "not a Moving AI scenario"),
        (SCENARIO + "0 a.map 4 2 0", "line 3.*nine fields"),
        (SCENARIO + "0 a.map 4 2 0 0 nan 1 1", "line 3: goal x is 'nan'"),
        (SCENARIO + "0 b.map 8 8 0 0 1 1 1", "several sizes"),
    ],
)
def test_bad_scenarios(tmp_path, text, cause):
    (tmp_path / "a.scen").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_scenario(tmp_path / "a.scen")
