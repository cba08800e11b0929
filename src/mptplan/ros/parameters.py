"""Declaring the node's parameters, and letting them change while it runs."""

import gc
from collections.abc import Callable
from dataclasses import fields, replace

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from mptplan.ros.error_codes import describe
from mptplan.ros.settings import START_UP_PARAMETERS, Settings


class Parameters:
    """`settings` holds the present values, for which a planner has been compiled."""

    def __init__(self, node: Node) -> None:
        self._node, values = node, {}
        for field in fields(Settings):
            # Settings checks the types itself, and takes 1 for 1.0.
            descriptor = ParameterDescriptor(read_only=field.name in START_UP_PARAMETERS, dynamic_typing=True)
            values[field.name] = node.declare_parameter(field.name, field.default, descriptor).value
        self._adopt(Settings(**values))

    def follow(self, on_change: Callable[[Settings], None]) -> None:
        """Refuse each change that makes no planner, and pass the others on. Checking one may compile."""

        def change(parameters: list[Parameter]) -> SetParametersResult:
            names = {field.name for field in fields(Settings)}
            if changes := {each.name: each.value for each in parameters if each.name in names}:
                try:
                    self._adopt(replace(self.settings, **changes))
                except Exception as error:
                    return SetParametersResult(successful=False, reason=describe(error))
                on_change(self.settings)
            return SetParametersResult(successful=True)

        self._node.add_on_set_parameters_callback(change)

    def _adopt(self, settings: Settings) -> None:
        settings.try_planners()
        # A full garbage collection would walk the compiler's objects for longer than Nav2 waits.
        gc.freeze()
        self.settings = settings
