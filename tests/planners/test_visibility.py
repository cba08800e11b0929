"""The exact search, against a visibility graph that Shapely and SciPy build from the free space."""

import math
import threading

import numpy as np
import pytest
import shapely
from scenes import CELL, assert_sound, clutter, map_with, obstacles_of
from scipy.sparse.csgraph import dijkstra

from mptplan import Map, Planner, Proposal, Robot
from mptplan.planners.visibility import graph, index, mesh
from mptplan.planners.visibility.index import index_of

ARC_SIDES = 6


def exact_planner(blocked, radius=0.0, **options):
    return Planner(Map.from_array(blocked, CELL), Robot(radius), objective="length", **options)


def free_space(blocked, radius):
    """Arcs become chords, so this is a little more than a disc's free space."""
    rows, cols = blocked.shape
    style = {"quad_segs": ARC_SIDES} if radius else {"join_style": "mitre"}
    return shapely.box(0, 0, cols * CELL, rows * CELL) - obstacles_of(blocked).buffer(radius or 1e-8, **style)


def reference_lengths(free, points):
    """The distances between points, by way of the free space's reflex vertices."""
    nodes, sides = [points], [np.zeros((len(points), 2, 2))]
    for ring in shapely.get_rings(shapely.get_parts(shapely.orient_polygons(free))):
        corners = shapely.get_coordinates(ring)[:-1]
        before, after = np.roll(corners, 1, axis=0) - corners, np.roll(corners, -1, axis=0) - corners
        reflex = cross(before, after) > 1e-14
        nodes.append(corners[reflex])
        sides.append(np.stack([before, after], axis=1)[reflex])
    nodes, sides = np.vstack(nodes), np.vstack(sides)
    lines = nodes[None] - nodes[:, None]
    tangent = cross(lines, sides[:, None, 0]) * cross(lines, sides[:, None, 1]) > -1e-12
    rows, cols = np.nonzero(np.triu(tangent & tangent.T, 1))
    roomy = free.buffer(2e-9, join_style="mitre")
    shapely.prepare(roomy)
    seen = shapely.covers(roomy, shapely.linestrings(np.stack([nodes[rows], nodes[cols]], axis=1)))
    weights = np.zeros(tangent.shape)
    weights[rows[seen], cols[seen]] = np.hypot(*lines[rows[seen], cols[seen]].T)
    return dijkstra(weights, directed=False, indices=range(len(points)))[:, : len(points)]


def cross(first, second):
    return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]


def random_cells(rng, kind, side):
    if kind == "noise":
        return rng.random((side, side)) < rng.uniform(0.03, 0.3)
    if kind == "boxes":
        return clutter(rng, (side, side), side // 2, largest=side // 4)
    # Slanting walls and round posts are staircases, which are full of notches and of corners in a line.
    rows, cols = np.mgrid[:side, :side]
    blocked = np.zeros((side, side), bool)
    for _ in range(5):
        (row, col), angle = (
            rng.uniform(0, side, 2),
            rng.choice([math.pi / 4, -math.pi / 4, rng.uniform(0, 3)]),
        )
        along = (cols - col) * math.cos(angle) + (rows - row) * math.sin(angle)
        across = (rows - row) * math.cos(angle) - (cols - col) * math.sin(angle)
        blocked |= np.hypot(along / rng.uniform(2, side / 3), across / rng.uniform(0.6, 3)) < 1
    return blocked


def places_in(rng, free, side, count):
    """Half of them lie on a grid of half cells, so that many lines pass exactly through corners."""
    points = rng.uniform(0, side, (40 * count, 2))
    points[::2] = np.round(2 * points[::2]) / 2
    points = np.array(list(dict.fromkeys(map(tuple, points * CELL))))
    return points[shapely.contains_xy(free, *points.T)][:count]


def all_pairs(points):
    return [(start, goal) for start in points for goal in points]


def check_point(seed, kind, side=24, count=8):
    rng = np.random.default_rng(seed)
    blocked = random_cells(rng, kind, side)
    free, planner = free_space(blocked, 0.0), exact_planner(blocked)
    points = places_in(rng, free, side, count)
    expected, results = reference_lengths(free, points), planner.plan_many(all_pairs(points), threads=1)
    np.testing.assert_allclose([result.length for result in results], expected.ravel(), atol=1e-6)
    np.testing.assert_allclose(planner.cost_table(points, threads=1), expected, atol=1e-6)
    assert {result.status for result in results} <= {"solved", "no_path"}
    return planner, points, results


def check_disc(seed, kind, side=36, count=6):
    rng = np.random.default_rng(seed)
    blocked, radius = random_cells(rng, kind, side), rng.choice([0.5, 1, 1.5, rng.uniform(0.1, 3)]) * CELL
    if kind == "noise":
        blocked &= rng.random(blocked.shape) < 0.2
    # The first holds the disc's free space, and the second lies within it.
    more, less = (free_space(blocked, size) for size in (radius - 1e-7, radius / math.cos(0.8 / ARC_SIDES)))
    points, planner = places_in(rng, less, side, count), exact_planner(blocked, radius)
    results = planner.plan_many(all_pairs(points), threads=1)
    lengths = np.reshape([result.length for result in results], (len(points), len(points)))
    assert (reference_lengths(more, points) <= lengths + 1e-9).all()
    assert (lengths <= 1.0005 * reference_lengths(less, points)).all()
    np.testing.assert_allclose(planner.cost_table(points, threads=1), lengths, rtol=1e-9)
    assert {result.status for result in results} <= {"solved", "no_path"}
    return planner, points, results


@pytest.mark.parametrize("kind", ["noise", "boxes", "slants"])
@pytest.mark.parametrize(("check", "seeds"), [(check_point, 6), (check_disc, 2)])
def test_paths_are_the_shortest(check, seeds, kind):
    for seed in range(seeds):
        planner, points, results = check(seed, kind)
        for (start, goal), result in list(zip(all_pairs(points), results, strict=True))[1::9]:
            if result.status == "solved":
                assert_sound(planner, result, start, goal)


def two_posts(gap):
    """Walls from the bottom and the top, whose nearest corners are `gap` cells apart along x and y."""
    blocked = np.zeros((60, 80), bool)
    blocked[:28, 30:40] = blocked[28 + gap[1] :, 40 + gap[0] : 60] = True
    return Map.from_array(blocked, CELL)


@pytest.mark.parametrize("objective", ["length", "drive"])
@pytest.mark.parametrize("motion", ["holonomic", "differential"])
@pytest.mark.parametrize("gap", [(3, 4), (0, 5), (-6, 5), (5, -9), (7, 2)])
def test_a_disc_passes_a_gap_that_it_just_fits_and_no_narrower_one(gap, motion, objective):
    width, start, goal = math.hypot(*np.maximum(gap, 0)) * CELL, (0.5, 0.5, 0.0), (3.5, 0.5, 0.0)
    fitting, wider = (
        Planner(two_posts(gap), Robot(width / 2 + more, motion=motion), objective=objective)
        for more in (0, 1e-6)
    )
    result = fitting.plan(start, goal, 600)
    assert result.status == "solved"
    assert_sound(fitting, result, start, goal)
    assert wider.plan(start, goal, 600).status == wider.plan(goal, start, 600).status == "no_path"
    assert wider.plan(start, goal, 600, tolerance=0.1).status == "no_path"


@pytest.mark.parametrize("objective", ["length", "drive"])
@pytest.mark.parametrize("motion", ["holonomic", "differential"])
def test_a_goal_region_that_holds_obstacles_is_entered_exactly_when_it_can_be(motion, objective):
    rng, statuses = np.random.default_rng(0), []
    # Each radius is a hair too large for one kind of diagonal gap.
    for radius in np.sqrt([2, 5, 8, 13]) * 0.5001 * CELL:
        blocked = rng.random((30, 30)) < 0.08
        planner = Planner(Map.from_array(blocked, CELL), Robot(radius, motion=motion), objective=objective)
        inside = shapely.box(radius, radius, 30 * CELL - radius, 30 * CELL - radius)
        parts = shapely.get_parts(inside - obstacles_of(blocked).buffer(radius, quad_segs=64))
        for part in parts[shapely.area(parts) > 0.1 * CELL**2][:5]:
            start, goal = (*part.point_on_surface().coords[0], 0), (*rng.uniform(0, 30 * CELL, 2), 1)
            if (distance := part.distance(shapely.Point(goal[:2]))) < CELL:
                continue
            short, enough = distance - 0.02 * CELL, distance + 0.02 * CELL
            statuses.append(planner.plan(start, goal, 5, tolerance=short).status)
            assert_sound(
                planner, planner.plan(start, goal, 5, tolerance=enough), start, goal, tolerance=enough
            )
    assert len(statuses) > 10
    assert {"no_path"} <= set(statuses) <= {"no_path", "goal_blocked"}


@pytest.mark.parametrize(("cell", "statuses"), [(50, {"solved"}), (1000, {"solved", "timeout"})])
def test_a_gap_that_a_disc_just_fits_is_never_called_closed_on_a_coarse_map(cell, statuses):
    blocked = np.zeros((40, 60), bool)
    blocked[:10, 30] = blocked[14:, 30] = True
    planner = Planner(Map.from_array(blocked, cell), Robot(2 * cell), objective="length")
    start, goal = (10 * cell, 30 * cell), (50 * cell, 30 * cell)
    result = planner.plan(start, goal, 600, max_vertices=300)
    assert result.status in statuses
    if result.status == "solved":
        assert_sound(planner, result, start, goal)


def test_a_disc_round_a_wall_has_the_length_of_its_tangents_and_arcs():
    planner = Planner(map_with((4, 4.1, 0, 3)), Robot(0.5), objective="length")
    apart = math.hypot(2, 2)
    shortest = 2 * (math.sqrt(apart**2 - 0.25) + 0.5 * (math.pi / 4 + math.asin(0.5 / apart))) + 0.1
    result = planner.plan((2, 1), (6.1, 1))
    assert shortest - 1e-7 <= result.length <= 1.0004 * shortest
    assert not result.segments[:, 4].any()


def shelves():
    """Equal blocks in rows, between which a great many paths are equally short."""
    blocked = np.zeros((63, 93), bool)
    blocked[2:-1, 2:-1] = np.tile(np.pad(np.ones((3, 6), bool), ((0, 3), (0, 3))), (10, 10))
    return blocked


def lattice_queries(blocked, count, seed=0):
    cells = (np.argwhere(~blocked)[:, ::-1] + 0.5) * CELL
    return cells[np.random.default_rng(seed).integers(len(cells), size=(count, 2))]


def routes(results):
    return [result.waypoints.tolist() for result in results]


@pytest.mark.parametrize("radius", [0.0, CELL / 2])
def test_paths_depend_neither_on_the_index_nor_on_threads(radius, monkeypatch):
    queries, used = lattice_queries(shelves(), 150), exact_planner(shelves(), radius)
    used.plan_many(lattice_queries(shelves(), 4000, seed=1), threads=2)
    assert bool(len(index_of(used.scene).landmarks.distances)) == (radius == 0)
    expected = routes(used.plan_many(queries, threads=2))
    # A kept tree takes the query through the whole pipeline.
    for options in ({}, {"keep_tree": True}):
        fresh = exact_planner(shelves(), radius, **options)
        assert routes(fresh.plan(*query) for query in queries) == expected
    monkeypatch.setattr(graph, "EDGE_MEMORY", 4000)
    assert routes(exact_planner(shelves(), radius).plan_many(queries, threads=2)) == expected


def test_a_map_with_too_many_corners_is_planned_on_without_an_index(monkeypatch):
    monkeypatch.setattr(mesh, "MAX_PORTALS", 50)
    planner, (start, goal) = exact_planner(shelves()), ((0.05, 0.05), (4.6, 3.1))
    assert index_of(planner.scene) is None
    assert_sound(planner, planner.plan(start, goal), start, goal)
    assert planner.cost_table([start], [goal])[0, 0] == pytest.approx(
        planner.plan(start, goal).cost, rel=0.05
    )


def test_a_ceiling_repeats_whatever_the_index_holds():
    used, (start, goal) = exact_planner(shelves(), keep_tree=True), ((0.05, 0.05), (4.6, 3.1))
    free = used.plan(start, goal)
    assert len(free.tree) == free.vertices - 1 > 20
    whole = used.plan(start, goal, max_vertices=10**6)
    for planner in (used, exact_planner(shelves())):
        assert planner.plan(start, goal, max_vertices=20).vertices == 20
        assert planner.plan(start, goal, max_vertices=whole.vertices - 50).status == "solved"
        assert routes([planner.plan(start, goal, max_vertices=whole.vertices)]) == routes([free])


class Beneath:
    """A guide that proposes only the lowest 4 m."""

    def propose(self, query):
        return Proposal(np.ones((4, 10), np.float32), patch=20)


@pytest.mark.parametrize(("explore", "rise"), [(True, 1), (False, 3)])
def test_a_region_that_holds_only_a_detour_is_left_unless_it_confines(explore, rise):
    planner = Planner(map_with((4, 5, 0.5, 4.5)), Robot(0.0), Beneath(), explore=explore)
    result = planner.plan((1, 3.5), (8, 3.5))
    assert result.explored == explore
    assert result.length == pytest.approx(2 * math.hypot(3, rise) + 1, rel=0.01)


def test_a_search_that_the_clock_cuts_short_has_a_path_in_hand():
    blocked = np.random.default_rng(0).random((700, 700)) < 0.05
    blocked[:2, :2] = blocked[-2:, -2:] = False
    planner, start, goal = exact_planner(blocked), (0.05, 0.05), (34.95, 34.95)
    assert_sound(planner, planner.plan(start, goal, 1e-4), start, goal)
    cancel = threading.Event()
    cancel.set()
    assert planner.plan(start, goal, cancel=cancel).status == "cancelled"


def test_a_point_may_start_on_a_corner_and_run_along_a_wall():
    planner = Planner(map_with((4, 5, 0, 3), (6, 7, 3, 10)), Robot(0.0))
    for start, goal, length in (((4, 0), (5, 0), 7), ((4, 3), (7, 4), 4), ((3, 3), (8, 3), 5)):
        result = planner.plan(start, goal)
        assert result.length == pytest.approx(length, abs=1e-6)
        assert_sound(planner, result, start, goal)


def test_a_goal_that_rounding_puts_just_beyond_a_portal_is_in_sight():
    start, goal = (0.10187024652897687, 0.05140651592321306), (0.775, 0.6000000000000001)
    planner = Planner(map_with((0.3, 0.5, 0.5, 0.7), (0.55, 0.75, 0.6, 0.85), size=(1.2, 1.2)), Robot(0.0))
    assert planner.plan(start, goal).length == pytest.approx(math.dist(start, goal))


@pytest.mark.parametrize("kind", ["noise", "boxes", "slants"])
def test_landmarks_change_no_length_on_maps_that_have_few_corners(kind, monkeypatch):
    monkeypatch.setattr(index, "LANDMARK_PRICE", 0)
    for seed in range(25):
        blocked = random_cells(np.random.default_rng(seed), kind, 10)
        planner, points = exact_planner(blocked), lattice_queries(blocked, 12, seed)[:, 0]
        planner.plan_many(all_pairs(points), threads=1)
        lengths = [result.length for result in planner.plan_many(all_pairs(points), threads=1)]
        np.testing.assert_allclose(lengths, planner.cost_table(points, points).ravel(), atol=1e-6)


def test_a_line_that_grazes_a_wall_by_exactly_a_point_s_radius_is_bent_round_it():
    blocked = np.zeros((9, 9), bool)
    blocked[8, 3] = blocked[4:6, 2] = blocked[2, 3:5] = True
    result = exact_planner(blocked).plan((4 * CELL, 0), (3 * CELL, 7 * CELL))
    assert result.length == pytest.approx((math.hypot(1, 2) + 5) * CELL, abs=1e-6)
