"""Building the native OMPL peer. OMPL's wheel calls Python for each collision check, so it is no fair one."""

import hashlib
import logging
import os
import subprocess
from pathlib import Path

from mptplan._runtime.files import replacing
from mptplan._runtime.kernel_cache import cache_root
from mptplan.errors import InputError

SOURCE = Path(__file__).with_name("ompl_peer.cpp")
PACKAGES = ("ompl=1.7.0", "eigen", "libboost-headers")
REMEDY = "install a C++ compiler and micromamba, give --ompl-prefix an OMPL installation, or pass --no-ompl"

logger = logging.getLogger("mptplan")


def peer_program(prefix: Path | None = None) -> Path:
    """Return the peer, built against the OMPL installed under `prefix`, or else against conda-forge's."""
    prefix = (prefix or _fetched_prefix()).resolve()
    headers = sorted(prefix.glob("include/ompl-*"))
    if not headers:
        raise InputError(f"{prefix} has no include/ompl-* folder; {REMEDY}")
    digest = hashlib.sha256(SOURCE.read_bytes() + bytes(headers[-1])).hexdigest()[:16]
    program = cache_root() / f"ompl-peer-{digest}"
    if not program.exists():
        logger.info("Building the native OMPL peer, once.")
        includes = (headers[-1], prefix / "include", prefix / "include" / "eigen3")
        with replacing(program) as draft:
            draft.parent.mkdir(parents=True, exist_ok=True)
            _run(
                *(os.environ.get("CXX", "c++"), "-O3", "-std=c++17", "-march=native", SOURCE, "-o", draft),
                *(f"-I{folder}" for folder in includes),
                *(f"-L{prefix}/lib", "-lompl", f"-Wl,-rpath,{prefix}/lib", "-Wl,--allow-shlib-undefined"),
            )
    return program


def _fetched_prefix() -> Path:
    prefix = cache_root() / "ompl"
    finished = prefix / "fetched"
    if not finished.exists():
        logger.info("Fetching OMPL from conda-forge into %s, once.", prefix)
        _run("micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "-c", "conda-forge", *PACKAGES)
        finished.touch()
    return prefix


def _run(*command: str | Path) -> None:
    try:
        finished = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    except OSError as error:
        raise InputError(f"cannot run {command[0]} to build OMPL: {error.strerror}; {REMEDY}") from error
    if finished.returncode:
        complaints = (line for line in finished.stderr.splitlines() if "error" in line.lower())
        reason = next(complaints, f"exit status {finished.returncode}")
        raise InputError(f"{command[0]} could not build OMPL ({reason.strip()}); {REMEDY}")
