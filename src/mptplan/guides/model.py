"""A trained model file, run by ONNX Runtime. docs/model-card.md describes its inputs and outputs."""

import functools
from collections.abc import Iterator

import numpy as np

from mptplan.errors import require_count
from mptplan.guides.features import IMAGE_CHANNELS, IMAGE_MULTIPLE, QUERY_SIZE, TOKEN_SIDE
from mptplan.guides.model_file import SHIPPED, Floats, ModelFile, ModelSource, open_model

SHIPPED_MODEL = SHIPPED / "mpt.onnx"
TRANSFORMER_INPUTS, TRANSFORMER_OUTPUTS = (
    ["image", "query", "state"],
    ["probability", "heading", "next_state"],
)
MOST_PASSES, LARGEST_WIDTH = 64, 1024


class Model:
    """Threads may share one."""

    def __init__(self, file: ModelFile) -> None:
        self.file, self._session, self.motions = file, file.session, file.motions
        self.gives_chances = file.record["version"] >= 2
        with file.checking():
            self._state_width = require_count("state_width", file.record["state_width"], most=LARGEST_WIDTH)
            self._most_passes = require_count("passes", file.record["passes"], most=MOST_PASSES)
            self._try_out()

    def passes(self, image: Floats, query: Floats) -> Iterator[tuple[Floats, Floats]]:
        """Yield ever better probabilities (rows, cols) and headings (2, rows, cols), for as long as asked."""
        _, rows, cols = image.shape
        state = np.zeros((1, self._state_width, rows // TOKEN_SIDE, cols // TOKEN_SIDE), np.float32)
        for _ in range(self._most_passes):
            inputs = dict(zip(TRANSFORMER_INPUTS, (image[None], query[None], state), strict=True))
            with self.file.checking():
                probability, heading, state = self._session.run(TRANSFORMER_OUTPUTS, inputs)
                outputs = probability.reshape(rows, cols), heading.reshape(2, rows, cols)
            yield outputs

    def _try_out(self) -> None:
        image = np.zeros((IMAGE_CHANNELS, IMAGE_MULTIPLE, 2 * IMAGE_MULTIPLE), np.float32)
        passes = self.passes(image, np.zeros(QUERY_SIZE, np.float32))
        # The second pass shows that the model can read its own state.
        for outputs in (next(passes), next(passes, ())):
            if any(output.dtype != np.float32 for output in outputs):
                raise TypeError("the outputs are not float32")


def load_model(path: ModelSource | None = None) -> Model:
    """Open a model file, or the shipped one."""
    return _shipped_model() if path is None else Model(open_model(path, "guide mpt"))


@functools.cache
def _shipped_model() -> Model:
    return load_model(SHIPPED_MODEL)
