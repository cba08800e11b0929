import csv
import io
import math

import numpy as np
import pytest
from PIL import Image

from mptplan import InputError
from mptplan.cli import main
from mptplan.maps.stations import read_stations


@pytest.fixture
def table(tmp_path, monkeypatch, capsys):
    """Run the command for a point in 10 x 10 m, with a wall from (4, 0) to (5, 6)."""
    monkeypatch.chdir(tmp_path)
    image = np.full((10, 10), 255, np.uint8)
    image[4:, 4] = 0
    Image.fromarray(image).save("map.png")

    def run(stations, *options):
        (tmp_path / "stations.csv").write_text(stations, encoding="utf-8")
        status = main(["table", "map.png", "stations.csv", "--resolution=1", "--radius=0", *options])
        out, err = capsys.readouterr()
        return status, list(csv.reader(io.StringIO(out))), err

    return run


def test_the_table_has_a_row_and_a_column_for_each_station(table):
    status, rows, err = table("name,x,y\nA,1,2\nB,8,2\n")
    assert (status, rows) == (0, [["from", "A", "B"], ["A", "0.0", "11.0"], ["B", "11.0", "0.0"]])
    assert "100%" in err


def test_a_blocked_station_is_named(table, tmp_path):
    (tmp_path / "goals.csv").write_text("name,x,y\nWall,4.5,1\nNear,1,5\n")
    status, rows, err = table("name,x,y\nA,1,2\n", "--goals=goals.csv")
    assert (status, [float(cost) for cost in rows[1][1:]]) == (1, [math.inf, 3])
    assert "1 of 2 pairs" in err and "'Wall'" in err


def test_names_stay_text_in_a_spreadsheet(table, tmp_path):
    marked, plain = ["=1+1", "@SUM(A1)", "-2", "+x", "007", "3-4", "1E5", "MAR1"], ["12", "A-1", 'Süd, "2"']
    lines = io.StringIO()
    csv.writer(lines).writerows([("name", "x", "y"), *((name, 1, 1) for name in marked + plain)])
    assert table(lines.getvalue(), "--output=costs.csv")[0] == 0
    rows = list(csv.reader((tmp_path / "costs.csv").read_text("utf-8-sig").splitlines()))
    assert rows[0][1:] == [row[0] for row in rows[1:]] == [f"'{name}" for name in marked] + plain


def test_the_stations_are_never_replaced(table, tmp_path):
    status, _, err = table("name,x,y\nA,1,2\n", "--output=stations.csv")
    assert status == 2 and "would replace" in err
    assert (tmp_path / "stations.csv").read_text() == "name,x,y\nA,1,2\n"


@pytest.mark.parametrize(
    "text",
    [
        "name,x,y,yaw\n1.5,1.5,2,\nB,3,4,0.5\n",
        "\ufeffOur stations\r\n\r\nY;X;Station;Yaw;Note\r\n2;1,5;1.5;;near\r\n;;;;\r\n4;3;B;0,5;\r\n",
        'sep=|\nid|name|x|y|yaw\n7|"1.5"|1.5|2|\n8|B|3|4|.5',
    ],
)
def test_stations_as_people_save_them(text, tmp_path):
    (tmp_path / "stations.csv").write_bytes(text.encode())
    assert read_stations(tmp_path / "stations.csv") == {"1.5": (1.5, 2), "B": (3, 4, 0.5)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,x,y,yaw\nA,1,2,0\nA,3,4,0\n", "line 3 has a second station"),
        ("name,x,y,theta\nA,1,2,0\n", "give headings in radians"),
        ("name,x,y,yaw\nA,1,5,2,0\n", "5 values for 4 columns"),
        ("1,2,3\n4,5,6\n", "neither a header nor"),
        ("A,1,2\n", "has no yaw"),
        ("name,x,y\n", "no stations"),
    ],
)
def test_stations_that_could_be_misread_are_refused(text, message, tmp_path):
    (tmp_path / "stations.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_stations(tmp_path / "stations.csv", needs_yaw=True)
