"""The guides by name."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mptplan.errors import InputError, require_choice
from mptplan.guides.geodesic import GeodesicGuide
from mptplan.guides.proposal import Guide
from mptplan.scene.scene import Scene

if TYPE_CHECKING:
    from mptplan.guides.model_file import ModelSource

GUIDES = ("auto", "mpt", "geodesic", "unet", "none")


def make_guide(
    guide: str | Guide, scene: Scene, model: ModelSource | None, searches_graph: bool
) -> Guide | None:
    if not isinstance(guide, str):
        if not callable(getattr(guide, "propose", None)):
            raise InputError(
                f"guide is {guide!r}; give one of {', '.join(GUIDES)}, or an object with propose(query)"
            )
        return guide
    if require_choice("guide", guide, GUIDES) == "auto":
        # A graph search is done before a guide would be; sampling needs one.
        guide = "mpt" if model is not None else "none" if searches_graph else "geodesic"
    if guide in ("mpt", "unet"):
        return _learned_guide(guide, scene, model)
    return GeodesicGuide() if guide == "geodesic" else None


def _learned_guide(name: str, scene: Scene, model: ModelSource | None) -> Guide:
    # Imported here, because ONNX Runtime takes longer to load than a plan does.
    from mptplan.guides.model_file import open_model, open_or_shipped
    from mptplan.guides.segmenter import SegmenterGuide
    from mptplan.guides.transformer import TransformerGuide

    if name == "unet":
        return SegmenterGuide(name, scene, open_or_shipped(name, model))
    if model is not None and (file := open_model(model, "guide mpt")).preset != "compact":
        return SegmenterGuide(name, scene, file)
    return TransformerGuide(scene, model)
