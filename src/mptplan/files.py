"""Writing a file so that a failure never harms the one it replaces."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path

from mptplan.errors import InputError


@contextmanager
def replacing(path: str | PathLike[str]) -> Iterator[Path]:
    """Yield a draft path with the same suffix, which replaces `path` once the block ends well."""
    target = Path(path)
    draft = target.parent / f".{target.stem}-{uuid.uuid4().hex[:8]}{target.suffix}"
    try:
        yield draft
        draft.replace(target)
    except OSError as error:
        raise InputError(
            f"cannot write {target}: {error.strerror or error}; choose a writable folder with free space"
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()
