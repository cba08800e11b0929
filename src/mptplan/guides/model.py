"""A trained model file, run by ONNX Runtime. docs/model-card.md describes its inputs and outputs."""

import functools
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from mptplan.errors import InputError
from mptplan.guides.features import IMAGE_CHANNELS, IMAGE_MULTIPLE, QUERY_SIZE, TOKEN_SIDE
from mptplan.records import RECORD_KEY, read_record

SHIPPED_MODEL = Path(__file__).parent / "weights" / "mpt.onnx"
KIND, VERSION = "model", 1
INPUTS, OUTPUTS = ["image", "query", "state"], ["probability", "heading", "next_state"]
MOST_PASSES, LARGEST_WIDTH, LARGEST_FILE = 64, 1024, 2**29
REMEDY = "give a .onnx file that 'mptplan train' wrote"

Floats = NDArray[np.float32]


class Model:
    """Threads may share one."""

    def __init__(self, contents: bytes, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4  # Its failures arrive as exceptions too.
        # ONNX Runtime's exceptions share no base class but Exception.
        try:
            self._session = onnxruntime.InferenceSession(contents, options, ["CPUExecutionProvider"])
        except Exception as error:
            raise InputError(f"{path} is damaged or is not an ONNX file; {REMEDY}") from error
        stored = self._session.get_modelmeta().custom_metadata_map.get(RECORD_KEY)
        record = read_record(stored, KIND, VERSION, path, REMEDY)
        try:
            self.motions = [str(motion) for motion in record["motions"]]
            self._state_width = range(LARGEST_WIDTH + 1).index(record["state_width"])
            self._most_passes = range(MOST_PASSES + 1).index(record["passes"])
            self._try_out()
        except Exception as error:
            raise InputError(f"{path} does not have the inputs and outputs of a guide; {REMEDY}") from error

    def passes(self, image: Floats, query: Floats) -> Iterator[tuple[Floats, Floats]]:
        """Yield ever better probabilities (rows, cols) and headings (2, rows, cols), for as long as asked."""
        _, rows, cols = image.shape
        state = np.zeros((1, self._state_width, rows // TOKEN_SIDE, cols // TOKEN_SIDE), np.float32)
        for _ in range(self._most_passes):
            inputs = dict(zip(INPUTS, (image[None], query[None], state), strict=True))
            probability, heading, state = self._session.run(OUTPUTS, inputs)
            yield probability.reshape(rows, cols), heading.reshape(2, rows, cols)

    def _try_out(self) -> None:
        image = np.zeros((IMAGE_CHANNELS, IMAGE_MULTIPLE, 2 * IMAGE_MULTIPLE), np.float32)
        passes = self.passes(image, np.zeros(QUERY_SIZE, np.float32))
        # The second pass shows that the model can read its own state.
        for outputs in (next(passes), next(passes, ())):
            if any(output.dtype != np.float32 for output in outputs):
                raise TypeError("the outputs are not float32")


def load_model(path: str | PathLike[str] | None = None) -> Model:
    """Open a model file, or the shipped one."""
    return _shipped_model() if path is None else _read_model(Path(path))


@functools.cache
def _shipped_model() -> Model:
    return _read_model(SHIPPED_MODEL)


def _read_model(path: Path) -> Model:
    try:
        if path.stat().st_size > LARGEST_FILE or not path.is_file():
            raise InputError(f"the model {path} is not a file of at most {LARGEST_FILE >> 20} MB; {REMEDY}")
        return Model(path.read_bytes(), path)
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}; {REMEDY}") from error
