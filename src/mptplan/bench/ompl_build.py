"""Building the native OMPL peer. OMPL's wheel calls Python for each collision check, so it is no fair one."""

import hashlib
import logging
import os
import shlex
import subprocess
import sys
from pathlib import Path

from mptplan._runtime.files import replacing
from mptplan._runtime.kernel_cache import cache_root
from mptplan.errors import InputError

PEER_SOURCE = Path(__file__).with_name("ompl_peer.cpp")
OMPL_PACKAGES = ("ompl=1.7.0", "eigen", "libboost-headers")
OMPL_REMEDY = "install a C++ compiler and give --ompl-prefix an OMPL installation, or pass --no-ompl"

logger = logging.getLogger("mptplan")


def peer_program(prefix: Path | None = None) -> Path | None:
    """Return the peer, built against the OMPL under `prefix`, or else one that is installed already.

    Nothing is downloaded. Without an OMPL, this logs how to install one and returns None.
    """
    if (prefix := prefix or _installed_prefix()) is None:
        return None
    prefix = prefix.resolve()
    headers = sorted(prefix.glob("include/ompl-*"))
    if not headers:
        raise InputError(f"{prefix} has no include/ompl-* folder; {OMPL_REMEDY}")
    digest = hashlib.sha256(PEER_SOURCE.read_bytes() + bytes(headers[-1])).hexdigest()[:16]
    program = cache_root() / f"ompl-peer-{digest}"
    if not program.exists():
        logger.info("Building the native OMPL peer, once.")
        includes = (headers[-1], prefix / "include", prefix / "include" / "eigen3")
        with replacing(program) as draft:
            draft.parent.mkdir(parents=True, exist_ok=True)
            _run(
                *(
                    os.environ.get("CXX", "c++"),
                    "-O3",
                    "-std=c++17",
                    "-march=native",
                    PEER_SOURCE,
                    "-o",
                    draft,
                ),
                *(f"-I{folder}" for folder in includes),
                *(f"-L{prefix}/lib", "-lompl", f"-Wl,-rpath,{prefix}/lib", "-Wl,--allow-shlib-undefined"),
            )
    return program


def _installed_prefix() -> Path | None:
    ours = cache_root() / "ompl"
    for prefix in (ours, Path(sys.prefix)):
        if any(prefix.glob("include/ompl-*")):
            return prefix
    logger.warning(
        "OMPL is not installed, so it is neither a peer nor a reference in this run. Give --ompl-prefix, or "
        "install it with: %s",
        shlex.join(
            ["micromamba", "create", "--yes", "--prefix", str(ours), "-c", "conda-forge", *OMPL_PACKAGES]
        ),
    )
    return None


def _run(*command: str | Path) -> None:
    try:
        finished = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    except OSError as error:
        raise InputError(f"cannot run {command[0]} to build OMPL: {error.strerror}; {OMPL_REMEDY}") from error
    if finished.returncode:
        complaints = (line for line in finished.stderr.splitlines() if "error" in line.lower())
        reason = next(complaints, f"exit status {finished.returncode}")
        raise InputError(f"{command[0]} could not build OMPL ({reason.strip()}); {OMPL_REMEDY}")
