"""The weights of the learned baselines."""

from pathlib import Path

from mptplan.guides.model_file import USES, ModelFile, ModelSource, open_model

SHIPPED = Path(__file__).parent / "weights"


def open_baseline(name: str, model: ModelSource | None) -> ModelFile:
    """Open the user's model for a baseline, or else the shipped one."""
    return open_model(SHIPPED / f"{name}.onnx" if model is None else model, USES[name])
