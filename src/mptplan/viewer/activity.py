"""What the viewer's worker is doing, for a page that has been kept waiting."""

from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event


class Activity(event.Listener):
    """`name` is "planning", "preparing" or "compiling"."""

    name = "planning"

    @contextmanager
    def during(self, name: str) -> Iterator[None]:
        """Name a stage. Once a kernel is missing from the cache, the rest of it counts as compiling."""
        self.name = name
        try:
            with event.install_listener("numba:compile", self):
                yield
        finally:
            self.name = "planning"

    def on_start(self, _: event.Event) -> None:
        self.name = "compiling"

    def on_end(self, _: event.Event) -> None:
        """Numba requires this method. Another kernel usually follows, so the name stays."""
