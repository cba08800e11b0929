"""The rclpy node. Its one spinning thread only hands work on, so it acknowledges a goal at once."""

import logging
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from functools import partial

import rclpy
from geometry_msgs.msg import PolygonStamped
from nav2_msgs.action import ComputePathThroughPoses, ComputePathToPose
from nav2_msgs.msg import Costmap, CostmapUpdate
from nav2_msgs.srv import ClearEntireCostmap, GetCostmap, IsPathValid
from nav_msgs.msg import OccupancyGrid, Path
from rcl_interfaces.srv import SetParameters, SetParametersAtomically
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.client import Client
from rclpy.exceptions import NameValidationException
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.service import Service
from rclpy.task import Future
from std_msgs.msg import Header

from mptplan import InputError
from mptplan.ros.actions import ActionWorker, Outcome
from mptplan.ros.costmap_cache import CostmapCache
from mptplan.ros.error_codes import describe
from mptplan.ros.frames import Frames
from mptplan.ros.parameters import Parameters
from mptplan.ros.reading import Message
from mptplan.ros.settings import Settings
from mptplan.ros.tf import Transforms
from mptplan.ros.validity import fill_response
from mptplan.ros.writing import region_message, result_message

logger = logging.getLogger("mptplan")

ACTIONS = {
    "~/compute_path_to_pose": ComputePathToPose,
    "~/compute_path_through_poses": ComputePathThroughPoses,
}
LATCHED_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Every update counts, so a burst of them is queued.
UPDATE_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Seconds that a result is kept, as in Nav2. With rclpy's 900, replanning would pile them up.
RESULT_TIMEOUT = 10
FETCH_PERIOD = 1.0
# Seconds that a thread may keep the GIL from the spinning one, which needs it several times for each goal.
SWITCH_INTERVAL = 0.0005


def serve(ros_arguments: Sequence[str]) -> None:
    """Run the node until it is interrupted."""
    try:
        rclpy.init(args=["--ros-args", *ros_arguments])
    except RuntimeError as error:
        raise InputError(f"ROS could not start: {' '.join(str(error).split())}") from error
    with ExitStack() as stack, suppress(KeyboardInterrupt, ExternalShutdownException):
        stack.callback(rclpy.try_shutdown)
        node = rclpy.create_node("mptplan")
        stack.callback(node.destroy_node)
        parameters = Parameters(node)
        sys.setswitchinterval(SWITCH_INTERVAL)
        try:
            Server(node, parameters, stack)
        except NameValidationException as error:
            raise InputError(" ".join(str(error).split())) from error
        logger.info("Ready to plan, as %s", node.get_fully_qualified_name())
        rclpy.spin(node)


class Server:
    """Wires a node's topics, actions and service to the planner. Closing `stack` ends its threads."""

    def __init__(self, node: Node, parameters: Parameters, stack: ExitStack) -> None:
        self._node, settings = node, parameters.settings
        transforms = Transforms(node, settings.transform_timeout)
        frames = Frames(settings, transforms, lambda: node.get_clock().now().nanoseconds * 1e-9)
        self._cache = stack.enter_context(closing(CostmapCache(frames)))
        # For each open goal, the event that cancels it and its reply to come.
        self._goals: dict[bytes, tuple[threading.Event, Future]] = {}
        self._plans = node.create_publisher(Path, "~/plan", LATCHED_QOS)
        self._regions = node.create_publisher(OccupancyGrid, "~/region", LATCHED_QOS)
        self._follow(settings)
        parameters.follow(self._cache.on_settings)

        node.create_service(ClearEntireCostmap, "~/discard_costmap", self._discard_costmap)
        validity = node.create_service(IsPathValid, "~/is_path_valid", self._check)
        self._serve_in_thread([validity], stack)
        # rclpy's own services set the parameters, and a change may have to compile.
        setters = SetParameters, SetParametersAtomically
        self._serve_in_thread([service for service in node.services if service.srv_type in setters], stack)
        for name, action in ACTIONS.items():
            worker = stack.enter_context(closing(ActionWorker(self._cache)))
            ActionServer(
                node,
                action,
                name,
                self._finish,
                handle_accepted_callback=partial(self._start, action, worker),
                cancel_callback=self._cancel,
                result_timeout=RESULT_TIMEOUT,
            )

    def _follow(self, settings: Settings) -> None:
        node, cache, subscribe = self._node, self._cache, self._node.create_subscription
        subscribe(PolygonStamped, settings.footprint_topic, cache.on_footprint, qos_profile_sensor_data)
        if settings.map_topic:
            subscribe(OccupancyGrid, settings.map_topic, cache.on_map, LATCHED_QOS)
            return
        subscribe(Costmap, settings.costmap_topic, cache.on_costmap, LATCHED_QOS)
        subscribe(CostmapUpdate, f"{settings.costmap_topic}_updates", cache.on_update, UPDATE_QOS)
        if settings.costmap_service:
            client = node.create_client(GetCostmap, settings.costmap_service)
            node.create_timer(FETCH_PERIOD, partial(self._fetch, client))

    def _fetch(self, client: Client) -> None:
        if self._cache.needs_full_costmap() and client.service_is_ready():
            fetching = client.call_async(GetCostmap.Request())
            fetching.add_done_callback(lambda done: self._cache.on_service_response(done.result().map))

    def _start(self, action: Message, worker: ActionWorker, goal: ServerGoalHandle) -> None:
        reply = Future()
        cancel = worker.submit(goal.request, partial(self._deliver, action, reply))
        self._goals[bytes(goal.goal_id.uuid)] = cancel, reply
        goal.execute()

    def _cancel(self, goal: ServerGoalHandle) -> CancelResponse:
        cancel, _ = self._goals[bytes(goal.goal_id.uuid)]
        # This runs after the acknowledgement, which would otherwise compete with the worker for the GIL.
        self._node.executor.create_task(cancel.set)
        return CancelResponse.ACCEPT

    def _deliver(self, action: Message, reply: Future, outcome: Outcome) -> None:
        header = Header(stamp=self._node.get_clock().now().to_msg(), frame_id=outcome.frame_id)
        try:
            message = result_message(action, outcome, header)
        except Exception as error:
            # A client that got no reply would wait for ever.
            outcome = Outcome("UNKNOWN", describe(error))
            message = result_message(action, outcome, header)
        self._resolve(reply, message)
        if outcome.searched and self._plans.get_subscription_count():
            self._plans.publish(message.path)
        if outcome.searched and self._regions.get_subscription_count():
            self._regions.publish(region_message(*outcome.searched, header))

    async def _finish(self, goal: ServerGoalHandle) -> Message:
        _, reply = self._goals[bytes(goal.goal_id.uuid)]
        message = await reply
        del self._goals[bytes(goal.goal_id.uuid)]
        if goal.is_cancel_requested:
            goal.canceled()
        elif message.path.poses:
            goal.succeed()
        else:
            goal.abort()
        return message

    def _check(self, request: Message, response: Message) -> Message:
        fill_response(self._cache, request, response)
        return response

    def _discard_costmap(self, _: Message, response: Message) -> Message:
        self._cache.on_cleared()
        # Since Lyrical, the tree's node fails without this.
        if hasattr(response, "success"):
            response.success = True
        return response

    def _serve_in_thread(self, services: list[Service], stack: ExitStack) -> None:
        """Move the callbacks of slow services to a thread of their own, which answers them in order."""
        thread = stack.enter_context(ThreadPoolExecutor(1, "mptplan-service"))

        async def answer(callback: Callable[..., Message], request: Message, response: Message) -> Message:
            done, work = Future(), thread.submit(callback, request, response)
            work.add_done_callback(lambda _: self._resolve(done, response))
            await done
            return work.result()

        # In the node's default group, a callback that is waiting would hold up all others.
        group = ReentrantCallbackGroup()
        for service in services:
            service.callback, service.callback_group = partial(answer, service.callback), group
            group.add_entity(service)

    def _resolve(self, reply: Future, message: Message) -> None:
        reply.set_result(message)
        self._node.executor.wake()
