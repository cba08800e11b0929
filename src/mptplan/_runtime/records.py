"""The versioned JSON record inside every model, checkpoint and data set."""

import json
from os import PathLike
from typing import Any

from mptplan.errors import InputError

RECORD_KEY = "mptplan"


def write_record(kind: str, version: int, **contents: object) -> str:
    return json.dumps({"kind": kind, "version": version, **contents})


def read_record(
    text: str | bytes | None, kind: str, version: int, path: str | PathLike[str], remedy: str
) -> dict[str, Any]:
    """Return a record's contents, unless it is of another kind or newer than `version`."""
    try:
        record = json.loads(text or "")
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict) or record.get("kind") != kind or type(record.get("version")) is not int:
        raise InputError(f"{path} is not an mptplan {kind}; {remedy}")
    if record["version"] > version:
        raise InputError(
            f"{path} is a version {record['version']} {kind}, and this release reads up to {version}; "
            "upgrade mptplan"
        )
    return record
