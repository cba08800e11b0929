"""The fastest timing of a curve, by a backward and a forward pass over short intervals of it.

Progress is measured in a piece's extent, so a rate is a speed, or on the spot a turn rate. The rate changes
evenly in each phase, and every bound is taken at an interval's worst point, so the limits hold at all times.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import hot_kernel, large_routine, routine
from mptplan.errors import InputError
from mptplan.geometry.sampling import MAX_POSES
from mptplan.geometry.segments import wrap_angle
from mptplan.trajectory.limits import CellLimits
from mptplan.trajectory.pieces import NO_BEND, NO_STEERING, PieceArray, Record, pose_on

TRAJECTORY_COLUMNS = (
    "time",
    "x",
    "y",
    "yaw",
    "speed",
    "turn_rate",
    "curvature",
    "forward_speed",
    "sideways_speed",
)
INTERVALS_PER_CLOTHOID = 3
# The share of the turn acceleration that a changing curvature may use. The rest is for changing speed.
STEERING_SHARE = 0.8
# The last two rows are at least this share of `dt` apart, so that differences between them mean something.
SHORTEST_LAST_STEP = 0.1

# `entry` is the rate at the interval's start, and `top` and `acceleration` are its bounds.
INTERVAL = np.dtype(
    [("piece", int)] + [(name, float) for name in ["along", "extent", "entry", "top", "acceleration"]]
)
# `steering` is the curvature that a car at rest has still to steer through, which it does at `steering_rate`.
PHASE = np.dtype(
    [("piece", int)]
    + [(name, float) for name in ["time", "along", "rate", "acceleration", "steering", "steering_rate"]]
)


class SpeedZones(NamedTuple):
    """A speed mask on the planner's grid. Without one, `levels` is empty."""

    levels: NDArray[np.uint8]
    # The limit at each level in cells a second: row 0 forwards, and row 1 backwards.
    speeds: NDArray[np.float64]


NO_SPEED_ZONES = SpeedZones(np.zeros((0, 0), np.uint8), np.zeros((2, 0)))


def timed_rows(
    pieces: PieceArray, limits: CellLimits, zones: SpeedZones, is_car: bool, dt: float
) -> NDArray[np.float64]:
    """Return `TRAJECTORY_COLUMNS` in the grid frame. Every stop lasts until a row has shown it."""
    pieces = pieces[pieces["extent"] > 0]
    counts = np.where((pieces["sharpness"] != 0) | (pieces["turning_change"] != 0), INTERVALS_PER_CLOTHOID, 1)
    if zones.levels.size:
        counts = np.maximum(counts, np.ceil(pieces["extent"] * np.abs(pieces["gear"])).astype(int))
    intervals = np.zeros(counts.sum() + 1, INTERVAL)
    _bound_intervals(pieces, counts, limits, zones, intervals)
    phases = np.zeros(4 * len(intervals), PHASE)
    count = _write_phases(pieces, intervals, limits.curvature_rate if is_car else math.inf, dt, phases)
    duration = float(phases["time"][count - 1])
    if not duration / dt < MAX_POSES:
        raise InputError(
            f"the trajectory lasts {duration:.6g} s, which is over {MAX_POSES:,} rows at a dt of {dt:g}; "
            "give a larger dt, or higher limits"
        )
    steps = max(math.ceil(duration / dt), 1)
    rows = np.empty((steps + 1, len(TRAJECTORY_COLUMNS)))
    rows[:, 0] = np.arange(steps + 1) * dt
    rows[-1, 0] = max(duration, rows[-2, 0] + SHORTEST_LAST_STEP * dt)
    _sample(pieces, phases[:count], rows)
    return rows


@hot_kernel
def _bound_intervals(
    pieces: PieceArray,
    counts: NDArray[np.int64],
    limits: CellLimits,
    zones: SpeedZones,
    intervals: NDArray[np.void],
) -> None:
    """Cut each piece into its count of intervals, and find the highest rate at the start of each."""
    count = 0
    for index in range(len(pieces)):
        piece = pieces[index]
        top_before = intervals[count - 1]["top"] if index and _runs_into(pieces[index - 1], piece) else 0.0
        for part in range(counts[index]):
            interval, extent = intervals[count], piece["extent"] / counts[index]
            top, acceleration = _bounds(piece, part * extent, extent, limits)
            if zones.levels.size and piece["gear"] != 0.0:
                x, y, _ = pose_on(piece, (part + 0.5) * extent)
                level = slowest_level(zones.levels, x, y, 0.5 * extent)
                top = min(top, zones.speeds[int(piece["gear"] < 0.0), level])
            interval["piece"], interval["along"], interval["extent"] = index, part * extent, extent
            interval["entry"], interval["top"], interval["acceleration"] = (
                min(top, top_before),
                top,
                acceleration,
            )
            count, top_before = count + 1, top
    for index in range(count - 1, -1, -1):
        here, after = intervals[index], intervals[index + 1]
        here["entry"] = min(here["entry"], _rate_across(here, after["entry"]))
    for index in range(count):
        here, after = intervals[index], intervals[index + 1]
        after["entry"] = min(after["entry"], _rate_across(here, here["entry"]))


@routine
def _runs_into(before: Record, after: Record) -> bool:
    """Whether the robot can go from one piece to the next without stopping."""
    extent = before["extent"]
    curvature = before["curvature"] + before["sharpness"] * extent
    course = before["course"] + 0.5 * (before["curvature"] + curvature) * extent
    turning = before["turning"] + before["turning_change"] * extent
    jump = max(abs(after["curvature"] - curvature), abs(after["turning"] - turning))
    bend = abs(wrap_angle(after["course"] - course) * after["gear"])
    return bool((before["gear"] == after["gear"]) & (jump <= NO_STEERING) & (bend <= 2.0 * NO_BEND))


@routine
def _bounds(piece: Record, along: float, extent: float, limits: CellLimits) -> tuple[float, float]:
    """Return the highest rate over part of a piece, and how fast it may change.

    At a rate u the turn rate is `turning` u, so the turn acceleration is `turning_change` u² + `turning` u'.
    """
    if piece["gear"] == 0.0:
        return limits.turn_rate, limits.turn_acceleration
    turning = _largest(piece["turning"], piece["turning_change"], along, extent)
    curvature = _largest(piece["curvature"], piece["sharpness"], along, extent)
    change = abs(piece["turning_change"])
    top = min(
        limits.speed if piece["gear"] > 0.0 else limits.reverse_speed,
        limits.turn_rate / turning,
        math.sqrt(limits.lateral_acceleration / max(turning, curvature)),
        limits.curvature_rate / abs(piece["sharpness"]),
        math.sqrt(STEERING_SHARE * limits.turn_acceleration / change),
    )
    return top, min(limits.acceleration, (limits.turn_acceleration - change * top * top) / turning)


@routine
def _largest(value: float, rate: float, along: float, extent: float) -> float:
    return abs(value + rate * (along + 0.5 * extent)) + abs(0.5 * rate * extent)


@routine
def slowest_level(levels: NDArray[np.uint8], x: float, y: float, reach: float) -> int:
    """Return the highest level among the cells within `reach` of a point, along both axes."""
    level = 0
    for row in range(max(int(y - reach), 0), min(int(y + reach) + 1, levels.shape[0])):
        for col in range(max(int(x - reach), 0), min(int(x + reach) + 1, levels.shape[1])):
            level = max(level, int(levels[row, col]))
    return level


@routine
def _rate_across(interval: Record, rate: float) -> float:
    return math.sqrt(rate * rate + 2.0 * interval["acceleration"] * interval["extent"])


@hot_kernel
def _write_phases(
    pieces: PieceArray,
    intervals: NDArray[np.void],
    curvature_rate: float,
    dt: float,
    phases: NDArray[np.void],
) -> int:
    """Write the phases and return their count. The last is the rest at the end."""
    count, steered = 0, 0.0
    for index in range(len(intervals) - 1):
        interval, piece = intervals[index], pieces[intervals[index]["piece"]]
        along, extent, most = interval["along"], interval["extent"], interval["acceleration"]
        entry, leaving = interval["entry"], intervals[index + 1]["entry"]
        if entry == 0.0:
            phase, steering = phases[count], piece["gear"] * piece["curvature"] - steered
            wait = math.ceil((phase["time"] + abs(steering) / curvature_rate) / dt) * dt - phase["time"]
            phase["steering"], phase["steering_rate"] = steering, steering / max(wait, 1e-300)
            count = _append_phase(phases, count, interval["piece"], along, (0.0, 0.0), wait)
        steered = piece["gear"] * (piece["curvature"] + piece["sharpness"] * (along + extent))
        # Along a clothoid the bounds change with each interval. Reaching for every one would be jerky.
        is_even = (piece["sharpness"] != 0.0) | (piece["turning_change"] != 0.0)
        peak = min(interval["top"], math.sqrt(most * extent + 0.5 * (entry * entry + leaving * leaving)))
        if is_even & (entry + leaving > 1.5 * peak):
            seconds = 2.0 * extent / (entry + leaving)
            count = _append_phase(phases, count, interval["piece"], along, (entry, leaving), seconds)
            continue
        rising, falling = (peak - entry) / most, (peak - leaving) / most
        level = (extent - 0.5 * ((entry + peak) * rising + (peak + leaving) * falling)) / peak
        for first, last, seconds in ((entry, peak, rising), (peak, peak, level), (peak, leaving, falling)):
            count = _append_phase(phases, count, interval["piece"], along, (first, last), seconds)
            along += 0.5 * (first + last) * seconds
    phases[count]["piece"], phases[count]["along"] = len(pieces) - 1, pieces[-1]["extent"]
    phases[count]["rate"] = phases[count]["acceleration"] = 0.0
    return count + 1


@large_routine
def _append_phase(
    phases: NDArray[np.void], count: int, piece: int, along: float, rates: tuple[float, float], seconds: float
) -> int:
    phase = phases[count]
    if seconds <= 0.0:
        phase["steering"] = phase["steering_rate"] = 0.0
        return count
    phase["piece"], phase["along"], phase["rate"] = piece, along, rates[0]
    phase["acceleration"] = (rates[1] - rates[0]) / seconds
    phases[count + 1]["time"] = phase["time"] + seconds
    return count + 1


@hot_kernel
def _sample(pieces: PieceArray, phases: NDArray[np.void], rows: NDArray[np.float64]) -> None:
    """Fill in rows whose times are given."""
    index = 0
    for row in range(len(rows)):
        # The first row of a run belongs to the wait before it, so that its rate is exactly zero.
        time = rows[row, 0]
        while index + 1 < len(phases) and (
            phases[index + 1]["time"] < time * (1 - 1e-14) or row == len(rows) - 1
        ):
            index += 1
        phase, piece = phases[index], pieces[phases[index]["piece"]]
        seconds = time - phase["time"]
        rate = max(phase["rate"] + phase["acceleration"] * seconds, 0.0)
        along, gear = phase["along"] + 0.5 * (phase["rate"] + rate) * seconds, piece["gear"]
        rows[row, 1], rows[row, 2], rows[row, 3] = pose_on(piece, along)
        rows[row, 4] = rows[row, 7] = gear * rate
        rows[row, 5] = rate * (piece["turning"] + piece["turning_change"] * along)
        curvature = piece["curvature"] + piece["sharpness"] * along
        rows[row, 6] = gear * curvature - phase["steering"] + phase["steering_rate"] * seconds
        slip = wrap_angle(piece["course"] + 0.5 * (piece["curvature"] + curvature) * along - rows[row, 3])
        rows[row, 8] = 0.0
        if gear > 0.0 and abs(slip) > NO_BEND:
            rows[row, 7], rows[row, 8] = rate * math.cos(slip), rate * math.sin(slip)
