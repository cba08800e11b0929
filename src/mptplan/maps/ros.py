"""The YAML file that describes a ROS map."""

import difflib
import os
import reprlib
from collections import Counter
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml

from mptplan.errors import InputError, require_choice, require_number
from mptplan.maps.grid import OCCUPIED, Map
from mptplan.maps.image import MODES, Shading, read_occupancy
from mptplan.maps.text import parse_number, read_text

_REQUIRED_KEYS = ("image", "resolution", "origin")
# Nav2 requires these. Here, one that is left out has the value that map_saver writes.
_DEFAULTED_KEYS = ("negate", "occupied_thresh", "free_thresh")
_TRUTH_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class _Loader(yaml.BaseLoader):
    """Builds only strings, lists and dicts. PyYAML's other loaders take 5e-2 for a word."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        # Parsers differ on which of the two values counts.
        if len(mapping) < len(node.value):
            ((key, _),) = Counter(key.value for key, _ in node.value).most_common(1)
            raise yaml.YAMLError(f"{key} is given twice")
        return mapping


def read_map(path: Path) -> Map:
    """Read a map's YAML file and the image that it names."""
    fields = _read_fields(path)
    try:
        image = _parse_image(fields["image"])
        resolution = require_number(
            "resolution", parse_number("resolution", fields["resolution"]), positive=True
        )
        origin = _parse_origin(fields["origin"])
        shading = _parse_shading(fields)
        occupancy = read_occupancy(_find_image(path.parent, image), shading)
        # The file's thresholds have already said which cells are walls.
        return Map.from_occupancy(occupancy, resolution, origin, OCCUPIED)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def image_path(path: Path) -> Path:
    """Return the image that a readable map's YAML file names."""
    return path.parent / _parse_image(_read_fields(path)["image"])


def _read_fields(path: Path) -> dict[str, Any]:
    text = read_text(path, max_megabytes=1)
    try:
        fields = yaml.load(text, _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        reason = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise InputError(f"{path} is not valid YAML ({reason}); correct it") from error
    missing = [key for key in _REQUIRED_KEYS if not isinstance(fields, dict) or key not in fields]
    if missing:
        raise InputError(
            f"{path} lacks {', '.join(missing)}; give each on a line of its own, as `key: value`"
        )
    # A misspelt key would otherwise be ignored, and its default used without a word.
    absent = [key for key in _DEFAULTED_KEYS if key not in fields]
    for key in fields:
        if key not in _DEFAULTED_KEYS and (meant := difflib.get_close_matches(key.lower(), absent, 1, 0.85)):
            raise InputError(f"{path} has the key {key} but no {meant[0]}; rename it, or add {meant[0]}")
    return fields


def _find_image(folder: Path, image: str) -> Path:
    # Path's own tests raise an error if the path leads through another user's home folder.
    if os.path.exists(folder / image):  # noqa: PTH110
        return folder / image
    # A Windows path splits at both kinds of slash.
    name = PureWindowsPath(image).name
    if os.path.isfile(folder / name):  # noqa: PTH113
        remedy = f"{folder / name} lies beside this file, so write `image: {name}` if that is the map"
    else:
        remedy = f"copy {name} beside this file and write `image: {name}`"
    raise InputError(f"image is {image}, which cannot be found; {remedy}")


def _parse_image(value: object) -> str:
    if not isinstance(value, str) or not value:
        raise InputError(f"image is {reprlib.repr(value)}; give the path of the map's image")
    return value


def _parse_origin(value: object) -> list[float]:
    if not isinstance(value, list) or len(value) != 3:
        raise InputError(f"origin is {reprlib.repr(value)}; give three numbers, [x, y, yaw]")
    return [
        parse_number(f"origin's {axis}", text) for axis, text in zip(("x", "y", "yaw"), value, strict=True)
    ]


def _parse_shading(fields: dict[str, Any]) -> Shading:
    mode = fields.get("mode", "trinary")
    mode = require_choice("mode", mode.lower() if isinstance(mode, str) else reprlib.repr(mode), MODES)
    if mode == "raw":
        return Shading(mode)
    occupied = _parse_threshold(fields, "occupied_thresh", Shading.occupied_thresh)
    # Free wins where the thresholds overlap, so its default must not free what the file calls occupied.
    free = _parse_threshold(fields, "free_thresh", min(Shading.free_thresh, occupied))
    return Shading(mode, _parse_negate(fields.get("negate", "0")), occupied, free)


def _parse_negate(value: object) -> bool:
    if isinstance(value, str) and value.lower() in _TRUTH_WORDS:
        return _TRUTH_WORDS[value.lower()]
    try:
        return parse_number("negate", value) != 0
    except InputError as error:
        raise InputError(f"negate is {reprlib.repr(value)}; give 0 or 1") from error


def _parse_threshold(fields: dict[str, Any], name: str, default: float) -> float:
    if name not in fields:
        return default
    threshold = parse_number(name, fields[name])
    # A percentage here would make every wall free.
    if not 0 <= threshold <= 1:
        raise InputError(f"{name} is {fields[name]}; give a probability from 0 to 1")
    return threshold
