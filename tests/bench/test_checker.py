import math
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import shapely

from mptplan.bench.checker import path_faults

PI = math.pi
BOX = [(0.5, 0.3), (-0.5, 0.3), (-0.5, -0.3), (0.5, -0.3)]
ELL = [(1.2, -0.4), (1.2, 0.0), (0.0, 0.0), (0.0, 1.0), (-0.4, 1.0), (-0.4, -0.4)]


def grid(*cells, resolution=1.0, origin=(0.0, 0.0, 0.0), unknown=False, size=10):
    blocked = np.zeros((size, size + 2), bool)
    for x, y in cells:
        blocked[y, x] = True
    return SimpleNamespace(blocked=blocked, unknown=blocked & unknown, resolution=resolution, origin=origin)


def robot(motion="holonomic", radius=0.0, footprint=None):
    turning_radius = 1.0 if motion in ("dubins", "reeds-shepp") else None
    return SimpleNamespace(motion=motion, radius=radius, footprint=footprint, turning_radius=turning_radius)


def advance(pose, distance, turn, course=math.nan):
    x, y, yaw = pose
    if math.isnan(course):
        distance, course = distance * np.sinc(turn / (2 * PI)), yaw + turn / 2
    return x + distance * math.cos(course), y + distance * math.sin(course), yaw + turn


class Route:
    def __init__(self, segments):
        self.segments = np.array(segments, float)
        self.length = abs(self.segments[:, 3]).sum()
        self.waypoints = self.poses(math.inf)

    def poses(self, step):
        poses = [self.segments[0, :3]]
        for x, y, yaw, distance, turn, *course in self.segments:
            count = max(1, math.ceil(max(abs(distance), abs(turn)) / step))
            shares = np.arange(1, count + 1) / count
            poses += [advance((x, y, yaw), distance * share, turn * share, *course) for share in shares]
        return np.array(poses)


def drive(pose, *moves):
    segments = []
    for move in moves:
        segments.append((*pose, *move))
        pose = advance(pose, *move)
    return Route(segments)


def polyline(*points):
    return Route(
        [(*a, math.atan2(b[1] - a[1], b[0] - a[0]), math.dist(a, b), 0) for a, b in pairwise(points)]
    )


def faults(world, vehicle, route, **options):
    ends = {"start": route.waypoints[0], "goal": route.waypoints[-1]}
    return "; ".join(path_faults(world, vehicle, route, **ends | options))


@pytest.mark.parametrize(("depth", "legal"), [(0.0, True), (0.9e-8, True), (1.5e-8, False)])
def test_the_overlap_allowed_is_exact(depth, legal):
    world = grid((5, 5))
    swing = math.hypot(0.5, 0.3)
    corner = 5 - (1.5 - depth) / math.sqrt(2)
    for vehicle, route in [
        (robot(), polyline((1, 5 + depth), (9, 5 + depth))),
        (robot(radius=0.5), polyline((1, 4.5 + depth), (9, 4.5 + depth))),
        (robot(radius=0.5), polyline((1, 0.5 - depth), (9, 0.5 - depth))),
        (robot("dubins", 0.5), drive((6.5, 3.5 + depth, PI / 2), (2.9, 2.9))),
        (robot("dubins", 0.5), drive((corner + 1, corner, PI / 2), (1.3, 1.3))),
        (robot("dubins", footprint=BOX), drive((1, 4.7 + depth, 0), (8, 0))),
        (robot("differential", footprint=BOX), drive((5.5, 5 - swing + depth, 0), (0, PI / 2))),
        (robot(footprint=BOX), drive((1, 4.5 + depth, PI / 2), (8, 0, 0))),
        (robot(footprint=BOX), drive((5, 5 - swing + depth, 0), (1, PI / 2, 0))),
    ]:
        found = faults(world, vehicle, route)
        assert found == "" if legal else "overlaps" in found


@pytest.mark.parametrize(
    ("cells", "points", "fault"),
    [
        ([(5, 4), (5, 5)], [(1, 5), (9, 5)], "overlaps"),
        ([(4, 5), (5, 5)], [(5, 1), (5, 9)], "overlaps"),
        ([(4, 4), (4, 5), (5, 4), (5, 5)], [(5, 5), (5, 5)], "overlaps"),
        ([(5, 0)], [(1, 0), (9, 0)], "overlaps"),
        ([], [(1, 1), (-30, 1)], "overlaps"),
        ([], [(1, 0), (12, 0), (12, 10)], ""),
        ([(4, 4), (5, 5)], [(2, 8), (8, 2)], "slips"),
        ([(4, 4), (5, 5)], [(1, 5), (9, 5)], "slips"),
        ([(5, 4), (4, 5)], [(2, 3), (5, 5), (5, 9)], "slips"),
        ([(4, 4), (5, 5)], [(2, 8), (5, 5), (1, 5)], ""),
        ([(4, 4), (5, 5)], [(2, 8), (5, 5)], ""),
        ([(4, 4), (5, 5), (5, 4)], [(2, 8), (5, 5), (5, 9)], ""),
    ],
)
def test_the_rules_for_a_point(cells, points, fault):
    found = faults(grid(*cells), robot(), polyline(*points))
    assert fault in found if fault else found == ""


def test_a_cell_wholly_inside_a_footprint_is_found():
    world = grid((100, 100), resolution=0.05, size=200)
    assert "overlaps" in faults(world, robot("differential", footprint=BOX), drive((5, 5, 0), (0, 0)))


def test_the_origin_and_unknown_cells_are_honoured():
    world = grid((3, 0), origin=(1.0, 0.0, PI / 2), unknown=True)
    through = polyline((0.5, 1), (0.5, 6))
    assert "column 3" in faults(world, robot(), through)
    assert faults(world, robot(), through, allow_unknown=True) == ""
    assert faults(world, robot(), polyline((-0.5, 1), (-0.5, 6))) == ""


@pytest.mark.parametrize(
    ("motion", "footprint"),
    [("differential", None), ("differential", BOX), ("differential", ELL), ("holonomic", ELL)],
)
def test_collisions_agree_with_densely_sampled_shapes(motion, footprint):
    rng = np.random.default_rng(0)
    outline = shapely.Polygon(footprint) if footprint else shapely.Point(0, 0).buffer(0.4, 32)
    vertices = shapely.get_coordinates(outline) @ [1, 1j]
    verdicts = []
    for _ in range(150):
        cells = rng.integers(6, 14, (3, 2))
        move = rng.choice([0, 1, 1]) * rng.uniform(-4, 4), rng.choice([0, 1e-9, 1, 1]) * rng.uniform(-5, 5)
        if motion == "holonomic":
            move = abs(move[0]), move[1], rng.uniform(-PI, PI)
        route = drive((*rng.uniform(8, 12, 2), rng.uniform(-PI, PI)), move)
        x, y, yaw = route.poses(0.02).T[..., None]
        placed = x + 1j * y + vertices * np.exp(1j * yaw)
        shapes = shapely.polygons(np.stack([placed.real, placed.imag], axis=-1))
        gap = shapely.distance(shapes[:, None], shapely.box(*cells.T, *(cells + 1).T)).min()
        if not 0 < gap < 0.03:
            found = faults(grid(*cells, size=20), robot(motion, 0.4, footprint), route)
            assert "overlaps" in found if gap == 0 else found == ""
            verdicts.append(gap == 0)
    assert 20 < sum(verdicts) < len(verdicts) - 20


@pytest.mark.parametrize(
    ("motion", "route", "fault"),
    [
        ("dubins", drive((3, 3, 0), (2, 0), (5, 5)), ""),
        ("dubins", drive((3, 3, 0), (2, 0), (-1, 0)), "reverses"),
        ("dubins", drive((3, 3, 0), (1, 1.0001)), "tightly"),
        ("reeds-shepp", drive((3, 3, 0), (2, 1), (-1, 1)), ""),
        ("reeds-shepp", drive((3, 3, 0), (2, 0), (0, 0.1)), "tightly"),
        ("differential", drive((3, 3, 0), (2, 0), (0, 3), (-1, 0)), ""),
        ("differential", polyline((1, 1), (3, 1), (3, 3)), "jumps"),
        ("holonomic", Route([(1, 1, 0, 1, 0), (2, 1.001, 0, 1, 0)]), "jumps"),
        ("holonomic", Route([(1, math.nan, 0, 1, 0)]), "not finite"),
    ],
)
def test_the_rules_of_motion(motion, route, fault):
    found = faults(grid(), robot(motion), route)
    assert fault in found if fault else found == ""


@pytest.mark.parametrize(
    ("motion", "route", "fault"),
    [
        ("holonomic", drive((3, 3, 0), (2, 1, PI / 2), (0, -2, 0), (3, 0, 0.3), (1, 1, math.nan)), ""),
        ("holonomic", drive((3, 3, 0), (-1, 0, PI / 2)), "negative"),
        ("holonomic", Route([(2, 2, 0, 1, 0, 0), (3, 2, 0.1, 1, 0, 0)]), "jumps"),
        ("differential", drive((3, 3, 0), (2, 0, PI / 2)), "along its heading"),
    ],
)
def test_the_rules_for_moving_sideways(motion, route, fault):
    found = faults(grid(), robot(motion, footprint=BOX), route)
    assert fault in found if fault else found == ""


def test_an_omnidirectional_base_has_a_real_heading():
    world, base, route = grid(), robot(footprint=BOX), drive((2, 2, 0), (3, 0, PI / 2), (3, 0, 0))
    assert "ends at" in faults(world, base, route, goal=(5, 5, 0.1))
    poses = route.poses(1.0)
    route.poses = lambda step: np.delete(poses, 3, axis=0)
    assert "miss a corner" in faults(world, base, route)
    poses[1, 2] = PI / 2
    assert "heading" in faults(world, base, route)


def test_both_ends_and_the_length_are_checked():
    world, car, route = grid(), robot("dubins"), drive((1, 1, 0), (4, 0))
    assert "starts at" in faults(world, car, route, start=(1, 1, 0.001))
    assert "ends at" in faults(world, car, route, goal=(5, 1, 0.001))
    assert "ends at" in faults(world, car, route, goal=(5.2, 1), tolerance=0.1)
    assert faults(world, car, route, goal=(5.2, 1), tolerance=0.2) == ""
    assert faults(world, car, route, goal=(5, 1, 2 * PI + 0.1), yaw_tolerance=0.1) == ""
    route.length += 1e-5
    assert "length" in faults(world, car, route)


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda poses: poses[:-1], "start to its end"),
        (lambda poses: poses[[0, 2, 1, *range(2, len(poses))]], "step backwards"),
        (lambda poses: np.delete(poses, 1, axis=0), "apart"),
        (lambda poses: np.delete(poses, 4, axis=0), "miss a corner or a cusp"),
        (lambda poses: poses + np.array([0, 0, 1e-3]), "heading"),
    ],
)
def test_wrong_poses_are_caught(spoil, fault):
    route = drive((1, 5, 0), (4, 0), (-3, 1))
    poses = spoil(route.poses(1.0))
    route.poses = lambda step: poses
    assert fault in faults(grid(), robot("reeds-shepp"), route)
