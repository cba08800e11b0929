"""Compiling, or loading from the cache, every kernel that a planner can reach.

Each is run once on a toy map, which keeps compilation out of every time limit.
"""

import dataclasses
import functools
import math
from collections import deque
from itertools import islice

import numpy as np

from mptplan._runtime.rng import new_dice
from mptplan.feasibility.proofs import floods, prove_at_once
from mptplan.feasibility.validation import settle_ends
from mptplan.guides.geodesic import GeodesicGuide
from mptplan.maps import Map
from mptplan.pipeline.algorithms import LEARNED, make_algorithm
from mptplan.planners.hybrid_astar.bins import enlarged, new_bins
from mptplan.planners.region import Region
from mptplan.planners.sampling.tree import keep_branches, new_tree
from mptplan.planners.task import Task
from mptplan.robot import CARS, Robot
from mptplan.scene.nearby import has_cell_within
from mptplan.scene.query import Query
from mptplan.scene.scene import Scene
from mptplan.scene.tiles import piece_at
from mptplan.space.collision.sweep import pose_is_free
from mptplan.space.state_space import join_directly, path_is_free, path_is_inside, path_through

PAUSES = 40
# On the toy, auto never falls back on sampling, and a learned planner may find no path to tighten.
COMPANIONS = {"auto": ("informed-rrtstar",)} | dict.fromkeys(LEARNED, ("thetastar",))


def compile_for(robot: Robot, algorithm: str, guided: bool) -> None:
    _compile(robot.motion, robot.footprint is not None, algorithm, guided)


@functools.cache
def _compile(motion: str, has_footprint: bool, algorithm: str, guided: bool) -> None:
    blocked = np.zeros((24, 40), np.bool_)
    blocked[:14, 20] = True
    radius, footprint = (None, [(1, 0), (-1, 1), (-1, -1)]) if has_footprint else (1.0, None)
    robot = Robot(radius, footprint, motion, 2.0 if motion in CARS else None)
    scene = Scene.prepare(Map.from_array(blocked, 1.0), robot)
    # A goal inside the wall exercises the search for a stand-in.
    wish = 20.9, 4.0, math.pi / 2
    query = settle_ends(scene, (8.0, 6.0, math.pi / 2), wish, 3.0, 0.0)
    assert isinstance(query, Query)
    task = Task(query, scene.space, new_dice(0), wish, target_length=0.0)
    if guided:
        task.region = Region(GeodesicGuide().propose(query), query)
        path_is_inside(task.region.fence, np.empty((0, 5)))
    for name in (*COMPANIONS.get(algorithm, ()), algorithm):
        deque(islice(make_algorithm(name, scene)(dataclasses.replace(task)), PAUSES), maxlen=0)
    if (standstill := path_through(task.space, np.array([query.start, query.start]))) is not None:
        dataclasses.replace(task).consider(standstill)
    # The proofs need a goal to flood from that has no way out.
    prove_at_once(task)
    cut_off = query._replace(goal_entry=(-1, *query.goal_entry[1:]))
    for ends in (query, cut_off):
        next(floods(dataclasses.replace(task, query=ends, wish=(20.5, 2.0, math.pi / 2))), None)
    has_cell_within(*scene.possible, 0, wish[:2], 0.0)
    path_is_free(scene.space, np.empty((0, 5)))
    pose_is_free(scene.obstacles, scene.shape, wish)
    join_directly(scene.space, wish, wish, np.empty((5, 5)))
    piece_at(scene.roadmap.pieces, 0, 0)
    keep_branches(new_tree(1), 0.0, np.empty(0, np.bool_), np.empty(0, np.int64))
    next(enlarged(new_bins(2)), None)
