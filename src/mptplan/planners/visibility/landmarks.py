"""Landmarks (Goldberg and Harrelson, 2005): a point's exact distances from a few corners to all the others.

By the triangle inequality, two places are at least as far apart as their distances from a landmark differ.
That bound leads A* round walls of which the straight line knows nothing.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.heap import Heap, pop, push
from mptplan._runtime.intrinsics import LANES, largest_difference
from mptplan._runtime.jit import kernel, routine
from mptplan.planners.visibility.graph import VisibilityGraph, notch_of
from mptplan.planners.visibility.mesh import signed
from mptplan.planners.visibility.nodes import ANGLE_ROUNDING, angle_of, bend_of
from mptplan.planners.visibility.sight import (
    SEEN_COUNT,
    WORK_DONE,
    Sight,
    look_ahead,
    look_around,
    new_sight,
    off_grid_line,
)

# A map gets no landmarks if they would take more bytes than this.
LANDMARK_MEMORY = 64 * 2**20
# Distances are whole numbers of these parts of a cell, up to OUT_OF_REACH.
DISTANCE_UNITS = 64
OUT_OF_REACH = 2**30
# The steps of work between two returns to Python.
SWEEP_WORK = 400_000


class Landmarks(NamedTuple):
    # Corner c has the LANES distances that begin at `LANES * c`. Both arrays are empty if there are none.
    distances: NDArray[np.int32]
    is_landmark: NDArray[np.bool_]


NO_LANDMARKS = Landmarks(np.empty(0, np.int32), np.empty(0, np.bool_))


class _Sweep(NamedTuple):
    """Dijkstra's search over corners. Each has its distance, and the node and angle of its best arrival."""

    distances: NDArray[np.float64]
    # -1 once it is expanded, and if the arrival leads nowhere.
    nodes: NDArray[np.int32]
    angles: NDArray[np.float64]
    open_list: Heap


def landmarks_fit(graph: VisibilityGraph) -> bool:
    return not graph.orbit and 0 < 4 * LANES * len(graph.mesh.corners) <= LANDMARK_MEMORY


def place_landmarks(graph: VisibilityGraph, x: float, y: float) -> Iterator[Landmarks | None]:
    """Choose landmarks far from each other in a free point's component. Yield None until they are ready."""
    corners = graph.mesh.corners
    count, sight = len(corners), new_sight(len(corners))
    distances, is_landmark = np.empty((LANES, count), np.int32), np.zeros(count, np.bool_)
    sweep = _Sweep(np.empty(count), np.empty(count, np.int32), np.empty(count), np.zeros(4 * count, np.int64))
    nearest = np.full(count, OUT_OF_REACH, np.int32)
    y = off_grid_line(y)
    for lane in range(-1, LANES):
        sweep.distances.fill(OUT_OF_REACH / DISTANCE_UNITS)
        begins = True
        while begins or sweep.open_list[0]:
            if sweep.open_list[0] + count >= len(sweep.open_list):
                sweep = sweep._replace(open_list=np.resize(sweep.open_list, 2 * len(sweep.open_list)))
            _sweep(graph, sight, sweep, x, y, begins)
            begins = False
            yield None
        # The sweep from the free point only finds the first landmark, and the next sweep overwrites it.
        distances[max(lane, 0)] = row = (sweep.distances * DISTANCE_UNITS).astype(np.int32)
        nearest = np.minimum(nearest, row) if lane > 0 else row
        # A component that has few corners gets some of them twice.
        if lane < LANES - 1 and len(reached := np.flatnonzero(row < OUT_OF_REACH)):
            is_landmark[chosen := reached[nearest[reached].argmax()]] = True
            x, y, across, up = corners[chosen].item()
            x, y = x - 1e-6 * across, y - 1e-6 * up
    yield Landmarks(distances.T.ravel(), is_landmark)


@kernel
def _sweep(graph: VisibilityGraph, sight: Sight, sweep: _Sweep, x: float, y: float, begins: bool) -> None:
    """Work for a while. Unlike a search for a path, this also reaches corners that a ray meets head on."""
    corners, (distances, nodes, angles, open_list) = graph.mesh.corners, sweep
    last_work = sight.totals[WORK_DONE] + SWEEP_WORK
    while sight.totals[WORK_DONE] < last_work and open_list[0] + len(corners) < len(open_list):
        if begins:
            look_around(graph.mesh, sight, x, y)
            distance, begins = 0.0, False
        elif not open_list[0]:
            return
        else:
            corner = pop(open_list)
            if nodes[corner] < 0:
                continue
            look_ahead(
                graph.mesh, sight, int(nodes[corner]), max(angles[corner] - ANGLE_ROUNDING, 0.0), 1.0, 0.0
            )
            x, y, distance = float(corners[corner]["x"]), float(corners[corner]["y"]), distances[corner]
            nodes[corner] = -1
        sight.totals[WORK_DONE] += 10 + sight.totals[SEEN_COUNT]
        for index in range(sight.totals[SEEN_COUNT]):
            corner = signed(sight.seen[index])
            dx, dy = corners[corner]["x"] - x, corners[corner]["y"] - y
            further = distance + math.sqrt(dx * dx + dy * dy)
            if further < distances[corner] and corners[corner]["up"]:
                node = 2 * corner + (dy * corners[corner]["up"] > dx * corners[corner]["across"])
                distances[corner], angles[corner] = further, angle_of(bend_of(corners, node), dx, dy, 0.0)
                nodes[corner] = node if 0.0 <= angles[corner] <= notch_of(graph, node) else -1
                if nodes[corner] >= 0:
                    push(open_list, further, corner)


@routine
def reach_through(landmarks: Landmarks, corner: int, length: float, goal: NDArray[np.int32]) -> None:
    """Lower a goal's distances from the landmarks to those by way of a corner that it sees."""
    added, first = int(length * DISTANCE_UNITS), np.uint64(LANES * corner)
    for lane in range(LANES):
        goal[lane] = min(goal[lane], landmarks.distances[first + np.uint64(lane)] + added)


@routine
def landmark_bound(landmarks: Landmarks, corner: int, goal: NDArray[np.int32]) -> float:
    """Return a lower bound on the distance from a corner to a goal. Three roundings are allowed for."""
    return (largest_difference(landmarks.distances, LANES * corner, goal) - 3) / DISTANCE_UNITS
