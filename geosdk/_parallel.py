"""What ``locate_many`` and ``ask_many`` are made of: a lazy pool that keeps order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from geosdk.errors import GeoSDKError, InputError
from geosdk.photos.sources import name_of, printable
from geosdk.results import Failure, Location

Item = TypeVar("Item")
Result = TypeVar("Result")

# Enough that a doubtful photo at the head of the line leaves no core idle for long.
AHEAD_PER_WORKER = 4


def in_order(
    items: Iterable[Item], prepare: Callable[[Item], Callable[[], Result]], workers: int
) -> Iterator[Result | Failure]:
    """``prepare`` runs as each item is drawn, and what it returns runs in a worker."""
    check_many(items)
    return _in_order(iter(items), prepare, workers)


def check_many(items: object) -> None:
    if isinstance(items, str | bytes | os.PathLike | Mapping) or not isinstance(items, Iterable):
        raise InputError(f"{label_of(items)} is one input, not many; give a list of them, such as [photo].")


def _in_order(
    items: Iterator[Item], prepare: Callable[[Item], Callable[[], Result]], workers: int
) -> Iterator[Result | Failure]:
    pending: deque[Future[Result | Failure]] = deque()
    pool = ThreadPoolExecutor(workers, "geosdk")
    broken: Exception | None = None
    try:
        while True:
            try:
                item = next(items)
            except Exception as error:  # the results before a source's own error are still due
                broken = None if isinstance(error, StopIteration) else error
                break
            label = label_of(item)
            pending.append(pool.submit(_attempt, label, _attempt(label, partial(prepare, item))))
            while pending and (pending[0].done() or len(pending) >= workers * AHEAD_PER_WORKER):
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    if broken:
        raise broken


class ClosedError(InputError):
    """The reasoner is closed, which is no fault of one input."""


def _attempt(label: str, work: Callable[[], Result] | Failure) -> Result | Failure:
    """A damaged bundle or a lost device would fail every input, so those errors are raised."""
    if isinstance(work, Failure):
        return work
    try:
        return work()
    except Exception as error:
        if isinstance(error, ClosedError) or (isinstance(error, GeoSDKError) and not isinstance(error, InputError)):
            raise
        return failure_of(label, error)


def failure_of(label: str, error: Exception) -> Failure:
    return Failure(input=printable(label), error=type(error).__name__, message=printable(str(error)))


def label_of(item: object) -> str:
    """What a ``Failure`` calls its input: the photo's name, else the question."""
    if isinstance(item, Mapping):
        photo = item.get("photo")
        item = str(item.get("question")) if photo is None or isinstance(photo, Location) else photo
    names = map(name_of, item) if isinstance(item, list | tuple) else [name_of(item)]
    return ", ".join(names)
