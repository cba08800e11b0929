import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

from mptplan import InputError, Map, Robot
from mptplan._runtime.records import RECORD_KEY, write_record
from mptplan.bench.inflated import InflatedGrid
from mptplan.bench.paper.reliability import reliability
from mptplan.bench.suites import generated_suite
from mptplan.bench.theta_star import any_angle_length
from mptplan.guides.model import SHIPPED_MODEL, load_model
from mptplan.guides.model_file import MODEL_VERSION
from mptplan.guides.transformer import TransformerGuide, least_kept
from mptplan.scene import preparation
from mptplan.scene.query import Query
from mptplan.worlds import WORLDS, paper_forest, paper_maze

DISC = Robot(radius=2.0)


def prepare(blocked, robot=DISC):
    scene = preparation.prepare(Map.from_array(blocked, 1.0), robot)
    guide = TransformerGuide(scene)

    def propose(start, goal):
        poses = ((*end, math.nan)[:3] for end in (start, goal))
        return guide.propose(Query(scene, *poses, *scene.entries(start[:2], goal[:2])))

    return propose


def region_of(proposal, shape):
    cells = np.kron(proposal.probability >= 0.5, np.ones((proposal.patch, proposal.patch), bool))
    return np.pad(cells, ((proposal.row, shape[0]), (proposal.col, shape[1])))[: shape[0], : shape[1]]


@pytest.mark.parametrize(
    ("generate", "most_area"),
    [(paper_forest, 0.09), (paper_maze, 0.2), (lambda rng: WORLDS["rooms"](rng, (900, 1100)), 0.25)],
)
def test_the_shipped_region_is_small_and_holds_a_short_path(generate, most_area):
    held, areas = [], []
    for seed in range(5):
        rng = np.random.default_rng((seed, 7, 7))
        grid = InflatedGrid(generate(rng), DISC.radius)
        propose = prepare(grid.blocked)
        for _, query in zip(range(6), grid.random_queries(rng, headings=False), strict=False):
            region = region_of(propose(*query), grid.free.shape)
            held.append(grid.region_holds_path(region, query, any_angle_length(grid.free, *query)))
            areas.append(grid.region_share(region))
    assert np.mean(held) >= 0.9
    assert np.mean(areas) <= most_area


def test_the_shipped_values_come_true_about_as_often_as_they_say():
    bands = reliability([generated_suite(name, 7) for name in ("forest", "maze")], 60)
    assert len(bands) == 7
    for band in bands:
        assert band.low <= band.predicted <= band.high
        assert band.observed == pytest.approx(band.predicted, abs=0.08)


def test_the_region_keeps_routes_with_an_eighth_of_the_odds_of_the_likeliest():
    # Each row is a route, and joins the ends if all of it is in the mask. The best has odds of 1 to 2.
    probability = np.array([[0.9, 1 / 3, 0.8], [0.9, 0.2, 0.6], [0.7, 0.01, 0.0]], np.float32)
    assert least_kept(probability, lambda mask: mask.all(axis=1).any()) == pytest.approx(1 / 17, rel=0.07)


@pytest.mark.parametrize(("radius", "most_area"), [(20.0, 0.15), (60.0, 0.55)])
def test_the_region_and_headings_follow_the_loop_of_a_forward_only_car(radius, most_area):
    # The goal lies behind and to the left, so the car must first turn half a circle anticlockwise.
    propose = prepare(np.zeros((480, 480), bool), Robot(radius=2.0, motion="dubins", turning_radius=radius))
    proposal = propose((300.0, 150.0, 0.0), (100.0, 150.0 + 2 * radius, math.pi))
    errors = []
    for yaw in np.linspace(0, math.pi, 9):
        x, y = 300 + radius * math.sin(yaw), 150 + radius * (1 - math.cos(yaw))
        anchor = int(y - proposal.row) // proposal.patch, int(x - proposal.col) // proposal.patch
        assert proposal.probability[anchor] >= 0.5
        cos, sin = proposal.headings[anchor]
        errors.append(abs(math.remainder(math.atan2(sin, cos) - yaw, math.tau)))
    assert max(errors) < math.pi / 2
    assert np.mean(errors) < math.pi / 5
    assert (proposal.probability >= 0.5).mean() < most_area


@pytest.mark.parametrize("shape", [(5, 7), (30, 3000), (2100, 900)])
def test_any_map_and_any_ends_get_a_proposal(shape):
    blocked = np.zeros(shape, bool)
    blocked[:, shape[1] // 2] = True
    propose = prepare(blocked, Robot(radius=0.0))
    inside, beyond, outside = (1.5, 1.5), (shape[1] - 0.5, 1.5), (-50.0, -50.0)
    for ends in (
        (inside, inside),
        (inside, beyond),
        (beyond, outside),
        (outside, inside),
        (outside, outside),
    ):
        probability = propose(*ends).probability
        assert ((probability >= 0) & (probability <= 1)).all()


def test_threads_sharing_a_guide_get_the_same_answers():
    rng = np.random.default_rng(0)
    grid = InflatedGrid(paper_maze(rng), DISC.radius)
    queries = [query for _, query in zip(range(24), grid.random_queries(rng, headings=False), strict=False)]
    propose = prepare(grid.blocked)
    with ThreadPoolExecutor(4) as pool:
        shared = list(pool.map(lambda query: propose(*query).probability, queries))
    np.testing.assert_array_equal(shared, [propose(*query).probability for query in queries])


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ("", "not an mptplan model"),
        (write_record("checkpoint", 1), "not an mptplan model"),
        (write_record("model", MODEL_VERSION + 1), "upgrade"),
        (write_record("model", 1, motions=["dubins"], state_width=7, passes=2), "inputs and outputs"),
        (write_record("model", 1), "inputs and outputs"),
    ],
)
def test_a_foreign_or_newer_model_is_refused(tmp_path, record, message):
    model = onnx.load(SHIPPED_MODEL)
    onnx.helper.set_model_props(model, {RECORD_KEY: record})
    onnx.save(model, tmp_path / "guide.onnx")
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "guide.onnx")


def test_a_missing_or_truncated_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot read"):
        load_model(tmp_path / "guide.onnx")
    with pytest.raises(InputError, match="not a file"):
        load_model(tmp_path)
    for size in (0, 100_000):
        (tmp_path / "guide.onnx").write_bytes(SHIPPED_MODEL.read_bytes()[:size])
        with pytest.raises(InputError, match="damaged"):
            load_model(tmp_path / "guide.onnx")


def test_planning_and_generating_need_no_pytorch():
    check = "import sys, mptplan.guides.transformer, mptplan.cli.generate; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
