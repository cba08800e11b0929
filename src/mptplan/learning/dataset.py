"""The data set format: a folder of shards, each with some maps, their robots and their expert paths."""

import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.files import replacing
from mptplan._runtime.records import RECORD_KEY, read_record, write_record
from mptplan.errors import InputError, require_choice
from mptplan.maps import Map
from mptplan.robot import MOTIONS, Robot
from mptplan.space.objective import with_length_penalties

DATA_SHARD_KIND, DATA_SHARD_VERSION = "data set shard", 1
DATA_SHARD_REMEDY = "restore it or, if it was generated, delete it and run the same 'mptplan generate' again"
# Fifty maps of 10,000 x 10,000 cells take 625 MB.
LARGEST_UNPACKED = 2**30
# A damaged archive can also claim an unknown compression or a password, each a RuntimeError.
DAMAGE = OSError, EOFError, KeyError, TypeError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error


@dataclass(frozen=True)
class Demonstrations:
    """Expert paths of one robot on one map, whose origin is zero."""

    world: Map
    robot: Robot
    ends: NDArray[np.float64]  # (paths, 2, 3): start and goal poses. A yaw of NaN means any heading.
    paths: list[NDArray[np.float64]]  # As `Result.segments`.


def shard_path(folder: Path, index: int) -> Path:
    return folder / f"shard-{index:05}.npz"


def find_shards(folder: Path) -> list[Path]:
    shards = sorted(folder.glob("shard-*.npz"))
    if not shards:
        raise InputError(f"{folder} holds no data set; make one with 'mptplan generate {folder}'")
    return shards


def store_shard(path: Path, contents: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(contents)


def pack_shard(maps: Sequence[Demonstrations], recipe: object) -> bytes:
    described = [
        {
            "shape": demos.world.shape,
            "resolution": demos.world.resolution,
            "robot": asdict(with_length_penalties(demos.robot)),
            "paths": len(demos.paths),
        }
        for demos in maps
    ]
    paths = [segments for demos in maps for segments in demos.paths]
    arrays: dict[str, Any] = {
        RECORD_KEY: np.bytes_(
            write_record(DATA_SHARD_KIND, DATA_SHARD_VERSION, recipe=recipe, maps=described)
        ),
        "cells": np.concatenate([np.packbits(demos.world.blocked) for demos in maps]),
        "ends": np.concatenate([demos.ends for demos in maps]),
        "segment_counts": np.array([len(segments) for segments in paths], np.int64),
        "segments": np.concatenate([np.empty((0, 5)), *paths]),
    }
    contents = io.BytesIO()
    np.savez_compressed(contents, **arrays)
    return contents.getvalue()


def read_motions(path: Path) -> set[str]:
    with _opened(path) as (record, _):
        return {require_choice("motion", entry["robot"]["motion"], MOTIONS) for entry in record["maps"]}


def read_recipe(path: Path) -> tuple[object, int]:
    """Return how a shard was made, and how many maps it holds."""
    with _opened(path) as (record, _):
        return record["recipe"], len(record["maps"])


def shard_checksums(path: Path) -> list[int]:
    """Return the CRC-32 of each array in a shard. They do not depend on its name or its compression."""
    with _opened(path) as (_, stored):
        return [member.CRC for member in stored.zip.infolist()]


def read_shard(path: Path) -> list[Demonstrations]:
    with _opened(path) as (record, stored):
        cells, counts = stored["cells"], stored["segment_counts"]
        ends, segments = stored["ends"].astype(float), stored["segments"].astype(float)
        if ends.shape != (len(counts), 2, 3) or segments.shape != (counts.sum(), 5):
            raise ValueError("its arrays disagree in size")
        if not (np.isfinite(segments).all() and np.isfinite(ends[..., :2]).all()) or np.isinf(ends).any():
            raise ValueError("it holds numbers that are not finite")
        paths = np.split(segments, np.cumsum(counts))
        maps = []
        for entry in record["maps"]:
            (rows, cols), count = entry["shape"], entry["paths"]
            packed, cells = np.split(cells, [-(-rows * cols // 8)])
            blocked = np.unpackbits(packed)[: rows * cols].reshape(rows, cols).view(np.bool_)
            world, robot = Map.from_array(blocked, entry["resolution"]), Robot(**entry["robot"])
            maps.append(Demonstrations(world, robot, ends[:count], paths[: len(ends[:count])]))
            ends, paths = ends[count:], paths[count:]
        if len(cells) or len(ends):
            raise ValueError("it holds more than its record lists")
        return maps


@contextmanager
def _opened(path: Path) -> Iterator[tuple[dict[str, Any], Any]]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
            if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > LARGEST_UNPACKED:
                raise ValueError(f"it unpacks to more than {LARGEST_UNPACKED >> 20} MB")
            text = stored[RECORD_KEY].tobytes() if RECORD_KEY in stored else None
            yield read_record(text, DATA_SHARD_KIND, DATA_SHARD_VERSION, path, DATA_SHARD_REMEDY), stored
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(f"cannot read {path}: {error}; {DATA_SHARD_REMEDY}") from error
