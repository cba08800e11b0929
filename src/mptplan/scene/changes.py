"""Where one map's cells differ from an earlier map's, which may have lain some whole cells away."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan.maps.frame import Frame
from mptplan.maps.grid import MAX_SIDE
from mptplan.space.collision.capsule import BitGrid, pack_cells

Window = tuple[slice, slice]

# Two frames are whole cells apart if they miss that by less than this share of a cell. Nothing that is kept
# depends on the frame, so the choice affects only speed.
ALIGNED = 1e-3
# More windows than this are replaced by the one round them all.
MOST_WINDOWS = 32


class Changes(NamedTuple):
    # How far the earlier map's cells have moved in the new one's grid.
    right: int
    up: int
    # Parts of the new grid that hold every change. Where an edge has moved, one reaches far past it.
    windows: list[Window]


def find_changes(
    old: Frame,
    old_cells: NDArray[np.bool_],
    new: Frame,
    cells: NDArray[np.bool_],
    packed: tuple[BitGrid, BitGrid],
    gap: int,
) -> Changes | None:
    """Compare the old blocked cells with the new, which are both also given `packed`.

    Return None if the maps have little in common. Changes up to `gap` cells apart share a window.
    """
    x, y, _ = new.to_grid(old.origin)
    if (old.resolution, old.origin[2]) != (new.resolution, new.origin[2]) or not abs(x) + abs(
        y
    ) < 2 * MAX_SIDE:
        return None
    right, up = round(x), round(y)
    before, after = overlap(old.shape, new.shape, right, up)
    if max(abs(x - right), abs(y - up)) > ALIGNED or 2 * cells[after].size < cells.size:
        return None
    if old.shape == new.shape and not (right or up):
        return Changes(0, 0, _windows(packed[0].words ^ packed[1].words, gap))
    differs = np.zeros(new.shape, np.bool_)
    np.not_equal(old_cells[before], cells[after], out=differs[after])
    windows, (rows, cols), whole = (
        _windows(pack_cells(differs).words, gap),
        after,
        slice(-MAX_SIDE, 2 * MAX_SIDE),
    )
    edges = [
        (up, (slice(whole.start, rows.start), whole)),
        (up + old.shape[0] - new.shape[0], (slice(rows.stop, whole.stop), whole)),
        (right, (whole, slice(whole.start, cols.start))),
        (right + old.shape[1] - new.shape[1], (whole, slice(cols.stop, whole.stop))),
    ]
    return Changes(right, up, windows + [window for moved, window in edges if moved])


def overlap(old: tuple[int, ...], new: tuple[int, ...], right: int, up: int) -> tuple[Window, Window]:
    """Return the cells that two grids of these shapes share, in the old one and in the new."""
    rows, cols = (
        slice(max(moved, 0), max(min(before + moved, after), moved, 0))
        for moved, before, after in zip((up, right), old, new, strict=True)
    )
    return (slice(rows.start - up, rows.stop - up), slice(cols.start - right, cols.stop - right)), (
        rows,
        cols,
    )


def moved_copy(cells: NDArray[Any], shape: tuple[int, int], changes: Changes) -> NDArray[Any]:
    """Return an earlier map's values in the new grid. Cells that are new hold anything."""
    before, after = overlap(cells.shape, shape, changes.right, changes.up)
    copy = np.empty(shape, cells.dtype)
    copy[after] = cells[before]
    return copy


def _windows(words: NDArray[np.int64], gap: int) -> list[Window]:
    """Return windows that hold all the set bits of a bit grid."""
    windows = []
    for rows in _stretches(np.bitwise_or.reduce(words, axis=1), gap):
        columns = np.unpackbits(np.bitwise_or.reduce(words[rows], axis=0).view(np.uint8), bitorder="little")
        windows += [(rows, cols) for cols in _stretches(columns, gap)]
    if len(windows) <= MOST_WINDOWS:
        return windows
    left, beyond = min(cols.start for _, cols in windows), max(cols.stop for _, cols in windows)
    return [(slice(windows[0][0].start, windows[-1][0].stop), slice(left, beyond))]


def _stretches(values: NDArray[Any], gap: int) -> list[slice]:
    """Return the stretches of values that are not zero, joining those that are `gap` apart or less."""
    if not len(places := np.flatnonzero(values)):
        return []
    breaks = np.flatnonzero(np.diff(places) > gap)
    firsts, lasts = (
        [places.item(0), *places[breaks + 1].tolist()],
        [*places[breaks].tolist(), places.item(-1)],
    )
    return [slice(first, last + 1) for first, last in zip(firsts, lasts, strict=True)]
