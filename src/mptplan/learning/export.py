"""Export to the ONNX file that planning reads."""

import copy
import logging
import warnings
from pathlib import Path

import onnx
import torch

from mptplan._runtime.files import replacing
from mptplan._runtime.records import RECORD_KEY, write_record
from mptplan.guides.model_file import MODEL_KIND, MODEL_VERSION
from mptplan.learning.checkpoint import Checkpoint

OPSET = 18


def export(checkpoint: Checkpoint, path: Path) -> None:
    with replacing(path) as draft:
        draft.write_bytes(exported(checkpoint))


def exported(checkpoint: Checkpoint) -> bytes:
    network = copy.deepcopy(checkpoint.network).cpu().eval()
    signature = network.signature(checkpoint.settings)
    # The exporter warns of its own internals, which a user can do nothing about.
    for name in ("torch.onnx", "onnx_ir"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            tuple(signature.inputs.values()),
            input_names=list(signature.inputs),
            output_names=signature.outputs,
            dynamic_shapes=signature.dynamic_shapes,
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    # The exporter's notes hold stack traces, and so the paths of the machine that trained the model.
    graph = model.graph
    for item in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del item.metadata_props[:]
    described = {name: getattr(network.architecture, name) for name in ("preset", "position_codes")}
    # A run that release 0.1.0 finished has no digest, and its network has not learned calibrated chances.
    version = MODEL_VERSION if checkpoint.data_digest else 1
    record = write_record(MODEL_KIND, version, motions=checkpoint.motions, **described, **signature.record)
    onnx.helper.set_model_props(model, {RECORD_KEY: record})
    return model.SerializeToString()
