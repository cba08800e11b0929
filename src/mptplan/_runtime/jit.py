"""The decorators that compile every kernel.

Compiled code never allocates: Python passes in every array. That lets Numba's reference counting be
switched off, which would otherwise cost more than a collision check does.

With NUMBA_DISABLE_JIT=1 nothing is compiled, so a debugger or a coverage tool can follow a kernel.
"""

import functools
import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import typeof_impl

from mptplan._runtime.numba_internals import attach_cache, link_only_options, supported_options

Function = TypeVar("Function", bound=Callable[..., Any])

KERNEL_OPTIONS = supported_options(_nrt=False, no_cfunc_wrapper=True) | {"error_model": "numpy"}
ROUTINE_OPTIONS = KERNEL_OPTIONS | supported_options(no_cpython_wrapper=True) | link_only_options()


def kernel(function: Function, *, brief: bool = False) -> Function:
    """Compile a function that Python calls. It is cached on disk, and releases the GIL unless it is brief."""
    if numba.config.DISABLE_JIT:
        # Compiled integers wrap round, and compiled division by zero gives infinity, both in silence.
        return np.errstate(all="ignore")(function)
    dispatcher = numba.njit(nogil=not brief, **KERNEL_OPTIONS)(function)
    attach_cache(dispatcher, f"{function.__module__}.{function.__qualname__}")
    dispatcher.compile = _without_garbage_collection()(dispatcher.compile)
    return dispatcher


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Compiling makes millions of objects that stay in use, which the collector would scan many times."""
    if was_enabled := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def hot_kernel(function: Function, *, brief: bool = False) -> Function:
    """A kernel that most queries run, which only Python calls, and always with arguments of the same types.

    Finding the type of a nested tuple takes Numba longer than such a kernel runs, so it is done once.
    """
    dispatcher: Any = kernel(function, brief=brief)
    if numba.config.DISABLE_JIT:
        return dispatcher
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


def routine(function: Function, *, inline: bool = True) -> Function:
    """Let kernels call a function. Called from Python it runs as plain Python.

    It is inlined, because a call copies every field of every array in its arguments.
    """
    if numba.config.DISABLE_JIT:
        return function
    both = _Routine(function)
    functools.update_wrapper(both, function)
    both.compiled = numba.njit(forceinline=inline, **ROUTINE_OPTIONS)(function)
    # Numba would otherwise compile it again for each constant integer or boolean that a caller passes.
    compile_for = both.compiled.compile
    both.compiled.compile = lambda types: compile_for(tuple(map(numba.types.unliteral, types)))
    return cast(Function, both)


def large_routine(function: Function) -> Function:
    """A routine that is too large to copy into each of its callers."""
    return routine(function, inline=False)


class _Routine(functools.partial[Any]):
    """Numba's own `register_jitable` would compile a function again for each set of its callers' options."""

    compiled: Any


@typeof_impl.register(_Routine)
def _type_of_routine(value: _Routine, _: object) -> object:
    return numba.typeof(value.compiled)
