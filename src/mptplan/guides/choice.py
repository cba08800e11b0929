"""The guides by name."""

from os import PathLike

from mptplan.errors import InputError, require_choice
from mptplan.guides.geodesic import GeodesicGuide
from mptplan.guides.proposal import Guide
from mptplan.scene import Scene

GUIDES = ("auto", "mpt", "geodesic", "none")
GRAPH_SEARCHES = ("auto", "thetastar", "hybrid-astar")


def make_guide(
    guide: str | Guide, scene: Scene, algorithm: str, model: str | PathLike[str] | None
) -> Guide | None:
    if not isinstance(guide, str):
        if not callable(getattr(guide, "propose", None)):
            raise InputError(
                f"guide is {guide!r}; give one of {', '.join(GUIDES)}, or an object with propose(query)"
            )
        return guide
    if require_choice("guide", guide, GUIDES) == "auto":
        # A graph search is done before a guide would be; sampling needs one.
        guide = "mpt" if model is not None else "none" if algorithm in GRAPH_SEARCHES else "geodesic"
    if guide == "mpt":
        # Imported here, because ONNX Runtime takes longer to load than a plan does.
        from mptplan.guides.transformer import TransformerGuide

        return TransformerGuide(scene, model)
    return GeodesicGuide() if guide == "geodesic" else None
