"""`mptplan ros` as a process of its own, against a real rclpy client. scripts/test-ros runs these."""

import gc
import math
import os
import subprocess
import time
from array import array

import numpy as np
import pytest
import rclpy
from action_msgs.msg import GoalStatus
from nav2_msgs.action import ComputePathThroughPoses
from nav2_msgs.msg import CostmapUpdate
from nav2_msgs.srv import ClearEntireCostmap
from nav_msgs.msg import OccupancyGrid, Path
from ros import fakes
from ros.fakes import GOAL, START
from ros.stack import COMMAND, ENVIRONMENT, LATCHED_QOS, Stack, poses_of

JAZZY = os.environ["MPTPLAN_ROS_RELEASE"] == "jazzy"
VIA = (1.0, 5.0, 0.0)


@pytest.fixture(scope="module", autouse=True)
def context():
    rclpy.init()
    yield
    rclpy.shutdown()


@pytest.fixture(scope="module")
def shared(context):
    with Stack("/robot", "-p", "guide:=geodesic", "-p", "max_age:=60") as stack:
        stack.await_server()
        yield stack


@pytest.fixture
def stack(shared):
    shared.cells = fakes.two_rooms()
    shared.costmaps.publish(shared.costmap())
    shared.plan_until(0)
    return shared


def test_a_path_runs_from_the_robot_to_the_goal(stack):
    outcome = stack.plan(stack.goal(planner_id="GridBased"))
    result, poses = outcome.result, poses_of(outcome.result.path)
    assert (outcome.status, result.error_code, result.error_msg) == (GoalStatus.STATUS_SUCCEEDED, 0, "")
    assert np.allclose([poses[0], poses[-1]], [START, GOAL])
    assert {message.header.frame_id for message in (result.path, *result.path.poses)} == {"map"}
    assert result.planning_time.nanosec > 0
    assert fakes.least_gap(poses, stack.cells) > 0.35


def test_no_name_is_planner_servers(stack):
    services = dict(stack.node.get_service_names_and_types_by_node("mptplan", "/robot"))
    topics = dict(stack.node.get_publisher_names_and_types_by_node("mptplan", "/robot"))
    assert "/robot/mptplan/is_path_valid" in services
    assert {name for name in services | topics if not name.startswith("/robot/mptplan/")} <= {
        "/rosout",
        "/parameter_events",
    }


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"goal": (math.nan, 1.0, 0.0)}, 200),
        ({"planner_id": "Lattice"}, 201),
        ({"frame": "elsewhere"}, 202),
        ({"start": (-3.0, 1.0, 0.0)}, 203),
        ({"goal": (30.0, 1.0, 0.0)}, 204),
        ({"start": (4.0, 1.0, 0.0)}, 205),
        ({"goal": (4.0, 1.0, 0.0)}, 206),
    ],
)
def test_a_bad_goal_is_aborted_with_nav2s_code(stack, fields, code):
    outcome = stack.plan(stack.goal(**fields))
    assert (outcome.status, outcome.result.error_code) == (GoalStatus.STATUS_ABORTED, code)
    assert outcome.result.error_msg
    assert not outcome.result.path.poses
    assert stack.plan().status == GoalStatus.STATUS_SUCCEEDED


def through(stack, poses):
    goal = ComputePathThroughPoses.Goal()
    (goal.goals if JAZZY else goal.goals.goals).extend(map(stack.stamped, poses))
    return stack.plan(goal).result


def test_a_path_through_poses(stack):
    results = [through(stack, [VIA, GOAL])]
    if not JAZZY:
        assert results[0].last_reached_index == -1
        results.append(stack.plan(stack.goal(viapoints=[stack.stamped(VIA)])).result)
    for result in results:
        assert min(math.dist(pose[:2], VIA[:2]) for pose in poses_of(result.path)) < 0.05
    assert through(stack, []).error_code == 309
    assert through(stack, [VIA, (4.0, 1.0, 0.0)]).error_code == 306


def test_an_update_that_shuts_the_door_invalidates_the_path(stack):
    path = stack.plan().result.path
    assert stack.check(path).is_valid
    patch = CostmapUpdate(header=stack.header(), x=78, y=80, size_x=4, size_y=30, data=[254] * 120)
    stack.updates.publish(patch)
    stack.plan_until(208)
    response = stack.check(path)
    assert not response.is_valid
    assert JAZZY or response.success
    assert 3.5 < poses_of(path)[response.invalid_pose_indices[0]][0] < 3.9
    assert not stack.check(Path()).is_valid


def test_a_goal_after_a_clearing_is_planned_on_the_rebuilt_costmap(stack):
    stack.cells[fakes.DOOR] = 254
    stack.costmaps.publish(stack.costmap())
    stack.plan_until(208)
    response = stack.wait(stack.discarding.call_async(ClearEntireCostmap.Request()))
    assert JAZZY or response.success
    handle = stack.send(stack.goal())
    stack.pause(0.3)
    stack.cells = fakes.two_rooms()
    stack.costmaps.publish(stack.costmap())
    assert stack.outcome(handle).status == GoalStatus.STATUS_SUCCEEDED


def test_parameters_change_while_the_node_runs(stack):
    def gap():
        return fakes.least_gap(poses_of(stack.plan().result.path), stack.cells)

    usual = gap()
    assert stack.set(clearance=1).successful
    assert gap() > usual + 0.1
    for values, cause in [
        ({"margin": -1.0}, "margin"),
        ({"guide": "oracle", "clearance": 0.0}, "guide"),
        ({"motion": "dubins"}, "turning_radius"),
        ({"map_topic": "map"}, "read-only"),
    ]:
        result = stack.set(**values)
        assert not result.successful
        assert cause in result.reason
    assert gap() > usual + 0.1
    assert stack.set(clearance=-1.0).successful
    assert gap() == pytest.approx(usual, abs=0.01)


def test_a_malformed_costmap_gets_an_error_and_the_node_keeps_serving(stack):
    message = stack.costmap()
    message.metadata.size_x += 1
    stack.costmaps.publish(message)
    assert "161 x 120 cells" in stack.plan_until(200).result.error_msg
    stack.costmaps.publish(stack.costmap())
    stack.plan_until(0)


def test_the_path_and_the_region_are_published(stack):
    paths, regions = [], []
    stack.node.create_subscription(Path, "mptplan/plan", paths.append, 1)
    stack.node.create_subscription(OccupancyGrid, "mptplan/region", regions.append, LATCHED_QOS)
    stack.until(lambda: stack.plan() and paths and regions)
    info = regions[0].info
    region = np.reshape(regions[0].data, (info.height, info.width))
    assert np.allclose(poses_of(paths[0])[-1], GOAL)
    assert region.shape == stack.cells.shape
    assert (region[fakes.DOOR].max(), region.min()) == (100, 0)


def test_goals_are_pre_empted_and_cancelled_during_a_search(capsys):
    options = "robot_radius:=0.2", "max_time:=60", "max_age:=600", "algorithm:=rrtstar", "guide:=none"
    with Stack("/busy", *(word for option in options for word in ("-p", option))) as stack:
        # The slot is as wide as the robot, so a search can neither pass it nor rule it out.
        stack.cells = np.zeros((1000, 1000), np.uint8)
        stack.cells[:, 78:82] = 254
        stack.cells[500:508, 78:82] = 0
        stack.costmaps.publish(stack.costmap())
        stack.await_server()
        stack.until(lambda: stack.plan(stack.goal((2.0, 2.0, 0.0), START)).result.error_code == 0)
        # A pause of this client to collect garbage would be counted against the node.
        gc.collect()
        gc.freeze()
        rng, delays = np.random.default_rng(0), {"goal": [], "cancel": []}

        def acknowledged(kind, request):
            stack.pause(rng.uniform(0, 0.03))
            began = time.perf_counter()
            reply = stack.wait(request())
            delays[kind].append(1000 * (time.perf_counter() - began))
            return reply

        for _ in range(int(os.environ.get("MPTPLAN_ROS_ROUNDS", 5))):
            first = stack.send(stack.goal(start=START))
            # The node prepares a change to the costmap meanwhile.
            patch = array("B", rng.choice(np.uint8([0, 254]), 100 * 100).tobytes())
            stack.updates.publish(
                CostmapUpdate(header=stack.header(), x=800, y=800, size_x=100, size_y=100, data=patch)
            )
            second = acknowledged("goal", lambda: stack.to_pose.send_goal_async(stack.goal(start=START)))
            outcome = stack.outcome(first)
            assert (outcome.status, outcome.result.error_code) == (GoalStatus.STATUS_ABORTED, 0)
            assert acknowledged("cancel", second.cancel_goal_async).goals_canceling
            assert stack.outcome(second).status == GoalStatus.STATUS_CANCELED
        # Leaving also interrupts a search.
        stack.send(stack.goal(start=START))
    with capsys.disabled():
        for kind, times in delays.items():
            median, late, worst = np.percentile(times, [50, 99.9, 100])
            print(
                f"\nA {kind} was acknowledged in {median:.1f} ms; p99.9 {late:.1f}, at worst {worst:.1f}; "
                f"{np.sum(np.array(times) > 20)} of {len(times)} took over 20 ms",
                end="",
            )


def test_a_late_node_fetches_the_costmap_and_refuses_a_dead_one():
    with Stack("/late", "-p", "max_age:=3", "-p", "costmap_timeout:=0.1") as stack:
        stack.await_server()
        # Every response lacks the wall, as one does that is copied while Nav2 repaints that window.
        wall = array("B", stack.cells[:, 78:82].tobytes())
        stack.cells[:, 78:82] = 0
        stack.serve_costmap()
        stack.pause(1.5)
        assert "nothing has arrived" in stack.plan().result.error_msg
        window = {"x": 78, "y": 0, "size_x": 4, "size_y": 120, "data": wall}
        timer = stack.node.create_timer(
            0.2, lambda: stack.updates.publish(CostmapUpdate(header=stack.header(), **window))
        )
        assert fakes.least_gap(poses_of(stack.plan_until(0).result.path), fakes.two_rooms()) > 0.2
        timer.cancel()
        assert "s old" in stack.plan_until(207).result.error_msg


def test_a_map_and_a_radius_need_no_costmap_and_no_tf(tmp_path):
    parameters = tmp_path / "parameters.yaml"
    parameters.write_text("/**/mptplan:\n  ros__parameters:\n    map_topic: map\n    robot_radius: 0.2\n")
    with Stack("/plain", "--params-file", str(parameters)) as stack:
        stack.robot_timer.cancel()
        grid = OccupancyGrid(data=array("b", np.where(stack.cells, 100, 0).astype(np.int8).tobytes()))
        grid.header.frame_id, grid.info.resolution = "map", fakes.RESOLUTION
        grid.info.height, grid.info.width = stack.cells.shape
        stack.node.create_publisher(OccupancyGrid, "map", LATCHED_QOS).publish(grid)
        stack.await_server()
        stack.until(lambda: stack.plan(stack.goal(start=START)).result.error_code == 0)
        assert stack.plan().result.error_code == 202


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-p", "margin:=-1"], "margin is -1"),
        (["-p", "map_topic:=a//b"], "a//b"),
        (["--params-file", "missing.yaml"], "missing.yaml"),
        (["--nonsense"], "--nonsense"),
    ],
)
def test_bad_arguments_get_one_message(arguments, cause):
    ended = subprocess.run(
        [*COMMAND, *arguments], env=ENVIRONMENT, capture_output=True, text=True, timeout=120
    )
    assert ended.returncode == 2
    assert "Traceback" not in ended.stderr
    assert cause in ended.stderr.splitlines()[-1]
