"""What the guide did for a query, in plain sentences."""

import numpy as np

from mptplan.maps import Map
from mptplan.pipeline.algorithms import LEARNED
from mptplan.result import Result
from mptplan.status import Status
from mptplan.viewer.layers import cells_under
from mptplan.viewer.settings import Settings

GUIDE_TITLES = {"mpt": "transformer", "geodesic": "geodesic guide", "unet": "U-Net"}


def explain_guidance(world: Map, settings: Settings, result: Result) -> str:
    """Say whether a guide was consulted, and whether the search then kept to its region."""
    if result.guide != "none":
        is_substitute = settings.guide == "auto" and result.guide != "mpt"
        return "Auto chose no transformer. " * is_substitute + _consulted(world, result)
    if settings.guide == "none":
        return "No transformer or other guide was used, so the search could look anywhere."
    title = GUIDE_TITLES.get(settings.guide, "transformer")
    return f"The {title} was skipped: {_why_skipped(settings, result)}."


def _consulted(world: Map, result: Result) -> str:
    proposed = f"The {GUIDE_TITLES[result.guide]} proposed"
    if result.region is None:
        return f"{proposed} a region for each leg that was searched. With stops, these are not drawn."
    sentences = [f"{proposed} the outlined region."]
    if result.tree is not None and len(result.tree):
        ends = np.pad(result.tree[:, 2:], ((0, 0), (0, 1)))
        outside = 1 - result.region[cells_under(world, ends)].mean()
        sentences.append(
            f"The search left it for {max(outside, 0.01):.0%} of its edges."
            if outside
            else "The search kept to it."
        )
    if result.status is Status.SOLVED:
        sentences.append("The path goes outside it." if result.explored else "The path stays inside it.")
    return " ".join(sentences)


def _why_skipped(settings: Settings, result: Result) -> str:
    if not result.timings["search"]:
        is_solved = result.status is Status.SOLVED
        return "a direct connection needed no search" if is_solved else "the query ended before any search"
    if settings.guide != "auto":
        return "this query was answered without it"
    if settings.algorithm in LEARNED:
        return f"{settings.algorithm} has a network of its own"
    return "auto uses no guide for a graph search, which is quicker without one"
