"""The options that say what to keep away from."""

import argparse
from pathlib import Path

from mptplan.costs import Costs
from mptplan.maps import Map, load_map
from mptplan.maps.loading import ROS_SUFFIXES
from mptplan.maps.speed_mask import SpeedMask

WEIGHT_CAUSES = {
    "clearance_weight": "against a wall",
    "costmap_weight": "at the map's highest graded cost",
    "unknown_weight": "in unknown space",
}


def add_cost_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("costs").add_argument
    add(
        "--clearance",
        type=float,
        metavar="M",
        help="keep this far from obstacles where there is room; default: chosen by the objective",
    )
    add("--margin", type=float, default=0.0, metavar="M", help="never come nearer, except at a nearer end")
    for name, cause in WEIGHT_CAUSES.items():
        default = getattr(Costs, name)
        add(
            f"--{name.replace('_', '-')}",
            type=float,
            default=default,
            metavar="W",
            help=f"the extra cost of a metre {cause}; default: {default:g}",
        )
    add(
        "--keep-out",
        action="append",
        default=[],
        metavar="ZONE",
        help="a mask's map file, or a polygon '[[x, y], ...]' in metres; may be repeated",
    )


def costs_from(arguments: argparse.Namespace, speed_mask: SpeedMask | None = None) -> Costs:
    zones = {
        zone: zone if is_polygon(zone) else load_mask(zone, arguments.resolution)
        for zone in arguments.keep_out
    }
    return Costs(
        arguments.clearance,
        **{name: getattr(arguments, name) for name in WEIGHT_CAUSES},
        keep_out=zones,
        margin=arguments.margin,
        speed_mask=speed_mask,
    )


def is_polygon(zone: str) -> bool:
    return zone.lstrip().startswith(("[", "("))


def load_mask(name: str, resolution: float | None) -> Map:
    """A ROS mask states its own resolution, even where the map is a plain image."""
    return load_map(name, None if Path(name).suffix.lower() in ROS_SUFFIXES else resolution)
