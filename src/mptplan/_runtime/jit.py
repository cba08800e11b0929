"""The decorators that compile every kernel, and the disk cache behind them.

Compiled code never allocates: Python passes in every array. That lets Numba's reference counting be
switched off, which would otherwise cost more than a collision check does.
"""

import functools
import hashlib
import logging
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.core import caching
from numba.core.typing.templates import infer_global

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

logger = logging.getLogger("mptplan")


def kernel(function: Function, *, brief: bool = False) -> Function:
    """Compile a function that Python calls. It is cached on disk, and releases the GIL unless it is brief."""
    dispatcher = numba.njit(nogil=not brief, **OPTIONS)(function)
    dispatcher._cache = _Cache(function)
    return dispatcher


def hot_kernel(function: Function, *, brief: bool = False) -> Function:
    """A kernel on every query's way, which only Python calls, and always with tuples of the same types.

    Finding the type of a nested tuple takes Numba longer than such a kernel runs, so it is done once.
    """
    dispatcher: Any = kernel(function, brief=brief)
    entry, arrays = None, []

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal entry, arrays
        if entry is None:
            arrays = [
                (index, value.dtype) for index, value in enumerate(arguments) if isinstance(value, np.ndarray)
            ]
            entry = dispatcher.compile(tuple(map(numba.typeof, arguments)))
        for index, dtype in arrays:
            if not (arguments[index].flags.c_contiguous and arguments[index].dtype == dtype):
                raise TypeError(f"argument {index} of {function.__name__} must be a C array of {dtype}")
        return entry(*arguments)

    return cast(Function, call)


def brief_kernel(function: Function) -> Function:
    """A hot kernel that is over in less time than passing the GIL to another thread takes."""
    return hot_kernel(function, brief=True)


def routine(function: Function) -> Function:
    """Let kernels call a function. Called from Python it runs as plain Python.

    It is inlined, because a call copies every field of every array in its arguments.
    """
    return _callable_from_kernels(function, forceinline=True)


def large_routine(function: Function) -> Function:
    """A routine that is too large to copy into each of its callers."""
    return _callable_from_kernels(function, forceinline=False)


def _callable_from_kernels(function: Function, forceinline: bool) -> Function:
    # Numba's own `register_jitable` compiles a function again for each set of options among its callers.
    compiled = numba.njit(forceinline=forceinline, no_cpython_wrapper=True, **OPTIONS)(function)
    vars(function)["compiled"] = compiled  # Numba's type refers to it only weakly.
    infer_global(function, numba.types.Dispatcher(compiled))
    return function


def cache_root() -> Path:
    return Path(os.environ.get("MPTPLAN_CACHE_DIR") or platformdirs.user_cache_dir("mptplan"))


@functools.cache
def _fingerprint() -> str:
    """Hash every kernel source, because Numba's own cache misses an edit to a callee in another file."""
    digest = hashlib.sha256(f"{sys.version} {numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        source = path.read_bytes()
        if b"mptplan._runtime.jit" in source:
            digest.update(source)
    return digest.hexdigest()[:16]


@functools.cache
def _announce_compilation() -> None:
    logger.info("Compiling the planner. This takes about half a minute, once; later runs start at once.")


class _Locator(caching._CacheLocator):
    @classmethod
    def from_function(cls, py_func: object, py_file: str) -> "_Locator":
        return cls()

    def get_cache_path(self) -> str:
        return str(cache_root() / f"kernels-{_fingerprint()}")

    def get_source_stamp(self) -> str:
        return _fingerprint()

    def get_disambiguator(self) -> str:
        return ""


class _Storage(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)


class _Files(caching.IndexDataCacheFile):
    """One file for each compiled signature, named after it.

    Numba numbers its files in an index, where two first runs at once can give one number to different code.
    """

    def save(self, key: object, data: object) -> None:
        self._save_data(self._name_of(key), data)

    def load(self, key: object) -> object:
        return self._load_data(self._name_of(key))

    def _name_of(self, key: object) -> str:
        return f"{Path(self._index_name).stem}.{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.nbc"


class _Cache(caching.FunctionCache):
    """A cache that costs only compile time when its folder is read-only or full, or a file is cut short."""

    _impl_class = _Storage

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _Files(self.cache_path, self._impl.filename_base, _fingerprint())

    def load_overload(self, sig: object, target_context: object) -> object:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            # The base class first imports all of Numba's compiler, which cached code does not need.
            if (compiled := self._load_overload(sig, target_context)) is not None:
                return compiled
        _announce_compilation()
        return None

    def save_overload(self, sig: object, data: object) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)
