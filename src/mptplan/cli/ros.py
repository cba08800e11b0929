"""`mptplan ros`: a planner server for Nav2."""

import argparse

from mptplan.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ros-args",
        nargs=argparse.REMAINDER,
        default=[],
        help="parameters and remappings, such as --params-file mptplan.yaml or -p clearance:=0.3",
    )


def run(arguments: argparse.Namespace) -> int:
    try:
        from mptplan.ros.node import serve
    except ImportError as error:
        raise InputError(
            f"this needs ROS 2 and Nav2, Jazzy or newer, but {error.name} cannot be imported; source ROS's "
            "setup.bash, and install mptplan for the Python that ROS uses"
        ) from error
    serve(arguments.ros_args)
    return 0
