"""Asking the guide alone, with no search."""

import weakref

import numpy as np
from numpy.typing import NDArray

from mptplan.errors import InputError
from mptplan.feasibility.validation import validate_ends
from mptplan.guides.choice import make_guide
from mptplan.guides.proposal import Guide, Proposal, checked
from mptplan.pipeline.leg import Method
from mptplan.pipeline.margin import with_margin
from mptplan.pipeline.sharing import BatchCancel, in_shares
from mptplan.scene.query import Query
from mptplan.scene.scene import Scene
from mptplan.space.goal_region import GoalRegion

# The shipped transformer, for scenes whose planner searches without a guide.
_TRANSFORMERS: weakref.WeakKeyDictionary[Scene, Guide] = weakref.WeakKeyDictionary()


def propose_all(
    method: Method,
    asked: str | Guide,
    starts: NDArray[np.float64],
    goals: NDArray[np.float64],
    threads: int,
    progress: bool,
) -> list[Proposal]:
    """Return a proposal for each pair of poses in cells. `asked` is the planner's `guide` argument."""
    if isinstance(asked, str) and asked == "none":
        raise InputError("this planner's guide is none; make one with guide='mpt' or 'geodesic' to propose")
    cancel = BatchCancel()
    # As in planning, the margin gives way only if an end does not have it.
    methods = [with_margin(method), method] if method.scene.costs.margin else [method]

    def propose(share: slice) -> Proposal:
        start, goal = (tuple(poses[share.start].tolist()) for poses in (starts, goals))
        for each in methods:
            query = validate_ends(each.scene, start, GoalRegion(goal))
            if isinstance(query, Query):
                return checked(_guide_of(each).propose(query._replace(is_over=cancel.is_set)))
        return Proposal(np.zeros((0, 0), np.float32))

    return in_shares(propose, len(starts), (1, 1), threads, cancel, "query" if progress else None)


def _guide_of(method: Method) -> Guide:
    guide = _TRANSFORMERS.get(method.scene) if method.guide is None else method.guide
    if guide is None:
        guide = make_guide("mpt", method.scene, None, searches_graph=False)
        assert guide is not None
        _TRANSFORMERS[method.scene] = guide
    return guide
