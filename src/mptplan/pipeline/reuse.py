"""Following an earlier path from a new start, to the same goal or one near it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mptplan.geometry.sampling import split_segments
from mptplan.geometry.segments import DISTANCE, Path, end_of
from mptplan.scene.query import Query
from mptplan.space.state_space import Space, measure_path, path_is_free, path_through

# The earlier path can be joined or left every STEP cells, up to this many steps from the nearest place.
STEP = 4.0
LOOK_AHEAD = (0, 1, 2, 4, 8, 16, 32, 64)


def rejoin(space: Space, earlier: Path, query: Query) -> Path | None:
    """Return a free path that follows the earlier one wherever it can, or None if that is now blocked."""
    if not len(earlier):
        return None
    pieces, sources = split_segments(earlier, STEP)
    places = np.vstack([pieces[:, :DISTANCE], end_of(earlier)])
    along = np.r_[0, np.abs(pieces[:, DISTANCE]).cumsum()]
    first = _nearest(places, query.start)
    last = len(places) - 1 - _nearest(places[first:][::-1], query.goal)
    entries = [
        (place, (query.start, places[place]), -along[place])
        for place in {min(first + ahead, last) for ahead in LOOK_AHEAD}
    ]
    if not (entry := _cheapest(space, entries)):
        return None
    exits = [
        (place, (places[place], query.goal), along[place])
        for place in {max(last - back, entry[0]) for back in LOOK_AHEAD}
    ]
    if not (exit_ := _cheapest(space, exits)):
        return None
    # The pieces that came from one segment become one again.
    kept = slice(entry[0], exit_[0])
    firsts = np.flatnonzero(np.diff(sources[kept], prepend=-1))
    middle = pieces[kept][firsts]
    middle[:, DISTANCE:] = np.add.reduceat(pieces[kept, DISTANCE:], firsts)
    path = np.vstack([entry[1], middle, exit_[1]])
    return path if path_is_free(space, path) else None


def _nearest(places: NDArray[np.float64], pose: tuple[float, ...]) -> int:
    """Return the first place that is about as near a pose as any, since a path can pass a spot twice."""
    gaps = np.hypot(places[:, 0] - pose[0], places[:, 1] - pose[1])
    return int(np.argmax(gaps <= gaps.min() + 0.25 * STEP))


def _cheapest(
    space: Space, links: Sequence[tuple[int, tuple[object, object], float]]
) -> tuple[int, Path] | None:
    """Of (place, two poses, cost on top), return the place and the edge of the cheapest that is free."""
    edges = [(place, path_through(space, np.array(ends)), extra) for place, ends, extra in links]
    ranked = [
        (measure_path(space, edge)[0] + extra, place, edge)
        for place, edge, extra in edges
        if edge is not None
    ]
    return min(ranked, key=lambda link: link[:2])[1:] if ranked else None
