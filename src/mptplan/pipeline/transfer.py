"""Sending a scene to another process: as its inputs, which that process prepares once."""

import uuid
import weakref
from dataclasses import replace
from typing import Any, NamedTuple

from mptplan.scene.preparation import prepare
from mptplan.scene.scene import Scene

_names: weakref.WeakKeyDictionary[Scene, str] = weakref.WeakKeyDictionary()
# A pool sends the planner again with each batch of jobs, so the last scene received is kept.
_received: dict[str, Scene] = {}


class PackedScene(NamedTuple):
    name: str
    inputs: tuple[Any, ...]


def pack(scene: Scene) -> PackedScene:
    inputs = (
        scene.world,
        scene.robot,
        scene.allow_unknown,
        replace(scene.costs, keep_out=None),
        scene.zones,
        scene.objective,
    )
    return PackedScene(_names.setdefault(scene, uuid.uuid4().hex), inputs)


def unpack(packed: PackedScene) -> Scene:
    if (scene := _received.get(packed.name)) is None:
        _received.clear()
        scene = _received[packed.name] = prepare(*packed.inputs)
    return scene
