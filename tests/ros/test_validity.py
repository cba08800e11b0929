import math
from types import SimpleNamespace as Fields

import numpy as np
import pytest
from ros import fakes

from mptplan.ros.validity import fill_response

# Eastwards through the door, 0.25 m apart. Pose 12 is in the doorway.
POSES = [(1.0 + 0.25 * index, 4.75, 0.0) for index in range(25)]


def check(rig, poses=POSES, frame="map", **fields):
    path = Fields(header=fakes.header(frame), poses=[fakes.stamped(pose, frame) for pose in poses])
    response = Fields(success=False, is_valid=False, invalid_pose_indices=[])
    fill_response(rig.cache, Fields(path=path, **fields), response)
    assert response.is_valid == (response.success and not response.invalid_pose_indices)
    return response.invalid_pose_indices if response.success else None


def test_a_path_is_invalid_where_the_robot_would_touch_a_new_obstacle(rig):
    assert check(rig) == []
    rig.cache.on_update(fakes.shut_door())
    assert check(rig) == [11, 12, 13]
    assert check(rig, stop_at_first_collision=True) == [11]
    assert check(rig, max_lookahead_distance=2.8) == [11]
    assert check(rig, max_lookahead_distance=2.0) == []
    assert check(rig, max_lookahead_distance=-1.0) == [11, 12, 13]


def test_only_what_lies_ahead_counts_if_the_robot_can_be_found(rig):
    rig.cache.on_update(fakes.shut_door())
    rig.transforms["base_link"] = 4.3, 4.7, 0.0
    assert check(rig) == [13]
    del rig.transforms["base_link"]
    assert check(rig) == [11, 12, 13]


def test_a_path_in_another_frame_or_off_the_map(rig):
    rig.transforms["shifted"] = 0.0, -3.0, 0.0
    assert check(rig, frame="shifted") == [11, 12, 13]
    assert check(rig, [(1.0, 1.0, 0.0), (-50.0, 1e12, 0.0)]) == [1]


def test_the_request_sets_limits_on_cost_and_unknown_space(make_rig):
    rig = make_rig(robot_radius=0.2, allow_unknown=True)
    rig.cache.on_costmap(fakes.costmap(fakes.two_rooms()))
    rig.cache.on_update(fakes.update(38, 93, np.full((4, 4), 200)))
    rig.cache.on_update(fakes.update(118, 93, np.full((4, 4), 255)))
    assert check(rig) == []
    assert check(rig, max_cost=200) == [4]
    assert check(rig, consider_unknown_as_obstacle=True) == [20]


@pytest.mark.parametrize(
    "request_",
    [
        {"poses": []},
        {"poses": [(math.nan, 0.0, 0.0)]},
        {"frame": "elsewhere"},
        {"layer_name": "obstacle_layer"},
        {"footprint": "[[1, 0], [0, 1], [0, -1]]"},
    ],
)
def test_what_cannot_be_checked_is_not_valid(rig, request_):
    assert check(rig, **request_) is None


def test_max_cost_is_on_nav2s_scale_for_a_map_too(make_rig):
    rig, cells = make_rig(robot_radius=0.2, map_topic="map"), np.zeros((120, 160))
    # Nav2 publishes a cost of 128 as 50.
    cells[93:97, 38:42] = 50
    rig.cache.on_map(fakes.occupancy(cells))
    assert (check(rig, max_cost=120), check(rig, max_cost=135)) == ([4], [])


def test_an_unforeseen_error_is_logged(rig, caplog):
    assert check(rig, max_cost=None) is None
    assert "TypeError" in caplog.text


def test_no_path_is_valid_on_a_stale_costmap(rig):
    rig.now += 6
    assert check(rig) is None
