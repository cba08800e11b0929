"""Keep-out zones lie in the world, whatever map the planner holds."""

import math

import numpy as np
import pytest
import shapely
from scenes import CELL, cells_with, every_algorithm, every_guide, map_with, shortest_planner, solve, squares

from mptplan import Costs, InputError, Map, Planner, Robot
from mptplan.maps.zones import read_zones, zone_costs

DISC = Robot(radius=0.2)
SQUARE = [(4, 4), (6, 4), (6, 6), (4, 6)]
FORMS = {
    "flags": cells_with((4, 6, 4, 6)),
    "mask": Map.from_array(np.ones((20, 20), bool), 0.1, (4, 4)),
    "turned mask": Map.from_array(np.ones((4, 4), bool), 0.5, (6, 4, math.pi / 2)),
    "polygon": SQUARE,
    "polygons": [SQUARE[:3], [*SQUARE[2:], SQUARE[0]]],
    "named": {"the pit": SQUARE},
}


def gap(result, corners):
    return shapely.LineString(result.poses(0.01)[:, :2]).distance(shapely.Polygon(corners))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "moved",
    [
        Map.from_array(cells_with(), CELL, (0, 3)),
        Map.from_array(np.zeros((150, 170), bool), 0.07, (-1.01, 0.33, 0.1)),
        map_with((0, 1, 0, 1)),
    ],
    ids=["shifted", "another grid", "patched"],
)
def test_a_zone_stays_where_it_is_under_an_update(form, moved):
    planner = shortest_planner(map_with(), DISC, costs=Costs(keep_out=FORMS[form]))
    planner.update(moved)
    assert 0.2 - 1e-4 < gap(solve(planner, (3, 5), (9.5, 5)), SQUARE) < 0.35
    assert not planner.is_valid(shortest_planner(moved, DISC).plan((3, 5), (9.5, 5)))
    assert planner.blocked_poses([(5, 5), (5, 8)]).tolist() == [0]


@every_guide
@every_algorithm
def test_a_mask_has_its_own_frame(guide, algorithm):
    costs = Costs(keep_out=Map.from_array(np.ones((40, 10), bool), 0.1, (4.5, 0)))
    result = solve(shortest_planner(map_with(), DISC, guide, algorithm, costs=costs), (2, 1), (8, 1))
    assert result.length == pytest.approx(9.17, rel=0.02)
    assert gap(result, [(4.5, 0), (5.5, 0), (5.5, 4), (4.5, 4)]) > 0.2 - 1e-4


@every_algorithm
def test_a_graded_mask_costs_and_does_not_block(algorithm):
    mask = Map.from_occupancy(np.full((20, 40), 90), 0.1, (3, 0), lethal=100)
    planner = shortest_planner(map_with(), DISC, algorithm=algorithm, costs=Costs(keep_out=mask))
    assert solve(planner, (2, 1), (8, 1)).length == pytest.approx(4 + 2 * math.sqrt(2), rel=0.03)
    inside = solve(planner, (4.9, 0.5), (5.1, 0.5))
    assert inside.cost / inside.length == pytest.approx(1 + 2 * 0.9, rel=0.02)


def test_a_mask_s_unknown_cells_change_nothing():
    mask = Map.from_occupancy(np.full((20, 40), -1), 0.1, (3, 0))
    planner = shortest_planner(map_with(), DISC, costs=Costs(keep_out=mask))
    assert planner.plan((2, 1), (8, 1)).cost == pytest.approx(6)


@pytest.mark.parametrize("seed", range(10))
def test_a_polygon_covers_exactly_the_cells_that_it_overlaps(seed):
    rng, world = np.random.default_rng(seed), map_with(size=(2, 1.5))
    angles = (np.arange(7) + rng.random(7)) * math.tau / 7
    corners = rng.uniform(0.02, 1.2, (7, 1)) * np.column_stack([np.cos(angles), np.sin(angles)]) + (1, 0.7)
    painted = zone_costs(read_zones(corners), world.frame).ravel() > 0
    cells, polygon = squares(np.ones(world.shape, bool)), shapely.Polygon(corners)
    assert painted[shapely.intersects(cells, polygon.buffer(-1e-4))].all()
    assert not painted[shapely.disjoint(cells, polygon)].any()


def test_a_blocked_end_names_its_zone_unless_the_map_blocks_it_too():
    zones = {"dock": [(1, 1), (2, 1), (2, 2)], "pit": SQUARE}
    planner = Planner(map_with((4, 4.5, 4, 4.5)), DISC, costs=Costs(keep_out=zones))
    start, goal, wall = (
        planner.plan(*ends) for ends in [((2.1, 1.5), (8, 8)), ((8, 8), (5, 5)), ((8, 8), (4.2, 4.2))]
    )
    assert (start.status, goal.status, wall.status) == ("start_blocked", "goal_blocked", "goal_blocked")
    assert "dock" in start.message and "pit" in goal.message and "zone" not in wall.message


@pytest.mark.parametrize(
    "zone",
    [SQUARE[:2], [(0, 0), (1, 1), (2, 2)], [(0, 0), (1, math.nan), (1, 0)], "pit", 3, np.ones((5, 5), bool)],
)
def test_what_is_no_zone_is_refused(zone):
    with pytest.raises(InputError, match="keep_out"):
        Planner(map_with(), DISC, costs=Costs(keep_out=zone))
