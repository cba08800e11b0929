"""A* on the visibility graph, from one start after another, to one goal each or to many.

A label is an arrival at a node. A point needs one for each node. A disc may need a few, because a dearer
arrival can have less of the arc before it. An exit is an edge from a node to a goal.

Arrivals of equal cost are ranked by their geometry, and the search goes on until all have been met. So the
path does not depend on the order of the search, nor therefore on the heuristic.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.heap import Heap, least_priority, pop, push
from mptplan._runtime.intrinsics import LANES
from mptplan._runtime.jit import hot_kernel, large_routine, routine
from mptplan.planners.visibility.graph import (
    TANGENT,
    VisibilityGraph,
    edges_from,
    free_point,
    line_is_clear,
    notch_of,
    tangents_to_seen,
)
from mptplan.planners.visibility.landmarks import OUT_OF_REACH, Landmarks, landmark_bound, reach_through
from mptplan.planners.visibility.mesh import Records, signed
from mptplan.planners.visibility.nodes import ANGLE_ROUNDING, QUARTER_TURN, bend_of
from mptplan.planners.visibility.polyline import NO_ROOM, NOT_FREE, PASSAGE, Vertices, write_polyline
from mptplan.planners.visibility.sight import (
    SEEN_COUNT,
    WORK_DONE,
    Sight,
    look_ahead,
    look_around,
    new_sight,
    off_grid_line,
    sees,
)
from mptplan.scene.components import Components
from mptplan.scene.tiles import piece_at

# `leaves` is the angle with which the parent was left. `next` is the node's next label. Label 0 is the start.
LABEL = np.dtype(
    [(name, "f8") for name in ("cost", "angle", "leaves")]
    + [("limit", "f4")]
    + [(name, "u4") for name in ("node", "parent", "next")]
    + [("is_beaten", "u1"), ("is_expanded", "u1")],
    align=True,
)
# An exit into a notch goes by way of the node `via`, which is -1 for the others.
EXIT = np.dtype(
    [("length", "f8"), ("angle", "f8"), ("node", "u4"), ("via", "i4"), ("goal", "u4"), ("next", "u4")]
)
# A goal's component, or -1 if it is not free, and the best way to it so far. Exit 0 is the straight line.
ARRIVAL = np.dtype([("cost", "f8"), ("component", "i4"), ("label", "u4"), ("exit", "u4")], align=True)
# The polyline is the job's `vertices[first:stop]`.
ANSWER = np.dtype(
    [("length", "f8"), ("outcome", "i4"), ("expansions", "i4"), ("first", "i4"), ("stop", "i4")]
)
# An answer's outcome. A path that is UNPROVEN was in hand when the ceiling was reached. APART and EXHAUSTED
# both prove that there is none. UNDECIDED leaves the query to other means, such as when an end is not free.
UNDECIDED, SHORTEST, UNPROVEN, APART, EXHAUSTED = range(5)
# What `advance_job` returns.
FINISHED, PAUSED, CRAMPED, OUT_OF_VERTICES = range(4)
# The places in `Workspace.state`.
NEXT_START, IS_SEARCHING, GOALS_JOINED, LABEL_COUNT, EXIT_COUNT, EXPANSIONS, VERTEX_COUNT, GOALS_OPEN = range(
    8
)
# The places in `Workspace.bounds`: the box round the goals, and the cost beyond which no goal can gain.
BOX_LEFT, BOX_BOTTOM, BOX_RIGHT, BOX_TOP, COST_BOUND = range(5)
# The columns of `Workspace.heads`.
FIRST_LABEL, FIRST_EXIT = range(2)
# Costs that differ by less than this are equal but for rounding.
TIED = 1e-9
# The steps of work, of a few nanoseconds each, between two returns to Python, and those of one expansion.
JOB_WORK, EXPANSION_WORK = 250_000, 12


class Job(NamedTuple):
    """Starts and goals are rows of x, y. A table has an answer for each start and goal, row by row."""

    starts: Vertices
    goals: Vertices
    is_table: bool
    # Whether to write the polylines. Without them, lengths are those of the arcs.
    traces: bool
    # The most expansions for each start.
    ceiling: int
    answers: Records
    vertices: Vertices


class Workspace(NamedTuple):
    sight: Sight
    fresh: Records
    heads: NDArray[np.uint32]
    labels: Records
    exits: Records
    open_list: Heap
    arrivals: Records
    passages: Records
    goal_distances: NDArray[np.int32]
    bounds: NDArray[np.float64]
    state: NDArray[np.int64]


def new_workspace(corners: int, goals: int, growth: int) -> Workspace:
    """Most of these arrays are never written to, and so take no memory."""
    room = growth * (4 * corners + 64)
    return Workspace(
        new_sight(corners),
        np.empty(2 * corners + 8, TANGENT),
        np.zeros((2 * corners, 2), np.uint32),
        np.zeros(room, LABEL),
        np.empty(room, EXIT),
        np.empty(room + 2, np.int64),
        np.empty(goals, ARRIVAL),
        np.empty(2 * corners + 1, PASSAGE),
        np.empty(LANES, np.int32),
        np.empty(5),
        np.zeros(8, np.int64),
    )


@hot_kernel
def advance_job(
    graph: VisibilityGraph,
    landmarks: Landmarks,
    possible: Components,
    work: Workspace,
    job: Job,
    begins: bool,
) -> int:
    """Work on a job for a few milliseconds. One that is CRAMPED has to begin again in a larger workspace."""
    state, totals = work.state, work.sight.totals
    if begins:
        state[NEXT_START] = state[IS_SEARCHING] = state[GOALS_JOINED] = state[VERTEX_COUNT] = 0
        state[EXPANSIONS] = 0
    last_work = totals[WORK_DONE] + JOB_WORK
    while state[NEXT_START] < len(job.starts):
        row = state[NEXT_START]
        first, count = (0, len(job.goals)) if job.is_table else (row, 1)
        x, y = job.starts[row, 0], job.starts[row, 1]
        if totals[WORK_DONE] >= last_work:
            return PAUSED
        if not state[IS_SEARCHING]:
            # A table's goals are joined to the graph once, and a query's only if it needs a search.
            goal = state[GOALS_JOINED]
            if goal < count:
                goal_x, goal_y = job.goals[first + goal, 0], job.goals[first + goal, 1]
                work.arrivals[goal]["component"] = _component(graph, possible, goal_x, goal_y)
                if goal == 0:
                    _forget_exits(work)
            if goal == count or not job.is_table:
                _begin(graph, work, job, _component(graph, possible, x, y), first, count)
                state[IS_SEARCHING] = 1
            if goal < count and (job.is_table or state[GOALS_OPEN]):
                if not _join_goal(graph, landmarks, work, goal, goal_x, goal_y):
                    return CRAMPED
                state[GOALS_JOINED] += job.is_table
                continue
        ended = _expand(graph, landmarks, work, (x, off_grid_line(y)), count, job.ceiling, last_work)
        if ended != FINISHED:
            return ended
        for goal in range(count):
            if not _answer(graph, work, job, row * count + goal, goal, first + goal):
                return OUT_OF_VERTICES
        state[NEXT_START], state[IS_SEARCHING] = row + 1, 0
    return FINISHED


@large_routine
def _component(graph: VisibilityGraph, possible: Components, x: float, y: float) -> int:
    """Return -1 for a position that is not free."""
    if not line_is_clear(graph.obstacles, x, y, x, y, graph.radius):
        return -1
    piece = piece_at(possible.pieces, int(x), int(y))
    return possible.labels[piece] if piece >= 0 else -1


@routine
def _forget_exits(work: Workspace) -> None:
    for index in range(1, work.state[EXIT_COUNT]):
        work.heads[work.exits[index]["node"], FIRST_EXIT] = 0
    work.state[EXIT_COUNT] = 1
    work.bounds[BOX_LEFT] = work.bounds[BOX_BOTTOM] = math.inf
    work.bounds[BOX_RIGHT] = work.bounds[BOX_TOP] = -math.inf


@large_routine
def _join_goal(
    graph: VisibilityGraph, landmarks: Landmarks, work: Workspace, goal: int, x: float, y: float
) -> bool:
    """Add the exits to a goal, and return whether there was room. They are its own edges, reversed."""
    if work.arrivals[goal]["component"] < 0:
        return True
    sight, exits, bounds, y = work.sight, work.exits, work.bounds, off_grid_line(y)
    bounds[BOX_LEFT], bounds[BOX_RIGHT] = min(bounds[BOX_LEFT], x), max(bounds[BOX_RIGHT], x)
    bounds[BOX_BOTTOM], bounds[BOX_TOP] = min(bounds[BOX_BOTTOM], y), max(bounds[BOX_TOP], y)
    look_around(graph.mesh, sight, x, y)
    first = work.state[EXIT_COUNT]
    if not _add_exits(
        work, tangents_to_seen(graph, sight, free_point(x, y), 0.0, 2.0, True, work.fresh, 0), goal, 0
    ):
        return False
    stop = work.state[EXIT_COUNT]
    if len(landmarks.distances):
        for lane in range(LANES):
            work.goal_distances[lane] = OUT_OF_REACH
        for index in range(sight.totals[SEEN_COUNT]):
            corner = signed(sight.seen[index])
            if landmarks.is_landmark[corner]:
                length = math.hypot(graph.mesh.corners[corner]["x"] - x, graph.mesh.corners[corner]["y"] - y)
                reach_through(landmarks, corner, length, work.goal_distances)
    for index in range(first, stop):
        node, angle = signed(exits[index]["node"]), exits[index]["angle"]
        if len(landmarks.distances) and 1.0 - angle <= notch_of(graph, node ^ 1):
            reach_through(landmarks, node >> 1, exits[index]["length"], work.goal_distances)
        # The graph leaves out the edges into a notch, so those into the goal's own are found from there.
        if angle + 2 * ANGLE_ROUNDING > notch_of(graph, node):
            least = max(1.0 - angle - ANGLE_ROUNDING, 0.0)
            look_ahead(graph.mesh, sight, node ^ 1, least, 1.0, 0.0)
            bend = bend_of(graph.mesh.corners, node ^ 1)
            if not _add_exits(
                work, tangents_to_seen(graph, sight, bend, least, 2.0, True, work.fresh, 0), goal, index
            ):
                return False
    return True


@routine
def _add_exits(work: Workspace, count: int, goal: int, onward: int) -> bool:
    """Reverse the fresh edges. They lead to the goal itself, or else to its exit `onward`."""
    exits, first = work.exits, work.state[EXIT_COUNT]
    if first + count > len(exits):
        return False
    via, rest = (signed(exits[onward]["node"]), exits[onward]["length"]) if onward else (-1, 0.0)
    for index in range(count):
        edge, made = work.fresh[index], exits[first + index]
        node = edge["node"] ^ 1
        made["length"], made["angle"], made["node"] = edge["length"] + rest, 1.0 - edge["arrives"], node
        made["via"], made["goal"], made["next"] = via, goal, work.heads[node, FIRST_EXIT]
        work.heads[node, FIRST_EXIT] = first + index
    work.state[EXIT_COUNT] = first + count
    return True


@large_routine
def _begin(graph: VisibilityGraph, work: Workspace, job: Job, component: int, first: int, count: int) -> None:
    """Forget the last search, and settle the goals that need none. If any is left, open the start."""
    state, row = work.state, work.state[NEXT_START]
    for index in range(1, state[LABEL_COUNT]):
        work.heads[work.labels[index]["node"], FIRST_LABEL] = 0
    state[LABEL_COUNT], state[EXPANSIONS], state[GOALS_OPEN], work.open_list[0] = 1, 0, 0, 0
    work.bounds[COST_BOUND], x, y = math.inf, job.starts[row, 0], job.starts[row, 1]
    work.sight.totals[WORK_DONE] += 4 * EXPANSION_WORK * count
    for goal in range(count):
        arrival, goal_x, goal_y = work.arrivals[goal], job.goals[first + goal, 0], job.goals[first + goal, 1]
        answer = job.answers[row * count + goal]
        # A cost of -1 keeps the search from changing a goal that is settled.
        arrival["cost"], arrival["label"], arrival["exit"], answer["outcome"] = -1.0, 0, 0, SHORTEST
        if min(component, arrival["component"]) < 0:
            answer["outcome"] = UNDECIDED
        elif component != arrival["component"]:
            answer["outcome"] = APART
        elif not (
            line_is_clear(graph.obstacles, x, y, goal_x, goal_y, graph.radius)
            if graph.orbit
            else sees(graph.mesh, x, off_grid_line(y), goal_x, off_grid_line(goal_y))
        ):
            arrival["cost"] = math.inf
            state[GOALS_OPEN] += 1
    if state[GOALS_OPEN]:
        push(work.open_list, 0.0, 0)


@large_routine
def _expand(
    graph: VisibilityGraph,
    landmarks: Landmarks,
    work: Workspace,
    start: tuple[float, float],
    goals: int,
    ceiling: int,
    last_work: int,
) -> int:
    """The main loop of A*."""
    labels, open_list, state, sight = work.labels, work.open_list, work.state, work.sight
    arc = graph.orbit * QUARTER_TURN
    while (
        open_list[0] and least_priority(open_list) <= work.bounds[COST_BOUND] and state[EXPANSIONS] < ceiling
    ):
        if sight.totals[WORK_DONE] >= last_work:
            return PAUSED
        number = pop(open_list)
        label = labels[number]
        if label["is_beaten"]:
            continue
        cost, angle, limit, node = label["cost"], label["angle"], label["limit"], signed(label["node"])
        if number:
            if work.heads[node, FIRST_EXIT]:
                _take_exits(work, number, arc, goals)
            edges, first, stop = edges_from(graph, sight, work.fresh, node, angle)
        else:
            look_around(graph.mesh, sight, start[0], start[1])
            edges, first, limit = work.fresh, 0, 1.0
            stop = tangents_to_seen(graph, sight, free_point(start[0], start[1]), 0.0, 2.0, True, edges, 0)
        if state[LABEL_COUNT] + stop - first > len(labels):
            return CRAMPED
        state[EXPANSIONS] += 1
        label["is_expanded"] = 1
        sight.totals[WORK_DONE] += EXPANSION_WORK + stop - first
        for index in range(first, stop):
            edge = edges[np.uint64(index)]
            if edge["leaves"] < angle - ANGLE_ROUNDING:
                break
            # Only the start has edges into notches.
            if edge["leaves"] <= limit and (number or _leads_on(graph, work, edge)):
                further = cost + arc * (edge["leaves"] - angle) + edge["length"]
                _relax(graph, landmarks, work, number, edge, further)
    return FINISHED


@routine
def _leads_on(graph: VisibilityGraph, work: Workspace, edge: Any) -> bool:
    node = signed(edge["node"])
    return work.heads[node, FIRST_EXIT] != 0 or edge["arrives"] <= notch_of(graph, node)


@routine
def _relax(
    graph: VisibilityGraph, landmarks: Landmarks, work: Workspace, parent: int, edge: Any, cost: float
) -> None:
    """Open a label for an arrival, unless another gets to the same place on the arc for less."""
    labels, node, angle, bounds = work.labels, edge["node"], edge["arrives"], work.bounds
    rival, kept = work.heads[node, FIRST_LABEL], np.uint32(0)
    while rival:
        other = labels[rival]
        between, dearer = graph.orbit * QUARTER_TURN * abs(angle - other["angle"]), cost - other["cost"]
        wins = False
        if other["limit"] == edge["limit"]:
            if dearer > between + TIED:
                return
            if dearer < -between - TIED:
                wins = True
            elif angle == other["angle"] and _source(work, parent) == _source(work, other["parent"]):
                # It is the same edge, so only the way to it can be new.
                if _precedes(work, parent, other["parent"]):
                    other["parent"] = parent
                return
            elif angle < other["angle"] or (
                angle == other["angle"] and _source(work, parent) < _source(work, other["parent"])
            ):
                wins = dearer <= TIED - between
            elif dearer >= between - TIED:
                return
        if not wins:
            kept = rival
        elif kept:
            other["is_beaten"], labels[kept]["next"] = 1, other["next"]
        else:
            other["is_beaten"], work.heads[node, FIRST_LABEL] = 1, other["next"]
        rival = other["next"]
    corner = graph.mesh.corners[node >> 1]
    dx = max(bounds[BOX_LEFT] - corner["x"], corner["x"] - bounds[BOX_RIGHT], 0.0)
    dy = max(bounds[BOX_BOTTOM] - corner["y"], corner["y"] - bounds[BOX_TOP], 0.0)
    ahead = math.sqrt(dx * dx + dy * dy) - graph.orbit
    if len(landmarks.distances):
        ahead = max(ahead, landmark_bound(landmarks, node >> 1, work.goal_distances))
    number = work.state[LABEL_COUNT]
    made = labels[number]
    made["cost"], made["angle"], made["leaves"], made["limit"] = cost, angle, edge["leaves"], edge["limit"]
    made["node"], made["parent"], made["next"] = node, parent, work.heads[node, FIRST_LABEL]
    made["is_beaten"] = made["is_expanded"] = 0
    work.heads[node, FIRST_LABEL], work.state[LABEL_COUNT] = number, number + 1
    if cost + ahead <= bounds[COST_BOUND]:
        push(work.open_list, cost + max(ahead, 0.0), number)


@routine
def _source(work: Workspace, label: int) -> int:
    return signed(work.labels[label]["node"]) if label else -1


@routine
def _precedes(work: Workspace, label: int, other: int) -> bool:
    """Rank two labels of one node that give the same cost."""
    return work.labels[other]["is_beaten"] != 0 or work.labels[label]["angle"] < work.labels[other]["angle"]


@routine
def _take_exits(work: Workspace, number: int, arc: float, goals: int) -> None:
    label, exits, state = work.labels[number], work.exits, work.state
    index = work.heads[label["node"], FIRST_EXIT]
    while index:
        way_out = exits[index]
        arrival, turn = work.arrivals[way_out["goal"]], way_out["angle"] - label["angle"]
        cost, before = label["cost"] + arc * turn + way_out["length"], arrival["cost"]
        if (
            cost < before + TIED
            and turn >= -ANGLE_ROUNDING
            and way_out["angle"] <= label["limit"]
            and (
                cost < before - TIED
                or index < arrival["exit"]
                or (index == arrival["exit"] and _precedes(work, number, arrival["label"]))
            )
        ):
            arrival["cost"], arrival["label"], arrival["exit"] = cost, number, index
            state[GOALS_OPEN] -= before == math.inf
            if state[GOALS_OPEN] == 0 and before + 2e-6 >= work.bounds[COST_BOUND]:
                highest = 0.0
                for goal in range(goals):
                    highest = max(highest, work.arrivals[goal]["cost"])
                work.bounds[COST_BOUND] = highest + 1e-6
        index = way_out["next"]


@large_routine
def _answer(graph: VisibilityGraph, work: Workspace, job: Job, number: int, goal: int, place: int) -> bool:
    """Write the answer for a goal, which is `job.goals[place]`, and return whether there was room."""
    state, answer, arrival, passages = work.state, job.answers[number], work.arrivals[goal], work.passages
    start = job.starts[state[NEXT_START], 0], job.starts[state[NEXT_START], 1]
    end, cost = (job.goals[place, 0], job.goals[place, 1]), arrival["cost"]
    answer["length"], answer["expansions"] = math.inf, state[EXPANSIONS]
    answer["first"] = answer["stop"] = state[VERTEX_COUNT]
    if cost > 0.0 and work.open_list[0] and least_priority(work.open_list) <= work.bounds[COST_BOUND]:
        answer["outcome"] = UNPROVEN if cost < math.inf else UNDECIDED
    elif cost == math.inf:
        answer["outcome"] = EXHAUSTED
    if answer["outcome"] != SHORTEST and answer["outcome"] != UNPROVEN:
        return True
    if not job.traces:
        answer["length"] = cost if arrival["exit"] else math.hypot(end[0] - start[0], end[1] - start[1])
        return True
    first, label, leaves = len(passages), signed(arrival["label"]), work.exits[arrival["exit"]]["angle"]
    if label and work.exits[arrival["exit"]]["via"] >= 0:
        first -= 1
        passages[first]["node"] = work.exits[arrival["exit"]]["via"]
        passages[first]["arrives"], passages[first]["leaves"] = 0.0, 1.0
    while label:
        first -= 1
        passed = work.labels[label]
        passages[first]["node"], passages[first]["arrives"] = passed["node"], passed["angle"]
        passages[first]["leaves"], leaves, label = leaves, passed["leaves"], signed(passed["parent"])
    stop = write_polyline(graph, passages, first, start, end, cost, job.vertices, state[VERTEX_COUNT])
    work.sight.totals[WORK_DONE] += 4 * EXPANSION_WORK * (len(passages) - first)
    if stop == NO_ROOM:
        return False
    if stop == NOT_FREE:
        answer["outcome"] = UNDECIDED
        return True
    length, vertices = 0.0, job.vertices
    for index in range(state[VERTEX_COUNT] + 1, stop):
        dx, dy = vertices[index, 0] - vertices[index - 1, 0], vertices[index, 1] - vertices[index - 1, 1]
        length += math.sqrt(dx * dx + dy * dy)
    answer["length"], answer["stop"], state[VERTEX_COUNT] = length, stop, stop
    return True
