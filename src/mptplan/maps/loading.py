"""Choosing the reader for a map file."""

from os import PathLike
from pathlib import Path

from mptplan.errors import InputError
from mptplan.maps import movingai, ros
from mptplan.maps.grid import Map
from mptplan.maps.image import Shading, read_occupancy
from mptplan.maps.tpcap import TPCAP_RESOLUTION, load_tpcap

ROS_SUFFIXES = (".yaml", ".yml")


def load_map(path: str | PathLike[str], resolution: float | None = None) -> Map:
    """Read a ROS map (.yaml or .yml), a Moving AI map (.map), a TPCAP case (.csv), or an image.

    Args:
        path: The file.
        resolution: Metres per cell. An image needs it, a Moving AI map has 1 without it and a TPCAP
            case 0.05, and a ROS map states its own.
    """
    if not isinstance(path, (str, PathLike)):
        raise InputError(f"the map's path is a {type(path).__name__}; give a path, or use Map.from_array")
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix in ROS_SUFFIXES:
        if resolution is not None:
            raise InputError(f"{path} states its own resolution; leave out resolution {resolution!r}")
        return ros.read_map(path)
    if suffix == ".map":
        return movingai.read_map(path, 1.0 if resolution is None else resolution)
    if suffix == ".csv":
        return load_tpcap(path, TPCAP_RESOLUTION if resolution is None else resolution).world
    # Reading comes first, so that a wrong path is not reported as a missing resolution.
    occupancy = read_occupancy(path, Shading())
    if resolution is None:
        raise InputError(f"{path} is an image; give its resolution in metres per cell, or load its YAML file")
    return Map.from_occupancy(occupancy, resolution)


def map_files(path: Path) -> list[Path]:
    """Return the files that a map, which must load, is read from."""
    return [path, ros.image_path(path)] if path.suffix.lower() in ROS_SUFFIXES else [path]
