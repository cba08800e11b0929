"""The queries of the fleet, tight and tpcap suites."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mptplan import InputError, Map, Robot
from mptplan.bench.outcomes.paths import pose_overlaps
from mptplan.bench.suites import TROLLEY, Suite, no_query, random_stream
from mptplan.maps import load_tpcap
from mptplan.maps.queries import Ends
from mptplan.worlds.tight import TIGHT_PROBLEMS

FLEET = {
    "differential": Robot(footprint=TROLLEY, motion="differential"),
    "forklift": Robot(
        footprint=((1.5, 0.4), (-0.4, 0.4), (-0.4, -0.4), (1.5, -0.4)),
        motion="reeds-shepp",
        turning_radius=1.2,
    ),
    "tugger": Robot(footprint=TROLLEY, motion="dubins", turning_radius=0.8),
}
# Poses in a row that may be blocked before a map counts as too small for a robot.
MOST_BLOCKED_DRAWS = 2000


class QuerySet(NamedTuple):
    """Queries for one robot on one map, in the world frame."""

    # The row of the report that they count towards, and where they come from.
    group: str
    source: str
    world: Map
    robot: Robot
    queries: list[Ends]
    # Whether a path is known to exist, and whether the robot is known to be free at both ends.
    is_solvable: bool = False
    has_free_ends: bool = True


def fleet_sets(maps: Mapping[Path, Map], count: int, seed: int) -> Iterator[QuerySet]:
    """Draw both ends uniformly from the free poses, whether or not any path joins them."""
    for (path, world), (name, robot) in itertools.product(maps.items(), FLEET.items()):
        poses = _free_poses(world, robot, random_stream(seed, f"{path.name} {name}"))
        queries = list(itertools.islice(zip(poses, poses, strict=False), count))
        if len(queries) < count:
            raise InputError(
                f"{path} has no room for the fleet's {name}; check its resolution, or leave it out"
            )
        yield QuerySet(name, str(path), world, robot, queries)


def tight_sets(resolution: float, count: int, seed: int) -> Iterator[QuerySet]:
    for (name, generate), number in itertools.product(TIGHT_PROBLEMS.items(), range(count)):
        source = f"{name} {number}"
        world, robot, start, goal, _ = generate(random_stream(seed, source), resolution)
        yield QuerySet(name, source, world, robot, [(start, goal)], is_solvable=True)


def tpcap_sets(cases: Sequence[Path], resolution: float) -> Iterator[QuerySet]:
    """Each map is moved to zero. Some lie billions of metres away, too far for the checker's precision."""
    for path in cases:
        world, robot, *ends = load_tpcap(path, resolution)
        start, goal = map(tuple, np.subtract(ends, world.origin).tolist())
        moved = replace(world, origin=(0.0, 0.0, 0.0))
        yield QuerySet(path.stem, str(path), moved, robot, [(start, goal)], has_free_ends=False)


def tpcap_files(paths: Sequence[Path]) -> list[Path]:
    """Replace each folder by its .csv files, with Case2 before Case10."""
    files = []
    for path in paths:
        found = (
            sorted(path.glob("*.csv"), key=lambda file: (len(file.name), file)) if path.is_dir() else [path]
        )
        if not found:
            raise InputError(f"{path} holds no .csv file; give a TPCAP case, or a folder of them")
        files += found
    return list(dict.fromkeys(files))


def race_sets(suite: Suite, count: int) -> Iterator[QuerySet]:
    """Take the queries that a race against OMPL would: connected ones, whose straight line is blocked."""
    remaining = count
    for course in suite.courses:
        pairs = [
            course.world.to_world(query).tolist() for query, _ in itertools.islice(course.queries, remaining)
        ]
        if pairs:
            queries: list[Ends] = [(tuple(start), tuple(goal)) for start, goal in pairs]
            yield QuerySet(suite.name, suite.name, course.world, suite.robot, queries)
        if not (remaining := remaining - len(pairs)):
            return
    if remaining == count:
        raise no_query(suite.name)


def _free_poses(world: Map, robot: Robot, rng: np.random.Generator) -> Iterator[tuple[float, ...]]:
    """Each robot of the fleet covers its own origin, so every free pose lies in a free cell."""
    cells, failures = np.flatnonzero(~world.blocked), 0
    while len(cells) and failures < MOST_BLOCKED_DRAWS:
        row, col = divmod(int(rng.choice(cells)), world.shape[1])
        pose = np.array([col + rng.random(), row + rng.random(), rng.uniform(-math.pi, math.pi)])
        failures += 1
        if not len(pose_overlaps(world, robot, pose[None], allowed=1e-9)):
            failures = 0
            yield tuple(world.to_world(pose).tolist())
