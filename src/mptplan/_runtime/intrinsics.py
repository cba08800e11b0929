"""Processor instructions that Numba has no name for. Each has a plain version for NUMBA_DISABLE_JIT=1."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy.typing import NDArray

Plain = TypeVar("Plain", bound=Callable[..., Any])
Words = NDArray[np.int64]

# The length of the rows that `largest_difference` compares.
LANES = 16

_adding = threading.Lock()


def _compiled_as(typer: Callable[..., Any]) -> Callable[[Plain], Plain]:
    return lambda plain: plain if numba.config.DISABLE_JIT else intrinsic(typer)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Return the address of the item that the first two arguments, an array and an index, stand for."""
    return builder.gep(
        context.make_array(signature.args[0])(context, builder, arguments[0]).data, arguments[1:2]
    )


def _trailing_zeros(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return numba.int64(numba.int64), emit


@_compiled_as(_trailing_zeros)
def trailing_zeros(word: int) -> int:
    """Return the place of the lowest set bit of a word that is not zero."""
    return (int(word) & -int(word)).bit_length() - 1


def _fetch_add(_: Any, words: Any, index: Any, amount: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.atomic_rmw(
            "add", _address(context, builder, signature, arguments), arguments[2], "monotonic"
        )

    return numba.int64(words, numba.int64, numba.int64), emit


@_compiled_as(_fetch_add)
def fetch_add(words: Words, index: int, amount: int) -> int:
    """Add to a word that other threads add to as well, and return what it held before."""
    with _adding:
        words[index] += amount
        return int(words[index] - amount)


def _store_release(_: Any, words: Any, index: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store_atomic(arguments[2], _address(context, builder, signature, arguments), "release", 8)

    return numba.void(words, numba.int64, numba.int64), emit


@_compiled_as(_store_release)
def store_release(words: Words, index: int, word: int) -> None:
    """Store a word. A thread that reads it with `load_acquire` also sees all that this one wrote before."""
    words[index] = word


def _load_acquire(_: Any, words: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_address(context, builder, signature, arguments), "acquire", 8)

    return numba.int64(words, numba.int64), emit


@_compiled_as(_load_acquire)
def load_acquire(words: Words, index: int) -> int:
    return int(words[index])


def _largest_difference(_: Any, values: Any, first: Any, others: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(32), LANES)
        other = context.make_array(signature.args[2])(context, builder, arguments[2]).data
        left, right = (
            builder.load(builder.bitcast(address, vector.as_pointer()), align=4)
            for address in (_address(context, builder, signature, arguments), other)
        )
        ahead, behind = builder.sub(left, right), builder.sub(right, left)
        sizes = builder.select(builder.icmp_signed(">", ahead, behind), ahead, behind)
        name = f"llvm.vector.reduce.smax.v{LANES}i32"
        largest = builder.module.globals.get(name) or ir.Function(
            builder.module, ir.FunctionType(ir.IntType(32), [vector]), name
        )
        return builder.call(largest, [sizes])

    return numba.int32(values, numba.int64, others), emit


@_compiled_as(_largest_difference)
def largest_difference(values: NDArray[np.int32], first: int, others: NDArray[np.int32]) -> int:
    """Compare LANES values, from `first` on, with as many others in one vector operation."""
    return int(np.abs(values[first : first + LANES] - others).max())
