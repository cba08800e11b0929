"""Checkpoints: safetensors files with a versioned record. Loading one runs no code."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from mptplan._runtime.files import replacing
from mptplan._runtime.records import RECORD_KEY, read_record, write_record
from mptplan.errors import InputError
from mptplan.learning.presets.choice import Custom, build
from mptplan.learning.presets.trainable import TrainableNetwork
from mptplan.learning.settings import Architecture, Settings

CHECKPOINT_KIND, CHECKPOINT_VERSION = "checkpoint", 1
NETWORK_PREFIX = "network."
CHECKPOINT_REMEDY = "give a .safetensors file that 'mptplan train' wrote"


@dataclass
class Checkpoint:
    """A network and how it was trained. Only an unfinished run holds its optimiser's state."""

    network: TrainableNetwork
    motions: list[str]
    settings: Settings
    step: int = 0
    seconds: float = 0.0
    optimiser: dict[str, Tensor] = field(default_factory=dict)
    data_digest: str | None = None  # Checkpoints of release 0.1.0 have none.


def checkpoint_path(model: Path) -> Path:
    """Return the checkpoint that lies beside a model file."""
    return model.with_suffix(".safetensors")


def require_replaceable(model: Path) -> None:
    """Refuse to start a new run of `model` if its checkpoint would replace the only copy of some work."""
    path, remedy = checkpoint_path(model), "delete it, or choose another --output"
    if not path.exists():
        return
    with _opened(path, remedy) as (_, stored):
        if not all(name.startswith(NETWORK_PREFIX) for name in stored.keys()):  # noqa: SIM118
            raise InputError(f"{path} holds an unfinished run; add --resume, {remedy}")
    if not model.exists():
        raise InputError(
            f"{path} holds a finished run, whose model {model} is gone; move it beside that model, {remedy}"
        )


def save_checkpoint(checkpoint: Checkpoint, path: Path) -> None:
    tensors = checkpoint.network.state_dict(prefix=NETWORK_PREFIX) | checkpoint.optimiser
    record = write_record(
        CHECKPOINT_KIND,
        CHECKPOINT_VERSION,
        architecture=asdict(checkpoint.network.architecture),
        motions=checkpoint.motions,
        settings=asdict(checkpoint.settings),
        step=checkpoint.step,
        seconds=checkpoint.seconds,
        data_digest=checkpoint.data_digest,
    )
    packed = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    with replacing(path) as draft:
        draft.write_bytes(safetensors.torch.save(packed, {RECORD_KEY: record}))


def load_checkpoint(path: Path, custom: Custom | None = None) -> Checkpoint:
    if not path.exists():
        raise InputError(
            f"cannot read the checkpoint {path}: it does not exist, and a model needs it to train on"
        )
    with _opened(path, CHECKPOINT_REMEDY) as (record, stored):
        tensors = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118
    names = [name for name in tensors if name.startswith(NETWORK_PREFIX)]
    weights = {name.removeprefix(NETWORK_PREFIX): tensors.pop(name) for name in names}
    try:
        architecture = Architecture(**record["architecture"])
        if architecture.preset == "compact":
            # Its record sets its size, which must match the file's before any memory goes to it.
            with torch.device("meta"):
                build(architecture).load_state_dict(weights, assign=True)
        network = build(architecture, custom)
        network.load_state_dict(weights)
        motions, settings = list(record["motions"]), Settings(**record["settings"])
        step, seconds = int(record["step"]), float(record["seconds"])
        return Checkpoint(network, motions, settings, step, seconds, tensors, record.get("data_digest"))
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"the checkpoint {path} does not match its own record; {CHECKPOINT_REMEDY}"
        ) from error


@contextmanager
def _opened(path: Path, remedy: str) -> Iterator[tuple[dict[str, Any], Any]]:
    try:
        with safetensors.safe_open(path, "pt") as stored:
            yield (
                read_record(
                    (stored.metadata() or {}).get(RECORD_KEY),
                    CHECKPOINT_KIND,
                    CHECKPOINT_VERSION,
                    path,
                    remedy,
                ),
                stored,
            )
    except (OSError, safetensors.SafetensorError) as error:
        raise InputError(f"cannot read the checkpoint {path}: {error}; {remedy}") from error
