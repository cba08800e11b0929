"""What the readers of text files share."""

import math
import reprlib
from pathlib import Path

from mptplan.errors import InputError


def read_text(path: Path, *, max_megabytes: int) -> str:
    """Return the text of a UTF-8 file, with every kind of line end turned into a line feed."""
    try:
        if path.stat().st_size > max_megabytes * 1_000_000:
            raise InputError(
                f"{path} is over the limit of {max_megabytes} MB; check that it is the right file"
            )
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error


def parse_number(name: str, text: object) -> float:
    """Return the finite number that `text` spells."""
    try:
        number = float(text) if isinstance(text, str) else math.nan
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{name} is {reprlib.repr(text)}; give a finite number, written like 1.5")
    return number
