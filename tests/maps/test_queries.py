import numpy as np
import pytest

from mptplan import InputError, Map
from mptplan.maps.queries import read_queries

WORLD = Map.from_array(np.zeros((2, 4), bool), 0.5)
HEADER = "start_x,start_y,goal_x,goal_y"


def read(folder, text, name="queries.csv"):
    (folder / name).write_bytes(text.encode())
    return read_queries(folder / name, WORLD)


@pytest.mark.parametrize(
    "text",
    [
        "-1.5,2,3,4",
        "-15e-1, 2, 3, 4,\n",
        "-1.5\t2\t3\t4\n",
        f"\ufeff{HEADER}\r\n\r\n-1.5,2,3,4\r\n,,,\r\n",
        '"Start X";"Start Y";"Goal X";"Goal Y"\n"-1.5";"2";"3";"4"\n',
        f"Depot runs; week 3, east\n\nExported 2024-01-02,,,\n{HEADER}\n-1.5,2,3,4\n",
        f"Depot, east\n{HEADER.replace(',', ';')}\n-1,5;2;3,0;4,000\n",
        f"sep=,\r\n{HEADER}\r\n-1.5,2,3,4\r\n",
        "sep=|\n-1.5|2|3|4\n",
        "sep=;\n-1,500;2;3;4\n",
        "-1,5\t2\t3\t4\n",
        "-1.5,\t2,\t3,\t4\n",
        '"-1,5",2,3,4\n',
        'name,goal_x,goal_y,start_x,start_y,goal_yaw\n"dock; left, far",3,4,-1.5,2,\n',
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text) == [((-1.5, 2), (3, 4))]


def test_yaws_are_optional_one_by_one(tmp_path):
    assert read(tmp_path, "1,2,3,4,5,6\n1,2,0,4,5,\n") == [((1, 2, 3), (4, 5, 6)), ((1, 2, 0), (4, 5))]
    assert read(tmp_path, f"{HEADER},start_yaw\n1,2,3,4,5\n") == [((1, 2, 5), (3, 4))]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no queries"),
        (HEADER, "no queries"),
        ("1,2,3,4,5", "5 values, not 4 or 6"),
        ("1,2,3,4\n1,2,3,4,5,6", "line 2 has 6 values for 4 columns"),
        ("nan,2,3,4", "line 1: start_x is 'nan'"),
        ("1,5;2.500;3;4", "start_x is '1,5', but the file also has '2.500'"),
        ("1.234,5;2;3;4", "start_x is '1.234,5'"),
        ('"1,500",2,3,4', "may separate thousands"),
        (f"1,2,3,4\n{HEADER}\n1,2,3,4", "line 2: start_x is 'start_x'"),
        (f"sep=,\nTitle\n{HEADER}\n1,2,3,x", "line 4: goal_y is 'x'"),
        ("Title\nstart_x,start_y,goal_x\n1,2,3", "line 2 names no column goal_y"),
        ("start_x,start_y,x,y\n1,2,3,4", "no column goal_x, goal_y"),
        (f"{HEADER},goal_y\n1,2,3,4,5", "goal_y twice"),
        (f"{HEADER},goal_yaw (deg)\n1,2,3,4,90", "in radians"),
    ],
)
def test_unclear_tables_are_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_a_scenario_gives_cell_centres(tmp_path):
    assert read(tmp_path, "version 1\n0 a.map 4 2 0 1 3 0 3.4", "a.map.scen") == [
        ((0.25, 0.75), (1.75, 0.25))
    ]


def test_a_scenario_for_another_map_is_refused(tmp_path):
    with pytest.raises(InputError, match="2 x 4 cells, not 4 x 2"):
        read(tmp_path, "version 1\n0 a.map 2 4 0 1 1 0 1.4", "a.scen")
