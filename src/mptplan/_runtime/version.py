"""The installed release."""

from importlib import metadata


def version() -> str:
    try:
        return metadata.version("mptplan")
    except metadata.PackageNotFoundError:  # A source tree that was never installed.
        return "0.0.0"
