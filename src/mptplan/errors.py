"""The error that bad input raises, and the checks that many arguments share."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import TypeVar

Kind = TypeVar("Kind")


class InputError(ValueError):
    """Bad input. The message names the value and the remedy."""


def require_number(name: str, value: object, *, positive: bool = False, most: float = math.inf) -> float:
    """Return `value` as a finite float that is at least zero, or above zero if `positive`."""
    if isinstance(value, (float, int, Real)) and not isinstance(value, bool):
        number = math.inf if isinstance(value, int) and value.bit_length() > 1000 else float(value)
        if number < math.inf and (number > 0 if positive else number >= 0):
            if number > most:
                raise InputError(f"{name} is {number:g}; give at most {most:g}")
            return number
    raise InputError(
        f"{name} is {value!r:.80}; give a finite number {'above 0' if positive else 'of 0 or more'}"
    )


def require_count(name: str, value: object, *, least: int = 0, most: float = math.inf) -> int:
    """Return `value` as a whole number from `least` to `most`."""
    if isinstance(value, (int, Integral)) and not isinstance(value, bool) and int(value) >= least:
        if int(value) > most:
            raise InputError(f"{name} is {value}; give at most {most:,}")
        return int(value)
    raise InputError(f"{name} is {value!r}; give a whole number of {least} or more")


def require_kind(name: str, value: object, kind: type[Kind], example: str) -> Kind:
    if isinstance(value, kind):
        return value
    raise InputError(f"{name} has the type {type(value).__name__}; give a {kind.__name__} {example}")


def require_choice(name: str, value: object, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    raise InputError(f"{name} is {value!r}; choose one of {', '.join(choices)}")
