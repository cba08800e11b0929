"""A flood must hold every pose of a drive that is free by construction, however little room that has."""

import math

import numpy as np
import pytest
import shapely
from feasibility.carving import BOX, FORKLIFT, HOOK, NEEDLE, carve, random_drive, random_star

from mptplan import Map, Robot
from mptplan.feasibility.box_tiles import REACHED, TILES_USED
from mptplan.feasibility.convex_cover import convex_cover
from mptplan.feasibility.floodings import DrivingLevel, driving_flooding, sliding_flooding
from mptplan.feasibility.piece_graph import neighbours, pieces_at
from mptplan.feasibility.reachability import ENCLOSED, ESCAPED, OUT_OF_TILES, Flood
from mptplan.feasibility.rooms import RoomSet
from mptplan.feasibility.stencils import dubins_moves
from mptplan.geometry.segments import advance
from mptplan.scene.preparation import prepare
from mptplan.space.goal_region import GoalRegion

SHAPES = [BOX, FORKLIFT, HOOK, NEEDLE, "star", "star", 0.2, 0.0]


def robot_of(rng, shape, **motion):
    if isinstance(shape, float):
        return Robot(radius=shape, **motion)
    return Robot(footprint=random_star(rng) if shape == "star" else shape, **motion)


def finished(scene, flooding, to_target=False):
    if not to_target:
        flooding = flooding._replace(targets=flooding.targets * (1, 1, 0) - (0, 0, 1))
    flood = Flood(scene.obstacles.cells, flooding)
    while flood.state not in (ENCLOSED, ESCAPED) and flood.work < 1e8:
        flood.advance()
        if flood.state == OUT_OF_TILES:
            list(flood.enlarge())
    return flood


def missed(flood, scene, poses):
    """Return the poses that lie in no reached box, unless the flood was cut short."""
    if flood.state != ENCLOSED:
        return []
    grid, cover, used = flood.flooding.grid, flood.flooding.cover, flood.tiles.counts[TILES_USED]
    places = map(tuple, flood.tiles.headers[:used, :3].tolist())
    tiles = dict(zip(places, flood.tiles.words[:used, REACHED], strict=True))

    def is_reached(x, y, yaw):
        point = complex(x, y) / scene.world.resolution + complex(cover.pivot_x, cover.pivot_y) * np.exp(
            1j * yaw
        )
        col, row = (
            math.floor((point.real - grid.x) / grid.side),
            math.floor((point.imag - grid.y) / grid.side),
        )
        sectors = {math.floor((yaw - grid.yaw) * grid.sectors / math.tau + nudge) for nudge in (-1e-9, 1e-9)}
        words = [tiles.get((sector % grid.sectors, row & -32, col & -64)) for sector in sectors]
        return any(word is not None and word[row & 31] >> (col & 63) & 1 for word in words)

    return [pose for pose in poses.tolist() if not is_reached(*pose)]


def region_round(rng, scene, pose):
    """Return a goal region that holds a pose, mostly at the very edge of its tolerances."""
    tolerance, yaw_tolerance = rng.choice([0, 0.01, 0.15]), rng.choice([0, 0, 0.02, 0.7, 3.1, math.pi])
    angle = rng.uniform(0, math.tau)
    offset = tolerance * math.cos(angle), tolerance * math.sin(angle), yaw_tolerance * rng.choice([-1, 1])
    return GoalRegion(scene.world.to_grid(pose + offset), tolerance / scene.world.resolution, yaw_tolerance)


@pytest.mark.parametrize("seed", range(12))
def test_the_convex_parts_lie_inside_the_footprint_and_fill_most_of_it(seed):
    corners = HOOK if seed == 0 else random_star(np.random.default_rng(seed))
    cover = convex_cover(Robot(footprint=corners, motion="differential"), 1.0, False)
    outline = shapely.Polygon(corners)
    parts = [shapely.Polygon(cover.corners[int(start) : int(stop)]) for start, stop, *_ in cover.parts]
    for part, (_, _, x, y, radius) in zip(parts, cover.parts, strict=True):
        assert outline.buffer(-5e-7).contains(part)
        assert part.area == pytest.approx(part.convex_hull.area)
        assert part.exterior.distance(shapely.Point(x, y)) >= radius - 1e-12
    assert shapely.union_all(parts).area > 0.85 * outline.area


@pytest.mark.parametrize("shape", SHAPES)
def test_a_box_is_kept_if_one_pose_in_it_just_fits(shape, seed=0, poses=12):
    rng = np.random.default_rng(seed)
    for _ in range(poses):
        robot = robot_of(rng, shape, motion="differential")
        pose = np.array([[*rng.uniform(5, 7, 2), rng.uniform(-4, 4)]])
        scene = prepare(carve(robot, pose, rng.choice([0.1, 0.25]), 1e-9), robot)
        end = GoalRegion(scene.world.to_grid(pose[0]))
        for _ in range(6):
            fineness = 2.0 ** rng.integers(-5, 2), int(rng.choice([8, 32, 256])), int(rng.integers(7))
            ends = [end, region_round(rng, scene, pose[0])][:: rng.choice([-1, 1])]
            flood = finished(scene, sliding_flooding(scene, *ends, *fineness), to_target=True)
            assert flood.state != ENCLOSED, fineness


@pytest.mark.parametrize("shape", SHAPES)
def test_a_sliding_flood_holds_a_carved_drive(shape, seed=0, drives=2):
    rng = np.random.default_rng(seed)
    for drive in range(drives):
        robot = (
            robot_of(rng, shape, motion="differential")
            if drive % 2
            else robot_of(rng, shape, motion="reeds-shepp", turning_radius=1.5)
        )
        poses = random_drive(rng, robot, 0.004, slides=rng.random() < 0.5)
        scene = prepare(carve(robot, poses, rng.choice([0.05, 0.1])), robot)
        source, target = region_round(rng, scene, poses[0]), region_round(rng, scene, poses[-1])
        for side, sectors in [(4.0, 32), (1.0, 64), (0.25, 256)]:
            flooding = sliding_flooding(scene, source, target, side, sectors if robot.footprint else 1, 3)
            assert not missed(finished(scene, flooding), scene, poses[::7])
            assert finished(scene, flooding, to_target=True).state != ENCLOSED


@pytest.mark.parametrize("shape", SHAPES)
def test_a_driving_flood_holds_a_carved_drive(shape, seed=0, drives=4):
    rng = np.random.default_rng(seed)
    for drive in range(drives):
        robot = robot_of(rng, shape, motion="dubins", turning_radius=rng.choice([0.3, 0.8, 1.5]))
        boxes, sectors, turned = [(16, 32, 2), (64, 96, 4), (128, 192, 10), (256, 384, 12)][drive % 4]
        poses = random_drive(rng, robot, robot.turning_radius * math.tau / sectors / 3)
        sign = rng.choice([1, -1])
        poses = poses[::sign]
        # The flood looks only at the poses after whole moves, so the rock may be that close to them.
        scene = prepare(carve(robot, poses[::3], rng.choice([0.05, 0.1]), 1e-9), robot)
        source = (
            region_round(rng, scene, poses[0])
            if rng.random() < 0.3
            else GoalRegion(scene.world.to_grid(poses[0]))
        )
        side = 2.0 ** round(math.log2(scene.space.motion.turning / boxes))
        for last in (poses[-1], poses[1]):
            flooding = driving_flooding(
                scene,
                source,
                region_round(rng, scene, last),
                float(sign),
                DrivingLevel(side, sectors, turned),
            )
            assert finished(scene, flooding, to_target=True).state != ENCLOSED
        assert not missed(finished(scene, flooding), scene, poses[3::3])


@pytest.mark.parametrize("shape", SHAPES)
def test_a_flood_from_doorways_holds_a_drive_out_of_a_room(shape, seed=0, drives=3):
    rng, checked = np.random.default_rng(seed), 0
    while checked < drives:
        robot = robot_of(rng, shape, motion="dubins", turning_radius=rng.choice([0.5, 1.5]))
        poses, sign = random_drive(rng, robot, 0.008, pieces=8), rng.choice([1, -1])
        poses, resolution = poses[::sign], rng.choice([0.05, 0.1])
        if abs(poses[:, :2] - 6).max() > 4:
            continue
        blocked = carve(robot, poses, resolution).blocked.copy()
        x, y = np.indices(blocked.shape)[::-1] * resolution - poses[0, :2, None, None]
        blocked[np.hypot(x, y) < rng.uniform(0.7, 1.2)] = False
        scene = prepare(Map.from_array(blocked, resolution), robot)
        source, target = GoalRegion(scene.world.to_grid(poses[0])), region_round(rng, scene, poses[-1])
        rooms = RoomSet(scene, target)
        list(rooms.add(rooms.new_wide_pieces(np.array([source.pose[:2]]))))
        if len(rooms.members) and not rooms.holds_target:
            checked += 1
            assert np.array_equal(np.sort(rooms.members), np.flatnonzero(rooms.rooms.holds))
            beside = neighbours(scene.possible.pieces, rooms.members)[1]
            assert len(rooms.doorways()[0]) == (~rooms.rooms.holds[beside]).sum()
            level = DrivingLevel(2.0 ** round(math.log2(scene.space.motion.turning / 64)), 96, 4)
            flooding = driving_flooding(
                scene, source, target, float(sign), level, rooms.rooms, rooms.doorways()
            )
            assert finished(scene, flooding, to_target=True).state != ENCLOSED


def test_pieces_are_neighbours_if_two_of_their_cells_share_a_side():
    free = np.random.default_rng(0).random((40, 32)) < 0.6
    pieces = prepare(Map.from_array(~free, 1.0), Robot(radius=0.0)).possible.pieces
    labels = np.full(free.shape, -1)
    for row, col in np.argwhere(free):
        (labels[row, col],) = pieces_at(pieces, np.array([(col + 0.5, row + 0.5)]))[0]
    sides = [(labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1])]
    pairs = {
        (a, b)
        for one, other in sides
        for a, b in zip(one.flat, other.flat, strict=True)
        if min(a, b) >= 0 and a != b
    }
    found = neighbours(pieces, np.arange(len(pieces.boards)))
    assert set(zip(*found, strict=True)) == pairs | {(b, a) for a, b in pairs}


@pytest.mark.parametrize("upright", [False, True])
@pytest.mark.parametrize(("width", "state"), [(0.6, ESCAPED), (0.601, ENCLOSED)])
def test_a_corridor_exactly_as_wide_as_the_robot_stays_open(upright, width, state):
    # The map's own edges close the two rooms. The corridor between them is 0.6 m wide.
    blocked = np.zeros((40, 150), bool)
    blocked[:, 40:110], blocked[14:26, 40:110] = True, False
    robot = Robot(footprint=np.multiply(BOX, (1, width / 0.6)).tolist(), motion="differential")
    scene = prepare(Map.from_array(blocked.T if upright else blocked, 0.05), robot)
    start, goal = (
        GoalRegion((20.0, 20.0, 1.0)),
        GoalRegion((20.0, 130.0, 2.0) if upright else (130.0, 20.0, 2.0)),
    )
    assert finished(scene, sliding_flooding(scene, start, goal, 0.5, 64, 6), to_target=True).state == state


def test_a_sector_is_kept_if_only_its_middle_heading_fits():
    # At one limit of the sector the robot's front touches a wall, and at the other its rear does.
    robot = Robot(footprint=BOX, motion="dubins", turning_radius=1.0)
    scene = prepare(Map.from_array(np.zeros((12, 100), bool), 0.05), robot)
    source, target = GoalRegion((30.0, 6.0, -math.pi / 32), 0.0, 0.1), GoalRegion((70.0, 6.0, 0.0))
    flooding = driving_flooding(scene, source, target, 1.0, DrivingLevel(0.125, 32, 2))
    assert finished(scene, flooding, to_target=True).state == ESCAPED


@pytest.mark.parametrize("size", [0, 1])
@pytest.mark.parametrize(("sectors", "turned"), [(32, 1), (32, 2), (192, 10), (768, 12)])
def test_a_stencil_holds_every_move(sectors, turned, size):
    rng, sector, turning, yaw = np.random.default_rng(0), math.tau / sectors, 20.0 * sectors, 0.3
    moves = dubins_moves(sectors, yaw, turning, turned, 0, None if size else 0j)
    for _ in range(1000):
        first = rng.integers(sectors) * size
        x, y, share = rng.choice([1e-6, 1 - 1e-6], 3) * size
        pose = x, y, yaw + (first + share) * sector
        for distance in rng.dirichlet([0.5] * 3) * turned * sector * turning:
            pose = advance(pose, distance, distance / turning * rng.choice([-1, -1, 0, 1, 1]) * (1 - 1e-9))
        last = math.floor((pose[2] - yaw) / sector) % sectors
        ((_, _, low, high, left, right),) = moves[first][moves[first, :, 0] == last]
        assert low <= math.floor(pose[1]) <= high and left <= math.floor(pose[0]) <= right
