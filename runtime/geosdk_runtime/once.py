"""Making something on first need, for any number of threads."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Once(Generic[T]):
    """Threads that call it wait for the first to finish. If that one raises, the next tries again.

    ``make`` should not refer to the owner, or a model would be freed only by the cycle collector.
    """

    def __init__(self, make: Callable[[], T]) -> None:
        self._make: Callable[[], T] | None = make
        self._lock = threading.Lock()

    def __call__(self) -> T:
        with self._lock:
            if self._make:
                self._made, self._make = self._make(), None
            return self._made

    def made(self) -> T | None:
        """What was made, if anything was. It makes nothing."""
        with self._lock:
            return None if self._make else self._made
