"""What "free" means, and what `no_path` promises."""

import math

import numpy as np
import pytest
import shapely
from scenes import (
    BOX,
    CELL,
    FOOTPRINTS,
    SHAPES,
    assert_sound,
    bodies_at,
    carved,
    cells_with,
    drive,
    every_algorithm,
    every_body,
    every_guide,
    every_motion,
    make_robot,
    map_with,
    shortest_planner,
    solve,
    squares,
)

from mptplan import Map, Planner, Robot

POINT = Robot(radius=0)


@every_algorithm
@pytest.mark.parametrize("radius", [0, 0.01, 0.2, 0.225])
def test_a_disc_may_touch_walls_corners_and_the_map_s_edge(algorithm, radius):
    planner = Planner(map_with((2, 3, 1, 3), size=(5, 4)), Robot(radius=radius), "none", algorithm)
    corner = (2 - radius * math.cos(0.7), 3 + radius * math.sin(0.7))
    touching = [
        (2 - radius, 2),
        (2.5, 3 + radius),
        corner,
        (radius, radius),
        (radius, 4 - radius),
        (5 - radius, 2),
    ]
    for pose in touching:
        solve(planner, pose, (3 + radius, 1.5))
        solve(planner, (3 + radius, 1.5), pose)


@pytest.mark.parametrize("radius", [0, 0.2])
@pytest.mark.parametrize(("overlap", "free"), [(1e-9, True), (4e-9, True), (9e-9, True), (2e-8, False)])
def test_an_overlap_under_1e_8_is_free(radius, overlap, free):
    planner = Planner(map_with((2, 3, 1, 3), size=(5, 4)), Robot(radius=radius))
    pose = (2 - radius + overlap, 2.01)
    if free:
        solve(planner, pose, (4, 2))
        solve(planner, (4, 2), pose)
    else:
        assert planner.plan(pose, (4, 2)).status == "start_blocked"
        assert planner.plan((4, 2), pose).status == "goal_blocked"


@every_motion
def test_a_footprint_flush_with_a_wall_drives_along_it(motion):
    planner = Planner(map_with((1, 3, 0, 1), size=(8, 5)), make_robot(motion, footprint=BOX))
    shortest = shortest_planner(planner.world, planner.robot)
    assert solve(shortest, (1.5, 1.3, 0), (5, 1.3, 0)).length == pytest.approx(3.5)
    solve(planner, (1.5, 1.3, 0), (5, 1.3, 0))
    solve(planner, (1.5, 1.3, 0), (6, 3, 2))
    assert planner.plan((1.5, 1.3 - 1e-7, 0), (5, 3, 0)).status == "start_blocked"


@every_algorithm
def test_a_point_slides_along_a_wall_but_not_between_its_cells(algorithm):
    planner = Planner(map_with((2, 2.05, 1, 3), size=(5, 4)), POINT, "none", algorithm)
    assert solve(planner, (2, 0.5), (2, 3.5)).length == pytest.approx(3, rel=0.005)
    assert solve(planner, (1, 2), (3, 2)).length > 2.8
    assert planner.plan((2.025, 2), (1, 1)).status == "start_blocked"


@every_algorithm
def test_a_point_does_not_pass_a_pinch_but_may_start_on_it(algorithm):
    planner = Planner(map_with((0, 2, 0, 2), (2, 5, 2, 4), size=(5, 4)), POINT, "none", algorithm)
    assert planner.plan((1, 3), (3, 1)).status == "no_path"
    assert planner.plan((1, 2), (3, 2)).status == "no_path"
    for side in [(1, 3), (3, 1)]:
        solve(planner, (2, 2), side)
        solve(planner, side, (2, 2))


def test_a_point_does_not_slip_along_the_map_s_edge():
    planner = Planner(map_with((2, 2.05, 0, 4), size=(5, 4)), POINT)
    assert planner.plan((1, 0), (3, 0)).status == "no_path"
    assert planner.plan((1, 4), (3, 4)).status == "no_path"


@every_guide
@pytest.mark.parametrize("cells", [0, 0.3, 1, 2.5, 4, 7.2])
def test_a_disc_finds_a_straight_passage_at_any_angle_with_one_cell_to_spare(guide, cells):
    rng, radius = np.random.default_rng(0), cells * CELL
    for angle in [0, math.pi / 4, math.pi / 2, *rng.uniform(0, math.pi, 5)]:
        centre = complex(*rng.uniform(2.9, 3.1, 2))
        # A room at either end, with the start and the goal to one side of the passage.
        mouths, ends = (centre + np.exp(1j * angle) * np.array([-1, 1]) * at for at in (1.8, 1.8 + 0.3j))
        passage = shapely.linestrings(mouths.real, mouths.imag)
        blocked = carved((120, 121), passage, radius + CELL / 2 - 1e-9)
        blocked &= carved((120, 121), shapely.points(mouths.real, mouths.imag), 0.75)
        planner = Planner(Map.from_array(blocked, CELL), Robot(radius=radius), guide)
        solve(planner, *((end.real, end.imag) for end in ends), max_vertices=20_000)


@every_algorithm
@pytest.mark.parametrize("cells", [2, 3, 5, 8, 13])
def test_a_gap_two_cells_too_narrow_is_no_path_at_once(algorithm, cells):
    for across in range(min(cells, 6)):
        for up in (cells, cells - 1):
            # Two walls whose nearest corners are `across` and `up` cells apart.
            blocked = np.zeros((70, 90), bool)
            blocked[:30, 40], blocked[30 + up :, 41 + across] = True, True
            robot = Robot(radius=(math.hypot(across, up) + 2) * CELL / 2)
            result = Planner(Map.from_array(blocked, CELL), robot, "none", algorithm).plan(
                (1, 2), (3.6, 2), max_vertices=100
            )
            assert (result.status, result.vertices) == ("no_path", 0), (across, up)


@every_motion
@pytest.mark.parametrize("goal", [(6, 2, 0), (6, 2)])
def test_a_door_two_cells_narrower_than_a_footprint_is_no_path_at_once(motion, goal):
    world = map_with((4, 4.05, 0, 2), (4, 4.05, 2.5, 5), size=(8, 5))
    result = Planner(world, make_robot(motion, footprint=BOX)).plan((2, 2, 0), goal, max_vertices=100)
    assert (result.status, result.vertices) == ("no_path", 0)


@every_motion
def test_a_thin_wall_parts_an_off_centre_footprint_from_a_goal_with_any_heading(motion):
    robot = make_robot(motion, footprint=FOOTPRINTS["off-centre"])
    planner = Planner(map_with((4, 4.05, 0, 5), size=(8, 5)), robot)
    assert planner.plan((2, 2, 0), (4.15, 2), max_vertices=100).status == "no_path"


def test_no_path_allows_for_the_tolerance():
    planner = Planner(map_with((4, 4.5, 0, 5), size=(8, 5)), Robot(radius=0.2))
    assert planner.plan((1, 2), (5, 2), tolerance=1.0).status == "no_path"
    solve(planner, (1, 2), (5, 2), tolerance=1.25)
    assert planner.plan((1, 2), (5, 2), tolerance=1.201, max_vertices=2000).status != "no_path"


@every_body
def test_no_path_is_never_said_of_a_tunnel_that_the_robot_itself_has_dug(shape, motion):
    robot = make_robot(motion, **SHAPES[shape])
    for seed in range(6):
        rng = np.random.default_rng(seed)
        track = np.array([[2.5, 2.5, rng.uniform(-3, 3)]])
        for _ in range(3):
            distance = rng.uniform(0.2, 0.6) * (rng.choice([-1, 1]) if motion == "reeds-shepp" else 1)
            turn = rng.choice([-1, 0, 1]) * distance / 0.5
            for move in [(0, turn), (distance, 0)] if robot.turning_radius is None else [(distance, turn)]:
                track = np.vstack([track, drive(track[-1], *move, 80)])
        # The margin covers what the robot sweeps between two of these poses.
        blocked = carved((100, 101), bodies_at(robot, track), (robot.radius or 0) + 0.008)
        planner = Planner(Map.from_array(blocked, CELL), robot)
        for goal in (track[-1], track[-1, :2]):
            result = planner.plan(track[0], goal, max_vertices=1000, max_time=0.1)
            assert result.status in ("solved", "timeout"), (seed, result.status)
            if result.status == "solved":
                assert_sound(planner, result, track[0], goal)


@pytest.mark.parametrize("spare", [0, 1e-6, 0.01])
def test_a_gap_that_only_just_fits_is_never_no_path(spare):
    world = map_with((2, 2.5, 0, 1.8), (2, 2.5, 2.2, 4), size=(5, 4))
    planner = Planner(world, Robot(radius=0.2 - spare))
    assert solve(planner, (1, 2), (4, 2)).length == pytest.approx(3, rel=0.002)
    assert planner.plan((1, 1), (4, 3), max_vertices=1000).status in ("solved", "timeout")


def test_a_start_deep_in_a_wedge_is_accepted():
    wedge = shapely.Polygon([(0.2, 2), (4.5, 1.6), (4.5, 2.4)]) | shapely.box(4, 1.6, 4.5, 3.8)
    blocked = carved((80, 100), wedge)
    walls = shapely.union_all(squares(blocked))
    planner = Planner(Map.from_array(blocked, CELL), Robot(radius=0.1))
    deepest = next(x for x in np.arange(0.2, 4, 0.01) if walls.distance(shapely.Point(x, 2)) >= 0.1 - 1e-12)
    # The slot has nothing to spare, so finding the way in or out is not promised.
    for ends in [((deepest, 2), (4.25, 3.5)), ((4.25, 3.5), (deepest, 2))]:
        assert planner.plan(*ends, max_time=0.1).status in ("solved", "timeout")
    solve(Planner(planner.world, Robot(radius=0.09)), (deepest, 2), (4.25, 3.5))


def test_unknown_cells_block_unless_allowed():
    unknown = cells_with((2, 3, 0, 4), size=(5, 4))
    world = Map.from_array(
        cells_with((2.5, 2.55, 1, 3), size=(5, 4)),
        CELL,
        unknown=unknown & ~cells_with((2.5, 2.55, 1, 3), size=(5, 4)),
    )
    assert Planner(world, POINT).plan((1, 2), (4, 2)).status == "no_path"
    assert Planner(world, POINT).plan((2.2, 2), (4, 2)).status == "start_blocked"
    result = solve(Planner(world, POINT, allow_unknown=True), (2.2, 2), (4, 2), allow_unknown=True)
    assert result.length > 2.5


@pytest.mark.parametrize("shape", [(1, 1), (1, 70), (70, 1), (2, 3), (8, 8), (9, 65)])
@every_guide
def test_tiny_and_thin_maps(shape, guide):
    far_corner = shape[1] - 0.1, shape[0] - 0.1
    solve(Planner(Map.from_array(np.zeros(shape, bool), 1.0), POINT, guide), (0.1, 0.1), far_corner)
    full = Planner(Map.from_array(np.ones(shape, bool), 1.0), POINT, guide)
    assert full.plan((0.1, 0.1), far_corner, tolerance=3).status == "start_blocked"
    blocked = np.zeros(shape, bool)
    if min(shape) > 1:
        blocked[:-1, 1] = True
        solve(Planner(Map.from_array(blocked, 1.0), POINT, guide), (0.1, 0.1), (far_corner[0], 0.1))
