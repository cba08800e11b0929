"""The rows of the tables: each of the paper's methods with each model, and the ones that we add."""

import hashlib
import sys
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from mptplan import Guide, InputError
from mptplan.bench.own_guide import guide_name, load_guide, require_distinct
from mptplan.bench.paper.ceiling import CEILING
from mptplan.bench.paper.scenarios import TABLES, Scenario
from mptplan.errors import require_choice
from mptplan.guides.model import SHIPPED_MODEL
from mptplan.guides.model_file import SHIPPED, ModelFile, open_model

SMALL_MAPS, DISCS = ("forest", "maze"), ("forest", "maze", "sizes")
NETWORKS = {"compact": "compact", "paper": "paper's network", "custom": "own network"}


class Method(NamedTuple):
    name: str
    algorithm: str
    guide: str | Guide = "none"
    tables: tuple[str, ...] = TABLES
    explore: bool = False
    # Whether it works towards the expert's length, or ends by itself.
    has_target: bool = True
    tighten: bool = False
    ceiling: int = CEILING
    # Whether the search is told only the region, and so draws evenly in it as the paper does.
    even: bool = False


def _guided(name: str, guide: str | Guide) -> tuple[Method, ...]:
    return (
        Method(f"{name}-RRT*", "rrtstar", guide),
        Method(f"{name}-IRRT*", "informed-rrtstar", guide, DISCS),
        Method(f"{name}-RRT*-EE", "rrtstar", guide, explore=True),
    )


METHODS = (
    Method("RRT*", "rrtstar"),
    Method("IRRT*", "informed-rrtstar", tables=DISCS),
    Method("BIT*", "bitstar", tables=SMALL_MAPS),
    Method("SST", "sst", tables=("cars",)),
    # These two end on their first path, as in their own papers. A vertex costs them far more.
    Method("MPNet", "mpnet", tables=SMALL_MAPS, has_target=False, ceiling=5000),
    Method("NEXT-KS", "next", tables=SMALL_MAPS, has_target=False, ceiling=2000),
    *(method._replace(tables=SMALL_MAPS) for method in _guided("UNet", "unet") if not method.explore),
    *_guided("MPT", "mpt"),
    Method("MPT-RRT*-even", "rrtstar", "mpt", SMALL_MAPS, even=True),
    *_guided("Geodesic", "geodesic"),
    Method("Geodesic-RRT*-even", "rrtstar", "geodesic", SMALL_MAPS, even=True),
    Method("Default", "auto", "auto", explore=True, has_target=False, tighten=True, ceiling=50 * CEILING),
)
SHIPPED_MODELS = {
    "guide mpt": SHIPPED_MODEL,
    "guide unet": SHIPPED / "unet.onnx",
    "algorithm mpnet": SHIPPED / "mpnet.onnx",
    "algorithm next": SHIPPED / "next.onnx",
}


class Entry(NamedTuple):
    label: str
    method: Method
    # A hash of the weights, or of the source of the user's guide, so that a change is measured afresh.
    digest: str = ""
    model: Path | None = None
    motions: Sequence[str] = ("holonomic", "dubins")
    position_codes: str = "none"

    def runs_in(self, scenario: Scenario) -> bool:
        return scenario.table in self.method.tables and scenario.robot.motion in self.motions


def choose_entries(
    models: Sequence[str | PathLike[str]], guides: Sequence[str | Guide], planners: Sequence[str] | None
) -> list[Entry]:
    """Return the rows of `planners`, by default all, for each model; then those of `guides`."""
    names = [method.name for method in METHODS]
    chosen = [require_choice("the planner", name, names) for name in planners or names]
    files = [open_model(path) for path in models]
    entries = [entry for method in METHODS if method.name in chosen for entry in _entries_of(method, files)]
    entries += [entry for guide in guides for entry in _own_entries(guide)]
    require_distinct(entry.label for entry in entries)
    return entries


def _entries_of(method: Method, files: list[ModelFile]) -> Iterator[Entry]:
    use = f"algorithm {method.algorithm}" if method.guide == "none" else f"guide {method.guide}"
    if use not in SHIPPED_MODELS:
        yield Entry(method.name, method)
        return
    label = f"{method.name} (compact)" if method.guide == "mpt" else method.name
    yield Entry(label, method, _digest(SHIPPED_MODELS[use]))
    for file in files:
        if file.use == use:
            network = f"{NETWORKS[file.preset]}, " if file.preset in NETWORKS else ""
            label, codes = f"{method.name} ({network}{file.path.name})", file.record.get("position_codes")
            yield Entry(label, method, _digest(file.path), file.path.resolve(), file.motions, str(codes))


def _own_entries(guide: str | Guide) -> Iterator[Entry]:
    loaded = load_guide(guide)
    if not callable(getattr(loaded, "propose", None)):
        raise InputError(
            f"the guide is {guide!r}; give module:attribute or an object with propose(query), "
            "since the built-in guides have rows already"
        )
    module = guide.partition(":")[0] if isinstance(guide, str) else type(guide).__module__
    source = Path(getattr(sys.modules[module], "__file__", None) or "")
    digest = _digest(source) if source.is_file() else ""
    return (Entry(method.name, method, digest) for method in _guided(guide_name(guide), guide))


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
