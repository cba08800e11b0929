"""A path as a file for a controller."""

import json
import math
from os import PathLike

import numpy as np

from mptplan._runtime.files import replacing, require_writable
from mptplan.errors import InputError
from mptplan.result import Result

SUFFIXES = (".csv", ".json")
SAMPLE_COLUMNS = ("x", "y", "yaw", "distance", "curvature", "direction")


def save_path(path: str | PathLike[str], result: Result, step: float) -> None:
    """Write `result.samples(step)` as CSV or JSON, as the file's name says."""
    suffix, samples = require_writable(path, SUFFIXES), result.samples(step)
    if not math.isfinite(result.length):
        raise InputError(f"the result is {result.status}, so it has no path to write to {path}")
    with replacing(path) as draft:
        if suffix == ".csv":
            np.savetxt(draft, samples, "%.17g", ",", header=",".join(SAMPLE_COLUMNS), comments="")
        else:
            poses = [dict(zip(SAMPLE_COLUMNS, row, strict=True)) for row in samples.tolist()]
            draft.write_text(json.dumps({"length": result.length, "cost": result.cost, "poses": poses}))
