"""A hash of what a run trains on. A checkpoint stores it, so that a resumed run can refuse other data."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from mptplan.learning.dataset import shard_checksums
from mptplan.maps import Map
from mptplan.robot import Robot
from mptplan.space.objective import with_length_penalties


def shards_digest(shards: Sequence[Path]) -> str:
    return _digest([shard_checksums(shard) for shard in shards])


def maps_digest(worlds: Sequence[Map], robot: Robot | None) -> str:
    maps = [
        (world.shape, world.resolution, hashlib.sha256(np.packbits(world.blocked).tobytes()).hexdigest())
        for world in worlds
    ]
    return _digest([maps, robot and asdict(with_length_penalties(robot))])


def _digest(description: object) -> str:
    return hashlib.sha256(json.dumps(description).encode()).hexdigest()
