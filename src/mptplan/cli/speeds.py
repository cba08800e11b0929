"""The options of `mptplan plan` for trajectories and speed masks."""

import argparse

from mptplan.errors import InputError, require_number
from mptplan.maps import Map
from mptplan.maps.speed_mask import SPEED_UNITS, SpeedMask
from mptplan.trajectory.limits import DEFAULT_DT, Limits

LIMIT_HELP = {
    "speed": f"in m/s; default: {Limits.speed:g}",
    "acceleration": f"in m/s^2; default: {Limits.acceleration:g}",
    "turn_rate": f"in rad/s; default: {Limits.turn_rate:g}",
    "lateral_acceleration": f"in m/s^2; default: {Limits.lateral_acceleration:g}",
    "curvature_rate": "how fast to steer, in 1/m per second; default: a car takes 1 s to full lock",
    "reverse_speed": "in m/s; default: --speed",
    "turn_acceleration": "in rad/s^2; default: three times --turn-rate",
}


def add_speed_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("trajectory (any of these options asks for one)").add_argument
    add("--trajectory", action="store_true", help="smooth and time the path, for --output, --json and --plot")
    for name, meaning in LIMIT_HELP.items():
        add(f"--{name.replace('_', '-')}", type=float, metavar="MAX", help=meaning)
    add("--dt", type=float, metavar="S", help=f"the seconds between its rows; default: {DEFAULT_DT:g}")

    add = parser.add_argument_group("speed limits, as in Nav2's speed filter").add_argument
    add("--speed-mask", metavar="FILE", help="a map file whose occupancy gives base + multiplier * occupancy")
    add("--speed-mask-base", type=float, metavar="B", help=f"default: {SpeedMask.base:g}")
    add("--speed-mask-multiplier", type=float, metavar="K", help=f"default: {SpeedMask.multiplier:g}")
    add("--speed-mask-unit", choices=SPEED_UNITS, help="default: percent of --speed")


def limits_from(arguments: argparse.Namespace) -> Limits | None:
    """Return None unless a trajectory was asked for."""
    given = {name: value for name in LIMIT_HELP if (value := getattr(arguments, name)) is not None}
    if arguments.dt is not None:
        require_number("--dt", arguments.dt, positive=True)
    return Limits(**given) if given or arguments.trajectory or arguments.dt else None


def speed_mask_from(arguments: argparse.Namespace, mask: Map | None) -> SpeedMask | None:
    """`mask` is the map that --speed-mask names."""
    options = {name: getattr(arguments, f"speed_mask_{name}") for name in ("base", "multiplier", "unit")}
    given = {name: value for name, value in options.items() if value is not None}
    if mask is None:
        if given:
            raise InputError(f"--speed-mask-{min(given)} needs a mask; give --speed-mask, or leave it out")
        return None
    full_speed = (arguments.speed or Limits.speed) if given.get("unit") == "m/s" else None
    return SpeedMask(mask, **given, full_speed=full_speed)
