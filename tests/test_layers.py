"""The package's layout, read from its source."""

import ast
import graphlib
from collections import defaultdict
from pathlib import Path

import pytest

import mptplan

ROOT = Path(mptplan.__file__).parent
SOURCES = {path.relative_to(ROOT): ast.parse(path.read_bytes()) for path in sorted(ROOT.rglob("*.py"))}
MODULES = {
    ".".join(("mptplan", *path.with_suffix("").parts)).removesuffix(".__init__"): path for path in SOURCES
}


def imported_by(tree):
    """The dotted names that a module imports anywhere, also inside functions and for type checking."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def our_imports(tree):
    """The files of the package that a module imports from."""
    for name in imported_by(tree):
        if name.partition(".")[0] == "mptplan":
            yield MODULES.get(name) or MODULES[name.rpartition(".")[0]]


def constants(tree):
    for node in tree.body:
        targets = (
            node.targets
            if isinstance(node, ast.Assign)
            else [node.target]
            if isinstance(node, ast.AnnAssign)
            else []
        )
        for target in targets:
            yield from (
                name.id for name in ast.walk(target) if isinstance(name, ast.Name) and name.id.isupper()
            )


def test_an_import_inside_a_function_is_seen():
    tree = ast.parse("def draw():\n    from mptplan.plot import elements, save_plot")
    assert [*our_imports(tree)] == [Path("plot/elements.py"), Path("plot/__init__.py")]


@pytest.mark.parametrize("unit", [lambda path: path.parts[0], str], ids=["folders", "modules"])
def test_imports_run_one_way(unit):
    needs = defaultdict(set)
    for path, tree in SOURCES.items():
        needs[unit(path)] |= {*map(unit, our_imports(tree))} - {unit(path)}
    graphlib.TopologicalSorter(needs).prepare()


def test_only_learning_imports_pytorch():
    users = {
        path.parts[0]
        for path, tree in SOURCES.items()
        for name in imported_by(tree)
        if name.partition(".")[0] == "torch"
    }
    assert users == {"learning"}


def test_at_most_ten_modules_lie_at_the_top():
    assert len([*ROOT.glob("*.py")]) <= 10


def test_no_two_constants_share_a_name():
    homes = defaultdict(set)
    for path, tree in SOURCES.items():
        for name in constants(tree):
            homes[name].add(str(path))
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
