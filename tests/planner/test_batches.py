"""`plan_many` and `cost_table`, against `plan`."""

import copy
import dataclasses
import math
import pickle
import threading

import numpy as np
import pytest
from scenes import BOX, CELL, assert_sound, cells_with, make_robot, map_with

from mptplan import Costs, InputError, Map, Planner, Result, Robot
from mptplan.pipeline import plain, table
from mptplan.planners.visibility import index, search

WALLS = (3, 3.2, 0, 6), (6, 6.2, 3, 10), (7.5, 10, 7.9, 8), (7.5, 7.6, 8, 10)
# Three that can be reached, one that is shut in, one in a wall, and one off the map.
STATIONS = [(1, 1, 0), (5, 2, 1), (8.5, 5, -2), (9, 9, 0), (3.1, 1, 0), (-5, 1e300, 0)]
PAIRS = [(start, goal) for start in STATIONS for goal in STATIONS]


def members(result):
    return (
        result.status,
        result.message,
        result.length,
        result.cost,
        result.segments.tolist(),
        result.waypoints.tolist(),
    )


@pytest.mark.parametrize("robot", [Robot(0.0), Robot(0.2), Robot(0.2, motion="differential")])
@pytest.mark.parametrize("options", [{}, {"tolerance": 0.5}, {"corner_radius": 0.3}, {"via": [(5, 8)]}])
def test_a_batch_is_a_list_of_what_plan_gives(robot, options):
    world = Map.from_array(cells_with(*WALLS), CELL, (0.1, -0.2, 0.01))
    planner = Planner(world, robot, objective="length")
    results = planner.plan_many(iter(PAIRS), threads=2, **options)
    assert type(results) is list
    assert [*map(members, results)] == [members(planner.plan(*pair, **options)) for pair in PAIRS]
    assert {"solved", "no_path", "start_blocked", "goal_outside"} <= {result.status for result in results}


def test_a_result_that_was_not_read_yet_is_a_result_like_any_other():
    planner, queries = Planner(map_with(*WALLS), Robot(0.0)), np.array([[(1.0, 1.0), (8.5, 5.0)]] * 6)
    expected, results = members(planner.plan(*queries[0])), planner.plan_many(queries)
    queries[:] = 0
    planner.update(map_with())
    assert all(isinstance(result, Result) for result in results)
    assert repr(results[0]).startswith("Result(status=")
    copies = pickle.loads(pickle.dumps(results[1])), copy.copy(results[2]), dataclasses.replace(results[3])
    assert all(members(result) == expected for result in copies)
    assert not hasattr(results[4], "colour")
    assert results[5].vertices > 0 and results[5].timings["total"] > 0


def test_poses_of_both_forms_may_share_a_batch():
    planner = Planner(map_with(*WALLS), Robot(0.0))
    queries = [((1, 1), (5, 2, 1)), ((1, 1, 1e9), np.array([5, 2])), ([1, 1], (1, 1))]
    assert [*map(members, planner.plan_many(queries))] == [members(planner.plan(*pair)) for pair in queries]
    assert planner.plan_many([]) == []


@pytest.mark.parametrize(
    ("queries", "options", "message"),
    [
        ([((1, 1), (2, math.nan))], {}, "goal is"),
        ([((1, 1, math.nan), (2, 2))], {}, "start is"),
        ([("11", (2, 2))], {}, "start is"),
        ([((1, 1), None)], {}, "goal is"),
        ([((1, 1), (2, 2))], {"max_time": -1}, "max_time"),
        ([((1, 1), (2, 2))], {"seed": "x"}, "seed"),
    ],
)
def test_bad_batches_are_refused(queries, options, message):
    with pytest.raises(InputError, match=message):
        Planner(map_with(), Robot(0.0)).plan_many(queries, **options)


def test_a_cancelled_batch_ends_at_once():
    cancel = threading.Event()
    cancel.set()
    results = Planner(map_with(*WALLS), Robot(0.0)).plan_many(PAIRS[:3], cancel=cancel)
    assert {result.status for result in results} == {"cancelled"}


def test_long_searches_and_long_paths_are_finished(monkeypatch):
    """With no patience and no room, each query is handed on or made room for."""
    blocked = np.random.default_rng(0).random((400, 400)) < 0.05
    blocked[:, :2] = blocked[:, -2:] = False
    world, queries = Map.from_array(blocked, CELL), [((0.05, 1 + y), (19.95, 19 - y)) for y in range(3)]
    expected = [result.waypoints.tolist() for result in Planner(world, Robot(0.0)).plan_many(queries)]

    def cramped(corners, goals, growth):
        work = search.new_workspace(corners, goals, growth)
        return work._replace(labels=work.labels[: 50 * growth], exits=work.exits[: 50 * growth])

    monkeypatch.setattr(index, "USUAL_VERTICES", 1)
    monkeypatch.setattr(index, "new_workspace", cramped)
    monkeypatch.setattr(index.SEARCHERS, "_idle", [])
    for patience in (1.0, 0.0):
        monkeypatch.setattr(plain, "PLAIN_TIME_SHARE", patience)
        planner = Planner(world, Robot(0.0))
        results = planner.plan_many(queries, threads=1, max_time=600)
        assert [result.waypoints.tolist() for result in results] == expected
    assert_sound(planner, results[0], *queries[0])


@pytest.mark.parametrize(
    ("robot", "options", "share"),
    [
        (Robot(0.0), {}, 1e-7),
        (Robot(0.2), {"objective": "length"}, 1e-9),
        (Robot(0.2), {"objective": "length", "costs": Costs(margin=0.1)}, 1e-6),
        (Robot(0.2, motion="differential"), {"objective": "length"}, 1e-9),
        (Robot(0.2), {}, 0.02),
        (Robot(0.2), {"algorithm": "thetastar", "objective": "length"}, 0.02),
        (Robot(0.2, motion="differential"), {}, 0.05),
        (make_robot("reeds-shepp", footprint=BOX), {}, 0.1),
    ],
)
def test_a_table_holds_the_costs_that_plan_gives(robot, options, share, monkeypatch):
    monkeypatch.setattr(table, "LEAST_TREE_GOALS", 2)
    planner = Planner(map_with(*WALLS), robot, **options)
    expected = np.reshape([result.cost for result in planner.plan_many(PAIRS, threads=1)], (6, 6))
    assert np.isfinite(expected).sum() == 10
    np.testing.assert_allclose(planner.cost_table(STATIONS, threads=2), expected, rtol=share)
    np.testing.assert_allclose(planner.cost_table(STATIONS[1:2], STATIONS[:4]), expected[1:2, :4], rtol=share)


def test_empty_and_bad_tables():
    planner = Planner(map_with(), Robot(0.2, motion="differential"))
    assert planner.cost_table([]).shape == (0, 0)
    assert planner.cost_table([(1, 1, 0)], []).shape == (1, 0)
    with pytest.raises(InputError, match="has a heading"):
        planner.cost_table([(1, 1)])
    with pytest.raises(InputError, match="the limit is"):
        planner.cost_table(np.ones((10_001, 3)))
