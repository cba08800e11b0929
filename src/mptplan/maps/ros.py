"""The YAML file that describes a ROS map."""

import reprlib
from collections import Counter
from pathlib import Path
from typing import Any

import yaml

from mptplan.errors import InputError, require_choice, require_number
from mptplan.maps.grid import OCCUPIED, Map
from mptplan.maps.image import MODES, Shading, read_occupancy
from mptplan.maps.text import parse_number, read_text

_REQUIRED_KEYS = ("image", "resolution", "origin", "negate", "occupied_thresh", "free_thresh")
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
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    # The file's thresholds have already said which cells are walls.
    return Map.from_occupancy(read_occupancy(path.parent / image, shading), resolution, origin, OCCUPIED)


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
    return fields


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
    return Shading(
        mode,
        _parse_negate(fields["negate"]),
        _parse_threshold("occupied_thresh", fields["occupied_thresh"]),
        _parse_threshold("free_thresh", fields["free_thresh"]),
    )


def _parse_negate(value: object) -> bool:
    if isinstance(value, str) and value.lower() in _TRUTH_WORDS:
        return _TRUTH_WORDS[value.lower()]
    try:
        return parse_number("negate", value) != 0
    except InputError as error:
        raise InputError(f"negate is {reprlib.repr(value)}; give 0 or 1") from error


def _parse_threshold(name: str, value: object) -> float:
    threshold = parse_number(name, value)
    # A percentage here would make every wall free.
    if not 0 <= threshold <= 1:
        raise InputError(f"{name} is {value}; give a probability from 0 to 1")
    return threshold
