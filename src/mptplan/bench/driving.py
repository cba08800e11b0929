"""What a robot under way asks for: paths on a costmap, and replans on a map that keeps changing."""

import resource
import statistics
import time
from collections.abc import Iterator

import numpy as np
import pyastar2d
from tqdm import tqdm

from mptplan import Costs, Map, Planner, Robot, Status, worlds
from mptplan.bench.checker import path_faults
from mptplan.bench.costmaps import cheapest_cost, grid_graph, inflate, path_cost
from mptplan.bench.measurements import PEAK_UNIT, Measurement, measurement_report
from mptplan.bench.report import escaped
from mptplan.bench.suites import BUILDING_SHAPE, no_query, random_course
from mptplan.maps.grid import GRADED_COST
from mptplan.worlds.paper import RESOLUTION

DRIVING_RADIUS = 0.2
UPDATE_SHAPE, PATCH = (2000, 2000), 100
SOAK_SHAPE = (240, 240)
SOAK_REPLANS_PER_QUERY = 400
FAULTY = "faulty paths"


def driving_report(maps: dict[str, Map], queries: int, seed: int) -> tuple[str, bool]:
    """Return the report, and whether any path was faulty. Without maps, costmaps are of generated ones."""
    rng = np.random.default_rng(seed)
    generated = {
        name: Map.from_array(worlds.WORLDS[name](rng, BUILDING_SHAPE), RESOLUTION)
        for name in ("rooms", "warehouse", "streets")
    }
    lines = [
        line for name, world in (maps or generated).items() for line in _on_costmap(name, world, queries, rng)
    ]
    lines += [*_updating(queries, rng), *_soak(SOAK_REPLANS_PER_QUERY * queries, rng)]
    has_faults = any(value for name, value, _ in lines if name.endswith(FAULTY))
    return measurement_report("Driving", lines), has_faults


def _on_costmap(name: str, world: Map, count: int, rng: np.random.Generator) -> Iterator[Measurement]:
    """Grid searches keep to cells that hold the robot anywhere, and pay the same rate for each."""
    course = random_course(world, Robot(radius=DRIVING_RADIUS), rng, count)
    costs = inflate(world.blocked, world.resolution, DRIVING_RADIUS)
    rates = 1 + Costs().costmap_weight * (costs / GRADED_COST)
    grid_rates = np.where(course.grid.free, rates, np.inf)
    graph, weights = grid_graph(grid_rates), grid_rates.astype(np.float32)
    planner = Planner(
        Map.from_costmap(costs, 1.0), Robot(radius=DRIVING_RADIUS / world.resolution), objective="length"
    )
    ours, theirs, ratios, faulty = [], [], [], 0
    for (start, goal), _ in course.queries:
        first, last = ((int(y), int(x)) for x, y in (start, goal))
        began = time.perf_counter()
        pyastar2d.astar_path(weights, first, last, allow_diagonal=True)
        theirs.append(time.perf_counter() - began)
        result = planner.plan(start, goal)
        ours.append(result.timings["total"])
        optimum = cheapest_cost(graph, *(row * world.shape[1] + col for row, col in (first, last)))
        solved = result.status is Status.SOLVED
        ratios.append(path_cost(rates, result.poses(0.05)[:, :2]) / optimum if solved else np.inf)
        faulty += solved and bool(path_faults(planner.world, planner.robot, result, start, goal))
    if not ratios:
        raise no_query(name)
    name = escaped(name)
    yield f"{name}: {FAULTY}", faulty, ""
    yield f"{name}: cost over Dijkstra's, median", statistics.median(ratios), ""
    yield f"{name}: within 2% of it", 100 * float(np.mean(np.array(ratios) <= 1.02)), "%"
    yield f"{name}: our median time", 1e3 * statistics.median(ours), " ms"
    yield f"{name}: pyastar2d's over ours", statistics.median(theirs) / statistics.median(ours), "x"


def _updating(count: int, rng: np.random.Generator) -> Iterator[Measurement]:
    robot, blocked = Robot(radius=DRIVING_RADIUS), worlds.paper_forest(rng, UPDATE_SHAPE)
    planner = Planner(Map.from_array(blocked, RESOLUTION), robot, objective="length")
    updating, afresh = [], []
    for query, _ in random_course(planner.world, robot, rng, count).queries:
        row, col = rng.integers(np.subtract(UPDATE_SHAPE, PATCH))
        blocked[row : row + PATCH, col : col + PATCH] = worlds.paper_forest(rng, (PATCH, PATCH))
        world = Map.from_array(blocked, RESOLUTION)
        start, goal = world.to_world(query)
        began = time.perf_counter()
        planner.update(world)
        planner.plan(start, goal)
        updated = time.perf_counter()
        Planner(world, robot, objective="length").plan(start, goal)
        updating.append(updated - began)
        afresh.append(time.perf_counter() - updated)
    yield "changing a patch and replanning", 1e3 * statistics.median(updating), " ms"
    yield (
        "preparing and planning afresh, over that",
        statistics.median(afresh) / statistics.median(updating),
        "x",
    )


def _soak(replans: int, rng: np.random.Generator) -> Iterator[Measurement]:
    """Drive from goal to goal among wandering boxes."""
    robot, still = Robot(radius=DRIVING_RADIUS, motion="differential"), worlds.paper_forest(rng, SOAK_SHAPE)
    planner = Planner(
        Map.from_array(still, RESOLUTION), robot, objective="length", costs=Costs(clearance=0.3)
    )
    queries = (query for query, _ in random_course(planner.world, robot, rng).queries)
    boxes, result, solved, faulty, settled = rng.integers(SOAK_SHAPE, size=(8, 2)), None, 0, 0, 0.0
    for replan in tqdm(range(replans), unit="replan", disable=None):
        if result is not None and 0.5 < result.length < np.inf:
            start = result.poses(0.3, np.pi)[:3][-1]
        else:
            start, goal = planner.world.to_world(next(queries))
        boxes, blocked = (boxes + rng.integers(-2, 3, boxes.shape)) % SOAK_SHAPE, still.copy()
        for row, col in boxes:
            blocked[row : row + 10, col : col + 10] = True
        planner.update(Map.from_array(blocked, RESOLUTION))
        result = planner.plan(start, goal, previous=result, max_vertices=5000)
        if result.status is Status.SOLVED:
            solved += 1
            faulty += bool(path_faults(planner.world, robot, result, start, goal))
        if replan == replans // 10:
            settled = _peak_megabytes()
    yield f"soak: paths from {replans:,} replans", solved, ""
    yield f"soak: {FAULTY}", faulty, ""
    yield "soak: peak memory's growth after the first tenth", _peak_megabytes() - settled, " MB"


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * PEAK_UNIT / 1e6
