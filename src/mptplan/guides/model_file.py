"""Opening any ONNX file that training wrote. Its record names the preset that made it."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from mptplan._runtime.exhaustion import MEMORY, exhausted_resource
from mptplan._runtime.records import RECORD_KEY, read_record
from mptplan.errors import InputError

SHIPPED = Path(__file__).parents[1] / "weights"
MODEL_KIND, MODEL_VERSION = "model", 2
LARGEST_FILE, KEPT_FILES = 2**29, 8
MODEL_REMEDY = "give a .onnx file that 'mptplan train' wrote"
# How to plan with each preset's model.
USES = {
    "compact": "guide mpt",
    "paper": "guide mpt",
    "custom": "guide mpt",
    "unet": "guide unet",
    "mpnet": "algorithm mpnet",
    "next": "algorithm next",
}

Floats = NDArray[np.float32]


class ModelFile:
    """An open model. Several threads may run it at once."""

    def __init__(self, path: Path, contents: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4  # Log nothing, because every failure also raises an exception.
        self.path, self._contents = path, contents
        # A program that imported ONNX Runtime before mptplan has started its telemetry already.
        # This call keeps our sessions out of it.
        onnxruntime.disable_telemetry_events()
        with self.checking("is damaged or is not an ONNX file"):
            self.session = onnxruntime.InferenceSession(
                contents, options, ["CPUExecutionProvider"], enable_fallback=False
            )
        stored = self.session.get_modelmeta().custom_metadata_map.get(RECORD_KEY)
        self.record = read_record(stored, MODEL_KIND, MODEL_VERSION, path, MODEL_REMEDY)
        with self.checking():
            self.motions = [str(motion) for motion in self.record["motions"]]
            self.preset = self.record.get("preset", "compact")
            self.use = USES[self.preset]

    def __reduce__(self) -> tuple[object, ...]:
        """A copy carries the model itself, since the file may change or be on another machine."""
        return _received, (self.path, self._contents)

    def run(self, names: Sequence[str], *inputs: NDArray[np.floating]) -> list[Floats]:
        return self.session.run(
            None, {name: np.asarray(values, np.float32) for name, values in zip(names, inputs, strict=True)}
        )

    @contextmanager
    def checking(
        self, fault: str = "does not have the inputs and outputs that planning needs"
    ) -> Iterator[None]:
        """Report any error in the block as a fault of the file, unless the system ran out of something."""
        try:
            yield
        except Exception as error:  # ONNX Runtime's exceptions share no other base class.
            resource = exhausted_resource(error)
            if resource == MEMORY:
                raise MemoryError(f"there is not enough memory to run the model {self.path}") from error
            if resource:
                raise
            raise InputError(f"{self.path} {fault}; {MODEL_REMEDY}") from error

    def require_motion(self, motion: str) -> None:
        if motion not in self.motions:
            raise InputError(
                f"the model {self.path} was trained for {' and '.join(self.motions)} motion, not for "
                f"{motion}; train one on that motion, or use guide mpt with its shipped model"
            )


ModelSource = str | PathLike[str] | ModelFile


def open_model(source: ModelSource, use: str | None = None) -> ModelFile:
    """Open a model, which must be for `use` if that is given. An unchanged file is read only once."""
    model = source if isinstance(source, ModelFile) else _read(source)
    if use not in (None, model.use):
        raise InputError(f"the model {model.path} is not for {use}; use it with {model.use}")
    return model


def open_or_shipped(preset: str, model: ModelSource | None) -> ModelFile:
    """Open the user's model for a baseline, or else the shipped one."""
    return open_model(SHIPPED / f"{preset}.onnx" if model is None else model, USES[preset])


def _read(path: str | PathLike[str]) -> ModelFile:
    if not isinstance(path, (str, PathLike)):
        raise InputError(f"model is {path!r:.80}; {MODEL_REMEDY}")
    path = Path(path)
    try:
        status = path.stat()
        if status.st_size > LARGEST_FILE or not path.is_file():
            raise InputError(
                f"the model {path} is not a file of at most {LARGEST_FILE >> 20} MB; {MODEL_REMEDY}"
            )
        return _opened(path, (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns))
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}; {MODEL_REMEDY}") from error


@functools.lru_cache(KEPT_FILES)
def _opened(path: Path, stamp: tuple[int, ...]) -> ModelFile:
    return ModelFile(path, path.read_bytes())


@functools.lru_cache(1)
def _received(path: Path, contents: bytes) -> ModelFile:
    return ModelFile(path, contents)
