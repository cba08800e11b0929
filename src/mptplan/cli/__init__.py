"""The `mptplan` command. Each subcommand is a module here with `add_arguments` and `run`."""

import argparse
import errno
import gc
import importlib
import logging
import os
import re
import signal
import sys
import threading
import warnings
from collections.abc import Sequence
from typing import NoReturn

from mptplan._runtime.exhaustion import MEMORY, exhausted_resource
from mptplan._runtime.privacy import redirect_matplotlib
from mptplan.errors import InputError

COMMANDS = {
    "demo": "plan with and without the transformer on a generated map, and save a picture",
    "plan": "plan a path on a map",
    "table": "write the cost of driving between each two of some stations",
    "view": "plan in a web page by dragging the start and goal",
    "generate": "write a data set of worlds and expert paths",
    "train": "train or fine-tune a guide, and export it to ONNX",
    "bench": "race the planner against native OMPL and grid A*",
    "ros": "serve paths to Nav2 as a ROS 2 node",
}
# The extra that brings each optional package.
EXTRAS = {
    **dict.fromkeys(("torch", "onnx", "onnxscript", "safetensors"), "train"),
    **dict.fromkeys(("pyastar2d", "scipy", "shapely"), "bench"),
    "ray": "ray",
}
INTERRUPTED_STATUS, BROKEN_PIPE = 130, 141
# How long a terminated command may take to stop its workers and remove its drafts.
CLEAN_UP_SECONDS = 10


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: object) -> None:
        super().__init__(**options)  # type: ignore[arg-type]
        # By default only a lone number may start with a minus, which would refuse --start -1.5,2.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see '{self.prog} --help'")


class _Version(argparse.Action):
    """Looking the version up takes too long to do on every run."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        from mptplan._runtime.version import version

        print(f"mptplan {version()}")
        parser.exit()


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status: 0 on success, 1 on failure, 2 if it cannot run."""
    logger = logging.getLogger("mptplan")
    progress = logging.StreamHandler(sys.stderr)
    logger.addHandler(progress)
    logger.setLevel(logging.INFO)
    try:
        return _run(list(sys.argv[1:] if argv is None else argv))
    except KeyboardInterrupt:
        return INTERRUPTED_STATUS
    except BrokenPipeError:
        # The reader, such as `head`, has left.
        _discard_output()
        return BROKEN_PIPE
    except Exception as error:
        if (message := _explain(error)) is None:
            raise
    finally:
        logger.removeHandler(progress)
    print(f"mptplan: {message}", file=sys.stderr)
    return 2


def command() -> NoReturn:
    """Run as a process."""
    redirect_matplotlib()
    # tqdm warns when it cannot start a thread, which it does not need.
    warnings.filterwarnings("ignore", "tqdm:disabling monitor")
    received = _interrupt_on_termination()
    status = main()
    if status == INTERRUPTED_STATUS:
        status = 128 + received[0] if received else status
        if threading.active_count() > 1:
            # Do not wait for a thread that is still preparing a map. Drafts have been removed by now.
            os._exit(status)
    # Python's last garbage collection would take longer than most plans do.
    gc.freeze()
    sys.exit(status)


def _interrupt_on_termination() -> list[int]:
    """Make SIGTERM and SIGHUP clean up as Ctrl-C does. Return a list that will hold the signal received."""
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        # A repeated signal must not interrupt the clean-up. The alarm ends the process if that hangs.
        if not received:
            received.append(number)
            signal.alarm(CLEAN_UP_SECONDS)
            raise KeyboardInterrupt

    if os.name == "posix":
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) == signal.SIG_DFL:  # nohup ignores SIGHUP.
                signal.signal(number, interrupt)
    return received


def _explain(error: Exception) -> str | None:
    """Return the message for an error that the user can remedy, or None for a bug."""
    if resource := exhausted_resource(error):
        smaller_job = "a smaller map or batch, " if resource == MEMORY else ""
        return (
            f"the system ran out of {resource}; use {smaller_job}fewer --threads or --workers, "
            "or raise the limit (see 'ulimit -a')"
        )
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, ModuleNotFoundError) and (extra := EXTRAS.get((error.name or "").partition(".")[0])):
        return (
            f"this needs {error.name}, of the '{extra}' extra; in mptplan's folder: pip install '.[{extra}]'"
        )
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        _discard_output()
        return f"cannot write {error.filename or 'the output'}: {error.strerror}; free some space"
    return None


def _discard_output() -> None:
    """Python would otherwise fail again when it flushes standard output on exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _run(argv: list[str]) -> int:
    parser = _Parser(prog="mptplan", description="Plan robot paths on occupancy maps.")
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subcommand = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )
        # Importing only the chosen command keeps start-up short.
        if argv[:1] == [name]:
            module = importlib.import_module(f"mptplan.cli.{name}")
            module.add_arguments(subcommand)
    arguments = parser.parse_args(argv)
    status = module.run(arguments)
    sys.stdout.flush()
    return status
