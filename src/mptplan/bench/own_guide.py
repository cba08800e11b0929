"""A researcher's own guide in a benchmark: an object, or the `module:attribute` that names one."""

import functools
from collections import Counter
from collections.abc import Iterable
from pkgutil import resolve_name

from mptplan import Guide, InputError


def load_guide(guide: str | Guide) -> str | Guide:
    """Return what `Planner` takes as its guide. A built-in guide's name stays as it is."""
    return _imported(guide) if isinstance(guide, str) and ":" in guide else guide


def guide_name(guide: str | Guide) -> str:
    loaded = load_guide(guide)
    return loaded if isinstance(loaded, str) else str(getattr(loaded, "name", type(loaded).__name__))


def require_distinct(labels: Iterable[str]) -> None:
    """Rows of one name would be pooled."""
    for label, count in Counter(labels).items():
        if count > 1:
            raise InputError(
                f"{count} rows would be called {label}; give each guide and model file its own name"
            )


@functools.cache
def _imported(name: str) -> Guide:
    """A class is called with no arguments, once in each process."""
    try:
        found = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"cannot import the guide {name!r} ({error}); give module:attribute, as in my_guide:Corridor "
            "for my_guide.py in this folder"
        ) from error
    if not callable(getattr(found, "propose", None)):
        raise InputError(f"the guide {name} has no propose(query); name an object or a class that has one")
    return found() if isinstance(found, type) else found
