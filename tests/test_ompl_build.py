import subprocess

import pytest

from mptplan.bench import ompl_build
from mptplan.cli import main


def test_without_ompl_a_race_downloads_nothing_and_says_how_to_install_it(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(ompl_build, "cache_root", lambda: tmp_path)
    monkeypatch.setattr("sys.prefix", str(tmp_path))
    monkeypatch.setattr(subprocess, "run", lambda command, **_: pytest.fail(f"{command} was run"))
    assert main(["bench", "forest", "--queries", "1", "--guide", "none"]) == 0
    printed = capsys.readouterr()
    assert "micromamba create" in printed.err
    assert "pyastar2d" in printed.out and "OMPL rrtstar" not in printed.out
