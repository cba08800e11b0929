from PIL import Image

from mptplan.cli import main


def test_the_demo_compares_guides_and_saves_a_picture(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["demo"]) == 0
    rows = [line for line in capsys.readouterr().out.splitlines() if " solved " in line]
    assert len(rows) == 6
    assert "transformer" in rows[0]
    assert Image.open(tmp_path / "mptplan-demo.png").width > 1000
