"""A path as a file for a controller."""

import json
from os import PathLike

import numpy as np

from mptplan._runtime.files import replacing, require_writable
from mptplan.errors import InputError
from mptplan.result import Result
from mptplan.status import Status

SUFFIXES = (".csv", ".json")
SAMPLE_COLUMNS = ("x", "y", "yaw", "distance", "curvature", "direction")


def save_path(path: str | PathLike[str], result: Result, step: float) -> None:
    """Write `result.samples(step)` as CSV or JSON, as the file's name says."""
    if result.status is not Status.SOLVED:
        raise InputError(f"the result is {result.status}, so it has no path to write to {path}")
    save_outcome(path, result, step)


def save_outcome(path: str | PathLike[str], result: Result, step: float) -> None:
    """As `save_path`, but a failure gives a file without poses, so that no older path is left to follow."""
    suffix, samples = require_writable(path, SUFFIXES), result.samples(step)
    with replacing(path) as draft:
        if suffix == ".csv":
            np.savetxt(draft, samples, "%.17g", ",", header=",".join(SAMPLE_COLUMNS), comments="")
        else:
            length, cost = (result.length, result.cost) if len(samples) else (None, None)
            poses = [dict(zip(SAMPLE_COLUMNS, row, strict=True)) for row in samples.tolist()]
            draft.write_text(
                json.dumps({"status": result.status, "length": length, "cost": cost, "poses": poses})
            )
