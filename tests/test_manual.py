import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mptplan.bench import driving, scale
from mptplan.cli import main
from mptplan.learning import fine_tuning
from mptplan.learning.presets import paper

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


# Sizes that keep each command short, in place of any that the manual gives.
BRIEFLY = {
    "generate": "--maps 2 --queries 3 --workers 1",
    "train": "--steps 1 --batch-size 2 --workers 1",
    "bench": "--queries 1 --no-ompl --side 1000",
    "bench paper": "--queries 1 --workers 1",
}
# These serve until they are stopped. They have tests of their own, so here they need only parse.
SERVERS = "view", "ros"
# These set a machine up, run this suite, or belong to ROS and OMPL.
FOREIGN = ".", "source", "python3", "pip", "export", "scripts/", "ros2", "ompl_benchmark_statistics"


def examples(page):
    return re.findall(r"```(python|sh)\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.fixture
def newcomers_folder(tmp_path, monkeypatch):
    """The examples, and a small file for each that the manual leaves to the reader."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copy("examples/depot.png", ".")
    for name in ("site", "annex"):
        shutil.copy("examples/depot.yaml", f"{name}.yaml")
    for name in ("city", "cape"):
        Path(f"{name}.map").write_text("type octile\nheight 3\nwidth 5\nmap\n..@..\n..@..\n.....\n")
        Path(f"{name}.map.scen").write_text(f"version 1\n0\t{name}.map\t5\t3\t0\t0\t4\t0\t6.82842712\n")
    for name in ("random", "fixed"):
        shutil.copy(ROOT / "tests" / "formats" / "custom.onnx", f"{name}.onnx")
    for module in SERVERS:
        monkeypatch.setattr(f"mptplan.cli.{module}.run", lambda _: 0)
    monkeypatch.setattr(paper, "ENCODER_LAYERS", 1)
    monkeypatch.setattr(fine_tuning, "TEST_QUERIES", 10)
    monkeypatch.setattr(driving, "SOAK_REPLANS_PER_QUERY", 10)
    monkeypatch.setattr(scale._Survey, "start_up", lambda _: iter(()))
    monkeypatch.setattr(scale, "REPEATS", 1)


def run_command(line):
    words = shlex.split(line.partition(" > ")[0], comments=True)
    if words[0] == "python":
        subprocess.run([sys.executable, *words[1:]], check=True)
    elif words[0] == "mptplan":
        arguments = re.sub(r" --full| --(minutes|steps) \S+", "", shlex.join(words[1:]))
        short = BRIEFLY.get(" ".join(words[1:3]), BRIEFLY.get(words[1], ""))
        assert main(shlex.split(f"{arguments} {short}")) == 0, line
    else:
        assert words[0].startswith(FOREIGN), line


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_of_a_page_run_in_turn(page, newcomers_folder):
    names = {"__name__": "__main__"}
    for language, example in examples(page):
        if language == "sh":
            for line in example.replace("\\\n", "").splitlines():
                run_command(line)
        elif saved := re.match(r"# (\w+\.py)\n", example):
            Path(saved[1]).write_text(example)
        else:
            exec(example, names)
    assert "result" not in names or names["result"].status == "solved"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    for target, section in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if section:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert section in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]


def test_the_readme_links_every_page():
    linked = set(re.findall(r"\]\((docs/[\w-]+\.md)\)", (ROOT / "README.md").read_text()))
    assert linked == {f"docs/{page.name}" for page in PAGES[1:]}


def test_every_picture_is_shown():
    shown = {name for page in PAGES for name in re.findall(r"images/([\w.-]+)\)", page.read_text())}
    assert shown == {picture.name for picture in (ROOT / "docs" / "images").iterdir()}
