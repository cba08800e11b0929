"""How time and memory grow with the map, and what everything round `plan()` costs."""

import itertools
import logging
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from mptplan import InputError, Map, Planner, Robot, load_map, worlds
from mptplan.bench.measurements import PEAK_UNIT, Measurement, measurement_report
from mptplan.bench.suites import random_course
from mptplan.maps.queries import Ends
from mptplan.plot import save_plot
from mptplan.worlds.paper import RESOLUTION

RADIUS = 0.2
REPEATS = 3
BATCH = 100
# A process inherits its parent's peak memory, so a small launcher stands between.
LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""

logger = logging.getLogger("mptplan")


def scale_report(side: int, guide: str, model: Path | None, seed: int) -> str:
    """Measure on square maps of `side` cells, and of a tenth of that area."""
    with tempfile.TemporaryDirectory() as folder:
        survey = _Survey(Path(folder), guide, model, seed)
        sections = [survey.growth(name, side) for name in ("forest", "rooms")]
        lines = []
        for line in itertools.chain(
            *sections, survey.surroundings(side), survey.many_queries(side // 2), survey.start_up()
        ):
            logger.info("Measured: %s", line[0])
            lines.append(line)
    return measurement_report(f"Scale, with guide {guide}", lines)


def _milliseconds(work: Callable[[], object], repeats: int = REPEATS) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return 1e3 * statistics.median(times)


def _there_and_back(planner: Planner, other: Map) -> None:
    world = planner.world
    planner.update(other)
    planner.update(world)


class _Survey:
    def __init__(self, folder: Path, guide: str, model: Path | None, seed: int) -> None:
        self.folder, self.guide, self.model, self.seed = folder, guide, model, seed
        self.robot = Robot(radius=RADIUS)

    def growth(self, name: str, side: int) -> Iterator[Measurement]:
        firsts, laters = [], []
        for cells in (round(side / 10**0.5), side):
            world, queries = self._problem(name, cells, 20)
            planner = self._planner(world)
            planner.plan(*queries[0])
            first_queries = (partial(self._prepare_and_plan, world, query) for query in queries[:5])
            firsts.append(statistics.median(_milliseconds(work, 1) for work in first_queries))
            laters.append(
                statistics.median(_milliseconds(partial(planner.plan, *query), 1) for query in queries[1:])
            )
            yield f"{name} {cells} x {cells}: preparing and the first query", firsts[-1], " ms"
            yield f"{name} {cells} x {cells}: a later query", laters[-1], " ms"
        transform = _milliseconds(partial(ndimage.distance_transform_edt, ~world.blocked))
        yield f"{name} {side} x {side}: SciPy's distance transform", transform, " ms"
        yield f"{name}: preparing and the first query, over the transform", firsts[1] / transform, "x"
        yield f"{name}: ten times the area, preparing and the first query", firsts[1] / firsts[0], "x"
        yield f"{name}: ten times the area, a later query", laters[1] / laters[0], "x"

    def surroundings(self, side: int) -> Iterator[Measurement]:
        for cells in (480, side):
            world, queries = self._problem("rooms", cells, BATCH)
            name, planner, image = f"rooms {cells} x {cells}", self._planner(world), self._saved(world)
            result = planner.plan(*queries[0])
            yield f"{name}: loading", _milliseconds(partial(load_map, image, RESOLUTION)), " ms"
            yield f"{name}: poses at every cell", _milliseconds(partial(result.poses, RESOLUTION)), " ms"
            plot = partial(save_plot, self.folder / "plot.png", world, self.robot, [result])
            yield f"{name}: plotting", _milliseconds(plot), " ms"
            one, two = (_milliseconds(partial(planner.plan_many, queries, threads=count)) for count in (1, 2))
            yield f"{name}: {len(queries)} queries on one thread", one, " ms"
            yield f"{name}: the speed-up on two threads", one / two, "x"
        seconds, megabytes = self._command(world, queries[0])
        yield f"{name}: `mptplan plan`, from process start", seconds, " s"
        yield f"{name}: its peak memory", megabytes, " MB"

    def many_queries(self, side: int) -> Iterator[Measurement]:
        """The exact search, for a point and with no guide."""
        for cells in (round(side / 10**0.5), side):
            world, queries = self._problem("forest", cells, BATCH)
            name, planner = f"forest {cells} x {cells}, a point", Planner(world, Robot(radius=0.0))
            first = _milliseconds(partial(planner.plan_many, queries, threads=1), 1)
            yield f"{name}: a query of a first batch", 1e3 * first / len(queries), " us"
        starts, goals = zip(*queries, strict=True)
        mixed = [(start, goal) for start in starts[: 5 * REPEATS] for goal in goals]
        planner.plan_many(mixed)
        one, two = (_milliseconds(partial(planner.plan_many, mixed, threads=count)) for count in (1, 2))
        yield f"{name}: a query of a later batch", 1e3 * one / len(mixed), " us"
        yield f"{name}: the speed-up on two threads", one / two, "x"
        fixed = _milliseconds(partial(planner.plan, starts[0], starts[0]), BATCH)
        yield f"{name}: the fixed cost of `plan`", 1e3 * fixed, " us"
        table = _milliseconds(partial(planner.cost_table, starts, goals, threads=1), 1)
        yield f"{name}: a pair of a {len(starts)} x {len(goals)} table", 1e3 * table / len(starts) ** 2, " us"

        planner, patched = self._planner(world), world.blocked.copy()
        patched[side // 2 : side // 2 + 100, side // 2 : side // 2 + 100] ^= True
        moved = Map.from_array(np.roll(world.blocked, -10, axis=1), RESOLUTION, (10 * RESOLUTION, 0.0, 0.0))
        name = f"forest {side} x {side}"
        yield f"{name}: preparing", _milliseconds(partial(self._planner, world)), " ms"
        for change, other in (
            ("a patch of 100 x 100", Map.from_array(patched, RESOLUTION)),
            ("a move of 10 cells", moved),
        ):
            yield (
                f"{name}: updating after {change}",
                _milliseconds(partial(_there_and_back, planner, other)) / 2,
                " ms",
            )

    def start_up(self) -> Iterator[Measurement]:
        world, (query,) = self._problem("forest", 480, 1)
        run = partial(self._command, world, query, MPTPLAN_CACHE_DIR=str(self.folder / "cache"))
        yield "forest 480 x 480: the first `mptplan plan`, which compiles", run()[0], " s"
        yield "forest 480 x 480: a later one", statistics.median(run()[0] for _ in range(REPEATS)), " s"

    def _problem(self, name: str, side: int, count: int) -> tuple[Map, list[Ends]]:
        rng = np.random.default_rng(self.seed)
        generate = worlds.paper_forest if name == "forest" else worlds.WORLDS[name]
        world = Map.from_array(generate(rng, (side, side)), RESOLUTION)
        drawn = [query for query, _ in random_course(world, self.robot, rng, count).queries]
        return world, [(tuple(start), tuple(goal)) for start, goal in world.to_world(drawn).tolist()]

    def _planner(self, world: Map) -> Planner:
        return Planner(world, self.robot, guide=self.guide, model=self.model)

    def _prepare_and_plan(self, world: Map, query: Ends) -> None:
        self._planner(world).plan(*query)

    def _saved(self, world: Map) -> Path:
        path = self.folder / "map.pgm"
        Image.fromarray(np.where(world.blocked[::-1], np.uint8(0), np.uint8(254))).save(path)
        return path

    def _command(self, world: Map, query: Ends, **environment: str) -> tuple[float, float]:
        """Return the seconds and peak megabytes of one `mptplan plan`."""
        start, goal = (",".join(map(str, pose)) for pose in query)
        command = [
            sys.executable,
            "-c",
            LAUNCHER,
            sys.executable,
            "-m",
            "mptplan",
            "plan",
            self._saved(world),
        ]
        command += [f"--resolution={RESOLUTION}", f"--radius={RADIUS}", f"--start={start}", f"--goal={goal}"]
        command += [f"--guide={self.guide}", *([f"--model={self.model}"] if self.model else [])]
        finished = subprocess.run(
            list(map(str, command)), env=os.environ | environment, capture_output=True, text=True, check=False
        )
        if finished.returncode:
            raise InputError(f"`mptplan plan` ended with status {finished.returncode}; try another --seed")
        seconds, peak = map(float, finished.stdout.split())
        return seconds, peak * PEAK_UNIT / 1e6
