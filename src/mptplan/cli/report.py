"""Results as text, JSON and CSV."""

import json
import math
import statistics
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mptplan.maps import Map
from mptplan.maps.queries import Ends
from mptplan.result import Result
from mptplan.status import Status

MOST_WAYPOINTS = 12
CSV_HEADER = "start_x,start_y,start_yaw,goal_x,goal_y,goal_yaw,status,length,vertices,guide,seconds"


def as_text(result: Result, world: Map, trajectory: NDArray[np.float64] | None = None) -> str:
    if result.status in (Status.START_OUTSIDE, Status.GOAL_OUTSIDE):
        return f"{result.status}: {result.message}, which {_bounds(world)}"
    if result.status is not Status.SOLVED:
        return f"{result.status}: {result.message}"
    rows = [f"{x:10.3f} {y:10.3f} {yaw:8.3f}" for x, y, yaw in result.waypoints]
    if len(rows) > MOST_WAYPOINTS:
        half = MOST_WAYPOINTS // 2 - 1
        rows[half:-half] = [f"    ... {len(rows) - 2 * half} more; --json prints them all"]
    cusps = len(result.cusps)
    headline = (
        f"solved: {result.length:.3f} m in {result.timings['total'] * 1000:.2f} ms "
        f"({result.vertices:,} vertices, guide {result.guide}); "
        f"clearance {result.clearance:.3f} m, {cusps} cusp{'s' * (cusps != 1)}"
    )
    if trajectory is not None:
        headline += f", {trajectory[-1, 0]:.2f} s to drive"
    return "\n".join([headline, f"{'x':>10} {'y':>10} {'yaw':>8}", *rows])


def as_json(result: Result, step: float, trajectory: NDArray[np.float64] | None = None) -> str:
    """JSON has no infinity, so without a path the length, cost and clearance are null."""
    solved = result.status is Status.SOLVED
    record = {
        "status": result.status,
        "message": result.message,
        "length": result.length if solved else None,
        "cost": result.cost if solved else None,
        "clearance": result.clearance if solved else None,
        "escaped": result.escaped,
        "vertices": result.vertices,
        "guide": result.guide,
        "explored": result.explored,
        "timings": result.timings,
        "waypoints": result.waypoints.tolist(),
        "segments": result.segments.tolist(),
        "poses": result.poses(step).tolist(),
    }
    if result.robot.turning_radius is not None:
        record["controls"] = result.controls().tolist()
    if trajectory is not None:
        record["trajectory"] = trajectory.tolist()
    return json.dumps(record, allow_nan=False)


def as_csv(queries: Sequence[Ends], results: Sequence[Result]) -> str:
    """The table is itself a file of queries. No field holds a user's text, so none needs quoting."""
    lines = [CSV_HEADER]
    for (start, goal), result in zip(queries, results, strict=True):
        length = result.length if math.isfinite(result.length) else ""
        outcome = result.status, length, result.vertices, result.guide, f"{result.timings['total']:.6f}"
        lines.append(",".join(map(str, (*(*start, "")[:3], *(*goal, "")[:3], *outcome))))
    return "\n".join(lines)


def tally(results: Sequence[Result]) -> str:
    counts = ", ".join(
        f"{count} {status}" for status, count in Counter(result.status for result in results).most_common()
    )
    median = statistics.median(result.timings["total"] for result in results)
    return f"{counts}; median {median * 1000:.2f} ms a query"


def _bounds(world: Map) -> str:
    rows, cols = world.shape
    corners = world.to_world([(0, 0), (cols, 0), (cols, rows), (0, rows)]).round(3) + 0.0
    if world.origin[2]:
        return "has its corners at " + ", ".join(f"({x:.10g}, {y:.10g})" for x, y in corners)
    (left, bottom), (right, top) = corners[::2]
    return f"spans x {left:.10g} to {right:.10g} and y {bottom:.10g} to {top:.10g}"
