"""Keeping dependencies off the network, and their files out of the user's home folder."""

import os

from mptplan._runtime.kernel_cache import cache_root


def disable_telemetry() -> None:
    """Turn off ONNX Runtime's telemetry, in this process and in those that it starts.

    ONNX Runtime reads the variable once, as it is imported. Without it, that import stores a device
    identifier in the home folder and starts an uploader. A value that the user set is overridden.
    """
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def redirect_matplotlib() -> None:
    """Put Matplotlib's font list and settings folder in our cache, unless the user has named a folder.

    Only the command calls this. A program that imports mptplan keeps its own Matplotlib set-up.
    """
    if not os.environ.get("MPLCONFIGDIR"):
        os.environ["MPLCONFIGDIR"] = str(cache_root() / "matplotlib")
