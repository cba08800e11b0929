"""Working memory that is reused, so that a query neither allocates nor clears large arrays."""

from collections.abc import Callable
from typing import Generic, TypeVar

Memory = TypeVar("Memory")


class Pool(Generic[Memory]):
    """Lends memory to one `with` block at a time. Blocks that overlap, in any thread, never share any."""

    def __init__(self, make: Callable[[int], Memory]) -> None:
        self._make = make
        self._idle: list[tuple[int, Memory]] = []

    def borrow(self, size: int) -> "_Loan[Memory]":
        """Lend `make(size)` or a larger one, which holds whatever its last borrower left in it."""
        return _Loan(self, size)


class _Loan(Generic[Memory]):
    __slots__ = ("_held", "_pool", "_size")

    def __init__(self, pool: Pool[Memory], size: int) -> None:
        self._pool, self._size = pool, size

    def __enter__(self) -> Memory:
        try:
            held = self._pool._idle.pop()
        except IndexError:
            held = None
        if held is None or held[0] < self._size:
            held = self._size, self._pool._make(self._size)
        self._held: tuple[int, Memory] = held
        return held[1]

    def __exit__(self, *_: object) -> None:
        self._pool._idle.append(self._held)
        del self._held
