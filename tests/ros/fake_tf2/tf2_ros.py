"""A fake of tf2_ros, which has no wheel. It knows single transforms and their inverses, but no time."""

import math
import threading

from geometry_msgs.msg import TransformStamped


class TransformException(Exception):
    pass


class Buffer:
    def __init__(self, node):
        self._transforms, self._arrival = {}, threading.Condition()

    def remember(self, forwards):
        backwards = TransformStamped()
        backwards.header.stamp = forwards.header.stamp
        shift, turn = forwards.transform.translation, forwards.transform.rotation
        yaw = 2 * math.atan2(turn.z, turn.w)
        back = -complex(shift.x, shift.y) * complex(math.cos(yaw), -math.sin(yaw))
        backwards.transform.translation.x, backwards.transform.translation.y = back.real, back.imag
        backwards.transform.rotation.z, backwards.transform.rotation.w = -turn.z, turn.w
        frames = forwards.header.frame_id, forwards.child_frame_id
        with self._arrival:
            self._transforms.update({frames: forwards, frames[::-1]: backwards})
            self._arrival.notify_all()

    def lookup_transform(self, target_frame, source_frame, time, timeout):
        frames = target_frame, source_frame
        with self._arrival:
            if not self._arrival.wait_for(lambda: frames in self._transforms, timeout.nanoseconds * 1e-9):
                raise TransformException("the frames are not connected")
            return self._transforms[frames]


class TransformListener:
    def __init__(self, buffer, node):
        node.create_subscription(TransformStamped, "/transforms", buffer.remember, 100)
