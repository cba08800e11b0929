"""Random queries against independent answers, for longer than the suite can: python tests/fuzz.py 100000"""

import itertools
import math
import sys
import time
import traceback
from collections import Counter

import numpy as np
import shapely
from scenes import (
    ALGORITHMS,
    BODIES,
    CELL,
    GUIDES,
    SHAPES,
    bodies_at,
    clutter,
    drive,
    make_robot,
    obstacles_of,
)
from scipy import ndimage

from mptplan import Costs, Limits, Map, Planner
from mptplan.bench.checker import path_faults
from mptplan.bench.trajectory_checker import trajectory_faults
from mptplan.worlds import WORLDS

QUERIES_PER_MAP = 40
MAX_TIME = 0.02
# Points along a cell's side in the lattice that shows where a disc can go.
FINE = 3
# Metres. An end that is closer than this to touching may be called free or blocked.
DOUBT = 1e-6
# The share of solved queries whose trajectory is made and checked.
TIMED_SHARE = 0.25


class Arena:
    """A random map, robot and planner. Poses here are in metres from the map's corner."""

    def __init__(self, seed):
        rng = self.rng = np.random.default_rng(seed)
        shape, kind = tuple(rng.integers(24, 130, 2).tolist()), rng.integers(3)
        if kind == 0:
            blocked = clutter(rng, shape, rng.integers(1, 30), 30)
        elif kind == 1:
            blocked = rng.random(shape) < rng.choice([0.002, 0.01, 0.05, 0.3])
        else:
            blocked = WORLDS[rng.choice(list(WORLDS))](rng, (shape[0] + 32, shape[1] + 32))
        body, motion = BODIES[rng.integers(len(BODIES))] if rng.random() < 0.75 else ("disc", "holonomic")
        # Half of the robots are a whole number of half cells wide, so that they fit some gaps exactly.
        size, exact = rng.uniform(0.15, 1), rng.random() < 0.5
        sized = {name: size * np.array(value) for name, value in SHAPES[body].items()}
        if exact and body == "disc":
            sized["radius"] = rng.integers(1, 7) * CELL / 2
        self.robot = make_robot(motion, rng.uniform(0.03, 0.8), **{k: v.tolist() for k, v in sized.items()})
        self.world = Map.from_array(blocked, CELL, rng.uniform(-50, 50, 3) * rng.integers(2))
        self.planner = Planner(
            self.world,
            self.robot,
            str(rng.choice(GUIDES)),
            str(rng.choice(["auto", "auto", *ALGORITHMS])),
            costs=Costs(clearance=0.3 * (rng.random() < 0.15)),
            tighten=rng.random() < 0.8,
            explore=rng.random() < 0.85,
        )
        self.obstacles, self.timing_rng = obstacles_of(blocked), np.random.default_rng([seed, 1])
        fine = np.pad(~blocked.repeat(FINE, 0).repeat(FINE, 1), 1)
        room = (ndimage.distance_transform_edt(fine)[1:-1, 1:-1] - math.sqrt(2)) * CELL / FINE
        self.rooms = ndimage.label(room > self.robot.reach)[0]

    def is_near_obstacle(self, poses, gap):
        return shapely.dwithin(self.obstacles, bodies_at(self.robot, poses), (self.robot.radius or 0) + gap)

    def overlaps(self, pose):
        if self.robot.footprint is None and self.robot.radius:
            return self.is_near_obstacle(pose, -DOUBT)[0]
        body = bodies_at(self.robot, pose)[0]
        if self.robot.footprint is None:
            return self.obstacles.contains(body.buffer(DOUBT))
        return self.obstacles.intersects(body.buffer(-DOUBT))

    def pose(self):
        """Mostly a free one, and often on the grid's lines."""
        rng = self.rng
        poses = rng.uniform((0, 0, -4), (*self.world.shape[::-1], 4), (12, 3))
        if rng.random() < 0.3:
            poses = (poses * 2).round() * (0.5, 0.5, math.pi / 4)
        poses *= (CELL, CELL, 1)
        return poses[0 if rng.random() < 0.05 else self.is_near_obstacle(poses, 0).argmin()]

    def drive_from(self, pose):
        """Return the end of a random drive that keeps a centimetre from every obstacle."""
        rng, robot = self.rng, self.robot
        for _ in range(10):
            distance = rng.uniform(0.05, 0.6) * (1 if robot.motion == "dubins" else rng.choice([-1, 1]))
            turn = rng.choice([-1, 0, 1]) * (distance / robot.turning_radius if robot.turning_radius else 1)
            distance *= not (robot.motion == "differential" and turn)
            count = 2 + math.ceil((abs(distance) + robot.reach * abs(turn)) / 0.02)
            track = drive(pose, distance, turn, count)
            pose = pose if self.is_near_obstacle(track, 0.0101).any() else track[-1]
        return pose

    def has_room_between(self, start, goal):
        """Whether a disc round the whole robot can go, and so can any robot that reverses."""
        cells = (np.array([start, goal])[:, 1::-1] * FINE / CELL).astype(int)
        first, last = self.rooms[tuple(cells.clip(0, np.subtract(self.rooms.shape, 1)).T)]
        return self.robot.motion != "dubins" and first == last != 0

    def timing_faults(self, result):
        """Check a trajectory under random limits, of which the last three are often left unset."""
        rng = self.timing_rng
        values = np.exp(rng.uniform(math.log(0.2), math.log(4), 7)).tolist()
        rate, reverse, turning = (value if rng.random() < 0.6 else None for value in values[4:])
        limits = Limits(*values[:4], rate, reverse_speed=reverse, turn_acceleration=turning)
        dt = float(rng.choice([0.02, 0.05, 0.3]))
        return trajectory_faults(self.world, result, limits, result.trajectory(limits, dt), dt)

    def ask(self):
        """Plan one query. Return its status, the CPU seconds it ran over its limit, and what is wrong."""
        rng, start, is_driven = self.rng, self.pose(), self.rng.random() < 0.25
        goal = self.drive_from(start) if is_driven else self.pose()
        slack = (
            {"tolerance": rng.random(), "yaw_tolerance": rng.choice([0, 0.5])} if rng.random() < 0.2 else {}
        )
        first, last = self.world.to_world(np.array([start, goal]) / (CELL, CELL, 1))
        first = first[: rng.integers(2, 4)] if not self.robot.has_heading else first
        last, rounding = last[: rng.integers(2, 4)], 0.3 * (rng.random() < 0.15)
        began = time.thread_time()
        result = self.planner.plan(first, last, MAX_TIME, corner_radius=rounding, **slack)
        overrun, status = time.thread_time() - began - MAX_TIME, str(result.status)
        faults = []
        if status == "solved":
            faults = path_faults(self.world, self.robot, result, first, last, **slack)
            if self.timing_rng.random() < TIMED_SHARE:
                faults += self.timing_faults(result)
        elif status == "no_path" and (is_driven or self.has_room_between(start, goal)):
            faults = ["there is a path"]
        elif status.endswith(("blocked", "outside")):
            faults = ["the end is free"] * (
                not self.is_near_obstacle(start if "start" in status else goal, DOUBT)[0]
            )
        if self.overlaps(start) and not status.startswith("start"):
            faults.append("the start is blocked")
        return status, overrun, faults


def fuzz(queries, first_seed=0):
    """Return the count of each status, the worst overrun, and every fault."""
    statuses, worst, faults = Counter(), 0.0, []
    for seed in itertools.islice(itertools.count(first_seed), math.ceil(queries / QUERIES_PER_MAP)):
        try:
            arena = Arena(seed)
            for number in range(QUERIES_PER_MAP):
                status, overrun, found = arena.ask()
                statuses[status] += 1
                worst = max(worst, overrun)
                faults += [f"seed {seed}, query {number}, {status}: {fault}" for fault in found]
        except Exception:
            faults.append(f"seed {seed}: {traceback.format_exc()}")
    return statuses, worst, faults


if __name__ == "__main__":
    statuses, worst, faults = fuzz(*map(int, sys.argv[1:]))
    print(*faults, f"{len(faults)} faults in {statuses.total():,} queries: {dict(statuses)}", sep="\n")
    print(f"The longest call ran {1000 * worst:.0f} ms over its limit.")
    sys.exit(bool(faults))
