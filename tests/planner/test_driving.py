import csv
import json
import math

import numpy as np
import pytest
import shapely
from scenes import (
    BOX,
    CELL,
    MOTIONS,
    UNTIMED,
    WALL_GOAL,
    WALL_START,
    bodies_at,
    cells_with,
    clutter,
    every_motion,
    gaps,
    make_robot,
    map_with,
    obstacles_of,
    shortest_planner,
    solve,
    wall_map,
)
from scipy import ndimage

from mptplan import Costs, InputError, Map, Planner, Robot, save_path
from mptplan.bench.costmaps import cheapest_cost, grid_graph, inflate, path_cost

CORRIDOR = ((0, 7, 0, 4), (0, 10, 6, 10), (9, 10, 0, 6))
DOORWAY = ((4, 4.1, 0, 2.2), (4, 4.1, 2.8, 5))


@every_motion
def test_a_preferred_clearance_keeps_the_robot_off_corners(motion):
    world, robot, ends = (
        map_with(*CORRIDOR),
        make_robot(motion, radius=0.2),
        ((1, 5, 0), (8, 1, -math.pi / 2)),
    )
    tight = solve(shortest_planner(world, robot), *ends)
    roomy = solve(Planner(world, robot, costs=Costs(clearance=0.8)), *ends)
    assert tight.clearance < 0.1 < 0.45 < roomy.clearance
    assert roomy.cost > roomy.length > tight.length


@pytest.mark.parametrize("robot", [Robot(radius=0.2), Robot(footprint=BOX, motion="differential")])
def test_least_clearance_matches_geometry(robot):
    world = wall_map()
    result = solve(Planner(world, robot, costs=Costs(clearance=0.6)), WALL_START, WALL_GOAL)
    least = gaps(obstacles_of(world.blocked), robot, result.poses(0.002, 0.002)).min()
    assert result.clearance == pytest.approx(least, abs=0.002)


@every_motion
def test_an_inflated_doorway_is_not_inflated_twice(motion):
    costs = inflate(cells_with(*DOORWAY, size=(8, 5)), CELL, radius=0.25)
    assert (costs[:, 80] < 253).sum() <= 2
    planner = Planner(
        Map.from_costmap(costs, CELL), make_robot(motion, radius=0.25), costs=Costs(clearance=0.5)
    )
    assert solve(planner, (1, 1, 0), (7, 1, 0)).clearance > 0


@pytest.mark.parametrize("seed", range(4))
def test_cost_comes_near_dijkstras_optimum(seed):
    rng = np.random.default_rng(seed)
    blocked = clutter(rng, (200, 260), 40, largest=30)
    costs = inflate(blocked, CELL, radius=0.0)
    labels = ndimage.label(~blocked)[0]
    cells = np.argwhere(labels == np.bincount(labels[~blocked]).argmax())
    first, last = cells[[len(cells) // 20, -len(cells) // 20]]
    world = Map.from_costmap(costs, CELL)
    result = solve(Planner(world, Robot(radius=0)), (first[::-1] + 0.5) * CELL, (last[::-1] + 0.5) * CELL)
    rates = np.where(blocked, np.inf, 1 + 2 * (costs / 252))
    assert result.cost == pytest.approx(
        path_cost(rates, result.poses(CELL / 20)[:, :2] / CELL) * CELL, rel=0.005
    )
    assert (
        result.cost
        < 1.02
        * cheapest_cost(grid_graph(rates), *np.ravel_multi_index(np.c_[first, last], rates.shape))
        * CELL
    )


def test_a_free_straight_line_gives_way_to_a_cheaper_detour():
    unknown = cells_with((3, 7, 4, 6))
    world, robot = Map.from_array(np.zeros_like(unknown), CELL, unknown=unknown), Robot(radius=0.1)
    lengths = [
        solve(
            Planner(world, robot, allow_unknown=True, costs=Costs(unknown_weight=weight)),
            (1, 5),
            (9, 5),
            allow_unknown=True,
        ).length
        for weight in (0.05, 2)
    ]
    assert lengths == pytest.approx([8, 4 + 2 * math.sqrt(5)], rel=0.01)


def test_a_keep_out_zone_blocks_the_whole_robot():
    zone, robot = cells_with((4, 6, 0, 8)), Robot(radius=0.3)
    result = solve(Planner(map_with(), robot, costs=Costs(keep_out=zone)), (1, 1), (9, 1))
    assert gaps(obstacles_of(zone), robot, result.poses(0.005)).min() > -1e-8
    with pytest.raises(InputError, match="keep_out has shape"):
        Planner(wall_map(), robot, costs=Costs(keep_out=zone))


@pytest.mark.parametrize(
    ("motion", "shape"),
    [(motion, {"radius": 0.3}) for motion in MOTIONS] + [(motion, {"footprint": BOX}) for motion in MOTIONS],
)
def test_an_escape_is_bounded_reported_and_never_deeper(motion, shape):
    world, robot = wall_map(), make_robot(motion, **shape)
    planner, start = Planner(world, robot), (4.05 + (0.3 if "radius" in shape else 0.5), 1, 0.1)
    assert planner.plan(start, WALL_START).status == "start_blocked"
    assert planner.plan(start, WALL_START, escape=0.02).status == "start_blocked"
    result = planner.plan(start, WALL_START, escape=0.3)
    assert 0.04 < result.escaped <= 0.3
    assert result.waypoints[0].tolist() == list(start)
    samples = result.samples(0.005)
    bodies = bodies_at(robot, samples[:, :3])
    left_edges = shapely.bounds(bodies)[:, 0] - (robot.radius or 0)
    escaping = samples[:, 3] <= result.escaped
    assert left_edges[escaping].min() >= left_edges[0] - 1e-7
    assert gaps(obstacles_of(world.blocked), robot, samples[~escaping, :3]).min() >= -1e-8


def test_a_buried_start_has_no_escape():
    assert (
        Planner(wall_map(), Robot(radius=0.3)).plan((4.05, 1), WALL_GOAL, escape=2).status == "start_blocked"
    )


@pytest.mark.parametrize(
    "robot",
    [
        Robot(radius=0.2),
        Robot(radius=0.2, motion="differential"),
        Robot(footprint=BOX, motion="differential"),
    ],
)
@pytest.mark.parametrize("clearance", [0, 0.5])
def test_rounded_corners_are_smooth_and_free(robot, clearance):
    planner = shortest_planner(map_with(*CORRIDOR), robot, costs=Costs(clearance=clearance))
    ends = (1, 5, 0), (8, 1)
    sharp, round_ = solve(planner, *ends), solve(planner, *ends, corner_radius=0.5)
    driving = round_.samples(0.001)
    driving = driving[driving[:, 3] > 0]
    assert np.abs(np.diff(np.unwrap(driving[:-1, 2]))).max() < 0.1
    assert np.all(driving[:-1, 5] == 1)
    assert sharp.length < round_.length < 1.02 * sharp.length


def test_samples_are_even_and_describe_the_motion():
    result = solve(
        shortest_planner(map_with(), make_robot("reeds-shepp", 1.0, radius=0.1)), (5, 5, 0), (5, 6, 0)
    )
    x, y, yaw, along, curvature, direction = result.samples(0.02).T
    steps = np.diff(along)
    assert (
        len(np.unique(steps.round(9)))
        <= len(result.cusps) + 1
        == np.count_nonzero(np.diff(direction[:-1])) + 1
    )
    assert np.hypot(np.diff(x), np.diff(y)) == pytest.approx(steps, rel=1e-3)
    assert 0.019 < steps.min() <= steps.max() <= 0.02
    assert (
        np.sign(np.diff(x) * np.cos(yaw[:-1]) + np.diff(y) * np.sin(yaw[:-1])).tolist()
        == direction[:-1].tolist()
    )
    steady = curvature[:-1] == curvature[1:]
    assert np.diff(yaw)[steady] == pytest.approx((steps * (curvature * direction)[:-1])[steady])


def test_saved_paths_read_back(tmp_path):
    result = solve(Planner(wall_map(), Robot(radius=0.2, motion="differential")), WALL_START, WALL_GOAL)
    for name in ("path.csv", "path.json"):
        save_path(tmp_path / name, result, 0.1)
    listed = list(csv.DictReader((tmp_path / "path.csv").read_text().splitlines()))
    for rows in (listed, json.loads((tmp_path / "path.json").read_text())["poses"]):
        assert list(rows[0]) == ["x", "y", "yaw", "distance", "curvature", "direction"]
        assert [[float(value) for value in row.values()] for row in rows] == result.samples(0.1).tolist()


def test_a_turn_on_the_spot_in_a_costly_cell_is_kept():
    planner = Planner(wall_map(), Robot(radius=0.2, motion="differential"), costs=Costs(clearance=0.5))
    result = solve(planner, (3.625, 1.025, 0), (3.625, 1.025, 1))
    assert result.segments[:, 4].sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("robot", "gap"), [(Robot(radius=0.2), 3.8), (Robot(footprint=BOX, motion="differential"), 3.5)]
)
def test_clearance_far_from_every_wall(robot, gap):
    assert solve(Planner(map_with(), robot), (4, 5, 0), (5.5, 5, 0)).clearance == pytest.approx(gap, abs=1e-3)


def test_an_escape_never_sweeps_a_thin_tine_through_a_post():
    corners = [
        (-0.5, -0.4),
        (1.2, -0.4),
        (1.2, -0.3),
        (0.3, -0.3),
        (0.3, 0.3),
        (1.2, 0.3),
        (1.2, 0.4),
        (-0.5, 0.4),
    ]
    robot, world = Robot(footprint=corners, motion="differential"), map_with((6, 6.05, 5.35, 5.4))
    result = Planner(world, robot).plan((5, 4.96, 0), (2, 2, 0), escape=0.5, **UNTIMED)
    assert result.status == "solved" and result.escaped < 0.1
    bodies = bodies_at(robot, result.poses(0.005, 0.002))
    assert not shapely.intersects(shapely.buffer(bodies, -0.011), shapely.box(6, 5.35, 6.05, 5.4)).any()


def test_a_small_bump_does_not_keep_a_robot_from_escaping():
    corners = [
        (-0.5, -0.3),
        (0.5, -0.3),
        (0.5, -0.02),
        (0.53, -0.02),
        (0.53, 0.02),
        (0.5, 0.02),
        (0.5, 0.3),
        (-0.5, 0.3),
    ]
    planner = Planner(map_with((0, 1, 0, 10)), Robot(footprint=corners, motion="differential"))
    assert 0.03 <= planner.plan((1.47, 5, 0), (5, 5), escape=0.2, **UNTIMED).escaped < 0.06
