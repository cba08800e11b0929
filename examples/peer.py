"""A peer for `mptplan bench --peer-command` that answers with mptplan itself.

Copy it to wrap another planner, or run it with another release's Python to race that release. Its one
optional argument holds more options for `Planner`, as JSON: '{"objective": "length"}'.
"""

import json
import sys
import time

import numpy as np

from mptplan import Map, Planner, Robot

options = json.loads(sys.argv[1]) if len(sys.argv) > 1 else {}
for line in sys.stdin:
    word, *values = line.split()
    if word == "map":
        rows, resolution = int(values[1]), float(values[2])
        costs = np.array([np.frombuffer(bytes.fromhex(next(sys.stdin)), np.uint8) for _ in range(rows)])
        world = Map.from_costmap(costs, resolution)
    elif word == "motion":
        motion = {"motion": values[0], "turning_radius": float(values[1]) or None}
    elif word == "radius":
        robot = Robot(radius=float(values[0]), **motion)
    elif word == "footprint":
        robot = Robot(footprint=np.array(values, float).reshape(-1, 2), **motion)
    elif word == "prepare":
        # The first planner of a process loads the compiled code, which is no part of preparing a map.
        Planner(Map.from_array(np.eye(8), resolution), robot, **options)
        began = time.process_time()
        planner = Planner(world, robot, **options)
        print("ready", time.process_time() - began, flush=True)
    elif word == "plan":
        numbers = [float(value) for value in values]
        began = time.process_time()
        result = planner.plan(numbers[:3], numbers[3:6], max_time=numbers[6])
        seconds = time.process_time() - began
        status = result.status if result.status in ("solved", "timeout") else "no_path"
        print(status, seconds, *result.poses(resolution / 2).ravel(), flush=True)
