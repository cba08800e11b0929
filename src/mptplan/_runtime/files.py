"""Writing a file so that a failure never harms the one it replaces."""

import os
import tempfile
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path

from mptplan.errors import InputError


def require_writable(path: str | PathLike[str], suffixes: Collection[str]) -> str:
    """Refuse an output file before any time goes into its content. Return its suffix."""
    path = Path(path)
    if path.suffix.lower() not in suffixes:
        raise InputError(f"cannot write {path}; end the file's name in one of {', '.join(suffixes)}")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; choose a writable folder") from error
    return path.suffix.lower()


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}; choose another") from error


@contextmanager
def replacing(path: str | PathLike[str]) -> Iterator[Path]:
    """Yield a draft path with the same suffix, which replaces `path` once the block ends well."""
    target = Path(path)
    draft = target.parent / f".{target.stem}-{uuid.uuid4().hex[:8]}{target.suffix}"
    try:
        yield draft
        # Without this, a power cut could keep the new name but lose the contents.
        with draft.open("ab") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(
            f"cannot write {target}: {error.strerror or error}; choose a writable folder with free space"
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace")
