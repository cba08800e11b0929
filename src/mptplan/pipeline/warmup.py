"""The warm-up: compiling, or loading from the cache, every kernel that a planner can reach.

Each is run once on a toy map, which keeps compilation out of every time limit.
"""

import dataclasses
import functools
import math
from collections import deque
from contextlib import closing
from itertools import islice

import numba
import numpy as np

from mptplan._runtime.rng import new_rng
from mptplan.feasibility.proofs import prove_by_forward_set, reachability_proofs
from mptplan.feasibility.validation import validate_ends
from mptplan.geometry.segments import COLUMNS
from mptplan.guides.geodesic import GeodesicGuide
from mptplan.guides.proposal import Guide, region_of
from mptplan.maps import Map
from mptplan.maps.zones import read_zones, zone_costs
from mptplan.pipeline.algorithms import LEARNED, graph_search_for, make_algorithm
from mptplan.pipeline.approach import straight
from mptplan.pipeline.reuse import nearest_place
from mptplan.planners.hybrid_astar.bins import enlarged
from mptplan.planners.problem import Problem
from mptplan.planners.sampling.tree import keep_branches, new_tree
from mptplan.planners.visibility.graph import inherit_edges
from mptplan.planners.visibility.index import index_of
from mptplan.planners.visibility.landmarks import place_landmarks
from mptplan.postprocess.endings import end_within_tolerance
from mptplan.postprocess.stops import pass_through_stop
from mptplan.robot import CARS, Robot
from mptplan.scene.changes import Changes
from mptplan.scene.nearby import has_cell_within
from mptplan.scene.preparation import prepare
from mptplan.scene.query import Query
from mptplan.scene.scene import Scene
from mptplan.scene.tiles import piece_at
from mptplan.space.collision.shape import is_point
from mptplan.space.collision.sweep import pose_is_free
from mptplan.space.cost import NO_GEARS
from mptplan.space.cost_field import between_ends
from mptplan.space.goal_region import GoalRegion
from mptplan.space.state_space import join_directly, path_is_free, path_is_inside, path_through

WARM_UP_PAUSES = 40


def warm_up(scene: Scene, algorithm: str, guide: Guide | None) -> None:
    if numba.config.DISABLE_JIT:
        return
    _warm_planner(scene.robot.motion, scene.robot.footprint is not None, algorithm, guide is not None)
    if algorithm == "auto" and graph_search_for(scene.robot) == "thetastar":
        _warm_index(is_point(scene.shape))
    if getattr(guide, "name", None) == "mpt":
        _warm_transformer()
    if scene.zones:
        zone_costs(read_zones([(0, 0), (1, 0), (0, 1)]), _toy_map().frame)


def _toy_map() -> Map:
    blocked = np.zeros((24, 40), np.bool_)
    blocked[:14, 20] = True
    return Map.from_array(blocked, 1.0)


@functools.cache
def _warm_planner(motion: str, has_footprint: bool, algorithm: str, guided: bool) -> None:
    radius, footprint = (None, [(1, 0), (-1, 1), (-1, -1)]) if has_footprint else (1.0, None)
    scene = prepare(_toy_map(), Robot(radius, footprint, motion, 2.0 if motion in CARS else None))
    # A goal inside the wall has to be relaxed.
    goal = GoalRegion((20.9, 4.0, math.pi / 2), 3.0)
    query = validate_ends(scene, (8.0, 6.0, math.pi / 2), goal)
    assert isinstance(query, Query)
    problem = Problem(query, scene.space, new_rng(0), goal, target_length=0.0)
    if guided:
        problem.region = region_of(GeodesicGuide().propose(query), query)
        path_is_inside(problem.region.constraint, np.empty((0, COLUMNS)))
    # On the toy map, auto needs none of its fallbacks, and a learned planner may find no path to tighten.
    companions = {"auto": (graph_search_for(scene.robot), "informed-rrtstar")} | dict.fromkeys(
        LEARNED, ("thetastar",)
    )
    for name in (*companions.get(algorithm, ()), algorithm):
        with closing(make_algorithm(name, scene)(dataclasses.replace(problem))) as search:
            deque(islice(search, WARM_UP_PAUSES), maxlen=0)
    if (standstill := path_through(problem.space, np.array([query.start, query.start]))) is not None:
        dataclasses.replace(problem).consider(standstill)
    # The proofs need a goal that has no way out.
    prove_by_forward_set(query, goal)
    between_ends(scene.space.cost_field._replace(barrier=1.0), query.start, query.goal)
    if scene.robot.has_heading:
        line = straight(scene.space.motion, query.start, 1.0)
        pass_through_stop(scene.space, line, line, (0.0, 0.0), NO_GEARS)
        end_within_tolerance(scene.space, line, goal, 0.0)
    for ends in (query, query._replace(goal_entry=(-1, *query.goal_entry[1:]))):
        next(reachability_proofs(ends, goal._replace(pose=(20.5, 2.0, math.pi / 2))), None)
    has_cell_within(*scene.possible, 0, goal.pose[:2], 0.0)
    path_is_free(scene.space, np.empty((0, COLUMNS)))
    pose_is_free(scene.obstacles, scene.shape, goal.pose)
    join_directly(scene.space, goal.pose, goal.pose, NO_GEARS, np.empty((5, COLUMNS)))
    piece_at(scene.roadmap.pieces, 0, 0)
    nearest_place(np.zeros((1, 3)), 0, 1, 1, goal.pose)
    keep_branches(new_tree(1), 0.0, np.empty(0, np.bool_), np.empty(0, np.int64))
    next(enlarged(np.zeros((1, 2), np.int64), np.zeros((2, 2), np.int64)), None)


@functools.cache
def _warm_index(has_landmarks: bool) -> None:
    index = index_of(prepare(_toy_map(), Robot(radius=0.0)))
    assert index is not None
    inherit_edges(index.graph, index.graph, Changes(0, 0, []))
    if has_landmarks:
        next(place_landmarks(index.graph, 0.5, 0.5))


@functools.cache
def _warm_transformer() -> None:
    # Imported here, because ONNX Runtime takes longer to load than a plan does.
    from mptplan.guides.transformer import draw_view, paint_anchors, pixels_join

    view, image = draw_view(prepare(_toy_map(), Robot(radius=0.0)).roadmap, 0)
    pixels_join(view.tiles, image[0] > 0, 0, 0, np.empty(image[0].size, np.int32))
    paint_anchors(view.tiles, view.merged_pieces, image[0], image[1])
