"""An updated planner against a fresh one."""

import numpy as np
import pytest
from scenes import CELL, clutter

from mptplan import Costs, Map, Planner, Robot
from mptplan.planners.visibility.index import index_of
from mptplan.scene import preparation, roadmap

SIDE = 260


def contents(scene):
    """All that was prepared, as bytes. The unused places between the nodes' links are left out."""
    graphs = scene.roadmap
    arrays = [scene.obstacles.cells.words, scene.obstacles.clearance, scene.space.cost_field.cells]
    arrays += [
        *graphs.pieces,
        *graphs.parents,
        *graphs.components,
        *scene.possible.pieces,
        scene.possible.labels,
    ]
    for level in graphs.levels:
        links = [level.links[first:stop] for first, stop in level.spans.tolist()]
        arrays += [*level[1:5], np.concatenate(links)]
    return [(array.shape, array.dtype, array.tobytes()) for array in arrays]


def changing_maps(rng, count, graded=False):
    """Windows on a site in which patches change. Some of the windows have moved or grown."""
    site, (row, col), (rows, cols) = clutter(rng, (400, 400), 900), (60, 60), (SIDE, SIDE)
    costs = rng.integers(0, 100, site.shape) * graded
    for step in range(count):
        for _ in range(rng.integers(0, 3)):
            (low, left), side = rng.integers(40, 340, 2), rng.integers(1, 25)
            site[low : low + side, left : left + side] = rng.random((side, side)) < rng.choice([0, 0.1, 1])
        costs[rng.integers(60, 300), 100:200] = 200 * graded
        if step % 3 == 2:
            row, col, rows, cols = rng.integers(-9, 10, 4) * rng.integers(0, 2, 4) + (row, col, rows, cols)
        window = np.s_[row : row + rows, col : col + cols]
        yield Map.from_costmap(np.where(site, 254, costs)[window], CELL, (col * CELL, row * CELL, 0))


@pytest.mark.parametrize(
    ("radius", "options"),
    [
        (0.0, {}),
        (0.06, {"objective": "length"}),
        (0.09, {"costs": Costs(keep_out=[(8, 8), (9, 8), (9, 9)], margin=0.02)}),
    ],
)
def test_an_updated_planner_equals_a_fresh_one(radius, options, monkeypatch, seed=0):
    monkeypatch.setattr(roadmap, "LEAST_SPLICED", 20)
    rng = np.random.default_rng(seed)
    worlds = changing_maps(rng, 13, graded="costs" in options)
    planner = Planner(next(worlds), Robot(radius), **options)
    for world in worlds:
        queries = rng.uniform(4, 15, (2 if "costs" in options else 12, 2, 2))
        planner.plan_many(queries, threads=1)
        planner.update(world)
        fresh = Planner(world, Robot(radius), **options)
        assert contents(planner.scene) == contents(fresh.scene)
        for ours, theirs in zip(*(each.plan_many(queries, 1) for each in (planner, fresh)), strict=True):
            assert (ours.status, ours.vertices) == (theirs.status, theirs.vertices)
            np.testing.assert_array_equal(ours.segments, theirs.segments)


@pytest.mark.parametrize("shift", [0, 5])
def test_an_update_keeps_what_is_far_from_the_change(shift, monkeypatch):
    blocked, measured = clutter(np.random.default_rng(0), (600, 605), 2500), []
    planner = Planner(Map.from_array(blocked[:, :600], CELL), Robot(0.0))
    planner.plan_many(np.random.default_rng(0).uniform(0, 30, (50, 2, 2)), threads=1)
    known, measure = np.count_nonzero(index_of(planner.scene).graph.words), preparation.measure_clearance
    monkeypatch.setattr(
        preparation,
        "measure_clearance",
        lambda cells, *rest: measured.append(cells.size) or measure(cells, *rest),
    )
    blocked[20:30, 20:30] = blocked[570:580, 500:510] = True
    planner.update(Map.from_array(blocked[:, shift : 600 + shift], CELL, (shift * CELL, 0, 0)))
    assert sum(measured) < 0.35 * blocked.size
    assert np.count_nonzero(index_of(planner.scene).graph.words) > 0.4 * known
