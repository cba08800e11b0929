import math

import numpy as np
import pytest
import torch

from mptplan.guides import features
from mptplan.learning.batches import SYMMETRIES, image_buckets
from mptplan.learning.dataset import Demonstrations
from mptplan.learning.examples import FIELD_SCALE, UNREACHED, distance_field, examples_of
from mptplan.learning.network import Network
from mptplan.learning.objective import losses
from mptplan.learning.settings import Architecture
from mptplan.maps import Map
from mptplan.robot import Robot
from mptplan.scene.preparation import prepare

SIDE = 128
CAR = Robot(radius=0.0, motion="reeds-shepp", turning_radius=4.0)


def batch_of(blocked, start, goal, symmetry=0):
    """The batch for a path that backs straight from start to goal, on cells of half a metre."""
    world = Map.from_array(blocked, 0.5)
    yaw = math.atan2(*(start - goal)[::-1])
    segments = np.array([[*start, yaw, -math.dist(start, goal), 0]])
    demos = Demonstrations(world, CAR, np.array([[[*start, yaw], [*goal, yaw]]]), [segments])
    (bucket,) = image_buckets(examples_of(prepare(world, CAR), demos), torch.device("cpu"))
    return bucket.batch(torch.tensor([0]), torch.tensor([symmetry]))


def walled():
    blocked = np.zeros((SIDE, SIDE), bool)
    blocked[70:, 42] = blocked[90, 60:110] = blocked[100:117, 3:20] = True
    blocked[np.arange(60, 85), np.arange(63, 88)] = True
    return blocked


def test_distances_are_euclidean_in_the_open_and_go_round_walls():
    blocked = np.zeros((320, 400), bool)
    blocked[:240, 200] = True
    blocked[300:, 380:] = True
    scene = prepare(Map.from_array(blocked, 1.0), Robot(radius=0))
    field = distance_field(features.view_component(scene.roadmap, 0), 0)
    rows, cols = np.mgrid[:40, :25]
    np.testing.assert_allclose(field[:40, :25] / FIELD_SCALE, np.hypot(rows, cols), atol=1.2)
    assert field[0, 49] / FIELD_SCALE == pytest.approx(2 * math.hypot(30, 24.5), rel=0.05)
    assert field[39, 49] == UNREACHED


def test_labels_follow_the_path_with_the_yaw_of_a_reversing_car():
    batch = batch_of(walled(), np.array([5.0, 9.0]), np.array([50.0, 9.0]))
    expected = np.zeros((2, 16, 16))
    expected[0, 2, 1:13] = -1
    np.testing.assert_allclose(batch.headings[0], expected, atol=0.02)
    assert batch.image[0, features.START_CHANNEL :].nonzero().tolist() == [[0, 2, 1], [1, 2, 12]]


def test_the_corridor_holds_the_pixels_within_reach_of_the_path():
    batch = batch_of(walled(), np.array([5.0, 9.3]), np.array([50.0, 9.3]))
    # A pixel is 4 m wide. The reach is 1.75 pixels and a quarter of the turning radius.
    y, x = 4 * (np.mgrid[:16, :16] + 0.5)
    np.testing.assert_array_equal(batch.corridor[0, 0], np.hypot(x - x.clip(5, 50), y - 9.3) <= 7 + 1)


@pytest.mark.parametrize("path_weight", [1.0, 5.0])
def test_the_best_constant_answer_is_the_true_share_with_its_odds_times_the_path_weight(path_weight):
    batch = batch_of(walled(), np.array([5.0, 9.3]), np.array([50.0, 9.3]))
    share = batch.corridor[batch.image[:, :1] > 0].float().mean().item()
    network = Network(Architecture(width=16, encoder_width=16))
    torch.nn.init.zeros_(network.head_anchors.weight)

    def region_loss(factor):
        torch.nn.init.constant_(network.head_anchors.bias, math.log(factor * share / (1 - share)))
        return losses(network, batch, 1, path_weight)[0].item()

    assert region_loss(path_weight) < min(region_loss(0.95 * path_weight), region_loss(1.05 * path_weight))


def test_training_and_planning_see_the_same_image():
    scene = prepare(Map.from_array(walled(), 0.5), CAR)
    batch = batch_of(walled(), np.array([5.0, 9.0]), np.array([50.0, 9.0]))
    image = features.image_of(features.view_component(scene.roadmap, 0))
    np.testing.assert_allclose(batch.image[0, :-2], image[:-2], atol=1e-6)


@pytest.mark.parametrize("symmetry", range(8))
def test_a_turned_example_is_the_example_of_the_turned_map(symmetry):
    def turn(points, side):
        return (points - side / 2) @ SYMMETRIES[symmetry].T + side / 2

    start, goal = np.array([5.1, 9.3]), np.array([50.2, 21.7])
    turned_map = np.zeros((SIDE, SIDE), bool)
    cols, rows = turn(np.argwhere(walled())[:, ::-1] + 0.5, SIDE).astype(int).T
    turned_map[rows, cols] = True
    turned = batch_of(walled(), start, goal, symmetry)
    expected = batch_of(turned_map, turn(start, SIDE / 2), turn(goal, SIDE / 2))
    np.testing.assert_allclose(turned.query, expected.query, atol=1e-5)
    np.testing.assert_allclose(turned.headings, expected.headings, atol=0.03)
    assert torch.equal(turned.corridor, expected.corridor)
    # Ties in which pixel a minor piece joins can fall either way.
    assert (turned.image != expected.image).sum() <= 6
    np.testing.assert_allclose(turned.distances, expected.distances, atol=1.5)
