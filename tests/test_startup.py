"""What a fresh process imports, compiles and finds in the cache."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from scenes import ALGORITHMS

import mptplan
from mptplan._runtime import kernel_cache

# A kernel is looked up in the cache whether it is then loaded or compiled.
PRELUDE = """
import json, sys
import numba
import numpy as np
import mptplan
from mptplan._runtime import kernel_cache

looked_up, read = [], kernel_cache.read
kernel_cache.read = lambda name, signature: looked_up.append(f"{name}{signature}") or read(name, signature)

def kernels():
    modules = [module for name, module in sys.modules.items() if name.startswith("mptplan")]
    members = [member for module in modules for member in vars(module).values()]
    return {member for member in members if isinstance(member, numba.core.dispatcher.Dispatcher)}

def loaded():
    return set(looked_up)
"""
PLAN = """
on_import, late = [kernel.__name__ for kernel in kernels() if kernel.signatures], set()
guide, algorithm = sys.argv[1:]
blocked = np.zeros((300, 400), bool)
blocked[:200, 200] = blocked[250, 300:] = blocked[250:, 300] = True
world = mptplan.Map.from_array(blocked, 0.05, (0, 0, 0.001))
shapes = {"radius": 0}, {"radius": 0.2}, {"footprint": [(0.4, 0), (-0.1, 0.2), (-0.1, -0.2)]}
for motion, shape in zip(("holonomic", "differential", "dubins", "reeds-shepp"), (*shapes, shapes[1])):
    turning_radius = 1 if motion in ("dubins", "reeds-shepp") else None
    robot = mptplan.Robot(**shape, motion=motion, turning_radius=turning_radius)
    for explore in (True, False):
        planner = mptplan.Planner(world, robot, guide, algorithm, explore=explore, keep_tree=True)
        before = loaded()
        for goal in (15, 2, 0), (15, 2), (10.02, 2), (18, 14), (3, 3), (-5, 0), (9.9, 5, 3):
            for options in {}, {"tolerance": 1, "yaw_tolerance": 1}, {"target_length": 1}:
                result = planner.plan((2, 2, 0), goal, max_vertices=300, max_time=0.05, **options)
                result.poses(1), result.region, result.explored, result.headings, result.cusps
        late |= loaded() - before
print(json.dumps([sorted(on_import), sorted(late), sorted(sys.modules)]))
"""
MEASURE = """
from mptplan.space.collision.clearance import measure_clearance
clearance = measure_clearance(np.zeros((5, 5), bool), 4, 1.0)[0]
print(json.dumps([int(clearance.max()), sum(kernel.stats.cache_misses.total() for kernel in kernels())]))
"""


def run(script, *arguments, before="", **environment):
    command = [sys.executable, "-c", before + PRELUDE + script, *arguments]
    finished = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)


@pytest.mark.parametrize(
    ("guide", "algorithm"),
    [("none", "auto"), ("geodesic", "rrtstar"), *(("mpt", name) for name in ALGORITHMS[::2])],
)
def test_importing_and_planning_compile_nothing_and_load_no_heavy_package(guide, algorithm):
    on_import, late, modules = run(PLAN, guide, algorithm)
    assert (on_import, late) == ([], [])
    assert not {"torch", "matplotlib", "shapely", "mptplan.learning", "mptplan.bench", "mptplan.viewer"} & {
        *modules
    }
    assert ("onnxruntime" in modules) == (guide == "mpt")


def test_a_second_process_hits_the_cache_until_any_source_changes(tmp_path):
    copy = shutil.copytree(Path(mptplan.__file__).parent, tmp_path / "mptplan")
    environment = {"PYTHONPATH": str(tmp_path), "MPTPLAN_CACHE_DIR": str(tmp_path / "cache")}
    assert run(MEASURE, **environment) == [160, 1]
    assert run(MEASURE, **environment) == [160, 0]
    with (copy / "errors.py").open("a") as source:
        source.write("# An edit to a file that holds no kernel.\n")
    assert run(MEASURE, **environment) == [160, 1]


def test_every_source_is_in_the_cache_key(monkeypatch):
    sources, read = sorted(Path(mptplan.__file__).parent.rglob("*.py")), Path.read_bytes
    contents, keys = {source: read(source)[:100] for source in sources}, set()
    for edited in sources:
        monkeypatch.setattr(
            Path, "read_bytes", lambda path, edited=edited: contents[path] + b"#" * (path == edited)
        )
        keys.add(kernel_cache._fingerprint.__wrapped__())
    assert len(keys) == len(sources)


def test_kernels_compile_when_every_private_name_of_numba_is_gone(tmp_path):
    before = "import pkgutil, numba\npkgutil.resolve_name = lambda name: __import__('numba.gone')\n"
    before += "del numba.core.compiler.CompileResult._reduce\n"
    assert run(MEASURE, before=before, MPTPLAN_CACHE_DIR=str(tmp_path)) == [160, 1]
    assert not [*tmp_path.iterdir()]


def test_the_package_plans_when_a_private_name_of_numba_is_gone():
    before = "import numba\ndel numba.core.compiler.CompileResult._reduce\n"
    script = """
world = mptplan.Map.from_array([[0, 1, 0], [0, 0, 0]], 1)
print(mptplan.Planner(world, mptplan.Robot(0)).plan((0.5, 0.5), (2.5, 0.5)).length)
"""
    assert run(script, before=before) == pytest.approx(1 + 2**0.5, abs=0.01)


def test_a_routine_can_print_without_machine_code_of_its_own_and_garbage_collection_is_restored(tmp_path):
    script = """
import contextlib, gc, io
from mptplan._runtime.jit import kernel, routine

@routine
def doubled(value):
    print(value)
    return 2 * value

call = kernel(lambda value: doubled(value))
with contextlib.redirect_stdout(io.StringIO()) as printed:
    results = [call(1.5), gc.isenabled()]
    gc.disable()
    results += [call(2), gc.isenabled()]
functions = [len([*each.library.get_defined_functions()]) for each in doubled.compiled.overloads.values()]
print(json.dumps([results, printed.getvalue().split(), functions]))
"""
    assert run(script, MPTPLAN_CACHE_DIR=str(tmp_path)) == [[3.0, True, 4, False], ["1.5", "2"], [0, 0]]


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path):
    (tmp_path / "file").touch()
    assert run(MEASURE, MPTPLAN_CACHE_DIR=str(tmp_path / "file" / "cache")) == [160, 1]


@pytest.mark.parametrize(
    "damage",
    [lambda code: code[:100], lambda code: code[:2048] + bytes(4096) + code[6144:]],
    ids=["cut", "zeroed"],
)
def test_a_damaged_cache_file_is_made_again(tmp_path, damage):
    run(MEASURE, MPTPLAN_CACHE_DIR=str(tmp_path))
    (file,) = tmp_path.glob("*/*")
    file.write_bytes(damage(file.read_bytes()))
    assert run(MEASURE, MPTPLAN_CACHE_DIR=str(tmp_path)) == [160, 1]
    assert run(MEASURE, MPTPLAN_CACHE_DIR=str(tmp_path)) == [160, 0]


def test_first_runs_that_cannot_see_each_other_never_give_one_name_to_different_code(tmp_path):
    script = """
from mptplan.scene.roadmap import group_nodes
indices = np.zeros((1, 2), sys.argv[1])
print(group_nodes(indices, indices, indices[0, :1]))
"""
    names = []
    for kind in ("int32", "int64"):
        run(script, kind, MPTPLAN_CACHE_DIR=str(tmp_path / kind))
        names += [file.name for file in (tmp_path / kind).glob("*/*")]
    assert len(set(names)) == len(names) == 2


def test_a_round_car_s_proofs_are_compiled_with_its_planner():
    script = """
blocked = np.ones((60, 200), bool)
blocked[20:40, :120] = blocked[:, 120:] = False
robot = mptplan.Robot(0.2, motion="dubins", turning_radius=1)
planner = mptplan.Planner(mptplan.Map.from_array(blocked, 0.05), robot)
before = loaded()
status = planner.plan((5, 1.5, 3.14), (8, 1.5, 0), max_time=60).status
print(json.dumps([status, sorted(loaded() - before)]))
"""
    assert run(script) == ["no_path", []]
