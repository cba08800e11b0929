"""A guide biases the search. Safety and `no_path` never depend on it."""

import numpy as np
import pytest
from scenes import (
    CELL,
    UNTIMED,
    WALL_GOAL,
    WALL_START,
    assert_sound,
    cells_with,
    every_algorithm,
    every_motion,
    make_robot,
    map_with,
    solve,
    wall_map,
)

from mptplan import InputError, Planner, Proposal, Robot

DISC = Robot(radius=0.2)
ENDS = WALL_START, WALL_GOAL
SHAPE = wall_map().shape
# The long way round: up the left edge, along the top, and down the right edge.
DETOUR = cells_with((0, 2.5, 0, 5), (0, 8, 4.2, 5), (5.5, 8, 0, 5), size=(8, 5))
THROUGH_THE_WALL = cells_with((0, 8, 0.5, 1.5), size=(8, 5))
NONSENSE = {
    "zeros": Proposal(np.zeros(SHAPE)),
    "ones": Proposal(np.ones(SHAPE)),
    "nan": Proposal(np.full((13, 20), np.nan), 8, headings=np.full((13, 20, 2), np.nan)),
    "infinite": Proposal(np.full((13, 20), np.inf), 8, headings=np.full((13, 20, 2), -np.inf)),
    "negative": Proposal(np.full((13, 20), -5.0), 8),
    "empty": Proposal(np.zeros((0, 0)), 16),
    "noise": Proposal(
        np.random.default_rng(0).random((34, 54)),
        3,
        headings=np.random.default_rng(1).normal(size=(34, 54, 2)),
    ),
    "through the wall": Proposal(THROUGH_THE_WALL),
    "backwards": Proposal(np.ones((5, 8)), 20, headings=np.tile([-1.0, 0.0], (5, 8, 1))),
    "off the map": Proposal(np.ones((4, 4)), 7, -300, 900),
    "one huge anchor": Proposal(np.ones((1, 1)), 100_000),
    "column-major": Proposal(np.asfortranarray(DETOUR, np.float32)),
}
named_guides = pytest.mark.parametrize("guide", ["mpt", "geodesic"])


class Fixed:
    name = "fixed"

    def __init__(self, proposal):
        self.proposal, self.calls = proposal, 0

    def propose(self, query):
        self.calls += 1
        return self.proposal


def stays_inside(result):
    """Whether every point of the path lies in a cell of the region, or on the edge of one."""
    x, y, _ = result.poses(CELL / 10).T / CELL
    cells = [
        ((y + up).astype(int), (x + across).astype(int)) for up in (-1e-5, 1e-5) for across in (-1e-5, 1e-5)
    ]
    return np.any([result.region[cell] for cell in cells], axis=0).all()


@every_algorithm
@every_motion
@pytest.mark.parametrize("name", NONSENSE)
def test_a_wrong_guide_changes_only_the_speed(algorithm, motion, name):
    planner = Planner(wall_map(), make_robot(motion, radius=0.2), Fixed(NONSENSE[name]), algorithm)
    result = solve(planner, *ENDS)
    assert result.guide == "fixed"
    assert result.explored == (not stays_inside(result))


@every_motion
def test_a_region_that_is_a_detour_does_not_lengthen_the_default_path(motion):
    robot = make_robot(motion, radius=0.2)
    misled, unguided = (
        solve(Planner(wall_map(), robot, guide), *ENDS) for guide in (Fixed(Proposal(DETOUR)), "none")
    )
    assert misled.explored
    assert misled.length < 1.02 * unguided.length


@every_algorithm
@every_motion
def test_without_exploring_the_path_keeps_to_a_region_that_is_a_detour(algorithm, motion):
    robot, guide = make_robot(motion, radius=0.2), Fixed(Proposal(DETOUR))
    result = solve(Planner(wall_map(), robot, guide, algorithm, explore=False), *ENDS)
    assert stays_inside(result)
    assert not result.explored
    assert result.length > 9


@every_algorithm
@every_motion
def test_without_exploring_a_broken_region_is_a_timeout_and_not_a_proof(algorithm, motion):
    robot, guide = make_robot(motion, radius=0.2), Fixed(Proposal(THROUGH_THE_WALL))
    planner = Planner(wall_map(), robot, guide, algorithm, explore=False)
    assert planner.plan(*ENDS, max_vertices=3000, max_time=1.0).status == "timeout"


@named_guides
@every_algorithm
@every_motion
def test_without_exploring_the_path_stays_inside_a_named_guide_s_region(guide, algorithm, motion):
    planner = Planner(wall_map(), make_robot(motion, radius=0.2), guide, algorithm, explore=False)
    result = solve(planner, *ENDS)
    assert stays_inside(result)
    assert not result.explored


@named_guides
@every_algorithm
@every_motion
def test_a_named_guide_is_consulted_unless_the_direct_connection_is_free(guide, algorithm, motion):
    planner = Planner(wall_map(), make_robot(motion, radius=0.2), guide, algorithm)
    result = planner.plan(*ENDS, **UNTIMED)
    assert_sound(planner, result, *ENDS)
    assert (result.guide, result.region.shape, result.region.dtype) == (guide, SHAPE, bool)
    assert result.timings["guide"] > 0
    assert result.region[20, 40] and result.region[20, 120]
    assert result.explored == (not stays_inside(result))
    direct = planner.plan((1, 4, 0), (7, 4, 0))
    assert (direct.guide, direct.region, direct.explored) == ("none", None, False)


def test_the_region_is_the_proposal_and_the_end_patches_before_any_widening():
    probability = np.where(THROUGH_THE_WALL, 0.5, 0.49)[:, :60]
    result = solve(Planner(wall_map(), DISC, Fixed(Proposal(probability))), *ENDS)
    assert result.explored
    np.testing.assert_array_equal(result.region[:, :100], (THROUGH_THE_WALL & (np.arange(160) < 60))[:, :100])
    assert result.region[20, 120]
    assert result.region[:, 100:].sum() < 500


def test_a_guide_is_not_asked_what_is_already_known():
    guide = Fixed(NONSENSE["ones"])
    planner = Planner(map_with((4, 4.1, 0, 5), size=(8, 5)), DISC, guide)
    assert [planner.plan(WALL_START, goal).status for goal in (WALL_GOAL, (3, 3))] == ["no_path", "solved"]
    assert guide.calls == 0


@pytest.mark.parametrize(
    "proposal",
    [
        None,
        np.ones(SHAPE),
        Proposal(np.ones(5)),
        Proposal("region"),
        Proposal(np.ones(SHAPE), 0),
        Proposal(np.ones(SHAPE), float("nan")),
        Proposal(np.ones(SHAPE), 1, 10**9, 10**9),
        Proposal(np.ones(SHAPE), headings=np.ones(SHAPE)),
    ],
    ids=range(8),
)
def test_a_malformed_proposal_is_bad_input(proposal):
    with pytest.raises(InputError, match="guide"):
        Planner(wall_map(), DISC, Fixed(proposal)).plan(*ENDS)
