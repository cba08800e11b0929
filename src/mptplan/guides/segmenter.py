"""A guide that segments a picture of the map: the paper's own network, the UNet, or a researcher's."""

import numpy as np

from mptplan.errors import require_count
from mptplan.guides.model_file import ModelFile
from mptplan.guides.picture import LONGEST_PICTURE_SIDE, full_picture
from mptplan.guides.proposal import Proposal
from mptplan.scene.query import Query
from mptplan.scene.scene import Scene

SEGMENTER_INPUTS = ["free", "ends"]
# Only a model that was trained on cars has the second.
SEGMENTER_OUTPUTS = ["probability", "heading"]


class SegmenterGuide:
    def __init__(self, name: str, scene: Scene, model: ModelFile) -> None:
        model.require_motion(scene.robot.motion)
        self.name, self._model = name, model
        with model.checking():
            multiple = require_count("multiple", model.record["multiple"], least=1, most=LONGEST_PICTURE_SIDE)
        picture = full_picture(scene.blocked, multiple)
        self._free, self._scale = picture.as_input(), int(picture.scale)

    def propose(self, query: Query) -> Proposal:
        x, y, yaw = np.array([query.start, query.goal]).T
        ends = np.column_stack([x / self._scale, y / self._scale, np.cos(yaw), np.sin(yaw)])
        with self._model.checking():
            probability, *heading = self._model.run(SEGMENTER_INPUTS, self._free, np.nan_to_num(ends[None]))
            patch = self._scale * self._free.shape[2] // probability.shape[2]
            headings = heading[0][0].transpose(1, 2, 0) if heading else None
            return Proposal(probability[0, 0], patch, headings=headings)
