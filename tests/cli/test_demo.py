from PIL import Image

from mptplan.cli import main


def test_the_demo_compares_guides_and_saves_a_picture(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["demo"]) == 0
    rows = [line for line in capsys.readouterr().out.splitlines() if line.endswith(" ms")]
    assert len(rows) == 6
    assert "transformer" in rows[0] and " solved " in rows[-1]
    assert Image.open(tmp_path / "mptplan-demo.png").width > 1000
