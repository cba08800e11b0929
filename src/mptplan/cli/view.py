"""`mptplan view`: serve a page on which the plan follows the start and goal as they are dragged."""

import argparse
import logging
import webbrowser
from contextlib import closing, suppress

from mptplan.cli.options import add_map_options, add_planner_options, add_robot_options
from mptplan.viewer.server import Server
from mptplan.viewer.settings import Settings, Source
from mptplan.viewer.workbench import Workbench

OPENING_RADIUS = 0.2

logger = logging.getLogger("mptplan")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_map_options(parser)
    parser.add_argument("--port", type=int, default=0, metavar="N", help="default: any that is free")
    parser.add_argument("--open", action="store_true", help="open the page in the default browser")
    add_robot_options(parser, required=False)
    add_planner_options(parser, guide="mpt")


def run(arguments: argparse.Namespace) -> int:
    if arguments.radius is None and arguments.footprint is None:
        arguments.radius = OPENING_RADIUS
    settings = Settings.read(vars(arguments) | {"tighten": not arguments.no_tighten})
    workbench = Workbench(Source(arguments.map, arguments.resolution, arguments.model), settings)
    with closing(workbench), Server(workbench, arguments.port) as server, suppress(KeyboardInterrupt):
        logger.info("Open this address in a browser. Ctrl-C stops the viewer.")
        print(server.url, flush=True)
        if arguments.open:
            webbrowser.open(server.url)
        server.serve_forever()
    return 0
