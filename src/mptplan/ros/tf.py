"""The only use of tf2."""

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.time import Time
from tf2_ros import Buffer, TransformException, TransformListener

from mptplan.ros.error_codes import PlanningError
from mptplan.ros.reading import Message


class Transforms:
    """A `frames.Lookup`. It waits for late transforms, so the thread that spins the node must not call it."""

    def __init__(self, node: Node, timeout: float) -> None:
        # Given the node, the buffer empties itself when a simulator restarts its clock.
        self._buffer, self._timeout = Buffer(node=node), Duration(seconds=timeout)
        self._listener = TransformListener(self._buffer, node)

    def __call__(self, target: str, source: str, stamp: Message | None) -> Message:
        time = Time() if stamp is None else Time.from_msg(stamp)
        try:
            return self._buffer.lookup_transform(target, source, time, self._timeout)
        except TransformException as error:
            raise PlanningError("TF_ERROR", f"no transform from {source!r} to {target!r}: {error}") from error
