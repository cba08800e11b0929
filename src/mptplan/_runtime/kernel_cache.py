"""Compiled kernels on disk. A folder that cannot be written, or a damaged file, costs only compile time."""

import functools
import hashlib
import logging
import os
import sys
import uuid
from contextlib import suppress
from pathlib import Path

import llvmlite.binding
import numba
import platformdirs

CHECKSUM_BYTES = 32

logger = logging.getLogger("mptplan")


def cache_root() -> Path:
    return Path(os.environ.get("MPTPLAN_CACHE_DIR") or platformdirs.user_cache_dir("mptplan"))


def read(name: str, signature: str) -> bytes | None:
    """Return what was written for a kernel, unless any byte of it has changed."""
    with suppress(OSError):
        stored = _file(name, signature).read_bytes()
        checksum, code = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
        if hashlib.sha256(code).digest() == checksum:
            return code
    return None


def write(name: str, signature: str, code: bytes) -> None:
    file = _file(name, signature)
    draft = file.with_suffix(f".{uuid.uuid4().hex}")
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(hashlib.sha256(code).digest() + code)
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)


@functools.cache
def announce_compilation() -> None:
    logger.info("Compiling the planner. This takes about half a minute, once; later runs start at once.")


def _file(name: str, signature: str) -> Path:
    key = hashlib.sha256(signature.encode()).hexdigest()[:16]
    return cache_root() / f"kernels-{_fingerprint()}" / f"{name}.{key}.kernel"


@functools.cache
def _fingerprint() -> str:
    """Hash all that compiled code can depend on: the compiler, its settings, the processor, every source."""
    config = numba.config
    settings = config.BOUNDSCHECK, config.OPT, config.CPU_NAME, config.CPU_FEATURES, config.ENABLE_AVX
    processor = config.CPU_NAME or (llvmlite.binding.get_host_cpu_name(), _processor_features())
    digest = hashlib.sha256(repr((sys.version, numba.__version__, settings, processor)).encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _processor_features() -> str:
    """LLVM cannot list them on every platform."""
    with suppress(RuntimeError):
        return llvmlite.binding.get_host_cpu_features().flatten()
    return ""
