import math
from dataclasses import replace

import numpy as np
import pytest
import shapely
from PIL import Image
from scenes import obstacles_of

from mptplan import InputError, Planner, load_map
from mptplan.cli import main
from mptplan.learning import dataset, generation
from mptplan.learning.dataset import Demonstrations, find_shards, pack_shard, read_shard
from mptplan.learning.examples import examples_in
from mptplan.maps import Map
from mptplan.pipeline.algorithms import graph_search_for
from mptplan.robot import Robot

SMALL = ["--size", "96", "--queries", "4", "--worlds", "forest", "rooms"]


def contents(folder):
    return [
        (
            demos.world.blocked.tobytes(),
            demos.robot,
            demos.ends.tobytes(),
            [path.tobytes() for path in demos.paths],
        )
        for shard in find_shards(folder)
        for demos in read_shard(shard)
    ]


@pytest.fixture
def shard(tmp_path):
    trolley = Robot(footprint=[(0.5, 0.3), (-0.5, 0.3), (0, -0.3)], motion="differential")
    world = Map.from_array(np.random.default_rng(0).random((7, 13)) < 0.3, 0.25)
    ends = np.array([[[1, 1, 0], [2, 1, math.nan]]])
    maps = [
        Demonstrations(world, Robot(radius=0.1), np.empty((0, 2, 3)), []),
        Demonstrations(world, trolley, ends, [np.array([[1.0, 1, 0, 1, 0]])]),
    ]
    (tmp_path / "shard-00000.npz").write_bytes(pack_shard(maps, None))
    return tmp_path / "shard-00000.npz", maps


def test_a_shard_reads_back_as_written(shard):
    path, maps = shard
    for read, written in zip(read_shard(path), maps, strict=True):
        # The format holds numbers, so unset penalties come back as those of the objective "length".
        reverse = 9 if written.robot.motion == "differential" else 0
        assert read.robot == replace(written.robot, reverse_penalty=reverse, cusp_penalty=0)
        assert read.world.resolution == written.world.resolution
        np.testing.assert_equal(
            (read.world.blocked, read.ends, read.paths), (written.world.blocked, written.ends, written.paths)
        )


def test_damaged_foreign_and_newer_shards_are_refused(shard, monkeypatch):
    path, maps = shard
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(InputError, match="cannot read"):
        read_shard(path)
    np.savez(path, other=np.zeros(3))
    with pytest.raises(InputError, match="not an mptplan data set"):
        read_shard(path)
    np.savez(path, mptplan=np.array([{}], object))
    with pytest.raises(InputError, match="cannot read"):
        read_shard(path)
    with monkeypatch.context() as patch:
        patch.setattr(dataset, "DATA_SHARD_VERSION", dataset.DATA_SHARD_VERSION + 1)
        path.write_bytes(pack_shard(maps, None))
    with pytest.raises(InputError, match="upgrade"):
        read_shard(path)


def test_a_seed_gives_the_same_data_whatever_the_workers_or_interruptions(tmp_path):
    whole, resumed = tmp_path / "whole", tmp_path / "resumed"
    maps = generation.MAPS_PER_SHARD + 3
    disc = [*SMALL, "--radius", "0.1"]
    assert main(["generate", str(whole), "--maps", str(maps), "--workers", "2", *disc]) == 0
    for count in (5, maps - 2):
        assert main(["generate", str(resumed), "--maps", str(count), "--workers", "1", *disc]) == 0
    finished = find_shards(resumed)[0].stat()
    assert main(["generate", str(resumed), "--maps", str(maps), "--workers", "1", *disc]) == 0
    assert find_shards(resumed)[0].stat().st_ino == finished.st_ino
    assert len(contents(whole)) == maps
    assert contents(whole) == contents(resumed)


def test_expert_paths_are_the_planners_own_for_discs_and_cars(tmp_path):
    assert main(["generate", str(tmp_path), "--maps", "16", *SMALL]) == 0
    maps = read_shard(find_shards(tmp_path)[0])
    assert {demos.robot.motion for demos in maps if demos.paths} == {"holonomic", "dubins", "reeds-shepp"}
    for demos in maps:
        for (start, goal), segments in zip(demos.ends, demos.paths, strict=True):
            planner = Planner(
                demos.world, demos.robot, "none", graph_search_for(demos.robot), objective="length"
            )
            result = planner.plan(start, goal[~np.isnan(goal)])
            np.testing.assert_allclose(segments[:, [0, 1, 3, 4]], result.segments[:, [0, 1, 3, 4]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--maps", "0"], "maps is 0"),
        (["--size", "3"], "size is 3"),
        (["--size", "99999"], "at most"),
        (["--workers", "0"], "workers is 0"),
        (["--motion", "dubins"], "radius"),
        (["--seed", "1"], "other options"),
    ],
)
def test_bad_options_get_one_message(shard, capsys, options, message):
    folder = shard[0].parent if message == "other options" else shard[0].parent / "new"
    assert main(["generate", str(folder), *options]) == 2
    assert message in capsys.readouterr().err


def test_every_random_shape_suits_its_world():
    rng = np.random.default_rng(0)
    for name, draw in generation.ALL_WORLDS.items():
        smallest = min((generation._random_shape(rng, name) for _ in range(3000)), key=min)
        assert draw(rng, smallest).shape == smallest


def test_paths_are_generated_for_an_omnidirectional_robot(tmp_path):
    robot = ["--footprint", "[[0.2, 0.1], [-0.2, 0.1], [-0.2, -0.1], [0.2, -0.1]]"]
    assert main(["generate", str(tmp_path), "--maps", "2", "--workers", "1", *SMALL, *robot]) == 0
    maps = [demos for shard in find_shards(tmp_path) for demos in read_shard(shard)]
    assert sum(len(demos.paths) for demos in maps) > 2
    for demos in maps:
        assert demos.robot.motion == "holonomic" and demos.robot.footprint
        for (start, goal), path in zip(demos.ends, demos.paths, strict=True):
            # Each row is a straight line in the direction of its yaw, as for a disc.
            ends = path[:, :2] + path[:, 3:4] * np.column_stack([np.cos(path[:, 2]), np.sin(path[:, 2])])
            assert np.vstack([start[:2], ends]) == pytest.approx(np.vstack([path[:, :2], goal[:2]]), abs=1e-3)


@pytest.fixture
def own_maps(tmp_path):
    """A ROS map with a turned origin, a wall and an unknown corner, and a small Moving AI map."""
    shades = np.full((40, 60), 254, np.uint8)
    shades[:30, 30], shades[-8:, -8:] = 0, 205
    Image.fromarray(shades).save(tmp_path / "site.png")
    (tmp_path / "site.yaml").write_text(
        "image: site.png\nresolution: 0.1\norigin: [-7, 3, 0.5]\nnegate: 0\n"
        "occupied_thresh: 0.65\nfree_thresh: 0.196\n"
    )
    (tmp_path / "city.map").write_text(
        "type octile\nheight 6\nwidth 9\nmap\n" + "....@....\n" * 4 + ".........\n" * 2
    )
    return [tmp_path / "site.yaml", tmp_path / "city.map"]


def generate_on(maps, folder, *options):
    return main(["generate", *map(str, [folder, "--workers", 1, "--queries", 4, "--map", *maps, *options])])


def test_own_maps_take_turns_and_give_free_paths_that_training_reads(own_maps, tmp_path):
    assert generate_on(own_maps, tmp_path / "data", "--maps", 4, "--radius", 0.2) == 0
    turns = read_shard(tmp_path / "data" / "shard-00000.npz")
    for demos, path in zip(turns, own_maps * 2, strict=True):
        world = load_map(path)
        np.testing.assert_equal(
            (demos.world.blocked, demos.world.resolution), (world.blocked, world.resolution)
        )
        obstacles = obstacles_of(world.blocked, world.resolution)
        assert len(demos.paths) == 4
        for (start, goal), segments in zip(demos.ends, demos.paths, strict=True):
            assert segments[0, :2] == pytest.approx(start[:2])
            assert shapely.LineString([*segments[:, :2], goal[:2]]).distance(obstacles) > 0.2 - 1e-6
    assert not np.array_equal(turns[0].ends[..., :2], turns[2].ends[..., :2])
    assert sum(len(part.paths) for part in examples_in(find_shards(tmp_path / "data"), 1)) == 16


def test_a_data_set_on_own_maps_is_extended_only_with_the_same_cells(own_maps, tmp_path, capsys):
    assert generate_on(own_maps, tmp_path / "whole", "--maps", 8) == 0
    assert generate_on(own_maps, tmp_path / "parts", "--maps", 2) == 0
    moved = [path.rename(path.with_stem("moved")) for path in own_maps]
    assert generate_on(moved, tmp_path / "parts", "--maps", 8) == 0
    assert generate_on(moved, tmp_path / "parts", "--maps", 9, "--allow-unknown") == 2
    assert "other options" in capsys.readouterr().err
    assert contents(tmp_path / "parts") == contents(tmp_path / "whole")
    assert len({robot for _, robot, *_ in contents(tmp_path / "whole")}) > 4


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--radius 3", "no room to move on"),
        ("--size 100", "leave out --preset"),
        ("--preset paper", "leave out --preset"),
        ("--maps 1", "give 2 or more"),
        ("--queries 0", "queries is 0"),
        ("--map missing.yaml", "missing.yaml"),
    ],
)
def test_bad_options_for_own_maps_write_nothing(own_maps, tmp_path, capsys, options, words):
    assert generate_on(own_maps, tmp_path / "data", *options.split()) == 2
    assert words in capsys.readouterr().err
    assert not (tmp_path / "data").exists()


def test_a_tight_world_brings_its_vehicle_and_its_manoeuvre(tmp_path, capsys):
    options = ["--worlds", "perpendicular-parking", "--maps", "2", "--queries", "3", "--workers", "1"]
    assert main(["generate", str(tmp_path / "data"), *options]) == 0
    for demos in read_shard(*find_shards(tmp_path / "data")):
        assert demos.robot.motion == "reeds-shepp" and np.ptp(demos.robot.footprint, axis=0)[0] > 3.7
        np.testing.assert_equal(demos.ends[0], demos.ends[1, ::-1])
        np.testing.assert_allclose(demos.paths[0][0, :2], demos.ends[0, 0, :2])
    assert main(["generate", str(tmp_path / "other"), *options, "--radius", "0.2"]) == 2
    assert "its own vehicle" in capsys.readouterr().err
