"""A path or a trajectory as a file for a controller."""

import json
from os import PathLike

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.files import replacing, require_writable
from mptplan.errors import InputError
from mptplan.result import Result
from mptplan.status import Status
from mptplan.trajectory.limits import DEFAULT_DT, Limits
from mptplan.trajectory.timing import TRAJECTORY_COLUMNS

SUFFIXES = (".csv", ".json")
SAMPLE_COLUMNS = ("x", "y", "yaw", "distance", "curvature", "direction")


def save_path(path: str | PathLike[str], result: Result, step: float) -> None:
    """Write `result.samples(step)` as CSV or JSON, as the file's name says."""
    _require_solved(path, result)
    save_outcome(path, result, result.samples(step))


def save_trajectory(
    path: str | PathLike[str], result: Result, limits: Limits, dt: float = DEFAULT_DT
) -> None:
    """Write `result.trajectory(limits, dt)` as CSV or JSON, as the file's name says."""
    _require_solved(path, result)
    save_outcome(path, result, result.trajectory(limits, dt), is_timed=True)


def save_outcome(
    path: str | PathLike[str], result: Result, rows: NDArray[np.float64], *, is_timed: bool = False
) -> None:
    """Write samples or a trajectory. A failure has no rows, so that no older path is left to follow."""
    suffix = require_writable(path, SUFFIXES)
    key, columns = ("trajectory", TRAJECTORY_COLUMNS) if is_timed else ("poses", SAMPLE_COLUMNS)
    with replacing(path) as draft:
        if suffix == ".csv":
            np.savetxt(draft, rows, "%.17g", ",", header=",".join(columns), comments="")
        else:
            length, cost = (result.length, result.cost) if len(rows) else (None, None)
            records = [dict(zip(columns, row, strict=True)) for row in rows.tolist()]
            draft.write_text(
                json.dumps({"status": result.status, "length": length, "cost": cost, key: records})
            )


def _require_solved(path: str | PathLike[str], result: Result) -> None:
    if result.status is not Status.SOLVED:
        raise InputError(f"the result is {result.status}, so it has no path to write to {path}")
