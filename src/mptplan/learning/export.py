"""Export to the ONNX file that planning reads."""

import copy
import logging
import warnings
from pathlib import Path

import onnx
import torch

from mptplan.files import replacing
from mptplan.guides import model
from mptplan.guides.features import IMAGE_CHANNELS, IMAGE_MULTIPLE, QUERY_SIZE, TOKEN_SIDE
from mptplan.learning.checkpoint import Checkpoint
from mptplan.records import RECORD_KEY, write_record

OPSET = 18


def export(checkpoint: Checkpoint, path: Path) -> None:
    """Write one pass of the network, for an image of any shape."""
    network = copy.deepcopy(checkpoint.network).cpu().eval()
    width = network.architecture.width
    image = torch.zeros(1, IMAGE_CHANNELS, 3 * IMAGE_MULTIPLE, 5 * IMAGE_MULTIPLE)
    state = torch.zeros(1, width, image.shape[2] // TOKEN_SIDE, image.shape[3] // TOKEN_SIDE)
    rows, cols, tokens = torch.export.Dim("rows"), torch.export.Dim("cols"), IMAGE_MULTIPLE // TOKEN_SIDE
    # The exporter warns of its own internals, which a user can do nothing about.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            (image, torch.zeros(1, QUERY_SIZE), state),
            input_names=model.INPUTS,
            output_names=model.OUTPUTS,
            dynamic_shapes=(
                {2: IMAGE_MULTIPLE * rows, 3: IMAGE_MULTIPLE * cols},
                None,
                {2: tokens * rows, 3: tokens * cols},
            ),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    exported = program.model_proto
    # The exporter's notes hold stack traces, and so the paths of the machine that trained the model.
    graph = exported.graph
    for item in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del item.metadata_props[:]
    record = write_record(
        model.KIND,
        model.VERSION,
        motions=checkpoint.motions,
        state_width=width,
        passes=checkpoint.settings.passes,
    )
    onnx.helper.set_model_props(exported, {RECORD_KEY: record})
    with replacing(path) as draft:
        draft.write_bytes(exported.SerializeToString())
