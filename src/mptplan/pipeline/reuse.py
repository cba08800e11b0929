"""Following an earlier path from a new start, to the same stops or ones near them."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import kernel
from mptplan.geometry.sampling import split_segments
from mptplan.geometry.segments import COURSE, DISTANCE, Path, Pose, end_of
from mptplan.scene.query import Query
from mptplan.space.state_space import Space, measure_path, path_is_free, path_through

# The earlier path can be joined or left at places this many cells apart, up to so many from the nearest.
PLACE_SPACING = 4.0
LOOK_AHEAD = (0, 1, 2, 4, 8, 16, 32, 64)


class EarlierPath:
    """The legs of one call rejoin it in order, so that each looks only at its own part."""

    def __init__(self, path: Path, has_stops: bool) -> None:
        self._path, self._has_stops = path, has_stops
        # The place at which the last leg left it.
        self._passed = 0

    @cached_property
    def _places(self) -> tuple[Path, NDArray[np.intp], NDArray[np.float64], NDArray[np.float64]]:
        """Return its pieces, the segment of each, their joints, and the distance along it to each joint."""
        pieces, sources = split_segments(self._path, PLACE_SPACING)
        places = np.vstack([pieces[:, :DISTANCE], end_of(self._path)])
        return pieces, sources, places, np.r_[0, np.abs(pieces[:, DISTANCE]).cumsum()]

    def rejoin(self, space: Space, query: Query) -> Path | None:
        """Return a free path that follows the earlier one wherever it can, or None if that is now blocked."""
        if not len(self._path):
            return None
        pieces, sources, places, along = self._places
        first = nearest_place(places, self._passed, len(places), 1, query.start)
        if self._has_stops:
            last = self._passed = nearest_place(places, first, len(places), 1, query.goal)
        else:
            last = nearest_place(places, len(places) - 1, first - 1, -1, query.goal)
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
        middle[:, DISTANCE:COURSE] = np.add.reduceat(pieces[kept, DISTANCE:COURSE], firsts)
        path = np.vstack([entry[1], middle, exit_[1]])
        return path if path_is_free(space, path) else None


@kernel
def nearest_place(places: NDArray[np.float64], first: int, stop: int, step: int, pose: Pose) -> int:
    """Return the first place in a range that is about as near a pose as any: a path can pass a spot twice."""
    best, least = first, math.inf
    for place in range(first, stop, step):
        gap = math.sqrt((places[place, 0] - pose[0]) ** 2 + (places[place, 1] - pose[1]) ** 2)
        # Within one approach the nearer place wins. A later approach has to be clearly nearer.
        if gap < least - (0.0 if place == best + step else 0.25 * PLACE_SPACING):
            best, least = place, gap
        elif least <= 0.25 * PLACE_SPACING:
            break
    return best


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
