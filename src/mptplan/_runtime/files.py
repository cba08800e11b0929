"""Writing a file so that a failure never harms the one it replaces."""

import os
import shutil
import stat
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
        if not _is_stream(_existing(path)):
            tempfile.TemporaryFile(dir=path.resolve().parent).close()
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
    """Yield a draft path with the same suffix. If the block succeeds, `path` gets the draft's contents.

    A symbolic link stays, and the file that it points to is replaced or made. A file keeps its permissions,
    and its owner where the system allows. A named pipe or a device is written to, not replaced.
    """
    path = Path(path)
    try:
        old = _existing(path)
        with _streamed(path) if _is_stream(old) else _renamed(path, old) as draft:
            yield draft
    except OSError as error:
        raise InputError(
            f"cannot write {path}: {error.strerror or error}; choose a writable folder with free space"
        ) from error


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace")


def _existing(path: Path) -> os.stat_result | None:
    """Return the status of what `path` leads to, or None if there is nothing. Refuse what is protected."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    if stat.S_ISDIR(status.st_mode):
        raise InputError(f"cannot write {path}: it is a folder; give a file's name")
    # Renaming over a file ignores its permissions, and so does everything that root does.
    if not (status.st_mode & 0o222 and os.access(path, os.W_OK)):
        raise InputError(f"cannot write {path}: it is read-only; make it writable, or choose another name")
    return status


def _is_stream(status: os.stat_result | None) -> bool:
    return status is not None and not stat.S_ISREG(status.st_mode)


@contextmanager
def _streamed(path: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, path.name)
        yield draft
        path.write_bytes(draft.read_bytes())


@contextmanager
def _renamed(path: Path, old: os.stat_result | None) -> Iterator[Path]:
    target = path.resolve()
    draft = target.with_name(f".mptplan-{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        if old:
            draft.touch(0o600)  # The file may be private, so others must not read its draft either.
        yield draft
        with draft.open("ab") as file:
            if old:
                _copy_permissions(target, old, draft)
            # Without this, a power cut could keep the new name but lose the contents.
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


def _copy_permissions(source: Path, status: os.stat_result, draft: Path) -> None:
    """Copy what the system allows: only root may give a file away, and FAT stores no permissions."""
    if os.name == "posix":
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(draft, owner, group)
    with suppress(OSError):
        shutil.copystat(source, draft)  # This copies access control lists, but also the old times.
    with suppress(OSError):
        os.utime(draft)
