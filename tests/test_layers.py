import ast
import graphlib
from collections import defaultdict
from pathlib import Path

import mptplan

ROOT = Path(mptplan.__file__).parent


def imported_by(path):
    """The dotted names that a module imports as it loads."""
    for node in ast.parse(path.read_text(encoding="utf-8")).body:
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_run_one_way_and_only_learning_needs_pytorch():
    needs = defaultdict(set)
    for path in ROOT.rglob("*.py"):
        part = path.relative_to(ROOT).parts[0].removesuffix(".py")
        for name in imported_by(path):
            package, _, rest = name.partition(".")
            other = rest.partition(".")[0]
            assert package != "torch" or part == "learning", path
            if package == "mptplan" and other != part:
                needs[part].add("__init__" if other in mptplan.__all__ else other)
    graphlib.TopologicalSorter(needs).prepare()
